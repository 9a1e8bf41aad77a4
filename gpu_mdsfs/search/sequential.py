"""Successive selection of whole groups (Sharma 2013), with tied branches and floating (Pudil 1994)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from gpu_mdsfs.search.path import ADD, DROP, Path
from gpu_mdsfs.search.plan import SearchPlan

OWN = 0
# (score, right predictions) after each move from a path. The sign OWN, with no groups, asks about the path itself.
Judge = Callable[[Path, list[int], int], list[tuple[float, int]]]


@dataclass(frozen=True)
class Step:
    path: Path
    score: float
    correct: int
    parent: "Step | None" = None
    #: Other groups whose move scored the same.
    tied: tuple[int, ...] = ()


class Search:
    def __init__(self, names: Sequence[str], plan: SearchPlan, judge: Judge) -> None:
        plan.check(names)
        self._names, self._plan, self._judge = names, plan, judge
        self._by_name = sorted(range(len(names)), key=names.__getitem__)
        self._keep = [group for group in self._by_name if names[group] in plan.keep]
        self._free = [group for group in self._by_name if names[group] not in plan.keep]
        self._sign = ADD if plan.forward else DROP
        self._best: dict[int, Step] = {}

    def run(self) -> dict[str, Any]:
        """`levels`, `ranking`, `selected`, `search_score` and `credit`, as `result.json` has them."""
        start = Path(tuple(self._keep if self._plan.forward else self._by_name))
        branches = [Step(start, *self._judge(start, [], OWN)[0]) if start.start else Step(start, float("-inf"), 0)]
        if start.start:
            self._record(branches[0])
        last_size = self._plan.largest(len(self._names)) if self._plan.forward else max(1, len(self._keep))
        while len(branches[0].path.subset) != last_size:
            branches = self._best_moves(branches, self._sign)[: self._plan.ties]
            self._record(branches[0])
            if self._plan.floating and (stepped_back := self._float(branches[0])) is not branches[0]:
                branches = [stepped_back]
        return self._result(branches[0])

    def _record(self, step: Step) -> bool:
        size = len(step.path.subset)
        is_best = size not in self._best or step.score > self._best[size].score
        if is_best:
            self._best[size] = step
        return is_best

    def _best_moves(self, parents: list[Step], sign: int, barred: int | None = None) -> list[Step]:
        """The distinct subsets that tie for the best score, by parent and then by name."""
        scored = []
        for parent in parents:
            subset = parent.path.subset
            groups = [group for group in self._free if (group in subset) == (sign == DROP) and group != barred]
            if groups:
                scored.append((parent, dict(zip(groups, self._judge(parent.path, groups, sign), strict=True))))
        top = max((score for _, moves in scored for score, _ in moves.values()), default=0)
        steps: dict[frozenset[int], Step] = {}
        for parent, moves in scored:
            winners = [group for group, (score, _) in moves.items() if score == top]
            for group in winners[: self._plan.ties]:
                path, others = (parent.path.then(group, sign), tuple(other for other in winners if other != group))
                steps.setdefault(path.subset, Step(path, *moves[group], parent, others))
        return list(steps.values())

    def _float(self, step: Step) -> Step:
        """Take the opposite move for as long as it beats the best subset of its size."""
        just_moved = step.path.moves[-1][0]
        while (back := self._best_moves([step], -self._sign, barred=just_moved)) and self._record(back[0]):
            step = back[0]
        return step

    def _result(self, last: Step) -> dict[str, Any]:
        levels = [self._best[size] for size in sorted(self._best, reverse=not self._plan.forward)]
        if self._plan.size:
            selected = self._best[self._plan.size]
        else:
            selected = max(levels, key=lambda step: (step.score, -len(step.path.subset)))
        return {
            "levels": [self._level(step, before) for step, before in zip(levels, [None, *levels], strict=False)],
            "ranking": [self._names[group] for group in self._ranking(last.path)],
            "selected": self._sorted_names(selected),
            "search_score": selected.score,
            "credit": self._credit(selected),
        }

    def _sorted_names(self, step: Step) -> list[str]:
        return sorted(self._names[group] for group in step.path.subset)

    def _level(self, step: Step, before: Step | None) -> dict[str, Any]:
        group, sign = step.path.moves[-1] if step.path.moves else (0, OWN)
        return {
            "subset": self._sorted_names(step),
            "correct": step.correct,
            "score": step.score,
            "added": self._names[group] if sign == ADD else None,
            "dropped": self._names[group] if sign == DROP else None,
            "tied": [self._names[other] for other in step.tied],
            "gained": before is None or step.score > before.score,
        }

    def _ranking(self, path: Path) -> list[int]:
        """Kept groups, then the final subset in order of entry, then the others, last out first."""
        order = list(dict.fromkeys([*self._keep, *path.start]))
        removed: list[int] = []
        for group, sign in path.moves:
            if sign == ADD:
                order.append(group)
                removed = [other for other in removed if other != group]
            else:
                order.remove(group)
                removed.insert(0, group)
        return order + removed

    def _credit(self, selected: Step) -> dict[str, float]:
        """1 for each selected group, except that groups which tied for a move share what they hold."""
        credit = dict.fromkeys(selected.path.subset, 1.0)
        step = selected
        while step.parent:
            tied = (step.path.moves[-1][0], *step.tied)
            credit |= dict.fromkeys(tied, sum(credit.get(group, 0.0) for group in tied) / len(tied))
            step = step.parent
        return {self._names[group]: credit[group] for group in self._by_name if credit.get(group)}
