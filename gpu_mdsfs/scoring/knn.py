"""Nearest neighbours on standardised columns. Equally near rows are taken in row order."""

from typing import ClassVar

import numpy as np

from gpu_mdsfs.matrix import Matrix, starts_of
from gpu_mdsfs.scoring.batch import gather, inverse_or_zero
from gpu_mdsfs.scoring.workspace import Extent, Parameters, StorableWorkspace
from gpu_mdsfs.search.path import ADD
from gpu_mdsfs_kernels import distances as kernels
from gpu_mdsfs_kernels.devices import Device
from gpu_mdsfs_kernels.lanes import Array, padded


def find_nearest(device: Device, queries: kernels.Queries, count: int) -> Array:
    """[candidate, fold, query, segment, rank] = a slot, or -1 where there are too few."""
    n_candidates, (n_folds, n_queries), n_slots = (
        len(queries.starts) - 1,
        queries.slots.shape,
        queries.parent.shape[2],
    )
    out = device.xp.full((n_candidates, n_folds, n_queries, len(queries.segments) - 1, count), -1, dtype=np.int32)
    n_items = n_candidates * n_folds * -(-n_queries // kernels.QUERIES)
    teams = device.teams(n_items, 8 * kernels.QUERIES * n_slots)
    device.launch(
        kernels.nearest, n_items, queries, device.xp.empty((teams, kernels.QUERIES, n_slots)), out, teams=teams
    )
    return out


def _unscaled_points(matrix: Matrix, rows: np.ndarray, columns: np.ndarray) -> Array:
    """[1, column, slot], padded to whole vectors."""
    width, xp = matrix.values.shape[1], matrix.device.xp
    rows = np.pad(rows, (0, padded(len(rows)) - len(rows)), constant_values=-1)
    return gather(matrix, rows[None], columns, xp.zeros((1, width)), xp.ones((1, width)))


class Knn(StorableWorkspace):
    """All folds share one copy of the points, and differ in their column weights."""

    score_name = "vote_share"
    shapes: ClassVar = {"rows": "nd", "labels": "n", "weights": "1d", "sizes": "2"}

    def _prepare(self) -> None:
        batch, put = self.batch, self.device.put
        self._weights = inverse_or_zero(self.xp, batch.moments().variance)
        self._n_rows = padded(len(batch.folds))
        self._excluded = np.full((batch.n_folds, 1, self._n_rows), np.inf)
        self._excluded[:, 0, : len(batch.folds)][batch.folds != np.arange(batch.n_folds)[:, None]] = 0
        self._queries = put(batch.held_out[:, : max(1, (batch.held_out >= 0).sum(axis=1).max())])
        self._labels = put(np.append(batch.split.labels, -1))
        self._distances: Array = None

    def _columns(self, groups: np.ndarray, sign: int) -> tuple[Array, Array]:
        columns = self.matrix.columns_of(groups)
        weights = self._weights.take(self.device.put(columns), axis=1) * sign
        return _unscaled_points(self.matrix, self.batch.split.rows, columns), weights

    def _add_distances(self, groups: list[int], sign: int) -> None:
        points, weights = self._columns(np.array(groups, dtype=int), sign)
        n_items = self.batch.n_folds * -(-self._queries.shape[1] // kernels.ROWS)
        arguments = points, weights, self.xp.maximum(self._queries, 0), self._distances
        self.device.launch(kernels.add_distances, n_items, *arguments)

    def _parent(self) -> Array:
        if self._distances is None:
            self._distances = self.device.put(self._excluded).repeat(self._queries.shape[1], axis=1)
            self._add_distances(self.matrix.by_name(self.subset), ADD)
        return self._distances

    def _vote(self, groups: np.ndarray, sign: int, starts: np.ndarray, parent: Array) -> Array:
        put = self.device.put
        queries = kernels.Queries(
            *self._columns(groups, sign), put(starts), self._queries, parent, put([0, self._n_rows]), True
        )
        labels = self._labels[find_nearest(self.device, queries, self.classifier.neighbours)[:, :, :, 0]]
        votes = (labels[..., None] == labels[..., None, :]).sum(axis=-1) * (labels >= 0)
        n_classes, out = self.batch.n_classes, self.batch.new_predictions(len(starts) - 1)
        out[:, :, : labels.shape[2]] = (labels - votes * (n_classes + 1)).min(axis=-1) % (n_classes + 1)
        return out

    def predict(self, groups: np.ndarray, sign: int) -> Array:
        return self._vote(groups, sign, starts_of(self.matrix.widths[groups]), self._parent())

    def predict_current(self) -> Array:
        """Needs no stored distances, so a fixed subset takes memory in step with its rows."""
        groups = np.array(self.matrix.by_name(self.subset), dtype=int)
        return self._vote(groups, ADD, np.array([0, self.matrix.widths[groups].sum()]), self.device.put(self._excluded))

    def _move(self, group: int, sign: int) -> None:
        self._parent()
        self._add_distances([group], sign)

    @staticmethod
    def bytes_per_fold(extent: Extent) -> int:
        stored = extent.slots * extent.rows if extent.adds or extent.drops else 0
        return 8 * (stored + 2 * extent.rows + extent.columns * (4 * extent.classes + 8 + extent.slots))

    @staticmethod
    def bytes_per_candidate(extent: Extent) -> int:
        return 200 * extent.slots + 8 * int(extent.widths.max()) * extent.slots

    @staticmethod
    def seconds_per_candidate(extent: Extent) -> float:
        return 1e-10 * extent.slots * extent.rows * (25 + extent.columns / len(extent.widths))

    def parameters(self) -> Parameters:
        split, put = self.batch.split, self.device.put
        return {
            "rows": self.matrix.unpadded[put(split.rows)],
            "labels": put(split.labels),
            "weights": self._weights[:1, : len(self.matrix.columns)],
            "sizes": put([self.classifier.neighbours, split.n_classes]),
        }

    @staticmethod
    def class_scores(parameters: Parameters, matrix: Matrix) -> Array:
        device, xp, put = matrix.device, matrix.device.xp, matrix.device.put
        (count, n_classes), n_known = device.get(parameters["sizes"]).tolist(), len(parameters["rows"])
        first = padded(n_known)
        scores = xp.empty((len(matrix), n_classes))
        # Queries are slots too, so a block of them at most doubles the distances to compute.
        step = max(first // 4, 64)
        points = xp.zeros((len(matrix.columns), first + padded(step)))
        points[:, :n_known] = parameters["rows"].T
        excluded = put(np.where(np.arange(points.shape[1]) < n_known, 0, np.inf)[None, None])
        labels = xp.concatenate([parameters["labels"], put([-1])])
        for start in range(0, len(matrix), step):
            block = matrix.unpadded[start : start + step]
            points[:, first : first + len(block)] = block.T
            slots = put(first + np.arange(len(block))[None])
            queries = kernels.Queries(
                points[None], parameters["weights"], put([0, len(points)]), slots, excluded, put([0, first]), True
            )
            near = labels[find_nearest(device, queries, count)[0, 0, :, 0]]
            scores[start : start + step] = (near[:, :, None] == xp.arange(n_classes)).sum(axis=1) / min(count, n_known)
        return scores
