"""The study of Yi 2022: selectors × families × sizes, then a second round on the fused families."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from gpu_mdsfs.dataset import Dataset
from gpu_mdsfs.errors import InputError, require_known
from gpu_mdsfs.evaluation.design import Design, FoldOptions
from gpu_mdsfs.evaluation.fitting import cross_predict
from gpu_mdsfs.evaluation.folds import LEAVE_ONE_OUT
from gpu_mdsfs.features.options import FeatureOptions
from gpu_mdsfs.hardware import Compute, one_blas_thread
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.data import ReadOptions
from gpu_mdsfs.matrix import Matrix, starts_of
from gpu_mdsfs.report.comparison import FUSED, OUTPUTS, write_outputs
from gpu_mdsfs.running.folder import RunFolder
from gpu_mdsfs.running.jobs import Context, Key
from gpu_mdsfs.running.progress import Reporter
from gpu_mdsfs.scoring.batch import ALWAYS_TRAINS, Split
from gpu_mdsfs.scoring.classifier import Classifier
from gpu_mdsfs.selectors.methods import METHODS, rank_columns
from gpu_mdsfs.splitting import design_for
from gpu_mdsfs.studies.setup import announce, open_device, open_runner, provenance, settings_of

PAPER_FAMILIES = ("kmer", "rctd", "pseaac", "correlation", "order", "position", "go", "pssm")
_UNSELECTED = "none"


@dataclass(frozen=True)
class Comparison:
    methods: tuple[str, ...] = METHODS
    sizes: tuple[int, ...] = (10, 20, 30, 40, 50)
    protocol: str = "nested"

    def __post_init__(self) -> None:
        for method in self.methods:
            require_known("method", method, METHODS)
        require_known("protocol", self.protocol, ("nested", "paper"))
        if not self.sizes or min(self.sizes) < 1:
            raise InputError("--sizes must be whole numbers from 1 up")


@dataclass(frozen=True)
class _Jobs:
    """A key is a method and a fold. Under the paper's protocol the one fold is "all"."""

    design: Design
    classifier: Classifier
    sizes: tuple[int, ...]
    #: Each family's columns.
    families: dict[str, np.ndarray]

    def __call__(self, context: Context, key: Key) -> Any:
        (method, fold), matrix, design = key, context.matrix, self.design
        split = (
            design.whole()
            if fold == "all"
            else replace(design.whole(), folds=np.where(design.folds == fold, 0, ALWAYS_TRAINS))
        )
        if method == _UNSELECTED:
            whole = self.families | ({FUSED: np.arange(len(matrix.columns))} if len(self.families) > 1 else {})
            return {name: self._correct(matrix, split, columns) for name, columns in whole.items()}

        rows = np.flatnonzero(design.folds != fold) if fold != "all" else split.rows
        training, put = matrix.values[matrix.device.put(rows)], matrix.device.put

        def rank(pool: np.ndarray, sizes: Sequence[int]) -> list[np.ndarray]:
            values, labels, clusters = (training.take(put(pool), axis=1), design.labels[rows], design.clusters[rows])
            return [
                pool[each.columns]
                for each in rank_columns(method, matrix.device, values, labels, clusters, sizes, seed=design.seed)
            ]

        chosen, seconds = {}, {}
        for name, pool in self.families.items():
            started = time.perf_counter()
            chosen[name] = rank(pool, self.sizes)
            seconds[name] = time.perf_counter() - started
            context.advance(1 / (len(self.families) + len(self.sizes)))
        if len(self.families) > 1:
            pools = [np.sort(np.concatenate(tops)) for tops in zip(*chosen.values(), strict=True)]
            chosen[FUSED] = [rank(pool, [size])[0] for pool, size in zip(pools, self.sizes, strict=True)]
        correct = {name: [self._correct(matrix, split, columns) for columns in tops] for name, tops in chosen.items()}
        fused = [[int(np.isin(top, pool).sum()) for pool in self.families.values()] for top in chosen.get(FUSED, [])]
        return {"correct": correct, "seconds": seconds, "fused": fused}

    def _correct(self, matrix: Matrix, split: Split, columns: np.ndarray) -> int:
        values = matrix.values.take(matrix.device.put(np.sort(columns)), axis=1)
        subset = Matrix.of(matrix.device, values, {"columns": [""] * len(columns)})
        return int(
            (
                cross_predict(subset, split, self.classifier, self.design.clusters, self.design.seed)[0] == split.labels
            ).sum()
        )


