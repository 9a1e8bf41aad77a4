"""Sequential minimal optimisation of one two-class problem (Fan, Chen and Lin 2005), by one team.

The signed multipliers β sum to zero, so the Gram matrix can be replaced by −½ × the squared distances in
feature space. These add over groups, need no centring, and are the curvature that picks the working pair.
"""

from typing import NamedTuple

import numpy as np

from .jit import helper
from .lanes import (
    STRIDE,
    WIDTH,
    Array,
    Lanes,
    barrier,
    blocks,
    each,
    fma,
    leader,
    load,
    magnitude,
    maximum,
    minimum,
    positions,
    quads,
    signed,
    spread,
    store,
    team_max,
    team_min,
    team_sum,
    unsigned,
    where,
)

ZERO, HALF, ONE, TWO = np.float32(0), np.float32(0.5), np.float32(1), np.float32(2)
INFINITY = np.float32(np.inf)
TOLERANCE = np.float32(1e-3)
_BESIDE_BOUND = np.float32(1e-4)
_LEAST_CURVATURE = np.float32(1e-12)
# A smaller gap is rounding error, and chasing it between two nearly identical rows would never end.
_NOISE = np.float32(1e-4)
# Gradients share an arbitrary constant, which is taken out before it costs precision.
_DRIFT = np.float32(8)
# Overshooting the minimum along a pair cuts the zigzag between pairs.
_OVERSHOOT = np.float32(1.4)

# Rows of a team's scratch vectors. RISE and FALL are 0 where β may move that way, and infinite elsewhere.
GRADIENT, BETA, RISE, FALL = range(4)
_SETTLED = ZERO, ZERO, -INFINITY, INFINITY
# Rows of a team's lookup table: a row's cache line, a line's row, a list of rows, and 0, 1, 2...
LINE, OWNER, MEMBER, IDENTITY = range(4)

# After _BURST steps, up to MOST_UNSETTLED rows are solved apart until their violation falls by _REDUCTION.
_BURST, MOST_UNSETTLED, _REDUCTION = 256, 1024, np.float32(1 / 16)


class Scratch(NamedTuple):
    vectors: Array  # [team, 8, slots of the largest pair]: four for the pair, four for its unsettled rows
    decisions: Array  # [team, held-out slots]
    weights: Array  # [team, columns of the widest candidate]
    lookup: Array  # [team, 4, slots of the largest pair]
    cache: Array  # [team, values]
    compact: Array  # [team, values]: distances among unsettled rows


class Slots(NamedTuple):
    """Two runs of slots, numbered as one."""

    first_a: int
    first_b: int
    split: int
    length: int


class Pair(NamedTuple):
    """One problem. Its rows are the first class's slots, then the second's."""

    distances: Array
    points: Array
    rows: Slots
    sign: np.float32
    gamma: np.float32
    cost: np.float32


class _Progress(NamedTuple):
    top: np.float32  # the largest gradient that may rise
    violation: np.float32  # its lead over the least that may fall
    used: int  # cache lines filled
    steps: int


@helper
def gaussian_gap(x: Lanes) -> Lanes:
    """1 − exp(−x), exact near 0: a Taylor series for expm1(−x / 64), doubled six times."""
    y = minimum(x, np.float32(20)) * np.float32(-1 / 64)
    e = fma(y, np.float32(1 / 720), np.float32(1 / 120))
    e = fma(fma(fma(e, y, np.float32(1 / 24)), y, np.float32(1 / 6)), y, HALF)
    e = fma(e * y, y, y)
    for _ in range(6):
        e *= e + TWO
    return ZERO - e


@helper
def slot_of(slots: Slots, j: int) -> int:
    return slots.first_a + j if j < slots.split else slots.first_b + j - slots.split


@helper
def quad(slots: Slots, j: int) -> tuple[tuple[int, int, int, int], tuple[int, int, int, int]]:
    """A lane's four positions from j, repeating j past the end; and their slots."""
    j1 = j + STRIDE if j + STRIDE < slots.length else j
    j2 = j + 2 * STRIDE if j + 2 * STRIDE < slots.length else j
    j3 = j + 3 * STRIDE if j + 3 * STRIDE < slots.length else j
    return (j, j1, j2, j3), (slot_of(slots, j), slot_of(slots, j1), slot_of(slots, j2), slot_of(slots, j3))


@helper
def _feature_distance(pair: Pair, parent: Lanes, change: Lanes) -> Lanes:
    distance = maximum(fma(change, pair.sign, parent), ZERO)
    return gaussian_gap(distance * pair.gamma) * TWO if pair.gamma > 0 else distance


