"""What a family is, and the counts that families share."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from gpu_mdsfs.features.alphabets import letter_numbers
from gpu_mdsfs.features.options import FeatureOptions
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.matrix import Layout
from gpu_mdsfs.records import Record
from gpu_mdsfs.residues import Packed
from gpu_mdsfs_kernels import sequences as kernels
from gpu_mdsfs_kernels.devices import Device
from gpu_mdsfs_kernels.lanes import Array


class Batch:
    """Some records, with their sequences on a device."""

    def __init__(self, device: Device, records: Sequence[Record]) -> None:
        self.device, self.xp, self.records = device, device.xp, records

    @cached_property
    def packed(self) -> Packed:
        return Packed.of(record.sequence for record in self.records)

    @cached_property
    def offsets(self) -> Array:
        return self.device.put(self.packed.offsets)

    @cached_property
    def lengths(self) -> Array:
        """[sequence, 1]"""
        return self.device.put(self.packed.lengths[:, None], float)

    def letters(self, alphabet: list[str]) -> Array:
        return self.device.put(letter_numbers(alphabet)[self.packed.codes])

    def word_counts(self, alphabet: list[str], length: int = 1) -> Array:
        counts = self.xp.zeros((len(self.records), len(alphabet) ** length))
        arguments = self.letters(alphabet), self.offsets, len(alphabet), length, counts
        self.device.launch(kernels.count_words, -(-len(counts) // kernels.SEQUENCES), *arguments)
        return counts

    def shares(self, alphabet: list[str]) -> Array:
        """Of the known residues."""
        counts = self.word_counts(alphabet)
        return counts / counts.sum(axis=1, keepdims=True)

    def lag_means(self, alphabet: list[str], tables: np.ndarray, lags: int) -> Array:
        """[sequence, table, d − 1] = Σ_i table[letter_i, letter_{i+d}] / (N − d), where unknowns add 0."""
        sums = self.xp.empty((len(self.records), len(tables), lags))
        padded_tables = self.device.put(np.pad(tables, ((0, 0), (0, 1), (0, 1))), float)
        self.device.launch(kernels.sum_pairs, len(sums), self.letters(alphabet), self.offsets, padded_tables, sums)
        return sums / self.pairs_at(lags)[:, None]

    def pairs_at(self, lags: int) -> Array:
        """[sequence, d − 1] = N − d, or 1 where there are no pairs to average."""
        return self.xp.maximum(self.lengths - self.xp.arange(1, lags + 1), 1)


class Family(ABC):
    """A dataclass of plain values, which a model file stores as they are."""

    name: ClassVar[str]

    @classmethod
    @abstractmethod
    def build(cls, options: FeatureOptions, audit: Audit) -> Self: ...

    @abstractmethod
    def layout(self) -> Layout: ...

    @abstractmethod
    def fill(self, batch: Batch, out: Array, first: int) -> None:
        """Write the batch's columns into `out`, from column `first`."""

    @property
    def needs(self) -> str | None:
        """The option that names the extra input, if there is one."""
        return None

    @property
    def reach(self) -> int:
        """The longest lag."""
        return 0

    def fitted(self, records: Iterable[Record]) -> Self:
        """With the columns that depend on the data."""
        return self

    def narrowed(self, groups: Collection[str]) -> Self:
        """Without the cost of other groups, where that is worth avoiding."""
        return self


def put_blocks(out: Array, first: int, blocks: Iterable[Array]) -> None:
    for block in blocks:
        block = block.reshape(len(out), -1)
        out[:, first : first + block.shape[1]] = block
        first += block.shape[1]


def group(name: str, members: Iterable[Any]) -> Layout:
    return {name: [f"{name}.{member}" for member in members]}


def lagged(name: str, lags: int) -> Layout:
    return group(name, (f"lag{lag}" for lag in range(1, lags + 1)))


def with_shares(batch: Batch, alphabet: list[str], terms: Array, weight: float) -> list[Array]:
    """Chou's normalisation: letter shares and weighted order terms, which together sum to 1."""
    terms = weight * terms.reshape(len(terms), -1)
    total = 1 + terms.sum(axis=1, keepdims=True)
    total = batch.xp.where(total == 0, 1.0, total)
    return [batch.shares(alphabet) / total, terms / total]
