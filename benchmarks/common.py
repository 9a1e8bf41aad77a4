"""Data, timers and tables for the benchmarks."""

import argparse
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gpu_mdsfs.dataset import Dataset
from gpu_mdsfs.evaluation.design import FoldOptions
from gpu_mdsfs.features.options import FeatureOptions
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.data import ReadOptions
from gpu_mdsfs.records import Record
from gpu_mdsfs.residues import LETTERS
from gpu_mdsfs.scoring.batch import Split
from gpu_mdsfs.splitting import design_for

FILES = {
    **{name: f"folds/{name}.fasta" for name in ("DD", "TG", "EDD", "SCOP40")},
    "structural": "function/structural_25pdb_alpha_beta.fasta",
    "solubility": "function/solubility_esol_2000.fasta",
    "chaperone": "function/chaperone_niwa.fasta",
    "disorder": "function/disorder_disprot_scop.fasta",
}


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--data", type=Path, help="a folder with folds/ and function/; without it, the example set")
    options.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    return options


def load(name: str, folder: Path | None, **features: Any) -> Dataset:
    """SCOP40 keeps the 218 folds that have ten members."""
    path = str(folder / FILES[name]) if folder and name in FILES else name
    return Dataset.read([path], ReadOptions(min_class_size=10), FeatureOptions(**features), Audit())


def ten_folds(data: Dataset) -> Split:
    return design_for(data, FoldOptions(outer_folds=0)).whole()


def letters(record: Record) -> str:
    return record.sequence.translate(f"{LETTERS}X".encode().ljust(256)).decode()


def relatives(data: Dataset, count: int) -> list[Record]:
    """Any number of labelled sequences: real ones with 40% of their residues redrawn, so that none is a near copy."""
    rng, made = np.random.default_rng(0), []
    for number, row in enumerate(np.resize(np.arange(len(data.records)), count)):
        codes = np.frombuffer(data.records[row].sequence, np.uint8)
        codes = np.where(rng.random(len(codes)) < 0.4, rng.permutation(codes), codes)
        made.append(Record(f"s{number}", label=data.records[row].label, sequence=codes.tobytes()))
    return made


def seconds(work: Callable[[], Any], budget: float = 1.5) -> float:
    """The median of as many runs, up to seven, as fit in the budget."""
    times: list[float] = []
    while len(times) < 7 and sum(times) <= budget:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def in_process(*words: Any) -> tuple[float, float, str]:
    """Wall seconds, peak resident megabytes and the last line of output of `python WORDS`."""
    # A small go-between starts it, because a child's peak starts from its parent's.
    launcher = (
        "import resource, subprocess, sys, time; started = time.perf_counter(); "
        "status = subprocess.call(sys.argv[1:]); "
        "print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(status)"
    )
    done = subprocess.run(
        [sys.executable, "-c", launcher, sys.executable, *map(str, words)], capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(done.stderr.strip().splitlines()[-1])
    *_, output, usage = ["", *done.stdout.rsplit("\n", 3)[:-1]]
    return float(usage.split()[0]), int(usage.split()[1]) / 1024, output


def time_text(value: float) -> str:
    return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:.3g} s" if value < 999.5 else f"{value:,.0f} s"


def row(*cells: Any) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(names: Sequence[str]) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def machine() -> str:
    info = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    model = info.partition("model name")[2].partition(":")[2].partition("\n")[0].strip() or platform.machine()
    return f"{model}, {os.cpu_count()} cores, Python {platform.python_version()}, NumPy {np.__version__}"
