"""Ready-made features, such as embeddings, found by column name."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpu_mdsfs.errors import InputError, listing
from gpu_mdsfs.features.base import Batch, Family, put_blocks
from gpu_mdsfs.features.options import FeatureOptions
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.matrix import Layout
from gpu_mdsfs_kernels.lanes import Array


@dataclass(frozen=True)
class ReadyMade(Family):
    name = "table"
    groups: Layout

    @classmethod
    def build(cls, options: FeatureOptions, audit: Audit) -> Self:
        raise InputError("a table's features come from its columns")

    def narrowed(self, groups: Collection[str]) -> Self:
        return replace(self, groups={name: columns for name, columns in self.groups.items() if name in groups})

    def layout(self) -> Layout:
        return self.groups

    def fill(self, batch: Batch, out: Array, first: int) -> None:
        given = {column: k for k, column in enumerate(batch.records[0].columns)}
        wanted = [column for columns in self.groups.values() for column in columns]
        if missing := [column for column in wanted if column not in given]:
            raise InputError(f"a table of features is needed, with the columns {listing(missing)}")
        values = np.array([record.values for record in batch.records])
        put_blocks(out, first, [batch.device.put(values[:, [given[column] for column in wanted]])])
