"""Composition, transition and distribution; and the position family, which shares the scan of letters."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from gpu_mdsfs.features.alphabets import parse_alphabet, word
from gpu_mdsfs.features.base import Batch, Family, group, put_blocks
from gpu_mdsfs.features.options import FeatureOptions
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.matrix import Layout
from gpu_mdsfs_kernels import sequences as kernels
from gpu_mdsfs_kernels.lanes import Array


@dataclass(frozen=True)
class _OverLetters(Family):
    alphabet: list[str]

    @classmethod
    def build(cls, options: FeatureOptions, audit: Audit) -> Self:
        return cls(parse_alphabet(options.alphabet))

    def _locate(self, batch: Batch) -> tuple[Array, Array]:
        counts = batch.word_counts(self.alphabet)
        landmarks, regularity = batch.xp.zeros((*counts.shape, 5)), batch.xp.empty(counts.shape)
        arguments = batch.letters(self.alphabet), batch.offsets, counts, landmarks, regularity
        batch.device.launch(kernels.locate_letters, len(counts), *arguments)
        return landmarks, regularity


@dataclass(frozen=True)
class Rctd(_OverLetters):
    name = "rctd"

    def layout(self) -> Layout:
        layout = group("rctd.C", self.alphabet)
        for pair in combinations(self.alphabet, 2):
            layout.setdefault(f"rctd.T.{pair[0]}", []).append(f"rctd.T.{word(self.alphabet, pair)}")
        for letter in self.alphabet:
            layout |= group(f"rctd.D.{letter}", ("first", "q25", "q50", "q75", "last"))
        return layout

    def fill(self, batch: Batch, out: Array, first: int) -> None:
        size = len(self.alphabet)
        pairs = batch.word_counts(self.alphabet, 2).reshape(-1, size, size)
        a, b = batch.device.put(np.triu_indices(size, 1))
        transitions = (pairs[:, a, b] + pairs[:, b, a]) / batch.pairs_at(1)
        put_blocks(out, first, [batch.shares(self.alphabet), transitions, self._locate(batch)[0]])


@dataclass(frozen=True)
class Position(_OverLetters):
    name = "position"

    def layout(self) -> Layout:
        return group("position", self.alphabet)

    def fill(self, batch: Batch, out: Array, first: int) -> None:
        put_blocks(out, first, [self._locate(batch)[1]])
