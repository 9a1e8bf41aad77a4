"""Naive Bayes: Gaussian, and WEKA's binned form."""

from typing import Any, ClassVar

import numpy as np

from gpu_mdsfs.matrix import Matrix, starts_of
from gpu_mdsfs.scoring.batch import gather, inverse_or_zero, rows_by_key
from gpu_mdsfs.scoring.workspace import Extent, Parameters, StorableWorkspace, softmax
from gpu_mdsfs_kernels import bayes as kernels
from gpu_mdsfs_kernels.lanes import WIDTH, Array

VARIANCE_SMOOTHING = 0.01


class GaussianBayes(StorableWorkspace):
    shapes: ClassVar = {"centre": "1d", "scale": "1d", "means": "1cd", "variances": "1cd", "log_priors": "1c"}

    def _prepare(self) -> None:
        self._model = self._fit()
        rows = self.batch.matrix_rows(self.batch.held_out)
        self._table = self._tabulate(self._model, self.matrix, rows, self.matrix.widths)
        self._totals = self.xp.zeros((self.batch.n_folds, 2, *self._table.shape[2:]))
        self._add(self.matrix.by_name(self.subset), 1)

    def _fit(self) -> Parameters:
        """Every fold's model, on standardised columns."""
        xp, moments = self.xp, self.batch.moments()
        precision = inverse_or_zero(xp, moments.variance)
        scale = xp.sqrt(precision)
        variances = moments.class_squares * precision[:, None]
        variances /= self.device.put(np.maximum(self.batch.class_sizes, 1))[:, :, None]
        variances += VARIANCE_SMOOTHING
        means = (moments.class_means - moments.mean[:, None]) * scale[:, None]
        log_priors = self.batch.log_priors(self.batch.class_sizes)
        return {
            "centre": moments.mean,
            "scale": scale,
            "means": means,
            "variances": variances,
            "log_priors": log_priors,
        }

    @classmethod
    def _tabulate(cls, model: Parameters, matrix: Matrix, rows: np.ndarray, widths: np.ndarray) -> Array:
        """Log-likelihoods for each group of columns, row and class."""
        points = gather(matrix, rows, np.arange(widths.sum()), model["centre"], model["scale"])
        shape = len(rows), len(widths), rows.shape[1] // WIDTH, model["means"].shape[1], WIDTH
        table = matrix.device.xp.empty(shape)
        cls._fill(model, matrix, points, starts_of(widths), table)
        return table

    @staticmethod
    def _fill(model: Parameters, matrix: Matrix, points: Array, starts: np.ndarray, table: Array) -> None:
        device, variances = matrix.device, model["variances"]
        arguments = device.put(starts), model["means"], -0.5 / variances, device.xp.log(variances), table
        device.launch(kernels.gaussian_table, table.shape[0] * table.shape[1], points, *arguments)

    def _add(self, groups: list[int], sign: int) -> None:
        arguments = self._table, self._totals, self.device.put(groups, np.int64), float(sign)
        self.device.launch(kernels.add_groups, self.batch.n_folds, *arguments, work=self._totals.size * len(groups))

    def predict(self, groups: np.ndarray, sign: int) -> Array:
        out = self.batch.new_predictions(len(groups))
        arguments = (self._table, self._totals, self._model["log_priors"], self.device.put(groups), float(sign), out)
        work = out.size * self.batch.n_classes
        self.device.launch(kernels.predict_moves, len(groups) * self.batch.n_folds, *arguments, work=work)
        return out

    def _move(self, group: int, sign: int) -> None:
        self._add([group], sign)

    @staticmethod
    def bytes_per_fold(extent: Extent) -> int:
        tables = (len(extent.widths) + 2) * extent.slots * extent.classes
        return 8 * (tables + extent.columns * (extent.slots + 8 * extent.classes + 8))

    @staticmethod
    def seconds_per_candidate(extent: Extent) -> float:
        return 1e-9 * extent.slots * (extent.classes + 4)

    def parameters(self) -> Parameters:
        n_columns = len(self.matrix.columns)
        return {
            name: values[:1, ..., : None if name == "log_priors" else n_columns] for name, values in self._model.items()
        }

    @classmethod
    def class_scores(cls, parameters: Parameters, matrix: Matrix) -> Array:
        rows = rows_by_key(np.arange(len(matrix)), np.zeros(len(matrix), dtype=int), 1)
        table: Any = cls._tabulate(parameters, matrix, rows, np.array([len(matrix.columns)]))[0, 0]
        scores = table.transpose(0, 2, 1).reshape(rows.size, -1)[: len(matrix)]
        return softmax(matrix.device.xp, scores + parameters["log_priors"])


class WekaBayes(GaussianBayes):
    shapes: ClassVar = {"centre": "1d", "scale": "1d", "means": "1cd", "weights": "1cd", "log_priors": "1c"}

    def _fit(self) -> Parameters:
        """Every fold's model, in units of each column's precision."""
        xp, batch = self.xp, self.batch
        scales, means, weights = [], [], []
        for fold in range(batch.n_folds):
            trains = batch.folds != fold
            x = self.matrix.values[self.device.put(batch.split.rows[trains])]
            ordered = xp.sort(self.device.put(x.T), axis=1)
            steps = (ordered[:, 1:] != ordered[:, :-1]).sum(axis=1)
            scale = steps * inverse_or_zero(xp, ordered[:, -1] - ordered[:, 0])
            labels = batch.split.labels[trains]
            averager = self.device.put(
                (labels == np.arange(batch.n_classes)[:, None]) / batch.class_sizes[fold, labels]
            )
            x = xp.rint(x * scale)
            mean = averager @ x
            deviation = xp.sqrt(averager @ (x - mean[self.device.put(labels)]) ** 2)
            scales.append(scale)
            means.append(mean)
            weights.append((scale > 0) / (xp.maximum(deviation, 1 / 6) * 2**0.5))
        scale = xp.stack(scales)
        return {
            "centre": xp.zeros_like(scale),
            "scale": scale,
            "means": xp.stack(means),
            "weights": xp.stack(weights),
            "log_priors": batch.log_priors(batch.class_sizes + 1),
        }

    @staticmethod
    def _fill(model: Parameters, matrix: Matrix, points: Array, starts: np.ndarray, table: Array) -> None:
        device = matrix.device
        arguments = device.xp.rint(points), device.put(starts), model["means"], model["weights"], table
        device.launch(kernels.binned_table, table.shape[0] * table.shape[1], *arguments)

    @staticmethod
    def bytes_per_fold(extent: Extent) -> int:
        return GaussianBayes.bytes_per_fold(extent) + 4 * extent.columns * (extent.rows + 2 * extent.slots)

    @staticmethod
    def seconds_per_candidate(extent: Extent) -> float:
        return 6e-8 * extent.slots * extent.classes
