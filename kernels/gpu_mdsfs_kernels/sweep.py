"""The inner loops of LDA's block Cholesky sweep.

`points[fold, column]` holds that column of the held-out rows, then of the centroids. `diagonal[fold]` holds
each group's own block of the matrix, with rows padded to whole vectors. A row of `spans` describes a group:
its first column, its width, and where its block starts.
"""

import numpy as np

from .folds import better
from .jit import Kernel, helper
from .lanes import WIDTH, Array, Lanes, Work, barrier, blocks, each, fma, items, load, spread, store, team, unsigned

POINT_ROWS = 32


@Kernel
def centre_rows(work: Work, x: Array, rows: Array, columns: Array, centre: Array, out: Array) -> None:
    """out[i] = x[rows[i], columns] − centre, or 0 where the row is -1."""
    for i in items(work):
        values, present = x[rows[i]], rows[i] >= 0
        for k in each(0, len(columns)):
            out[i, k] = values[unsigned(columns[k])] - centre[k] if present else 0.0


@helper
def _four_products(left: Array, i: int, last: int, right: Array, first: int, j: int, depth: int) -> Lanes:
    """Σ_k left[k, i + r] · right[first + k, j] for r = 0..3, repeating column `last` past the end."""
    i1, i2, i3 = min(i + 1, last), min(i + 2, last), min(i + 3, last)
    a = b = c = d = spread(0.0)
    for k in range(depth):
        value, factors = load(right, (first + k, j)), left[unsigned(k)]
        a = fma(value, factors[unsigned(i)], a)
        b = fma(value, factors[unsigned(i1)], b)
        c = fma(value, factors[unsigned(i2)], c)
        d = fma(value, factors[unsigned(i3)], d)
    return a, b, c, d


@Kernel
def add_to_diagonal(work: Work, factor: Array, spans: Array, sign: float, diagonal: Array) -> None:
    """Each group's block gains sign · factorᵀ factor. An item is a fold and a group."""
    for item in items(work):
        fold, span = item // len(spans), spans[item % len(spans)]
        first, width, rows = span[0], span[1], factor[fold]
        stride = (width + WIDTH - 1) // WIDTH * WIDTH
        for i in range(0, width, 4):
            for j in blocks(0, width):
                sums = _four_products(rows, first + i, first + width - 1, rows, 0, first + j, len(rows))
                for r in range(4):
                    if i + r < width:
                        at = (fold, span[2] + (i + r) * stride + j)
                        store(diagonal, at, fma(sums[r], sign, load(diagonal, at)))


@Kernel
def condition_points(work: Work, panel: Array, whitened: Array, points: Array) -> None:
    """points −= panelᵀ whitened. An item is a fold and POINT_ROWS columns."""
    n_columns, depth = points.shape[1], panel.shape[1]
    tiles = (n_columns + POINT_ROWS - 1) // POINT_ROWS
    for item in items(work):
        fold, first = item // tiles, item % tiles * POINT_ROWS
        for i in range(first, min(first + POINT_ROWS, n_columns), 4):
            for j in blocks(0, points.shape[2]):
                sums = _four_products(panel[fold], i, n_columns - 1, whitened[fold], 0, j, depth)
                for r in range(4):
                    if i + r < n_columns:
                        store(points, (fold, i + r, j), load(points, (fold, i + r, j)) - sums[r])


@helper
def _solve(system: Array, width: int, stop: int) -> None:
    """Gauss-Jordan elimination of a positive definite block, leaving its pivots unscaled."""
    for pivot in range(width):
        barrier()
        inverse = 1.0 / system[pivot, pivot]
        for i in range(width):
            if i != pivot:
                factor = -system[i, pivot] * inverse
                for j in blocks(pivot + 1, stop):
                    store(system, (i, j), fma(load(system, (pivot, j)), factor, load(system, (i, j))))
    barrier()


@Kernel
def predict_moves(
    work: Work, points: Array, diagonal: Array, scores: Array, spans: Array, sign: float, scratch: Array, out: Array
) -> None:
    """out[candidate, fold, slot] = the best class after the move. An item is a fold and a candidate."""
    n_classes, n_slots = scores.shape[1:]
    system = scratch[team(work)]
    offsets = system[len(system) - 1]
    for item in items(work):
        fold, candidate = item // len(spans), item % len(spans)
        first, width, block = spans[candidate, 0], spans[candidate, 1], spans[candidate, 2]
        stride, values = (width + WIDTH - 1) // WIDTH * WIDTH, points[fold]
        barrier()
        for i in range(width):
            for j in blocks(0, stride):
                store(system, (i, j), load(diagonal, (fold, block + i * stride + j)))
            for j in blocks(0, n_classes):
                store(system, (i, stride + j), load(values, (first + i, n_slots + j)))
        _solve(system, width, stride + n_classes)
        for j in blocks(0, n_classes):
            offset = spread(0.0)
            for i in range(width):
                weight = load(system, (i, stride + j)) * (sign / system[i, i])
                store(system, (i, stride + j), weight)
                offset = fma(weight, load(values, (first + i, n_slots + j)), offset)
            store(offsets, j, offset * -0.5)
        barrier()
        for j in blocks(0, n_slots):
            best, winner = spread(-np.inf), spread(0.0)
            for label in range(0, n_classes, 4):
                sums = _four_products(system, stride + label, stride + n_classes - 1, values, first, j, width)
                for r in range(4):
                    if label + r < n_classes:
                        score = sums[r] + offsets[label + r] + load(scores, (fold, label + r, j))
                        best, winner = better(score, label + r, best, winner)
            store(out, (candidate, fold, j), winner)
