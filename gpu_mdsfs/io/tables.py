"""Rows of text cells, from a workbook or from text with any usual separator."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from gpu_mdsfs.errors import listing
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.text import Line, Source

# In order of trust: a comma may also be a decimal mark.
_SEPARATORS = "\t;,|"
_ESCAPED_FORMULA = re.compile(r"'+[=+\-@]")
_HEAD_ROWS = 200

ID_NAMES = ("id", "seqid", "sequenceid", "proteinid", "identifier", "accession", "entry", "name", "protein", "uniprot")
SURE_LABEL_NAMES, VAGUE_LABEL_NAMES = (
    ("label", "labels", "class"),
    ("category", "target", "group", "family", "fold", "y"),
)
LABEL_NAMES = SURE_LABEL_NAMES + VAGUE_LABEL_NAMES


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def simplified(name: str) -> str:
    return re.sub(r"[\s_.#-]+", "", name).lower()


def _split(lines: Iterator[Line], separator: str) -> Iterator[Row]:
    if separator == " ":
        yield from (Row(number, [word.strip('"') for word in text.split()]) for number, text in lines)
        return
    padding = re.compile(rf'(?<=[^"]") +(?={re.escape(separator)}|$)')
    numbers: list[int] = []

    def texts() -> Iterator[str]:
        for number, text in lines:
            numbers.append(number)
            yield (padding.sub("", text) if '" ' in text else text) + "\n"

    try:
        for cells in csv.reader(texts(), delimiter=separator, skipinitialspace=True, strict=True):
            yield Row(numbers[0], cells)
            numbers.clear()
    except csv.Error as error:
        raise csv.Error(numbers[0], error) from error


def _regularity(head: list[Line], separator: str) -> float:
    """The share of rows that have the commonest number of cells, if that is more than one."""
    # Quoted text is cut out by hand, because the head may end inside it.
    widths = Counter(
        text.count(separator) for text in re.sub(r'"[^"]*"', "x", "\n".join(t for _, t in head)).split("\n")
    )
    total = widths.total()
    return max(
        (count / total for width, count in widths.items() if width and 2 * (total - widths[0]) >= total), default=0
    )


def _find_separator(source: Source) -> str:
    head = source.peek(_HEAD_ROWS)
    if head and (declared := re.fullmatch(r'"?sep=([\t;,|])"?[;,]*', head[0][1], re.IGNORECASE)):
        source.lines = (line for line in source.lines if line[0] != head[0][0])
        return declared[1]
    head = [line for line in head if not line[1].startswith("#")] or head
    shares = {separator: _regularity(head, separator) for separator in _SEPARATORS}
    return max(shares, key=shares.__getitem__) if any(shares.values()) else " "


def _text_rows(source: Source, separator: str) -> Iterator[Row]:
    try:
        yield from _split(source.lines, separator)
    except csv.Error as error:
        raise source.error(
            error.args[0], f"cannot split this row into cells ({error.args[1]}); check its quotes"
        ) from error


def _cell_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    return str(int(value)) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else str(value)


def _workbook_rows(source: Source, audit: Audit) -> Iterator[Row]:
    from python_calamine import CalamineError, CalamineWorkbook

    assert source.workbook
    try:
        book = CalamineWorkbook.from_filelike(source.workbook)
        sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names}
    except CalamineError as error:
        raise source.error(None, f"not a readable Excel workbook ({error})") from error
    name = max(sheets, key=lambda name: len(sheets[name]), default="")
    if others := [other for other, rows in sheets.items() if rows and other != name]:
        audit.warn(f"{source.name}: read the longest sheet, {name!r}, and not {listing(map(repr, others))}")
    for number, values in enumerate(sheets.get(name, []), 1):
        yield Row(number, list(map(_cell_text, values)))


def _unescaped(cell: str) -> str:
    return cell[1:] if _ESCAPED_FORMULA.match(cell) else cell


class Table:
    """Iterates over the rows that hold anything, once `find_header` has taken off what is above them."""

    def __init__(self, source: Source, audit: Audit) -> None:
        self.source, self._audit = source, audit
        self.separator = "" if source.workbook else _find_separator(source)
        raw = _workbook_rows(source, audit) if source.workbook else _text_rows(source, self.separator)
        tidy = (Row(line, [_unescaped(cell.strip()) for cell in cells]) for line, cells in raw)
        self._rest = (row for row in tidy if any(row.cells))
        self.head = list(islice(self._rest, _HEAD_ROWS))
        self.header: list[str] = []
        if not self.head:
            raise source.error(None, "the file is empty")

    def find_header(self, is_header: Callable[[list[str]], bool]) -> bool:
        index = next((index for index, row in enumerate(self.head[:50]) if is_header(row.cells)), None)
        if index is None:
            return False
        self.skip(index)
        self.header = self.head.pop(0).cells
        # R writes row names with no cell above them.
        if self.head and all(len(row.cells) == len(self.header) + 1 and row.cells[-1] for row in self.head):
            self.header.insert(0, "")
        return True

    def skip(self, count: int) -> None:
        for row in self.head[:count]:
            self._audit.count("Title rows skipped", self.source.place(row.line))
        del self.head[:count]

    def skip_titles(self) -> None:
        """Without a header, a title is a leading comment or a row with a single cell."""
        self.skip(
            next((i for i, row in enumerate(self.head) if row.filled > 1 and not row.cells[0].startswith("#")), 0)
        )

    def column(self, names: Collection[str], chosen: str | None = None, option: str = "") -> int | None:
        """The column that the user chose, or else the one with the likeliest of the usual names."""
        for name in [chosen] if chosen else names:
            found = [k for k, cell in enumerate(self.header) if chosen and cell == chosen]
            found = found or [k for k, cell in enumerate(self.header) if simplified(cell) == simplified(name)]
            if len(found) > 1:
                raise self.source.error(None, f"{len(found)} columns are named {name!r}; rename all but one")
            if found:
                return found[0]
        if chosen:
            raise self.source.error(None, f"{option} {chosen!r} is not among the columns: {listing(self.header, 20)}")
        return None

    def __iter__(self) -> Iterator[Row]:
        for row in chain(self.head, self._rest):
            if self.header and row.cells == self.header:
                self._audit.count("Repeated header rows skipped", self.source.place(row.line))
            elif self.header and any(row.cells[len(self.header) :]):
                problem = (
                    f"{len(row.cells)} cells under a header of {len(self.header)}; quote cells that hold the separator"
                )
                raise self.source.error(row.line, problem)
            else:
                yield row


def has_any(cells: list[str], names: Collection[str | None]) -> bool:
    return not {simplified(name) for name in names if name}.isdisjoint(map(simplified, cells))


def read_pairs(source: Source, audit: Audit, keys: Collection[str], values: Collection[str]) -> tuple[bool, list[Row]]:
    """Two columns found by name, or the only two in order; and whether they were named."""
    table = Table(source, audit)
    named = table.find_header(lambda cells: has_any(cells, keys) and has_any(cells, values))
    if not named:
        table.skip_titles()
    first, second = (table.column(keys) or 0, table.column(values) or 0) if named else (0, 1)
    rows = []
    for row in table:
        if not (row.cell(first) and row.cell(second)) or (not named and row.filled != 2):
            wanted = " and ".join(next(iter(names)) for names in (keys, values))
            raise source.error(row.line, f"expected a value for each of {wanted}, under a header with those names")
        rows.append(Row(row.line, [row.cell(first), row.cell(second)]))
    return named, rows
