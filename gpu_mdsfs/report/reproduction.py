"""The files of a `reproduce` run."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from gpu_mdsfs.io.output import write_json, write_table

OUTPUTS = ("result.json", "tables.tsv", "tables.md")
_COLUMNS = (
    "table",
    "dataset",
    "method",
    "pool",
    "classifier",
    "paper_scales",
    "paper",
    "scales",
    "ours",
    "difference",
    "nested",
)


def markdown_table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (headings, ["---"] * len(headings), *rows))


def _number(value: float | None, form: str, factor: int = 1) -> str:
    return "" if value is None else format(value * factor, form)


def _table(number: int, rows: list[dict[str, Any]]) -> str:
    """A column that is the same throughout goes into the heading, and an empty one is left out."""
    cells = {
        name: [str(row[name]).upper() if name == "dataset" else row[name] for row in rows] for name in _COLUMNS[1:5]
    }
    constant = {name: column[0] for name, column in cells.items() if len(set(column)) == 1 and name != "classifier"}
    cells |= {
        name: [_number(row[name], "+.1f" if name == "difference" else ".1f", 100) for row in rows]
        for name in ("paper", "ours", "difference", "nested")
    }
    if 3 < number < 16:
        cells |= {
            "paper's scales": [row["paper_scales"] for row in rows],
            "our scales": [row["scales"] for row in rows],
        }
    cells = {name: column for name, column in cells.items() if any(column) and name not in constant}
    title = ", ".join(str(value) for name, value in constant.items() if name != "pool")
    title = title.replace("fixed", "HPZXV").replace("best", "maximum accuracy")
    return f"### Table {number}: {title}\n\n{markdown_table(list(cells), zip(*cells.values(), strict=True))}"


def as_markdown(result: dict[str, Any]) -> str:
    parts = [
        "Accuracy in percent. For a search, `paper` and `ours` are the search's own scores, which are optimistic.\n"
    ]
    if "tg" in result["settings"]["datasets"]:
        origin = "the consensus of its profiles" if result["settings"]["pssm"] else "plain sequences, with no profiles"
        parts.append(f"TG is read from {origin}.\n")
    parts += [_table(number, list(rows)) for number, rows in groupby(result["rows"], lambda row: row["table"])]
    tests = [
        [name, *(_number(value, ".3f") for value in values.values())] for name, values in result["t_tests"].items()
    ]
    tests_text = (
        markdown_table(["classifier", "paper", "ours", "nested"], tests) if tests else "These need all three sets.\n"
    )
    parts.append(f"### One-sided paired t-tests: backward brute-5 against HPZXV\n\n{tests_text}")
    counts = [[symbol, each["paper"], each["ours"]] for symbol, each in result["recurrences"].items()]
    parts.append(
        f"### Recurring scales in the brute-5 subsets of all 30\n\n{markdown_table(['scale', 'paper', 'ours'], counts)}"
    )
    return "\n".join(parts)


def write_outputs(folder: Path, result: dict[str, Any]) -> None:
    write_table(folder / "tables.tsv", [_COLUMNS, *([row[name] for name in _COLUMNS] for row in result["rows"])])
    (folder / "tables.md").write_text(as_markdown(result), encoding="utf-8")
    write_json(folder / "result.json", result)
