"""Distances between rows, which add over columns, and nearest neighbours."""

from typing import NamedTuple

import numpy as np

from .folds import TIE
from .jit import Kernel, helper
from .lanes import (
    STRIDE,
    Array,
    Lanes,
    Work,
    barrier,
    blocks,
    each,
    fma,
    items,
    leader,
    load,
    magnitude,
    minimum,
    positions,
    signed,
    spread,
    store,
    team,
    team_min,
    unsigned,
    where,
)

ROWS = 32
QUERIES = 16


@helper
def _term(gap: Lanes, weight: float, total: Lanes, squared: bool) -> Lanes:
    return fma(gap * weight, gap, total) if squared else fma(magnitude(gap), weight, total)


@helper
def _add_columns(points: Array, weights: Array, slots: Array, first: int, squared: bool, out: Array) -> None:
    stop = min(first + ROWS, len(out))
    for j in blocks(0, out.shape[1]):
        for i in range(first, stop, 4):
            i1, i2, i3 = min(i + 1, stop - 1), min(i + 2, stop - 1), min(i + 3, stop - 1)
            a, b, c, d = load(out, (i, j)), load(out, (i1, j)), load(out, (i2, j)), load(out, (i3, j))
            s0, s1 = unsigned(slots[i]), unsigned(slots[i1])
            s2, s3 = unsigned(slots[i2]), unsigned(slots[i3])
            for k in range(len(points)):
                column, weight = points[k], weights[k]
                value = load(column, j)
                a = _term(value - column[s0], weight, a, squared)
                b = _term(value - column[s1], weight, b, squared)
                c = _term(value - column[s2], weight, c, squared)
                d = _term(value - column[s3], weight, d, squared)
            store(out, (i, j), a)
            store(out, (i1, j), b)
            store(out, (i2, j), c)
            store(out, (i3, j), d)


@helper
def _add(points: Array, weights: Array, slots: Array, first: int, squared: bool, out: Array) -> None:
    # Two calls, so that the compiler makes a branch-free loop of each.
    if squared:
        _add_columns(points, weights, slots, first, True, out)
    else:
        _add_columns(points, weights, slots, first, False, out)


@Kernel
def add_distances(work: Work, points: Array, weights: Array, slots: Array, squared: bool, out: Array) -> None:
    """out[fold, i, j] += Σ_k weights[fold, k] · |points[fold, k, slots[fold, i]] − points[fold, k, j]|.

    The gap is squared on request. One set of points may serve all folds. An item is a fold and ROWS rows.
    """
    tiles = (out.shape[1] + ROWS - 1) // ROWS
    for item in items(work):
        fold, first = item // tiles, item % tiles * ROWS
        _add(points[fold % len(points)], weights[fold], slots[fold], first, squared, out[fold])


@helper
def _take_nearest(distances: Array, first: int, stop: int) -> int:
    """Strike out the nearest slot, the first among equals, and give its number; or -1 if none is left."""
    least = spread(np.inf)
    for j in blocks(first, stop):
        least = minimum(load(distances, j), least)
    limit = team_min(least) * (1 + 1e-14) + TIE
    found, slots = spread(np.float32(np.inf)), positions(first)
    for j in blocks(first, stop):
        found = where(load(distances, j) < limit, minimum(slots, found), found)
        slots += np.float32(STRIDE)
    slot = signed(team_min(found)) if limit < np.inf else -1
    if leader() and slot >= 0:
        distances[slot] = np.inf
    barrier()
    return slot


class Queries(NamedTuple):
    points: Array  # [column, slot]
    weights: Array  # [fold, column]
    starts: Array  # [candidate + 1]: the columns that each candidate adds to `parent`
    slots: Array  # [fold, query]; -1 for none
    parent: Array  # [fold, query or 1, slot]; infinite where a slot is no neighbour
    segments: Array  # [segment + 1]: runs of whole vectors, each searched on its own
    squared: bool


@Kernel
def nearest(work: Work, queries: Queries, scratch: Array, out: Array) -> None:
    """out[candidate, fold, query, segment] = the nearest other slots. An item is QUERIES queries."""
    n_folds, n_queries, n_segments, n_nearest = out.shape[1:]
    tiles = (n_queries + QUERIES - 1) // QUERIES
    for item in items(work):
        first, fold, candidate = item % tiles * QUERIES, item // tiles % n_folds, item // (tiles * n_folds)
        count = 0
        while count < QUERIES and first + count < n_queries and queries.slots[fold, first + count] >= 0:
            count += 1
        rows, slots = scratch[team(work), :count], queries.slots[fold, first:]
        for i in range(count):
            for j in blocks(0, rows.shape[1]):
                store(rows, (i, j), load(queries.parent, (fold, (first + i) % queries.parent.shape[1], j)))
        start, stop = queries.starts[candidate], queries.starts[candidate + 1]
        _add(queries.points[start:stop], queries.weights[fold, start:stop], slots, 0, queries.squared, rows)
        barrier()
        for i in each(0, count):
            rows[i, slots[i]] = np.inf
        barrier()
        for i in range(count):
            for segment in range(n_segments):
                for rank in range(n_nearest):
                    slot = _take_nearest(rows[i], queries.segments[segment], queries.segments[segment + 1])
                    if leader():
                        out[candidate, fold, first + i, segment, rank] = slot
