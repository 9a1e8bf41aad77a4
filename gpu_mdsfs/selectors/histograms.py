"""Plug-in mutual information, in bits, between discretised columns and the class."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpu_mdsfs.matrix import starts_of
from gpu_mdsfs.selectors.sample import Sample
from gpu_mdsfs_kernels import selectors as kernels
from gpu_mdsfs_kernels.lanes import Array

_WORD = 64


def equal_frequency_bins(sample: Sample, n_bins: int = 5) -> Array:
    """[column, row]: how many cut points lie strictly below each value. A column of few values keeps them."""
    device, xp = sample.matrix.device, sample.matrix.device.xp
    values = device.put(sample.matrix.unpadded.T)
    ordered, n_rows = xp.sort(values, axis=1), values.shape[1]
    ranks = np.maximum((2 * n_rows * np.arange(1, n_bins) + n_bins) // (2 * n_bins), 1)
    cuts = ordered[:, device.put(ranks - 1)]
    coarse = xp.flatnonzero((ordered[:, 1:] != ordered[:, :-1]).sum(axis=1) < n_bins)
    few = ordered[coarse]
    for k in range(n_bins - 1):
        cuts[coarse, k] = lowest = few.min(axis=1)
        few = xp.where(few > lowest[:, None], few, np.inf)
    bins = xp.zeros(values.shape, dtype=np.uint8)
    for k in range(n_bins - 1):
        bins += values > cuts[:, k, None]
    return bins


def equal_width_bins(sample: Sample, n_bins: int = 15) -> Array:
    xp, values = sample.matrix.device.xp, sample.matrix.unpadded.T
    low, high = values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)
    return xp.minimum((values - low) / (high - low) * n_bins, n_bins - 1).astype(np.uint8)


class Pairs(NamedTuple):
    """[chosen column j, column i]"""

    #: I(X_i; X_j)
    redundancy: np.ndarray
    #: I(X_i, X_j; Y)
    joint: np.ndarray
    #: I(X_i; Y | X_j)
    conditional: np.ndarray


class Histograms:
    """Holds each column as one bit set for each of its bins, with rows in class order."""

    def __init__(self, sample: Sample, bins: Array) -> None:
        self._device = device = sample.matrix.device
        xp, labels, self._n_rows = device.xp, sample.labels, len(sample.labels)
        sizes = np.bincount(labels)
        words = starts_of(-(-sizes // _WORD))
        places = np.arange(len(labels)) + np.repeat(_WORD * words[:-1] - starts_of(sizes)[:-1], sizes)
        # One more column, with a single bin, gives each column's own histogram.
        arranged = xp.full((len(bins) + 1, _WORD * int(words[-1])), 255, dtype=np.uint8)
        arranged[:-1, device.put(places)] = bins.take(device.put(np.argsort(labels, kind="stable")), axis=1)
        arranged[-1, device.put(places)] = 0
        planes = [
            xp.packbits((arranged == k).ravel()).view(np.uint64).reshape(len(arranged), -1)
            for k in range(int(bins.max()) + 1)
        ]
        bits = xp.stack(planes, axis=1)
        used = (bits != 0).any(axis=2)
        used_first = xp.argsort(xp.arange(len(planes)) - len(planes) * used, axis=1)
        counts = np.arange(len(labels) + 1)
        self._arguments = (
            device.put(bits[xp.arange(len(bits))[:, None], used_first]),
            device.put(used.sum(axis=1), np.int64),
            device.put(words),
            device.put(counts * np.log2(np.maximum(counts, 1))),
        )
        own = self._sums([len(bins)])[0]
        self._own, (self._total, self._of_classes) = own[:-1, 0], own[-1]
        #: I(X_i; Y)
        self.relevance = self._with_class(own[:-1])

    def _sums(self, against: Sequence[int]) -> np.ndarray:
        n_columns = len(self._arguments[0])
        out = self._device.xp.empty((len(against), n_columns, 2))
        n_items = len(against) * -(-n_columns // kernels.COLUMNS)
        work = len(against) * self._arguments[0].size * 10
        self._device.launch(
            kernels.joint_histograms, n_items, *self._arguments, self._device.put(against, np.int64), out, work=work
        )
        return self._device.get(out)

    def _with_class(self, sums: np.ndarray) -> np.ndarray:
        return np.maximum(sums[..., 1] - sums[..., 0] - self._of_classes + self._total, 0) / self._n_rows

    def pairs(self, chosen: Sequence[int]) -> Pairs:
        sums, rows = self._sums(chosen)[:, :-1], np.asarray(chosen)
        redundancy = np.maximum(sums[..., 0] - self._own - self._own[rows, None] + self._total, 0) / self._n_rows
        joint = self._with_class(sums)
        return Pairs(redundancy, joint, joint - self.relevance[rows, None])
