"""The features of MD-SFS: one group of lags for each scale."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpu_mdsfs.features.base import Batch, Family, lagged
from gpu_mdsfs.features.options import FeatureOptions
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.scales import find_scales
from gpu_mdsfs.matrix import Layout
from gpu_mdsfs.residues import LETTERS, UNKNOWN
from gpu_mdsfs.scales import Scale
from gpu_mdsfs_kernels import sequences as kernels
from gpu_mdsfs_kernels.lanes import Array, padded

_PROFILE_SCALES_AT_ONCE = 32


def autocorrelate(batch: Batch, codes: np.ndarray, table: Array, lags: int, out: Array, first: int) -> None:
    """`table[code]` holds one value for each scale, and the code `len(table)` is unknown."""
    device, n_scales = batch.device, table.shape[1]
    whole_vectors = batch.xp.zeros((len(table), padded(n_scales)))
    whole_vectors[:, :n_scales] = table
    n_items, shape = len(out) * -(-n_scales // kernels.SCALES), (lags + kernels.LAGS, kernels.SCALES)
    teams = device.teams(n_items, 8 * shape[0] * shape[1])
    arguments = (
        device.put(codes),
        batch.offsets,
        whole_vectors,
        (first, n_scales, lags),
        batch.xp.empty((teams, *shape)),
    )
    device.launch(kernels.autocorrelate, n_items, *arguments, out, teams=teams)


def stacked_profiles(batch: Batch, part: str) -> np.ndarray:
    """[position, residue] over the whole batch."""
    return np.concatenate([getattr(record.profile, part) for record in batch.records])


@dataclass(frozen=True)
class Autocorrelation(Family):
    name = "autocorrelation"
    scales: list[Scale]
    lags: int
    profile: str

    @classmethod
    def build(cls, options: FeatureOptions, audit: Audit) -> Self:
        return cls(find_scales(options.scales, audit), options.lags, options.profile)

    @property
    def needs(self) -> str | None:
        return None if self.profile == "none" else "pssm"

    @property
    def reach(self) -> int:
        return self.lags

    def narrowed(self, groups: Collection[str]) -> Self:
        return replace(self, scales=[scale for scale in self.scales if scale.name in groups])

    def layout(self) -> Layout:
        return {scale.name: lagged(scale.name, self.lags)[scale.name] for scale in self.scales}

    def fill(self, batch: Batch, out: Array, first: int) -> None:
        table, codes = batch.device.put([scale.values for scale in self.scales], float).T, batch.packed.codes
        if self.profile != "mean":
            autocorrelate(
                batch, _consensus(batch) if self.profile == "consensus" else codes, table, self.lags, out, first
            )
            return
        weights = stacked_profiles(batch, "percentages").astype(float)
        unobserved = ~weights.any(axis=1)
        weights[unobserved] = np.eye(UNKNOWN + 1)[codes[unobserved], :UNKNOWN]
        rows = np.where(weights.any(axis=1), np.arange(len(codes)), len(codes))
        shares = batch.device.put(weights / np.maximum(weights.sum(axis=1, keepdims=True), 1))
        # Taking off each scale's first value changes no covariance, and keeps a constant scale at exactly 0.
        table = table - table[:1]
        for start in range(0, len(self.scales), _PROFILE_SCALES_AT_ONCE):
            values = shares @ table[:, start : start + _PROFILE_SCALES_AT_ONCE]
            autocorrelate(batch, rows, values, self.lags, out, first + start * self.lags)


def _consensus(batch: Batch) -> np.ndarray:
    """The best-scoring residue at each position; the sequence's own among equals."""
    scores, own = stacked_profiles(batch, "scores"), batch.packed.codes
    best = (2 * scores + (own[:, None] == np.arange(len(LETTERS)))).argmax(axis=1)
    return np.where(np.ptp(scores, axis=1) == 0, own, best).astype(np.uint8)
