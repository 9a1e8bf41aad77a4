"""Chou's pseudo amino-acid composition, of type 1 (squared differences) and type 2 (products)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gpu_mdsfs.features.alphabets import averager, parse_alphabet
from gpu_mdsfs.features.base import Batch, Family, group, lagged, put_blocks, with_shares
from gpu_mdsfs.features.options import FeatureOptions
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.scales import find_scales
from gpu_mdsfs.matrix import Layout
from gpu_mdsfs.scales import Scale, standardised
from gpu_mdsfs_kernels.lanes import Array


@dataclass(frozen=True)
class PseAac(Family):
    name = "pseaac"
    alphabet: list[str]
    scales: list[Scale]
    lags: int
    types: list[int]
    weight: float = 0.03

    @classmethod
    def build(cls, options: FeatureOptions, audit: Audit) -> Self:
        types = [1, 2] if options.pseaac_type == "both" else [int(options.pseaac_type)]
        return cls(
            parse_alphabet(options.alphabet), find_scales(options.pseaac_scales, audit), options.order_lags, types
        )

    @property
    def reach(self) -> int:
        return self.lags

    def layout(self) -> Layout:
        layout: Layout = {}
        for kind in self.types:
            layout |= group(f"pseaac{kind}.share", self.alphabet)
            for name in ["theta"] if kind == 1 else [scale.name for scale in self.scales[:2]]:
                layout |= lagged(f"pseaac{kind}.{name}", self.lags)
        return layout

    def fill(self, batch: Batch, out: Array, first: int) -> None:
        h = standardised(self.scales) @ averager(self.alphabet)
        tables = {1: np.mean((h[:, :, None] - h[:, None]) ** 2, axis=0, keepdims=True), 2: h[:2, :, None] * h[:2, None]}
        thetas = (batch.lag_means(self.alphabet, tables[kind], self.lags) for kind in self.types)
        put_blocks(
            out, first, (block for theta in thetas for block in with_shares(batch, self.alphabet, theta, self.weight))
        )
