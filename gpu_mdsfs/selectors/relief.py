"""ReliefF (Kononenko 1994), over every row and its ten nearest neighbours in each class."""

import numpy as np

from gpu_mdsfs.scoring.batch import gather, inverse_or_zero
from gpu_mdsfs.scoring.knn import find_nearest
from gpu_mdsfs.scoring.svm import slots_by_class
from gpu_mdsfs.selectors.sample import Ranking, Sample, by_score
from gpu_mdsfs_kernels import selectors as kernels
from gpu_mdsfs_kernels.distances import Queries
from gpu_mdsfs_kernels.lanes import WIDTH

NEIGHBOURS = 10
_PARTS = 256


def relieff(sample: Sample, top: int) -> Ranking:
    matrix, labels, device = sample.matrix, sample.labels, sample.matrix.device
    xp, put, priors = device.xp, device.put, np.bincount(labels) / len(labels)
    low = matrix.values.min(axis=0, keepdims=True)
    inverse_range = inverse_or_zero(xp, matrix.values.max(axis=0, keepdims=True) - low)
    rows, segments = slots_by_class(np.arange(len(labels)), labels, len(priors))
    points = gather(matrix, rows[None], np.arange(sample.n_columns), low, inverse_range)[0]
    # With this offset, sums of the larger values order a row's neighbours as Manhattan distances do.
    offsets = (put(np.where(rows < 0, np.inf, 0)) - points.sum(axis=0) / 2)[None, None]
    points = put(points.reshape(len(points), -1, WIDTH).swapaxes(0, 1))
    totals = xp.zeros((_PARTS, matrix.values.shape[1]))
    filled, step = np.flatnonzero(rows >= 0), max(1, (1 << 22) // (NEIGHBOURS * len(priors)))
    for slots in np.split(filled, range(step, len(filled), step)):
        queries = Queries(
            points, xp.ones(low.shape), put([0, sample.n_columns]), put(slots[None]), offsets, put(segments), False
        )
        near, own = device.get(find_nearest(device, queries, NEIGHBOURS))[0, 0], labels[rows[slots]][:, None]
        by_class = np.where(own == np.arange(len(priors)), -1, priors / (1 - priors[own]))
        weights = (near >= 0) * (by_class / np.maximum((near >= 0).sum(axis=2), 1))[:, :, None]
        partners = rows[np.maximum(near, 0)].reshape(len(slots), -1)
        device.launch(
            kernels.sum_gaps,
            _PARTS,
            matrix.values,
            put(rows[slots]),
            put(partners),
            put(weights.reshape(partners.shape)),
            totals,
        )
    return by_score(device.get(totals.sum(axis=0) * inverse_range[0])[: sample.n_columns] / len(labels), top)