@helper
def four_distances(pair: Pair, slot: int, at: tuple[int, int, int, int]) -> Lanes:
    """Squared distances in the candidate's feature space, from one slot to four vectors of slots."""
    row = pair.distances[unsigned(slot)]
    p0, p1, p2, p3 = load(row, at[0]), load(row, at[1]), load(row, at[2]), load(row, at[3])
    a = b = c = d = spread(ZERO)
    for k in range(len(pair.points)):
        column = pair.points[unsigned(k)]
        own = column[unsigned(slot)]
        g0, g1 = load(column, at[0]) - own, load(column, at[1]) - own
        g2, g3 = load(column, at[2]) - own, load(column, at[3]) - own
        a, b, c, d = fma(g0, g0, a), fma(g1, g1, b), fma(g2, g2, c), fma(g3, g3, d)
    return (
        _feature_distance(pair, p0, a),
        _feature_distance(pair, p1, b),
        _feature_distance(pair, p2, c),
        _feature_distance(pair, p3, d),
    )


@helper
def store_four(out: Array, first: int, at: tuple[int, int, int, int], values: Lanes) -> None:
    store(out, first + at[0], values[0])
    store(out, first + at[1], values[1])
    store(out, first + at[2], values[2])
    store(out, first + at[3], values[3])


