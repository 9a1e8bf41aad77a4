"""Results that other programs computed on real data."""

import json

import numpy as np
import pytest

from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.scales import find_scales
from gpu_mdsfs.residues import LETTERS
from tests.samples import FROZEN, read_tsv


def on_reference_folds(shared, name):
    return shared / f"folds/{name}.fasta", "--fold-file", shared / f"reference/{name}.folds.tsv"


@pytest.mark.parametrize("name", ["DD", "TG", "EDD"])
def test_counts(cli, shared, name):
    rows = [row for row in read_tsv(shared / "reference/counts.tsv") if row["dataset"] == name]
    assert len(rows) == 6
    for row in rows:
        result = json.loads(
            cli(
                "evaluate",
                *on_reference_folds(shared, name),
                "--scales",
                row["scales"],
                "--classifier",
                row["classifier"],
                "--json",
            )
        )
        assert result["n_sequences"] == int(row["n"])
        assert abs(result["correct"] - int(row["correct"])) <= (
            max(2, 0.003 * int(row["n"])) if row["classifier"] == "svm" else 0
        )


@pytest.mark.parametrize("engine", ["native", "sklearn"])
@pytest.mark.parametrize("classifier", ["lda", "nb"])
@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_paths(select, shared, engine, classifier, direction):
    options = "--engine", engine, "--classifier", classifier, "--direction", direction, "--outer-folds", 0
    result = select(*on_reference_folds(shared, "DD"), "--scales", "H,P,Z,X,V,S,C,K,B,F", *options)
    rows = [
        row
        for row in read_tsv(shared / "reference/DD.paths.tsv")
        if (row["classifier"], row["direction"]) == (classifier, direction)
    ]
    assert [(",".join(level["subset"]), str(level["correct"])) for level in result["levels"]] == [
        (row["subset"], row["correct"]) for row in rows
    ]


@pytest.mark.parametrize("classifier", ["nb-weka", "svm"])
@pytest.mark.parametrize("scales", ["H,P,Z,X,V", "paper30"])
def test_predictions_agree_with_wekas(cli, shared, tmp_path, classifier, scales):
    cli(
        "evaluate",
        *on_reference_folds(shared, "DD"),
        "--scales",
        scales,
        "--classifier",
        classifier,
        "--predictions",
        tmp_path / "ours.tsv",
    )
    # With five scales WEKA's solver stops short of the optimum, and libsvm too agrees with it on only 97.7%.
    least = 0.975 if (classifier, scales) == ("svm", "H,P,Z,X,V") else 0.99
    theirs = json.loads((FROZEN / "weka_predictions.json").read_text())[f"{classifier} {scales}"].split()
    assert (
        np.mean(
            [row["prediction"] == label for row, label in zip(read_tsv(tmp_path / "ours.tsv"), theirs, strict=True)]
        )
        >= least
    )


def test_the_papers_scales_are_its_table(shared):
    table = [
        (row["symbol"], tuple(float(row[letter]) for letter in LETTERS))
        for row in read_tsv(shared / "scales/paper30.tsv")
    ]
    assert [(scale.name, scale.values) for scale in find_scales("paper30", Audit())] == table


def test_aaindex544_is_release_9_1_but_for_one_corrected_value(shared):
    ours, theirs = (find_scales(name, Audit()) for name in ("aaindex544", str(shared / "scales/aaindex1_r9.1")))
    assert [a.name for a, b in zip(ours, theirs, strict=True) if (a.name, a.values) != (b.name, b.values)] == [
        "MONM990201"
    ]
