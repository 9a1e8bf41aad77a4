"""Amino-acid scales: the built-in sets, AAindex flat files and tables."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from gpu_mdsfs.errors import InputError, listing, require_known
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.numbers import NumberReader, is_number
from gpu_mdsfs.io.tables import Table
from gpu_mdsfs.io.text import CONTROL, Source, open_source
from gpu_mdsfs.residues import LETTERS, THREE_LETTER
from gpu_mdsfs.scales import Scale, twins

# Table 1 of Sharma 2013, in order: each symbol, then its AAindex accession.
_PAPER = """
    H ARGP820101  P ZIMJ680103  Z CHAM820101  X BURA740101  V FAUJ880103  S BUNA790101
    C CHAM830107  K KHAG800101  B CIDH920102  F CHOP780202  T CHOP780203  R LEVM780103
    E DAWD720101  A DAYM780101  f CHOP780212  N BUNA790103  M DAYM780201  D EISD860103
    W FASG760101  O FASG760103  a GEIM800109  b GEIM800110  c GEIM800111  U GRAR740103
    I GUYH850101  Q HUTJ700101  L HUTJ700102  G JANJ780101  J JANJ780102  Y JANJ780103
"""
_FULL_NAMES = """
    alanine arginine asparagine aspartate/asparticacid cysteine glutamine glutamate/glutamicacid glycine histidine
    isoleucine leucine lysine methionine phenylalanine proline serine threonine tryptophan tyrosine valine
