"""mlxtend's grouped search around scikit-learn models: run whole, or extrapolated from a spread of subsets."""

import time
import warnings
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from gpu_mdsfs.hardware import usable_cores
from gpu_mdsfs.scoring.batch import Split
from gpu_mdsfs.scoring.classifier import Classifier
from gpu_mdsfs.scoring.library import library_model
from gpu_mdsfs.search.plan import SearchPlan

WIDTH = 20


class Gram(TransformerMixin, BaseEstimator):
    def fit(self, x: np.ndarray, y: Any = None) -> Self:
        self.training_ = x
        return self

    def transform(self, x: np.ndarray) -> np.ndarray:
        return x @ self.training_.T


def models(classifier: str) -> dict[str, Any]:
    """The plain model first. Intel's extension has no LDA and no naive Bayes."""
    scaler = MinMaxScaler() if classifier == "svm" else StandardScaler()
    found = {"scikit-learn": make_pipeline(scaler, library_model(Classifier(classifier, "sklearn"), 5, 1))}
    if classifier == "svm":
        found["precomputed kernel"] = make_pipeline(scaler, Gram(), SVC(kernel="precomputed"))
        if find_spec("sklearnex"):
            from sklearnex.svm import SVC as IntelSVC

            found["intelex"] = make_pipeline(scaler, IntelSVC(kernel="linear", n_jobs=1))
    return found


def whole_search(model: Any, x: np.ndarray, split: Split, plan: SearchPlan) -> float:
    from mlxtend.feature_selection import SequentialFeatureSelector

    groups = np.arange(x.shape[1]).reshape(-1, WIDTH).tolist()
    size, folds = plan.largest(len(groups)) if plan.forward else 1, list(PredefinedSplit(split.folds).split())
    selector = SequentialFeatureSelector(
        model, size, plan.forward, cv=folds, n_jobs=usable_cores(), feature_groups=groups
    )
    started = time.perf_counter()
    selector.fit(x, split.labels)
    return time.perf_counter() - started


def _score(model: Any, x: np.ndarray, labels: np.ndarray, folds: list[Any]) -> None:
    with warnings.catch_warnings(action="ignore"):
        cross_val_score(model, x, labels, cv=folds, error_score="raise")


class SubsetTimes:
    """Seconds for one subset by its size, from the call that mlxtend makes, on every core at once."""

    def __init__(self, model: Any, x: np.ndarray, split: Split, largest: int, n_folds: int = 10) -> None:
        self._n_groups, rng = x.shape[1] // WIDTH, np.random.default_rng(0)
        self._sizes, self._seconds = np.unique(np.linspace(1, largest, 5).round().astype(int)), []
        folds, cores = list(PredefinedSplit(split.folds).split()), usable_cores()
        with Parallel(cores) as parallel:

            def timed(size: int, count: int, some_folds: list[Any]) -> float:
                subsets = (rng.choice(self._n_groups, size, replace=False) for _ in range(count))
                columns = [(WIDTH * subset[:, None] + np.arange(WIDTH)).ravel() for subset in subsets]
                started = time.perf_counter()
                parallel(delayed(_score)(model, x[:, each], split.labels, some_folds) for each in columns)
                return (time.perf_counter() - started) / count * len(folds) / len(some_folds)

            timed(1, 2 * cores, folds[:1])
            for size in self._sizes:
                first = timed(size, cores, folds[:n_folds])
                # Quick fits need a longer queue, or the pool's own delay would count against the peer.
                rounds = min(8, int(0.6 / (first * cores)))
                self._seconds.append(timed(size, rounds * cores, folds) if rounds > 1 else first)

    def search(self, plan: SearchPlan) -> float:
        total = self._n_groups
        sizes = np.arange(1, plan.largest(total) + 1)
        counts = total - sizes + 1 if plan.forward else np.where(sizes == total, 1, sizes + 1)
        return float(counts @ np.interp(sizes, self._sizes, self._seconds))
