"""Answers that survive a kill, as an append-only file of JSON lines."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any


class Journal:
    def __init__(self, path: Path) -> None:
        self._path, self._answers = path, {}
        for line in path.read_bytes().splitlines() if path.exists() else []:
            # A line that a kill cut short is worked out again.
            with suppress(ValueError, TypeError):
                key, answer = json.loads(line)
                self._answers[key] = answer

    def __contains__(self, key: str) -> bool:
        return key in self._answers

    def __getitem__(self, key: str) -> Any:
        return self._answers[key]

    def __setitem__(self, key: str, answer: Any) -> None:
        self._answers[key] = answer
        with self._path.open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps([key, answer]))

    def recall(self, question: Any, work_out: Callable[[], Any]) -> Any:
        key = hashlib.blake2b(json.dumps(question).encode(), digest_size=12).hexdigest()
        if key not in self:
            self[key] = work_out()
        return self[key]
