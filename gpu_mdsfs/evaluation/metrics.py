"""Scores from pooled counts. `counts[..., 0, class]` are right predictions, `counts[..., 1, class]` all."""

from typing import Any

import numpy as np


def score(metric: str, counts: np.ndarray, class_sizes: np.ndarray) -> np.ndarray:
    hits, predicted = counts[..., 0, :].astype(float), counts[..., 1, :].astype(float)
    total = class_sizes.sum(axis=-1)
    if metric == "accuracy":
        return hits.sum(axis=-1) / total
    if metric == "balanced":
        value = (hits / np.maximum(class_sizes, 1)).sum(axis=-1) / (class_sizes > 0).sum(axis=-1)
    else:
        covariance = hits.sum(axis=-1) * total - (predicted * class_sizes).sum(axis=-1)
        spread = (total**2 - (predicted**2).sum(axis=-1)) * (total**2 - (class_sizes**2).sum(axis=-1))
        value = covariance / np.sqrt(np.where(spread > 0, spread, np.inf))
    # Equal fractions must tie, whatever the order in which they were summed.
    return value.round(12)


def summarise(labels: np.ndarray, predicted: np.ndarray, classes: list[str]) -> dict[str, Any]:
    """The confusion matrix has a row for each true class."""
    size = len(classes)
    confusion = np.bincount(labels * size + predicted, minlength=size * size).reshape(size, size)
    counts, class_sizes = np.stack([confusion.diagonal(), confusion.sum(axis=0)]), confusion.sum(axis=1)
    return {
        "correct": int(confusion.trace()),
        "accuracy": float(score("accuracy", counts, class_sizes)),
        "balanced_accuracy": float(score("balanced", counts, class_sizes)),
        "mcc": float(score("mcc", counts, class_sizes)),
        "recall": {name: float(counts[0, k] / class_sizes[k]) for k, name in enumerate(classes) if class_sizes[k]},
        "confusion": confusion.tolist(),
    }
