"""Support vector machines. Each candidate starts from its parent's multipliers and distances."""

from math import isqrt
from typing import ClassVar, NamedTuple

import numpy as np

from gpu_mdsfs.matrix import Matrix, starts_of
from gpu_mdsfs.scoring.batch import Moments, inverse_or_zero
from gpu_mdsfs.scoring.workspace import Extent, Parameters, StorableWorkspace
from gpu_mdsfs.search.path import ADD, DROP
from gpu_mdsfs_kernels import distances as distance_kernels
from gpu_mdsfs_kernels import smo
from gpu_mdsfs_kernels import svm as kernels
from gpu_mdsfs_kernels.lanes import Array, padded

MOST_STEPS = 10_000_000
_COLUMNS_AT_ONCE = 256
_COMMON_SHAPES = {"centre": "d", "scale": "d", "bias": "p"}


class Expansion(NamedTuple):
    vectors: Array  # [vector, column], scaled, class by class
    beta: Array  # [other class, vector]
    class_starts: np.ndarray
    anchors: Array  # [pair]


def class_pairs(n_classes: int) -> np.ndarray:
    return np.stack(np.triu_indices(n_classes, 1), axis=1)


def slots_by_class(positions: np.ndarray, labels: np.ndarray, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions class by class, each class padded with -1 to whole vectors; and where the classes start."""
    order, sizes = np.argsort(labels, kind="stable"), np.bincount(labels, minlength=n_classes)
    first = starts_of(padded(sizes))
    slots = np.full(first[-1], -1)
    slots[np.arange(len(labels)) + np.repeat(first[:-1] - starts_of(sizes)[:-1], sizes)] = positions[order]
    return slots, first


class LinearSvm(StorableWorkspace):
    score_name = "vote_share"
    shapes: ClassVar = _COMMON_SHAPES | {"weights": "pd"}

    def _spread(self, moments: Moments) -> Array:
        return moments.high - moments.low

    def _gammas(self, n_columns: np.ndarray) -> np.ndarray:
        return np.zeros(len(n_columns))

    def _prepare(self) -> None:
        batch, put, moments = self.batch, self.device.put, self.batch.moments()
        self._centre, self._scale = moments.mean, inverse_or_zero(self.xp, self._spread(moments))
        n_training = int(padded(batch.class_sizes).sum(axis=1).max())
        self._slots = np.hstack([np.full((batch.n_folds, n_training), -1), batch.held_out])
        first = np.empty((batch.n_folds, batch.n_classes + 3), dtype=np.int64)
        for fold in range(batch.n_folds):
            trains = np.flatnonzero(batch.folds != fold)
            slots, first[fold, :-2] = slots_by_class(trains, batch.split.labels[trains], batch.n_classes)
            self._slots[fold, : len(slots)] = slots
            first[fold, -2:] = n_training, n_training + padded((batch.folds == fold).sum())
        self._largest_pair = int(np.sort(padded(batch.class_sizes))[:, -2:].sum(axis=1).max())
        self._parent = kernels.Parent(
            put(first),
            put(batch.class_sizes),
            put(class_pairs(batch.n_classes)),
            self.xp.empty((batch.n_folds, n_training, self._slots.shape[1]), dtype=np.float32),
            self.xp.zeros((1, batch.n_folds, batch.n_classes, n_training), dtype=np.float32),
        )
        self._capped = self.xp.zeros(1, dtype=np.int32)
        self._rebuild_distances(self.subset)
        self._solved = False

    @property
    def capped(self) -> bool:
        return bool(self._capped[0])

    def _points(self, columns: np.ndarray) -> Array:
        return self.batch.gather(self._slots, columns, self._centre, self._scale, np.float32)

    def _rebuild_distances(self, subset: set[int]) -> None:
        self._parent.distances.fill(0)
        self._add_distances(self.matrix.columns_of(self.matrix.by_name(subset)), ADD)
        self._terms = len(subset)

    def _add_distances(self, columns: np.ndarray, sign: int) -> None:
        distances = self._parent.distances
        n_folds, n_rows = distances.shape[:2]
        rows, tiles = (self.device.put(np.tile(np.arange(n_rows), (n_folds, 1))), -(-n_rows // distance_kernels.ROWS))
        for start in range(0, len(columns), _COLUMNS_AT_ONCE):
            points = self._points(columns[start : start + _COLUMNS_AT_ONCE])
            weights = self.xp.full(points.shape[:2], sign, dtype=np.float32)
            self.device.launch(distance_kernels.add_distances, n_folds * tiles, points, weights, rows, distances)

    def _solve(self, groups: np.ndarray, sign: int, gammas: np.ndarray, cost: float, keep: bool) -> kernels.Results:
        device, xp, parent, widths = self.device, self.xp, self._parent, self.matrix.widths[groups]
        candidates = kernels.Candidates(
            self._points(self.matrix.columns_of(groups)),
            device.put(starts_of(widths)),
            device.put(gammas, np.float32),
            np.float32(sign),
            np.float32(cost),
            MOST_STEPS,
        )
        shape = len(groups), self.batch.n_folds, len(parent.pairs)
        n_items, rows = int(np.prod(shape)), self._largest_pair
        compact = padded(min(rows // 2, smo.MOST_UNSETTLED)) ** 2
        teams = device.teams(n_items, 4 * (rows * min(rows, 64) + compact + self.batch.n_slots))
        lines = min(rows, max(2, device.scratch_bytes // (4 * rows * teams)))
        # Spare values keep two threads' vectors off one cache line.
        scratch = smo.Scratch(
            xp.empty((teams, 8, rows + 24), dtype=np.float32),
            xp.empty((teams, self.batch.n_slots + 32), dtype=np.float32),
            xp.empty((teams, int(widths.max()) + 32), dtype=np.float32),
            xp.empty((teams, 4, rows + 16), dtype=np.int32),
            xp.empty((teams, rows * lines), dtype=np.float32),
            xp.empty((teams, compact), dtype=np.float32),
        )
        wins, anchors = (xp.zeros((*shape, self.batch.n_slots), dtype=np.int8), xp.zeros(shape, dtype=np.float32))
        results = kernels.Results(wins, anchors, self._capped, keep)
        device.launch(kernels.solve_pairs, n_items, parent, candidates, scratch, results, teams=teams)
        return results

    def _solve_moves(self, groups: np.ndarray, sign: int, keep: bool) -> kernels.Results:
        widths = self.matrix.widths
        gammas = self._gammas(widths[list(self.subset)].sum() + sign * widths[groups])
        return self._solve(groups, sign, gammas, self.classifier.cost, keep)

    def _solve_current(self) -> kernels.Results:
        """Solved once, so that asking again never changes where later candidates start."""
        keep, self._solved = bool(self.subset) and not self._solved, True
        return self._solve_moves(np.array([len(self.matrix.groups)]), ADD, keep)

    def _vote(self, results: kernels.Results) -> Array:
        out = self.batch.new_predictions(len(results.wins))
        n_items, shape = out.shape[0] * out.shape[1], (self.batch.n_classes, self.batch.n_slots)
        teams = self.device.teams(n_items, 4 * shape[0] * shape[1])
        arguments = (
            results.wins,
            self._parent.pairs,
            self._parent.size,
            self.xp.empty((teams, *shape), dtype=np.int32),
        )
        self.device.launch(kernels.count_votes, n_items, *arguments, out, teams=teams)
        return out

    def _ensure_solved(self) -> None:
        if self.subset and not self._solved:
            self._solve_current()

    def predict(self, groups: np.ndarray, sign: int) -> Array:
        self._ensure_solved()
        return self._vote(self._solve_moves(groups, sign, keep=False))

    def predict_current(self) -> Array:
        return self._vote(self._solve_current())

    def _move(self, group: int, sign: int) -> None:
        self._ensure_solved()
        self._solve_moves(np.array([group]), sign, keep=True)
        self._solved = True
        self._shift_distances([group], sign)

    def drop(self, groups: list[int]) -> None:
        """Drop several groups at once. The next solve starts from the present multipliers."""
        self._shift_distances(groups, DROP)
        self.subset -= set(groups)
        self._solved = False

    def _shift_distances(self, groups: list[int], sign: int) -> None:
        subset = self.subset ^ set(groups)
        self._terms += len(groups)
        # Subtraction leaves rounding behind, which would outweigh a small subset's own distances.
        if self._terms > 3 * len(subset):
            self._rebuild_distances(subset)
        else:
            self._add_distances(self.matrix.columns_of(groups), sign)

    @staticmethod
    def bytes_per_fold(extent: Extent) -> int:
        rows = extent.rows + 4 * extent.classes
        return 4 * rows * (rows + extent.classes + _COLUMNS_AT_ONCE) + 8 * extent.columns * (4 * extent.classes + 8)

    @staticmethod
    def bytes_per_candidate(extent: Extent) -> int:
        points = 4 * int(extent.widths.max()) * (extent.rows + 4 * extent.classes)
        return points + (extent.slots + 4) * (4 + extent.classes * (extent.classes - 1) // 2)

    @staticmethod
    def seconds_per_candidate(extent: Extent) -> float:
        return 1.5e-6 * extent.classes**2 + 1.5e-7 * extent.rows * extent.classes + 1.5e-9 * extent.rows**2

    def _scaled(self, slots: np.ndarray, columns: np.ndarray) -> Array:
        rows, index = self.device.put(self.batch.split.rows[self._slots[0, slots]]), self.device.put(columns)
        return (self.matrix.values[rows].take(index, axis=1) - self._centre[0, index]) * self._scale[0, index]

    def expansion(self, columns: np.ndarray) -> Expansion:
        """The first fold's solution, with the given columns of its support vectors."""
        anchors, beta, split = self._solve_current().anchors[0, 0], self._parent.beta[0, 0], self.batch.split
        support = np.flatnonzero(self.device.get((beta != 0).any(axis=0)))
        starts = starts_of(np.bincount(split.labels[self._slots[0, support]], minlength=split.n_classes))
        return Expansion(
            self._scaled(support, columns), beta[:, self.device.put(support)].astype(float), starts, anchors
        )

    def parameters(self) -> Parameters:
        columns, pairs, put = (np.arange(len(self.matrix.columns)), class_pairs(self.batch.n_classes), self.device.put)
        expansion = self.expansion(columns)
        fitted = {"centre": self._centre[0, : len(columns)], "scale": self._scale[0, : len(columns)]} | self._stored(
            expansion
        )
        first_rows = self._scaled(self.device.get(self._parent.first)[0, : self.batch.n_classes], columns)
        unbiased = self._decisions(fitted, self.matrix, first_rows)[put(np.arange(len(pairs))), put(pairs[:, 0])]
        return fitted | {"bias": expansion.anchors - unbiased}

    def _stored(self, fit: Expansion) -> Parameters:
        return {"weights": sum_over_pairs(self.device.put, fit.beta, fit.class_starts, fit.vectors)}

    @staticmethod
    def _decisions(parameters: Parameters, matrix: Matrix, x: Array) -> Array:
        """[pair, row], less the bias."""
        return parameters["weights"] @ x.T

    @classmethod
    def class_scores(cls, parameters: Parameters, matrix: Matrix) -> Array:
        device, n_classes = matrix.device, isqrt(2 * len(parameters["bias"])) + 1
        x = (matrix.unpadded - parameters["centre"]) * parameters["scale"]
        wins = cls._decisions(parameters, matrix, x) + parameters["bias"][:, None] >= -float(kernels.EVEN)
        beats = device.xp.zeros((n_classes, n_classes, len(x)), dtype=bool)
        a, b = device.put(class_pairs(n_classes).T)
        beats[a, b], beats[b, a] = wins, ~wins
        votes = beats.sum(axis=1).T
        return votes / votes.sum(axis=1, keepdims=True)


def sum_over_pairs(put: Array, beta: Array, starts: np.ndarray, values: Array) -> Array:
    """[pair, k] = Σ β · values[vector, k] over the pair's support vectors, which are sorted by class."""
    n_classes = len(beta)
    by_class = put(np.zeros((n_classes, n_classes, values.shape[1])))
    for label in range(n_classes):
        own = slice(int(starts[label]), int(starts[label + 1]))
        by_class[label] = beta[:, own] @ values[own]
    a, b = put(class_pairs(n_classes).T)
    return by_class[a, b] + by_class[b, a]


class StandardisedSvm(LinearSvm):
    def _spread(self, moments: Moments) -> Array:
        return self.xp.sqrt(moments.variance)


class RbfSvm(StandardisedSvm):
    shapes: ClassVar = _COMMON_SHAPES | {"vectors": "nd", "beta": "cn", "class_starts": "s", "gamma": "1"}

    def _gammas(self, n_columns: np.ndarray) -> np.ndarray:
        gamma = self.classifier.gamma
        return np.full(len(n_columns), gamma) if gamma else 1 / np.maximum(n_columns, 1)

    def predict_grid(self, costs: np.ndarray, gammas: np.ndarray) -> list[Array]:
        """Predictions for each rising cost. All share the distances, and each starts from the last."""
        beta = self.xp.zeros((len(gammas), *self._parent.beta.shape[1:]), dtype=np.float32)
        self._parent = self._parent._replace(beta=beta)
        unmoved = np.full(len(gammas), len(self.matrix.groups))
        return [self._vote(self._solve(unmoved, ADD, gammas, cost, keep=True)) for cost in costs]

    @staticmethod
    def seconds_per_candidate(extent: Extent) -> float:
        return 4 * LinearSvm.seconds_per_candidate(extent)

    def _stored(self, fit: Expansion) -> Parameters:
        gamma, put = self._gammas(np.array([len(self.matrix.columns)])), self.device.put
        return {"vectors": fit.vectors, "beta": fit.beta, "class_starts": put(fit.class_starts), "gamma": put(gamma)}

    @staticmethod
    def _decisions(parameters: Parameters, matrix: Matrix, x: Array) -> Array:
        device, vectors = matrix.device, parameters["vectors"]
        distances = (vectors**2).sum(axis=1)[:, None] + (x**2).sum(axis=1) - 2 * vectors @ x.T
        similarity = device.xp.expm1(-parameters["gamma"] * distances)
        return sum_over_pairs(device.put, parameters["beta"], device.get(parameters["class_starts"]), similarity)
