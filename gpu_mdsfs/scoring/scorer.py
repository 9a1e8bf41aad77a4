"""Score the moves from any path, within a memory budget."""

from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from gpu_mdsfs.errors import InputError, size_text
from gpu_mdsfs.matrix import Matrix
from gpu_mdsfs.scoring.batch import FoldBatch, Split
from gpu_mdsfs.scoring.bayes import GaussianBayes, WekaBayes
from gpu_mdsfs.scoring.classifier import Classifier
from gpu_mdsfs.scoring.knn import Knn
from gpu_mdsfs.scoring.lda import Lda
from gpu_mdsfs.scoring.svm import LinearSvm, RbfSvm
from gpu_mdsfs.scoring.workspace import Extent, StorableWorkspace, Workspace
from gpu_mdsfs.search.path import Path
from gpu_mdsfs_kernels.devices import Device
from gpu_mdsfs_kernels.lanes import padded

NATIVE: dict[str, type[StorableWorkspace]] = {
    "lda": Lda,
    "nb": GaussianBayes,
    "nb-weka": WekaBayes,
    "svm": LinearSvm,
    "svm-rbf": RbfSvm,
    "knn": Knn,
}
_MOST_FOLDS_AT_ONCE = 64
_MOST_PATHS_KEPT = 4
T = TypeVar("T")


def workspace_type(classifier: Classifier) -> type[Workspace]:
    if classifier.from_library:
        from gpu_mdsfs.scoring.library import LibraryFits

        return LibraryFits
    return NATIVE[classifier.name]


def extent_of(
    widths: np.ndarray, split: Split, *, groups: int | None = None, adds: bool = False, drops: bool = False
) -> Extent:
    """`groups` is the most that a subset will hold; by default all of them."""
    columns = int(np.sort(widths)[::-1][:groups].sum())
    return Extent(len(split.rows), int(padded(split.fold_sizes.max())), split.n_classes, widths, columns, adds, drops)


def folds_that_fit(device: Device, held: int, classifier: Classifier, extent: Extent) -> int:
    """Beside `held` bytes of features and two batches of temporary arrays. None fitting is an error."""
    each = workspace_type(classifier).bytes_per_fold(extent)
    count = (device.memory - held - 2 * device.scratch_bytes) // each
    if count < 1:
        needed = held + each + min((held + each) // 3 + 1, 2 * device.batch_bytes)
        raise InputError(
            f"{classifier.name} on {extent.rows:,} rows and {extent.widths.sum():,} columns needs at least "
            f"{size_text(needed)}, but {size_text(device.memory)} may be used; raise --memory, "
            "or use fewer features or another classifier"
        )
    return count


class Scorer:
    """Keeps the workspaces of recent paths, and rebuilds any other by replaying its moves.

    A score therefore depends on the path alone. Ties, floating, a restart and a small memory budget all
    come down to a replay.
    """

    def __init__(self, matrix: Matrix, split: Split, classifier: Classifier, extent: Extent | None = None) -> None:
        self.matrix, self.split, self.classifier = matrix, split, classifier
        self._extent = extent or extent_of(matrix.widths[:-1], split)
        self._type = workspace_type(classifier)
        self.capped = False
        self._plan(folds_that_fit(matrix.device, matrix.values.nbytes, classifier, self._extent))

    def _plan(self, room: int) -> None:
        """`room` is how many folds' workspaces fit in memory."""
        n_folds = len(self.split.fold_sizes)
        self._room = min(room, _MOST_PATHS_KEPT * n_folds)
        # When some folds must be rebuilt at every level, small batches leave the most room to keep others.
        step = min(_MOST_FOLDS_AT_ONCE, n_folds if room >= n_folds else max(1, room // 4))
        ranges = [range(first, min(first + step, n_folds)) for first in range(0, n_folds, step)]
        self._batches = [FoldBatch(self.matrix, self.split, folds) for folds in ranges]
        self._n_kept = len(ranges) if room >= n_folds else room // step - 1
        self._kept: OrderedDict[Path, list[Workspace]] = OrderedDict()
        candidate_bytes = step * self._type.bytes_per_candidate(self._extent)
        scratch = self.matrix.device.scratch_bytes * min(1, room / n_folds)
        self._candidates_at_once = max(1, int(scratch / candidate_bytes))

    def _workspaces(self, path: Path) -> Iterator[Workspace]:
        ancestors = [kept for kept in self._kept if kept.leads_to(path)]
        origin = max(ancestors, key=lambda kept: len(kept.moves), default=Path(path.start))
        kept = self._kept.pop(origin, [])
        while self._kept and len(self._kept) >= self._room // len(self.split.fold_sizes):
            self._kept.popitem(last=False)
        n_reused = len(kept)
        for index, batch in enumerate(self._batches):
            workspace = kept[index] if index < n_reused else self._type(batch, self.classifier, path.start)
            for group, sign in path.moves[len(origin.moves) if index < n_reused else 0 :]:
                workspace.apply(group, sign)
            yield workspace
            self.capped |= workspace.capped
            # A fixed subset is asked about once.
            if n_reused <= index < self._n_kept and (self._extent.adds or self._extent.drops):
                kept.append(workspace)
            del workspace
        self._kept[path] = kept

    def each_batch(self, path: Path, ask: Callable[[Any], T]) -> list[T]:
        """Others may take memory after the plan is made, so running out shrinks the batches."""
        while True:
            try:
                return list(map(ask, self._workspaces(path)))
            except MemoryError:
                if self._room == 1:
                    raise
            self._plan(self._room // 2)

    def counts(self, path: Path, groups: Sequence[int], sign: int) -> np.ndarray:
        """[candidate, 2, class]: right predictions and all predictions, after adding or dropping each group."""

        def count(workspace: Workspace) -> np.ndarray:
            parts = np.array_split(groups, -(-len(groups) // self._candidates_at_once))
            counts = [workspace.batch.tally(workspace.predict(part, sign)) for part in parts]
            return workspace.device.get(workspace.xp.concatenate(counts))

        return np.sum(self.each_batch(path, count), axis=0)

    def predictions(self, path: Path) -> np.ndarray:
        """The out-of-fold class of each row of the split; -1 where a row always trains."""
        predicted = np.full(len(self.split.rows), -1)

        def fill(workspace: Workspace) -> None:
            slots = workspace.batch.held_out
            predicted[slots[slots >= 0]] = workspace.device.get(workspace.predict_current())[0][slots >= 0]

        self.each_batch(path, fill)
        return predicted

    def own_counts(self, path: Path) -> np.ndarray:
        """[1, 2, class] for the path's own subset."""
        counts = self.each_batch(path, lambda each: each.device.get(each.batch.tally(each.predict_current())))
        return np.sum(counts, axis=0)
