"""One-vs-one support vector machines by sequential minimal optimisation (Fan, Chen and Lin 2005).

The signed multipliers β sum to zero, so the Gram matrix can be replaced by −½ × the squared distances in
feature space. These add over groups, need no centring, and are the curvature that picks the working pair.

A fold's slots hold its training rows class by class, each padded to whole vectors, then its held-out rows.
"""

from typing import NamedTuple

import numpy as np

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
    maximum,
    minimum,
    positions,
    spread,
    store,
    team,
    team_max,
    team_min,
    team_sum,
    where,
)

ZERO, HALF, ONE, TWO = np.float32(0), np.float32(0.5), np.float32(1), np.float32(2)
INFINITY = np.float32(np.inf)
TOLERANCE = np.float32(1e-3)
_LEAST_CURVATURE = np.float32(1e-12)

# Rows of a team's scratch vectors. RISE and FALL are 0 where β may move that way, and infinite elsewhere.
GRADIENT, BETA, RISE, FALL = range(4)


class Parent(NamedTuple):
    first: Array  # [fold, class + 2]: where each class starts, then the held-out rows, then their end
    size: Array  # [fold, class]
    pairs: Array  # [pair, 2]
    distances: Array  # [fold, training slot, slot]
    beta: Array  # [1 or candidate, fold, other class, training slot]


class Candidates(NamedTuple):
    points: Array  # [fold, column, slot]: the columns that candidates add or drop
    starts: Array  # [candidate + 1]
    gamma: Array  # [candidate]; 0 for the linear kernel
    sign: np.float32
    cost: np.float32
    most_steps: int


class Scratch(NamedTuple):
    vectors: Array  # [team, 4, slots of the largest pair]
    decisions: Array  # [team, held-out slots]
    weights: Array  # [team, columns of the widest candidate]
    lookup: Array  # [team, 2, slots of the largest pair]: a row's cache line, and a cache line's row
    cache: Array  # [team, values]


class Results(NamedTuple):
    wins: Array  # [candidate, fold, pair, held-out slot]: 1 where the pair's first class gets the vote
    bias: Array  # [candidate, fold, pair]
    capped: Array  # [1]: set if any solve stopped at `most_steps`
    keep_beta: bool


class _Pair(NamedTuple):
    """One problem. Its rows are the first class's slots, then, from `split`, the second's."""

    distances: Array
    points: Array
    first_a: int
    first_b: int
    split: int
    n_rows: int
    sign: np.float32
    gamma: np.float32
    cost: np.float32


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
def _slot(pair: _Pair, row: int) -> int:
    return pair.first_a + row if row < pair.split else pair.first_b + row - pair.split


@helper
def _distance(pair: _Pair, slot: int, j: int) -> Lanes:
    """The squared distance in the candidate's feature space, from one slot to the slots at j."""
    points, source = pair.points, np.uint64(slot)
    even = odd = spread(ZERO)
    for k in range(1, len(points), 2):
        gap = load(points, (k - 1, j)) - points[np.uint64(k - 1), source]
        even = fma(gap, gap, even)
        gap = load(points, (k, j)) - points[np.uint64(k), source]
        odd = fma(gap, gap, odd)
    if len(points) % 2:
        gap = load(points, (len(points) - 1, j)) - points[np.uint64(len(points) - 1), source]
        even = fma(gap, gap, even)
    distance = maximum(fma(even + odd, pair.sign, load(pair.distances, (slot, j))), ZERO)
    return gaussian_gap(distance * pair.gamma) * TWO if pair.gamma > 0 else distance


