from functools import cache
from itertools import combinations

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.datasets import load_iris
from sklearn.feature_selection import RFE
from sklearn.svm import SVC

from gpu_mdsfs import RankSelector
from gpu_mdsfs.evaluation.folds import assign_folds
from gpu_mdsfs.selectors.methods import METHODS, rank_columns
from tests import oracles
from tests.samples import blobs


@cache
def problem(n_classes):
    """With a redundant column, a sparse one, and one of mostly ones."""
    x, y = blobs(n_classes, 150, 8, n_classes, separation=0.5)
    x[:, 1] = x[:, 0] / x[:, 0].std() + np.random.default_rng(0).normal(size=150) / 3
    x[:, 2] *= np.arange(150) % 7 == 0
    x[:, 3] = np.arange(150) % 10 > y
    return x, y


@cache
def tables(n_classes):
    x, y = problem(n_classes)
    return oracles.information_tables([oracles.discretise(column) for column in x.T], y)


def by_column(selector):
    return selector.scores_[np.argsort(selector.ranking_)]


both = pytest.mark.parametrize("n_classes", [2, 5])


@both
@pytest.mark.parametrize("method", ["maxrel", "minred", "mrmr", "miq", "mrmtr", "cmim", "cife"])
def test_greedy_information_methods(method, n_classes):
    selector = RankSelector(method).fit(*problem(n_classes))
    assert selector.ranking_.tolist() == oracles.greedy_information(method, tables(n_classes))
    assert selector.scores_[0] == pytest.approx(tables(n_classes)[0].max())


@both
def test_qpfs_solves_its_programme(n_classes):
    f, redundancy, _, _ = tables(n_classes)
    alpha = redundancy.mean() / (redundancy.mean() + f.mean())
    solution = optimize.minimize(
        lambda x: (1 - alpha) / 2 * x @ redundancy @ x - alpha * f @ x,
        np.full(8, 1 / 8),
        bounds=[(0, 1)] * 8,
        constraints={"type": "eq", "fun": lambda x: x.sum() - 1},
        tol=1e-14,
    )
    np.testing.assert_allclose(by_column(RankSelector("qpfs").fit(*problem(n_classes))).clip(0), solution.x, atol=1e-5)


@both
def test_spec_cmi_is_the_leading_eigenvector(n_classes):
    f, _, _, conditional = tables(n_classes)
    expected = abs(np.linalg.eigh((conditional + conditional.T) / 2 + np.diag(f))[1][:, -1])
    np.testing.assert_allclose(by_column(RankSelector("spec-cmi").fit(*problem(n_classes))), expected, atol=1e-9)


@both
def test_ga_finds_the_optimum_of_a_small_problem(n_classes):
    x, y = problem(n_classes)
    bins = np.minimum((x - x.min(axis=0)) / np.ptp(x, axis=0) * 15, 14).astype(int).T

    def fitness(genes):
        return np.mean([oracles.bits(bins[i], y) for i in genes]) - np.mean(
            [oracles.bits(bins[i], bins[j]) for i, j in combinations(genes, 2)]
        )

    assert sorted(RankSelector("ga", top=3).fit(x, y).ranking_) == list(max(combinations(range(8), 3), key=fitness))


def test_moments_are_scipys():
    x, y = problem(2)
    np.testing.assert_allclose(by_column(RankSelector("kurtosis").fit(x, y)), stats.kurtosis(x, fisher=False))
    np.testing.assert_allclose(by_column(RankSelector("skewness").fit(x, y)), stats.skew(x))


@pytest.mark.parametrize("n_classes", [2, 5, 30])
def test_relieff(n_classes):
    x, y = blobs(1, 100, 11, n_classes)
    np.testing.assert_allclose(by_column(RankSelector("relieff").fit(x, y)), oracles.relieff(x, y), atol=1e-12)


def test_relieff_gives_the_published_weights_for_iris():
    weights = by_column(RankSelector("relieff").fit(*load_iris(return_X_y=True)))
    np.testing.assert_allclose(weights, [0.1399, 0.1226, 0.3590, 0.3754], atol=5e-4)


@both
@pytest.mark.parametrize(("method", "kernel"), [("svm-rfe", "linear"), ("svm-rfe-rbf", "rbf")])
def test_recursive_elimination(method, kernel, n_classes):
    x, y = blobs(2, 90, 7, n_classes, separation=0.5)
    assert RankSelector(method).fit(x, y).ranking_.tolist() == oracles.rfe(x, y, kernel)


def test_linear_elimination_is_scikit_learns_also_when_halving():
    x, y = blobs(3, 400, 24, 2, separation=0.3)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    assert (
        RankSelector("svm-rfe").fit(x, y).ranking_.tolist()
        == np.argsort(RFE(SVC(kernel="linear"), n_features_to_select=1).fit(x, y).ranking_).tolist()
    )
    halved = RankSelector("svm-rfe", top=12, halve_above=12).fit(x, y)
    np.testing.assert_array_equal(
        halved.support_, RFE(SVC(kernel="linear"), n_features_to_select=12, step=12).fit(x, y).support_
    )


def test_sfs_is_a_greedy_search_of_single_columns(cpu):
    (x, y), chosen = blobs(4, 80, 6, 3), []
    folds = assign_folds(y, np.arange(80), 10, 0)
    for _ in range(3):
        rest = [k for k in range(6) if k not in chosen]
        chosen.append(max(rest, key=lambda k: (oracles.cross_predict("lda", x[:, [*chosen, k]], y, folds) == y).sum()))
    assert rank_columns("sfs", cpu, x, y, np.arange(80), [3])[0].columns.tolist() == chosen


@pytest.mark.parametrize("method", METHODS)
def test_constant_columns_come_last_and_repeated_ones_do_no_harm(method):
    x, y = blobs(5, 60, 6, 4)
    x[:, 0], x[:, 3], x[:, 5] = 0.1, 0, x[:, 4]
    selector = RankSelector(method).fit(x, y)
    assert sorted(selector.ranking_[:4]) == [1, 2, 4, 5]
    assert selector.ranking_[4:].tolist() == [0, 3]
    assert np.isfinite(selector.scores_).all()
    assert RankSelector(method, top=1).fit(x[:, [0, 3]], y).ranking_.tolist() == [0]
