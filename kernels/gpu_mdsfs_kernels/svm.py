"""One-vs-one support vector machines for every fold, class pair and candidate, started from their parent's.

A fold's slots hold its training rows class by class, each padded to whole vectors, then its held-out rows.
"""

from typing import NamedTuple

import numpy as np

from .jit import Kernel, helper
from .lanes import (
    WIDTH,
    Array,
    Work,
    barrier,
    blocks,
    each,
    fma,
    items,
    leader,
    load,
    quads,
    signed,
    spread,
    store,
    team,
    team_sum,
    unsigned,
    where,
)
from .smo import (
    BETA,
    FALL,
    GRADIENT,
    HALF,
    INFINITY,
    LINE,
    MEMBER,
    ONE,
    RISE,
    TOLERANCE,
    ZERO,
    Pair,
    Scratch,
    Slots,
    bias,
    four_distances,
    quad,
    set_beta,
    slot_of,
    solve,
    store_four,
)

# A decision this close to zero is a tie, which the first class wins.
EVEN = np.float32(1e-5)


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


class Results(NamedTuple):
    wins: Array  # [candidate, fold, pair, held-out slot]: 1 where the pair's first class gets the vote
    anchors: Array  # [candidate, fold, pair]: the decision value of the first class's first row
    capped: Array  # [1]: set if any solve stopped at `most_steps`
    keep_beta: bool


@helper
def _linear_weights(pair: Pair, beta: Array, weights: Array) -> None:
    """Σ β x over the candidate's columns, with the move's sign."""
    rows = pair.rows
    for k in range(len(pair.points)):
        column, total, other = pair.points[unsigned(k)], spread(ZERO), spread(ZERO)
        for j in blocks(0, rows.split):
            total = fma(load(column, rows.first_a + j), load(beta, j), total)
        for j in blocks(rows.split, rows.length):
            other = fma(load(column, rows.first_b - rows.split + j), load(beta, j), other)
        weight = team_sum(total + other)
        if leader():
            weights[k] = weight * pair.sign


@helper
def _list_support(pair: Pair, beta: Array, support: Array) -> int:
    count = 0
    for row in range(pair.rows.length):
        if leader():
            support[unsigned(count)] = row
        count += beta[unsigned(row)] != 0
    return count


@helper
def _respond(pair: Pair, beta: Array, weights: Array, support: Array, targets: Slots, out: Array) -> None:
    """out = the decision function at some slots, up to a constant.

    The terms nearly cancel. To keep the sums small the classes take turns, and a row's distances are
    measured against its distance from the pair's first row.
    """
    barrier()
    n_support = _list_support(pair, beta, support)
    if pair.gamma == 0:
        _linear_weights(pair, beta, weights)
    barrier()
    for j in quads(0, targets.length):
        places, at = quad(targets, j)
        a = b = c = d = spread(ZERO)
        for turn in range(n_support):
            row = unsigned(support[unsigned(n_support - 1 - (turn >> 1) if turn & 1 else turn >> 1)])
            slot, factor = slot_of(pair.rows, signed(row)), beta[row] * -HALF
            if pair.gamma == 0:
                parent = pair.distances[unsigned(slot)]
                base = parent[unsigned(pair.rows.first_a)]
                g0, g1 = load(parent, at[0]) - base, load(parent, at[1]) - base
                g2, g3 = load(parent, at[2]) - base, load(parent, at[3]) - base
            else:
                g0, g1, g2, g3 = four_distances(pair, slot, at)
            a, b, c, d = fma(g0, factor, a), fma(g1, factor, b), fma(g2, factor, c), fma(g3, factor, d)
        for k in range(len(pair.points) if pair.gamma == 0 else 0):
            column, weight = pair.points[unsigned(k)], weights[unsigned(k)]
            a, b = fma(load(column, at[0]), weight, a), fma(load(column, at[1]), weight, b)
            c, d = fma(load(column, at[2]), weight, c), fma(load(column, at[3]), weight, d)
        store_four(out, 0, places, (a, b, c, d))
    barrier()


@Kernel
def solve_pairs(work: Work, parent: Parent, candidates: Candidates, scratch: Scratch, results: Results) -> None:
    """An item is a fold, a class pair and a candidate, which varies fastest to reuse the parent's rows."""
    n_candidates, _, n_pairs, n_held_out = results.wins.shape
    t = team(work)
    vectors, decisions, weights, lookup = (
        scratch.vectors[t],
        scratch.decisions[t],
        scratch.weights[t],
        scratch.lookup[t],
    )
    own = Scratch(vectors, decisions, weights, lookup, scratch.cache[t], scratch.compact[t])
    beta, gradient = vectors[BETA], vectors[GRADIENT]
    for item in items(work):
        candidate, index, fold = (item % n_candidates, item // n_candidates % n_pairs, item // (n_candidates * n_pairs))
        a, b = parent.pairs[index, 0], parent.pairs[index, 1]
        first, size_a, size_b = parent.first[fold], parent.size[fold, a], parent.size[fold, b]
        if size_a == 0 or size_b == 0:
            for j in each(0, n_held_out):
                results.wins[candidate, fold, index, j] = size_a > 0
            continue
        split, n_held = first[a + 1] - first[a], first[len(first) - 1] - first[len(first) - 2]
        pair = Pair(
            parent.distances[fold],
            candidates.points[fold, candidates.starts[candidate] : candidates.starts[candidate + 1]],
            Slots(first[a], first[b], split, split + first[b + 1] - first[b]),
            candidates.sign,
            candidates.gamma[candidate],
            candidates.cost,
        )
        stored = parent.beta[candidate % len(parent.beta), fold]

        barrier()
        for row in each(0, pair.rows.length):
            set_beta(pair, vectors, row, stored[b if row < split else a, slot_of(pair.rows, row)])
            lookup[LINE, row] = -1
            if size_a <= row < split or row >= split + size_b:
                vectors[RISE, row], vectors[FALL, row] = -INFINITY, INFINITY
        _respond(pair, beta, weights, lookup[MEMBER], pair.rows, gradient)
        for j in blocks(0, pair.rows.length):
            store(gradient, j, (ONE if j < split else -ONE) - load(gradient, j))

        progress = solve(pair, own, candidates.most_steps)
        barrier()
        anchor = bias(pair, vectors) - gradient[0] + ONE
        if leader():
            results.anchors[candidate, fold, index] = anchor
            if progress.violation >= TOLERANCE:
                results.capped[0] = 1
        if results.keep_beta:
            for row in each(0, pair.rows.length):
                stored[b if row < split else a, slot_of(pair.rows, row)] = beta[row]

        targets = Slots(first[len(first) - 2], first[a], n_held, n_held + WIDTH)
        _respond(pair, beta, weights, lookup[MEMBER], targets, decisions)
        for j in blocks(0, n_held):
            vote = where(load(decisions, j) + (anchor - decisions[n_held]) < -EVEN, spread(ZERO), ONE)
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
