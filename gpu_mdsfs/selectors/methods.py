"""Every selector by name, behind one call that deals with constant columns."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gpu_mdsfs.errors import InputError, require_known
from gpu_mdsfs.evaluation.folds import assign_folds
from gpu_mdsfs.evaluation.searching import run_search
from gpu_mdsfs.matrix import Matrix
from gpu_mdsfs.search.plan import SearchPlan
from gpu_mdsfs.selectors import elimination, information
from gpu_mdsfs.selectors.genetic import genetic
from gpu_mdsfs.selectors.moments import standardised_moment
from gpu_mdsfs.selectors.relief import relieff
from gpu_mdsfs.selectors.sample import Ranking, Sample
from gpu_mdsfs_kernels.devices import Device
from gpu_mdsfs_kernels.lanes import Array

_SFS_FOLDS = 10


def _sequential(sample: Sample, top: int) -> Ranking:
    """This project's forward search with one column to a group. Scores are the search's own, and optimistic."""
    split = replace(sample.split, folds=assign_folds(sample.labels, sample.clusters, _SFS_FOLDS, sample.seed))
    if len(split.fold_sizes) < 2:
        raise InputError("sfs needs at least two clusters of records to cross-validate")
    found = run_search(sample.matrix, split, sample.classifier, SearchPlan(max_size=top))
    return Ranking(
        np.array([int(name) for name in found["ranking"]]), np.array([level["score"] for level in found["levels"]])
    )


# The top of such a ranking does not depend on how long it is.
_NESTED: dict[str, Callable[[Sample, int], Ranking]] = {
    "maxrel": information.max_relevance,
    **{name: partial(information.greedy, name) for name in information.GREEDY},
    "qpfs": information.quadratic_programme,
    "spec-cmi": information.spectral,
    "svm-rfe": elimination.linear,
    "svm-rfe-rbf": elimination.gaussian,
    "kurtosis": partial(standardised_moment, 4),
    "skewness": partial(standardised_moment, 3),
    "relieff": relieff,
    "sfs": _sequential,
}
METHODS = (*_NESTED, "ga")


def rank_columns(
    method: str,
    device: Device,
    values: Array,
    labels: np.ndarray,
    clusters: np.ndarray,
    sizes: Sequence[int],
    **settings: Any,
) -> list[Ranking]:
    """The best columns for each size. Constant columns come last, with the score 0."""
    require_known("method", method, METHODS)
    varies = device.get(values.max(axis=0) - values.min(axis=0) > 1e-140)
    usable, constant = np.flatnonzero(varies), np.flatnonzero(~varies)
    labels = np.unique(labels, return_inverse=True)[1]
    tops = [min(size, len(usable)) for size in sizes]
    if not len(usable) or not labels.any():
        rankings = [Ranking(np.arange(top), np.zeros(top)) for top in tops]
    else:
        sample = Sample(
            Matrix.of(device, values if varies.all() else values[:, device.put(usable)]), labels, clusters, **settings
        )
        rankings = genetic(sample, tops) if method == "ga" else [_NESTED[method](sample, max(tops))] * len(tops)
    return [
        Ranking(np.append(usable[columns], constant)[:size], np.append(scores, np.zeros(len(constant)))[:size])
        for (columns, scores), size in zip(rankings, sizes, strict=True)
    ]


def selector_seconds(n_rows: int, n_columns: int) -> float:
    """Roughly, on one core, for the heavier methods."""
    return 3e-10 * n_rows * n_columns * (n_rows + n_columns)
