"""Small jobs that between them launch every kernel. Each takes a device and gives arrays to compare."""

from functools import partial

import numpy as np

from gpu_mdsfs.evaluation.fitting import fit
from gpu_mdsfs.features.options import FeatureOptions
from gpu_mdsfs.features.recipe import FAMILIES, Recipe
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.matrix import Matrix
from gpu_mdsfs.records import Profile, Record
from gpu_mdsfs.residues import encode
from gpu_mdsfs.scoring.batch import FoldBatch, Split
from gpu_mdsfs.scoring.classifier import CLASSIFIERS, Classifier
from gpu_mdsfs.scoring.scorer import NATIVE, Scorer, extent_of
from gpu_mdsfs.scoring.svm import RbfSvm
from gpu_mdsfs.search.path import ADD, DROP, Path
from gpu_mdsfs.selectors.methods import METHODS, rank_columns
from gpu_mdsfs_kernels import sequences
from tests.samples import blobs, grouped, random_profile


def features(profile, device):
    rng = np.random.default_rng(0)
    records = [
        Record(text, sequence=encode(text), profile=Profile(*random_profile(rng, text)), terms=frozenset(text[:2]))
        for text in ("MKXVLAAGWCDEFH", "W", "GGSGGSAKL")
    ]
    names = ",".join(FAMILIES) if profile == "none" else "autocorrelation"
    options = FeatureOptions(names, "H,P,Z,X,V", lags=6, profile=profile, alphabet="murphy4", order_lags=2)
    return [Recipe.build(options, (), Audit()).fitted(records).compute(records, device).values]


def shared_words(device):
    out = device.xp.empty(2, dtype=np.int64)
    words, pairs = device.put([1, 3, 5, 1, 2, 5, 9], np.int32), device.put([[0, 1], [1, 2]])
    device.launch(sequences.count_shared, 1, words, device.put([0, 3, 6, 7]), pairs, out)
    return [out]


def _problem(device, widths, n_rows=27):
    x, labels = blobs(1, n_rows, sum(widths), 3)
    return grouped(device, x, widths), Split(np.arange(n_rows), labels, np.arange(n_rows) % 2, 3)


def scorer(classifier, device, widths=(1, 5, 2)):
    matrix, split = _problem(device, widths)
    moves = Scorer(matrix, split, classifier, extent_of(np.array(widths), split, adds=True, drops=True))
    model = {
        name: device.put(values)
        for name, values in fit(matrix, Split.for_fitting(split.rows, split.labels, 3), classifier).items()
    }
    return [
        moves.counts(Path((), ((0, ADD),)), [1, 2], ADD),
        moves.counts(Path((0, 1, 2), ((0, DROP),)), [1, 2], DROP),
        moves.predictions(Path((0, 1, 2), ((0, DROP),))),
        NATIVE[classifier.name].class_scores(model, matrix).argmax(axis=1),
    ]


def repacked_sweep(device):
    """Wide enough that dead columns are dropped, in both forms of the inverse."""
    widths, everything = (1, 1, *[4] * 11), tuple(range(13))
    forward, backward = Path(everything[2:]), Path(everything, tuple((group, DROP) for group in everything[2:]))
    jobs = (12, forward, ADD), (12, backward, DROP), (60, backward, DROP)
    return [
        Scorer(*_problem(device, widths, n_rows), Classifier()).counts(path, [0, 1], sign)
        for n_rows, path, sign in jobs
    ]


def tuning_grid(device):
    matrix, split = _problem(device, (2,), 18)
    workspace = RbfSvm(FoldBatch(matrix, split, range(1)), Classifier("svm-rbf"), (0,))
    return [workspace.batch.tally(each) for each in workspace.predict_grid(np.array([0.5, 4.0]), np.array([0.1, 1.0]))]


def long_solve(device):
    """Long enough to shrink, with a cache that is too small for all rows."""
    x, labels = blobs(2, 64, 3, 2, separation=0.5)
    matrix, classifier = Matrix.of(type(device)(1, 200_000), x), Classifier("svm", cost=300.0)
    model = fit(matrix, Split.for_fitting(np.arange(64), labels, 2), classifier)
    return [model["weights"], model["bias"]]


def selector(method, device):
    x, labels = blobs(2, 24, 4, 3)
    x[:, 1] = x[:, 1] > np.median(x[:, 1])
    return list(rank_columns(method, device, device.put(x), labels, np.arange(24), [2])[0])


CASES = {
    **{f"features-{profile}": partial(features, profile) for profile in ("none", "consensus", "mean")},
    "shared-words": shared_words,
    **{name: partial(scorer, Classifier(name)) for name in CLASSIFIERS},
    "library-engine": partial(scorer, Classifier("nb", "sklearn")),
    "repacked-sweep": repacked_sweep,
    "tuning-grid": tuning_grid,
    "svm-long-solve": long_solve,
    **{method: partial(selector, method) for method in METHODS},
}


def assert_matches_cpu(name, device, cpu):
    # The SVM works in single precision, and stops at a tolerance of 1e-3.
    tolerance = 2e-2 if name.startswith("svm") else 1e-9
    for ours, theirs in zip(CASES[name](device), CASES[name](cpu), strict=True):
        on_host = ours if isinstance(ours, np.ndarray) else device.get(ours)
        np.testing.assert_allclose(
            on_host, theirs, rtol=0 if theirs.dtype.kind == "i" else tolerance, atol=tolerance / 100, err_msg=name
        )
