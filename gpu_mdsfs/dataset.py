"""Labelled records in an order of their own, so that no result depends on the order of a file."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gpu_mdsfs.evaluation.design import Design
from gpu_mdsfs.features.options import FeatureOptions
from gpu_mdsfs.features.recipe import Recipe
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.data import ReadOptions, stream_records
from gpu_mdsfs.io.labels import in_classes, with_labels
from gpu_mdsfs.records import Record


def content(record: Record) -> bytes:
    """Sorted, so that the order of a table's columns does not matter either."""
    return record.sequence if record.values is None else np.sort(record.values + 0.0).tobytes()


def exact_content(record: Record) -> bytes:
    return record.sequence if record.values is None else (record.values + 0.0).tobytes()


def digest(parts: Iterable[bytes]) -> str:
    total = hashlib.blake2b(digest_size=16)
    for part in parts:
        total.update(len(part).to_bytes(8) + part)
    return total.hexdigest()


def read_labelled(paths: Sequence[str], options: ReadOptions, audit: Audit) -> list[Record]:
    return with_labels(list(stream_records(paths, options, audit, labelled=True)), options, audit)


@dataclass
class Dataset:
    records: list[Record]
    #: Where the file's first, second... records are.
    file_order: np.ndarray
    recipe: Recipe
    audit: Audit

    @staticmethod
    def read(paths: Sequence[str], options: ReadOptions, features: FeatureOptions, audit: Audit) -> "Dataset":
        records = in_classes(read_labelled(paths, options, audit), options, audit)
        recipe = Recipe.build(features, records[0].columns, audit)
        records = list(recipe.attach(records, options, audit))
        # A hash and not the id, since ids often run class by class and nearest neighbours break ties by row.
        keys = [(digest([content(record)]), record.label, record.id) for record in records]
        order = sorted(range(len(records)), key=keys.__getitem__)
        return Dataset([records[k] for k in order], np.argsort(order), recipe.fitted(records), audit)

    @cached_property
    def classes(self) -> list[str]:
        return sorted({str(record.label) for record in self.records})

    @cached_property
    def labels(self) -> np.ndarray:
        numbers = {name: number for number, name in enumerate(self.classes)}
        return np.array([numbers[str(record.label)] for record in self.records])

    @cached_property
    def widths(self) -> np.ndarray:
        return np.array([len(columns) for columns in self.recipe.layout.values()])

    @property
    def has_sequences(self) -> bool:
        return self.records[0].values is None

    def identity(self, design: Design) -> dict[str, Any]:
        """Digests of everything read, by which a continued run knows that it is the same."""
        records, recipe = self.records, json.dumps(self.recipe.as_json()).encode()
        return {
            "records": digest(part for record in records for part in (record.id.encode(), exact_content(record))),
            "labels": digest([str(sorted((record.id, record.label) for record in records)).encode()]),
            "profiles": digest(part.tobytes() for record in records for part in record.profile or ()),
            "annotations": digest(" ".join(sorted(record.terms)).encode() for record in records),
            "feature definitions": digest([recipe]),
            "folds or clusters": digest([design.folds.tobytes(), design.clusters.tobytes()]),
        }

    def fold_table(self, design: Design, folds: np.ndarray) -> list[list[Any]]:
        """Ids and folds in the order of the file."""
        names = design.fold_names or range(len(folds))
        return [[self.records[row].id, names[folds[row]]] for row in self.file_order]

    def prediction_table(
        self, design: Design, predicted: np.ndarray, folds: np.ndarray, fold_heading: str
    ) -> list[list[Any]]:
        rows = zip(self.file_order, self.fold_table(design, folds), strict=True)
        table = [[name, self.records[row].label, self.classes[predicted[row]], fold] for row, (name, fold) in rows]
        return [["id", "label", "prediction", fold_heading], *table]