@helper
def _cached_row(pair: _Pair, row: int, spare: int, used: int, lookup: Array, cache: Array) -> tuple[int, int]:
    """The cache line with a row's distances, never evicting line `spare`; and the count of lines filled."""
    line = np.int64(lookup[0, row])
    if line >= 0:
        return line, used
    n_lines, line = min(pair.n_rows, len(cache) // pair.n_rows), used
    barrier()
    if used >= n_lines:
        used += used % n_lines == spare
        line = used % n_lines
        if leader():
            lookup[0, lookup[1, line]] = -1
    if leader():
        lookup[0, row], lookup[1, line] = line, row
    slot = _slot(pair, row)
    for j in blocks(0, pair.n_rows):
        store(cache, line * pair.n_rows + j, _distance(pair, slot, _slot(pair, j)))
    barrier()
    return line, used + 1


@helper
def _linear_weights(pair: _Pair, beta: Array, weights: Array) -> np.float32:
    """Fill in Σ β x over the candidate's columns, and give −½ Σ β |x|²."""
    squares = spread(ZERO)
    barrier()
    for k in range(len(pair.points)):
        total = spread(ZERO)
        for j in blocks(0, pair.n_rows):
            value = load(pair.points, (k, _slot(pair, j)))
            term = value * load(beta, j)
            total += term
            squares = fma(term, value, squares)
        weight = team_sum(total)
        if leader():
            weights[k] = weight * pair.sign
    barrier()
    return team_sum(squares) * pair.sign * -HALF


@helper
def _respond(pair: _Pair, beta: Array, weights: Array, offset: Lanes, first: int, out: Array) -> None:
    """out = the decision function, less its bias, at the slots from `first`."""
    for j in blocks(0, len(out)):
        total = spread(ZERO)
        if pair.gamma == 0:
            total += offset
            for k in range(len(pair.points)):
                total = fma(load(pair.points, (k, first + j)), weights[k], total)
        store(out, j, total)
    for row in range(pair.n_rows):
        if beta[row] != 0:
            slot, factor = _slot(pair, row), beta[row] * -HALF
            if pair.gamma == 0:
                for j in blocks(0, len(out)):
                    store(out, j, fma(load(pair.distances, (slot, first + j)), factor, load(out, j)))
            else:
                for j in blocks(0, len(out)):
                    store(out, j, fma(_distance(pair, slot, first + j), factor, load(out, j)))
    barrier()


@helper
def _limits(pair: _Pair, row: int) -> tuple[np.float32, np.float32]:
    return (ZERO, pair.cost) if row < pair.split else (-pair.cost, ZERO)


@helper
def _set_beta(pair: _Pair, vectors: Array, row: int, value: np.float32) -> None:
    lowest, highest = _limits(pair, row)
    vectors[BETA, row] = value
    vectors[RISE, row] = ZERO if value < highest else -INFINITY
    vectors[FALL, row] = ZERO if value > lowest else INFINITY


@helper
def _first_at(values: Lanes, rows: Lanes) -> tuple[np.float32, int]:
    """The team's largest value, and the first row that has it."""
    top = team_max(values)
    return top, np.int64(team_min(where(values < top, INFINITY, rows)))


@helper
def _optimise(pair: _Pair, vectors: Array, lookup: Array, cache: Array, most_steps: int) -> tuple[Lanes, bool]:
    """Run SMO from the multipliers in `vectors`. Gives the middle of the bias's range, and success."""
    n_rows, used = pair.n_rows, 0
    best, best_row, rows = spread(-INFINITY), spread(ZERO), positions(0)
    for j in blocks(0, n_rows):
        value = load(vectors, (GRADIENT, j)) + load(vectors, (RISE, j))
        best, best_row = maximum(value, best), where(value > best, rows, best_row)
        rows += np.float32(STRIDE)
    for _ in range(most_steps):
        top, rising = _first_at(best, best_row)
        line_up, used = _cached_row(pair, rising, -1, used, lookup, cache)
        up = cache[line_up * n_rows :]

        best, best_row, widest, rows = spread(ZERO), spread(ZERO), spread(-INFINITY), positions(0)
        for j in blocks(0, n_rows):
            gap = top - (load(vectors, (GRADIENT, j)) + load(vectors, (FALL, j)))
            gain = gap * magnitude(gap) / maximum(load(up, j), _LEAST_CURVATURE)
            best, best_row, widest = maximum(gain, best), where(gain > best, rows, best_row), maximum(gap, widest)
            rows += np.float32(STRIDE)
        violation = team_max(widest)
        if not violation >= TOLERANCE:
            return top - violation * HALF, True
        falling = _first_at(best, best_row)[1]
        line_down, used = _cached_row(pair, falling, line_up, used, lookup, cache)
        down = cache[line_down * n_rows :]

        beta_up, beta_down = vectors[BETA, rising], vectors[BETA, falling]
        highest, lowest = _limits(pair, rising)[1], _limits(pair, falling)[0]
        step = (top - vectors[GRADIENT, falling]) / max(up[falling], _LEAST_CURVATURE)
        step = min(step, min(highest - beta_up, beta_down - lowest))
        barrier()
        if leader():
            _set_beta(pair, vectors, rising, highest if step == highest - beta_up else beta_up + step)
            _set_beta(pair, vectors, falling, lowest if step == beta_down - lowest else beta_down - step)
        barrier()

        best, best_row, rows = spread(-INFINITY), spread(ZERO), positions(0)
        for j in blocks(0, n_rows):
            gradient = fma(load(up, j) - load(down, j), step * HALF, load(vectors, (GRADIENT, j)))
            store(vectors, (GRADIENT, j), gradient)
            value = gradient + load(vectors, (RISE, j))
            best, best_row = maximum(value, best), where(value > best, rows, best_row)
            rows += np.float32(STRIDE)
    return team_max(best), False


@helper
def _bias(pair: _Pair, vectors: Array, middle: np.float32) -> np.float32:
    """The mean gradient of the free multipliers, if there are any."""
    total = count = spread(ZERO)
    for j in blocks(0, pair.n_rows):
        free = load(vectors, (FALL, j)) - load(vectors, (RISE, j)) < ONE
        total += where(free, load(vectors, (GRADIENT, j)), ZERO)
        count = where(free, count + ONE, count)
    n_free, summed = team_sum(count), team_sum(total)
    return summed / n_free if n_free > 0 else middle


@Kernel
def solve_pairs(work: Work, parent: Parent, candidates: Candidates, scratch: Scratch, results: Results) -> None:
    """An item is a fold, a class pair and a candidate, which varies fastest to reuse the parent's rows."""
    n_candidates, _, n_pairs, n_held_out = results.wins.shape
    own = team(work)
    vectors, weights, lookup = scratch.vectors[own], scratch.weights[own], scratch.lookup[own]
    decisions, beta, gradient = scratch.decisions[own], vectors[BETA], vectors[GRADIENT]
    for item in items(work):
        candidate, index, fold = item % n_candidates, item // n_candidates % n_pairs, item // (n_candidates * n_pairs)
        a, b = parent.pairs[index, 0], parent.pairs[index, 1]
        first, size_a, size_b = parent.first[fold], parent.size[fold, a], parent.size[fold, b]
        if size_a == 0 or size_b == 0:
            for j in each(0, n_held_out):
                results.wins[candidate, fold, index, j] = size_a > 0
            continue
        split = first[a + 1] - first[a]
        pair = _Pair(
            parent.distances[fold],
            candidates.points[fold, candidates.starts[candidate] : candidates.starts[candidate + 1]],
            first[a],
            first[b],
            split,
            split + first[b + 1] - first[b],
            candidates.sign,
            candidates.gamma[candidate],
            candidates.cost,
        )
        stored = parent.beta[candidate % len(parent.beta), fold]

        barrier()
        for row in each(0, pair.n_rows):
            _set_beta(pair, vectors, row, stored[b if row < split else a, _slot(pair, row)])
            lookup[0, row] = -1
            if size_a <= row < split or row >= split + size_b:
                vectors[RISE, row], vectors[FALL, row] = -INFINITY, INFINITY
        offset = _linear_weights(pair, beta, weights)
        _respond(pair, beta, weights, offset, pair.first_a, gradient[:split])
        _respond(pair, beta, weights, offset, pair.first_b, gradient[split : pair.n_rows])
        for j in blocks(0, pair.n_rows):
            store(gradient, j, (ONE if j < split else -ONE) - load(gradient, j))

        middle, converged = _optimise(pair, vectors, lookup, scratch.cache[own], candidates.most_steps)
        bias = _bias(pair, vectors, middle)
        if leader():
            results.bias[candidate, fold, index] = bias
            if not converged:
                results.capped[0] = 1
        if results.keep_beta:
            for row in each(0, pair.n_rows):
                stored[b if row < split else a, _slot(pair, row)] = beta[row]

        held_out = decisions[: first[len(first) - 1] - first[len(first) - 2]]
        _respond(pair, beta, weights, _linear_weights(pair, beta, weights), first[len(first) - 2], held_out)
        for j in blocks(0, len(held_out)):
            vote = where(load(held_out, j) + bias < ZERO, spread(ZERO), ONE)
            store(results.wins, (candidate, fold, index, j), vote)


@Kernel
def count_votes(work: Work, wins: Array, pairs: Array, size: Array, scratch: Array, out: Array) -> None:
    """out[candidate, fold, slot] = the first class with the most votes. An item is a candidate and a fold."""
    n_folds, n_slots = out.shape[1:]
    votes = scratch[team(work)]
    for item in items(work):
        candidate, fold = item // n_folds, item % n_folds
        for label in range(len(votes)):
            for j in each(0, n_slots):
                votes[label, j] = 0 if size[fold, label] else -len(votes)
        for index in range(len(pairs)):
            for_a, for_b, won = votes[pairs[index, 0]], votes[pairs[index, 1]], wins[candidate, fold, index]
            for j in each(0, n_slots):
                for_a[j] += won[j]
                for_b[j] += 1 - won[j]
        for j in each(0, n_slots):
            winner = 0
            for label in range(1, len(votes)):
                if votes[label, j] > votes[winner, j]:
                    winner = label
            out[candidate, fold, j] = winner
