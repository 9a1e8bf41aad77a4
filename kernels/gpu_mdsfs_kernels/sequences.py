"""Features of residue codes. `codes[offsets[s] : offsets[s + 1]]` is sequence s."""

import math

from .jit import Kernel, helper
from .lanes import Array, Lanes, Work, barrier, blocks, each, fma, items, load, signed, spread, store, team, unsigned

SCALES = 32
LAGS = 5
# Scalar kernels give each lane a sequence of its own.
SEQUENCES = 32


@helper
def _centred(table: Array, codes: Array, position: int, j: int, mean: Lanes) -> Lanes:
    if position >= len(codes) or codes[unsigned(position)] == len(table):
        return spread(0.0)
    return load(table, (codes[unsigned(position)], j)) - mean


@helper
def _mean(table: Array, codes: Array, j: int) -> Lanes:
    """Summed as gaps from the first value, so that a constant sequence has exactly its value as mean."""
    first, total, count = spread(0.0), spread(0.0), 0
    for code in codes:
        if code != len(table):
            if count == 0:
                first = load(table, (code, j))
            total += load(table, (code, j)) - first
            count += 1
    return first + total / max(count, 1)


@Kernel
def autocorrelate(
    work: Work, codes: Array, offsets: Array, table: Array, shape: tuple[int, int, int], scratch: Array, out: Array
) -> None:
    """out[sequence, first column + scale · lags + i − 1] = (1/N) Σ_k (s_k − μ)(s_{k+i} − μ), as in Sharma 2013.

    `table[code]` holds a residue's values, and the code `len(table)` is unknown. An item is a sequence and
    SCALES scales. Five lags share each load through a window of values that slides along in registers.
    """
    first_column, n_scales, lags = shape
    tiles, sums = (n_scales + SCALES - 1) // SCALES, scratch[team(work)]
    for item in items(work):
        sequence, first = item // tiles, item % tiles * SCALES
        own, width = codes[offsets[sequence] : offsets[sequence + 1]], min(SCALES, n_scales - first)
        barrier()
        for j in blocks(first, first + width):
            mean = _mean(table, own, j)
            for lag in range(1, lags + 1, LAGS):
                a = b = c = d = e = spread(0.0)
                back1 = back2 = back3 = back4 = spread(0.0)
                for k in range(len(own) - lag):
                    early, late = _centred(table, own, k, j, mean), _centred(table, own, k + lag, j, mean)
                    a, b, c = fma(late, early, a), fma(late, back1, b), fma(late, back2, c)
                    d, e = fma(late, back3, d), fma(late, back4, e)
                    back1, back2, back3, back4 = early, back1, back2, back3
                for r in range(LAGS):
                    store(sums, (lag - 1 + r, j - first), (a, b, c, d, e)[r] / len(own))
        barrier()
        for k in each(0, width * lags):
            out[sequence, first_column + first * lags + k] = sums[k % lags, k // lags]


@Kernel
def count_words(work: Work, codes: Array, offsets: Array, size: int, length: int, out: Array) -> None:
    """out[sequence, word] counts overlapping words, first letter slowest. The code `size` is unknown."""
    for item in items(work):
        for sequence in each(item * SEQUENCES, min(item * SEQUENCES + SEQUENCES, len(out))):
            for start in range(offsets[sequence], offsets[sequence + 1] - length + 1):
                word, known = 0, True
                for position in range(start, start + length):
                    word, known = word * size + signed(codes[position]), known and codes[position] < size
                if known:
                    out[sequence, word] += 1


@Kernel
def sum_pairs(work: Work, codes: Array, offsets: Array, tables: Array, out: Array) -> None:
    """out[sequence, table, d − 1] = Σ_i tables[table, code_i, code_{i+d}]. An item is a sequence."""
    lags = out.shape[2]
    for sequence in items(work):
        own = codes[offsets[sequence] : offsets[sequence + 1]]
        for k in each(0, len(tables) * lags):
            table, lag, total = tables[k // lags], k % lags + 1, 0.0
            for i in range(len(own) - lag):
                total += table[own[unsigned(i)], own[unsigned(i + lag)]]
            out[sequence, k // lags, lag - 1] = total


@Kernel
def locate_letters(
    work: Work, codes: Array, offsets: Array, counts: Array, landmarks: Array, regularity: Array
) -> None:
    """Where each letter occurs. An item is a sequence.

    landmarks[sequence, letter] = position / length of its first, quartile and last occurrences.
    regularity[sequence, letter] = mean / sd of the gaps between them, taken round a circle.
    """
    for sequence in items(work):
        own = codes[offsets[sequence] : offsets[sequence + 1]]
        length = len(own)
        for letter in each(0, counts.shape[1]):
            count = signed(counts[sequence, letter])
            seen = first = last = squares = 0
            for i in range(length):
                if own[unsigned(i)] == letter:
                    seen += 1
                    if seen == 1:
                        first = i
                    else:
                        squares += (i - last) * (i - last)
                    last = i
                    for quarter in range(5):
                        if seen == max(1, (count * quarter + 2) // 4):
                            landmarks[sequence, letter, quarter] = (i + 1) / length
            squares += (length + first - last) * (length + first - last)
            excess = count * squares - length * length
            regularity[sequence, letter] = length / math.sqrt(float(excess)) if excess > 0 else 0.0


@Kernel
def count_shared(work: Work, words: Array, offsets: Array, pairs: Array, out: Array) -> None:
    """out[pair] = the number of words that two sequences share, each one's being sorted and distinct."""
    for item in items(work):
        for index in each(item * SEQUENCES, min(item * SEQUENCES + SEQUENCES, len(out))):
            a, b = pairs[index, 0], pairs[index, 1]
            i, j, shared = offsets[a], offsets[b], 0
            while i < offsets[a + 1] and j < offsets[b + 1]:
                left, right = words[unsigned(i)], words[unsigned(j)]
                shared += left == right
                i += left <= right
                j += right <= left
            out[index] = shared


@Kernel
def sum_profiles(work: Work, scores: Array, offsets: Array, out: Array) -> None:
    """out[sequence, 0, b] += Σ scores[i, b], and out[sequence, 1 + a, b] += Σ scores[i − 1, a] · scores[i, b]."""
    size = scores.shape[1]
    for sequence in items(work):
        for i in range(offsets[sequence], offsets[sequence + 1]):
            row = scores[i]
            for a in range(size + 1 if i > offsets[sequence] else 1):
                factor, sums = scores[i - 1, a - 1] if a else 1.0, out[sequence, a]
                for b in each(0, size):
                    sums[unsigned(b)] += factor * row[unsigned(b)]