def default_families(reading: ReadOptions, audit: Audit) -> str:
    lacking = [name for name, path in (("go", reading.go), ("pssm", reading.pssm)) if not path]
    for name in lacking:
        audit.note(f"The {name} family is left out, for lack of --{name}")
    return ",".join(name for name in PAPER_FAMILIES if name not in lacking)


def _tabulate(answers: dict[Key, Any], jobs: _Jobs, methods: Sequence[str], folds: Sequence[Any]) -> dict[str, Any]:
    n_rows, names = len(jobs.design.labels), list(answers[_UNSELECTED, folds[0]])
    unselected = {name: sum(answers[_UNSELECTED, fold][name] for fold in folds) / n_rows for name in names}
    cells, shares, seconds = [], [], []
    for method in methods:
        own = [answers[method, fold] for fold in folds]
        for name, (k, size) in product(names, enumerate(jobs.sizes)):
            accuracy = sum(each["correct"][name][k] for each in own) / n_rows
            cells.append(
                {
                    "method": method,
                    "family": name,
                    "size": size,
                    "accuracy": accuracy,
                    "change": accuracy - unselected[name],
                }
            )
        for size, counts in zip(jobs.sizes, np.sum([each["fused"] for each in own], axis=0), strict=False):
            shares += [
                {"method": method, "size": size, "family": name, "share": float(count / counts.sum())}
                for name, count in zip(jobs.families, counts, strict=True)
            ]
        # The median leaves out the one fold that had to load the kernels.
        seconds += [
            {"method": method, "family": name, "seconds": float(np.median([each["seconds"][name] for each in own]))}
            for name in jobs.families
        ]
    return {"all_columns": unselected, "cells": cells, "shares": shares, "seconds": seconds}


def compare(
    paths: Sequence[str],
    out: Path,
    *,
    reading: ReadOptions,
    features: FeatureOptions,
    classifier: Classifier,
    folds: FoldOptions,
    comparison: Comparison,
    compute: Compute,
    reporter: Reporter,
    force: bool = False,
    command: str = "",
) -> dict[str, Any]:
    """An empty `features.features` means all of the paper's families that there is input for."""
    audit, as_paper = Audit(), comparison.protocol == "paper"
    features = replace(features, features=features.features or default_families(reading, audit))
    folds = replace(folds, outer_folds=0)
    if as_paper:
        folds = replace(folds, folds=LEAVE_ONE_OUT, fold_file=None, clusters=folds.clusters or ("none",))
    settings = settings_of(reading, features, classifier, folds, comparison)
    with RunFolder(out, OUTPUTS, force) as folder, one_blas_thread():
        data = Dataset.read(paths, reading, features, audit)
        design = design_for(data, folds, compute.threads)
        edges = starts_of([sum(map(len, layout.values())) for layout in data.recipe.layouts])
        families = {family.name: np.arange(edges[k], edges[k + 1]) for k, family in enumerate(data.recipe.families)}
        fold_keys = ["all"] if as_paper else list(range(int(design.folds.max()) + 1))
        keys = list(product([_UNSELECTED, *comparison.methods], fold_keys))
        n_rows = len(data.records)
        n_rankings = len(comparison.methods) * len(fold_keys) * (len(families) + len(comparison.sizes))
        seconds = n_rankings * (0.05 + 4e-8 * n_rows**2)
        device = open_device(compute, classifier, seconds, reporter)
        matrix, jobs = (
            data.recipe.compute(data.records, device),
            _Jobs(design, classifier, comparison.sizes, families),
        )
        n_bytes = 4 * matrix.values.nbytes + 24 * n_rows**2 + 64 * max(map(len, families.values())) ** 2
        announce(reporter, device, f"{n_rankings:,} selections on {n_rows:,} records", n_bytes, seconds)
        with open_runner(folder, settings, data.identity(design), compute, device, reporter) as runner:
            answers = dict(zip(keys, runner.map("Comparison", jobs, matrix, keys, n_bytes=n_bytes), strict=True))
        result = provenance(device, settings | {"data": list(paths)}) | {
            "command": command,
            "n_sequences": n_rows,
            "n_classes": len(data.classes),
            "optimistic": as_paper,
            "majority": float(np.bincount(design.labels).max() / n_rows),
            "columns": {name: len(columns) for name, columns in families.items()},
            **_tabulate(answers, jobs, comparison.methods, fold_keys),
            "audit": audit.as_json(),
        }
        with folder.publishing() as staging:
            write_outputs(staging, result)
    return result
