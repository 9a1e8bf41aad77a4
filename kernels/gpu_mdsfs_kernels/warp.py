"""What the names of `lanes.py` mean on CUDA. The only module that imports numba-cuda."""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np

from . import lanes
from .jit import HELPERS, Kernel, caching
from .lanes import Array, Lanes, Work

# numba-cuda 0.30 looks this name up whenever it compiles, and NumPy 2.5 removed it.
vars(np).setdefault("row_stack", np.vstack)

from numba import cuda  # noqa: E402

STRIDE = 32
_ALL_LANES = 0xFFFFFFFF


def items(work: Work) -> range:
    return range(work[0] + team(work), work[1], cuda.gridsize(1) // STRIDE)


def team(work: Work) -> int:
    return cuda.grid(1) // STRIDE


def each(start: int, stop: int) -> range:
    return range(start + cuda.threadIdx.x % STRIDE, stop, STRIDE)


blocks = each


def quads(start: int, stop: int) -> range:
    return range(start + cuda.threadIdx.x % STRIDE, stop, 4 * STRIDE)


def leader() -> bool:
    return cuda.threadIdx.x % STRIDE == 0


def barrier() -> None:
    cuda.syncwarp(_ALL_LANES)


def load(array: Array, index: Any) -> Lanes:
    return array[index]


def store(array: Array, index: Any, value: Lanes) -> None:
    array[index] = value


def spread(value: Any) -> Lanes:
    return value


def positions(first: int) -> Lanes:
    return np.float32(first + cuda.threadIdx.x % STRIDE)


def where(mask: Lanes, yes: Lanes, no: Lanes) -> Lanes:
    return yes if mask else no


def fma(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    return a * b + c


def maximum(a: Lanes, b: Lanes) -> Lanes:
    return a if a > b else b


def minimum(a: Lanes, b: Lanes) -> Lanes:
    return a if a < b else b


def magnitude(a: Lanes) -> Lanes:
    return abs(a)


def team_max(a: Lanes) -> Any:
    distance = STRIDE // 2
    while distance:
        a = maximum(a, cuda.shfl_xor_sync(_ALL_LANES, a, distance))
        distance //= 2
    return a


def team_min(a: Lanes) -> Any:
    return -team_max(-a)


def team_sum(a: Lanes) -> Any:
    distance = STRIDE // 2
    while distance:
        a += cuda.shfl_xor_sync(_ALL_LANES, a, distance)
        distance //= 2
    return a


def popcount(word: Any) -> Any:
    return np.int64(cuda.popc(word))


def retarget(function: Any) -> Callable[..., Any]:
    """The same code object, with the vocabulary and the helpers that it names bound to CUDA's."""
    names = {}
    for name in set(function.__code__.co_names) & set(function.__globals__):
        value = function.__globals__[name]
        if name in globals() and value is vars(lanes).get(name):
            value = globals()[name]
        names[name] = _device_function(value) if _is_kernel_code(value) else value
    return FunctionType(function.__code__, names | {"__name__": function.__module__}, function.__name__)


def _is_kernel_code(value: Any) -> bool:
    return isinstance(value, FunctionType) and (value in HELPERS or value.__module__ == __name__)


@cache
def _device_function(function: Any) -> Any:
    return cuda.jit(device=True)(retarget(function))


@cache
def on_cuda(kernel: Kernel) -> Any:
    # The grid is sized to the work, so a small launch is meant.
    cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS = False
    with caching("cuda") as can_cache:
        return cuda.jit(cache=can_cache)(retarget(kernel.body))


def as_argument(value: Any) -> Any:
    """Wrap CuPy's arrays for a launch, with no copy and no wait: both libraries use the default stream."""
    if isinstance(value, tuple):
        parts = [as_argument(part) for part in value]
        return type(value)(*parts) if hasattr(value, "_fields") else tuple(parts)
    if isinstance(value, np.ndarray):
        raise TypeError("a host array reached a CUDA kernel")
    return cuda.as_cuda_array(value, sync=False) if hasattr(value, "__cuda_array_interface__") else value
