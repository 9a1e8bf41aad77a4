"""Per-fold column statistics, scaled copies of rows, and counts of predictions."""

import numpy as np

from .jit import Kernel, helper
from .lanes import Array, Lanes, Work, blocks, each, fma, items, load, maximum, minimum, store, team, where

MEAN, SQUARES, LOW, HIGH = range(4)
TILE = 256

# Scores this close are equal, so that rounding cannot overrule "the first class wins".
TIE = 1e-9


@helper
def better(score: Lanes, label: int, best: Lanes, winner: Lanes) -> tuple[Lanes, Lanes]:
    """One step of an arg-max over classes."""
    wins = score > best + TIE
    return where(wins, score, best), where(wins, np.float64(label), winner)


@helper
def _clear(stats: Array, first: int, width: int) -> None:
    for j in blocks(first, first + width):
        store(stats, (MEAN, j), 0.0)
        store(stats, (SQUARES, j), 0.0)
        store(stats, (LOW, j), np.inf)
        store(stats, (HIGH, j), -np.inf)


@helper
def _add_rows(stats: Array, count: int, x: Array, rows: Array, first: int, width: int) -> int:
    """Welford's update."""
    for row in rows:
        count += 1
        share = 1.0 / count
        for j in blocks(0, width):
            value, mean = load(x, (row, first + j)), load(stats, (MEAN, j))
            step = value - mean
            mean = fma(step, share, mean)
            store(stats, (MEAN, j), mean)
            store(stats, (SQUARES, j), fma(step, value - mean, load(stats, (SQUARES, j))))
            store(stats, (LOW, j), minimum(value, load(stats, (LOW, j))))
            store(stats, (HIGH, j), maximum(value, load(stats, (HIGH, j))))
    return count


@helper
def _merge(stats: Array, first: int, count: int, other: Array, at: int, added: int, width: int) -> None:
    """Chan's merge of two sets of moments."""
    share = added / max(1, count + added)
    for j in blocks(0, width):
        mean = load(stats, (MEAN, first + j))
        step = load(other, (MEAN, at + j)) - mean
        squares = load(stats, (SQUARES, first + j)) + load(other, (SQUARES, at + j))
        store(stats, (MEAN, first + j), fma(step, share, mean))
        store(stats, (SQUARES, first + j), fma(step * (count * share), step, squares))
        store(stats, (LOW, first + j), minimum(load(stats, (LOW, first + j)), load(other, (LOW, at + j))))
        store(stats, (HIGH, first + j), maximum(load(stats, (HIGH, first + j)), load(other, (HIGH, at + j))))


@Kernel
def class_moments(work: Work, x: Array, rows: Array, bounds: Array, stats: Array, scratch: Array) -> None:
    """stats[fold, class] over training rows. An item is a class and a tile of columns.

    `rows[bounds[class, s] : bounds[class, s + 1]]` never leave training for s = 0, and are fold s - 1
    otherwise. Merging the folds before and after costs no more than subtracting from totals, and a
    held-out outlier cannot cancel anything.
    """
    n_folds, n_classes = stats.shape[:2]
    running = scratch[team(work)]
    for item in items(work):
        label, first = item % n_classes, item // n_classes * TILE
        width, edge = min(TILE, x.shape[1] - first), bounds[label]
        _clear(running, 0, width)
        count = 0
        for fold in range(n_folds):
            count = _add_rows(running, count, x, rows[edge[fold] : edge[fold + 1]], first, width)
            _clear(stats[fold, label], first, width)
            _merge(stats[fold, label], first, 0, running, 0, count, width)
        _clear(running, 0, width)
        count = 0
        for fold in range(n_folds - 2, -1, -1):
            count = _add_rows(running, count, x, rows[edge[fold + 2] : edge[fold + 3]], first, width)
            _merge(stats[fold, label], first, edge[fold + 1] - edge[0], running, 0, count, width)


@Kernel
def pool_classes(work: Work, stats: Array, class_sizes: Array, pooled: Array) -> None:
    """pooled[fold] over all classes. An item is a fold and a tile of columns."""
    n_folds, n_classes = class_sizes.shape
    for item in items(work):
        fold, first = item % n_folds, item // n_folds * TILE
        width, count = min(TILE, stats.shape[3] - first), 0
        _clear(pooled[fold], first, width)
        for label in range(n_classes):
            _merge(pooled[fold], first, count, stats[fold, label], first, class_sizes[fold, label], width)
            count += class_sizes[fold, label]


GATHER_SLOTS = 64


@Kernel
def gather(
    work: Work, x: Array, rows: Array, columns: Array, centre: Array, scale: Array, limit: float, out: Array
) -> None:
    """out[fold, k, slot] = the scaled x[rows[fold, slot], columns[k]], or 0 where the row is -1."""
    n_slots = rows.shape[1]
    tiles = (n_slots + GATHER_SLOTS - 1) // GATHER_SLOTS
    for item in items(work):
        fold, first = item // tiles, item % tiles * GATHER_SLOTS
        for k in range(len(columns)):
            column = columns[k]
            offset, factor = centre[fold, column], scale[fold, column]
            for slot in each(first, min(first + GATHER_SLOTS, n_slots)):
                row = rows[fold, slot]
                value = (x[row, column] - offset) * factor if row >= 0 else 0.0
                out[fold, k, slot] = max(-limit, min(value, limit))


@Kernel
def tally(work: Work, predictions: Array, labels: Array, counts: Array) -> None:
    """counts[candidate, fold] gains each class's right predictions (row 0) and all its predictions (row 1)."""
    n_candidates, n_folds, n_slots = predictions.shape
    for item in items(work):
        for pair in each(item * 32, min(item * 32 + 32, n_candidates * n_folds)):
            candidate, fold = pair // n_folds, pair % n_folds
            for slot in range(n_slots):
                if labels[fold, slot] >= 0:
                    predicted = predictions[candidate, fold, slot]
                    counts[candidate, fold, 0, predicted] += predicted == labels[fold, slot]
                    counts[candidate, fold, 1, predicted] += 1
