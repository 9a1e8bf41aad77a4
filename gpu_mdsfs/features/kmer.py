"""Shares of overlapping words of 1 to k letters. Words that differ only in their last letter form a group."""

from dataclasses import dataclass
from itertools import product
from typing import Self

from gpu_mdsfs.errors import InputError
from gpu_mdsfs.features.alphabets import parse_alphabet, word
from gpu_mdsfs.features.base import Batch, Family, put_blocks
from gpu_mdsfs.features.options import FeatureOptions
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.data import MOST_COLUMNS
from gpu_mdsfs.matrix import Layout
from gpu_mdsfs_kernels.lanes import Array


def word_groups(name: str, alphabet: list[str], length: int) -> Layout:
    layout = {}
    for start in product(alphabet, repeat=length - 1):
        columns = [f"{name}.{word(alphabet, (*start, last))}" for last in alphabet]
        layout[f"{name}.{word(alphabet, start)}" if start else name] = columns
    return layout


@dataclass(frozen=True)
class Kmer(Family):
    name = "kmer"
    alphabet: list[str]
    longest: int

    @classmethod
    def build(cls, options: FeatureOptions, audit: Audit) -> Self:
        alphabet = parse_alphabet(options.alphabet)
        if len(alphabet) ** options.kmer > MOST_COLUMNS:
            raise InputError(
                f"--kmer {options.kmer} passes the limit of {MOST_COLUMNS:,} columns; use a smaller --alphabet"
            )
        return cls(alphabet, options.kmer)

    def layout(self) -> Layout:
        layouts = (word_groups(f"kmer{k}", self.alphabet, k) for k in range(1, self.longest + 1))
        return {name: columns for layout in layouts for name, columns in layout.items()}

    def fill(self, batch: Batch, out: Array, first: int) -> None:
        lengths = range(1, self.longest + 1)
        put_blocks(
            out,
            first,
            (batch.word_counts(self.alphabet, k) / batch.xp.maximum(batch.lengths - k + 1, 1) for k in lengths),
        )
