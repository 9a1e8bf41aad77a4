"""Naive Bayes. Log-likelihoods add over groups, so a candidate is one table entry away from its parent.

Tables are [fold, group, slot // WIDTH, class, slot % WIDTH], so that a candidate is one run of memory.
"""

import math

import numpy as np

from .folds import better
from .jit import Kernel, helper
from .lanes import WIDTH, Array, Lanes, Work, blocks, each, fma, items, load, spread, store, unsigned

_LEAST_MASS = 1e-75


@Kernel
def gaussian_table(
    work: Work, points: Array, starts: Array, means: Array, weights: Array, logs: Array, table: Array
) -> None:
    """Σ weight · (point − mean)² − ½ log variance. An item is a fold and a group."""
    n_groups, n_classes = table.shape[1], table.shape[3]
    for item in items(work):
        fold, group = item // n_groups, item % n_groups
        first, stop, values = starts[group], starts[group + 1], points[fold]
        for a in range(0, n_classes, 2):
            b = min(a + 1, n_classes - 1)
            offset_a = offset_b = 0.0
            for k in range(first, stop):
                offset_a -= 0.5 * logs[fold, a, k]
                offset_b -= 0.5 * logs[fold, b, k]
            for j in blocks(0, points.shape[2]):
                sum_a, sum_b = spread(offset_a), spread(offset_b)
                for k in range(unsigned(first), unsigned(stop)):
                    value = load(values, (k, j))
                    gap_a, gap_b = value - means[fold, a, k], value - means[fold, b, k]
                    sum_a = fma(gap_a * weights[fold, a, k], gap_a, sum_a)
                    sum_b = fma(gap_b * weights[fold, b, k], gap_b, sum_b)
                store(table, (fold, group, j // WIDTH, a, j % WIDTH), sum_a)
                store(table, (fold, group, j // WIDTH, b, j % WIDTH), sum_b)


@Kernel
def binned_table(work: Work, points: Array, starts: Array, means: Array, weights: Array, table: Array) -> None:
    """Σ log of the normal mass of each point's unit bin. A weight is 1 / (sd √2), or 0 to skip."""
    n_groups, n_classes = table.shape[1], table.shape[3]
    for item in items(work):
        fold, group = item // n_groups, item % n_groups
        for label in range(n_classes):
            for j in each(0, points.shape[2]):
                total, product = 0.0, 1.0
                for k in range(starts[group], starts[group + 1]):
                    weight = weights[fold, label, k]
                    if weight > 0:
                        gap = abs(points[fold, k, j] - means[fold, label, k])
                        mass = 0.5 * (math.erfc((gap - 0.5) * weight) - math.erfc((gap + 0.5) * weight))
                        product *= max(mass, _LEAST_MASS)
                        if product < 1e-200:
                            total, product = total + math.log(product), 1.0
                table[fold, group, j // WIDTH, label, j % WIDTH] = total + math.log(product)


@helper
def _entry(table: Array, j: int, label: int) -> Lanes:
    return load(table, (j // WIDTH, label, j % WIDTH))


@Kernel
def predict_moves(
    work: Work, table: Array, totals: Array, log_priors: Array, groups: Array, sign: float, out: Array
) -> None:
    """out[candidate, fold, slot] = the best class after the move. An item is a fold and a candidate."""
    for item in items(work):
        fold, candidate = item // len(groups), item % len(groups)
        change, high, low = table[fold, groups[candidate]], totals[fold, 0], totals[fold, 1]
        for j in blocks(0, out.shape[2]):
            best, winner = spread(-np.inf), spread(0.0)
            for label in range(table.shape[3]):
                score = fma(_entry(change, j, label), sign, _entry(high, j, label))
                score += _entry(low, j, label) + log_priors[fold, label]
                best, winner = better(score, label, best, winner)
            store(out, (candidate, fold, j), winner)


@Kernel
def add_groups(work: Work, table: Array, totals: Array, groups: Array, sign: float) -> None:
    """totals[fold] is a sum and its rounding error, so that dropping a huge term leaves no trace of it."""
    for fold in items(work):
        for group in groups:
            for j in blocks(0, table.shape[2] * WIDTH):
                for label in range(table.shape[3]):
                    old, term = _entry(totals[fold, 0], j, label), _entry(table[fold, group], j, label) * sign
                    new = old + term
                    kept = new - old
                    error = (old - (new - kept)) + (term - kept) + _entry(totals[fold, 1], j, label)
                    store(totals, (fold, 0, j // WIDTH, label, j % WIDTH), new)
                    store(totals, (fold, 1, j // WIDTH, label, j % WIDTH), error)
