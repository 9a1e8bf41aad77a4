"""Write files whole or not at all, and tables in which text stays text."""

import csv
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Any

from gpu_mdsfs.errors import InputError

_FORMULA = re.compile(r"'*[=+\-@]")
_PLAIN_NUMBER = re.compile(r"[+-]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only if the block ends well."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.touch()
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def new_file(path: Path, force: bool) -> AbstractContextManager[Path]:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a device; give the name of a file")
    if path.exists() and not force:
        raise InputError(f"{path} exists; choose another name, or replace it with --force")
    return whole_file(path)


def as_text(cell: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula, unless an apostrophe leads."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _PLAIN_NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


def write_rows(file: IO[str], rows: Iterable[Sequence[Any]], separator: str = "\t") -> None:
    csv.writer(file, delimiter=separator, lineterminator="\n").writerows(map(as_text, row) for row in rows)


def write_number_rows(
    file: IO[str], texts: Iterable[Sequence[str]], numbers: Any, form: str, separator: str = "\t"
) -> None:
    """Text cells, then a row of `numbers`. One format call a row is several times faster than one a cell."""
    writer = csv.writer(file, delimiter=separator, lineterminator=separator)
    template = separator.join([form] * numbers.shape[1]) + "\n"
    for cells, values in zip(texts, numbers, strict=True):
        writer.writerow(map(as_text, cells))
        file.write(template % tuple(values.tolist()))


def write_table(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        write_rows(file, rows)


def write_records(path: Path, rows: Sequence[dict[str, Any]]) -> None:
    """A table headed by the keys that the rows share."""
    cells = ([",".join(value) if isinstance(value, list) else value for value in row.values()] for row in rows)
    write_table(path, [list(rows[0]), *cells])


def write_json(path: Path, value: Any, indent: int | None = 1) -> None:
    with whole_file(path) as partial:
        partial.write_text(json.dumps(value, indent=indent, allow_nan=False) + "\n", encoding="utf-8")
