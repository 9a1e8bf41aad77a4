"""One search: a scorer behind the search's judge, with its levels remembered."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpu_mdsfs.evaluation.metrics import score
from gpu_mdsfs.matrix import Matrix
from gpu_mdsfs.running.journal import Journal
from gpu_mdsfs.scoring.batch import Split
from gpu_mdsfs.scoring.classifier import Classifier
from gpu_mdsfs.scoring.scorer import Scorer, extent_of, workspace_type
from gpu_mdsfs.scoring.workspace import Extent
from gpu_mdsfs.search.path import Path
from gpu_mdsfs.search.plan import SearchPlan
from gpu_mdsfs.search.sequential import OWN, Search


def search_extent(widths: np.ndarray, split: Split, plan: SearchPlan) -> Extent:
    adds, drops = plan.forward or plan.floating, not plan.forward or plan.floating
    return extent_of(widths, split, groups=plan.largest(len(widths)), adds=adds, drops=drops)


def search_seconds(widths: np.ndarray, split: Split, classifier: Classifier, plan: SearchPlan) -> float:
    """Roughly, on one core."""
    each = workspace_type(classifier).seconds_per_candidate(search_extent(widths, split, plan))
    return each * plan.n_subsets(len(widths)) * len(split.fold_sizes)


def search_bytes(widths: np.ndarray, split: Split, classifier: Classifier, plan: SearchPlan) -> int:
    """With all folds in memory at once."""
    return workspace_type(classifier).bytes_per_fold(search_extent(widths, split, plan)) * len(split.fold_sizes)


def run_search(
    matrix: Matrix,
    split: Split,
    classifier: Classifier,
    plan: SearchPlan,
    journal: Journal | None = None,
    advance: Callable[[int], None] = lambda subsets: None,
) -> dict[str, Any]:
    """A search is deterministic, so running it again over its journal takes it to where it stopped."""
    scorer = Scorer(matrix, split, classifier, search_extent(matrix.widths[:-1], split, plan))
    capped = False

    def measure(path: Path, groups: list[int], sign: int) -> list[Any]:
        counts = scorer.own_counts(path) if sign == OWN else scorer.counts(path, groups, sign)
        scores = score(plan.metric, counts, split.class_sizes)
        return [scores.tolist(), counts[:, 0].sum(axis=1).tolist(), scorer.capped]

    def judge(path: Path, groups: list[int], sign: int) -> list[tuple[float, int]]:
        nonlocal capped
        question = path, groups, sign
        scores, correct, stopped = (
            journal.recall(question, lambda: measure(*question)) if journal else measure(*question)
        )
        capped |= stopped
        advance(len(scores))
        return list(zip(scores, correct, strict=True))

    return Search(matrix.groups, plan, judge).run() | {"solver_capped": capped}


def load_kernels(matrix: Matrix, classifier: Classifier, plan: SearchPlan) -> None:
    """Run a tiny search, so that compiling and starting CUDA are not counted as search time."""
    if not classifier.from_library:
        rows = np.arange(32)
        tiny = Matrix.of(matrix.device, np.sin(rows[:, None] * [1.0, 2.0, 3.0]))
        run_search(
            tiny, Split(rows, rows // 16, rows % 2, 2), classifier, SearchPlan(plan.direction, floating=plan.floating)
        )
