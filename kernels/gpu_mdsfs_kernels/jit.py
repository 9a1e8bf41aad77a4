"""The one place for JIT options, and the decorators that mark kernel code."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from .cache import kernel_folder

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
        with caching("cpu") as cache:
            return numba.njit(nogil=True, cache=cache, **_OPTIONS)(self.body)


@contextmanager
def caching(target: str) -> Iterator[bool]:
    """Whether a function decorated in this block can be cached. Numba reads the folder from a global, once."""
    with global_compiler_lock:
        folder, previous = kernel_folder(), numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(folder / target) if folder else previous
        try:
            yield folder is not None
        finally:
            numba.config.CACHE_DIR = previous
