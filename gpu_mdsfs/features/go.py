"""One column of 0 or 1 for each Gene Ontology term in the data, each its own group."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gpu_mdsfs.errors import InputError
from gpu_mdsfs.features.base import Batch, Family, put_blocks
from gpu_mdsfs.features.options import FeatureOptions
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.matrix import Layout
from gpu_mdsfs.records import Record
from gpu_mdsfs_kernels.lanes import Array


@dataclass(frozen=True)
class GeneOntology(Family):
    name = "go"
    terms: list[str]

    @classmethod
    def build(cls, options: FeatureOptions, audit: Audit) -> Self:
        return cls([])

    @property
    def needs(self) -> str:
        return "go"

    def fitted(self, records: Iterable[Record]) -> Self:
        terms = sorted({term for record in records for term in record.terms})
        if not terms:
            raise InputError("no record has a GO term; the ids in --go must match the records'")
        return replace(self, terms=terms)

    def narrowed(self, groups: Collection[str]) -> Self:
        return replace(self, terms=[term for term in self.terms if term in groups])

    def layout(self) -> Layout:
        return {term: [term] for term in self.terms}

    def fill(self, batch: Batch, out: Array, first: int) -> None:
        columns = {term: column for column, term in enumerate(self.terms)}
        present = np.zeros((len(out), len(columns)), dtype=np.uint8)
        for row, record in enumerate(batch.records):
            present[row, [columns[term] for term in record.terms if term in columns]] = 1
        put_blocks(out, first, [batch.device.put(present)])
