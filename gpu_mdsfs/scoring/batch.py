"""A few folds of one cross-validation, and the statistics of their training rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpu_mdsfs.matrix import Matrix, starts_of
from gpu_mdsfs_kernels import folds as kernels
from gpu_mdsfs_kernels.lanes import Array, padded

ALWAYS_TRAINS = -1


@dataclass(frozen=True)
class Split:
    """Rows of a matrix, each with a class number and the fold that holds it out (or ALWAYS_TRAINS)."""

    rows: np.ndarray
    labels: np.ndarray
    folds: np.ndarray
    n_classes: int

    @staticmethod
    def for_fitting(rows: np.ndarray, labels: np.ndarray, n_classes: int) -> "Split":
        return Split(rows, labels, np.full(len(rows), ALWAYS_TRAINS), n_classes)

    @cached_property
    def fold_sizes(self) -> np.ndarray:
        return np.bincount(self.folds[self.folds >= 0], minlength=1)

    @cached_property
    def class_sizes(self) -> np.ndarray:
        """Over the rows that are ever held out."""
        return np.bincount(self.labels[self.folds >= 0], minlength=self.n_classes)


class Moments(NamedTuple):
    """[fold, column] over training rows, except the first two, which are [fold, class, column]."""

    class_means: Array
    class_squares: Array
    mean: Array
    variance: Array
    low: Array
    high: Array


def inverse_or_zero(xp: Array, values: Array) -> Array:
    """A column with no spread gets no weight."""
    usable = values > 1e-280
    return usable / xp.where(usable, values, 1.0)


def rows_by_key(values: np.ndarray, keys: np.ndarray, n_keys: int) -> np.ndarray:
    """[key, slot]: the values with each key, in order, padded with -1 to whole vectors."""
    order, sizes = np.argsort(keys, kind="stable"), np.bincount(keys, minlength=n_keys)
    table = np.full((n_keys, padded(max(1, sizes.max()))), -1)
    table[keys[order], np.arange(len(keys)) - starts_of(sizes)[keys[order]]] = values[order]
    return table


class FoldBatch:
    def __init__(self, matrix: Matrix, split: Split, folds: range) -> None:
        self.matrix, self.split, self.device = matrix, split, matrix.device
        self.n_folds, self.n_classes = len(folds), split.n_classes
        inside = (split.folds >= folds.start) & (split.folds < folds.stop)
        #: Numbered within the batch, in which the other folds' rows always train.
        self.folds = np.where(inside, split.folds - folds.start, ALWAYS_TRAINS)
        #: [fold, slot]: positions in the split.
        self.held_out = rows_by_key(np.flatnonzero(inside), self.folds[inside], self.n_folds)
        self.n_slots = self.held_out.shape[1]
        self._cells = split.labels * (self.n_folds + 1) + self.folds + 1
        self._cell_sizes = np.bincount(self._cells, minlength=self.n_classes * (self.n_folds + 1))
        by_class = self._cell_sizes.reshape(self.n_classes, -1)
        #: [fold, class] of the training rows.
        self.class_sizes = np.ascontiguousarray(by_class.sum(axis=1) - by_class[:, 1:].T)
        self.n_training = self.class_sizes.sum(axis=1)

    def matrix_rows(self, positions: np.ndarray) -> np.ndarray:
        return np.where(positions >= 0, self.split.rows[positions], -1)

    def log_priors(self, weights: np.ndarray) -> Array:
        """[fold, class]. A class that is absent from training is never predicted."""
        with np.errstate(divide="ignore"):
            return self.device.put(np.log(weights * (self.class_sizes > 0) / weights.sum(axis=1, keepdims=True)))

    def moments(self) -> Moments:
        device, x = self.device, self.matrix.values
        edges = starts_of(self._cell_sizes)
        bounds = edges[np.arange(self.n_classes)[:, None] * (self.n_folds + 1) + np.arange(self.n_folds + 2)]
        rows = self.split.rows[np.argsort(self._cells, kind="stable")]
        stats = device.xp.empty((self.n_folds, self.n_classes, 4, x.shape[1]))
        pooled = device.xp.empty((self.n_folds, 4, x.shape[1]))
        tiles = -(-x.shape[1] // kernels.TILE)
        teams = device.teams(self.n_classes * tiles)
        scratch = device.xp.empty((teams, 4, kernels.TILE))
        arguments = x, device.put(rows), device.put(bounds), stats, scratch
        device.launch(kernels.class_moments, self.n_classes * tiles, *arguments, teams=teams)
        device.launch(kernels.pool_classes, self.n_folds * tiles, stats, device.put(self.class_sizes), pooled)
        return Moments(
            stats[:, :, kernels.MEAN],
            stats[:, :, kernels.SQUARES],
            device.put(pooled[:, kernels.MEAN]),
            pooled[:, kernels.SQUARES] / device.put(self.n_training)[:, None],
            pooled[:, kernels.LOW],
            pooled[:, kernels.HIGH],
        )

    def gather(
        self, positions: np.ndarray, columns: np.ndarray, centre: Array, scale: Array, dtype: type = float
    ) -> Array:
        return gather(self.matrix, self.matrix_rows(positions), columns, centre, scale, dtype)

    @cached_property
    def _held_out_labels(self) -> Array:
        return self.device.put(np.where(self.held_out >= 0, self.split.labels[self.held_out], -1))

    def new_predictions(self, n_candidates: int) -> Array:
        return self.device.xp.empty((n_candidates, self.n_folds, self.n_slots), dtype=np.int32)

    def tally(self, predictions: Array) -> Array:
        """[candidate, 2, class]: right predictions, and all predictions."""
        counts = self.device.xp.zeros((len(predictions), self.n_folds, 2, self.n_classes), dtype=np.int64)
        n_items = -(-len(predictions) * self.n_folds // 32)
        self.device.launch(
            kernels.tally, n_items, predictions, self._held_out_labels, counts, work=4 * predictions.size
        )
        return counts.sum(axis=1)


def gather(
    matrix: Matrix, rows: np.ndarray, columns: np.ndarray, centre: Array, scale: Array, dtype: type = float
) -> Array:
    """[fold, column, slot]: (value − centre) × scale for each fold's rows, and 0 where a row is -1."""
    device = matrix.device
    out = device.xp.empty((len(rows), len(columns), rows.shape[1]), dtype=dtype)
    n_items = len(rows) * -(-rows.shape[1] // kernels.GATHER_SLOTS)
    arguments = device.put(rows), device.put(columns), device.put(centre), device.put(scale)
    # Keeps squares finite when a held-out value is absurdly far from the training rows.
    limit = 1e12 if dtype is np.float32 else 1e140
    device.launch(kernels.gather, n_items, matrix.values, *arguments, limit, out)
    return out
