"""Selectors for `Pipeline` and `GridSearchCV`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import check_cv
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from gpu_mdsfs.errors import InputError
from gpu_mdsfs.evaluation.folds import LEAVE_ONE_OUT, assign_folds
from gpu_mdsfs.evaluation.homology import connect, identical_links, repeated_row_links
from gpu_mdsfs.evaluation.searching import run_search, search_seconds
from gpu_mdsfs.hardware import Compute, one_blas_thread
from gpu_mdsfs.io.numbers import LARGEST
from gpu_mdsfs.matrix import Matrix
from gpu_mdsfs.scoring.batch import ALWAYS_TRAINS, Split
from gpu_mdsfs.scoring.classifier import Classifier
from gpu_mdsfs.scoring.library import require_engine
from gpu_mdsfs.search.plan import SearchPlan
from gpu_mdsfs.selectors.methods import rank_columns, selector_seconds
from gpu_mdsfs_kernels.devices import Device


def _on_gpu(array: Any) -> bool:
    return hasattr(array, "__cuda_array_interface__")


def _on_host(array: Any) -> Any:
    return array.get() if _on_gpu(array) else array


class _Selector(SelectorMixin, BaseEstimator):
    device: str
    threads: int | None

    def _validated(self, X: Any, y: Any) -> tuple[Any, np.ndarray]:
        """CuPy input stays on its device."""
        if _on_gpu(X):
            X, y = validate_data(self, X, y, skip_check_array=True)
            y = column_or_1d(_on_host(y))
            check_consistent_length(X, y)
        else:
            X, y = validate_data(self, X, _on_host(y), dtype=np.float64, ensure_min_samples=2)
        if X.ndim != 2 or not max(X.max(), -X.min()) <= LARGEST:
            raise InputError(f"X must be a matrix of finite numbers within ±{LARGEST:g}")
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("at least two classes are needed, and y has one class")
        return X, labels

    def _open(self, X: Any, cpu_seconds: float, memory: str | None = None) -> tuple[Device, Any]:
        device = Compute(self.device, self.threads, memory).open(float("inf") if _on_gpu(X) else cpu_seconds)
        return device, X if device.name == "cuda" else _on_host(X)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def transform(self, X: Any) -> Any:
        if not _on_gpu(X):
            return super().transform(X)
        columns = self.get_support(indices=True)
        return validate_data(self, X, skip_check_array=True, reset=False)[:, columns.tolist()]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _row_hashes(values: np.ndarray) -> np.ndarray:
    """[row, 2]: one hash that ignores the order of the columns, and one that does not."""
    bits = np.ascontiguousarray(values + 0.0, dtype=float).view(np.uint64)
    for _ in range(2):
        bits ^= bits >> np.uint64(31)
        bits *= np.uint64(0x9E3779B97F4A7C15)
    return np.stack([bits.sum(axis=1), bits @ np.arange(1, 2 * bits.shape[1], 2, dtype=np.uint64)], axis=1)


def _clusters(X: Any, labels: np.ndarray, groups: Any) -> tuple[np.ndarray, np.ndarray]:
    """An order of the rows that depends on their values alone, and their clusters in that order."""
    step = 1 + (1 << 16) // X.shape[1]
    hashes = np.concatenate([_row_hashes(_on_host(X[first : first + step])) for first in range(0, len(X), step)])
    order = np.lexsort((hashes[:, 1], labels, hashes[:, 0]))
    links = [repeated_row_links(map(tuple, hashes[order].tolist()), len(order))]
    if groups is not None:
        check_consistent_length(labels, groups)
        links.append(identical_links(np.asarray(_on_host(groups))[order].tolist()))
    return order, connect(len(order), *links)


class MDSFS(_Selector):
    """Select whole groups of columns by a forward or backward search.

    `classifier` is a name or any scikit-learn classifier. `feature_groups` is a list of lists of column
    numbers, a mapping of names to such lists, or a number of consecutive columns in each group; by default
    each column is a group. `cv` is a number of folds, "loo", each row's fold, or a scikit-learn splitter.
    The other parameters are the options of `gpu-mdsfs select`.

    After `fit`: `selected_` and `ranking_` name groups (by position, if `feature_groups` has no names),
    `levels_` is the search's path, and `support_` marks the selected columns. `search_score_` is
    optimistic; cross-validate a pipeline that holds this selector for an accuracy.
    """

    def __init__(
        self,
        classifier: Any = "lda",
        *,
        direction: str = "forward",
        feature_groups: Any = None,
        cv: Any = 10,
        device: str = "auto",
        max_size: int | str | None = 30,
        size: int | None = None,
        metric: str = "accuracy",
        ties: int = 1,
        keep: Sequence[Any] = (),
        floating: bool = False,
        ridge: float = 0.1,
        priors: str = "empirical",
        neighbours: int = 5,
        engine: str = "native",
        threads: int | None = None,
        memory: str | None = None,
        random_state: int = 0,
    ) -> None:
        self.classifier = classifier
        self.direction = direction
        self.feature_groups = feature_groups
        self.cv = cv
        self.device = device
        self.max_size = max_size
        self.size = size
        self.metric = metric
        self.ties = ties
        self.keep = keep
        self.floating = floating
        self.ridge = ridge
        self.priors = priors
        self.neighbours = neighbours
        self.engine = engine
        self.threads = threads
        self.memory = memory
        self.random_state = random_state

    def _groups(self, n_columns: int) -> dict[Any, list[int]]:
        given: Any = 1 if self.feature_groups is None else self.feature_groups
        if isinstance(given, Integral):
            if int(given) < 1 or n_columns % int(given):
                raise InputError(f"{n_columns} columns cannot be cut into groups of {given}")
            given = np.arange(n_columns).reshape(-1, int(given)).tolist()
        numbers = {name: k for k, name in enumerate(getattr(self, "feature_names_in_", ()))}
        pairs = given.items() if isinstance(given, Mapping) else enumerate(given)
        groups = {name: [numbers.get(column, column) for column in columns] for name, columns in pairs}
        used = [column for columns in groups.values() for column in columns]
        if (
            not groups
            or not all(groups.values())
            or len(set(used)) < len(used)
            or not set(used) <= set(range(n_columns))
        ):
            raise InputError(
                f"feature_groups must be non-empty lists of columns from 0 to {n_columns - 1}, with none twice"
            )
        return groups

    def _split(self, X: Any, labels: np.ndarray, groups: Any) -> Split:
        order, clusters = _clusters(X, labels, groups)
        if isinstance(self.cv, Integral | str):
            if self.cv != LEAVE_ONE_OUT and (isinstance(self.cv, str) or int(self.cv) < 2):
                raise InputError(f"cv must be at least 2, or 'loo'; not {self.cv!r}")
            folds = assign_folds(labels[order], clusters, self.cv, self.random_state)  # type: ignore[arg-type]
        else:
            folds = self._given_folds(labels, groups)[order]
        if np.bincount(folds[folds >= 0]).max() == len(folds):
            raise InputError("all rows are in one fold or one cluster, so none is left to train on")
        return Split(order, labels[order], folds, len(self.classes_))

    def _given_folds(self, labels: np.ndarray, groups: Any) -> np.ndarray:
        cv = self.cv if hasattr(self.cv, "split") else list(_on_host(self.cv))
        if isinstance(cv, list) and np.isscalar(cv[0]):
            check_consistent_length(labels, cv)
            return np.unique(cv, return_inverse=True)[1]
        folds = np.full(len(labels), ALWAYS_TRAINS)
        for fold, (training, held_out) in enumerate(check_cv(cv).split(labels[:, None], labels, groups)):
            if (folds[held_out] >= 0).any() or len(training) + len(held_out) != len(labels):
                raise InputError("cv must hold each row out at most once, and train on all the other rows")
            folds[held_out] = fold
        return folds

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rows with the same value in `groups` share a fold, as identical rows do."""
        X, labels = self._validated(X, y)
        columns, split = self._groups(X.shape[1]), self._split(X, labels, groups)
        # The search breaks ties by name, which for numbers must mean by value.
        texts = {key: key if isinstance(key, str) else f"{key:09}" for key in columns}
        keys = {text: key for key, text in texts.items()}
        classifier = Classifier(engine=self.engine, ridge=self.ridge, neighbours=self.neighbours)
        named = {"name": self.classifier} if isinstance(self.classifier, str) else {"estimator": self.classifier}
        classifier = replace(classifier, priors=self.priors, **named)
        require_engine(self.engine)
        keep = tuple(texts.get(key, str(key)) for key in self.keep)
        max_size = None if self.max_size in ("all", None) else int(self.max_size or 0)
        plan = SearchPlan(self.direction, max_size, self.size, self.ties, keep, self.floating, self.metric)

        seconds = search_seconds(np.array([len(each) for each in columns.values()]), split, classifier, plan)
        device, X = self._open(X, classifier.gain_from_gpu(seconds), self.memory)
        used = [int(column) for each in columns.values() for column in each]
        layout = {texts[key]: [str(column) for column in each] for key, each in columns.items()}
        with one_blas_thread():
            found = run_search(
                Matrix.of(device, X if used == list(range(X.shape[1])) else X[:, used], layout), split, classifier, plan
            )

        def as_keys(value: Any) -> Any:
            return (
                [keys[text] for text in value]
                if isinstance(value, list)
                else keys.get(value, value)
                if isinstance(value, str)
                else value
            )

        self.levels_ = [{name: as_keys(value) for name, value in level.items()} for level in found["levels"]]
        self.ranking_, self.selected_ = as_keys(found["ranking"]), as_keys(found["selected"])
        self.search_score_, self.device_ = found["search_score"], device.name
        self.support_ = np.isin(np.arange(X.shape[1]), [column for key in self.selected_ for column in columns[key]])
        return self


