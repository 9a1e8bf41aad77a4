"""Composition, bigrams and autocovariance of a position-specific scoring matrix."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gpu_mdsfs.features.alphabets import averager, parse_alphabet
from gpu_mdsfs.features.autocorrelation import autocorrelate, stacked_profiles
from gpu_mdsfs.features.base import Batch, Family, lagged, put_blocks
from gpu_mdsfs.features.kmer import word_groups
from gpu_mdsfs.features.options import FeatureOptions
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.matrix import Layout
from gpu_mdsfs.residues import UNKNOWN
from gpu_mdsfs_kernels import sequences as kernels
from gpu_mdsfs_kernels.lanes import Array


@dataclass(frozen=True)
class Pssm(Family):
    name = "pssm"
    alphabet: list[str]
    lags: int
    transform: str

    @classmethod
    def build(cls, options: FeatureOptions, audit: Audit) -> Self:
        return cls(parse_alphabet(options.alphabet), options.order_lags, options.pssm_transform)

    @property
    def needs(self) -> str:
        return "pssm"

    @property
    def reach(self) -> int:
        return self.lags

    def layout(self) -> Layout:
        layout = word_groups("pssm.mean", self.alphabet, 1) | word_groups("pssm.bigram", self.alphabet, 2)
        for letter in self.alphabet:
            layout |= lagged(f"pssm.covariance.{letter}", self.lags)
        return layout

    def fill(self, batch: Batch, out: Array, first: int) -> None:
        xp, put, size, known = batch.xp, batch.device.put, len(self.alphabet), batch.packed.codes != UNKNOWN
        scores = put(stacked_profiles(batch, "scores"), float)
        if self.transform == "logistic":
            scores = 0.5 + 0.5 * xp.tanh(scores / 2)
        scores = scores @ put(averager(self.alphabet)) * put(known)[:, None]

        sums = xp.zeros((len(out), size + 1, size))
        batch.device.launch(kernels.sum_profiles, len(out), scores, batch.offsets, sums)
        n_known = batch.word_counts(self.alphabet).sum(axis=1, keepdims=True)
        covariances = xp.empty((len(out), size * self.lags))
        autocorrelate(batch, np.where(known, np.arange(len(known)), len(known)), scores, self.lags, covariances, 0)
        covariances = covariances.reshape(-1, size, self.lags) * (batch.lengths / batch.pairs_at(self.lags))[:, None]
        put_blocks(out, first, [sums[:, 0] / n_known, sums[:, 1:] / batch.pairs_at(1)[:, None], covariances])
