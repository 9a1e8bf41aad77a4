"""The figures of a `select` run."""

from typing import Any

import numpy as np

from gpu_mdsfs.evaluation.verdict import BASELINE_NAMES, METRIC_NAMES
from gpu_mdsfs.report.page import BLUE, GREY, ORANGE, shortened

_MOST_BARS = 25
_MOST_NAMED_CLASSES = 50
_MOST_NUMBERED_CLASSES = 12


def scores(figure: Any, result: dict[str, Any]) -> None:
    figure.set_size_inches(8.6, 3.6)
    axes, metric, nested = figure.subplots(), result["settings"]["metric"], result["nested"]
    factor = 1 if metric == "mcc" else 100
    sizes, values = zip(*((len(level["subset"]), factor * level["score"]) for level in result["levels"]), strict=True)
    axes.plot(sizes, values, color=GREY, marker="." if len(sizes) < 80 else "", label="search score (optimistic)")
    axes.plot(
        len(result["selected"]),
        factor * result["search_score"],
        "o",
        color="black",
        fillstyle="none",
        markersize=9,
        label="selected",
    )
    if nested:
        axes.axhspan(*(factor * end for end in nested["score_interval"]), color=BLUE, alpha=0.15, linewidth=0)
        axes.axhline(factor * nested["score"], color=BLUE, linewidth=2, label="nested, with 95% interval")
        styles = {
            "majority": (GREY, ":"),
            "length": ("#009e73", "-."),
            "composition": (ORANGE, "--"),
            "all_groups": ("#cc79a7", (0, (6, 2))),
        }
        for name, each in nested["comparisons"].items():
            axes.axhline(
                factor * each["score"],
                color=styles[name][0],
                linestyle=styles[name][1],
                linewidth=1.2,
                label=BASELINE_NAMES[name],
            )
    axes.set(xlabel="groups in the subset", ylabel=METRIC_NAMES[metric] + ("" if factor == 1 else " (%)"))
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    figure.legend(loc="outside right center")


def stability(figure: Any, result: dict[str, Any]) -> None:
    names = [name for name, share in result["stability"].items() if share][:_MOST_BARS]
    figure.set_size_inches(8.6, 1 + 0.19 * len(names))
    axes, places = figure.subplots(), range(len(names))
    if any(result["groups"][name]["twins"] for name in names):
        axes.barh(
            places,
            [100 * result["groups"][name]["pooled_stability"] for name in names],
            color=BLUE,
            alpha=0.25,
            label="it or a twin",
        )
    axes.barh(places, [100 * result["stability"][name] for name in names], color=BLUE, label="the group itself")
    axes.set_yticks(
        places, [shortened(f"{name}: {result['groups'][name]['description']}".removesuffix(": "), 48) for name in names]
    )
    axes.set(xlim=(0, 100), ylim=(len(names) - 0.4, -0.6), xlabel="outer folds that selected it (%)")
    figure.legend(loc="outside right center")


def confusion(figure: Any, result: dict[str, Any]) -> None:
    counts, names = np.array(result["nested"]["confusion"]), result["classes"]
    side = min(7.4, 2.6 + 0.16 * len(names))
    figure.set_size_inches(side + 1.2, side)
    axes, shares = figure.subplots(), 100 * counts / counts.sum(axis=1, keepdims=True)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, interpolation="none")
    figure.colorbar(image, label="share of the true class (%)", shrink=0.7)
    step = -(-len(names) // _MOST_NAMED_CLASSES)
    ticks, labels = range(0, len(names), step), [shortened(name, 18) for name in names[::step]]
    axes.set_xticks(ticks, labels, rotation=90 if len(names) > 3 else 0)
    axes.set_yticks(ticks, labels)
    axes.set(xlabel="nested prediction" + (f" (one class in {step} is named)" if step > 1 else ""), ylabel="true class")
    axes.spines[:].set_visible(True)
    if len(names) <= _MOST_NUMBERED_CLASSES:
        for (row, column), count in np.ndenumerate(counts):
            axes.text(
                column, row, count, ha="center", va="center", color="white" if shares[row, column] > 60 else "black"
            )


def permutations(figure: Any, result: dict[str, Any]) -> None:
    figure.set_size_inches(8.6, 2.4)
    axes = figure.subplots()
    axes.hist(result["permutations"]["scores"], bins=20, color=GREY, label="shuffled labels")
    axes.axvline(result["search_score"], color=BLUE, linewidth=2, label="true labels")
    axes.set(xlabel="search score (optimistic)", ylabel="searches")
    figure.legend(loc="outside right center")
