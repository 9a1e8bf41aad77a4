"""What a selector is given, and what it gives back."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gpu_mdsfs.matrix import Matrix
from gpu_mdsfs.scoring.batch import Split
from gpu_mdsfs.scoring.classifier import Classifier


class Ranking(NamedTuple):
    """Best first. What a score means depends on the method."""

    columns: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True)
class Sample:
    """Training rows only. Each column is a group and none is constant, and every class is present."""

    matrix: Matrix
    labels: np.ndarray
    clusters: np.ndarray
    seed: int = 0
    #: For `sfs`.
    classifier: Classifier = field(default_factory=Classifier)
    #: For SVM-RFE: half the columns go in each round down to this many, and then one at a time.
    halve_above: int = 60

    @property
    def n_columns(self) -> int:
        return len(self.matrix.columns)

    @property
    def split(self) -> Split:
        return Split.for_fitting(np.arange(len(self.labels)), self.labels, int(self.labels.max()) + 1)


def first_best(scores: np.ndarray) -> np.ndarray:
    """An order by descending score, in which scores that differ only by rounding go to the lower index."""
    return np.argsort(-scores.round(11), kind="stable")


def by_score(scores: np.ndarray, top: int) -> Ranking:
    order = first_best(scores)[:top]
    return Ranking(order, scores[order])
