"""Numbers in table cells, with a decimal point or a decimal comma."""

import re
from collections.abc import Sequence

import numpy as np

from gpu_mdsfs.io.text import Source

LARGEST = 1e50
_NUMBER = re.compile(r"[+\-−]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_MAY_BE_THOUSANDS = re.compile(r"[+\-−]?[1-9][0-9]{0,2},[0-9]{3}")
_PLAIN = re.compile(r"[0-9.,eE+\-− ]*")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


class NumberReader:
    """Reads one table's rows, and then vouches for its decimal mark."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._marks: dict[str, int] = {}
        self._doubtful: tuple[int, str] | None = None
        self._comma_is_decimal = False

    def read(self, line: int, cells: Sequence[str], columns: Sequence[str]) -> np.ndarray:
        text = " ".join(cells)
        try:
            values = np.array(text.replace(",", ".").replace("−", "-").split(" "), dtype=float)
        except ValueError:
            values = np.empty(0)
        if len(values) != len(cells) or not _PLAIN.fullmatch(text) or not (abs(values) <= LARGEST).all():
            raise self._bad_cell(line, cells, columns)
        for mark in ".,":
            if mark in text:
                self._marks.setdefault(mark, line)
        if len(self._marks) == 2:
            problem = f"numbers have a point (line {self._marks['.']}) and a comma (line {self._marks[',']})"
            raise self._source.error(line, f"{problem}; save them with one decimal mark and no thousands separator")
        if "," in text and not self._comma_is_decimal:
            commas = [cell for cell in cells if "," in cell]
            self._comma_is_decimal = not all(map(_MAY_BE_THOUSANDS.fullmatch, commas))
            self._doubtful = self._doubtful or (line, commas[0])
        return values

    def _bad_cell(self, line: int, cells: Sequence[str], columns: Sequence[str]) -> Exception:
        for cell, column in zip(cells, columns, strict=True):
            if not is_number(cell):
                problem = f"holds {cell[:40]!r}, which is not a plain number" if cell else "is empty"
                return self._source.error(line, f"column {column!r} {problem}")
        return self._source.error(line, f"a value is beyond the limit of ±{LARGEST:g}")

    def finish(self) -> None:
        if self._doubtful and not self._comma_is_decimal:
            line, cell = self._doubtful
            raise self._source.error(
                line, f"the comma in {cell!r} may mark decimals or thousands; save with a decimal point"
            )
