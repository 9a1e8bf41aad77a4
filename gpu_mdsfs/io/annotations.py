"""Gene Ontology annotations, as GAF 2.x or as a table of ids and terms."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from gpu_mdsfs.errors import InputError
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.tables import Table
from gpu_mdsfs.io.text import Source, open_source
from gpu_mdsfs.records import Record

_TERM = re.compile(r"GO[:_](\d{7})(?!\d)", re.IGNORECASE)
_GAF_COLUMNS = 15

Annotations = dict[str, set[str]]


def _terms(text: str) -> set[str]:
    return {f"GO:{number}" for number in _TERM.findall(text)}


def _read_gaf(source: Source, audit: Audit) -> Annotations:
    by_id, by_synonym = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for number, text in source.lines:
        if not text.strip() or text.startswith("!"):
            continue
        cells = text.split("\t")
        if len(cells) < _GAF_COLUMNS or not _terms(cells[4]):
            raise source.error(number, "a GAF row has at least 15 tab-separated columns, with a GO term in the fifth")
        if "NOT" in cells[3].upper().split("|"):
            audit.count("NOT annotations skipped", source.place(number))
            continue
        by_id[cells[1]] |= _terms(cells[4])
        for synonym in (cells[2], *cells[10].split("|")):
            by_synonym[synonym] |= _terms(cells[4])
    return {**by_synonym, **by_id}


def _read_term_table(source: Source, audit: Audit) -> Annotations:
    """Each cell without a term may be the id. Terms may be parted by the table's own separator."""
    found = defaultdict[str, set[str]](set)
    if not source.workbook:
        source.lines = (
            (number, re.sub(r"[;,|] *(?=GO[:_])", " ", text) if "\t" in text else text) for number, text in source.lines
        )
    for line, cells in Table(source, audit):
        text = " ".join(cells)
        if len(_TERM.findall(text)) != len(re.findall(r"GO[:_]\d", text, re.IGNORECASE)):
            raise source.error(line, "a GO term has seven digits, as in GO:0005829")
        if "NOT" in cells:
            audit.count("NOT annotations skipped", source.place(line))
            continue
        terms = _terms(text)
        for name in (cell for cell in cells if terms and not _TERM.search(cell)):
            found[name] |= terms
    return found


def read_annotations(path: str, audit: Audit) -> Annotations:
    with open_source(path) as source:
        head = [text for _, text in source.peek(1)]
        is_gaf = any(
            text.startswith("!") or (text.count("\t") >= _GAF_COLUMNS - 1 and not _terms(text.split("\t")[2]))
            for text in head
        )
        found = _read_gaf(source, audit) if is_gaf else _read_term_table(source, audit)
    if not found:
        raise InputError(f"{path} holds no GO terms; give GAF, or rows of an id and its terms")
    return found


def with_annotations(records: Iterable[Record], annotations: Annotations, audit: Audit) -> Iterator[Record]:
    for record in records:
        record.terms = frozenset(next((annotations[name] for name in record.names if name in annotations), ()))
        if not record.terms:
            audit.count("Records with no GO term, given zeros", record.id)
        yield record
