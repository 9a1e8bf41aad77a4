"""Everything to check on a GPU, in under eight minutes: python benchmarks/gpu.py --data DIR

It runs the `gpu` tests, times the targets beside the CPU path and mlxtend, finds the break-even size, and lists
each kernel's registers. Each part runs in its own process under a time limit, so a failure costs only that part.
It needs the project's dependencies, but no network and no installation of the project.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
sys.path[:1] = [str(ROOT), str(ROOT / "kernels")]
os.environ["PYTHONPATH"] = os.pathsep.join([*sys.path[:2], *filter(None, [os.environ.get("PYTHONPATH")])])

from benchmarks import peers  # noqa: E402
from benchmarks.common import heading, load, machine, parser, relatives, row, seconds, ten_folds, time_text  # noqa: E402
from benchmarks.search import our_seconds  # noqa: E402
from gpu_mdsfs.evaluation.searching import search_seconds  # noqa: E402
from gpu_mdsfs.hardware import Compute, cuda_obstacle  # noqa: E402
from gpu_mdsfs.io.published import FILES, fetch  # noqa: E402
from gpu_mdsfs.running.progress import Reporter  # noqa: E402
from gpu_mdsfs.scoring.classifier import Classifier  # noqa: E402
from gpu_mdsfs.search.plan import SearchPlan  # noqa: E402
from gpu_mdsfs.studies.reproduce import Protocol, reproduce  # noqa: E402

TOTAL_SECONDS = 465


def tests(given: Any) -> None:
    environment = os.environ | ({"GPU_MDSFS_DATA": str(given.data.resolve())} if given.data else {})
    command = [sys.executable, "-m", "pytest", "-m", "gpu", "-q", "--tb=line", "-rfE", "tests/cuda/test_hardware.py"]
    subprocess.run(command, cwd=ROOT, env=environment, check=True)


def _verdict(measured: float, must: float) -> str:
    return f"{time_text(must)}: {'met' if measured <= must else 'MISSED'}"


def features(given: Any) -> None:
    data = load("EDD" if given.data else "example", given.data, scales="aaindex")
    records, device, cpu = relatives(data, 100_000), Compute(given.device).open(), Compute("cpu").open()

    def compute(on: Any, count: int) -> None:
        on.get(data.recipe.compute(records[:count], on).values[-1, :1])

    compute(device, 10), compute(cpu, 10)
    ours = seconds(partial(compute, device, len(records)))
    on_cpu = 20 * seconds(partial(compute, cpu, len(records) // 20))
    row(
        "autocorrelation, 100,000 × 566, from host records",
        time_text(ours),
        _verdict(ours, 0.1),
        time_text(on_cpu) + "*",
        "",
    )


def screen(name: str, levels: int | None, must: float, given: Any) -> None:
    """The CPU's time comes from its first levels, and mlxtend's from subsets of up to 30 scales, so both are low."""
    data = load("EDD" if given.data else "example", given.data, scales="aaindex")
    split, plan, few = ten_folds(data), SearchPlan(max_size=levels), SearchPlan(max_size=1 if name == "svm" else 30)
    matrix = data.recipe.compute(data.records, Compute(given.device).open())
    ours = our_seconds(matrix, split, Classifier(name), plan)
    print(f"({name}: {time_text(ours)})", file=sys.stderr, flush=True)
    matrix = data.recipe.compute(data.records, Compute("cpu").open())
    on_cpu = our_seconds(matrix, split, Classifier(name), few) * plan.n_subsets(566) / few.n_subsets(566)
    peer = peers.SubsetTimes(peers.models(name)["scikit-learn"], matrix.unpadded, split, 30, 1).search(plan)
    row(
        f"566 scales, {plan.largest(566)} levels, {name}",
        time_text(ours),
        _verdict(ours, must),
        time_text(on_cpu) + "*",
        time_text(peer) + "*",
    )


def reproduction(given: Any) -> None:
    if not given.data:
        return row("reproduce", "skipped: needs --data", "", "", "")
    for name in FILES:
        fetch(name, given.data / "published")
    with tempfile.TemporaryDirectory() as folder:
        ours = seconds(
            partial(reproduce, Path(folder), Protocol(), Compute(given.device), Reporter(quiet=True), force=True), 0
        )
    row("reproduce, 54 searches", time_text(ours), _verdict(ours, 60), "", "")


def break_even(given: Any) -> None:
    """The figures from which hardware.CUDA_START_SECONDS is set."""
    started = time.perf_counter()
    device, data, plan = Compute(given.device).open(), load("example", None), SearchPlan()
    our_seconds(data.recipe.compute(data.records, device), ten_folds(data), Classifier("nb"), replace(plan, max_size=1))
    print(f"\nStarting {device.name} and loading cached kernels: {time_text(time.perf_counter() - started)}")
    heading(["30 scales", "expected on the CPU", "CPU", given.device])
    for name in ("DD", "EDD") if given.data else ("example",):
        data, cpu = load(name, given.data), Compute("cpu").open()
        split, matrices = ten_folds(data), [data.recipe.compute(data.records, each) for each in (cpu, device)]
        for classifier in map(Classifier, ("nb", "lda", "svm") if name != "EDD" else ("nb", "lda")):
            times = [
                search_seconds(data.widths, split, classifier, plan) / cpu.threads,
                *(our_seconds(each, split, classifier, plan) for each in matrices),
            ]
            row(f"{name}, {classifier.name}", *map(time_text, times))


def registers(given: Any) -> None:
    from tests.cuda.compile import compile_all

    if not shutil.which("ptxas"):
        return print("\nRegisters: skipped, since ptxas is not on the PATH")
    heading(["kernel", "registers", "spilled bytes"])
    with tempfile.TemporaryDirectory() as folder:
        for name, ptx in compile_all().items():
            (Path(folder) / "kernel.ptx").write_text(ptx)
            log = subprocess.run(
                ["ptxas", "-arch=sm_90", "-v", "kernel.ptx"], cwd=folder, capture_output=True, text=True, check=True
            ).stderr
            row(
                name,
                *(
                    max(map(int, re.findall(pattern, log)))
                    for pattern in (r"Used (\d+) registers", r"(\d+) bytes spill stores")
                ),
            )


def sanitize(given: Any) -> None:
    for tool in ("memcheck", "racecheck"):
        command = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1", sys.executable, "-m", "pytest", "-q"]
        subprocess.run([*command, "tests/cuda/test_hardware.py::test_small_cases"], cwd=ROOT, check=True)


# Each part, and its time limit. The tests come first, and leave the kernels compiled for the rest.
PARTS: dict[str, tuple[Callable[[Any], None], int]] = {
    "tests": (tests, 200),
    "features": (features, 40),
    "nb": (partial(screen, "nb", None, 0.5), 40),
    "lda": (partial(screen, "lda", None, 10), 70),
    "svm": (partial(screen, "svm", 30, 120), 170),
    "reproduce": (reproduction, 90),
    "break-even": (break_even, 40),
    "registers": (registers, 90),
    "sanitize": (sanitize, 450),
}


def main() -> int:
    options = parser(__doc__)
    options.set_defaults(device="cuda")
    options.add_argument(
        "--parts", nargs="+", choices=PARTS, default=list(PARTS)[:-1], help="sanitize needs a run of its own"
    )
    options.add_argument("--child", help="run one part in this process")
    given, deadline, failed = options.parse_args(), time.monotonic() + TOTAL_SECONDS, []
    if given.child:
        PARTS[given.child][0](given)
        return 0
    obstacle = given.device == "cuda" and cuda_obstacle()
    if obstacle:
        print(f"No GPU ({obstacle}), so only the registers are listed.")
    elif given.device == "cuda":
        subprocess.run([sys.executable, "-m", "gpu_mdsfs", "info"], check=False)
    print(f"{machine()}; * is extrapolated", flush=True)
    for name in ["registers"] if obstacle else given.parts:
        if name == next((part for part in given.parts if part in list(PARTS)[1:6]), None):
            heading(["target", given.device, "must reach", "our CPU path", "mlxtend"])
        with subprocess.Popen(
            [sys.executable, __file__, *sys.argv[1:], "--child", name], start_new_session=True
        ) as child:
            try:
                child.wait(max(0, min(PARTS[name][1], deadline - time.monotonic())))
            except subprocess.TimeoutExpired:
                os.killpg(child.pid, 9)
        if child.returncode:
            failed.append(f"{name} ({'out of time' if child.returncode == -9 else 'failed'})")
    print(f"\nNot finished: {', '.join(failed) or 'nothing'}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
