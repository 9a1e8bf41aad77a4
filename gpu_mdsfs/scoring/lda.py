"""Linear discriminant analysis with a ridge, on standardised columns."""

from typing import ClassVar

import numpy as np

from gpu_mdsfs.matrix import Matrix
from gpu_mdsfs.scoring.batch import ALWAYS_TRAINS, FoldBatch, inverse_or_zero
from gpu_mdsfs.scoring.sweep import Blocks, Source, Sweep, stored_columns, transposed
from gpu_mdsfs.scoring.workspace import Extent, Parameters, StorableWorkspace, softmax
from gpu_mdsfs.search.path import ADD, DROP
from gpu_mdsfs_kernels import sweep as kernels
from gpu_mdsfs_kernels.lanes import WIDTH, Array, padded


class Scatter:
    """Each fold's second moments, standardised, plus the ridge. A row's products are made once for all folds."""

    def __init__(self, batch: FoldBatch, columns: Array, scale: Array, ridge: float) -> None:
        self._device, self._ridge, put = batch.device, ridge, batch.device.put
        x, rows = batch.matrix.values, batch.split.rows
        # Any centre gives the same covariance. A median keeps a held-out outlier from costing precision.
        sample = put(rows[:: max(1, len(rows) // 16)])
        self.centre = self._device.xp.sort(x[sample].take(columns, axis=1), axis=0)[len(sample) // 2]
        self._by_fold = self._centred(x, batch.matrix_rows(batch.held_out), columns)
        self._shared = self._centred(x, rows[None, batch.folds == ALWAYS_TRAINS], columns)
        self._scale = scale / put(np.sqrt(batch.n_training))[:, None]
        self._others = put(1 - np.eye(batch.n_folds))[None]

    def _centred(self, x: Array, rows: np.ndarray, columns: Array) -> Array:
        out = self._device.xp.empty((*rows.shape, len(columns)))
        arguments = x, self._device.put(rows.ravel()), columns, self.centre, out.reshape(-1, len(columns))
        self._device.launch(kernels.centre_rows, rows.size, *arguments, work=out.size)
        return out

    def _over_training(self, by_fold: Array, shared: Array) -> Array:
        total = self._device.matmul(self._others, by_fold.reshape(1, len(by_fold), -1)).reshape(by_fold.shape)
        total += shared
        return total

    def rows(self, span: slice) -> Array:
        parts = (self._device.matmul(transposed(part[:, :, span]), part) for part in (self._by_fold, self._shared))
        total = self._over_training(*parts)
        total *= self._scale[:, span, None]
        total *= self._scale[:, None]
        return total

    def diagonal(self, blocks: Blocks) -> Array:
        parts = [self._device.xp.zeros((len(part), blocks.size)) for part in (self._by_fold, self._shared)]
        blocks.add_products(parts[0], self._by_fold, 1.0)
        blocks.add_products(parts[1], self._shared, 1.0)
        row, column = blocks.entries()
        return self._over_training(*parts) * self._scale[:, row] * self._scale[:, column] + self._ridge * (
            row == column
        )

    def keep(self, columns: Array) -> None:
        self._by_fold, self._shared = self._by_fold.take(columns, axis=2), self._shared.take(columns, axis=2)
        self._scale = self._scale.take(columns, axis=1)


class Dense:
    def __init__(self, values: Array) -> None:
        self._values = values

    def rows(self, span: slice) -> Array:
        return self._values[:, span]

    def diagonal(self, blocks: Blocks) -> Array:
        row, column = blocks.entries()
        return self._values[:, row, column]

    def keep(self, columns: Array) -> None:
        self._values = self._values[:, columns[:, None], columns]


class Identity:
    """A multiple of the identity, which has nothing outside the diagonal blocks."""

    def __init__(self, xp: Array, value: float, n_folds: int, n_columns: int) -> None:
        self._xp, self._value, self._n_folds, self._n_columns = xp, value, n_folds, n_columns

    def rows(self, span: slice) -> Array:
        return self._xp.zeros((self._n_folds, span.stop - span.start, self._n_columns))

    def diagonal(self, blocks: Blocks) -> Array:
        row, column = blocks.entries()
        return self._xp.full((self._n_folds, 1), self._value) * (row == column)

    def keep(self, columns: Array) -> None:
        self._n_columns = len(columns)


class Lda(StorableWorkspace):
    """Holds the subset's class scores, and a sweep for each kind of move that has been asked about."""

    shapes: ClassVar = {"centre": "d", "weights": "dc", "offsets": "c"}

    def _prepare(self) -> None:
        moments, sizes = self.batch.moments(), self.batch.class_sizes
        self._mean, self._scale = moments.mean, self.xp.sqrt(inverse_or_zero(self.xp, moments.variance))
        self._centroids = (moments.class_means - self._mean[:, None]) * self._scale[:, None]
        self._centroids *= self.device.put(sizes > 0)[:, :, None]
        self._log_priors = self.batch.log_priors(sizes if self.classifier.priors == "empirical" else sizes > 0)
        self._sweeps: dict[int, Sweep] = {}

    def _sweep(self, sign: int) -> Sweep:
        if sign not in self._sweeps:
            self._scores = self._log_priors[:, :, None] + self.xp.zeros(self.batch.n_slots)
            self._sweeps[sign] = self._sweep_covariance() if sign == ADD else self._sweep_inverse()
        return self._sweeps[sign]

    def _points(self, columns: np.ndarray) -> Array:
        batch = self.batch
        slots = np.pad(batch.held_out, ((0, 0), (0, padded(batch.n_classes))), constant_values=-1)
        points = batch.gather(slots, columns, self._mean, self._scale)
        centroids = self._centroids.take(self.device.put(columns), axis=2)
        points[:, :, batch.n_slots : batch.n_slots + batch.n_classes] = transposed(centroids)
        return points

    def _add_scores(self, weighted: Array, points: Array, sign: int) -> None:
        """Gain sign · (x − m/2)ᵀ w, where `weighted` holds each class's w in place of its centroid m."""
        classes = slice(self.batch.n_slots, self.batch.n_slots + self.batch.n_classes)
        weights = weighted[:, :, classes] * sign
        self._scores += self.device.matmul(transposed(weights), points[:, :, : self.batch.n_slots])
        self._scores -= 0.5 * (weights * points[:, :, classes]).sum(axis=1)[:, :, None]

    def _covariance(self, columns: np.ndarray) -> tuple[Scatter, Array]:
        """The covariance, as second moments and a factor that takes the class means out of them."""
        batch, index = self.batch, self.device.put(columns)
        scale = self._scale.take(index, axis=1)
        scatter = Scatter(batch, index, scale, self.classifier.ridge)
        shift = (self._mean.take(index, axis=1) - scatter.centre) * scale
        shares = self.device.put(np.sqrt(batch.class_sizes / batch.n_training[:, None]))
        return scatter, (self._centroids.take(index, axis=2) + shift[:, None]) * shares[:, :, None]

    def _sweep_covariance(self) -> Sweep:
        groups = range(len(self.matrix.groups))
        columns = stored_columns(self.matrix, groups)
        sweep = Sweep(self.matrix, groups, *self._covariance(columns), self._points(columns))
        for group in sorted(self.subset):
            whitened = sweep.eliminate(group)
            self._add_scores(whitened, whitened, ADD)
        return sweep

    def _sweep_inverse(self) -> Sweep:
        groups = sorted(self.subset)
        columns = stored_columns(self.matrix, groups)
        points = self._points(columns)
        few_columns = len(columns) <= len(self.batch.split.rows)
        source, factor, weighted = (self._invert if few_columns else self._invert_in_row_space)(columns, points)
        self._add_scores(weighted, points, ADD)
        return Sweep(self.matrix, groups, source, factor, weighted)

    def _invert(self, columns: np.ndarray, points: Array) -> tuple[Source, Array, Array]:
        scatter, factor = self._covariance(columns)
        values = scatter.rows(slice(None))
        values -= self.device.matmul(transposed(factor), factor)
        values += self.classifier.ridge * self.xp.eye(len(columns))
        self.device.in_place(self.xp.linalg.inv, values)
        return (Dense(values), self.xp.empty((len(values), 0, len(columns))), self.device.matmul(values, points))

    def _invert_in_row_space(self, columns: np.ndarray, points: Array) -> tuple[Source, Array, Array]:
        """Woodbury: (λI + ZᵀZ)⁻¹ = I/λ − VᵀV, with V = chol(λ² I + λ ZZᵀ)⁻¹ Z."""
        batch, xp, put, ridge = self.batch, self.xp, self.device.put, self.classifier.ridge
        index = put(columns)
        factor = xp.zeros((batch.n_folds, int(batch.n_training.max()), len(columns)))
        for fold, count in enumerate(batch.n_training.tolist()):
            trains, rows = batch.folds != fold, factor[fold, :count]
            rows[:] = self.matrix.values[put(batch.split.rows[trains])].take(index, axis=1)
            rows -= self._mean[fold, index]
            rows *= self._scale[fold, index]
            rows -= self._centroids[fold].take(index, axis=1)[put(batch.split.labels[trains])]
            rows /= count**0.5

        def whiten(rows: Array) -> Array:
            gram = ridge * (rows @ transposed(rows) + ridge * xp.eye(rows.shape[-2]))
            return xp.linalg.inv(xp.linalg.cholesky(gram)) @ rows

        self.device.in_place(whiten, factor)
        weighted = points / ridge - self.device.matmul(transposed(factor), self.device.matmul(factor, points))
        return Identity(xp, 1 / ridge, batch.n_folds, len(columns)), factor, weighted

    def predict(self, groups: np.ndarray, sign: int) -> Array:
        device, sweep = self.device, self._sweep(sign)
        spans, out = sweep.blocks.spans[groups], self.batch.new_predictions(len(groups))
        widest, n_items = int(spans[:, 1].max()), len(groups) * self.batch.n_folds
        shape = widest + 1, padded(widest) + padded(self.batch.n_classes) + WIDTH
        teams = device.teams(n_items, 8 * shape[0] * shape[1])
        arguments = sweep.points, sweep.diagonal, self._scores, device.put(spans), float(sign)
        device.launch(kernels.predict_moves, n_items, *arguments, self.xp.zeros((teams, *shape)), out, teams=teams)
        return out

    def predict_current(self) -> Array:
        return self.predict(np.array([len(self.matrix.groups)]), next(iter(self._sweeps), DROP if self.subset else ADD))

    def _move(self, group: int, sign: int) -> None:
        self._sweeps.pop(-sign, None)
        whitened = self._sweep(sign).eliminate(group)
        self._add_scores(whitened, whitened, sign)

    @staticmethod
    def bytes_per_fold(extent: Extent) -> int:
        columns, inside, points = (extent.columns, extent.subset_columns + 16, extent.slots + extent.classes + WIDTH)
        values = columns * (7 * extent.classes + 8 + 4 * int(extent.widths.max())) + 2 * extent.slots * extent.classes
        values += 3 * int((extent.widths * padded(extent.widths)).sum())
        if extent.adds:
            values += columns * (2 * points + extent.slots) + min(inside * columns, columns**2 // 2 + 640 * columns)
        if extent.drops or not extent.adds:
            inverse = (
                3 * inside**2 if inside <= extent.rows else 2 * inside * extent.rows + extent.drops * inside**2 // 4
            )
            values += 4 * inside * points + inverse
        return 8 * values

    @staticmethod
    def seconds_per_candidate(extent: Extent) -> float:
        width = extent.columns / len(extent.widths)
        depth = 2 * extent.classes + width * (4 + extent.subset_columns / max(extent.slots, 1) / 2)
        return 2e-6 + 1e-10 * extent.slots * width * depth

    def parameters(self) -> Parameters:
        n_columns, first = len(self.matrix.columns), self.batch.n_slots
        weights = self._sweep(DROP).points[0, :n_columns, first : first + self.batch.n_classes]
        offsets = self._log_priors[0] - 0.5 * (weights * self._centroids[0, :, :n_columns].T).sum(axis=0)
        return {
            "centre": self._mean[0, :n_columns],
            "weights": weights * self._scale[0, :n_columns, None],
            "offsets": offsets,
        }

    @staticmethod
    def class_scores(parameters: Parameters, matrix: Matrix) -> Array:
        scores = (matrix.unpadded - parameters["centre"]) @ parameters["weights"] + parameters["offsets"]
        return softmax(matrix.device.xp, scores)
