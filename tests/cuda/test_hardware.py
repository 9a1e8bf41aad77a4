"""The devices compared on a real GPU."""

import json

import numpy as np
import pytest

from gpu_mdsfs import MDSFS, Autocorrelation
from gpu_mdsfs.hardware import Compute
from tests.cuda.cases import CASES, assert_matches_cpu
from tests.samples import SMALL, proteins, read_tsv

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("name", CASES)
def test_small_cases(cpu, name):
    assert_matches_cpu(name, Compute("cuda").open(), cpu)


@pytest.mark.parametrize("name", ["DD", "TG", "EDD"])
@pytest.mark.parametrize("classifier", ["lda", "nb"])
@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_the_devices_select_the_same_subsets(select, shared, name, classifier, direction):
    words = shared / f"folds/{name}.fasta", "--classifier", classifier, "--direction", direction, "--outer-folds", 0
    assert select(*words, "--device", "cuda", out="a")["levels"] == select(*words, "--device", "cpu", out="b")["levels"]


@pytest.mark.parametrize("name", ["DD", "TG", "EDD"])
@pytest.mark.parametrize("classifier", ["svm", "svm-rbf", "knn", "nb-weka"])
def test_counts_agree_within_the_tolerance(cli, shared, name, classifier):
    words = "evaluate", shared / f"folds/{name}.fasta", "--classifier", classifier, "--json", "--device"
    on_gpu, on_cpu = (json.loads(cli(*words, device)) for device in ("cuda", "cpu"))
    assert abs(on_gpu["correct"] - on_cpu["correct"]) <= max(2, 0.003 * on_cpu["n_sequences"])


def test_families_agree_on_real_sequences(cli, shared, tmp_path):
    families = "autocorrelation,composition,kmer,pseaac,correlation,rctd,order,position"
    for device in ("cuda", "cpu"):
        cli(
            "features",
            shared / "folds/SCOP40.fasta",
            "--features",
            families,
            "--device",
            device,
            "--out",
            tmp_path / f"{device}.npz",
        )
    np.testing.assert_allclose(
        np.load(tmp_path / "cuda.npz")["X"], np.load(tmp_path / "cpu.npz")["X"], rtol=1e-9, atol=1e-9
    )


@pytest.mark.parametrize("method", ["mrmr", "cife", "qpfs", "spec-cmi", "relieff", "ga", "skewness", "sfs"])
def test_selectors_agree_on_real_sequences(cli, method):
    words = "rank", "example", "--features", "kmer", "--method", method, "--top", 10, "--device"
    on_gpu, on_cpu = ([row["feature"] for row in read_tsv(cli(*words, device))] for device in ("cuda", "cpu"))
    assert on_gpu == on_cpu


@pytest.mark.parametrize("classifier", ["lda", "nb", "svm"])
def test_repeated_runs_are_identical_whatever_the_memory(select, classifier):
    words = "example", *SMALL, "--classifier", classifier, "--device", "cuda"
    first, second = select(*words, out="a"), select(*words, "--memory", "8MB", out="b")
    assert (first["levels"], first["nested"]) == (second["levels"], second["nested"])


def test_cupy_arrays_stay_on_the_device():
    _, labels, sequences = zip(*proteins(), strict=True)
    x = Autocorrelation("H,P,B", 4, device="cuda").fit_transform(sequences)
    selector = MDSFS(feature_groups=4).fit(x, labels)
    assert (selector.device_, type(selector.transform(x))) == ("cuda", type(x))
    assert selector.levels_ == MDSFS(feature_groups=4, device="cpu").fit(x.get(), labels).levels_


@pytest.mark.parametrize("classifier", ["lda", "nb", "svm", "svm-rbf", "knn"])
def test_cuml_agrees_with_the_native_engine(cli, fasta, classifier):
    pytest.importorskip("cuml", reason="needs cuML; install the extra cuml")
    words = "evaluate", fasta, *SMALL, "--classifier", classifier, "--json", "--engine"
    assert abs(json.loads(cli(*words, "cuml"))["correct"] - json.loads(cli(*words, "native"))["correct"]) <= 2
