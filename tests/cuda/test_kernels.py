import json
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from gpu_mdsfs_kernels.jit import KERNELS
from tests.cuda.cases import CASES
from tests.samples import ROOT

pytestmark = pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs numba-cuda; install the extra cuda-compile")


def run_module(name, *words, **environment):
    """In a process of its own, since Numba reads its settings once."""
    command = [sys.executable, "-m", f"tests.cuda.{name}", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_kernel_matches_the_cpu_in_the_simulator():
    # Warps of four keep the simulator quick, and still divide every loop unevenly.
    launched = run_module("simulate", 4, *CASES, NUMBA_ENABLE_CUDASIM="1").split()
    assert set(launched) == {f"{kernel.body.__module__}.{kernel.body.__name__}" for kernel in KERNELS}


def test_warps_of_full_size_match_too():
    assert run_module("simulate", 32, "features-none", "lda", "tuning-grid", NUMBA_ENABLE_CUDASIM="1")


def test_commands_and_estimators_match_the_cpu_in_the_simulator(tmp_path):
    assert run_module("simulate_interfaces", tmp_path, NUMBA_ENABLE_CUDASIM="1") == "same\n"


def test_every_kernel_compiles_for_sm_90(tmp_path):
    run_module("compile", tmp_path / "ptx.json")
    compiled = json.loads((tmp_path / "ptx.json").read_text())
    assert len(compiled) >= len(KERNELS)
    assert all(".target sm_90" in ptx for ptx in compiled.values())
    # A Python literal would silently turn the solver's arithmetic into double precision.
    assert ".f64" not in compiled["svm.solve_pairs"]
