"""The genetic selector of Ludwig and Nunes 2010, whose fitness is mean relevance less mean redundancy."""

from collections.abc import Sequence

import numpy as np

from gpu_mdsfs.selectors.histograms import Histograms, equal_width_bins
from gpu_mdsfs.selectors.information import all_pairs
from gpu_mdsfs.selectors.sample import Ranking, Sample, first_best
from gpu_mdsfs_kernels import selectors as kernels
from gpu_mdsfs_kernels.devices import Device
from gpu_mdsfs_kernels.lanes import Array

_PER_GENE, _GENERATIONS, _CONVERGED, _PRESSURE = 200, 80, 0.002, 6


def _evolve(device: Device, relevance: Array, redundancy: Array, size: int, seed: int) -> np.ndarray:
    rng, count, put = np.random.default_rng(seed), _PER_GENE * size, device.put
    population = put(rng.integers(len(relevance), size=(count, size), dtype=np.int32))
    parents = np.repeat(np.arange(count), 2).reshape(count, 2)
    for _ in range(_GENERATIONS + 1):
        children, scores = device.xp.empty_like(population), device.xp.empty(count)
        dice = put(rng.integers(2**31, size=(count, size), dtype=np.int32))
        arguments = population, put(parents), dice, relevance, redundancy, children, scores
        device.launch(kernels.breed, -(-count // kernels.COLUMNS), *arguments)
        population, fitness = children, device.get(scores)
        order = first_best(fitness)
        if fitness[order[0]] - fitness.mean() <= _CONVERGED:
            break
        ranks = np.rint((count - 1) * np.expm1(_PRESSURE * rng.random((count, 2))) / np.expm1(_PRESSURE)).astype(int)
        # The best one's child with itself is the elite.
        ranks[0] = 0
        parents = order[ranks]
    return np.sort(device.get(population[int(order[0])]))


def genetic(sample: Sample, sizes: Sequence[int]) -> list[Ranking]:
    """A set for each size. A set has no order of its own, so it is listed by relevance."""
    histograms, device = Histograms(sample, equal_width_bins(sample)), sample.matrix.device
    tables = device.put(histograms.relevance), device.put(all_pairs(histograms).redundancy)
    rankings = []
    for size in sizes:
        chosen = _evolve(device, *tables, size, sample.seed) if size < sample.n_columns else np.arange(size)
        chosen = chosen[first_best(histograms.relevance[chosen])]
        rankings.append(Ranking(chosen, histograms.relevance[chosen]))
    return rankings
