"""From a data set and the user's options to clusters and folds, with what is wrong or doubtful about them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gpu_mdsfs.dataset import Dataset, exact_content
from gpu_mdsfs.errors import InputError, listing
from gpu_mdsfs.evaluation.design import Design, FoldOptions
from gpu_mdsfs.evaluation.folds import LEAVE_ONE_OUT
from gpu_mdsfs.evaluation.homology import connect, identical_links, near_identical_links, repeated_row_links
from gpu_mdsfs.io.groupings import read_cluster_links, read_folds

_RULES = ("near", "identical", "none")


class Clustering:
    def __init__(self, data: Dataset, choices: Sequence[str], threads: int | None = None) -> None:
        self._data, records = data, data.records
        rules = {each for each in choices if each in _RULES} or {"near"}
        if len(rules) > 1:
            raise InputError(f"--clusters takes only one of {', '.join(_RULES)}")
        self._rule = rules.pop()
        self._given = [read_cluster_links(path, records, data.audit) for path in choices if path not in _RULES]
        contents = [exact_content(record) for record in records]
        self._identical = (
            identical_links(contents) if data.has_sequences else repeated_row_links(contents, len(records))
        )
        for a, b in self._identical:
            conflict = "" if data.labels[a] == data.labels[b] else " with conflicting labels"
            data.audit.count(f"Identical records kept{conflict}", self._pair_name((a, b)))
        if self._rule == "near" and data.has_sequences:
            self._found = near_identical_links(contents, threads)
        else:
            self._found = self._identical[: 0 if self._rule == "none" else None]
        self.clusters = connect(len(records), self._found, *self._given)

    def _pair_name(self, link: Sequence[int]) -> str:
        return " and ".join(sorted(self._data.records[row].id for row in link))

    def check_fold_file(self, path: str, folds: np.ndarray) -> None:
        def split(links: np.ndarray) -> list[str]:
            return [self._pair_name(link) for link in links if folds[link[0]] != folds[link[1]]]

        if pairs := [pair for links in self._given for pair in split(links)]:
            raise InputError(f"{path} splits clusters given by --clusters: {listing(pairs, 4)}")
        twins = split(self._identical)
        for kind, pairs in (("identical", twins), ("near-identical", sorted(set(split(self._found)) - set(twins)))):
            if pairs:
                self._data.audit.warn(
                    f"the fold file splits {len(pairs)} pairs of {kind} sequences, "
                    f"which flatters every score: {listing(pairs, 3)}"
                )

    def check_suffices(self, n_folds: int) -> None:
        data, n_rows = self._data, len(self.clusters)
        sizes = np.unique(self.clusters, return_counts=True)[1]
        cure = (
            "; for mutants of one protein use --clusters identical" if self._rule == "near" and sizes.max() > 1 else ""
        )
        if len(sizes) < n_folds:
            raise InputError(
                f"the {n_rows:,} records form {len(sizes)} cluster(s), too few for {n_folds} folds; "
                f"lower --folds and --outer-folds{cure}"
            )
        if sizes.max() > 1:
            data.audit.note(
                f"{sizes[sizes > 1].sum():,} records are in {(sizes > 1).sum():,} clusters that each share a "
                f"fold; the largest has {sizes.max()}"
            )
        if sizes.max() > max(1, 0.3 * n_rows):
            data.audit.warn(
                f"one cluster holds {sizes.max() / n_rows:.0%} of the records, so the folds are uneven{cure}"
            )
        spread = Counter(label for label, _ in set(zip(data.labels.tolist(), self.clusters.tolist(), strict=True)))
        if small := [name for label, name in enumerate(data.classes) if spread[label] < n_folds]:
            data.audit.warn(
                f"these classes have too few independent members to be in all {n_folds} folds: {listing(small)}"
            )


def design_for(data: Dataset, options: FoldOptions, threads: int | None = None) -> Design:
    clustering, nested = Clustering(data, options.clusters, threads), options.outer_folds != 0
    if options.fold_file:
        folds, names = read_folds(options.fold_file, data.records, data.audit)
        clustering.check_fold_file(options.fold_file, folds)
        if nested and len(names) < 3:
            raise InputError("a nested estimate needs three folds in --fold-file; or use --outer-folds 0")
        return replace(Design.build(data.labels, clustering.clusters, options, folds), fold_names=names)
    counts = [options.folds, *([options.outer_folds or 10] if nested else [])]
    clustering.check_suffices(max(2 if count == LEAVE_ONE_OUT else int(count) for count in counts))
    design = Design.build(data.labels, clustering.clusters, options)
    if any(len(np.unique(design.clusters[design.outer != fold])) < 2 for fold in range(min(design.n_outer, 3))):
        raise InputError("there are too few clusters of records for a nested estimate; use --outer-folds 0")
    return design
