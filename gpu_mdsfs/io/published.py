"""The three fold-recognition sets of Sharma 2013, fetched from pinned third-party copies."""

import re
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gpu_mdsfs.errors import InputError
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.fasta import SCOP_LEVELS, read_fasta
from gpu_mdsfs.io.output import whole_file
from gpu_mdsfs.io.text import Line, Source, open_source
from gpu_mdsfs.records import Record
from gpu_mdsfs_kernels.cache import cache_home

HOST = "https://raw.githubusercontent.com"


class Hosted(NamedTuple):
    #: Repository, commit and path.
    location: str
    sha256: str

    @property
    def name(self) -> str:
        return Path(self.location).name

    @property
    def cached(self) -> Path:
        return cache_home() / "datasets" / self.name


_ASFOLD = "Bioinformatics-Laboratory/project/ded45e056d7d4f5e79f696241a7c4c986aa90ab1/ASFold/data"
_F86 = "MsAlEhR/bio-protein-fold-recognition/f15cf6f4a5093ca0d7547445eaed81860841f2e9/data/f86"
FILES = {
    "dd": [
        Hosted(f"{_F86}/training-sequences.txt", "f13e378019d3168fb9698b5880a75cd305d0a1dbe4697b292624e164c9279418"),
        Hosted(f"{_F86}/test-sequences.txt", "2c5677ead0986621a1fb019a6ba11e8fe8dbef110245fd518283e2d67b6c5c18"),
    ],
    "tg": [Hosted(f"{_ASFOLD}/TG/TG.fasta", "d908c53136a676ff74f488f7649827a228b1ce934aecb4929c2f6a9bc2e4c317")],
    "edd": [Hosted(f"{_ASFOLD}/EDD/EDD.fasta", "74904fa05590d784342698085c9875332300c63771151552b3f4920a6b3ffa9c")],
}
CREDITS = {
    "dd": "694 proteins in 27 folds; Ding and Dubchak 2001, Shen and Chou 2006",
    "tg": "1,612 proteins in 30 folds; Taguchi and Gromiha 2007",
    "edd": "3,418 proteins in 27 folds; Dong, Zhou and Guan 2009, from SCOP and ASTRAL",
}
# DD only numbers its folds. These SCOP codes are model-labelled, matched by the folds' names.
_DD_FOLDS = (
    "a.1 a.3 a.4 a.24 a.26 a.39 b.1 b.6 b.121 b.29 b.34 b.40 b.42 b.47 b.60 c.1 c.3 c.23 c.2 c.37 c.47 c.55 c.69 "
    "c.93 d.15 d.58 g.3"
)
# TG names its immunoglobulin-like fold without a code.
_TG_UNCODED = "b.1"


def fetch(name: str, folder: Path | None = None, host: str = HOST) -> list[Path]:
    """The set's checked files in the cache, taken from `folder` or downloaded if they are not there."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    for file in FILES[name]:
        try:
            if folder:
                if pooch.file_hash(str(folder / file.name)) != file.sha256:
                    raise InputError("its checksum is not that of the published file")
                file.cached.parent.mkdir(parents=True, exist_ok=True)
                with whole_file(file.cached) as partial:
                    shutil.copyfile(folder / file.name, partial)
            pooch.retrieve(f"{host}/{file.location}", f"sha256:{file.sha256}", file.name, file.cached.parent)
        except (OSError, ValueError) as error:
            cure = (
                ""
                if folder
                else f"; download {HOST}/{file.location} elsewhere, then run: gpu-mdsfs datasets {name} --from FOLDER"
            )
            raise InputError(f"cannot get {(folder or Path()) / file.name}: {str(error)[:200]}{cure}") from error
    return [file.cached for file in FILES[name]]


def _as_fasta(source: Source, name: str, seen: Counter[str], audit: Audit) -> Iterator[Line]:
    """Move each section's fold into the headers below it."""
    fold, started = "", False
    for number, text in source.lines:
        if section := re.match(r"FOLD\s*\((\d+)\)", text):
            code = re.search(r"\b[a-g]\.\d+", text)
            fold = _DD_FOLDS.split()[int(section[1]) - 1] if name == "dd" else code[0] if code else _TG_UNCODED
        elif text.startswith(">"):
            started, record = True, text[1:].split()[0]
            seen[record] += 1
            if seen[record] > 1:
                audit.count("Repeated ids given the suffix ~2", record)
            yield number, f">{record}{f'~{seen[record]}' if seen[record] > 1 else ''} {fold}"
        elif started:
            yield number, text


def read_published(name: str, label_from: str, audit: Audit) -> Iterator[Record]:
    seen: Counter[str] = Counter()
    for path in fetch(name):
        with open_source(path) as source:
            tidy = Source(source.name, _as_fasta(source, name, seen, audit))
            yield from read_fasta(tidy, label_from if label_from in SCOP_LEVELS else "header", audit)
