"""Residue letters, and sequences packed as integer codes."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpu_mdsfs.matrix import starts_of

LETTERS = "ARNDCQEGHILKMFPSTWYV"
UNKNOWN = len(LETTERS)
UNKNOWN_LETTERS = "XBZJ"
READ_AS = {"U": "C", "O": "K"}
THREE_LETTER = "Ala Arg Asn Asp Cys Gln Glu Gly His Ile Leu Lys Met Phe Pro Ser Thr Trp Tyr Val"

_CODES = bytes(LETTERS.find(READ_AS.get(chr(byte), chr(byte))) % (UNKNOWN + 1) for byte in range(256))


def encode(letters: str) -> bytes:
    """Codes for upper-case letters."""
    return letters.encode("ascii").translate(_CODES)


@dataclass(frozen=True)
class Packed:
    """`codes[offsets[s] : offsets[s + 1]]` is sequence s."""

    codes: np.ndarray
    offsets: np.ndarray

    @staticmethod
    def of(sequences: Iterable[bytes]) -> "Packed":
        sequences = list(sequences)
        return Packed(np.frombuffer(bytearray().join(sequences), np.uint8), starts_of(list(map(len, sequences))))

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)
