"""Cross-validate one fixed set of features."""

from collections.abc import Sequence
from typing import Any

from gpu_mdsfs.dataset import Dataset
from gpu_mdsfs.evaluation.bootstrap import Bootstrap
from gpu_mdsfs.evaluation.design import FoldOptions
from gpu_mdsfs.evaluation.fitting import GRID, cross_predict
from gpu_mdsfs.evaluation.metrics import summarise
from gpu_mdsfs.features.options import FeatureOptions
from gpu_mdsfs.hardware import Compute, one_blas_thread
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.data import ReadOptions
from gpu_mdsfs.running.progress import Reporter
from gpu_mdsfs.scoring.classifier import Classifier
from gpu_mdsfs.scoring.scorer import extent_of, workspace_type
from gpu_mdsfs.splitting import design_for
from gpu_mdsfs.studies.setup import open_device, provenance, settings_of


def evaluate(
    paths: Sequence[str],
    *,
    reading: ReadOptions,
    features: FeatureOptions,
    classifier: Classifier,
    folds: FoldOptions,
    compute: Compute,
    reporter: Reporter,
) -> tuple[dict[str, Any], list[list[Any]]]:
    """The result, and the table of out-of-fold predictions."""
    data = Dataset.read(paths, reading, features, Audit())
    design = design_for(data, folds, compute.threads)
    split = design.whole()
    n_fits = len(split.fold_sizes) * (10 * len(GRID) ** 2 if classifier.tune else len(data.widths))
    seconds = n_fits * workspace_type(classifier).seconds_per_candidate(extent_of(data.widths, split))
    device = open_device(compute, classifier, seconds, reporter)
    with one_blas_thread():
        matrix = data.recipe.compute(data.records, device)
        predicted, capped = cross_predict(matrix, split, classifier, design.clusters, design.seed)
    if capped:
        data.audit.warn("the SVM solver reached its limit of steps in some fits, so the score is approximate")
    bootstrap = Bootstrap(design.labels, design.clusters, {"own": predicted}, design.n_classes, design.seed)
    result = provenance(device, settings_of(reading, features, classifier, folds)) | {
        "n_sequences": len(matrix),
        "n_classes": len(data.classes),
        "n_columns": len(matrix.columns),
        "n_folds": len(split.fold_sizes),
        "classes": data.classes,
        **summarise(design.labels, predicted, data.classes),
        "interval": bootstrap.estimate("accuracy", "own")[1],
        "solver_capped": capped,
        "audit": data.audit.as_json(),
    }
    return result, data.prediction_table(design, predicted, design.folds, "fold")
