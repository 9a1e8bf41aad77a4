"""Rank single columns with one of the selectors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpu_mdsfs.dataset import Dataset
from gpu_mdsfs.errors import require_known
from gpu_mdsfs.evaluation.design import FoldOptions
from gpu_mdsfs.features.options import FeatureOptions
from gpu_mdsfs.hardware import Compute, one_blas_thread
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.data import ReadOptions
from gpu_mdsfs.running.progress import Reporter
from gpu_mdsfs.scoring.classifier import Classifier
from gpu_mdsfs.selectors.methods import METHODS, rank_columns, selector_seconds
from gpu_mdsfs.splitting import Clustering
from gpu_mdsfs.studies.setup import open_device

_GA_SIZE = 50


def rank(
    paths: Sequence[str],
    method: str,
    top: int | None,
    *,
    reading: ReadOptions,
    features: FeatureOptions,
    classifier: Classifier,
    folds: FoldOptions,
    compute: Compute,
    reporter: Reporter,
    audit: Audit,
) -> list[list[Any]]:
    require_known("method", method, METHODS)
    data = Dataset.read(paths, reading, features, audit)
    n_rows, n_columns = len(data.records), int(data.widths.sum())
    if top is None and method == "ga":
        top = min(_GA_SIZE, max(1, n_columns // 2))
        audit.note(f"ga chooses a set and not an order; this one has {top} columns, which --top changes")
    device = open_device(compute, classifier, selector_seconds(n_rows, n_columns), reporter)
    groups = Clustering(data, folds.clusters, compute.threads).clusters if method == "sfs" else np.arange(n_rows)
    with one_blas_thread():
        matrix = data.recipe.compute(data.records, device)
        (found,) = rank_columns(
            method,
            device,
            matrix.unpadded,
            data.labels,
            groups,
            [top or n_columns],
            seed=folds.seed,
            classifier=classifier,
        )
    rows = zip(found.columns, found.scores.tolist(), strict=True)
    return [
        ["rank", "feature", "score"],
        *([k, matrix.columns[column], f"{score:.10g}"] for k, (column, score) in enumerate(rows, 1)),
    ]
