"""Labelled records in an order of their own, so that no result depends on the order of a file."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gpu_mdsfs.errors import InputError, listing
from gpu_mdsfs.evaluation.design import Design, FoldOptions
from gpu_mdsfs.evaluation.folds import LEAVE_ONE_OUT
from gpu_mdsfs.evaluation.homology import connect, identical_links, near_identical_links, repeated_row_links
from gpu_mdsfs.features.options import FeatureOptions
from gpu_mdsfs.features.recipe import Recipe
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.data import ReadOptions, stream_records
from gpu_mdsfs.io.groupings import read_cluster_links, read_folds
from gpu_mdsfs.io.labels import in_classes, with_labels
from gpu_mdsfs.records import Record

_CLUSTER_RULES = ("near", "identical", "none")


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
    #: The names that a fold file gave to the folds.
    fold_names: list[str] | None = None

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

    def design(self, options: FoldOptions, threads: int | None = None) -> Design:
        rules = [each for each in options.clusters if each in _CLUSTER_RULES] or ["near"]
        if len(set(rules)) > 1:
            raise InputError(f"--clusters takes only one of {', '.join(_CLUSTER_RULES)}")
        given = [read_cluster_links(path, self.records, self.audit) for path in options.clusters if path not in _CLUSTER_RULES]
        identical = self._identical_links()
        if rules[0] == "near" and self.has_sequences:
            own = near_identical_links([record.sequence for record in self.records], threads)
        else:
            own = identical[: 0 if rules[0] == "none" else None]
        clusters = connect(len(self.records), own, *given)
        if options.fold_file:
            folds, self.fold_names = read_folds(options.fold_file, self.records, self.audit)
            self._check_fold_file(options, folds, identical, own, given)
            return Design.build(self.labels, clusters, options, folds)
        self._check_clusters(options, clusters, rules[0])
        return Design.build(self.labels, clusters, options)

    def _pair_name(self, link: Sequence[int]) -> str:
        return " and ".join(self.records[row].id for row in link)

    def _identical_links(self) -> np.ndarray:
        contents = map(exact_content, self.records)
        links = identical_links(contents) if self.has_sequences else repeated_row_links(contents, len(self.records))
        for a, b in links:
            agree = self.labels[a] == self.labels[b]
            self.audit.count("Identical records kept" + ("" if agree else " with conflicting labels"), self._pair_name((a, b)))
        return links

    def _check_fold_file(self, options: FoldOptions, folds: np.ndarray, identical: np.ndarray, own: np.ndarray, given: list[np.ndarray]) -> None:
        def split(links: np.ndarray) -> list[str]:
            return [self._pair_name(link) for link in links if folds[link[0]] != folds[link[1]]]

        if pairs := [pair for links in given for pair in split(links)]:
            raise InputError(f"{options.fold_file} splits clusters given by --clusters: {listing(pairs, 4)}")
        twins = split(identical)
        for kind, pairs in (("identical", twins), ("near-identical", sorted(set(split(own)) - set(twins)))):
            if pairs:
                self.audit.warn(f"the fold file splits {len(pairs)} pairs of {kind} sequences, which flatters every score: {listing(pairs, 3)}")
        if options.outer_folds != 0 and folds.max() < 2:
            raise InputError("a nested estimate needs three folds in --fold-file; or use --outer-folds 0")

    def _check_clusters(self, options: FoldOptions, clusters: np.ndarray, rule: str) -> None:
        sizes = np.unique(clusters, return_counts=True)[1]
        asked = [count for count in (options.folds, 10 if options.outer_folds is None else options.outer_folds) if count]
        needed = max(2 if count == LEAVE_ONE_OUT else int(count) for count in asked)
        needed = max(needed, 4) if options.outer_folds != 0 else needed
        cure = "; for mutants of one protein use --clusters identical" if rule == "near" and sizes.max() > 1 else ""
        if len(sizes) < needed:
            raise InputError(
                f"the {len(clusters):,} records form {len(sizes)} cluster(s), too few for {needed} folds; "
                f"lower --folds and --outer-folds{cure}"
            )
        if sizes.max() > 1:
            self.audit.note(f"{sizes[sizes > 1].sum():,} records are in {(sizes > 1).sum():,} clusters that each share a fold; the largest has {sizes.max()}")
        if sizes.max() > 0.3 * len(clusters) and sizes.max() > 1:
            self.audit.warn(f"one cluster holds {sizes.max() / len(clusters):.0%} of the records, so the folds are uneven{cure}")
        spread = Counter(label for label, _ in set(zip(self.labels.tolist(), clusters.tolist(), strict=True)))
        if small := [name for label, name in enumerate(self.classes) if spread[label] < needed]:
            self.audit.warn(f"these classes have too few independent members to be in all {needed} folds: {listing(small)}")

    def fold_table(self, folds: np.ndarray) -> list[list[Any]]:
        """Ids and folds in the order of the file."""
        names = self.fold_names or range(len(folds))
        return [[self.records[row].id, names[folds[row]]] for row in self.file_order]

    def prediction_table(self, predicted: np.ndarray, folds: np.ndarray, fold_heading: str) -> list[list[Any]]:
        rows = zip(self.file_order, self.fold_table(folds), strict=True)
        table = [[name, self.records[row].label, self.classes[predicted[row]], fold] for row, (name, fold) in rows]
        return [["id", "label", "prediction", fold_heading], *table]
