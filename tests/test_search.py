"""The search over made-up scores."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpu_mdsfs.errors import InputError
from gpu_mdsfs.search.plan import SearchPlan
from gpu_mdsfs.search.sequential import Search


def search(names, value, **plan):
    """`value` scores a subset written as a sorted string of names."""
    asked = []

    def judge(path, groups, sign):
        subsets = [path.subset ^ {group} for group in groups] or [path.subset]
        asked.extend(subsets)
        return [(value("".join(sorted(names[group] for group in subset))), 0) for subset in subsets]

    return Search(list(names), SearchPlan(**plan), judge).run() | {"asked": len(asked)}


def subsets(found):
    return ["".join(level["subset"]) for level in found["levels"]]


def additive(**worth):
    return lambda subset: sum(worth[name] for name in subset)


def test_forward_adds_the_best_and_selects_the_smallest_best_level():
    found = search("abcd", additive(a=0, b=5, c=-1, d=2))
    assert subsets(found) == ["b", "bd", "abd", "abcd"]
    assert (found["ranking"], found["selected"], found["search_score"]) == (list("bdac"), list("bd"), 7)
    assert [level["gained"] for level in found["levels"]] == [True, True, False, False]


def test_backward_scores_the_full_set_and_ranks_by_reverse_removal():
    found = search("abcd", additive(a=0, b=5, c=-1, d=2), direction="backward", size=3)
    assert subsets(found) == ["abcd", "abd", "bd", "b"]
    assert (found["ranking"], found["selected"]) == (list("bdac"), list("abd"))


def test_groups_that_never_entered_are_not_ranked():
    assert search("abcd", additive(a=0, b=5, c=-1, d=2), max_size=2)["ranking"] == ["b", "d"]


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_kept_groups_are_in_every_subset(direction):
    found = search("abc", additive(a=1, b=2, c=-9), keep=("c",), direction=direction)
    assert sorted(subsets(found), key=len) == ["c", "bc", "abc"]
    assert found["ranking"] == list("cba")


@pytest.mark.parametrize(("direction", "selected"), [("forward", "B"), ("backward", "c")])
def test_ties_go_by_code_point_and_share_the_credit(direction, selected):
    found = search("caB", lambda subset: 1, direction=direction)
    assert found["selected"] == [selected]
    assert found["credit"] == pytest.approx(dict.fromkeys("Bac", 1 / 3))
    assert found["levels"][direction == "backward"]["tied"] == ["a", "c"]


def test_tied_branches_find_what_one_branch_misses():
    value = lambda subset: {"a": 1, "b": 1, "bc": 9}.get(subset, 0)  # noqa: E731
    assert search("abc", value)["selected"] == ["a"]
    assert search("abc", value, ties=2)["selected"] == ["b", "c"]


def test_floating_takes_back_an_early_choice():
    value = lambda subset: {"a": 3, "ab": 4, "abc": 5, "bc": 9}.get(subset, 0)  # noqa: E731
    assert search("abcd", value)["selected"] == list("abc")
    assert subsets(search("abcd", value, floating=True)) == ["a", "bc", "abc", "abcd"]


@given(
    st.integers(0, 10**6),
    st.sampled_from(["forward", "backward"]),
    st.integers(1, 3),
    st.booleans(),
    st.permutations("abcdef"),
)
def test_the_order_of_groups_never_matters(seed, direction, ties, floating, names):
    def value(subset):
        return int(np.random.default_rng([seed, *subset.encode()]).integers(4))

    found = search(names, value, direction=direction, ties=ties, floating=floating)
    assert found == search("abcdef", value, direction=direction, ties=ties, floating=floating)
    assert sorted(map(len, subsets(found))) == [1, 2, 3, 4, 5, 6]
    assert all(level["score"] == value("".join(level["subset"])) for level in found["levels"])
    assert sorted(found["ranking"]) == list("abcdef")
    assert sum(found["credit"].values()) == pytest.approx(len(found["selected"]))


@pytest.mark.parametrize(
    "plan",
    [{}, {"max_size": 2}, {"keep": ("a",)}, {"direction": "backward"}, {"direction": "backward", "keep": ("a", "b")}],
)
def test_the_announced_number_of_subsets_is_right(plan):
    assert search("abcde", len, **plan)["asked"] == SearchPlan(**plan).n_subsets(5)


@pytest.mark.parametrize(
    ("plan", "message"),
    [({"keep": ("z",)}, "unknown group"), ({"size": 4}, "from 1 to 3"), ({"ties": 0}, "at least 1")],
)
def test_impossible_plans_are_refused(plan, message):
    with pytest.raises(InputError, match=message):
        search("abc", len, **plan)
