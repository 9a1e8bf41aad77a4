"""Block Cholesky elimination of a symmetric matrix that is never stored whole.

The matrix is `source − factorᵀ factor`. Eliminating a group appends rows to the factor, and conditions the
points and the other groups' diagonal blocks on it. Adding groups to LDA sweeps the covariance; dropping them
is the same sweep over its inverse.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from gpu_mdsfs.matrix import Matrix, starts_of
from gpu_mdsfs_kernels import sweep as kernels
from gpu_mdsfs_kernels.lanes import WIDTH, Array, padded

_SLAB_ROWS = 640


def stored_columns(matrix: Matrix, groups: Sequence[int]) -> np.ndarray:
    """The groups' columns, then a vector's worth of the zero column for kernels to read past the end."""
    return np.append(matrix.columns_of(groups), [len(matrix.columns)] * WIDTH)


def transposed(stack: Array) -> Array:
    return stack.swapaxes(-1, -2)


class Blocks:
    """Where each group's columns and diagonal block are stored. `groups` must be in rising order."""

    def __init__(self, matrix: Matrix, groups: Sequence[int]) -> None:
        self.device, widths = matrix.device, matrix.widths[list(groups)]
        starts = starts_of(widths * padded(widths))
        self.size = int(starts[-1])
        #: [group] = first column, width, start of the block. Other groups are empty.
        self.spans = np.zeros((len(matrix.widths), 3), dtype=np.int64)
        self.spans[list(groups)] = np.stack([starts_of(widths)[:-1], widths, starts[:-1]], axis=1)

    @property
    def live(self) -> np.ndarray:
        return np.flatnonzero(self.spans[:, 1])

    def entries(self) -> tuple[Array, Array]:
        """The row and the column of each stored entry."""
        first, width, start = np.repeat(
            self.spans[self.live], (self.spans[:, 1] * padded(self.spans[:, 1]))[self.live], 0
        ).T
        row, column = np.divmod(np.arange(self.size) - start, padded(width))
        return self.device.put(first + row), self.device.put(first + column)

    def add_products(self, diagonal: Array, factor: Array, sign: float) -> None:
        spans = self.device.put(self.spans[self.live])
        work = diagonal.size * factor.shape[1]
        self.device.launch(kernels.add_to_diagonal, len(factor) * len(spans), factor, spans, sign, diagonal, work=work)


class Source(Protocol):
    def rows(self, span: slice) -> Array:
        """[fold, row, column]. The group's own block is not used."""

    def diagonal(self, blocks: Blocks) -> Array: ...

    def keep(self, columns: Array) -> None: ...


class Sweep:
    def __init__(self, matrix: Matrix, groups: Sequence[int], source: Source, factor: Array, points: Array) -> None:
        self.device, self.xp = matrix.device, matrix.device.xp
        self.blocks, self.points, self._source = Blocks(matrix, groups), points, source
        self.diagonal = self.device.put(source.diagonal(self.blocks))
        self.blocks.add_products(self.diagonal, factor, -1.0)
        # The factor grows slab by slab, so that it is never copied whole.
        self._slabs, self._filled = [factor], [factor.shape[1]]

    def eliminate(self, group: int) -> Array:
        """Condition everything on a group, and give its whitened points [fold, column, point]."""
        device, xp = self.device, self.xp
        first, width, start = map(int, self.blocks.spans[group])
        span = slice(first, first + width)
        panel = self._source.rows(span)
        for slab, filled in zip(self._slabs, self._filled, strict=True):
            if filled:
                panel = panel - device.matmul(transposed(slab[:, :filled, span]), slab[:, :filled])
        block = self.diagonal[:, start : start + width * padded(width)].reshape(len(panel), width, -1)[:, :, :width]
        whitener = xp.linalg.inv(xp.linalg.cholesky(block))
        panel, whitened = device.matmul(whitener, panel), device.matmul(whitener, self.points[:, span])
        # Eliminated columns are dead weight until they are dropped; zeros keep them from overflowing.
        self.blocks.spans[group] = 0
        panel *= device.put(self._is_live())
        self.blocks.add_products(self.diagonal, panel, -1.0)
        n_items = len(panel) * -(-panel.shape[2] // kernels.POINT_ROWS)
        device.launch(kernels.condition_points, n_items, panel, whitened, self.points, work=self.points.size * width)
        self._append(panel)
        if self.blocks.spans[:, 1].sum() + 4 * WIDTH < 0.7 * panel.shape[2]:
            self._drop_dead_columns()
        return whitened

    def _is_live(self) -> np.ndarray:
        edges = np.zeros(self.points.shape[1] + 1, dtype=int)
        first, width = self.blocks.spans[self.blocks.live, :2].T
        edges[first] += 1
        edges[first + width] -= 1
        return edges.cumsum()[:-1] > 0

    def _append(self, panel: Array) -> None:
        n_folds, width, n_columns = panel.shape
        if self._filled[-1] + width > self._slabs[-1].shape[1]:
            self._slabs.append(self.xp.empty((n_folds, max(width, min(_SLAB_ROWS, n_columns // 4)), n_columns)))
            self._filled.append(0)
        self._slabs[-1][:, self._filled[-1] : self._filled[-1] + width] = panel
        self._filled[-1] += width

    def _drop_dead_columns(self) -> None:
        kept = self._is_live()
        kept[-WIDTH:] = True
        columns, live = self.device.put(np.flatnonzero(kept)), self.blocks.live
        self.blocks.spans[live, 0] = starts_of(self.blocks.spans[live, 1])[:-1]
        self.points = self.points.take(columns, axis=1)
        self._source.keep(columns)
        for index, filled in enumerate(self._filled):
            self._slabs[index] = self._slabs[index][:, :filled].take(columns, axis=2)
