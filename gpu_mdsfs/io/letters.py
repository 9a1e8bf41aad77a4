"""Turn the text of a sequence into residue codes, counting whatever is removed or mapped."""

import re
from typing import Any

from gpu_mdsfs.errors import InputError
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.records import Record
from gpu_mdsfs.residues import READ_AS, UNKNOWN, UNKNOWN_LETTERS, encode

MOST_RESIDUES = 100_000
_FOREIGN = re.compile(r"[^A-Za-z\s.*-]|\*(?=[\s.*-]*[A-Za-z])")
_UNUSUAL = re.compile(f"[{UNKNOWN_LETTERS}{''.join(READ_AS)}]")
_PROSE = re.compile(r"[A-Z][a-z](?:[a-z]{1,18}|(?= ))(?:[ -][A-Za-z]{1,20})*\.?|[a-z]{1,20}(?: [a-z]{1,20})+")


class BadLetter(InputError):
    def __init__(self, message: str, position: int) -> None:
        super().__init__(message)
        self.position = position


def clean_sequence(text: str, name: str, audit: Audit) -> bytes:
    if not (text.isascii() and text.isalpha()):
        if foreign := _FOREIGN.search(text):
            causes = {">": "a header must start its own line", "*": "a stop may only close a sequence"}
            cause = causes.get(foreign[0], "only residue letters, gaps and a closing * belong there")
            raise BadLetter(f"{foreign[0]!r} in the sequence of {name!r}; {cause}", foreign.start())
        for change, count in (
            ("Gaps removed", text.count("-") + text.count(".")),
            ("Closing stops removed", text.count("*")),
        ):
            if count:
                audit.count(change, name, count)
        text = re.sub(r"[\s.*-]+", "", text)
    if len(text) > MOST_RESIDUES:
        raise BadLetter(f"{name!r} has {len(text):,} residues, and the limit is {MOST_RESIDUES:,}", 0)
    text = text.upper()
    for letter in sorted(set(_UNUSUAL.findall(text))):
        change = f"{letter} read as {READ_AS[letter]}" if letter in READ_AS else f"{letter} kept as unknown"
        audit.count(change, name, text.count(letter))
    codes = encode(text)
    if codes.count(UNKNOWN) == len(codes):
        raise BadLetter(f"{name!r} has no {'known residue' if codes else 'sequence'}; remove the record", 0)
    return codes


def is_prose(text: str, neighbour: str) -> bool:
    """Whether a line of letters is words, by its letter case and spacing beside a line of residues."""
    if not _PROSE.fullmatch(text) or not (neighbour.isupper() or (neighbour.islower() and not text.islower())):
        return False
    in_blocks_of_ten = {len(word) for word in text.split()[:-1]} == {10}
    return text[0].isupper() or not in_blocks_of_ten


_NUCLEOTIDES = encode("ACGTN")


def looks_like_nucleotides(codes: bytes) -> bool:
    """U has become C by now. Poly-alanine and the like have too few letters to count."""
    others = codes.translate(None, _NUCLEOTIDES + bytes([UNKNOWN]))
    return (
        len(codes) >= 12 and len(others) <= 0.03 * len(codes) and sum(code in codes for code in _NUCLEOTIDES[:4]) >= 3
    )


def records_of(sequences: Any, audit: Audit) -> list[Record]:
    """From Python: strings in a list, an array or one column; or a mapping or Series of id to sequence."""
    if isinstance(sequences, str):
        raise InputError("give a list of sequences, not one string")
    if getattr(sequences, "ndim", 1) == 2 and sequences.shape[1] == 1:
        sequences = sequences.iloc[:, 0] if hasattr(sequences, "iloc") else sequences[:, 0]
    if getattr(sequences, "ndim", 1) != 1:
        raise InputError(f"give one column of sequences, not an array of shape {sequences.shape}")
    records = []
    for name, text in sequences.items() if hasattr(sequences, "items") else enumerate(sequences):
        if not isinstance(text, str):
            raise InputError(f"sequence {name!r} is {type(text).__name__}, not text")
        records.append(Record(str(name), f"sequence {name}", sequence=clean_sequence(text, str(name), audit)))
    if not records:
        raise InputError("there are no sequences")
    return records
