"""An untouched test set, read before the work starts and scored by the final model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpu_mdsfs.dataset import Dataset, exact_content, read_labelled
from gpu_mdsfs.errors import InputError, listing
from gpu_mdsfs.evaluation.bootstrap import Bootstrap
from gpu_mdsfs.evaluation.homology import connect, identical_links, near_identical_links
from gpu_mdsfs.evaluation.metrics import summarise
from gpu_mdsfs.io.data import ReadOptions
from gpu_mdsfs.model import Model
from gpu_mdsfs.records import Record
from gpu_mdsfs_kernels.devices import Device


@dataclass(frozen=True)
class Holdout:
    records: list[Record]

    @staticmethod
    def read(path: str, data: Dataset, options: ReadOptions) -> "Holdout":
        # One file cannot hold several classes by its name, so its own headers label it.
        options = replace(options, label_from="header") if options.label_from == "filename" else options
        records = list(data.recipe.attach(read_labelled([path], options, data.audit), options, data.audit))
        if set(records[0].columns) != set(data.records[0].columns):
            raise InputError(f"--test {path} must have the same columns as the training data")
        strangers = sorted({str(record.label) for record in records} - set(data.classes))
        if not {record.label for record in records} & set(data.classes):
            raise InputError(f"--test {path} has none of the training classes; its labels are {listing(strangers)}")
        if strangers:
            data.audit.warn(f"test classes that are not in training count as wrong: {listing(strangers)}")
        return Holdout(records)

    def score(self, model: Model, data: Dataset, device: Device) -> tuple[dict[str, Any], list[list[Any]]]:
        """`test` of `result.json`, and the table of predictions."""
        predicted = np.concatenate([scores.argmax(axis=1) for _, scores in model.score_batches(self.records, device)])
        classes = data.classes + sorted({str(record.label) for record in self.records} - set(data.classes))
        numbers = {name: number for number, name in enumerate(classes)}
        labels = np.array([numbers[str(record.label)] for record in self.records])

        contents, n_training = ([exact_content(record) for record in (*data.records, *self.records)], len(data.records))
        identical = connect(len(contents), identical_links(contents))[n_training:] < n_training
        links = near_identical_links(contents, device.threads) if data.has_sequences else identical_links(contents)
        clusters = connect(len(contents), links)[n_training:]
        novel = clusters >= n_training
        summary = summarise(labels, predicted, classes) | {
            "n_sequences": len(labels),
            "classes": classes,
            "interval": Bootstrap(labels, clusters, {"test": predicted}, len(classes), 0).estimate("accuracy", "test")[
                1
            ],
            "identical_to_training": int(identical.sum()),
            "near_identical_to_training": int((~novel & ~identical).sum()),
            "accuracy_without_those": float((predicted == labels)[novel].mean()) if novel.any() else None,
        }
        rows = zip(self.records, predicted, novel, strict=True)
        table: list[list[Any]] = [
            [record.id, record.label, classes[k], "no" if new else "yes"] for record, k, new in rows
        ]
        return summary, [["id", "label", "prediction", "like_training"], *table]
