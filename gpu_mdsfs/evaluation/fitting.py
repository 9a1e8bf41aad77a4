"""Cross-validate or fit one fixed set of features, tuning on training rows where that is asked for."""

from dataclasses import replace

import numpy as np

from gpu_mdsfs.evaluation.folds import assign_folds
from gpu_mdsfs.matrix import Matrix
from gpu_mdsfs.scoring.batch import ALWAYS_TRAINS, FoldBatch, Split
from gpu_mdsfs.scoring.classifier import Classifier
from gpu_mdsfs.scoring.scorer import NATIVE, Scorer, extent_of, folds_that_fit
from gpu_mdsfs.scoring.svm import RbfSvm
from gpu_mdsfs.scoring.workspace import Parameters
from gpu_mdsfs.search.path import Path

GRID = 2.0 ** np.arange(-10, 11)
_TUNING_FOLDS = 10


def _everything(matrix: Matrix) -> tuple[int, ...]:
    return tuple(range(len(matrix.groups)))


def tuned(matrix: Matrix, training: Split, classifier: Classifier, clusters: np.ndarray, seed: int) -> Classifier:
    """The C and γ with the most right predictions in inner folds; the least C, then the least γ, on a tie."""
    if not classifier.tune:
        return classifier
    split = replace(training, folds=assign_folds(training.labels, clusters[training.rows], _TUNING_FOLDS, seed))
    if len(split.fold_sizes) < 2:
        return replace(classifier, tune=False)

    def grid_counts(workspace: RbfSvm) -> np.ndarray:
        counts = [workspace.batch.tally(each)[:, 0].sum(axis=1) for each in workspace.predict_grid(GRID, GRID)]
        return matrix.device.get(workspace.xp.stack(counts))

    scorer = Scorer(matrix, split, replace(classifier, engine="native"))
    correct = np.sum(scorer.each_batch(Path(_everything(matrix)), grid_counts), axis=0)
    cost, gamma = np.unravel_index(correct.argmax(), correct.shape)
    return replace(classifier, tune=False, cost=float(GRID[cost]), gamma=float(GRID[gamma]))


def cross_predict(
    matrix: Matrix, split: Split, classifier: Classifier, clusters: np.ndarray, seed: int
) -> tuple[np.ndarray, bool]:
    """Each held-out row's class, and whether a solver stopped at its limit. `clusters` is over the matrix's rows."""
    if not classifier.tune:
        scorer = Scorer(matrix, split, classifier)
        return scorer.predictions(Path(_everything(matrix))), scorer.capped
    predicted, capped = np.full(len(split.rows), -1), False
    for fold in range(len(split.fold_sizes)):
        held = split.folds == fold
        training = Split.for_fitting(split.rows[~held], split.labels[~held], split.n_classes)
        settings = tuned(matrix, training, classifier, clusters, seed)
        own, stopped = cross_predict(
            matrix, replace(split, folds=np.where(held, 0, ALWAYS_TRAINS)), settings, clusters, seed
        )
        predicted[held], capped = own[held], capped or stopped
    return predicted, capped


def fit(matrix: Matrix, training: Split, classifier: Classifier) -> Parameters:
    """Always by the native engine, whose models are plain arrays."""
    classifier = replace(classifier, engine="native")
    folds_that_fit(matrix.device, matrix.values.nbytes, classifier, extent_of(matrix.widths[:-1], training))
    workspace = NATIVE[classifier.name](FoldBatch(matrix, training, range(1)), classifier, _everything(matrix))
    return {name: matrix.device.get(values) for name, values in workspace.parameters().items()}
