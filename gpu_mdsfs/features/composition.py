"""Each residue's share, and the log of the length, as one group."""

from dataclasses import dataclass
from typing import Self

from gpu_mdsfs.features.base import Batch, Family, group, put_blocks
from gpu_mdsfs.features.options import FeatureOptions
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.matrix import Layout
from gpu_mdsfs.residues import LETTERS
from gpu_mdsfs_kernels.lanes import Array


@dataclass(frozen=True)
class Composition(Family):
    name = "composition"

    @classmethod
    def build(cls, options: FeatureOptions, audit: Audit) -> Self:
        return cls()

    def layout(self) -> Layout:
        return group("composition", [*LETTERS, "log_length"])

    def fill(self, batch: Batch, out: Array, first: int) -> None:
        put_blocks(out, first, [batch.shares(list(LETTERS)), batch.xp.log(batch.lengths)])
