"""Tables 3 to 18 of Sharma 2013 under the paper's own protocol, beside its figures."""

import csv
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from gpu_mdsfs.dataset import Dataset
from gpu_mdsfs.errors import require_known
from gpu_mdsfs.evaluation.design import Design, FoldOptions
from gpu_mdsfs.evaluation.nested import SelectionJobs, pooled
from gpu_mdsfs.evaluation.searching import search_bytes, search_seconds
from gpu_mdsfs.features.options import FeatureOptions
from gpu_mdsfs.hardware import Compute, one_blas_thread
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.data import PUBLISHED, ReadOptions
from gpu_mdsfs.matrix import Matrix
from gpu_mdsfs.report.reproduction import OUTPUTS, write_outputs
from gpu_mdsfs.running.folder import RunFolder
from gpu_mdsfs.running.jobs import Context, Key, Runner
from gpu_mdsfs.running.progress import Reporter
from gpu_mdsfs.scoring.batch import Split
from gpu_mdsfs.scoring.classifier import Classifier
from gpu_mdsfs.search.plan import SearchPlan
from gpu_mdsfs.splitting import design_for
from gpu_mdsfs.studies.setup import announce, open_device, open_runner, provenance, settings_of
from gpu_mdsfs_kernels.devices import Device

CLASSIFIERS = {"lda": Classifier("lda", priors="uniform"), "svm": Classifier("svm"), "nb-weka": Classifier("nb-weka")}
POOLS, DIRECTIONS = (10, 15, 30), ("backward", "forward")
_BRUTE_SIZE, _RANDOM_DRAWS = 5, 20
# From the paper's text. Its p-values are one-sided: a two-sided test of its own tables gives twice as much.
_PAPER_P_VALUES = {"lda": 0.029, "svm": 0.003, "nb-weka": 0.004}
_PAPER_FAVOURITES = "JBTFM"


@dataclass(frozen=True)
class Protocol:
    datasets: tuple[str, ...] = PUBLISHED
    classifiers: tuple[str, ...] = tuple(CLASSIFIERS)
    ties: int = 4
    seed: int = 0
    #: Also the number of inner folds; 0 leaves the nested figures out.
    outer_folds: int = 0
    pssm: str | None = None

    def __post_init__(self) -> None:
        for name in self.datasets:
            require_known("data set", name, PUBLISHED)
        for name in self.classifiers:
            require_known("classifier of the paper", name, CLASSIFIERS)
        SearchPlan(ties=self.ties)
        FoldOptions(seed=self.seed, outer_folds=self.outer_folds)


@dataclass(frozen=True)
class _Jobs:
    """Keys are (set, classifier, "fixed" or "random"), and (set, classifier, direction, pool, outer fold or "all")."""

    plain: Design
    nested: Design
    ties: int

    def __call__(self, context: Context, key: Key) -> Any:
        matrix, classifier = context.matrix, CLASSIFIERS[key[1]]
        if key[2] in ("fixed", "random"):
            return self._control(matrix, classifier, key[2])
        direction, pool, fold = key[2:]
        context = Context(matrix.take(range(pool)), context.journal, context.advance)
        jobs = SelectionJobs(self.nested, classifier, SearchPlan(direction, ties=self.ties))
        found = jobs.search(context, self.plain.whole() if fold == "all" else self.nested.inner(fold), jobs.plan)
        wanted = {"brute-5": _BRUTE_SIZE, "best": len(found["selected"])}
        levels = {
            name: next(level for level in found["levels"] if len(level["subset"]) == size)
            for name, size in wanted.items()
        }
        if fold != "all":
            split = self.nested.outer_split(fold)
            return {
                name: jobs.predict(matrix.named(level["subset"]), split)["predictions"]
                for name, level in levels.items()
            }
        rank = found["ranking"].index
        return {name: ["".join(sorted(level["subset"], key=rank)), level["score"]] for name, level in levels.items()}

    def _control(self, matrix: Matrix, classifier: Classifier, kind: str) -> dict[str, Any]:
        """HPZXV, or the mean of random subsets. Its `nested` figure is on the searches' outer folds."""
        rng, jobs = np.random.default_rng(self.plain.seed), SelectionJobs(self.plain, classifier, SearchPlan())
        draws = [rng.choice(len(matrix.groups), _BRUTE_SIZE, replace=False).tolist() for _ in range(_RANDOM_DRAWS)]
        subsets = draws if kind == "random" else [list(range(_BRUTE_SIZE))]

        def accuracy(split: Split) -> float:
            guesses = [jobs.predict(matrix.take(subset), split)["predictions"] for subset in subsets]
            return float(np.mean(guesses == split.labels))

        nested = accuracy(self.nested.outer_split()) if self.nested.n_outer else None
        return {"scales": "" if kind == "random" else "HPZXV", "ours": accuracy(self.plain.whole()), "nested": nested}


def _read(name: str, protocol: Protocol, reporter: Reporter) -> Dataset:
    profiles = protocol.pssm if name == "tg" else None
    if name == "tg" and not profiles:
        reporter.say(
            "TG has no profiles here, so its plain sequences are used. The paper used PSI-BLAST's: give --pssm."
        )
    return Dataset.read(
        [name], ReadOptions(pssm=profiles), FeatureOptions(profile="consensus" if profiles else "none"), Audit()
    )


