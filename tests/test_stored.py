"""What users keep must open in every later release. The files in data/format1 are never rewritten."""

import json
import shutil

import numpy as np
import pytest

from gpu_mdsfs import InputError, Model
from gpu_mdsfs.scoring.classifier import CLASSIFIERS
from tests.samples import FROZEN, SMALL, damaged, proteins

FORMAT_1 = FROZEN / "format1"
SEQUENCES = [text for _, _, text in proteins(5, seed=9)]


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_models_of_format_1_predict_as_they_did(classifier):
    expected = json.loads((FORMAT_1 / "scores.json").read_text())[classifier]
    np.testing.assert_allclose(
        Model.load(FORMAT_1 / f"{classifier}.npz").predict_scores(expected["sequences"]), expected["scores"], atol=1e-9
    )


def test_a_checkpoint_of_format_1_continues(cli, select, tmp_path):
    shutil.copytree(FORMAT_1 / "checkpoint", tmp_path / "run/checkpoint")
    words = FORMAT_1 / "proteins.fasta", *SMALL, "--outer-folds", 3
    continued = select(*words)
    assert "Continuing" in cli.stderr
    assert "Search: done" not in cli.stderr
    assert continued["nested"] == select(*words, out="fresh")["nested"]


def rewritten(tmp_path, description=None, **arrays):
    with np.load(FORMAT_1 / "nb.npz") as archive:
        text = json.dumps(json.loads(archive["description"].tobytes()) | (description or {}))
        np.savez(tmp_path / "model.npz", **{**archive, "description": np.frombuffer(text.encode(), np.uint8), **arrays})
    return tmp_path


def test_a_newer_model_asks_for_an_upgrade(tmp_path):
    with pytest.raises(InputError, match=r"newer release \(model format 2\)"):
        Model.load(rewritten(tmp_path, {"format_version": 2}))


class Payload:
    def __reduce__(self):
        return pytest.fail, ("the pickle ran",)


@pytest.mark.parametrize(
    "change",
    [
        {"means": np.array([Payload()])},
        {"means": np.zeros((1, 3, 1))},
        {"description": {"classes": ["a"]}},
        {"description": {"features": [{"family": "os"}]}},
    ],
)
def test_an_altered_model_is_refused_and_runs_nothing(tmp_path, change):
    with pytest.raises(InputError, match="damaged, or is not a gpu-mdsfs model"):
        Model.load(rewritten(tmp_path, **change))


def test_foreign_files_are_refused(tmp_path, fasta):
    np.savez(tmp_path / "features.npz", X=np.ones(3))
    for path, message in (
        (tmp_path / "features.npz", "not a gpu-mdsfs model"),
        (fasta, "not a gpu-mdsfs model"),
        (tmp_path, "no model at"),
    ):
        with pytest.raises(InputError, match=message):
            Model.load(path)


def test_a_damaged_model_is_refused_or_unharmed(tmp_path):
    expected, refused = Model.load(FORMAT_1 / "lda.npz").predict_scores(SEQUENCES), 0
    for content in damaged((FORMAT_1 / "lda.npz").read_bytes(), 200):
        (tmp_path / "model.npz").write_bytes(content)
        try:
            np.testing.assert_array_equal(Model.load(tmp_path).predict_scores(SEQUENCES), expected)
        except InputError:
            refused += 1
    assert refused > 100
