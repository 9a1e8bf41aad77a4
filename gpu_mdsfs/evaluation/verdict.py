"""The plain conclusion of a run."""

from typing import Any

BASELINE_NAMES = {
    "majority": "the largest class",
    "length": "length alone",
    "composition": "composition and length",
    "all_groups": "all groups with no selection",
}
METRIC_NAMES = {"accuracy": "accuracy", "balanced": "balanced accuracy", "mcc": "MCC"}


def score_text(metric: str, value: float) -> str:
    return f"{value:.3f}" if metric == "mcc" else f"{value:.1%}"


def _joined(names: list[str]) -> str:
    return "; ".join(BASELINE_NAMES[name] for name in names)


def verdict(
    metric: str, lead_over_guessing: float, comparisons: dict[str, Any], test: dict[str, Any] | None
) -> dict[str, Any]:
    """`lead_over_guessing` is the low end of a 99% interval.

    Predictions from overlapping training sets vary more than a bootstrap can see, so claiming a signal takes
    that wider interval, and also p ≤ 0.05 in a permutation test, or the least p that it could give.
    """
    fails_test = test is not None and test["p_value"] > max(0.05, 1 / (test["n"] + 1))
    if lead_over_guessing <= 0 or fails_test:
        cause = (
            "the search scores as well on shuffled labels"
            if fails_test
            else f"its nested {METRIC_NAMES[metric]} is not clearly above guessing the largest class"
        )
        return {
            "signal": False,
            "selection_helped": False,
            "text": f"No signal: {cause}. Do not interpret the selected groups.",
        }
    rivals = {name: each["interval"] for name, each in comparisons.items() if name != "majority"}
    worse = [name for name, (_, high) in rivals.items() if high < 0]
    level = [name for name, (low, high) in rivals.items() if low <= 0 <= high]
    if not worse and not level:
        text = "There is a signal, and selection helped: the selected groups beat every baseline."
        return {"signal": True, "selection_helped": True, "text": text}
    parts = [f"It is worse than: {_joined(worse)}."] if worse else []
    parts += [f"It is not clearly better than: {_joined(level)}."] if level else []
    return {
        "signal": True,
        "selection_helped": False,
        "text": " ".join(["There is a signal, but selection did not help.", *parts]),
    }
