"""Jobs on Dask. Its scheduler places them, and runs them again when a worker dies."""

import logging
import pickle
import uuid
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any

from gpu_mdsfs.errors import InputError
from gpu_mdsfs.hardware import Compute, one_blas_thread
from gpu_mdsfs.matrix import Matrix
from gpu_mdsfs.running.jobs import Job, Key, run_job
from gpu_mdsfs.running.progress import Advance
from gpu_mdsfs_kernels.devices import Device

_loaded: dict[str, Matrix] = {}
_loading = Lock()


def _run_on_worker(values: bytes, token: str, job: bytes, compute: Compute, key: Key, checkpoint: Path | None) -> Any:
    from distributed import get_worker

    with _loading:
        if token not in _loaded:
            _loaded.clear()
            _loaded[token] = Matrix.of(compute.open(float("inf")), *pickle.loads(values))
        matrix = _loaded[token].shared(get_worker().state.nthreads)
    # Levels are remembered where the workers see the output folder; finished jobs always are.
    shared_folder = checkpoint if checkpoint and checkpoint.is_dir() else None
    with one_blas_thread():
        return run_job(pickle.loads(job), key, matrix, shared_folder, lambda share: None)


class Cluster:
    def __init__(self, client: Any, compute: Compute) -> None:
        self._client, self._compute = client, compute
        self._sent: tuple[Any, Any] = None, None

    def _send(self, value: Any) -> Any:
        """As a task's result and not by scatter, so that the scheduler can replace a dead worker's copy."""
        return self._client.submit(bytes, pickle.dumps(value), key=f"data-{uuid.uuid4().hex}")

    def map(
        self, job: Job, matrix: Matrix, keys: Sequence[Key], checkpoint: Path | None, advance: Advance
    ) -> Generator[tuple[Key, Any], None, None]:
        from distributed import KilledWorker, as_completed

        if self._sent[0] is not matrix.values:
            self._sent = matrix.values, self._send((matrix.device.get(matrix.unpadded), matrix.layout))
        common = self._sent[1], self._sent[1].key, self._send(job), self._compute
        folder = checkpoint and checkpoint.resolve()
        futures = {self._client.submit(_run_on_worker, *common, key, folder, pure=False): key for key in keys}
        try:
            for future in as_completed(futures):
                yield futures[future], future.result()
                advance(1)
        except KilledWorker as error:
            raise InputError(
                "a job killed every worker that tried it, as a lack of memory would; set --memory"
            ) from error
        finally:
            self._client.cancel(list(futures))


@contextmanager
def open_cluster(compute: Compute, device: Device) -> Iterator[Cluster | None]:
    if not (compute.scheduler or compute.workers):
        yield None
        return
    if not find_spec("distributed"):
        raise InputError("--workers and --scheduler need Dask; in a clone, run: pip install '.[dask]'")
    import dask
    from distributed import Client

    with ExitStack() as stack:
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}))
        if compute.scheduler:
            try:
                client = stack.enter_context(Client(compute.scheduler, timeout=15))
            except (OSError, ValueError) as error:
                raise InputError(f"cannot reach the Dask scheduler at {compute.scheduler}: {error}") from error
            yield Cluster(client, compute)
            return
        local, on_workers = _start_local(compute, device)
        yield Cluster(stack.enter_context(Client(stack.enter_context(local))), on_workers)


def _start_local(compute: Compute, device: Device) -> tuple[Any, Compute]:
    assert compute.workers
    settings = {
        "n_workers": compute.workers,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        "memory_limit": 0,
        "silence_logs": logging.ERROR,
    }
    share = device.share(compute.workers)
    if device.name == "cpu":
        from distributed import LocalCluster

        return LocalCluster(**settings), Compute("cpu", share.threads, f"{share.memory // 1024}KB")
    if not find_spec("dask_cuda"):
        raise InputError("--workers on GPUs needs dask-cuda; run: pip install dask-cuda")
    from dask_cuda import LocalCUDACluster

    n_gpus = device.xp.cuda.runtime.getDeviceCount()
    if compute.workers > n_gpus:
        raise InputError(f"--workers {compute.workers} needs a GPU for each, and there are {n_gpus}")
    return LocalCUDACluster(**settings), Compute("cuda", share.threads, compute.memory)
