"""A paired bootstrap over clusters, for intervals and for comparisons between sets of predictions."""

import numpy as np

from gpu_mdsfs.evaluation.metrics import score

RESAMPLES = 2000


class Bootstrap:
    """Every set of predictions is scored on the same resamples."""

    def __init__(
        self, labels: np.ndarray, clusters: np.ndarray, predictions: dict[str, np.ndarray], n_classes: int, seed: int
    ) -> None:
        from scipy.sparse import csr_array

        clusters = np.unique(clusters, return_inverse=True)[1]
        n_clusters, cells, weights = clusters.max() + 1, [labels], [np.ones(len(labels))]
        for k, predicted in enumerate(predictions.values()):
            cells += [(1 + 2 * k) * n_classes + labels, (2 + 2 * k) * n_classes + predicted]
            weights += [predicted == labels, np.ones(len(labels))]
        places = np.concatenate(cells), np.tile(clusters, len(cells))
        by_cluster = csr_array((np.concatenate(weights), places), shape=(len(cells) * n_classes, n_clusters))
        rng = np.random.default_rng(seed)
        draws = (np.bincount(rng.integers(n_clusters, size=n_clusters), minlength=n_clusters) for _ in range(RESAMPLES))
        totals = np.array([by_cluster.sum(axis=1), *(by_cluster @ draw for draw in draws)]).reshape(
            RESAMPLES + 1, -1, n_classes
        )
        self._class_sizes = totals[:, 0]
        self._counts = {name: totals[:, 1 + 2 * k : 3 + 2 * k] for k, name in enumerate(predictions)}

    def estimate(
        self, metric: str, name: str, less: str | None = None, level: float = 0.95
    ) -> tuple[float, list[float]]:
        """A score, or its lead over another's; and the interval of that."""
        values = score(metric, self._counts[name], self._class_sizes)
        if less:
            values = values - score(metric, self._counts[less], self._class_sizes)
        return float(values[0]), np.quantile(values[1:], [(1 - level) / 2, (1 + level) / 2]).tolist()
