"""What was read, and everything that was changed or left out on the way."""

from collections import Counter, defaultdict
from typing import Any

_MOST_EXAMPLES = 10_000


class Audit:
    def __init__(self) -> None:
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self._counts: Counter[str] = Counter()
        self._examples: defaultdict[str, list[str]] = defaultdict(list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def count(self, change: str, where: str, times: int = 1) -> None:
        self._counts[change] += times
        if len(self._examples[change]) < _MOST_EXAMPLES:
            self._examples[change].append(where)

    def as_json(self) -> dict[str, Any]:
        changes = [
            {"change": change, "count": n, "where": self._examples[change]} for change, n in self._counts.items()
        ]
        return {"notes": self.notes, "changes": changes, "warnings": self.warnings}


def audit_lines(audit: dict[str, Any]) -> list[str]:
    """For people to read, from `Audit.as_json`."""
    changes = [f"{each['change']}: {each['count']:,} ({_examples(each['where'])})" for each in audit["changes"]]
    return [*audit["notes"], *changes, *(f"Warning: {text}" for text in audit["warnings"])]


def _examples(places: list[str]) -> str:
    return "; ".join(places[:3]) + ("; ..." if len(places) > 3 else "")
