"""The jobs of a `select` run, and the nested estimate that they add up to."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpu_mdsfs.evaluation.bootstrap import Bootstrap
from gpu_mdsfs.evaluation.design import Design
from gpu_mdsfs.evaluation.fitting import cross_predict
from gpu_mdsfs.evaluation.metrics import summarise
from gpu_mdsfs.evaluation.searching import run_search
from gpu_mdsfs.evaluation.verdict import verdict
from gpu_mdsfs.matrix import Matrix
from gpu_mdsfs.running.jobs import Context, Key
from gpu_mdsfs.scoring.batch import Split
from gpu_mdsfs.scoring.classifier import Classifier
from gpu_mdsfs.search.plan import SearchPlan


@dataclass(frozen=True)
class SelectionJobs:
    """Keys are ("search",), ("outer", fold), ("shuffle", number) and ("baseline", name)."""

    design: Design
    classifier: Classifier
    plan: SearchPlan
    #: For the baselines; its last column is the log of the length.
    composition: np.ndarray | None = None

    def __call__(self, context: Context, key: Key) -> Any:
        if key[0] == "baseline":
            return self._baseline(context.matrix, key[1])
        if key[0] == "search":
            return self.search(context, self.design.whole(), self.plan)
        plan = self.plan
        if plan.size and plan.forward and not plan.floating:
            plan = replace(plan, max_size=plan.size)
        if key[0] == "shuffle":
            return self.search(context, self.design.shuffled(key[1]), plan)["search_score"]
        found = self.search(context, self.design.inner(key[1]), plan)
        judged = self.predict(context.matrix.named(found["selected"]), self.design.outer_split(key[1]))
        judged["solver_capped"] |= found["solver_capped"]
        return {name: found[name] for name in ("selected", "credit", "search_score")} | judged

    def search(self, context: Context, split: Split, plan: SearchPlan) -> dict[str, Any]:
        total = plan.n_subsets(len(context.matrix.groups))
        return run_search(
            context.matrix, split, self.classifier, plan, context.journal, lambda count: context.advance(count / total)
        )

    def predict(self, matrix: Matrix, split: Split) -> dict[str, Any]:
        predicted, capped = cross_predict(matrix, split, self.classifier, self.design.clusters, self.design.seed)
        return {"predictions": predicted[split.folds >= 0].tolist(), "solver_capped": capped}

    def _baseline(self, matrix: Matrix, name: str) -> dict[str, Any]:
        if name != "all_groups":
            assert self.composition is not None
            matrix = Matrix.of(matrix.device, self.composition[:, -1:] if name == "length" else self.composition)
        return self.predict(matrix, self.design.outer_split())


def pooled(design: Design, by_fold: list[list[int]]) -> np.ndarray:
    """Each row's prediction, from those of the outer folds."""
    assert design.outer is not None
    predicted = np.empty(len(design.labels), dtype=int)
    predicted[np.argsort(design.outer, kind="stable")] = np.concatenate(by_fold)
    return predicted


def majority_predictions(design: Design) -> np.ndarray:
    assert design.outer is not None
    counts = np.zeros((design.n_outer, design.n_classes), dtype=int)
    np.add.at(counts, (design.outer, design.labels), 1)
    return (counts.sum(axis=0) - counts).argmax(axis=1)[design.outer]


def permutation_test(observed: float, shuffled: list[float]) -> dict[str, Any] | None:
    if not shuffled:
        return None
    p_value = (sum(score >= observed for score in shuffled) + 1) / (len(shuffled) + 1)
    return {"n": len(shuffled), "p_value": p_value, "scores": shuffled}


def nested_estimate(
    design: Design,
    classes: list[str],
    metric: str,
    predicted: np.ndarray,
    baselines: dict[str, np.ndarray],
    test: dict[str, Any] | None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """`nested` and `verdict` of `result.json`. Comparisons are in the run's metric."""
    # Cross-validation can push the majority baseline below chance, so a signal must beat a constant guess too.
    guess = np.full(len(predicted), np.bincount(design.labels).argmax())
    everything = {"nested": predicted, "guess": guess, **baselines}
    bootstrap = Bootstrap(design.labels, design.clusters, everything, design.n_classes, design.seed)
    comparisons = {}
    for name in baselines:
        lead, interval = bootstrap.estimate(metric, "nested", less=name)
        comparisons[name] = {"score": bootstrap.estimate(metric, name)[0], "lead": lead, "interval": interval}
    score, score_interval = bootstrap.estimate(metric, "nested")
    nested = summarise(design.labels, predicted, classes) | {
        "interval": bootstrap.estimate("accuracy", "nested")[1],
        "score": score,
        "score_interval": score_interval,
        "comparisons": comparisons,
    }
    lead = bootstrap.estimate(metric, "nested", less="guess", level=0.99)[1][0]
    return nested, verdict(metric, lead, comparisons, test)
