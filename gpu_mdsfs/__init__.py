"""Multi-dimensional successive feature selection for protein sequences, on CPU and GPU."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Loaded on first use, so that the command line starts without scikit-learn or Numba.
_HOMES = {
    "errors": ["InputError"],
    "estimators.selectors": ["MDSFS", "RankSelector"],
    "estimators.families": [
        "Autocorrelation",
        "Composition",
        "Correlation",
        "GeneOntology",
        "Kmer",
        "Order",
        "PSSM",
        "Position",
        "PseAAC",
        "RCTD",
    ],
    "model": ["Model"],
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
