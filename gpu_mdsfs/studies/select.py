"""The main job: search, nested estimate, baselines, model and report."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gpu_mdsfs.dataset import Dataset
from gpu_mdsfs.errors import InputError
from gpu_mdsfs.evaluation.design import Design, FoldOptions
from gpu_mdsfs.evaluation.fitting import fit, tuned
from gpu_mdsfs.evaluation.nested import SelectionJobs, majority_predictions, nested_estimate, permutation_test, pooled
from gpu_mdsfs.evaluation.searching import load_kernels, search_bytes, search_extent, search_seconds
from gpu_mdsfs.evaluation.stability import describe_groups, stability
from gpu_mdsfs.evaluation.verdict import BASELINE_NAMES
from gpu_mdsfs.features.composition import Composition
from gpu_mdsfs.features.options import FeatureOptions
from gpu_mdsfs.features.recipe import Recipe
from gpu_mdsfs.hardware import Compute, one_blas_thread
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.data import ReadOptions
from gpu_mdsfs.matrix import Matrix
from gpu_mdsfs.model import Model
from gpu_mdsfs.report.selection import OUTPUTS, write_outputs
from gpu_mdsfs.running.folder import RunFolder
from gpu_mdsfs.running.jobs import Runner
from gpu_mdsfs.running.progress import Reporter
from gpu_mdsfs.scoring.batch import Split
from gpu_mdsfs.scoring.classifier import Classifier
from gpu_mdsfs.scoring.scorer import extent_of, folds_that_fit, workspace_type
from gpu_mdsfs.search.plan import SearchPlan
from gpu_mdsfs.splitting import design_for
from gpu_mdsfs.studies.holdout import Holdout
from gpu_mdsfs.studies.setup import announce, open_device, open_runner, provenance, settings_of
from gpu_mdsfs_kernels.devices import Device


@dataclass(frozen=True)
class Checks:
    permutations: int = 0
    test: str | None = None

    def __post_init__(self) -> None:
        if self.permutations < 0:
            raise InputError(f"--permutations must not be negative, as {self.permutations} is")


class Stopwatch:
    def __init__(self) -> None:
        self._started = time.perf_counter()
        self._seconds: dict[str, float] = {}

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self._seconds[stage] = time.perf_counter() - started

    def seconds(self) -> dict[str, float]:
        return self._seconds | {"total": time.perf_counter() - self._started}


def select(
    paths: Sequence[str],
    out: Path,
    *,
    reading: ReadOptions,
    features: FeatureOptions,
    classifier: Classifier,
    plan: SearchPlan,
    folds: FoldOptions,
    checks: Checks,
    compute: Compute,
    reporter: Reporter,
    force: bool = False,
    command: str = "",
) -> dict[str, Any]:
    """Write a run's folder, and give what is in its `result.json`."""
    timed, settings = Stopwatch(), settings_of(reading, features, classifier, plan, folds, checks)
    with RunFolder(out, OUTPUTS, force) as folder, one_blas_thread():
        with timed("read"):
            data = Dataset.read(paths, reading, features, Audit())
            plan.check(list(data.recipe.layout))
            design = design_for(data, folds, compute.threads)
            holdout = Holdout.read(checks.test, data, reading) if checks.test else None
        n_searches = 1 + design.n_outer + checks.permutations
        seconds = search_seconds(data.widths, design.whole(), classifier, plan)
        device = open_device(compute, classifier, seconds * n_searches, reporter)
        _require_memory(device, data.widths, design, classifier, plan)
        with timed("features"):
            matrix = data.recipe.compute(data.records, device)
            composition = None
            if data.has_sequences and design.n_outer:
                composition = device.get(Recipe((Composition(),)).compute(data.records, device).unpadded)
        jobs = SelectionJobs(design, classifier, plan, composition)
        n_bytes, n_groups = search_bytes(data.widths, design.whole(), classifier, plan), len(matrix.groups)
        reporter.say(f"{len(matrix):,} records in {len(data.classes):,} classes; {n_groups:,} groups of features")
        work = f"{n_searches:,} search(es) of {plan.n_subsets(n_groups):,} subsets"
        announce(reporter, device, work, n_bytes + matrix.values.nbytes, seconds * n_searches)
        needs = {"seconds": seconds, "n_bytes": n_bytes}

        with open_runner(folder, settings, data.identity(design), compute, device, reporter) as runner:
            load_kernels(matrix, classifier, plan)
            with timed("search"):
                (found,) = runner.map("Search", jobs, matrix, [("search",)])
            with timed("nested"):
                judged, predicted = _judge(runner, jobs, matrix, data, found, checks.permutations, needs)

        model = _fit_model(data, matrix, jobs, found["selected"], settings)
        found.pop("credit")
        sizes = {"n_sequences": len(data.records), "n_classes": len(data.classes), "classes": data.classes}
        result = provenance(device, settings | {"data": list(paths)}) | {"command": command} | sizes | found | judged
        result["test"], tested = holdout.score(model, data, device) if holdout else (None, None)
        result["tuned"] = model.settings.get("tuned")
        _flag_doubts(result, data.audit)
        result |= {"audit": data.audit.as_json(), "seconds": timed.seconds()}
        with folder.publishing() as staging:
            write_outputs(staging, result, data, design, predicted, model, tested)
    return result