def _measure(
    name: str, data: Dataset, jobs: _Jobs, protocol: Protocol, runner: Runner, device: Device
) -> dict[Key, dict[str, Any]]:
    """Our figures by data set, classifier, method and pool."""
    matrix, ours = data.recipe.compute(data.records, device), {}
    folds = ["all", *range(jobs.nested.n_outer)]
    for classifier in protocol.classifiers:
        largest = data.widths, jobs.plain.whole(), CLASSIFIERS[classifier], SearchPlan()
        seconds, n_bytes = search_seconds(*largest), search_bytes(*largest) * protocol.ties
        controls: list[Key] = [(name, classifier, "fixed"), (name, classifier, "random")]
        keys = [*product([name], [classifier], DIRECTIONS, POOLS, folds), *controls]
        answers = dict(
            zip(
                keys,
                runner.map(f"{name.upper()}, {classifier}", jobs, matrix, keys, seconds=seconds, n_bytes=n_bytes),
                strict=True,
            )
        )
        ours[name, classifier, "fixed", _BRUTE_SIZE] = answers[controls[0]]
        ours[name, classifier, "random", POOLS[-1]] = answers[controls[1]]
        for direction, pool, criterion in product(DIRECTIONS, POOLS, ("brute-5", "best")):
            (scales, score), *outer = (answers[name, classifier, direction, pool, fold][criterion] for fold in folds)
            nested = float(np.mean(pooled(jobs.nested, outer) == data.labels)) if outer else None
            ours[name, classifier, f"{direction} {criterion}", pool] = {
                "scales": scales,
                "ours": score,
                "nested": nested,
            }
    return ours


def _beside_the_paper(ours: dict[Key, dict[str, Any]]) -> list[dict[str, Any]]:
    lines = (files("gpu_mdsfs") / "data/sharma2013.tsv").read_text().splitlines()
    rows = []
    for theirs in csv.DictReader(lines[1:], delimiter="\t"):
        key = theirs["dataset"], theirs["classifier"], theirs["method"], int(theirs["pool"])
        if key in ours:
            row: dict[str, Any] = {
                "table": int(theirs["table"]),
                **dict(zip(("dataset", "classifier", "method", "pool"), key, strict=True)),
            }
            row |= {
                "paper_scales": theirs["scales"],
                "paper": round(float(theirs["accuracy"]) / 100, 3),
                "nested": None,
            } | ours[key]
            rows.append(row | {"difference": row["ours"] - row["paper"]})
    return rows


def _t_tests(ours: dict[Key, dict[str, Any]], protocol: Protocol) -> dict[str, Any]:
    """Backward brute-5 against HPZXV, paired over the three sets."""
    from scipy.stats import ttest_rel

    def p_value(classifier: str, figure: str) -> float | None:
        selected = [ours[name, classifier, "backward brute-5", POOLS[-1]][figure] for name in PUBLISHED]
        fixed = [ours[name, classifier, "fixed", _BRUTE_SIZE][figure] for name in PUBLISHED]
        return None if None in selected else float(ttest_rel(selected, fixed, alternative="greater").pvalue)

    classifiers = protocol.classifiers if set(protocol.datasets) == set(PUBLISHED) else ()
    return {
        name: {"paper": _PAPER_P_VALUES[name], "ours": p_value(name, "ours"), "nested": p_value(name, "nested")}
        for name in classifiers
    }


def _recurrences(rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """How often each scale is in a brute-5 subset of the whole pool, among the searches that were run."""
    chosen = [
        row for row in rows if row["method"].endswith("brute-5") and row["pool"] == POOLS[-1] and row["paper_scales"]
    ]
    theirs, ours = (Counter("".join(row[column] for row in chosen)) for column in ("paper_scales", "scales"))
    symbols = dict.fromkeys([*_PAPER_FAVOURITES, *(symbol for symbol, _ in ours.most_common(5))])
    return {symbol: {"paper": theirs[symbol], "ours": ours[symbol]} for symbol in symbols}


def reproduce(
    out: Path, protocol: Protocol, compute: Compute, reporter: Reporter, force: bool = False
) -> dict[str, Any]:
    settings, unclustered = settings_of(protocol), ("none",)
    with RunFolder(out, OUTPUTS, force) as folder, one_blas_thread():
        sets, identity = {}, dict[str, Any]()
        for name in protocol.datasets:
            data = _read(name, protocol, reporter)
            plain = design_for(data, FoldOptions(seed=protocol.seed, outer_folds=0, clusters=unclustered))
            nested = design_for(
                data, FoldOptions(protocol.outer_folds or 10, protocol.seed, outer_folds=protocol.outer_folds)
            )
            sets[name] = data, _Jobs(plain, nested, protocol.ties)
            identity |= {f"{part} of {name}": value for part, value in data.identity(plain).items()}
        searches = [
            (data.widths[:pool], split, CLASSIFIERS[name], SearchPlan(direction))
            for data, jobs in sets.values()
            for split in (jobs.plain.whole(), *map(jobs.nested.inner, range(jobs.nested.n_outer)))
            for name, pool, direction in product(protocol.classifiers, POOLS, DIRECTIONS)
        ]
        seconds, n_bytes = (
            sum(search_seconds(*each) for each in searches),
            max(search_bytes(*each) for each in searches),
        )
        device = open_device(compute, Classifier(), seconds, reporter)
        announce(reporter, device, f"{len(searches)} searches, and more where subsets tie", n_bytes, seconds)
        ours: dict[Key, dict[str, Any]] = {}
        with open_runner(folder, settings, identity, compute, device, reporter) as runner:
            for name, (data, jobs) in sets.items():
                ours |= _measure(name, data, jobs, protocol, runner, device)
        rows = _beside_the_paper(ours)
        result = provenance(device, settings) | {
            "rows": rows,
            "t_tests": _t_tests(ours, protocol),
            "recurrences": _recurrences(rows),
        }
        with folder.publishing() as staging:
            write_outputs(staging, result)
    return result
