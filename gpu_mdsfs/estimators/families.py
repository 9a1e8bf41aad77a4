"""Transformers from sequences to features, one for each family."""

import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from gpu_mdsfs.features.options import FeatureOptions as Defaults
from gpu_mdsfs.features.recipe import Recipe
from gpu_mdsfs.hardware import Compute, one_blas_thread
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.data import ReadOptions
from gpu_mdsfs.io.letters import records_of
from gpu_mdsfs.matrix import starts_of
from gpu_mdsfs.records import Record


@dataclass(repr=False, eq=False)
class _Transformer(TransformerMixin, BaseEstimator):
    """Takes strings in a list, an array or one column; or a mapping or Series of id to sequence.

    After `fit`, `feature_groups_` maps each group's name to its column numbers, for `MDSFS`. With
    `device="cuda"` the output is a CuPy array; otherwise it is NumPy's.
    """

    _: KW_ONLY
    device: str = "auto"
    threads: int | None = None

    _family: ClassVar[str]
    #: The option behind each parameter whose name differs.
    _options: ClassVar[dict[str, str]] = {}

    def _records(self, X: Any, recipe: Recipe) -> list[Record]:
        reading, audit = ReadOptions(pssm=getattr(self, "pssm", None), go=getattr(self, "go", None)), Audit()
        return list(recipe.attach(records_of(X, audit), reading, audit))

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Only `GeneOntology` learns from `X`."""
        given = {self._options.get(name, name): value for name, value in self.get_params().items()}
        given = {name: value for name, value in given.items() if name in vars(Defaults())}
        audit = Audit()
        recipe = Recipe.build(Defaults(features=self._family, **given), (), audit)
        for text in audit.warnings:
            warnings.warn(text, stacklevel=2)
        self.recipe_ = recipe.fitted(self._records(X, recipe)) if self._family == "go" else recipe
        starts = starts_of([len(columns) for columns in self.recipe_.layout.values()]).tolist()
        self.feature_groups_ = {
            name: list(range(starts[k], starts[k + 1])) for k, name in enumerate(self.recipe_.layout)
        }
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        records = self._records(X, self.recipe_)
        residues = sum(len(record.sequence) for record in records)
        device = Compute(self.device, self.threads).open(self.recipe_.seconds(residues))
        with one_blas_thread():
            values = self.recipe_.compute(records, device).unpadded
        return values if self.device == "cuda" else device.get(values)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self.recipe_.columns, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, True, False
        return tags


@dataclass(repr=False, eq=False)
class Autocorrelation(_Transformer):
    """Lags 1 to `lags` of each scale. With `profile` ("consensus" or "mean"), `pssm` is a folder of profiles."""

    _family = "autocorrelation"
    scales: str | Sequence[str] = Defaults.scales
    lags: int = Defaults.lags
    profile: str = Defaults.profile
    pssm: str | None = None


@dataclass(repr=False, eq=False)
class Composition(_Transformer):
    """The 20 residue shares and the log of the length."""

    _family = "composition"


@dataclass(repr=False, eq=False)
class _OverAlphabet(_Transformer):
    _: KW_ONLY
    alphabet: str = Defaults.alphabet

    _options: ClassVar = {"lags": "order_lags"}


@dataclass(repr=False, eq=False)
class Kmer(_OverAlphabet):
    """Shares of the words of 1 to `k` letters."""

    _family = "kmer"
    _options: ClassVar = {"k": "kmer"}
    k: int = Defaults.kmer


@dataclass(repr=False, eq=False)
class PseAAC(_OverAlphabet):
    """Pseudo amino-acid composition; `kind` is "1", "2" or "both"."""

    _family = "pseaac"
    _options: ClassVar = _OverAlphabet._options | {"scales": "pseaac_scales", "kind": "pseaac_type"}
    scales: str | Sequence[str] = Defaults.pseaac_scales
    lags: int = Defaults.order_lags
    kind: str = Defaults.pseaac_type


@dataclass(repr=False, eq=False)
class Correlation(_OverAlphabet):
    """Moreau-Broto, Moran and Geary autocorrelation."""

    _family = "correlation"
    _options: ClassVar = _OverAlphabet._options | {"scales": "correlation_scales"}
    scales: str | Sequence[str] = Defaults.correlation_scales
    lags: int = Defaults.order_lags


@dataclass(repr=False, eq=False)
class RCTD(_OverAlphabet):
    """Composition, transition and distribution."""

    _family = "rctd"


@dataclass(repr=False, eq=False)
class Order(_OverAlphabet):
    """Coupling numbers and quasi-sequence order."""

    _family = "order"
    lags: int = Defaults.order_lags


@dataclass(repr=False, eq=False)
class Position(_OverAlphabet):
    """How evenly each letter is spaced."""

    _family = "position"


@dataclass(repr=False, eq=False)
class GeneOntology(_Transformer):
    """A column for each term that the file `go` gives to the ids seen in `fit`."""

    _family = "go"
    go: str | None = None


@dataclass(repr=False, eq=False)
class PSSM(_OverAlphabet):
    """Composition, bigrams and autocovariance of the profiles in the folder `pssm`."""

    _family = "pssm"
    _options: ClassVar = _OverAlphabet._options | {"squash": "pssm_transform"}
    pssm: str | None = None
    lags: int = Defaults.order_lags
    squash: str = Defaults.pssm_transform
