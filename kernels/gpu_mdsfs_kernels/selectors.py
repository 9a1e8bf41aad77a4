"""The heavy parts of the column selectors."""

import numpy as np

from .jit import Kernel
from .lanes import (
    Array,
    Work,
    blocks,
    each,
    fma,
    items,
    leader,
    load,
    magnitude,
    popcount,
    signed,
    spread,
    store,
    team_sum,
    unsigned,
)
from .smo import gaussian_gap

COLUMNS = 32


@Kernel
def joint_histograms(
    work: Work, bits: Array, n_bins: Array, words: Array, n_log_n: Array, against: Array, out: Array
) -> None:
    """out[a, column] = Σ n·log n over the joint histogram with column against[a], without and with the class.

    `bits[column, bin]` marks the rows in a bin, and class c has words[c] to words[c + 1], so a cell
    of a histogram is a count of common bits. An item is one of `against` and COLUMNS columns.
    """
    n_columns = len(bits)
    tiles = (n_columns + COLUMNS - 1) // COLUMNS
    for item in items(work):
        row, first = item // tiles, item % tiles * COLUMNS
        other = against[row]
        for column in each(first, min(first + COLUMNS, n_columns)):
            pooled = by_class = 0.0
            for own_bin in range(n_bins[column]):
                for other_bin in range(n_bins[other]):
                    own, others, total = bits[column, own_bin], bits[other, other_bin], 0
                    for label in range(len(words) - 1):
                        count = 0
                        for word in range(words[label], words[label + 1]):
                            count += popcount(own[unsigned(word)] & others[unsigned(word)])
                        by_class += n_log_n[unsigned(count)]
                        total += count
                    pooled += n_log_n[unsigned(total)]
            out[row, column, 0], out[row, column, 1] = pooled, by_class


@Kernel
def sum_gaps(work: Work, x: Array, rows: Array, partners: Array, weights: Array, out: Array) -> None:
    """out[part] = Σ weights[i, p] · |x[rows[i]] − x[partners[i, p]]| over one part of the rows."""
    for part in items(work):
        for i in range(part * len(rows) // len(out), (part + 1) * len(rows) // len(out)):
            for j in blocks(0, x.shape[1]):
                own, total = load(x, (rows[i], j)), load(out, (part, j))
                for p in range(partners.shape[1]):
                    total = fma(magnitude(own - load(x, (partners[i, p], j))), weights[i, p], total)
                store(out, (part, j), total)


@Kernel
def gaps_without_columns(work: Work, points: Array, distances: Array, products: Array, out: Array) -> None:
    """out[k, part] = Σ_{j ≤ i} products[i, j] · (gap(d_ij) − gap(d_ij less column k)), for a part of the i.

    Points and distances are already scaled by γ, and `products` is zero on and above its diagonal.
    """
    n_columns, n_parts = out.shape
    for item in items(work):
        k, part, total = item % n_columns, item // n_columns, 0.0
        for i in range(part, len(distances), n_parts):
            row = spread(np.float32(0))
            for j in blocks(0, i):
                distance, gap = load(distances, (i, j)), load(points, (k, j)) - points[k, i]
                # exp(−d') − exp(−d) = exp(−d') (1 − exp(d' − d)), which loses nothing to cancellation.
                change = (np.float32(1) - gaussian_gap(distance - gap * gap)) * gaussian_gap(gap * gap)
                row = fma(load(products, (i, j)), change, row)
            total += team_sum(row)
        if leader():
            out[k, part] = total


@Kernel
def breed(
    work: Work,
    population: Array,
    parents: Array,
    dice: Array,
    relevance: Array,
    redundancy: Array,
    children: Array,
    fitness: Array,
) -> None:
    """Uniform crossover of `population[parents[child]]`, in which a repeated gene gives way to an unused one."""
    n_children, size = children.shape
    for item in items(work):
        for child in each(item * COLUMNS, min(item * COLUMNS + COLUMNS, n_children)):
            genes, relevant, redundant = children[child], 0.0, 0.0
            for k in range(size):
                roll = signed(dice[child, k])
                gene, tries = signed(population[parents[child, roll & 1], k]), 0
                while True:
                    repeats, overlap, row = 0, 0.0, redundancy[gene]
                    for earlier in genes[:k]:
                        repeats += earlier == gene
                        overlap += row[unsigned(earlier)]
                    if repeats == 0:
                        break
                    gene, tries = ((roll >> 1) + tries) % len(relevance), tries + 1
                genes[k] = gene
                relevant, redundant = relevant + relevance[gene], redundant + overlap
            fitness[child] = relevant / size - redundant / max(1, size * (size - 1) // 2)
