"""Folds, clusters, metrics and the statistics."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn import metrics

from gpu_mdsfs.evaluation.bootstrap import Bootstrap
from gpu_mdsfs.evaluation.design import Design, FoldOptions
from gpu_mdsfs.evaluation.folds import assign_folds, shuffle_labels
from gpu_mdsfs.evaluation.homology import connect, near_identical_links
from gpu_mdsfs.evaluation.metrics import summarise
from gpu_mdsfs.evaluation.nested import SelectionJobs, majority_predictions, nested_estimate, permutation_test, pooled
from gpu_mdsfs.evaluation.stability import describe_groups
from gpu_mdsfs.evaluation.verdict import verdict
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.scales import find_scales
from gpu_mdsfs.residues import encode
from gpu_mdsfs.running.jobs import Context
from gpu_mdsfs.scales import twins
from gpu_mdsfs.scoring.classifier import Classifier
from gpu_mdsfs.search.plan import SearchPlan
from tests import oracles
from tests.samples import blobs, grouped, mutated, random_sequence

seeds = st.integers(0, 10**6)


def is_whole(clusters, folds):
    return len(set(zip(clusters, folds, strict=True))) == len(set(clusters))


@given(seeds, st.integers(2, 10))
def test_folds_are_stratified_and_even(seed, n_folds):
    labels = np.random.default_rng(seed).integers(7, size=83)
    folds = assign_folds(labels, np.arange(83), n_folds, seed)
    assert np.ptp(np.bincount(folds, minlength=n_folds)) <= 1
    assert all(np.ptp(np.bincount(folds[labels == label], minlength=n_folds)) <= 1 for label in range(7))


@given(seeds, st.sampled_from([3, 10, "loo"]))
def test_no_cluster_is_split_in_any_inner_or_outer_fold(seed, n_folds):
    rng = np.random.default_rng(seed)
    labels, clusters = rng.integers(4, size=120), (rng.random(120) ** 3 * 60).astype(int)
    design = Design.build(labels, clusters, FoldOptions(n_folds, seed))
    assert is_whole(clusters, design.folds)
    assert is_whole(clusters, design.outer)
    for fold in range(design.n_outer):
        inner = design.inner(fold)
        assert is_whole(clusters[inner.rows], inner.folds)
        assert inner.fold_sizes.all()
        assert not set(clusters[inner.rows]) & set(clusters[design.outer == fold])


@given(seeds)
def test_shuffles_move_whole_clusters_within_folds(seed):
    clusters = np.r_[np.arange(60) // 2, np.arange(30, 70)]
    labels = np.random.default_rng(seed).integers(3, size=70)[clusters]
    folds = assign_folds(labels, clusters, 4, seed)
    shuffled = shuffle_labels(labels, clusters, folds, seed)
    assert is_whole(clusters, shuffled)
    assert sorted(zip(folds, shuffled, strict=True)) == sorted(zip(folds, labels, strict=True))
    assert (shuffled != labels).any()


@given(seeds)
def test_connect_gives_the_connected_components(seed):
    links = np.random.default_rng(seed).integers(50, size=(35, 2))
    expected = connected_components(coo_array((np.ones(35), links.T), shape=(50, 50)), directed=False)[1]
    np.testing.assert_array_equal(np.unique(connect(50, links), return_inverse=True)[1], expected)


def test_near_identical_sequences_and_fragments_are_linked_and_distant_ones_are_not():
    rng = np.random.default_rng(0)
    originals = [random_sequence(rng, rng.integers(80, 600)) for _ in range(200)]
    copies = [[mutated(rng, each, share) for each in originals] for share in (0.05, 0.1, 0.35)]
    fragments = [each[10 : 10 + len(each) // 2] for each in originals]
    sequences = [encode(each) for part in (originals, *copies, fragments) for each in part]
    found = connect(1000, near_identical_links(sequences)).reshape(5, 200) == np.arange(200)
    assert found[[0, 1, 4]].all()
    assert found[2].mean() > 0.97
    assert not found[3].any()


def test_a_short_peptide_does_not_chain_proteins_together():
    rng, tag = np.random.default_rng(0), "MGSSHHHHHHSSGLVPRGSH"
    sequences = [tag, "W", "XXXXXXXXXXA", *(tag + random_sequence(rng, 150) for _ in range(5))]
    assert not len(near_identical_links([encode(each) for each in sequences]))


@given(seeds, st.integers(2, 6))
def test_metrics_are_scikit_learns(seed, n_classes):
    labels, noise = np.arange(40) % n_classes, np.random.default_rng(seed).integers(n_classes, size=40)
    predicted = np.where(noise > 0, noise, labels)
    summary = summarise(labels, predicted, list("abcdef"[:n_classes]))
    assert summary["mcc"] == pytest.approx(metrics.matthews_corrcoef(labels, predicted))
    assert summary["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(labels, predicted))
    assert summary["confusion"] == metrics.confusion_matrix(labels, predicted).tolist()
    assert list(summary["recall"].values()) == pytest.approx(metrics.recall_score(labels, predicted, average=None))


@pytest.mark.parametrize("copies", [1, 5])
def test_an_interval_counts_clusters_and_not_rows(copies):
    clusters = np.arange(400).repeat(copies)
    predictions = {"a": (clusters < 100) * 1, "b": (clusters < 100) * 1}
    bootstrap = Bootstrap(np.zeros_like(clusters), clusters, predictions, 2, 0)
    np.testing.assert_allclose(
        bootstrap.estimate("accuracy", "a")[1], stats.norm.interval(0.95, 0.75, (0.75 * 0.25 / 400) ** 0.5), atol=0.006
    )
    assert bootstrap.estimate("accuracy", "a", less="b") == (0, [0, 0])


def test_the_nested_estimate_is_the_search_rerun_on_each_training_set(cpu):
    x, labels = blobs(0, 90, 8, 3, separation=0.4)
    design = Design.build(labels, np.arange(90), FoldOptions(4, outer_folds=3))
    jobs = SelectionJobs(design, Classifier(), SearchPlan(size=1))
    for fold in range(3):
        inner, held = design.inner(fold), design.outer == fold
        pairs = [x[:, k : k + 2] for k in range(0, 8, 2)]
        best = max(
            pairs,
            key=lambda pair: (
                oracles.cross_predict("lda", pair[~held], labels[~held], inner.folds) == labels[~held]
            ).sum(),
        )
        expected = oracles.fit_predict("lda", best[~held], labels[~held], best[held])
        assert jobs(Context(grouped(cpu, x, [2] * 4)), ("outer", fold))["predictions"] == expected.tolist()


def noise(cpu, seed, n_groups):
    rng = np.random.default_rng(seed)
    design = Design.build(rng.permutation(100) % 2, np.arange(100), FoldOptions(5, seed, outer_folds=5))
    context = Context(grouped(cpu, rng.normal(size=(100, 3 * n_groups)), [3] * n_groups))
    return design, context, SelectionJobs(design, Classifier("nb"), SearchPlan(max_size=5))


def test_without_a_signal_the_search_flatters_but_the_nested_estimate_and_the_verdict_do_not(cpu):
    searched, nested, claims = [], [], 0
    for seed in range(30):
        design, context, jobs = noise(cpu, seed, 20)
        predicted = pooled(design, [jobs(context, ("outer", fold))["predictions"] for fold in range(5)])
        estimate, conclusion = nested_estimate(
            design, ["a", "b"], "accuracy", predicted, {"majority": majority_predictions(design)}, None
        )
        searched.append(jobs(context, ("search",))["search_score"])
        nested.append(estimate["accuracy"])
        claims += conclusion["signal"]
    assert np.mean(searched) > 0.62
    assert np.mean(nested) == pytest.approx(0.5, abs=0.03)
    assert claims <= 1


def test_without_a_signal_p_values_are_about_uniform(cpu):
    p_values = []
    for seed in range(100):
        _, context, jobs = noise(cpu, seed, 4)
        shuffled = [jobs(context, ("shuffle", k)) for k in range(19)]
        p_values.append(permutation_test(jobs(context, ("search",))["search_score"], shuffled)["p_value"])
    assert np.mean(np.array(p_values) <= 0.05) <= 0.1
    # Twenty possible values and tied scores each make p a little larger than a uniform variable.
    assert stats.kstest(p_values, "uniform").statistic < 0.2


@pytest.mark.parametrize(
    ("lead", "interval", "test", "words"),
    [
        (0.0, [0.1, 0.2], None, "No signal"),
        (0.1, [0.1, 0.2], {"n": 99, "p_value": 0.2}, "No signal: the search scores as well on shuffled"),
        (0.1, [0.1, 0.2], {"n": 4, "p_value": 0.2}, "selection helped"),
        (0.1, [-0.1, 0.2], None, "did not help. It is not clearly better than: composition"),
        (0.1, [-0.2, -0.1], None, "did not help. It is worse than: composition"),
    ],
)
def test_verdicts(lead, interval, test, words):
    assert words in verdict("accuracy", lead, {"composition": {"interval": interval}}, test)["text"]


def test_stability_is_pooled_over_twins():
    scales = find_scales("aaindex", Audit())
    expected = (abs(np.corrcoef([scale.values for scale in scales])) > 0.9).sum(axis=1) - 1
    assert list(map(len, twins(scales).values())) == expected.tolist()
    described = describe_groups(
        ["G", "Y", "H"], find_scales("G,Y,H", Audit()), [{"G": 1}, {"Y": 1, "G": 1}, {"Y": 1}, {"H": 1}]
    )
    assert (described["G"]["twins"], described["G"]["pooled_stability"], described["H"]["pooled_stability"]) == (
        ["Y"],
        0.75,
        0.25,
    )
