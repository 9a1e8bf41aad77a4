"""Reduced alphabets. An alphabet is a list of letters, each the string of the residues that it stands for."""

import numpy as np

from gpu_mdsfs.errors import InputError
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.scales import find_scales
from gpu_mdsfs.residues import LETTERS

NAMED = {
    "full": ",".join(LETTERS),
    "murphy15": "LVIM,C,A,G,S,T,P,FY,W,E,D,N,Q,KR,H",
    "murphy10": "LVIM,C,A,G,ST,P,FYW,EDNQ,KR,H",
    "murphy8": "LVIMC,AG,ST,P,FYW,EDNQ,KR,H",
    "murphy4": "LVIMC,AGSTP,FYW,EDNQKRH",
    "dayhoff6": "C,AGPST,DENQ,HKR,ILMV,FWY",
}


def parse_alphabet(text: str) -> list[str]:
    """A name, `SCALE:G`, or the letters themselves parted by commas."""
    scale, _, size = text.rpartition(":")
    if scale and size.isdecimal():
        return _cluster(np.array(find_scales(scale, Audit())[0].values), int(size))
    letters = [letter.strip() for letter in NAMED.get(text, text).upper().split(",")]
    if sorted("".join(letters)) != sorted(LETTERS) or len(letters) < 2 or not all(letters):
        raise InputError(
            f"cannot read the alphabet {text!r}; give one of {', '.join(NAMED)}, a scale and a size such as "
            "BROC820101:8, or groups that hold each residue once, such as LVIMC,AGSTP,FYW,EDNQKRH"
        )
    return letters


def _cluster(values: np.ndarray, size: int) -> list[str]:
    """Single linkage, which on a line is a cut at each of the widest gaps."""
    distinct = np.unique(values)
    if not 2 <= size <= len(distinct):
        raise InputError(f"this scale can be cut into 2 to {len(distinct)} letters, not {size}")
    cuts = np.sort(distinct[1:][np.argsort(-np.diff(distinct).round(12), kind="stable")[: size - 1]])
    letters = np.searchsorted(cuts, values, side="right")
    return ["".join(LETTERS[k] for k in np.flatnonzero(letters == letter)) for letter in range(size)]


def letter_numbers(alphabet: list[str]) -> np.ndarray:
    """For each residue code, then for the unknown one."""
    numbers = {residue: number for number, letter in enumerate(alphabet) for residue in letter}
    return np.array([*(numbers[residue] for residue in LETTERS), len(alphabet)], dtype=np.uint8)


def averager(alphabet: list[str]) -> np.ndarray:
    """[residue, letter]: a product with it takes the mean over each letter's residues."""
    members = letter_numbers(alphabet)[:-1, None] == np.arange(len(alphabet))
    return members / members.sum(axis=0)


def word(alphabet: list[str], letters: tuple[str, ...]) -> str:
    return ("" if len(alphabet) == len(LETTERS) else "-").join(letters)
