"""Run independent jobs over one matrix: here, several at a time, or on a Dask cluster."""

import json
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

from gpu_mdsfs.hardware import one_blas_thread
from gpu_mdsfs.matrix import Matrix
from gpu_mdsfs.running.journal import Journal
from gpu_mdsfs.running.progress import Advance, Reporter

if TYPE_CHECKING:
    from gpu_mdsfs.running.cluster import Cluster

Key = tuple[Any, ...]
# Below this many core-seconds, a job's launches are too short to keep many threads busy.
_SHORT_JOB_SECONDS = 20
_THREADS_FOR_LONG_JOB = 16
_JOBS_PER_GPU = 4


@dataclass(frozen=True)
class Context:
    """What a job is given. `advance` takes a share of the job, and is where a job can be stopped."""

    matrix: Matrix
    journal: Journal | None = None
    advance: Advance = lambda share: None


# Picklable, and its answer is plain JSON.
Job = Callable[[Context, Key], Any]


def job_name(key: Key) -> str:
    return "-".join(map(str, key))


def run_job(job: Job, key: Key, matrix: Matrix, checkpoint: Path | None, advance: Advance) -> Any:
    levels = checkpoint / f"{job_name(key)}.jsonl" if checkpoint else None
    # Through JSON, so that a fresh answer is just what a remembered one would be.
    return json.loads(json.dumps(job(Context(matrix, Journal(levels) if levels else None, advance), key)))


class _Stopped(Exception):
    pass


class Runner:
    def __init__(self, reporter: Reporter, checkpoint: Path | None = None, cluster: "Cluster | None" = None) -> None:
        self._reporter, self._checkpoint, self._cluster = reporter, checkpoint, cluster
        self._finished: Any = Journal(checkpoint / "finished.jsonl") if checkpoint else {}

    def map(
        self, title: str, job: Job, matrix: Matrix, keys: Sequence[Key], *, seconds: float = 0, n_bytes: int = 0
    ) -> list[Any]:
        """The answers in the order of `keys`. `seconds` (on one core) and `n_bytes` are a job's rough needs."""
        pending = [key for key in keys if job_name(key) not in self._finished]
        if pending:
            with self._reporter.task(title, len(pending)) as advance, one_blas_thread():
                if self._cluster and len(keys) > 1:
                    answers = self._cluster.map(job, matrix, pending, self._checkpoint, advance)
                else:
                    answers = self._here(job, matrix, pending, advance, _ways(matrix, len(pending), seconds, n_bytes))
                with closing(answers):
                    for key, answer in answers:
                        self._finished[job_name(key)] = answer
                        if self._checkpoint:
                            (self._checkpoint / f"{job_name(key)}.jsonl").unlink(missing_ok=True)
        return [self._finished[job_name(key)] for key in keys]

    def _here(
        self, job: Job, matrix: Matrix, keys: Sequence[Key], advance: Advance, ways: int
    ) -> Generator[tuple[Key, Any], None, None]:
        stop, shared = Event(), matrix.shared(ways)

        def run(key: Key) -> tuple[Key, Any]:
            left = 1.0

            def step(share: float) -> None:
                nonlocal left
                if stop.is_set():
                    raise _Stopped
                share = min(share, left)
                left -= share
                advance(share)

            answer = run_job(job, key, shared, self._checkpoint, step)
            advance(left)
            return key, answer

        if ways == 1:
            yield from map(run, keys)
            return
        pool = ThreadPoolExecutor(ways)
        try:
            yield from (future.result() for future in as_completed([pool.submit(run, key) for key in keys]))
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


def _ways(matrix: Matrix, n_jobs: int, seconds: float, n_bytes: int) -> int:
    """How many jobs to run at once. On a GPU, one job's launches fill the gaps between another's."""
    device = matrix.device
    wanted = device.threads if seconds < _SHORT_JOB_SECONDS else device.threads // _THREADS_FOR_LONG_JOB
    wanted = min(wanted, _JOBS_PER_GPU) if device.name == "cuda" else wanted
    room = (device.memory - matrix.values.nbytes) // (2 * n_bytes + matrix.values.nbytes + device.scratch_bytes)
    return max(1, min(wanted, n_jobs, room))
