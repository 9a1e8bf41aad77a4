"""Feature values in named groups of columns, kept on a device."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gpu_mdsfs.errors import InputError, size_text
from gpu_mdsfs_kernels.devices import Device
from gpu_mdsfs_kernels.lanes import Array, padded

# A group's name, and the names of its columns.
Layout = dict[str, list[str]]


@dataclass(frozen=True)
class Matrix:
    """`values` ends in at least one column of zeros, and its rows are whole vectors long."""

    device: Device
    values: Array
    layout: Layout

    @staticmethod
    def size_of(n_rows: int, n_columns: int) -> int:
        return 8 * n_rows * padded(n_columns + 1)

    @staticmethod
    def zeros(device: Device, n_rows: int, layout: Layout) -> "Matrix":
        n_columns = sum(map(len, layout.values()))
        if (needed := Matrix.size_of(n_rows, n_columns)) > device.memory:
            raise InputError(
                f"the features need {size_text(needed)}, but {size_text(device.memory)} "
                "may be used; raise --memory or use fewer features"
            )
        return Matrix(device, device.xp.zeros((n_rows, padded(n_columns + 1))), layout)

    @staticmethod
    def of(device: Device, values: Any, layout: Layout | None = None) -> "Matrix":
        """Copy a host or device array. Without a layout, each column is a group, named so as to sort in order."""
        layout = layout or {f"{k:07}": [f"x{k}"] for k in range(values.shape[1])}
        matrix = Matrix.zeros(device, len(values), layout)
        matrix.values[:, : values.shape[1]] = device.xp.asarray(values)
        return matrix

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def groups(self) -> list[str]:
        return list(self.layout)

    @cached_property
    def columns(self) -> list[str]:
        return [column for columns in self.layout.values() for column in columns]

    @cached_property
    def widths(self) -> np.ndarray:
        """One for each group, then 0 for the empty group that stands for "no move"."""
        return np.array([*map(len, self.layout.values()), 0])

    @cached_property
    def starts(self) -> np.ndarray:
        return starts_of(self.widths)

    @property
    def unpadded(self) -> Array:
        return self.values[:, : len(self.columns)]

    def columns_of(self, groups: Sequence[int] | np.ndarray) -> np.ndarray:
        groups = np.asarray(groups, dtype=int)
        widths = self.widths[groups]
        return np.repeat(self.starts[groups] - starts_of(widths)[:-1], widths) + np.arange(widths.sum())

    def by_name(self, groups: Iterable[int]) -> list[int]:
        """The order in which to add groups up, so that rounding does not depend on how the user listed them."""
        return sorted(groups, key=self.groups.__getitem__)

    def take(self, groups: Sequence[int]) -> "Matrix":
        layout = {self.groups[group]: self.layout[self.groups[group]] for group in groups}
        return Matrix.of(self.device, self.values[:, self.device.put(self.columns_of(groups))], layout)

    def named(self, names: Sequence[str]) -> "Matrix":
        numbers = {name: number for number, name in enumerate(self.groups)}
        return self.take([numbers[name] for name in names])

    def shared(self, ways: int) -> "Matrix":
        """As one of several concurrent jobs sees it. The values are counted once, outside the shares."""
        device = self.device.share(ways)
        device.memory += self.values.nbytes - self.values.nbytes // ways
        return replace(self, device=device)


def starts_of(sizes: Any) -> np.ndarray:
    """Where each of several consecutive runs starts, and where the last one ends."""
    starts = np.zeros(len(sizes) + 1, dtype=np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts
