"""The families and selectors of Yi 2022 beside other packages. A peer that is not installed is skipped.

pip install --no-deps iFeatureOmegaCLI skfeature-chappers==1.1.0 skrebate fast-select
pip install biopython networkx pandas rdkit
"""

import contextlib
import io
import tempfile
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_selection import RFE
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.common import heading, letters, load, machine, parser, row, seconds, time_text
from gpu_mdsfs import RCTD, Autocorrelation, Correlation, Kmer, Order, PseAAC, RankSelector
from gpu_mdsfs.hardware import Compute
from gpu_mdsfs.matrix import Matrix
from gpu_mdsfs.selectors.histograms import equal_frequency_bins
from gpu_mdsfs.selectors.methods import METHODS
from gpu_mdsfs.selectors.sample import Sample

TOP = 50


def versus(title: str, ours: Callable[[], Any], peer: str, theirs: Callable[[], Any], warm: bool = False) -> None:
    ours()
    own = seconds(ours)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            if warm:
                theirs()
            other = seconds(theirs)
    except ImportError as error:
        return row(title, time_text(own), f"{peer}: {error}", "", "")
    row(title, time_text(own), peer, time_text(other), f"{other / own:,.1f}×")


def families(sequences: list[str], device: str) -> None:
    """iFeatureOmega's descriptors are the nearest that it has, with our lags and scales; its reading is not timed."""
    accessions = [scale.accession for scale in Autocorrelation().fit().recipe_.scales]
    lags = {"nlag": 10, "aaindex": "ARGP820103"}
    cases: dict[str, tuple[Any, dict[str, dict[str, Any]]]] = {
        "autocorrelation": (Autocorrelation(), {"AC": {"nlag": 20, "aaindex": ";".join(accessions)}}),
        "kmer": (Kmer(), {"AAC": {}, "DPC type 1": {}}),
        "rctd": (RCTD(), {"CTDC": {}, "CTDT": {}, "CTDD": {}}),
        "pseaac": (PseAAC(), {"PAAC": {"lambdaValue": 10}, "APAAC": {"lambdaValue": 10}}),
        "correlation": (Correlation(), {"NMBroto": lags, "Moran": lags, "Geary": lags}),
        "order": (Order(), {"SOCNumber": {"nlag": 10}, "QSOrder": {"nlag": 10}}),
    }
    with tempfile.TemporaryDirectory() as folder:
        readers: dict[int, Any] = {}

        def theirs(count: int, descriptors: dict[str, dict[str, Any]]) -> None:
            if count not in readers:
                (path := Path(folder) / "in.fasta").write_text(
                    "".join(f">s{k}\n{text}\n" for k, text in enumerate(sequences[:count]))
                )
                readers[count] = import_module("iFeatureOmegaCLI").iProtein(str(path))
            for name, settings in descriptors.items():
                readers[count]._iProtein__default_para_dict.setdefault(name, {}).update(settings)
                readers[count].get_descriptor(name)
                assert len(readers[count].encodings) == count, readers[count].error_msg

        for name, (family, descriptors) in cases.items():
            count = 100 if name == "autocorrelation" else len(sequences)
            with contextlib.suppress(ImportError):
                theirs(count, {})
            ours = partial(family.set_params(device=device).fit().transform, sequences[:count])
            versus(f"{name}, {count:,} sequences", ours, "iFeatureOmegaCLI", partial(theirs, count, descriptors))


def selectors(x: np.ndarray, y: np.ndarray, device: str) -> None:
    """The information peers are given columns that are already binned; our time includes binning."""
    sample = Sample(Matrix.of(Compute("cpu").open(), x), y, np.arange(len(y)))
    binned = np.ascontiguousarray(equal_frequency_bins(sample).T).astype(np.int32)

    def ours(method: str, top: int = TOP, rows: slice = slice(None), **settings: Any) -> Callable[[], Any]:
        return partial(RankSelector(method, top=top, device=device, **settings).fit, x[rows], y[rows])

    def skfeature(name: str) -> None:
        module = import_module(f"skfeature.function.information_theoretical_based.{name.upper()}")
        getattr(module, name)(binned, y, mode="index", n_selected_features=5)

    def fitted(module: str, name: str, values: np.ndarray, **settings: Any) -> Callable[[], Any]:
        return lambda: getattr(import_module(module), name)(**settings).fit(values, y)

    for method, name in (("maxrel", "mim"), ("mrmr", "mrmr"), ("mrmtr", "jmi"), ("cmim", "cmim"), ("cife", "cife")):
        versus(f"{method}, top 5", ours(method, 5), "skfeature-chappers", partial(skfeature, name))
    versus(
        "mrmr, top 50",
        ours("mrmr"),
        "fast-select",
        fitted("fast_select", "mRMR", binned, n_features_to_select=TOP, backend="cpu"),
        warm=True,
    )
    relief = {"n_features_to_select": TOP, "n_neighbors": 10, "n_jobs": -1}
    versus(
        "relieff",
        ours("relieff"),
        "fast-select",
        fitted("fast_select", "ReliefF", x, backend="cpu", **relief),
        warm=True,
    )
    versus("relieff", ours("relieff"), "skrebate", fitted("skrebate", "ReliefF", x, **relief))
    some = slice(600)
    rfe = partial(
        RFE(SVC(kernel="linear"), n_features_to_select=1).fit, StandardScaler().fit_transform(x[some]), y[some]
    )
    versus(
        "svm-rfe, 600 rows, one column a round",
        ours("svm-rfe", rows=some, halve_above=x.shape[1]),
        "scikit-learn RFE",
        rfe,
    )
    heading(["method, top 50", "ours"])
    for method in METHODS:
        ours(method, 2, slice(100))()
        row(method, time_text(seconds(ours(method))))


def main() -> None:
    given = parser(__doc__).parse_args()
    data = load("solubility" if given.data else "example", given.data)
    sequences = [letters(record) for record in data.records]
    print(f"{machine()}; device {given.device}; selectors on {len(sequences):,} rows of 420 k-mers")
    heading(["job", "ours", "peer", "its time", "ratio"])
    families([text for text in sequences if len(text) > 25 and "X" not in text], given.device)
    selectors(Kmer().fit_transform(sequences), data.labels, given.device)


if __name__ == "__main__":
    main()
