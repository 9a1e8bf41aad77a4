"""One library model for each subset and fold, many at a time: scikit-learn, cuML, or the user's estimator."""

from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from importlib.util import find_spec
from itertools import combinations, product
from typing import Any, Self

import numpy as np

from gpu_mdsfs.errors import InputError
from gpu_mdsfs.hardware import one_blas_thread
from gpu_mdsfs.scoring.batch import inverse_or_zero
from gpu_mdsfs.scoring.bayes import VARIANCE_SMOOTHING
from gpu_mdsfs.scoring.classifier import Classifier
from gpu_mdsfs.scoring.workspace import Extent, Workspace
from gpu_mdsfs_kernels.lanes import Array


def require_engine(engine: str) -> None:
    if engine == "cuml" and not find_spec("cuml"):
        raise InputError(
            "--engine cuml needs cuML; in a clone, run: pip install '.[cuml]' (CUDA 13), "
            "or pip install '.[cuda12]' cuml-cu12"
        )


class RidgeCovariance:
    """The covariance estimator that makes scikit-learn's LDA the same as this project's."""

    def __init__(self, ridge: float) -> None:
        self.ridge = ridge

    def fit(self, x: np.ndarray) -> Self:
        centred = x - x.mean(axis=0)
        self.covariance_ = centred.T @ centred / len(x) + self.ridge * np.eye(x.shape[1])
        return self


def library_model(classifier: Classifier, n_rows: int, n_columns: int) -> Any:
    """For columns that are already scaled. cuML mirrors scikit-learn's module and argument names."""
    if classifier.name == "lda":
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        return LinearDiscriminantAnalysis(solver="lsqr", covariance_estimator=RidgeCovariance(classifier.ridge))
    if classifier.name == "nb":
        return import_module(f"{classifier.engine}.naive_bayes").GaussianNB(var_smoothing=VARIANCE_SMOOTHING)
    if classifier.name == "knn":
        neighbours = import_module(f"{classifier.engine}.neighbors")
        return neighbours.KNeighborsClassifier(n_neighbors=min(classifier.neighbours, n_rows))
    kernel = "linear" if classifier.name == "svm" else "rbf"
    gamma = classifier.gamma or 1 / n_columns
    return import_module(f"{classifier.engine}.svm").SVC(kernel=kernel, C=classifier.cost, gamma=gamma, tol=1e-3)


class LibraryFits(Workspace):
    """Scales each fold's columns on the device, and hands cuML its arrays without a copy to the host."""

    def _prepare(self) -> None:
        moments, on_device = self.batch.moments(), self.classifier.engine == "cuml"
        spread = moments.high - moments.low if self.classifier.name == "svm" else self.xp.sqrt(moments.variance)
        self._centre, self._scale = moments.mean, inverse_or_zero(self.xp, spread)
        if self.classifier.estimator is None:
            # Loads the library, so that its thread pools are there to be limited.
            library_model(self.classifier, 1, 1)
        self._hand_over = (lambda array: array) if on_device else self.device.get

    def _fit_and_predict(self, subset: set[int], fold: int) -> Array:
        batch, put, classifier = self.batch, self.device.put, self.classifier
        columns, trains = put(self.matrix.columns_of(self.matrix.by_name(subset))), batch.folds != fold
        # Libraries expect classes numbered without gaps.
        present, labels = np.unique(batch.split.labels[trains], return_inverse=True)
        parts = [self.matrix.values[put(batch.split.rows[rows])[:, None], columns] for rows in (trains, ~trains)]
        if classifier.estimator is None:
            parts = [(part - self._centre[fold, columns]) * self._scale[fold, columns] for part in parts]
        if len(present) == 1 or not (classifier.estimator is not None or parts[0].any()):
            largest = np.bincount(labels).argmax() if classifier.priors == "empirical" else 0
            return self.xp.full(len(parts[1]), int(present[largest]))
        training, held_out = map(self._hand_over, parts)
        predicted = self._library_predictions(training, labels, held_out)
        return put(present)[put(predicted, np.int64)]

    def _library_predictions(self, training: Array, labels: np.ndarray, held_out: Array) -> Array:
        classifier, targets = self.classifier, self._hand_over(self.device.put(labels, np.int32))
        if classifier.estimator is not None:
            from sklearn.base import clone

            return clone(classifier.estimator).fit(training, targets).predict(held_out)
        if classifier.engine == "cuml" and classifier.name.startswith("svm"):
            return self._vote_by_pairs(training, labels, held_out)
        model = library_model(classifier, *training.shape).fit(training, targets)
        if classifier.priors == "uniform":
            # The `priors` argument would also reweight the covariance.
            log_priors = np.log(model.priors_)
            model.intercept_ -= log_priors if len(log_priors) > 2 else np.diff(log_priors)
        return model.predict(held_out)

    def _vote_by_pairs(self, training: Array, labels: np.ndarray, held_out: Array) -> Array:
        """cuML's own multiclass SVC goes through the host, and breaks tied votes by confidence."""
        put, n_classes = self.device.put, int(labels.max()) + 1
        votes = self.xp.zeros((n_classes, len(held_out)), dtype=np.int32)
        for a, b in combinations(range(n_classes), 2):
            rows = np.flatnonzero((labels == a) | (labels == b))
            model = library_model(self.classifier, *training.shape).fit(
                training[put(rows)], put(labels[rows] == b, np.int32)
            )
            for_b = put(model.predict(held_out), np.int32)
            votes[a] += 1 - for_b
            votes[b] += for_b
        return votes.argmax(axis=0)

    def predict(self, groups: np.ndarray, sign: int) -> Array:
        out = self.batch.new_predictions(len(groups))
        subsets = [(self.subset ^ {group}) - {len(self.matrix.groups)} for group in groups.tolist()]

        def fill(job: tuple[int, int]) -> None:
            predicted = self._fit_and_predict(subsets[job[0]], job[1])
            out[job[0], job[1], : len(predicted)] = predicted

        # OpenMP's limit belongs to each thread.
        pool = ThreadPoolExecutor(self.device.threads, initializer=one_blas_thread, initargs=("openmp",))
        try:
            with one_blas_thread():
                list(pool.map(fill, product(range(len(groups)), range(self.batch.n_folds))))
        finally:
            pool.shutdown(cancel_futures=True)
        return out

    def _move(self, group: int, sign: int) -> None:
        """Every fit starts from nothing."""

    @staticmethod
    def bytes_per_fold(extent: Extent) -> int:
        return 8 * (extent.columns * (4 * extent.classes + 8) + 4 * extent.rows * extent.subset_columns)

    @staticmethod
    def seconds_per_candidate(extent: Extent) -> float:
        return 3e-3 + 1e-7 * extent.rows * extent.subset_columns
