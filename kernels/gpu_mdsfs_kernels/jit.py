"""The one place for JIT options, and the decorators that mark kernel code."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

import numba
import platformdirs
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime, views cost no reference counts and allocation is an error, as on a GPU.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}

KERNELS: list["Kernel"] = []
HELPERS: set[Callable[..., Any]] = set()


def helper(function: Function) -> Function:
    """Mark a function that kernels call."""
    HELPERS.add(function)
    return register_jitable(forceinline=True, **_OPTIONS)(function)


class Kernel:
    """A function that `Device.launch` runs. Its first argument is the `work` that `items` unpacks."""

    def __init__(self, body: Callable[..., None]) -> None:
        self.body = body
        KERNELS.append(self)

    @cached_property
    def on_cpu(self) -> Any:
        dispatcher = numba.njit(nogil=True, **_OPTIONS)(self.body)
        if folder := _cache_folder():
            # Numba reads its cache folder from a global, once, when caching is switched on.
            with numba.core.compiler_lock.global_compiler_lock:
                previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
                try:
                    dispatcher.enable_caching()
                finally:
                    numba.config.CACHE_DIR = previous
        return dispatcher


def cache_home() -> Path:
    """Where compiled kernels and downloaded data sets are kept."""
    return Path(os.environ.get("GPU_MDSFS_CACHE") or platformdirs.user_cache_dir("gpu-mdsfs"))


@cache
def _cache_folder() -> Path | None:
    """A writable folder named for the sources: Numba alone misses edits to a helper in another file."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    folder = cache_home() / "kernels" / hashlib.sha256(sources).hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder
