"""Which rows train and which are held out, for the search and for the nested estimate."""

from dataclasses import dataclass, replace

import numpy as np

from gpu_mdsfs.errors import InputError
from gpu_mdsfs.evaluation.folds import LEAVE_ONE_OUT, assign_folds, shuffle_labels
from gpu_mdsfs.scoring.batch import ALWAYS_TRAINS, Split

_OUTER, _INNER, _SHUFFLE = range(1, 4)


@dataclass(frozen=True)
class FoldOptions:
    folds: int | str = 10
    seed: int = 0
    fold_file: str | None = None
    #: None means 10, or the fold file's folds.
    outer_folds: int | str | None = None
    #: Any of `near`, `identical`, `none` and cluster files.
    clusters: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.folds != LEAVE_ONE_OUT and not (isinstance(self.folds, int) and self.folds >= 2):
            raise InputError(f"--folds must be at least 2, or loo; not {self.folds}")
        outer = self.outer_folds
        if outer not in (None, 0, LEAVE_ONE_OUT) and not (isinstance(outer, int) and outer >= 2):
            raise InputError(f"--outer-folds must be 0, at least 2, or loo; not {outer}")
        if self.fold_file and outer:
            raise InputError("--fold-file also gives the outer folds, so --outer-folds may only be 0")
        if self.seed < 0:
            raise InputError(f"--seed must not be negative, as {self.seed} is")


@dataclass(frozen=True)
class Design:
    labels: np.ndarray
    n_classes: int
    clusters: np.ndarray
    folds: np.ndarray
    outer: np.ndarray | None
    #: How many inner folds to build in an outer training set; None reuses the other outer folds.
    n_inner: int | str | None
    seed: int
    #: What a fold file called the folds.
    fold_names: list[str] | None = None

    @staticmethod
    def build(
        labels: np.ndarray, clusters: np.ndarray, options: FoldOptions, given: np.ndarray | None = None
    ) -> "Design":
        n_classes, seed, nested = int(labels.max()) + 1, options.seed, options.outer_folds != 0
        if given is not None:
            return Design(labels, n_classes, clusters, given, given if nested else None, None, seed)
        outer = assign_folds(labels, clusters, options.outer_folds or 10, [seed, _OUTER]) if nested else None
        return Design(
            labels, n_classes, clusters, assign_folds(labels, clusters, options.folds, seed), outer, options.folds, seed
        )

    @property
    def n_outer(self) -> int:
        return 0 if self.outer is None else int(self.outer.max()) + 1

    def _split(self, folds: np.ndarray) -> Split:
        return Split(np.arange(len(self.labels)), self.labels, folds, self.n_classes)

    def whole(self) -> Split:
        return self._split(self.folds)

    def outer_split(self, fold: int | None = None) -> Split:
        """Holding out each outer fold in turn, or only one."""
        assert self.outer is not None
        return self._split(self.outer if fold is None else np.where(self.outer == fold, 0, ALWAYS_TRAINS))

    def inner(self, fold: int) -> Split:
        """Cross-validation inside one outer training set."""
        assert self.outer is not None
        rows = np.flatnonzero(self.outer != fold)
        if self.n_inner is None:
            folds = np.unique(self.outer[rows], return_inverse=True)[1]
        else:
            folds = assign_folds(self.labels[rows], self.clusters[rows], self.n_inner, [self.seed, _INNER, fold])
        return Split(rows, self.labels[rows], folds, self.n_classes)

    def shuffled(self, number: int) -> Split:
        # A fold file may cut through a cluster, whose parts are then shuffled apart.
        parts = self.clusters * len(self.folds) + self.folds
        return replace(
            self.whole(), labels=shuffle_labels(self.labels, parts, self.folds, [self.seed, _SHUFFLE, number])
        )
