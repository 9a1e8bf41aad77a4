"""Sequence-order coupling numbers and quasi-sequence order, from two tables of distances between residues."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Self

import numpy as np

from gpu_mdsfs.features.alphabets import averager, parse_alphabet
from gpu_mdsfs.features.base import Batch, Family, group, lagged, put_blocks, with_shares
from gpu_mdsfs.features.options import FeatureOptions
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.scales import aaindex_file
from gpu_mdsfs.matrix import Layout
from gpu_mdsfs.residues import LETTERS
from gpu_mdsfs_kernels.lanes import Array


@cache
def _distances() -> dict[str, list[list[float]]]:
    """[from, to] in the order of LETTERS. Schneider and Wrede's table is not symmetric."""
    entry = aaindex_file("aaindex2").read_text().partition("H GRAR740104")[2].partition("//")[0]
    grantham = np.zeros((len(LETTERS), len(LETTERS)))
    grantham[np.tril_indices(len(LETTERS))] = entry.partition(f"cols = {LETTERS}")[2].split()
    schneider_wrede = np.loadtxt((files("gpu_mdsfs") / "data/schneider_wrede.tsv").read_text().splitlines())
    return {"grantham": (grantham + grantham.T).tolist(), "schneider_wrede": schneider_wrede.tolist()}


@dataclass(frozen=True)
class Order(Family):
    name = "order"
    alphabet: list[str]
    lags: int
    distances: dict[str, list[list[float]]]
    weight: float = 0.01

    @classmethod
    def build(cls, options: FeatureOptions, audit: Audit) -> Self:
        return cls(parse_alphabet(options.alphabet), options.order_lags, _distances())

    @property
    def reach(self) -> int:
        return self.lags

    def layout(self) -> Layout:
        layout: Layout = {}
        for name in self.distances:
            layout |= lagged(f"coupling.{name}", self.lags)
        for name in self.distances:
            layout |= group(f"quasi.{name}.share", self.alphabet) | lagged(f"quasi.{name}", self.lags)
        return layout

    def fill(self, batch: Batch, out: Array, first: int) -> None:
        mean = averager(self.alphabet)
        coupling = batch.lag_means(
            self.alphabet, (mean.T @ np.array([*self.distances.values()]) @ mean) ** 2, self.lags
        )
        quasi = [with_shares(batch, self.alphabet, coupling[:, k], self.weight) for k in range(len(self.distances))]
        put_blocks(out, first, [coupling, *(block for blocks in quasi for block in blocks)])
