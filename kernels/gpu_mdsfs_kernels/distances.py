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
    maximum,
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
QUERIES = 32


@helper
def _term(value: Lanes, own: float, weight: float, total: Lanes, squared: bool) -> Lanes:
    """The other term serves for Manhattan distances, as |a − b| = 2 max(a, b) − a − b."""
    return fma((value - own) * weight, value - own, total) if squared else fma(maximum(value, own), weight, total)


@helper
def _locate(points: Array, slot: int) -> tuple[int, int]:
    """A slot's first and last index in points[tile, column, slot within the tile]."""
    width = unsigned(points.shape[2])
    return unsigned(slot) // width, unsigned(slot) % width


@helper
def _add_columns(points: Array, weights: Array, columns: range, slots: Array, squared: bool, out: Array) -> None:
    last = len(out) - 1
    for j in blocks(0, out.shape[1]):
        tile, place = _locate(points, j)
        for i in range(0, len(out), 4):
            i1, i2, i3 = min(i + 1, last), min(i + 2, last), min(i + 3, last)
            a, b, c, d = load(out, (i, j)), load(out, (i1, j)), load(out, (i2, j)), load(out, (i3, j))
            (t0, p0), (t1, p1) = _locate(points, slots[i]), _locate(points, slots[i1])
            (t2, p2), (t3, p3) = _locate(points, slots[i2]), _locate(points, slots[i3])
            for k in columns:
                value, weight = load(points, (tile, k, place)), weights[k]
                a = _term(value, points[t0, k, p0], weight, a, squared)
                b = _term(value, points[t1, k, p1], weight, b, squared)
                c = _term(value, points[t2, k, p2], weight, c, squared)
                d = _term(value, points[t3, k, p3], weight, d, squared)
            store(out, (i, j), a)
            store(out, (i1, j), b)
            store(out, (i2, j), c)
            store(out, (i3, j), d)


@Kernel
def add_distances(work: Work, points: Array, weights: Array, slots: Array, out: Array) -> None:
    """out[fold, i, j] += Σ_k weights[fold, k] · (points[fold, k, slots[fold, i]] − points[fold, k, j])².

    One set of points may serve all folds. An item is a fold and ROWS rows.
    """
    tiles = (out.shape[1] + ROWS - 1) // ROWS
    for item in items(work):
        fold, first = item // tiles, item % tiles * ROWS
        own, columns = fold % len(points), range(unsigned(points.shape[1]))
        rows = out[fold, first : first + ROWS]
        _add_columns(points[own : own + 1], weights[fold], columns, slots[fold, first:], True, rows)


@helper
def _take_nearest(distances: Array, first: int, stop: int) -> int:
    """Strike out the nearest slot, the first among equals, and give its number; or -1 if none is left."""
    least = spread(np.inf)
    for j in blocks(first, stop):
        least = minimum(load(distances, j), least)
    limit = team_min(least)
    limit += abs(limit) * 1e-14 + TIE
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
    points: Array  # [tile, column, slot within the tile]; narrow tiles suit many columns
    weights: Array  # [fold, column]
    starts: Array  # [candidate + 1]: the columns that each candidate adds to `parent`
    slots: Array  # [fold, query]; -1 for none
    parent: Array  # [fold, query or 1, slot]; infinite where a slot is no neighbour
    segments: Array  # [segment + 1]: runs of whole vectors, each searched on its own
    squared: bool  # or else the larger value of each column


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
        columns = range(unsigned(queries.starts[candidate]), unsigned(queries.starts[candidate + 1]))
        # Two calls, so that the compiler makes a branch-free loop of each.
        if queries.squared:
            _add_columns(queries.points, queries.weights[fold], columns, slots, True, rows)
        else:
            _add_columns(queries.points, queries.weights[fold], columns, slots, False, rows)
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
