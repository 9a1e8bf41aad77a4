"""The files of a `select` run, and the tables that its page and its terminal summary share."""

from pathlib import Path
from typing import Any

import numpy as np

from gpu_mdsfs.dataset import Dataset
from gpu_mdsfs.evaluation.design import Design
from gpu_mdsfs.evaluation.verdict import BASELINE_NAMES, METRIC_NAMES, score_text
from gpu_mdsfs.io.output import write_json, write_records, write_table
from gpu_mdsfs.model import FILE_NAME, Model
from gpu_mdsfs.report import selection_figures as figures
from gpu_mdsfs.report.page import Drawing, figure_files, write_page

# Each figure, and the part of the result that it needs.
_FIGURES: dict[str, tuple[Drawing, str]] = {
    "scores": (figures.scores, "levels"),
    "stability": (figures.stability, "stability"),
    "confusion": (figures.confusion, "nested"),
    "permutations": (figures.permutations, "permutations"),
}
_TABLES = ("ranking.tsv", "folds.tsv", "predictions.tsv", "test_predictions.tsv", "stability.tsv")
OUTPUTS = ("result.json", FILE_NAME, "report.html", *_TABLES, *figure_files(_FIGURES))


def _interval(ends: list[float]) -> str:
    return "95% interval {:.1%} to {:.1%}".format(*ends)


def score_rows(result: dict[str, Any]) -> list[list[str]]:
    """What was measured, its value, and a remark."""
    metric, nested, test, shuffles = (
        result["settings"]["metric"],
        result["nested"],
        result["test"],
        result["permutations"],
    )
    rows = []
    if nested:
        rows.append(
            ["Nested accuracy", f"{nested['accuracy']:.1%}", f"{_interval(nested['interval'])}; the figure to report"]
        )
        rows.append(["Nested balanced accuracy", f"{nested['balanced_accuracy']:.1%}", ""])
        rows.append(["Nested MCC", f"{nested['mcc']:.3f}", ""])
        for name, each in nested["comparisons"].items():
            factor, form = (1, "+.3f") if metric == "mcc" else (100, "+.1f")
            lead, low, high = (format(factor * value, form) for value in (each["lead"], *each["interval"]))
            remark = f"selection changes {METRIC_NAMES[metric]} by {lead} ({low} to {high})"
            rows.append([f"Baseline: {BASELINE_NAMES[name]}", score_text(metric, each["score"]), remark])
    rows.append(
        [
            "Search score",
            score_text(metric, result["search_score"]),
            "optimistic: the best of many tries on the same rows",
        ]
    )
    if shuffles:
        rows.append(
            ["Permutation p-value", f"{shuffles['p_value']:.3g}", f"{shuffles['n']} searches on shuffled labels"]
        )
    if test:
        remark = (
            f"{_interval(test['interval'])}; of its {test['n_sequences']:,} sequences "
            f"{test['identical_to_training']:,} also occur in training, "
            f"and {test['near_identical_to_training']:,} nearly do"
        )
        if test["accuracy_without_those"] not in (None, test["accuracy"]):
            remark += f"; {test['accuracy_without_those']:.1%} without those"
        rows.append(["Hold-out accuracy", f"{test['accuracy']:.1%}", remark])
    return rows


def ranked_groups(result: dict[str, Any]) -> list[dict[str, Any]]:
    """`search_score` is that of the best subset with as many groups as the rank."""
    by_size, selected = {len(level["subset"]): level for level in result["levels"]}, set(result["selected"])
    return [
        {
            "rank": rank,
            "group": name,
            "selected": "yes" if name in selected else "no",
            "search_score_optimistic": by_size[rank]["score"] if rank in by_size else None,
            "stability": result["stability"] and result["stability"][name],
            **result["groups"][name],
        }
        for rank, name in enumerate(result["ranking"], 1)
    ]


def _recalls(result: dict[str, Any]) -> list[dict[str, Any]]:
    counts = np.array(result["nested"]["confusion"])
    mistakes = counts - np.diag(counts.diagonal())
    return [
        {
            "name": name,
            "size": counts[k].sum(),
            "recall": result["nested"]["recall"][name],
            "mistaken": f"{result['classes'][mistakes[k].argmax()]} ({mistakes[k].max()})" if mistakes[k].any() else "",
        }
        for k, name in enumerate(result["classes"])
    ]


def write_outputs(
    folder: Path,
    result: dict[str, Any],
    data: Dataset,
    design: Design,
    predicted: np.ndarray | None,
    model: Model,
    tested: list[list[Any]] | None,
) -> None:
    ranking = ranked_groups(result)
    write_records(folder / "ranking.tsv", ranking)
    write_table(folder / "folds.tsv", [["id", "fold"], *data.fold_table(design, design.folds)])
    if predicted is not None and design.outer is not None:
        write_table(folder / "predictions.tsv", data.prediction_table(design, predicted, design.outer, "outer_fold"))
        stable = [
            {"group": name, "stability": share, **result["groups"][name]} for name, share in result["stability"].items()
        ]
        write_records(folder / "stability.tsv", stable)
    if tested:
        write_table(folder / "test_predictions.tsv", tested)
    model.save(folder / FILE_NAME)
    drawings = {name: draw for name, (draw, needs) in _FIGURES.items() if result[needs]}
    recalls = _recalls(result) if result["nested"] else []
    values = {"scores": score_rows(result), "ranking": ranking, "recalls": recalls, "score_text": score_text}
    write_page(folder, "selection.html", result, drawings, **values)
    write_json(folder / "result.json", result)
