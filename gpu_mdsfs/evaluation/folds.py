"""Stratified folds that keep clusters whole, and label shuffles that respect both."""

from collections.abc import Sequence

import numpy as np

from gpu_mdsfs.matrix import starts_of

LEAVE_ONE_OUT = "loo"
Seed = int | Sequence[int]


def _members(clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Clusters numbered from 0; rows in cluster order; and where each cluster starts among them."""
    numbers = np.unique(clusters, return_inverse=True)[1]
    return numbers, np.argsort(numbers, kind="stable"), starts_of(np.bincount(numbers))


def assign_folds(labels: np.ndarray, clusters: np.ndarray, n_folds: int | str, seed: Seed) -> np.ndarray:
    """No fold is empty, so there are fewer than asked for if there are fewer clusters."""
    numbers, rows, starts = _members(clusters)
    sizes = np.diff(starts)
    if isinstance(n_folds, str) or n_folds >= len(sizes):
        return numbers
    order = np.random.default_rng(seed).permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    counts = np.zeros((labels.max() + 1, n_folds), dtype=np.int64)
    totals, fold_of = np.zeros(n_folds, dtype=np.int64), np.empty(len(sizes), dtype=np.int64)

    # Large clusters go first, each where its classes are scarcest.
    for cluster in order[sizes[order] > 1]:
        own = labels[rows[starts[cluster] : starts[cluster + 1]]]
        fold = fold_of[cluster] = np.lexsort((totals, counts[own].sum(axis=0)))[0]
        np.add.at(counts[:, fold], own, 1)
        totals[fold] += len(own)

    # Lone records then level each class across the folds, the smallest fold first.
    lone = order[sizes[order] == 1]
    lone_labels = labels[rows[starts[lone]]]
    for label in np.unique(lone_labels):
        own = lone[lone_labels == label]
        by_size = np.argsort(totals, kind="stable")
        places = (counts[label, by_size] + np.arange(len(own))[:, None]) * n_folds + np.arange(n_folds)
        fold_of[own] = by_size[np.sort(places, axis=None)[: len(own)] % n_folds]
        totals += np.bincount(fold_of[own], minlength=n_folds)
    return fold_of[numbers]


def shuffle_labels(labels: np.ndarray, clusters: np.ndarray, folds: np.ndarray, seed: Seed) -> np.ndarray:
    """Each cluster takes the labels of another in its fold, of a like size so that classes keep their shares."""
    numbers, rows, starts = _members(clusters)
    sizes = np.diff(starts)
    fold_of = folds[rows[starts[:-1]]]
    if len(np.unique(fold_of)) == len(sizes):
        fold_of = np.zeros_like(fold_of)
    strata = fold_of * 64 + np.ceil(np.log2(sizes)).astype(int)
    donors = np.empty(len(sizes), dtype=np.int64)
    donors[np.argsort(strata, kind="stable")] = np.lexsort((np.random.default_rng(seed).random(len(sizes)), strata))
    place = np.empty(len(labels), dtype=np.int64)
    place[rows] = np.arange(len(labels)) - starts[numbers[rows]]
    donor = donors[numbers]
    return labels[rows[starts[donor] + place % sizes[donor]]]
