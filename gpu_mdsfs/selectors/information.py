"""The nine selectors based on mutual information (Vinh et al. 2014)."""

from collections.abc import Callable

import numpy as np

from gpu_mdsfs.errors import InputError, size_text
from gpu_mdsfs.hardware import free_host_memory
from gpu_mdsfs.selectors.histograms import Histograms, Pairs, equal_frequency_bins
from gpu_mdsfs.selectors.sample import Ranking, Sample, by_score

# A criterion of relevance f, a running total over the chosen set, and the size of that set.
Criterion = Callable[[np.ndarray, np.ndarray, int], np.ndarray]
_NO_REDUNDANCY = 1e-12

# name: (the pairwise term, how terms combine over the chosen set, the criterion)
GREEDY: dict[str, tuple[str, np.ufunc, Criterion]] = {
    "minred": ("redundancy", np.add, lambda f, total, size: -total / size),
    "mrmr": ("redundancy", np.add, lambda f, total, size: f - total / size),
    "miq": ("redundancy", np.add, lambda f, total, size: f.round(12) / np.maximum(total / size, _NO_REDUNDANCY)),
    "mrmtr": ("joint", np.add, lambda f, total, size: total),
    "cmim": ("conditional", np.minimum, lambda f, total, size: total),
    "cife": ("conditional", np.add, lambda f, total, size: total - (size - 1) * f),
}


def _histograms(sample: Sample) -> Histograms:
    return Histograms(sample, equal_frequency_bins(sample))


def all_pairs(histograms: Histograms) -> Pairs:
    n_columns = len(histograms.relevance)
    if (needed := 64 * n_columns**2) > free_host_memory():
        raise InputError(
            f"this method compares all pairs of {n_columns:,} columns, which needs {size_text(needed)}; use mrmr"
        )
    return histograms.pairs(range(n_columns))


def max_relevance(sample: Sample, top: int) -> Ranking:
    return by_score(_histograms(sample).relevance, top)


def greedy(method: str, sample: Sample, top: int) -> Ranking:
    term, combine, criterion = GREEDY[method]
    histograms = _histograms(sample)
    relevance, taken = histograms.relevance, np.zeros(sample.n_columns, dtype=bool)
    values, total = relevance, np.full(sample.n_columns, np.inf if combine is np.minimum else 0.0)
    columns, scores = list[int](), []
    while len(columns) < top:
        if columns:
            total = combine(total, getattr(histograms.pairs(columns[-1:]), term)[0])
            values = criterion(relevance, total, len(columns))
        columns.append(int(np.where(taken, -np.inf, values.round(11)).argmax()))
        scores.append(values[columns[-1]])
        taken[columns[-1]] = True
    return Ranking(np.array(columns), np.array(scores))


def minimise_on_simplex(hessian: np.ndarray, linear: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Minimise ½ xᵀHx − cᵀx with x ≥ 0 and Σx = 1, by block principal pivoting. Gives x and the slacks."""
    free, fewest, chances = np.ones(len(linear), dtype=bool), len(linear) + 1, 3
    for _ in range(100 + 10 * len(linear)):
        direct, offset = np.linalg.solve(
            hessian[np.ix_(free, free)], np.stack([linear[free], np.ones(free.sum())], axis=1)
        ).T
        multiplier = (1 - direct.sum()) / offset.sum()
        x = np.zeros(len(linear))
        x[free] = direct + multiplier * offset
        slack = np.where(free, 0, hessian @ x - linear - multiplier)
        wrong = np.flatnonzero(np.minimum(x, slack) < -1e-11)
        if not len(wrong):
            return x, slack
        # Whole blocks can cycle, so after three tries without progress one variable moves at a time.
        fewest, chances = (len(wrong), 3) if len(wrong) < fewest else (fewest, chances - 1)
        free[wrong if chances >= 0 else wrong[-1]] ^= True
    raise InputError("qpfs found no solution for these columns; use mrmr")


def quadratic_programme(sample: Sample, top: int) -> Ranking:
    """QPFS. Columns with no weight follow in order of how nearly they got some, with negative scores."""
    histograms = _histograms(sample)
    redundancy, identity = all_pairs(histograms).redundancy, np.eye(sample.n_columns)
    lowest = np.linalg.eigvalsh(redundancy)[0]
    shift = 3.0 if lowest < -0.001 else 0.0
    # The toolbox's shift does not always make the problem convex, and repeated columns leave it singular.
    redundancy += (shift + max(0.0, 1e-6 - lowest - shift)) * identity
    alpha = min(redundancy.mean() / (redundancy.mean() + histograms.relevance.mean()), 1 - 1e-9)
    weights, slack = minimise_on_simplex((1 - alpha) * redundancy, alpha * histograms.relevance)
    return by_score(weights - slack, top)


def spectral(sample: Sample, top: int) -> Ranking:
    """SPEC-CMI: the leading eigenvector of the conditional relevances."""
    histograms = _histograms(sample)
    conditional = all_pairs(histograms).conditional
    matrix = (conditional + conditional.T) / 2
    np.fill_diagonal(matrix, histograms.relevance)
    return by_score(np.abs(np.linalg.eigh(matrix)[1][:, -1]), top)
