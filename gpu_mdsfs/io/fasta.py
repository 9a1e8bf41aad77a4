"""FASTA records, and the ids and labels in their headers."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.letters import MOST_RESIDUES, BadLetter, clean_sequence, is_prose
from gpu_mdsfs.io.text import Line, Source
from gpu_mdsfs.records import Record

_UNIPROT = re.compile(r"(?:sp|tr)\|([^|]+)\|([^|]*)")
_ILEARN = re.compile(r"([^|]+)\|([^|]*)\|(training|testing)", re.IGNORECASE)
_SCOP = re.compile(r"([^\s/]+)(?:/|\s+)([a-l]\.\d+\.\d+\.\d+)(?:\s.*)?")
SCOP_LEVELS = {"scop-class": 1, "scop-fold": 2, "scop-superfamily": 3, "scop-family": 4}


def is_fasta(source: Source) -> bool:
    return any(text.lstrip().startswith(">") for _, text in source.peek(50))


def parse_header(header: str, label_from: str) -> tuple[str, tuple[str, ...], str | None, str]:
    """The id, its aliases, the label, and where the label was found."""
    words = header.split()
    if label_from == "second-word":
        return words[0], (), words[1] if len(words) > 1 else None, "the second word of each header"
    if match := _UNIPROT.fullmatch(words[0]):
        return words[0], (match[1], match[2]), None, ""
    if match := _ILEARN.fullmatch(header):
        return (
            match[1].strip(),
            (words[0],),
            match[2].strip() or None,
            "the middle field of iLearn headers (training and testing alike)",
        )
    if match := _SCOP.fullmatch(header):
        level = label_from if label_from in SCOP_LEVELS else "scop-fold"
        return (
            match[1],
            (words[0],),
            ".".join(match[2].split(".")[: SCOP_LEVELS[level]]),
            f"the {level} in each header",
        )
    if label_from in SCOP_LEVELS:
        parts = words[1].split(".") if len(words) > 1 and re.fullmatch(r"[a-l](\.\d+)*", words[1]) else []
        label = ".".join(parts[: SCOP_LEVELS[label_from]]) if len(parts) >= SCOP_LEVELS[label_from] else None
        return words[0], (), label, f"the {label_from} in each header"
    return words[0], (), words[1] if len(words) == 2 else None, "the second word of each header"


def _is_title(body: list[Line]) -> bool:
    """Whether a record's last line is a section title, although it holds only letters."""
    (_, first), (before, previous), (number, last) = body[0], body[-2], body[-1]
    set_apart = number > before + 1 and before - body[0][0] == len(body) - 2
    return is_prose(last, previous) or (
        set_apart and (len(previous) < len(first) or (" " in last and " " not in previous))
    )


def _record(source: Source, header: Line, body: list[Line], label_from: str, audit: Audit) -> Record:
    if not header[1]:
        raise source.error(header[0], "a header with no id")
    name, aliases, label, origin = parse_header(header[1], label_from)
    if label and label_from != "ignore":
        audit.note(f"Labels: {origin}")
    if len(body) > 1 and _is_title(body):
        raise source.error(
            body[-1][0], f"{body[-1][1][:40]!r} looks like a title, not part of {name!r}; remove the line"
        )
    try:
        sequence = clean_sequence("".join([text for _, text in body]), name, audit)
    except BadLetter as error:
        index = bisect_right(list(accumulate(len(text) for _, text in body)), error.position)
        raise source.error(body[index][0] if body else header[0], str(error)) from None
    return Record(name, source.place(header[0]), label, aliases, sequence)


def read_fasta(source: Source, label_from: str, audit: Audit) -> Iterator[Record]:
    header: Line | None = None
    body: list[Line] = []
    for number, text in source.lines:
        text = text.strip()
        if not text:
            continue
        if text[0] == ">":
            if header:
                yield _record(source, header, body, label_from, audit)
            header, body = (number, text[1:].strip()), []
        elif header and text[0] not in ";#":
            body.append((number, text))
            if len(body) > MOST_RESIDUES:
                raise source.error(header[0], f"this record is longer than the limit of {MOST_RESIDUES:,} residues")
        elif re.fullmatch(r"[A-Z*-]{12,}|[a-z*-]{20,}", text) and text.strip("*-"):
            raise source.error(number, "a sequence before the first header; give it a line that starts with >")
        else:
            audit.count("Title and comment lines skipped", source.place(number))
    if header:
        yield _record(source, header, body, label_from, audit)
