"""Open a file, compressed or not, as numbered lines or as a workbook."""

import io
import lzma
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from bs4.dammit import UnicodeDammit
from xopen import xopen

from gpu_mdsfs.errors import InputError

MOST_LINE_LENGTH = 10_000_000
# Never part of a name: these would break a table, or drive a terminal.
CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_HEAD_BYTES = 1 << 20
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NOT_ASCII = bytes(range(128, 256))

Line = tuple[int, str]


@dataclass
class Source:
    name: str
    lines: Iterator[Line]
    #: Set in place of lines.
    workbook: IO[bytes] | None = None

    def peek(self, count: int = 200) -> list[Line]:
        """The next lines that are not blank, which stay to be read."""
        seen: list[Line] = []
        filled = (line for line in self.lines if (seen.append(line) or line[1].strip()))  # type: ignore[func-returns-value]
        head = list(islice(filled, count))
        self.lines = chain(seen, self.lines)
        return head

    def error(self, line: int | None, problem: str) -> InputError:
        return InputError(f"{self.place(line)}: {problem}")

    def place(self, line: int | None) -> str:
        return f"{self.name}, {'row' if self.workbook else 'line'} {line}" if line else self.name


class _Rewound(io.RawIOBase):
    """A stream with its first bytes put back, since a pipe cannot seek."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or self._rest.readinto(buffer)  # type: ignore[attr-defined]


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"{name} mixes text encodings or is not text; save it as UTF-8") from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from error


def _lines(name: str, stream: IO[str]) -> Iterator[Line]:
    with _reading(name):
        for number, line in enumerate(iter(lambda: stream.readline(MOST_LINE_LENGTH), ""), 1):
            if len(line) == MOST_LINE_LENGTH:
                raise InputError(f"{name}, line {number} is longer than the limit of {MOST_LINE_LENGTH:,} characters")
            if "\0" in line:
                raise InputError(f"{name}, line {number} is not text; give FASTA, a text table or an Excel workbook")
            yield number, line.rstrip("\n\x1a").lstrip("\ufeff")


@contextmanager
def open_source(path: str | Path) -> Iterator[Source]:
    """`-` is standard input."""
    name = "standard input" if str(path) == "-" else str(path)
    with _reading(name):
        raw = sys.stdin.buffer if str(path) == "-" else Path(path).open("rb")  # noqa: SIM115
    with raw:
        with _reading(name):
            stream = xopen(raw, "rb", threads=0)
            head = stream.read(_HEAD_BYTES)
            workbook = io.BytesIO(head + stream.read()) if head.startswith(_WORKBOOKS) else None
        if workbook:
            yield Source(name, iter(()), workbook)
            return
        whole_characters = head if len(head) < _HEAD_BYTES else head.rstrip(_NOT_ASCII)
        encoding = UnicodeDammit(whole_characters, user_encodings=["utf-8", "windows-1252"]).original_encoding
        text = io.TextIOWrapper(io.BufferedReader(_Rewound(head, stream)), encoding or "utf-8")
        yield Source(name, _lines(name, text))
