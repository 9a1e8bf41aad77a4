"""Run the commands and the estimators on the simulated GPU, beside the CPU. Needs NUMBA_ENABLE_CUDASIM=1."""

import json
import sys
from pathlib import Path

import numpy as np
from typer.testing import CliRunner

from gpu_mdsfs import MDSFS, Autocorrelation, RankSelector
from gpu_mdsfs.cli import app
from tests.cuda.simulate import simulate_warps
from tests.samples import random_sequence, write_fasta


def commands(folder, rows, device):
    def run(*words):
        # The simulator runs one launch at a time.
        result = CliRunner().invoke(
            app, [*map(str, words), "--device", device, "--threads", "1"], catch_exceptions=False
        )
        assert f"Device: {device}" in result.stderr
        return result.stdout

    path, small = write_fasta(folder / "in.fa", rows), ("--scales", "H,P", "--lags", 2)
    run(
        "select",
        path,
        *small,
        "--classifier",
        "nb",
        "--folds",
        2,
        "--outer-folds",
        2,
        "--test",
        path,
        "--out",
        folder / device,
    )
    run("features", path, *small, "--out", folder / f"{device}.npz")
    study = (
        "--features",
        "position,rctd",
        "--alphabet",
        "LVIMCFYW,AGSTPEDNQKRH",
        "--methods",
        "mrmr",
        "--sizes",
        2,
        "--folds",
        2,
    )
    run("compare", path, *study, "--out", folder / f"compare-{device}")
    selected, compared = (
        json.loads((folder / name / "result.json").read_text()) for name in (device, f"compare-{device}")
    )
    return (
        [selected[name] for name in ("levels", "nested", "baselines", "test")],
        compared["cells"],
        np.load(folder / f"{device}.npz")["X"].round(9).tolist(),
        run("predict", folder / "cpu", path),
        run("rank", path, *small, "--method", "skewness"),
    )


def estimators(rows):
    _, labels, sequences = zip(*rows, strict=True)
    x = Autocorrelation("H,P", 2, device="cuda").fit_transform(sequences)
    for selector in (MDSFS("nb", feature_groups=[[3, 0], [1, 2]], cv=2), RankSelector("sfs", top=1, classifier="nb")):
        on_gpu = selector.fit_transform(x, labels)
        assert type(on_gpu) is type(x)
        np.testing.assert_array_equal(on_gpu.get(), selector.fit_transform(x.get(), labels))


if __name__ == "__main__":
    simulate_warps(2)
    rng = np.random.default_rng(0)
    sample = [(f"p{k}", "ab"[k % 2], random_sequence(rng, 10 + k)) for k in range(16)]
    assert commands(Path(sys.argv[1]), sample, "cpu") == commands(Path(sys.argv[1]), sample, "cuda")
    estimators(sample)
    print("same")
