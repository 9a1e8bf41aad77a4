"""Moreau-Broto, Moran and Geary autocorrelation of standardised scales."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gpu_mdsfs.features.alphabets import averager, letter_numbers, parse_alphabet
from gpu_mdsfs.features.autocorrelation import autocorrelate
from gpu_mdsfs.features.base import Batch, Family, lagged, put_blocks
from gpu_mdsfs.features.options import FeatureOptions
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.scales import find_scales
from gpu_mdsfs.matrix import Layout
from gpu_mdsfs.scales import Scale, standardised
from gpu_mdsfs_kernels.lanes import Array

# Standardised values this close together are one value, and have no variance to divide by.
_NO_SPREAD = 1e-20


@dataclass(frozen=True)
class Correlation(Family):
    name = "correlation"
    alphabet: list[str]
    scales: list[Scale]
    lags: int

    @classmethod
    def build(cls, options: FeatureOptions, audit: Audit) -> Self:
        return cls(parse_alphabet(options.alphabet), find_scales(options.correlation_scales, audit), options.order_lags)

    @property
    def reach(self) -> int:
        return self.lags

    def layout(self) -> Layout:
        names = [f"{kind}.{scale.name}" for kind in ("moreau_broto", "moran", "geary") for scale in self.scales]
        return {name: lagged(name, self.lags)[name] for name in names}

    def fill(self, batch: Batch, out: Array, first: int) -> None:
        xp, length, h = batch.xp, batch.lengths[:, None], standardised(self.scales) @ averager(self.alphabet)
        counts, values = batch.word_counts(self.alphabet), batch.device.put(h)
        means = counts @ values.T / counts.sum(axis=1, keepdims=True)
        squares = (counts[:, None] * (values - means[:, :, None]) ** 2).sum(axis=2, keepdims=True)
        precision = (squares > _NO_SPREAD * length) / xp.maximum(squares, _NO_SPREAD)

        covariances = xp.empty((len(out), len(h) * self.lags))
        autocorrelate(batch, letter_numbers(self.alphabet)[batch.packed.codes], values.T, self.lags, covariances, 0)
        covariances = covariances.reshape(len(out), len(h), self.lags) * length / batch.pairs_at(self.lags)[:, None]
        products = batch.lag_means(self.alphabet, h[:, :, None] * h[:, None], self.lags)
        gaps = batch.lag_means(self.alphabet, np.square(h[:, :, None] - h[:, None]), self.lags)
        put_blocks(out, first, [products, covariances * length * precision, gaps / 2 * (length - 1) * precision])
