"""Read DATA of any kind as a stream of records."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import chain, islice
from pathlib import Path

from gpu_mdsfs.errors import InputError, require_known
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.fasta import SCOP_LEVELS, is_fasta, read_fasta
from gpu_mdsfs.io.letters import BadLetter, clean_sequence, is_prose, looks_like_nucleotides
from gpu_mdsfs.io.numbers import NumberReader, is_number
from gpu_mdsfs.io.tables import (
    ID_NAMES,
    LABEL_NAMES,
    SURE_LABEL_NAMES,
    VAGUE_LABEL_NAMES,
    Row,
    Table,
    has_any,
    simplified,
)
from gpu_mdsfs.io.text import CONTROL, Source, open_source
from gpu_mdsfs.records import Record

MOST_RECORDS = 5_000_000
MOST_COLUMNS = 200_000
LABEL_SOURCES = ("header", "second-word", "filename", *SCOP_LEVELS)
PUBLISHED = ("dd", "tg", "edd")
_SEQUENCE_NAMES = (
    "sequence",
    "seq",
    "sequences",
    "proteinsequence",
    "aminoacidsequence",
    "aasequence",
    "aaseq",
    "peptide",
)


@dataclass(frozen=True)
class ReadOptions:
    labels: str | None = None
    label_from: str = "header"
    id_column: str | None = None
    sequence_column: str | None = None
    label_column: str | None = None
    drop_unlabelled: bool = False
    min_class_size: int = 1
    pssm: str | None = None
    go: str | None = None

    def __post_init__(self) -> None:
        require_known("--label-from", self.label_from, LABEL_SOURCES)
        if self.labels and self.label_from != "header":
            raise InputError("give --labels or --label-from, not both")


def label_column(table: Table, chosen: str | None, taken: Sequence[int | None]) -> int | None:
    """A column named `label` or `class` is the label. Among vaguer names, there must be only one."""
    for names in (SURE_LABEL_NAMES, VAGUE_LABEL_NAMES):
        found = {table.column([name], chosen, "--label-column") for name in names} - {None, *taken}
        if len(found) > 1:
            rivals = " or ".join(repr(table.header[column or 0]) for column in sorted(found, key=lambda k: k or 0))
            raise table.source.error(None, f"the label may be {rivals}; choose with --label-column")
        if found:
            return found.pop()
    return None


def _sequence(source: Source, row: Row, text: str, name: str, audit: Audit) -> bytes:
    try:
        return clean_sequence(text, name, audit)
    except BadLetter as error:
        raise source.error(row.line, str(error)) from None


def _bare_sequences(table: Table, first_number: int, audit: Audit) -> Iterator[Record]:
    audit.note(f"{table.source.name}: one sequence a line, numbered from {first_number}")
    previous = ""
    for number, row in enumerate(table, first_number):
        text = " ".join(row.cells).strip()
        if is_prose(text, previous):
            raise table.source.error(row.line, f"{text[:40]!r} looks like a title, not a sequence; remove the line")
        previous, sequence = text, _sequence(table.source, row, text, str(number), audit)
        yield Record(str(number), table.source.place(row.line), sequence=sequence)


def _is_bare(table: Table) -> bool:
    """Several cells in a row are blocks of one sequence only if spaces part them, as in blocks of ten."""
    if len(table.head) > 1 and is_prose(" ".join(table.head[0].cells).strip(), "".join(table.head[1].cells)):
        table.skip(1)
    rows = [[cell for cell in row.cells if cell] for row in table.head]
    blocks = all(len(cells) == 1 or (table.separator == " " and {*map(len, cells[:-1])} == {10}) for cells in rows)
    return blocks and bool(re.fullmatch(r"[A-Za-z.*-]+", rows[0][0]))


def _read_table(
    source: Source, options: ReadOptions, labelled: bool, first_number: int, audit: Audit
) -> Iterator[Record]:
    table = Table(source, audit)
    width = min(2, max(row.filled for row in table.head))
    sequence_names = [options.sequence_column] if options.sequence_column else _SEQUENCE_NAMES
    id_names = [options.id_column] if options.id_column else ID_NAMES

    def is_header(cells: list[str]) -> bool:
        named = has_any(cells, sequence_names) or (width > 1 and has_any(cells, id_names))
        return named and 2 * sum(map(bool, cells)) > max(width, table.head[-1].filled)

    if not table.find_header(is_header):
        if _is_bare(table):
            yield from _bare_sequences(table, first_number, audit)
            return
        wanted = f"a column named {sequence_names[0]!r}, or one named {id_names[0]!r} beside numeric ones"
        raise source.error(table.head[0].line, f"this is not FASTA, and a table needs a header with {wanted}")

    sequences = table.column(_SEQUENCE_NAMES, options.sequence_column, "--sequence-column")
    ids = table.column(ID_NAMES, options.id_column, "--id-column")
    labels = label_column(table, options.label_column if labelled else None, [ids, sequences]) if labelled else None
    if labels is not None:
        audit.note(f"Labels: column {table.header[labels]!r}")
    if ids is None and not table.header[0]:
        ids = 0
    audit.note(
        f"{source.name}: ids "
        + (f"numbered from {first_number}" if ids is None else f"from column {table.header[ids]!r}")
    )
    numeric = [] if sequences is not None else _feature_columns(table, options, {ids, labels}, audit)
    columns, numbers = tuple(table.header[k] for k in numeric), NumberReader(source)
    for number, row in enumerate(table, first_number):
        record = Record(str(number) if ids is None else row.cell(ids), source.place(row.line))
        if not record.id:
            raise source.error(row.line, "this row has no id")
        record.label = None if labels is None else row.cell(labels) or None
        if sequences is None:
            record.columns, record.values = (columns, numbers.read(row.line, [row.cell(k) for k in numeric], columns))
        else:
            record.sequence = _sequence(source, row, row.cell(sequences), record.id, audit)
        yield record
    numbers.finish()


def _feature_columns(table: Table, options: ReadOptions, taken: set[int | None], audit: Audit) -> list[int]:
    """Labels are never features, even where they come from elsewhere; nor are row numbers. Y may be tyrosine."""
    never = {*LABEL_NAMES, "", "unnamed:0"} - {"y"} | {simplified(options.label_column or "")}
    columns = [k for k, name in enumerate(table.header) if k not in taken and simplified(name) not in never]
    for k in sorted(set(range(len(table.header))) - taken - set(columns)):
        if any(row.cell(k) for row in table.head):
            audit.count("Columns not used as features", table.header[k] or f"unnamed column {k + 1}")
    names = [table.header[k] for k in columns]
    if table.head and not any(is_number(table.head[0].cell(k)) for k in columns):
        raise table.source.error(
            table.head[0].line, "found no numeric features and no sequence; name it with --sequence-column"
        )
    if len(names) > MOST_COLUMNS:
        raise table.source.error(None, f"{len(names):,} columns, and the limit is {MOST_COLUMNS:,}")
    if len(set(names)) < len(names):
        repeated = next(name for k, name in enumerate(names) if name in names[:k])
        raise table.source.error(None, f"two columns are named {repeated!r}; rename one")
    return columns


def _read_one(path: str, options: ReadOptions, labelled: bool, first_number: int, audit: Audit) -> Iterator[Record]:
    if not Path(path).is_file():
        if path in PUBLISHED:
            from gpu_mdsfs.io.published import read_published

            yield from read_published(path, options.label_from, audit)
            return
        path = str(files("gpu_mdsfs") / "data/example.fasta") if path == "example" else path
    with open_source(path) as source:
        if is_fasta(source):
            yield from read_fasta(source, options.label_from if labelled else "ignore", audit)
        else:
            yield from _read_table(source, options, labelled, first_number, audit)


def _file_label(path: str) -> str:
    return Path(re.sub(r"\.(gz|bz2|xz|zst)$", "", path)).stem


def stream_records(
    paths: Sequence[str], options: ReadOptions, audit: Audit, *, labelled: bool = False
) -> Iterator[Record]:
    """Every record of every file, checked against those before it."""
    places: dict[str, str] = {}
    columns: tuple[str, ...] | None = None
    by_file = labelled and options.label_from == "filename"
    for path in paths:
        before = len(places)
        records = _read_one(path, options, labelled and not by_file and not options.labels, before + 1, audit)
        head = list(islice(records, 100))
        if not head:
            raise InputError(f"{path} holds no records")
        if looks_like_nucleotides(b"".join(record.sequence for record in head)):
            raise InputError(f"{path} holds DNA or RNA; translate it to protein first")
        for record in chain(head, records):
            if len(record.sequence) >= 100 and looks_like_nucleotides(record.sequence[:200]):
                audit.count("Records that look like DNA, read as protein", record.id)
            if CONTROL.search(record.id + (record.label or "")):
                raise InputError(f"{record.place}: the id or the label holds a line break or a control character")
            if record.id in places:
                raise InputError(f"{record.place}: the id {record.id!r} is also at {places[record.id]}; rename one")
            places[record.id] = record.place
            if len(places) > MOST_RECORDS:
                raise InputError(f"{record.place}: more than the limit of {MOST_RECORDS:,} records; split the input")
            columns = record.columns if columns is None else columns
            if record.columns is not columns and record.columns != columns:
                raise InputError(
                    f"{record.place}: all DATA must be sequences, or all feature tables with the same columns"
                )
            if by_file:
                record.label = _file_label(path)
            yield record
        audit.note(f"Read {len(places) - before:,} records from {path}")
    if by_file:
        audit.note("Labels: the name of each file")
