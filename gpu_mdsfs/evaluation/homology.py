"""Find identical and near-identical sequences in about linear time.

Two sequences are near-identical when they share at least half of the shorter's distinct 5-mers, as about
90% identity does, and those are at least 30 or a quarter of the longer's. Only pairs that share a sampled
8-mer are compared.
"""

import itertools
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from gpu_mdsfs.hardware import Compute
from gpu_mdsfs.matrix import starts_of
from gpu_mdsfs.residues import UNKNOWN, Packed
from gpu_mdsfs_kernels import sequences as kernels

_WORD, _SEED = 5, 8
_LEAST_SHARED, _ENOUGH_SHARED = 4, 30
_SEEDS_PER_SEQUENCE = 48
_RESIDUES_AT_ONCE = 1 << 20
_ROW_BITS = 23


def identical_links(keys: Iterable[Hashable]) -> np.ndarray:
    """[link, 2]: each repeat, with the first row that has its key."""
    first: dict[Hashable, int] = {}
    links = [(first[key], row) for row, key in enumerate(keys) if first.setdefault(key, row) != row]
    return np.array(links, dtype=np.int64).reshape(-1, 2)


def connect(n_rows: int, *links: np.ndarray) -> np.ndarray:
    """Each row's cluster: the lowest row that links lead to."""
    clusters = np.arange(n_rows)
    a, b = np.concatenate([np.empty((0, 2), dtype=np.int64), *links]).T
    while (clusters[a] != clusters[b]).any():
        np.minimum.at(clusters, np.maximum(clusters[a], clusters[b]), np.minimum(clusters[a], clusters[b]))
        while (clusters != clusters[clusters]).any():
            clusters = clusters[clusters]
    return clusters


def _words(sequences: Sequence[bytes], length: int) -> Iterable[tuple[np.ndarray, np.ndarray]]:
    """Run by run: every word of known residues, five bits a letter, and its sequence's number."""
    ends = np.cumsum([len(sequence) + 1 for sequence in sequences])
    cuts = [0, *(np.flatnonzero(np.diff(ends // _RESIDUES_AT_ONCE)) + 1), len(sequences)]
    for first, stop in itertools.pairwise(cuts):
        packed = Packed.of(sequence + bytes([UNKNOWN]) for sequence in sequences[first:stop])
        codes = np.append(packed.codes, [UNKNOWN] * length).astype(np.uint8)
        words, known = np.zeros(len(packed.codes), dtype=np.int64), np.ones(len(packed.codes), dtype=bool)
        for shift in range(length):
            letters = codes[shift : shift + len(words)]
            words <<= 5
            words |= letters
            known &= letters != UNKNOWN
        yield words[known], np.repeat(np.arange(first, stop), packed.lengths)[known]


def _distinct(values: np.ndarray) -> np.ndarray:
    values.sort()
    return values[np.diff(values, prepend=-1) != 0]


def _candidates(sequences: Sequence[bytes]) -> np.ndarray:
    """Among the sequences that have a seed, each is paired with the first and with the one before it."""
    rates = np.maximum(1 / 8, _SEEDS_PER_SEQUENCE / np.array([len(sequence) for sequence in sequences]))
    parts = []
    for words, rows in _words(sequences, _SEED):
        chosen = (words.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(48)) < rates[rows] * 2**16
        parts.append(words[chosen] << _ROW_BITS | rows[chosen])
    entries = _distinct(np.concatenate(parts))
    rows, repeats = entries & (2**_ROW_BITS - 1), np.diff(entries >> _ROW_BITS, prepend=-1) == 0
    later = np.flatnonzero(repeats)
    firsts = np.maximum.accumulate(np.where(repeats, 0, np.arange(len(rows))))[later]
    pairs = _distinct(np.concatenate([rows[firsts], rows[later - 1]]) << _ROW_BITS | np.tile(rows[later], 2))
    return np.stack([pairs >> _ROW_BITS, pairs & (2**_ROW_BITS - 1)], axis=1)


def near_identical_links(sequences: Sequence[bytes], threads: int | None = None) -> np.ndarray:
    """[link, 2], identical sequences included."""
    # Longest first, so that a fragment meets the whole protein; sorted, so that row order does not matter.
    row_of = {sequence: row for row, sequence in enumerate(sequences)}
    distinct = sorted(row_of, key=lambda sequence: (-len(sequence), sequence))
    involved, pairs = np.unique(_candidates(distinct), return_inverse=True)
    pairs, compared = pairs.reshape(-1, 2), [distinct[k] for k in involved]
    if len(pairs):
        keys = np.concatenate([_distinct(rows << 25 | words) for words, rows in _words(compared, _WORD)])
        sizes, shared = np.bincount(keys >> 25, minlength=len(compared)), np.empty(len(pairs), dtype=np.int64)
        arguments = (keys & (2**25 - 1)).astype(np.int32), starts_of(sizes), pairs, shared
        Compute("cpu", threads).open().launch(kernels.count_shared, -(-len(pairs) // kernels.SEQUENCES), *arguments)
        fewer, more = np.sort(sizes[pairs], axis=1).T
        pairs = pairs[(2 * shared >= fewer) & (shared >= np.clip(more / 4, _LEAST_SHARED, _ENOUGH_SHARED))]
    rows = np.array([row_of[sequence] for sequence in compared], dtype=np.int64)
    return np.concatenate([identical_links(sequences), rows[pairs]])


def repeated_row_links(rows: Iterable[Hashable], n_rows: int) -> np.ndarray:
    """Equal rows of features are one protein twice, unless most rows repeat, as with a few coarse columns."""
    links = identical_links(rows)
    return links if 2 * len(links) <= n_rows else links[:0]
