"""Choose a device, and find out how many cores and how much memory a run may use."""

import math
import os
import re
import sys
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import psutil
from threadpoolctl import ThreadpoolController

from gpu_mdsfs.errors import InputError, require_known
from gpu_mdsfs_kernels.devices import Cpu, Cuda, Device

# With `auto`, a job that the CPU should finish sooner than this is not worth starting CUDA and compiling.
CUDA_START_SECONDS = 20.0
_MEMORY_LIMITS = "memory.max", "memory.limit_in_bytes"


@cache
def _cgroup_folders(root: Path = Path("/")) -> list[Path]:
    """This process's control groups and their parents, any of which may hold a limit."""
    folders = []
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            own = Path(name.lstrip("/"))
            folders += [root / "sys/fs/cgroup" / controllers / part for part in (own, *own.parents)]
    return [folder for folder in folders if any((folder / name).exists() for name in ("cpu.max", *_MEMORY_LIMITS))]


def usable_cores(root: Path = Path("/")) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for folder in _cgroup_folders(root):
        with suppress(OSError, ValueError):
            quota, period = (folder / "cpu.max").read_text().split()
            cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


def free_host_memory(root: Path = Path("/")) -> int:
    free = psutil.virtual_memory().available
    for folder in _cgroup_folders(root):
        for name in _MEMORY_LIMITS:
            with suppress(OSError, ValueError):
                # The group's own usage counts file caches that the kernel would give back.
                free = min(free, int((folder / name).read_text()) - psutil.Process().memory_info().rss)
    return free


def parse_size(text: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([KMGT])(?:I?B)?", text.strip().upper())
    if not match or not float(match[1]):
        raise InputError(f"cannot read the size {text!r}; give a number and a unit, such as 800MB or 4GB")
    return int(float(match[1]) * 1024 ** ("KMGT".index(match[2]) + 1))


@cache
def cuda_obstacle() -> str | None:
    """Why CUDA cannot be used, or None if it can."""
    try:
        import cupy

        from gpu_mdsfs_kernels import warp

        cupy.cuda.runtime.getDeviceCount()
        warp.cuda.current_context()
    except ImportError as error:
        return f"{error.name or error} is not installed; install the extra cuda12 or cuda13, to match the driver"
    except Exception as error:  # the libraries and the driver share no base class
        return f"CUDA did not start: {str(error).strip().splitlines()[0]}"
    return None


@dataclass(frozen=True)
class Compute:
    """Where to run. None of it changes an answer."""

    device: str = "auto"
    threads: int | None = None
    memory: str | None = None
    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        require_known("device", self.device, ("auto", "cpu", "cuda"))
        for option, value in (("threads", self.threads), ("workers", self.workers)):
            if value is not None and value < 1:
                raise InputError(f"--{option} must be at least 1, not {value}")
        if self.workers and self.scheduler:
            raise InputError("give --workers or --scheduler, not both")
        if self.memory:
            parse_size(self.memory)
        if self.device == "cuda" and cuda_obstacle():
            raise InputError(f"--device cuda cannot be used: {cuda_obstacle()}")

    def open(self, cpu_seconds: float = 0.0) -> Device:
        """`cpu_seconds` is the work's expected time on one core, from which `auto` chooses."""
        threads = min(self.threads or usable_cores(), usable_cores())
        cap = parse_size(self.memory) if self.memory else math.inf
        worthwhile = bool(self.workers) or cpu_seconds / threads > CUDA_START_SECONDS
        if self.device == "cuda" or (self.device == "auto" and worthwhile and not cuda_obstacle()):
            import cupy

            free = cupy.cuda.runtime.memGetInfo()[0] + cupy.get_default_memory_pool().free_bytes()
            return Cuda(threads, int(min(cap, 0.85 * free)))
        return Cpu(threads, int(min(cap, 0.85 * free_host_memory())))

    def explain(self, device: Device) -> str:
        text = "Device: cuda" if device.name == "cuda" else f"Device: cpu, {device.threads} thread(s)"
        if self.device != "auto" or device.name == "cuda":
            return text
        # Asking whether there is a GPU would cost the start-up that `auto` has avoided.
        asked = cuda_obstacle.cache_info().currsize > 0
        return (
            f"{text} (auto: {cuda_obstacle() if asked and cuda_obstacle() else 'too small a job to gain from a GPU'})"
        )


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """Finding the libraries is slow, so it is done again only after an import, which may have loaded one."""
    return ThreadpoolController()


def one_blas_thread(api: str | None = None) -> AbstractContextManager[Any]:
    """The CPU device spreads matrix products over its own threads, so BLAS must not start more."""
    return _thread_pools(len(sys.modules)).limit(limits=1, user_api=api)