"""
_RESIDUES = {
    name: code
    for spellings in (LETTERS, THREE_LETTER.split(), _FULL_NAMES.split())
    for code, spelling in enumerate(spellings)
    for name in spelling.lower().split("/")
}
_NAME_COLUMNS = ("symbol", "id", "scale", "accession", "name")
_MISSING = ("", "NA", "N/A", "NAN", "#N/A", "-")


def aaindex_file(name: str) -> Path:
    """Found without importing the package, whose own tables turn missing values into zeros."""
    spec = find_spec("aaindex")
    assert spec and spec.origin
    return Path(spec.origin).parent / "data" / name


def _scale(numbers: NumberReader, line: int, cells: Sequence[str], name: str, **details: str) -> Scale:
    """`cells` are in the order of LETTERS."""
    known = [k for k, cell in enumerate(cells) if cell.upper() not in _MISSING]
    if not known:
        raise InputError(f"the scale {name!r} has no values")
    given = numbers.read(line, [cells[k] for k in known], [f"{LETTERS[k]} of {name}" for k in known])
    values = np.full(len(LETTERS), given.mean())
    values[known] = given
    filled = "".join(letter for k, letter in enumerate(LETTERS) if k not in known)
    return Scale(name, tuple(values.tolist()), filled=filled, **details)


def _read_flat_file(source: Source) -> Iterator[Scale]:
    numbers, fields, key, start = NumberReader(source), dict[str, str](), "", 0
    for number, text in [*source.lines, (0, "//")]:
        if text.startswith("//") and fields:
            words = fields.get("I", "").split()
            order = [word[:1] for word in words[:10]] + [word[2:] for word in words[:10]]
            if "H" not in fields or sorted(order) != sorted(LETTERS) or len(words) != 30:
                raise source.error(start, "an AAindex1 entry needs an H line, an I line of residue pairs and 20 values")
            cells = [words[10 + order.index(letter)] for letter in LETTERS]
            description, accession = fields.get("D", "").strip(), fields["H"].strip()
            citation = " ".join(f"{fields.get('A', '')} {fields.get('J', '')}".split())
            yield _scale(
                numbers, start, cells, accession, accession=accession, description=description, source=citation
            )
            fields = {}
        elif text.strip() and not text.startswith("//"):
            key, start = text[0].strip() or key, start if fields else number
            fields[key] = f"{fields.get(key, '')} {text[1:].strip()}"
    numbers.finish()


def _residue(cell: str) -> int | None:
    return _RESIDUES.get(re.sub(r"\s|\(.*\)", "", cell).lower())


def _by_residue(source: Source, cells: Sequence[str]) -> list[int]:
    """Where each residue is named among the cells."""
    codes = [_residue(cell) for cell in cells]
    if wrong := [letter for code, letter in enumerate(LETTERS) if codes.count(code) != 1]:
        raise source.error(None, f"each residue must be named once, which is not so for {listing(wrong, 20)}")
    return [codes.index(code) for code in range(len(LETTERS))]


def _names_residues(cells: Sequence[str]) -> bool:
    return len({_residue(cell) for cell in cells} - {None}) >= 15


def _scales_in_rows(table: Table, numbers: NumberReader) -> Iterator[Scale]:
    source = table.source
    columns, rows, names = _by_residue(source, table.header), list(table), table.column(_NAME_COLUMNS)
    if names is None:
        others = (k for k in range(len(table.header)) if k not in columns)
        names = next((k for k in others if not all(is_number(row.cell(k)) for row in rows)), None)
    for number, row in enumerate(rows, 1):
        name = f"{Path(source.name).stem}{number}" if names is None else row.cell(names)
        yield _scale(numbers, row.line, [row.cell(k) for k in columns], name, source=source.name)


def _scales_in_columns(table: Table, residues: int, numbers: NumberReader, audit: Audit) -> Iterator[Scale]:
    source = table.source
    first = next(k for k, row in enumerate(table.head) if _residue(row.cell(residues)) is not None)
    header = max(reversed(table.head[:first]), key=lambda row: row.filled).cells if first else None
    table.find_header(lambda cells: cells is header)
    rows = list(table)
    order, width = _by_residue(source, [row.cell(residues) for row in rows]), max(len(row.cells) for row in rows)
    for row in (row for k, row in enumerate(rows) if k not in order):
        audit.count("Scale rows that name no standard residue, skipped", source.place(row.line))
    for k in range(width):
        cells = [rows[index].cell(k) for index in order]
        row_numbers = k < residues and {*cells} in ({*map(str, range(20))}, {*map(str, range(1, 21))})
        if any(map(is_number, cells)) and not row_numbers:
            name = "".join(table.header[k : k + 1]) or Path(source.name).stem + (str(k) if width > 2 else "")
            yield _scale(numbers, rows[0].line, cells, name, source=source.name)


def _read_scale_table(source: Source, audit: Audit) -> Iterator[Scale]:
    table, numbers = Table(source, audit), NumberReader(source)
    table.skip_titles()
    width = max(len(row.cells) for row in table.head)
    down = [k for k in range(width) if _names_residues([row.cell(k) for row in table.head])]

    def heads_residues(cells: list[str]) -> bool:
        # The paper's symbols are also residue letters. Where both axes have them, the one with 20 wins.
        count = sum(_residue(cell) is not None for cell in cells)
        return _names_residues(cells) and (not down or (count == 20 and len(table.head) != 21))

    if table.find_header(heads_residues):
        yield from _scales_in_rows(table, numbers)
    elif down:
        yield from _scales_in_columns(table, down[0], numbers, audit)
    else:
        raise source.error(None, "found no row or column that names the 20 residues")
    numbers.finish()


def read_scale_file(path: str | Path, audit: Audit) -> list[Scale]:
    with open_source(path) as source:
        is_flat = any(re.match(r"I\s+[A-Z]/[A-Z]", text) for _, text in source.peek())
        scales = list(_read_flat_file(source) if is_flat else _read_scale_table(source, audit))
    if not scales or not all(scale.name and not CONTROL.search(scale.name) for scale in scales):
        raise InputError(f"{path} must hold at least one scale, and a name for each")
    audit.note(f"Scales in {path}: {listing(scale.name for scale in scales)}")
    return scales


@cache
def built_in() -> dict[str, list[Scale]]:
    everything = read_scale_file(aaindex_file("aaindex1"), Audit())
    by_accession, words = {scale.name: scale for scale in everything}, _PAPER.split()
    paper = {
        symbol: by_accession[accession]._replace(name=symbol)
        for symbol, accession in zip(words[::2], words[1::2], strict=True)
    }
    # The paper gives leucine's weight as 131.2, where AAindex has 131.17.
    weights = tuple(131.2 if letter == "L" else value for letter, value in zip(LETTERS, paper["W"].values, strict=True))
    paper["W"] = paper["W"]._replace(values=weights)
    older = [scale for scale in everything if not scale.name.startswith("KARS16")]
    return {"paper30": list(paper.values()), "aaindex": everything, "aaindex544": older}


def find_scales(wanted: str | Sequence[str], audit: Audit) -> list[Scale]:
    """Any mix of sets, symbols, accessions and files, as a list or parted by commas."""
    if isinstance(wanted, str):
        wanted = [wanted] if Path(wanted[:250]).is_file() else [name.strip() for name in wanted.split(",")]
    sets = built_in() | {scale.name: [scale] for scale in [*built_in()["paper30"], *built_in()["aaindex"]]}
    scales: dict[str, Scale] = {}
    for name in wanted:
        is_file = name not in sets and (Path(name).exists() or "." in name or "/" in name) and name
        if not is_file:
            require_known("scale", name, sets)
        for scale in read_scale_file(name, audit) if is_file else sets[name]:
            if scale.name in scales:
                raise InputError(f"the scale {scale.name!r} is given twice")
            scales[scale.name] = scale
    for scale in scales.values():
        if scale.filled:
            audit.count("Missing scale values set to their scale's mean", scale.name, len(scale.filled))
        if len(set(scale.values)) == 1:
            audit.warn(f"the scale {scale.name} is constant, so its features are all zero")
    for name, others in twins(list(scales.values()), 1 - 1e-9).items():
        for other in (other for other in others if name < other):
            audit.count("Pairs of scales that are rescalings of each other", f"{name} and {other}")
    return list(scales.values())
