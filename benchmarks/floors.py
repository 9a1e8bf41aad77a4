"""Where the CPU's time goes: each main kernel's time beside its floor of arithmetic or memory traffic."""

import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from benchmarks.common import heading, load, machine, parser, row, seconds, ten_folds, time_text
from gpu_mdsfs.evaluation.searching import load_kernels, run_search
from gpu_mdsfs.hardware import Compute, one_blas_thread
from gpu_mdsfs.scoring.classifier import Classifier
from gpu_mdsfs.search.plan import SearchPlan
from gpu_mdsfs_kernels.devices import Cpu
from gpu_mdsfs_kernels.jit import Kernel


def _predict_moves(points: Any, diagonal: Any, scores: Any, spans: Any, *rest: Any) -> tuple[float, float]:
    columns = len(points) * spans[:, 1].sum()
    return columns * scores[0].size, 8 * columns * points.shape[2]


# From a launch's arguments: double-precision multiply-adds, and bytes that must be read or written.
NEEDS: dict[str, Callable[..., tuple[float, float]]] = {
    "sequences.autocorrelate": lambda codes, offsets, table, shape, scratch, out: (
        len(codes) * shape[1] * shape[2],
        out.nbytes,
    ),
    "folds.class_moments": lambda x, rows, bounds, stats, scratch: (4 * x.size, 2 * x.nbytes + stats.nbytes),
    "folds.gather": lambda *args: (args[-1].size, 8 * args[-1].size + args[-1].nbytes),
    "bayes.gaussian_table": lambda points, *rest: (
        1.5 * points.size * rest[-1].shape[3],
        points.nbytes + rest[-1].nbytes,
    ),
    "bayes.predict_moves": lambda table, totals, priors, groups, *rest: (
        2 * table[:, 0].size * len(groups),
        table[:, 0].nbytes * len(groups),
    ),
    "sweep.predict_moves": _predict_moves,
    "sweep.condition_points": lambda panel, whitened, points: (points.size * panel.shape[1], 2 * points.nbytes),
    "distances.add_distances": lambda points, weights, slots, out: (
        out.size * points.shape[1] * out.itemsize / 8,
        2 * out.nbytes,
    ),
    # The least that a solve reads: every training row's distances, once for a level, and the candidate's columns.
    "svm.solve_pairs": lambda parent, candidates, *rest: (
        candidates.points.size * parent.distances.shape[1] / 4,
        parent.distances.nbytes + candidates.points.nbytes,
    ),
}


class Watched(Cpu):
    def __init__(self, threads: int, memory: int) -> None:
        super().__init__(threads, memory)
        self.spent, self.operations, self.traffic = Counter[str](), Counter[str](), Counter[str]()

    def launch(self, kernel: Kernel, n_items: int, *args: Any, **options: Any) -> None:
        name, started = f"{kernel.body.__module__.split('.')[-1]}.{kernel.body.__name__}", time.perf_counter()
        super().launch(kernel, n_items, *args, **options)
        self.spent[name] += time.perf_counter() - started
        operations, traffic = NEEDS[name](*args) if name in NEEDS else (0, 0)
        self.operations[name] += operations
        self.traffic[name] += traffic


def main() -> None:
    given, plain = parser(__doc__).parse_args(), Compute("cpu").open()
    name = "EDD" if given.data else "example"
    with one_blas_thread(), ThreadPoolExecutor(plain.threads) as pool:
        stack, block = np.ones((plain.threads, 1024, 1024)), np.ones((plain.threads, 1 << 25))
        peak = stack.size * 1024 / seconds(lambda: plain.matmul(stack, stack))
        bandwidth = block.nbytes / seconds(lambda: list(pool.map(lambda part: part @ part, block)))
        print(f"{machine()}; BLAS reaches {peak / 1e9:.0f} G multiply-adds/s and reads {bandwidth / 1e9:.0f} GB/s")
        heading([f"job on {name}", "kernel", "share of the job", "time", "floor", "time / floor"])
        for title, scales, levels in (
            ("features", "aaindex", 0),
            ("nb", "aaindex", 30),
            ("lda", "aaindex", 30),
            ("svm", "paper30", 6),
        ):
            data = load(name, given.data, scales=scales)
            split, plan = ten_folds(data), SearchPlan(max_size=levels or 1)
            load_kernels(data.recipe.compute(data.records[:2], plain), Classifier(title if levels else "nb"), plan)
            device, started = Watched(plain.threads, plain.memory), time.perf_counter()
            matrix = data.recipe.compute(data.records, device)
            if levels:
                device.spent.clear()
                started = time.perf_counter()
                run_search(matrix, split, Classifier(title), plan)
            total = time.perf_counter() - started
            for kernel, spent in device.spent.most_common():
                floors = {"arithmetic": device.operations[kernel] / peak, "memory": device.traffic[kernel] / bandwidth}
                kind = max(floors, key=floors.__getitem__)
                if floors[kind] and spent > 0.03 * total:
                    job = f"{title}, {len(matrix.groups)} scales"
                    row(
                        job,
                        kernel,
                        f"{spent / total:.0%}",
                        time_text(spent),
                        f"{time_text(floors[kind])} ({kind})",
                        f"{spent / floors[kind]:.1f}",
                    )


if __name__ == "__main__":
    main()
