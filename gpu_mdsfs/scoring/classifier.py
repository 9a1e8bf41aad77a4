"""A classifier's name and settings."""

from dataclasses import dataclass
from math import isfinite
from typing import Any

from gpu_mdsfs.errors import InputError, require_known

CLASSIFIERS = ("lda", "nb", "svm", "nb-weka", "svm-rbf", "knn")
ENGINES = ("native", "sklearn", "cuml")


@dataclass(frozen=True)
class Classifier:
    name: str = "lda"
    engine: str = "native"
    ridge: float = 0.1
    priors: str = "empirical"
    neighbours: int = 5
    tune: bool = False
    cost: float = 1.0
    #: None means 1 / columns.
    gamma: float | None = None
    #: Any scikit-learn classifier, fitted in place of the named one.
    estimator: Any = None

    def __post_init__(self) -> None:
        require_known("classifier", self.name, CLASSIFIERS)
        require_known("engine", self.engine, ENGINES)
        require_known("priors", self.priors, ("empirical", "uniform"))
        if not (isfinite(self.ridge) and self.ridge >= 1e-6):
            raise InputError(f"--ridge must be at least 1e-6, not {self.ridge}")
        if self.neighbours < 1:
            raise InputError(f"--neighbours must be at least 1, not {self.neighbours}")
        if self.tune and self.name != "svm-rbf":
            raise InputError("--tune sets C and gamma, so it needs --classifier svm-rbf")
        if self.priors == "uniform" and self.name != "lda":
            raise InputError("--priors uniform needs --classifier lda")
        if self.name == "nb-weka" and self.engine != "native":
            raise InputError(f"{self.engine} has no counterpart of nb-weka; use --engine native")

    @property
    def from_library(self) -> bool:
        """cuML has no LDA, so that stays on this project's own code."""
        native = self.engine == "native" or (self.engine, self.name) == ("cuml", "lda")
        return self.estimator is not None or not native

    def gain_from_gpu(self, cpu_seconds: float) -> float:
        """The core-seconds that a GPU could save: none for scikit-learn, and all for cuML, which needs one."""
        if self.engine == "cuml":
            return float("inf")
        return 0.0 if self.from_library else cpu_seconds
