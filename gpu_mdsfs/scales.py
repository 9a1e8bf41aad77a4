"""An amino-acid scale, and how scales resemble each other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpu_mdsfs.residues import LETTERS

TWIN_CORRELATION = 0.9


class Scale(NamedTuple):
    name: str
    #: In the order of `LETTERS`.
    values: tuple[float, ...]
    accession: str = ""
    description: str = ""
    source: str = ""
    #: Residues that had no value, and took the mean of the others.
    filled: str = ""

    @property
    def dominant_residue(self) -> str | None:
        """The residue that gives more than 80% of the variance, if any does."""
        squares = standardised([self])[0] ** 2
        return LETTERS[squares.argmax()] if squares.max() > 0.8 * len(LETTERS) else None


def standardised(scales: Sequence[Scale]) -> np.ndarray:
    """[scale, residue] as z-scores over the 20 residues; zeros for a constant scale."""
    values = np.array([scale.values for scale in scales]).reshape(-1, len(LETTERS))
    varies = np.ptp(values, axis=1, keepdims=True) > 0
    return (
        varies * (values - values.mean(axis=1, keepdims=True)) / np.where(varies, values.std(axis=1, keepdims=True), 1)
    )


def twins(scales: Sequence[Scale], least: float = TWIN_CORRELATION) -> dict[str, list[str]]:
    """For each scale, the others with |r| above `least`, closest first."""
    z = standardised(scales)
    found = {}
    for k, scale in enumerate(scales):
        closeness = np.abs(z @ z[k] / len(LETTERS)).round(12)
        near = [other for other in np.flatnonzero(closeness > least).tolist() if other != k]
        found[scale.name] = [name for _, name in sorted((-closeness[other], scales[other].name) for other in near)]
    return found
