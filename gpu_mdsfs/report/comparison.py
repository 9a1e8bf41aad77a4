"""The files of a `compare` run."""

from pathlib import Path
from typing import Any

import numpy as np

from gpu_mdsfs.io.output import write_json, write_records
from gpu_mdsfs.report.page import Drawing, figure_files, write_page

FUSED = "fused"
_TABLES = {"comparison.tsv": "cells", "shares.tsv": "shares", "seconds.tsv": "seconds"}


def _grid(rows: list[dict[str, Any]], value: str, *axes: str) -> tuple[np.ndarray, list[list[Any]]]:
    """Rows that hold every combination of some keys, as an array; and the keys along each axis."""
    keys = [list(dict.fromkeys(row[axis] for row in rows)) for axis in axes]
    grid = np.empty([len(each) for each in keys])
    for row in rows:
        grid[tuple(each.index(row[axis]) for each, axis in zip(keys, axes, strict=True))] = row[value]
    return grid, keys


def _changes(figure: Any, result: dict[str, Any]) -> None:
    """The paper's Figure 1: a panel for each method, with bars by family and size."""
    changes, (methods, families, sizes) = _grid(result["cells"], "change", "method", "family", "size")
    n_across = min(4, len(methods))
    n_down = -(-len(methods) // n_across)
    figure.set_size_inches(10, 1.2 + 1.7 * n_down)
    panels, width = figure.subplots(n_down, n_across, sharey=True, squeeze=False).ravel(), 0.8 / len(sizes)
    for index, (axes, method, own) in enumerate(zip(panels, methods, changes, strict=False)):
        for k, size in enumerate(sizes):
            shade = 0.3 + 0.7 * (k + 1) / len(sizes)
            places = np.arange(len(families)) + (k + 0.5) * width - 0.4
            axes.bar(
                places, 100 * own[:, k], width, color=(0, 0.45, 0.7, shade), label=None if index else f"top {size}"
            )
        axes.axhline(0, color="black", linewidth=0.6)
        axes.set_xticks(
            range(len(families)), families if index >= len(methods) - n_across else [""] * len(families), rotation=90
        )
        axes.set_title(method, fontsize=9)
    for axes in panels[len(methods) :]:
        axes.remove()
    figure.supylabel("change in accuracy from all columns (points)", fontsize=9)
    figure.legend(loc="outside upper center", ncols=len(sizes))


def _shares(figure: Any, result: dict[str, Any]) -> None:
    """The paper's Figure 2: which families the fused top features come from."""
    shares, (sizes, methods, families) = _grid(result["shares"], "share", "size", "method", "family")
    figure.set_size_inches(10, 1.4 + 0.2 * len(methods))
    panels = figure.subplots(1, len(sizes), sharey=True, squeeze=False)[0]
    for index, (axes, size, own) in enumerate(zip(panels, sizes, 100 * shares, strict=True)):
        for k, family in enumerate(families):
            axes.barh(methods, own[:, k], left=own[:, :k].sum(axis=1), label=None if index else family)
        axes.set(title=f"top {size}", xlim=(0, 100), ylim=(len(methods) - 0.4, -0.6), xlabel="share (%)")
    figure.legend(loc="outside upper center", ncols=len(families))


_FIGURES: dict[str, tuple[Drawing, str]] = {"changes": (_changes, "cells"), "shares": (_shares, "shares")}
OUTPUTS = ("result.json", "report.html", *_TABLES, *figure_files(_FIGURES))


def winners(result: dict[str, Any]) -> list[list[str]]:
    """For each family: all columns, the method that is best on average over the sizes, and the best cell."""
    accuracy, (families, methods, sizes) = _grid(result["cells"], "accuracy", "family", "method", "size")
    rows = [["family", "columns", "all columns", "best method", "its mean accuracy", "best cell"]]
    for family, own in zip(families, accuracy, strict=True):
        best, (method, size) = own.mean(axis=1).argmax(), np.unravel_index(own.argmax(), own.shape)
        n_columns = result["columns"].get(family) or sum(result["columns"].values())
        cell = f"{own.max():.1%} ({methods[method]}, top {sizes[size]})"
        rows.append(
            [
                family,
                f"{n_columns:,}",
                f"{result['all_columns'][family]:.1%}",
                methods[best],
                f"{own[best].mean():.1%}",
                cell,
            ]
        )
    return rows


def caveat(result: dict[str, Any]) -> str:
    if result["optimistic"]:
        return (
            "Optimistic: as in the paper, features were selected on all rows before leave-one-out. "
            "Do not report these as accuracies."
        )
    return (
        "Selection was repeated inside every fold, so each cell is a fair estimate. "
        "The best of many cells is still a little optimistic."
    )


def write_outputs(folder: Path, result: dict[str, Any]) -> None:
    label = {"protocol": "paper (optimistic)" if result["optimistic"] else "nested"}
    for name, part in _TABLES.items():
        if result[part]:
            write_records(folder / name, [row | label for row in result[part]])
    seconds, (methods, families) = _grid(result["seconds"], "seconds", "method", "family")
    times = [
        ["method", *families],
        *([method, *(f"{value:.3f}" for value in own)] for method, own in zip(methods, seconds, strict=True)),
    ]
    drawings = {name: draw for name, (draw, needs) in _FIGURES.items() if result[needs]}
    write_page(folder, "comparison.html", result, drawings, winners=winners(result), times=times, caveat=caveat(result))
    write_json(folder / "result.json", result)