@helper
def _cached_row(pair: Pair, row: int, spare: int, used: int, lookup: Array, cache: Array) -> tuple[int, int]:
    """The cache line with a row's distances, never evicting line `spare`; and the count of lines filled."""
    line = signed(lookup[LINE, row])
    if line >= 0:
        return line, used
    n_lines, line = min(pair.rows.length, len(cache) // pair.rows.length), used
    barrier()
    if used >= n_lines:
        used += used % n_lines == spare
        line = used % n_lines
        if leader():
            lookup[LINE, lookup[OWNER, line]] = -1
    if leader():
        lookup[LINE, row], lookup[OWNER, line] = line, row
    for j in quads(0, pair.rows.length):
        places, at = quad(pair.rows, j)
        store_four(cache, line * pair.rows.length, places, four_distances(pair, slot_of(pair.rows, row), at))
    barrier()
    return line, used + 1


@helper
def _limits(pair: Pair, row: int) -> tuple[np.float32, np.float32]:
    return (ZERO, pair.cost) if row < pair.rows.split else (-pair.cost, ZERO)


@helper
def set_beta(pair: Pair, vectors: Array, row: int, value: np.float32) -> None:
    lowest, highest = _limits(pair, row)
    vectors[BETA, row] = value
    vectors[RISE, row] = ZERO if value < highest else -INFINITY
    vectors[FALL, row] = ZERO if value > lowest else INFINITY


@helper
def _first_at(values: Lanes, rows: Lanes) -> tuple[np.float32, int]:
    """The team's largest value, and the first row that has it."""
    top = team_max(values)
    return top, signed(team_min(where(values < top, INFINITY, rows)))


@helper
def _optimise(pair: Pair, own: Scratch, used: int, tolerance: np.float32, most_steps: int) -> _Progress:
    """Run SMO from the multipliers in `own.vectors`."""
    n_rows, vectors, lookup, cache, steps = pair.rows.length, own.vectors, own.lookup, own.cache, 0
    best, best_row, rows = spread(-INFINITY), spread(ZERO), positions(0)
    for j in blocks(0, n_rows):
        value = load(vectors, (GRADIENT, j)) + load(vectors, (RISE, j))
        best, best_row = maximum(value, best), where(value > best, rows, best_row)
        rows += np.float32(STRIDE)
    while True:
        barrier()
        top, rising = _first_at(best, best_row)
        if abs(top) > _DRIFT:
            for j in blocks(0, n_rows):
                store(vectors, (GRADIENT, j), load(vectors, (GRADIENT, j)) - top)
            top = ZERO
            barrier()
        line_up, used = _cached_row(pair, rising, -1, used, lookup, cache)
        up = cache[line_up * n_rows :]

        level = top - _NOISE
        best, best_row, widest, rows = spread(ZERO), spread(ZERO), spread(-INFINITY), positions(0)
        for j in blocks(0, n_rows):
            gap = level - (load(vectors, (GRADIENT, j)) + load(vectors, (FALL, j)))
            gain = gap * magnitude(gap) / maximum(load(up, j), _LEAST_CURVATURE)
            best, best_row, widest = (maximum(gain, best), where(gain > best, rows, best_row), maximum(gap, widest))
            rows += np.float32(STRIDE)
        violation = team_max(widest) + _NOISE
        if not violation >= tolerance or steps == most_steps:
            return _Progress(top, violation, used, steps)
        steps += 1
        falling = _first_at(best, best_row)[1]
        line_down, used = _cached_row(pair, falling, line_up, used, lookup, cache)
        down = cache[line_down * n_rows :]

        beta_up, beta_down = vectors[BETA, rising], vectors[BETA, falling]
        highest, lowest = _limits(pair, rising)[1], _limits(pair, falling)[0]
        step = _OVERSHOOT * (top - vectors[GRADIENT, falling]) / max(up[falling], _LEAST_CURVATURE)
        step = min(step, min(highest - beta_up, beta_down - lowest))
        barrier()
        if leader():
            set_beta(pair, vectors, rising, highest if step == highest - beta_up else beta_up + step)
            set_beta(pair, vectors, falling, lowest if step == beta_down - lowest else beta_down - step)
        barrier()

        best, best_row, rows = spread(-INFINITY), spread(ZERO), positions(0)
        for j in blocks(0, n_rows):
            gradient = fma(load(up, j) - load(down, j), step * HALF, load(vectors, (GRADIENT, j)))
            store(vectors, (GRADIENT, j), gradient)
            value = gradient + load(vectors, (RISE, j))
            best, best_row = maximum(value, best), where(value > best, rows, best_row)
            rows += np.float32(STRIDE)


@helper
def _list_unsettled(pair: Pair, vectors: Array, progress: _Progress, members: Array) -> tuple[int, int]:
    """List the rows that some partner could still move. Gives their number in the first class, and in all."""
    split = count = 0
    for row in range(pair.rows.length):
        if leader():
            members[count] = row
        may_rise = vectors[GRADIENT, row] + vectors[RISE, row] >= progress.top - progress.violation
        may_fall = vectors[GRADIENT, row] + vectors[FALL, row] <= progress.top
        count += may_rise or may_fall
        split = count if row < pair.rows.split else split
    return split, count


@helper
def _optimise_unsettled(pair: Pair, own: Scratch, progress: _Progress, most_steps: int) -> tuple[int, int]:
    """Shrinking: work on a compact copy of the unsettled rows, then bring every gradient up to date."""
    vectors, members, used, n_rows = own.vectors, own.lookup[MEMBER], progress.used, pair.rows.length
    barrier()
    split, count = _list_unsettled(pair, vectors, progress, members)
    if count > min(n_rows // 2, MOST_UNSETTLED):
        return used, 0
    length = (count + WIDTH - 1) // WIDTH * WIDTH
    part = Pair(pair.distances, pair.points, Slots(0, 0, split, length), pair.sign, pair.gamma, pair.cost)
    small = Scratch(vectors[4:], own.decisions, own.weights, own.lookup[IDENTITY:], own.compact, own.compact)
    barrier()
    for k in each(0, length):
        for vector in range(4):
            small.vectors[vector, k] = vectors[vector, members[k]] if k < count else _SETTLED[vector]
        small.lookup[LINE, k] = k
    for i in range(count):
        line, used = _cached_row(pair, signed(members[i]), -1, used, own.lookup, own.cache)
        source, target = own.cache[line * n_rows :], own.compact[i * length :]
        for k in each(0, length):
            target[unsigned(k)] = source[unsigned(members[unsigned(min(k, count - 1))])]
    barrier()
    steps = _optimise(part, small, length, max(progress.violation * _REDUCTION, TOLERANCE), most_steps).steps
    for i in range(count):
        row, beta = signed(members[i]), small.vectors[BETA, i]
        factor = (beta - vectors[BETA, row]) * HALF
        if factor != 0:
            line, used = _cached_row(pair, row, -1, used, own.lookup, own.cache)
            source = own.cache[line * n_rows :]
            for j in blocks(0, n_rows):
                store(vectors, (GRADIENT, j), fma(load(source, j) - source[0], factor, load(vectors, (GRADIENT, j))))
            barrier()
            if leader():
                set_beta(pair, vectors, row, beta)
    barrier()
    return used, steps


@helper
def solve(pair: Pair, own: Scratch, most_steps: int) -> _Progress:
    used = 0
    while True:
        progress = _optimise(pair, own, used, TOLERANCE, min(_BURST, max(most_steps, 0)))
        if not progress.violation >= TOLERANCE or most_steps <= _BURST:
            return progress
        used, steps = _optimise_unsettled(pair, own, progress, most_steps - _BURST)
        most_steps -= _BURST + steps


@helper
def bias(pair: Pair, vectors: Array) -> np.float32:
    """The mean gradient of the free multipliers or, as in libsvm, the middle of the range that the others allow.

    A multiplier that rounding left beside a bound is not free: it would pull the bias to one end of that range.
    """
    total = count = spread(ZERO)
    top, bottom, margin = spread(-INFINITY), spread(INFINITY), pair.cost * _BESIDE_BOUND
    for j in blocks(0, pair.rows.length):
        lowest, highest = _limits(pair, j)
        beta, gradient = load(vectors, (BETA, j)), load(vectors, (GRADIENT, j))
        rising = where(beta < highest - margin, gradient + load(vectors, (RISE, j)), -INFINITY)
        falling = where(beta > lowest + margin, gradient + load(vectors, (FALL, j)), INFINITY)
        top, bottom, free = maximum(top, rising), minimum(bottom, falling), falling - rising < ONE
        total, count = where(free, total + gradient, total), where(free, count + ONE, count)
    n_free, summed, middle = team_sum(count), team_sum(total), (team_max(top) + team_min(bottom)) * HALF
    return summed / n_free if n_free > 0 else middle
