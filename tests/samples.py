"""Seeded data for tests."""

import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from gpu_mdsfs.matrix import Matrix
from gpu_mdsfs.residues import LETTERS

ROOT = Path(__file__).parent.parent
SHARED = Path(os.environ.get("GPU_MDSFS_DATA", ROOT.parent / "shared/data"))
FROZEN = ROOT / "tests/data"
SMALL = "--scales", "H,P,Z,B,F", "--lags", 4
COMMAND = [sys.executable, "-m", "gpu_mdsfs"]


def run_command(*words, **options):
    return subprocess.run([*COMMAND, *map(str, words)], capture_output=True, text=True, **options)


def read_tsv(source):
    text = source.read_text(encoding="utf-8") if isinstance(source, Path) else source
    return list(csv.DictReader(io.StringIO(text), delimiter="\t"))


def random_sequence(rng, length):
    return "".join(rng.choice(list(LETTERS), length))


def proteins(n_rows=90, n_classes=3, seed=0, signal=0.6):
    """(id, label, sequence)"""
    rng, rows = np.random.default_rng(seed), []
    for k in range(n_rows):
        letters = list(random_sequence(rng, rng.integers(60, 120)))
        for place in range(0, len(letters), 2 + k % n_classes):
            if rng.random() < signal:
                letters[place] = rng.choice(list("ILVFW"))
        rows.append((f"p{k}", f"class{k % n_classes}", "".join(letters)))
    return rows


def mutated(rng, sequence, share):
    letters = list(sequence)
    for place in rng.choice(len(letters), round(share * len(letters)), replace=False):
        letters[place] = rng.choice([letter for letter in LETTERS if letter != letters[place]])
    return "".join(letters)


def write_fasta(path, rows):
    path.write_text("".join(f">{name} {label}\n{sequence}\n" for name, label, sequence in rows), encoding="utf-8")
    return path


def random_profile(rng, sequence):
    scores = rng.integers(-12, 9, (len(sequence), 20))
    return scores, rng.multinomial(100, np.full(20, 0.05), len(sequence)) * (rng.random((len(sequence), 1)) > 0.2)


def profile_text(sequence, scores, percentages, width=4, order=LETTERS):
    columns = [LETTERS.index(letter) for letter in order]
    lines = [
        "",
        "Last position-specific scoring matrix computed",
        " " * 9 + "".join(f"{c:>{width}}" for c in 2 * order),
    ]
    for k, letter in enumerate(sequence):
        left, right = (
            "".join(f"{v:{width}}" for v in scores[k, columns]),
            "".join(f"{v:4}" for v in percentages[k, columns]),
        )
        lines.append(f"{k + 1:5} {letter}  {left} {right}  0.50 0.10")
    return "\n".join(
        [*lines, "", "                      K         Lambda", "Standard Ungapped    0.1258     0.3095", ""]
    )


def write_profiles(folder, rows):
    folder.mkdir()
    rng = np.random.default_rng(1)
    for name, _, sequence in rows:
        (folder / f"{name}.pssm").write_text(profile_text(sequence, *random_profile(rng, sequence)))
    return folder


def grouped(device, x, widths):
    edges = np.cumsum([0, *widths])
    return Matrix.of(
        device, x, {f"g{k:02}": [f"c{j}" for j in range(edges[k], edges[k + 1])] for k in range(len(widths))}
    )


def blobs(seed, n_rows, n_columns, n_classes, separation=0.7):
    rng = np.random.default_rng(seed)
    labels = np.concatenate([np.arange(n_classes), rng.integers(n_classes, size=n_rows - n_classes)])
    x = rng.normal(size=(n_rows, n_columns)) + separation * rng.normal(size=(n_classes, n_columns))[labels]
    return x * 10.0 ** rng.integers(-3, 4, n_columns) + rng.normal(size=n_columns), labels


def damaged(sample, count=400):
    """Seeded copies of a file, each with a few bytes cut, repeated or put in."""
    rng, pieces = np.random.default_rng(0), [bytes([byte]) for byte in b"\n\r\t ,;\"'>|*-./#!09eAz\0\xe9\xff"]
    for _ in range(count):
        content = sample if isinstance(sample, bytes) else sample.encode()
        for _ in range(rng.integers(1, 4)):
            start = rng.integers(len(content) + 1)
            stop = min(len(content), start + rng.choice([0, 1, 2, 9, 400]))
            middle = (b"", pieces[rng.integers(len(pieces))], content[start:stop] * 2)[rng.integers(3)]
            content = content[:start] + middle + content[stop:]
        yield content