def _require_memory(
    device: Device, widths: np.ndarray, design: Design, classifier: Classifier, plan: SearchPlan
) -> None:
    """Refuse now if the largest of the searches, or the baseline of all groups, would not fit."""
    splits = [design.whole(), *map(design.inner, range(min(design.n_outer, 10)))]
    extents = [search_extent(widths, split, plan) for split in splits]
    extents += [extent_of(widths, design.outer_split())] if design.n_outer else []
    largest = max(extents, key=workspace_type(classifier).bytes_per_fold)
    folds_that_fit(device, Matrix.size_of(len(design.labels), widths.sum()), classifier, largest)


def _judge(
    runner: Runner,
    jobs: SelectionJobs,
    matrix: Matrix,
    data: Dataset,
    found: dict[str, Any],
    n_permutations: int,
    needs: dict[str, Any],
) -> tuple[dict[str, Any], np.ndarray | None]:
    """The parts of the result that say how far to trust the search, and the nested predictions."""
    design = jobs.design
    outer = runner.map("Outer folds", jobs, matrix, [("outer", fold) for fold in range(design.n_outer)], **needs)
    shuffled = runner.map("Permutations", jobs, matrix, [("shuffle", k) for k in range(n_permutations)], **needs)
    test, credits = permutation_test(found["search_score"], shuffled), [each["credit"] for each in outer]
    judged: dict[str, Any] = dict.fromkeys(("nested", "baselines", "stability", "verdict"))
    judged |= {"permutations": test, "groups": describe_groups(matrix.groups, data.recipe.scales, credits)}
    if not outer:
        return judged, None
    names = ["length", "composition", "all_groups"] if data.has_sequences else ["all_groups"]
    answers = runner.map(
        "Baselines",
        jobs,
        matrix,
        [("baseline", name) for name in names],
        seconds=float("inf"),
        n_bytes=matrix.device.memory,
    )
    baselines = {"majority": majority_predictions(design)}
    baselines |= {name: np.array(answer["predictions"]) for name, answer in zip(names, answers, strict=True)}
    predicted = pooled(design, [each["predictions"] for each in outer])
    nested, verdict = nested_estimate(design, data.classes, jobs.plan.metric, predicted, baselines, test)
    nested["outer_folds"] = [{name: each[name] for name in ("selected", "search_score")} for each in outer]
    accuracies = {name: float((each == design.labels).mean()) for name, each in baselines.items()}
    return judged | {
        "nested": nested,
        "baselines": dict.fromkeys(BASELINE_NAMES) | accuracies,
        "stability": stability(matrix.groups, credits),
        "verdict": verdict,
        "solver_capped": any(each["solver_capped"] for each in (found, *outer, *answers)),
    }, predicted


def _fit_model(
    data: Dataset, matrix: Matrix, jobs: SelectionJobs, selected: list[str], settings: dict[str, Any]
) -> Model:
    design, chosen = jobs.design, matrix.named(selected)
    training = Split.for_fitting(np.arange(len(matrix)), design.labels, design.n_classes)
    classifier = tuned(chosen, training, jobs.classifier, design.clusters, design.seed)
    if jobs.classifier.tune:
        settings = settings | {"tuned": {"C": classifier.cost, "gamma": classifier.gamma}}
    parameters = fit(chosen, training, classifier)
    return Model(data.recipe.narrowed(selected), selected, data.classes, classifier.name, parameters, settings)


def _flag_doubts(result: dict[str, Any], audit: Audit) -> None:
    for name in result["selected"]:
        if residue := result["groups"][name]["dominant_residue"]:
            audit.warn(
                f"one residue, {residue}, dominates the selected scale {name}, which may only mark where it occurs"
            )
    if result["solver_capped"]:
        audit.warn("the SVM solver reached its limit of steps in some fits, so their scores are approximate")
