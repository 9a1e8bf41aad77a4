"""What a classifier provides in order to be searched with, stored and used."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from gpu_mdsfs.matrix import Matrix
from gpu_mdsfs.scoring.batch import FoldBatch
from gpu_mdsfs.scoring.classifier import Classifier
from gpu_mdsfs.search.path import ADD
from gpu_mdsfs_kernels.lanes import Array

Parameters = dict[str, Array]


class Extent(NamedTuple):
    """The sizes from which memory and time are planned."""

    rows: int
    slots: int
    classes: int
    widths: np.ndarray
    #: The most columns that a subset will have.
    subset_columns: int
    adds: bool
    drops: bool

    @property
    def columns(self) -> int:
        return int(self.widths.sum()) + 16


class Workspace(ABC):
    """One classifier's state for one subset, over a batch of folds."""

    def __init__(self, batch: FoldBatch, classifier: Classifier, subset: tuple[int, ...]) -> None:
        self.batch, self.classifier, self.subset = batch, classifier, set(subset)
        self.matrix, self.device, self.xp = batch.matrix, batch.device, batch.device.xp
        self._prepare()

    @abstractmethod
    def _prepare(self) -> None: ...

    @property
    def capped(self) -> bool:
        """Whether a solver has stopped at its limit of steps."""
        return False

    @abstractmethod
    def predict(self, groups: np.ndarray, sign: int) -> Array:
        """[candidate, fold, slot]: held-out predictions after adding or dropping each group."""

    def predict_current(self) -> Array:
        return self.predict(np.array([len(self.matrix.groups)]), ADD)

    def apply(self, group: int, sign: int) -> None:
        self._move(group, sign)
        self.subset ^= {group}

    @abstractmethod
    def _move(self, group: int, sign: int) -> None:
        """Bring the state up to date. `subset` is still the parent's."""

    @staticmethod
    @abstractmethod
    def bytes_per_fold(extent: Extent) -> int: ...

    @staticmethod
    def bytes_per_candidate(extent: Extent) -> int:
        """Temporary memory for one candidate in one fold."""
        return 4 * extent.slots + 16 * extent.classes

    @staticmethod
    @abstractmethod
    def seconds_per_candidate(extent: Extent) -> float:
        """Roughly, for one fold on one core."""


class StorableWorkspace(Workspace):
    """One whose fitted model is plain arrays."""

    #: What `class_scores` gives.
    score_name = "probability"
    #: The axes of each of `parameters`: c classes, p pairs of them, d columns; other letters only agree.
    shapes: ClassVar[dict[str, str]]

    @abstractmethod
    def parameters(self) -> Parameters:
        """The first fold's fitted model, when the subset is the whole matrix."""

    @staticmethod
    @abstractmethod
    def class_scores(parameters: Parameters, matrix: Matrix) -> Array:
        """[row, class] under a fitted model. The prediction is the first class with the highest score."""


def softmax(xp: Array, scores: Array) -> Array:
    odds = xp.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
