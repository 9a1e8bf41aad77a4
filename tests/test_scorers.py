"""Incremental scores against fresh library fits."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.dummy import DummyClassifier

from gpu_mdsfs.errors import InputError
from gpu_mdsfs.evaluation import fitting
from gpu_mdsfs.evaluation.searching import run_search
from gpu_mdsfs.matrix import Matrix
from gpu_mdsfs.scoring import svm
from gpu_mdsfs.scoring.batch import FoldBatch, Split
from gpu_mdsfs.scoring.classifier import CLASSIFIERS, Classifier
from gpu_mdsfs.scoring.lda import Lda
from gpu_mdsfs.scoring.library import LibraryFits
from gpu_mdsfs.scoring.scorer import NATIVE, Scorer, extent_of
from gpu_mdsfs.search.path import ADD, DROP, Path
from gpu_mdsfs.search.plan import SearchPlan
from gpu_mdsfs_kernels.devices import Cpu
from tests import oracles
from tests.samples import blobs, grouped

pytestmark = pytest.mark.filterwarnings("ignore:Only one sample available", "ignore:The number of unique classes")


def allowed(name):
    """Rows by which a count may differ: the SVM is solved to a tolerance."""
    return 2 if name.startswith("svm") else 0


def split_of(labels, n_folds=4):
    return Split(np.arange(len(labels)), labels, np.arange(len(labels)) % n_folds, labels.max() + 1)


@st.composite
def awkward_problems(draw):
    """Unequal groups; duplicate and constant columns; sometimes wide; one class that is in a single fold."""
    widths = draw(st.lists(st.sampled_from([1, 2, 3, 9, 21]), min_size=3, max_size=5))
    n_rows, n_classes = draw(st.sampled_from([24, 45, 80])), draw(st.sampled_from([2, 3, 9]))
    x, labels = blobs(draw(st.integers(0, 10**6)), n_rows, sum(widths), n_classes)
    folds = np.arange(n_rows) % 4
    x[:, -1] = x[:, 0]
    if widths[0] > 2:
        x[:, 1] = 0.1
        x[:, 2] = np.where(folds == 2, x[:, 2], 7.0)
    if n_classes > 2:
        folds[labels == 1] = 3
    return x, Split(np.arange(n_rows), labels, folds, n_classes), widths


@pytest.mark.parametrize("name", CLASSIFIERS)
@settings(max_examples=12)
@given(problem=awkward_problems(), walk=st.lists(st.integers(0, 4), min_size=4, max_size=4), backward=st.booleans())
def test_every_move_scores_as_a_fresh_fit(cpu, name, problem, walk, backward):
    x, split, widths = problem
    matrix, groups = grouped(cpu, x, widths), range(len(widths))
    scorer = Scorer(matrix, split, Classifier(name), extent_of(np.array(widths), split, adds=True, drops=True))
    path = Path(tuple(groups) if backward else ())
    for step in walk:
        group = step % len(widths)
        sign = DROP if group in path.subset else ADD
        if path.subset == {group}:
            continue
        candidates = [each for each in groups if (each in path.subset) == (sign == DROP)]
        for candidate, counts in zip(candidates, scorer.counts(path, candidates, sign), strict=True):
            fresh = oracles.cross_predict(
                name, x[:, matrix.columns_of(sorted(path.subset ^ {candidate}))], split.labels, split.folds
            )
            hits = np.bincount(fresh[fresh == split.labels], minlength=split.n_classes)
            assert abs(counts[0] - hits).sum() <= allowed(name)
            assert abs(counts[1] - np.bincount(fresh, minlength=split.n_classes)).sum() <= 2 * allowed(name)
        path = path.then(group, sign)


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize("n_columns", [7, 90])
def test_a_stored_model_predicts_as_a_fresh_fit(cpu, name, n_columns):
    x, labels = blobs(3, 270, n_columns, 4, separation=0.3)
    parameters = fitting.fit(Matrix.of(cpu, x), Split.for_fitting(np.arange(70), labels[:70], 4), Classifier(name))
    scores = NATIVE[name].class_scores(parameters, Matrix.of(cpu, x[70:]))
    np.testing.assert_allclose(scores.sum(axis=1), 1)
    assert (scores.argmax(axis=1) != oracles.fit_predict(name, x[:70], labels[:70], x[70:])).sum() <= allowed(name)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_leave_one_out_over_several_batches_of_folds(cpu, name):
    x, labels = blobs(4, 70, 5, 3)
    predicted = Scorer(grouped(cpu, x, [5]), split_of(labels, 70), Classifier(name)).predictions(Path((0,)))
    assert (predicted != oracles.cross_predict(name, x, labels, np.arange(70))).sum() <= allowed(name)


@pytest.mark.parametrize("name", ["svm", "svm-rbf"])
def test_large_overlapping_classes_take_the_shrinking_path(cpu, name):
    x, labels = blobs(5, 1500, 30, 2, separation=0.15)
    predicted = Scorer(grouped(cpu, x, [30]), split_of(labels, 3), Classifier(name)).predictions(Path((0,)))
    assert (predicted != oracles.cross_predict(name, x, labels, np.arange(1500) % 3)).sum() <= 4


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_held_out_row_cannot_affect_its_own_fold(cpu, name):
    x, labels = blobs(6, 60, 8, 3)
    split = split_of(labels)
    before = Scorer(grouped(cpu, x, [4, 4]), split, Classifier(name)).predictions(Path((0, 1)))
    x[0], labels[0] = 1e11, labels[0] + 1
    after = Scorer(grouped(cpu, x, [4, 4]), split, Classifier(name)).predictions(Path((0, 1)))
    np.testing.assert_array_equal(after[4::4], before[4::4])


@pytest.mark.parametrize("name", ["lda", "nb", "nb-weka", "svm"])
@pytest.mark.parametrize("path", [Path((), ((1, ADD),)), Path((0, 1), ((0, DROP),))])
def test_equal_scores_go_to_the_first_class(cpu, name, path):
    x, labels = np.c_[np.sin(np.arange(48)), np.full(48, 0.1)], np.arange(48) // 16
    assert not Scorer(grouped(cpu, x, [1, 1]), split_of(labels), Classifier(name)).predictions(path).any()


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_threads_and_memory_change_nothing(name, direction):
    x, labels = blobs(7, 120, 24, 3, separation=0.3)
    split, plan = split_of(labels, 6), SearchPlan(direction, ties=2, floating=True)
    one_fold = NATIVE[name].bytes_per_fold(extent_of(np.full(6, 4), split, adds=True, drops=True))
    devices = Cpu(1, 1 << 30), Cpu(5, 1 << 30), Cpu(2, 2 * one_fold + 60_000), Cpu(2, 6 * one_fold + 60_000)
    first, *others = (run_search(grouped(device, x, [4] * 6), split, Classifier(name), plan) for device in devices)
    assert others == [first] * 3


def test_what_cannot_fit_is_refused_with_its_size():
    x, labels = blobs(8, 3000, 4, 2)
    with pytest.raises(InputError, match=r"needs at least \d+ MB, but 10 MB may be used"):
        Scorer(grouped(Cpu(1, 10 << 20), x, [4]), split_of(labels), Classifier("svm"))


def test_running_out_of_memory_shrinks_the_batch(cpu, monkeypatch):
    x, labels = blobs(9, 80, 12, 3)
    matrix, split, prepare = grouped(cpu, x, [4] * 3), split_of(labels, 8), Lda._prepare
    expected = run_search(matrix, split, Classifier(), SearchPlan())

    def scarce(self):
        if self.batch.n_folds > 1:
            raise MemoryError
        prepare(self)

    monkeypatch.setattr(Lda, "_prepare", scarce)
    assert run_search(matrix, split, Classifier(), SearchPlan()) == expected


@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize("n_rows", [100, 900])
def test_a_long_sweep_of_dependent_columns_does_not_drift(cpu, direction, n_rows):
    base, labels = blobs(10, n_rows, 60, 5, separation=0.2)
    x = (base / base.std(axis=0)) @ np.random.default_rng(0).normal(size=(60, 800))
    matrix, split = grouped(cpu, x, [20] * 40), split_of(labels, 3)
    levels = run_search(matrix, split, Classifier(), SearchPlan(direction, max_size=None))["levels"]
    for level in (levels[20], levels[-1]):
        fresh = oracles.cross_predict("lda", matrix.named(level["subset"]).unpadded, labels, split.folds)
        assert level["correct"] == (fresh == labels).sum()


def test_a_solver_at_its_limit_says_so(cpu, monkeypatch):
    x, labels = blobs(11, 80, 4, 2)
    arguments = grouped(cpu, x, [2, 2]), split_of(labels), Classifier("svm"), SearchPlan()
    assert not run_search(*arguments)["solver_capped"]
    monkeypatch.setattr(svm, "MOST_STEPS", 3)
    assert run_search(*arguments)["solver_capped"]


def test_tuning_scores_each_setting_as_a_fresh_fit(cpu):
    x, labels = blobs(12, 90, 3, 3)
    split, costs, gammas = split_of(labels, 3), np.array([0.25, 4.0, 512.0]), np.array([2.0**-9, 0.25, 8.0])
    workspace = svm.RbfSvm(FoldBatch(grouped(cpu, x, [3]), split, range(3)), Classifier("svm-rbf"), (0,))
    for cost, predictions in zip(costs, workspace.predict_grid(costs, gammas), strict=True):
        for gamma, counts in zip(gammas, workspace.batch.tally(predictions), strict=True):
            fresh = oracles.cross_predict("svm-rbf", x, labels, split.folds, C=cost, gamma=gamma)
            assert abs(counts[0].sum() - (fresh == labels).sum()) <= 2


def test_tuning_finds_a_narrow_kernel_for_a_fine_pattern(cpu):
    x = np.random.default_rng(0).random((200, 1))
    labels = (x[:, 0] * 10).astype(int) % 2
    matrix, split = Matrix.of(cpu, x), split_of(labels, 2)
    plain, tuned = (
        fitting.cross_predict(matrix, split, Classifier("svm-rbf", tune=tune), split.rows, 0)[0]
        for tune in (False, True)
    )
    assert (plain == labels).mean() < 0.75 < 0.85 < (tuned == labels).mean()


@pytest.mark.parametrize(
    "classifier",
    [*(Classifier(name) for name in CLASSIFIERS if name != "nb-weka"), Classifier(priors="uniform", ridge=0.5)],
)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_library_engine_agrees_with_the_native_one(cpu, classifier, n_classes):
    x, labels = blobs(13, 80, 6, n_classes, separation=0.4)
    matrix, split = grouped(cpu, x, [1, 2, 3]), split_of(labels)
    native, library = (
        Scorer(matrix, split, replace(classifier, engine=engine)).counts(Path((0,)), [1, 2], ADD)
        for engine in ("native", "sklearn")
    )
    assert abs(native - library).max() <= allowed(classifier.name)


def test_the_pairwise_votes_used_for_cuml_are_libsvms(cpu):
    x, labels = blobs(14, 120, 3, 5)
    x /= x.std(axis=0)
    fits = LibraryFits(FoldBatch(Matrix.of(cpu, x), split_of(labels), range(1)), Classifier("svm", "sklearn"), ())
    expected = oracles.SVC(kernel="linear").fit(x[:60], labels[:60]).predict(x[60:])
    np.testing.assert_array_equal(fits._vote_by_pairs(x[:60], labels[:60], x[60:]), expected)


def test_library_fits_overlap():
    together = threading.Barrier(4, timeout=30)

    class Waiting(DummyClassifier):
        def fit(self, x, y):
            together.wait()
            return super().fit(x, y)

    x, labels = blobs(15, 40, 2, 2)
    counts = Scorer(Matrix.of(Cpu(4, 1 << 30), x), split_of(labels), Classifier(estimator=Waiting())).counts(
        Path(()), [0, 1], ADD
    )
    assert counts[:, 1].sum() == 80
