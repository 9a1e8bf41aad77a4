"""SVM recursive feature elimination, linear (Guyon 2002) and with a Gaussian kernel (Yan and Zhang 2015)."""

import itertools
from collections.abc import Callable

import numpy as np

from gpu_mdsfs.scoring.batch import FoldBatch
from gpu_mdsfs.scoring.classifier import Classifier
from gpu_mdsfs.scoring.scorer import extent_of, folds_that_fit
from gpu_mdsfs.scoring.svm import Expansion, LinearSvm, RbfSvm, StandardisedSvm, sum_over_pairs
from gpu_mdsfs.selectors.sample import Ranking, Sample, first_best
from gpu_mdsfs_kernels import distances as distance_kernels
from gpu_mdsfs_kernels import selectors as kernels
from gpu_mdsfs_kernels.lanes import Array, padded

_PARTS = 16


def _eliminate(
    sample: Sample, kind: type[LinearSvm], classifier: Classifier, worth: Callable[[Expansion], Array], top: int
) -> Ranking:
    """A score is the column's worth in the round that dropped it."""
    matrix, split, left = sample.matrix, sample.split, np.arange(sample.n_columns)
    folds_that_fit(matrix.device, matrix.values.nbytes, classifier, extent_of(matrix.widths[:-1], split))
    svm = kind(FoldBatch(matrix, split, range(1)), classifier, tuple(left.tolist()))
    columns, scores = list[int](), list[float]()
    while len(left):
        values = matrix.device.get(worth(svm.expansion(left)))
        order = first_best(values)
        n_kept = max(len(left) // 2, sample.halve_above) if len(left) > sample.halve_above else len(left) - 1
        columns[:0], scores[:0] = left[order[n_kept:]].tolist(), values[order[n_kept:]].tolist()
        svm.drop(left[order[n_kept:]].tolist())
        left = np.sort(left[order[:n_kept]])
    return Ranking(np.array(columns[:top]), np.array(scores[:top]))


def linear(sample: Sample, top: int) -> Ranking:
    """Worth is the squared weight, summed over pairs of classes."""

    def worth(fit: Expansion) -> Array:
        return (sum_over_pairs(sample.matrix.device.put, fit.beta, fit.class_starts, fit.vectors) ** 2).sum(axis=0)

    return _eliminate(sample, StandardisedSvm, Classifier("svm"), worth, top)


def gaussian(sample: Sample, top: int) -> Ranking:
    """Worth is ½ (βᵀKβ − βᵀK'β), where K' lacks the column, summed over pairs of classes."""
    device, gamma = sample.matrix.device, 1 / sample.n_columns
    xp, put = device.xp, device.put

    def worth(fit: Expansion) -> Array:
        n_vectors, n_columns = fit.vectors.shape
        points = xp.zeros((1, n_columns, padded(n_vectors)), dtype=np.float32)
        points[0, :, :n_vectors] = fit.vectors.T * gamma**0.5
        distances = xp.zeros((1, n_vectors, points.shape[2]), dtype=np.float32)
        arguments = (points, xp.ones((1, n_columns), dtype=np.float32), put(np.arange(n_vectors)[None]), distances)
        device.launch(distance_kernels.add_distances, -(-n_vectors // distance_kernels.ROWS), *arguments)

        # Two rows of one class meet in all of its pairs, and rows of two classes in one.
        products, beta, starts = (xp.zeros_like(distances[0]), fit.beta.astype(np.float32), fit.class_starts.tolist())
        labels = put(np.repeat(np.arange(len(beta)), np.diff(starts)))
        for label, (first, stop) in enumerate(itertools.pairwise(starts)):
            own = beta[:, first:stop]
            products[first:stop, :first] = own.T[:, labels[:first]] * beta[label, :first]
            products[first:stop, first:stop] = xp.tril(own.T @ own, -1)
        sums = xp.empty((n_columns, _PARTS))
        device.launch(kernels.gaps_without_columns, sums.size, points[0], distances[0], products, sums)
        return -sums.sum(axis=1)

    return _eliminate(sample, RbfSvm, Classifier("svm-rbf", gamma=gamma), worth, top)
