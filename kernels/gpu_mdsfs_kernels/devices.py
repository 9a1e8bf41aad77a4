"""The two places where kernels run, behind one interface."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import product
from math import inf
from typing import Any

import numpy as np

from .jit import Kernel
from .lanes import Array


class Device(ABC):
    name: str
    xp: Any
    #: Temporary arrays stop growing here, where larger batches are no faster.
    batch_bytes: int
    most_teams: int

    def __init__(self, threads: int, memory: int) -> None:
        self.threads = threads
        self.memory = memory

    def share(self, ways: int) -> "Device":
        """This device as one of `ways` concurrent jobs sees it."""
        return type(self)(max(1, self.threads // ways), self.memory // ways)

    @property
    def scratch_bytes(self) -> int:
        """The allowance for one batch's temporary arrays."""
        return min(self.batch_bytes, self.memory // 8)

    def teams(self, n_items: int, bytes_each: int = 1) -> int:
        """How many teams to launch, when each needs scratch space of its own."""
        return max(1, min(n_items, self.most_teams, self.scratch_bytes // max(1, bytes_each)))

    def put(self, array: Any, dtype: Any = None) -> Array:
        return self.xp.ascontiguousarray(self.xp.asarray(array, dtype=dtype))

    @abstractmethod
    def get(self, array: Array) -> np.ndarray: ...

    @abstractmethod
    def launch(self, kernel: Kernel, n_items: int, *args: Any, teams: int | None = None, work: float = inf) -> None:
        """`teams` is the length of the scratch arrays, if any. `work` roughly counts the operations."""

    @abstractmethod
    def matmul(self, left: Array, right: Array) -> Array:
        """The product of two stacks of matrices."""

    @abstractmethod
    def in_place(self, function: Callable[[Array], Array], stack: Array) -> None:
        """Replace each matrix of a stack by its image. `function` takes one matrix or a stack."""


@cache
def _helpers(process: int, count: int) -> ThreadPoolExecutor:
    """Keyed on the process, because a forked child inherits no threads."""
    return ThreadPoolExecutor(count, thread_name_prefix="gpu-mdsfs")


class Cpu(Device):
    name = "cpu"
    xp = np
    batch_bytes = 256 << 20
    _TILE = 1024
    _WORTH_SHARING = 500_000

    def __init__(self, threads: int, memory: int) -> None:
        super().__init__(threads, memory)
        self.most_teams = threads

    def get(self, array: Array) -> np.ndarray:
        return array

    def launch(self, kernel: Kernel, n_items: int, *args: Any, teams: int | None = None, work: float = inf) -> None:
        compiled, teams = kernel.on_cpu, teams or self.teams(n_items)
        if work < self._WORTH_SHARING:
            return compiled((0, n_items, 0), *args)
        # More pieces than teams, since items differ in cost; a long launch also stays interruptible.
        pieces = min(n_items, 1 if teams == 1 else 4 * teams) + n_items // 512
        self._run(
            lambda piece, team: compiled((piece * n_items // pieces, (piece + 1) * n_items // pieces, team), *args),
            pieces,
            teams,
        )

    def matmul(self, left: Array, right: Array) -> Array:
        count, rows, columns = len(left), left.shape[1], right.shape[2]
        result = np.empty((count, rows, columns))
        # Tiles of one size, so that rounding does not depend on the number of threads.
        tiles = list(product(range(count), range(0, rows, self._TILE), range(0, columns, self._TILE)))

        def multiply(tile: int, team: int) -> None:
            matrix, row, column = tiles[tile]
            down, across = slice(row, row + self._TILE), slice(column, column + self._TILE)
            np.matmul(left[matrix, down], right[matrix, :, across], out=result[matrix, down, across])

        if result.size * left.shape[2] < 1 << 22:
            return np.matmul(left, right, out=result)
        self._run(multiply, len(tiles), self.teams(len(tiles)))
        return result

    def in_place(self, function: Callable[[Array], Array], stack: Array) -> None:
        def replace(matrix: int, team: int) -> None:
            stack[matrix] = function(stack[matrix])

        self._run(replace, len(stack), self.teams(len(stack)))

    def _run(self, task: Callable[[int, int], None], count: int, teams: int) -> None:
        """The caller works too, so a short launch never waits for a thread to wake."""
        pending = iter(range(count))

        def work(team: int) -> None:
            for piece in pending:
                task(piece, team)

        pool = _helpers(os.getpid(), max(self.threads, os.cpu_count() or 1))
        helpers = [pool.submit(work, team) for team in range(1, teams)]
        try:
            work(0)
        finally:
            for _ in pending:
                pass
            for started in [future for future in helpers if not future.cancel()]:
                started.result()


class Cuda(Device):
    name = "cuda"
    batch_bytes = 8 << 30
    _WARPS_PER_BLOCK = 4

    def __init__(self, threads: int, memory: int) -> None:
        import cupy

        super().__init__(threads, memory)
        self.xp = cupy
        self.most_teams = cupy.cuda.Device().attributes["MultiProcessorCount"] * 48

    def teams(self, n_items: int, bytes_each: int = 1) -> int:
        teams = super().teams(n_items, bytes_each)
        return teams if teams < self._WARPS_PER_BLOCK else teams - teams % self._WARPS_PER_BLOCK

    def get(self, array: Array) -> np.ndarray:
        return self.xp.asnumpy(array)

    def launch(self, kernel: Kernel, n_items: int, *args: Any, teams: int | None = None, work: float = inf) -> None:
        from . import warp

        if n_items:
            teams = teams or self.teams(n_items)
            warps = min(teams, self._WARPS_PER_BLOCK)
            grid = teams // warps, warps * warp.STRIDE
            warp.on_cuda(kernel)[grid]((0, int(n_items), 0), *warp.as_argument(args))

    def matmul(self, left: Array, right: Array) -> Array:
        return self.xp.matmul(left, right)

    def in_place(self, function: Callable[[Array], Array], stack: Array) -> None:
        step = max(1, self.batch_bytes // stack[0].nbytes)
        for first in range(0, len(stack), step):
            stack[first : first + step] = function(stack[first : first + step])
