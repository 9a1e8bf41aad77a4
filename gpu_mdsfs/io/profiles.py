"""PSI-BLAST's ASCII position-specific scoring matrices, joined to records by id."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from gpu_mdsfs.errors import InputError, listing
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.text import open_source
from gpu_mdsfs.records import Profile, Record
from gpu_mdsfs.residues import LETTERS, UNKNOWN, encode

_SUFFIXES = re.compile(r"(\.(fasta|fa|faa|seq|txt|ascii|pssm|mat|gz))+$", re.IGNORECASE)
_ROW = re.compile(r"\s*(\d+)\s+([A-Za-z*])\s(.*)")
_LAYOUT = "this is not the layout of psiblast -out_ascii_pssm"


def read_profile(path: str | Path) -> tuple[bytes, Profile]:
    """The residues that a matrix was made for, and the matrix."""
    with open_source(path) as source:
        lines = [(number, text) for number, text in source.lines if text.strip()]
    start = next((k for k, (_, text) in enumerate(lines[:10]) if sorted(text.split()) == sorted(2 * LETTERS)), None)
    if start is None:
        raise source.error(lines[0][0] if lines else None, f"found no header of 40 residue letters; {_LAYOUT}")
    header, letters, rows = lines[start][1].split(), list[str](), list[str]()
    for number, text in lines[start + 1 :]:
        if text.split(None, 1)[0] in ("K", "Standard", "PSI"):
            break
        match = _ROW.fullmatch(text)
        if not match or int(match[1]) != len(rows) + 1:
            raise source.error(number, f"expected the row of position {len(rows) + 1}; {_LAYOUT}")
        letters.append(match[2])
        rows.append(match[3].replace("-", " -"))
    if not rows or not all(map(str.strip, rows)) or len(set(header[:20])) < 20:
        raise source.error(lines[start][0], f"rows or columns are missing; {_LAYOUT}")
    try:
        values = np.loadtxt(rows, dtype=np.int16, usecols=range(40), ndmin=2, comments=None)
    except ValueError as error:
        whole = [bool(re.match(r"(\s*-?[0-9]{1,4}(\s|$)){40}", row)) for row in rows]
        raise source.error(
            lines[start + 1 + int(np.argmin(whole))][0], f"expected 40 whole numbers; {_LAYOUT}"
        ) from error
    scores, percentages = ([header.index(letter, first) for letter in LETTERS] for first in (0, 20))
    return encode("".join(letters).upper()), Profile(values[:, scores], values[:, percentages].clip(0))


def _differ(ours: bytes, theirs: bytes) -> bool:
    """BLAST writes X for some rare letters, so an unknown residue matches any."""
    if len(ours) != len(theirs):
        return True
    return ours != theirs and any(a != b and UNKNOWN not in (a, b) for a, b in zip(ours, theirs, strict=True))


def with_profiles(records: Iterable[Record], folder: str, audit: Audit) -> Iterator[Record]:
    """Ends with an error that lists every record whose matrix is missing or is another sequence's."""
    if not Path(folder).is_dir():
        raise InputError(f"--pssm {folder} is not a folder")
    # A matrix is preferred to the query that often lies beside it, as ID.fasta beside ID.fasta.pssm.
    paths = sorted(Path(folder).iterdir(), key=lambda path: (".pssm" in path.name.lower(), path.name))
    by_name = {name: path for path in paths for name in (path.name.removesuffix(".pssm"), _SUFFIXES.sub("", path.name))}
    missing, different = [], []
    for record in records:
        # "~2" marks the second record of an id in the published sets.
        names = [*record.names, record.id.replace("|", "_"), record.id.rpartition("~")[0]]
        path = next((by_name[name] for name in names if name and name in by_name), None)
        if path is None:
            missing.append(record.id)
            continue
        residues, record.profile = read_profile(path)
        if _differ(record.sequence, residues):
            different.append(record.id)
        elif not (missing or different):
            if not record.profile.percentages.any():
                audit.count("Profiles with no observed percentages", record.id)
            yield record
    problems = [f"no PSSM for {listing(missing)}"] if missing else []
    problems += [f"the PSSM's residues differ from the sequence of {listing(different)}"] if different else []
    if problems:
        raise InputError(f"{folder}: {'; '.join(problems)}")