class RankSelector(_Selector):
    """Keep the `top` columns under one of the sixteen methods of `gpu-mdsfs rank`.

    After `fit`: `ranking_` holds their numbers, best first, and `scores_` their scores.
    """

    def __init__(
        self,
        method: str = "mrmr",
        *,
        top: int = 50,
        classifier: str = "lda",
        halve_above: int = 60,
        device: str = "auto",
        threads: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.method = method
        self.top = top
        self.classifier = classifier
        self.halve_above = halve_above
        self.device = device
        self.threads = threads
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` and `classifier` matter only to `sfs`, and `halve_above` only to SVM-RFE."""
        X, labels = self._validated(X, y)
        if self.top < 1 or self.halve_above < 1:
            raise InputError("top and halve_above must be at least 1")
        device, X = self._open(X, selector_seconds(*X.shape))
        clusters = np.arange(len(labels))
        if self.method == "sfs":
            order, clusters = _clusters(X, labels, groups)
            X, labels = X[order.tolist()], labels[order]
        settings = {
            "seed": self.random_state,
            "classifier": Classifier(self.classifier),
            "halve_above": self.halve_above,
        }
        with one_blas_thread():
            ((self.ranking_, self.scores_),) = rank_columns(
                self.method, device, device.put(X, float), labels, clusters, [self.top], **settings
            )
        self.support_ = np.isin(np.arange(X.shape[1]), self.ranking_)
        return self
