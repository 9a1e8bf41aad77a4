import json

import pytest
from hypothesis import HealthCheck, Phase, settings
from typer.testing import CliRunner

from gpu_mdsfs.cli import app
from gpu_mdsfs.hardware import Compute, cuda_obstacle, one_blas_thread
from tests.samples import SHARED, proteins, write_fasta

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and cuda_obstacle():
        pytest.skip(f"needs a GPU: {cuda_obstacle()}")


@pytest.fixture(scope="session")
def cpu():
    with one_blas_thread():
        yield Compute("cpu").open()


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the reference data; set GPU_MDSFS_DATA to its folder")
    return SHARED


@pytest.fixture(scope="session")
def cli():
    """Run a command in this process, and give its standard output. An InputError is raised as it is."""

    def run(*words):
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        run.stderr = result.stderr
        return result.stdout

    return run


@pytest.fixture
def select(cli, tmp_path):
    def run(*words, out="run"):
        cli("select", *words, "--out", tmp_path / out)
        return json.loads((tmp_path / out / "result.json").read_text())

    return run


@pytest.fixture(scope="session")
def fasta(tmp_path_factory):
    """90 proteins in three classes that differ in the period of their hydrophobic residues."""
    return write_fasta(tmp_path_factory.mktemp("data") / "proteins.fasta", proteins())
