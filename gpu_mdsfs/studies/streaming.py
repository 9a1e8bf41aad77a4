"""The two jobs whose memory does not grow with the input: writing features, and predicting."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np

from gpu_mdsfs.errors import InputError
from gpu_mdsfs.features.options import FeatureOptions
from gpu_mdsfs.features.recipe import Recipe
from gpu_mdsfs.hardware import Compute, one_blas_thread
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.data import ReadOptions, stream_records
from gpu_mdsfs.io.labels import with_labels
from gpu_mdsfs.io.output import new_file, write_number_rows, write_rows
from gpu_mdsfs.model import Model
from gpu_mdsfs.records import Record
from gpu_mdsfs.running.progress import Reporter

_BATCH_BYTES = 32 << 20
_SEPARATORS = {".tsv": "\t", ".csv": ",", ".npz": ""}
Blocks = Iterable[tuple[list[Record], np.ndarray]]


def _cpu_seconds(paths: Sequence[str], recipe: Recipe) -> float:
    return recipe.seconds(sum(Path(path).stat().st_size for path in paths if Path(path).is_file()))


def predict(
    model: Model,
    paths: Sequence[str],
    out: IO[str],
    reading: ReadOptions,
    compute: Compute,
    reporter: Reporter,
    audit: Audit,
) -> None:
    """Nothing reaches `out` until all of the input has been read without an error."""
    device = compute.open(_cpu_seconds(paths, model.recipe))
    reporter.say(compute.explain(device))
    records = model.recipe.attach(stream_records(paths, reading, audit), reading, audit)
    with tempfile.SpooledTemporaryFile(_BATCH_BYTES, "w+", encoding="utf-8", newline="") as spool, one_blas_thread():
        write_rows(spool, [["id", "prediction", *(f"{model.score_name}:{name}" for name in model.classes)]])
        for batch, scores in model.score_batches(records, device):
            texts = [
                (record.id, model.classes[best]) for record, best in zip(batch, scores.argmax(axis=1), strict=True)
            ]
            write_number_rows(spool, texts, scores, "%.6g")
        spool.seek(0)
        shutil.copyfileobj(spool, out)


def write_features(
    paths: Sequence[str],
    out: Path,
    reading: ReadOptions,
    features: FeatureOptions,
    compute: Compute,
    reporter: Reporter,
    audit: Audit,
    force: bool = False,
) -> tuple[int, int]:
    """Gives the numbers of rows and columns. Labels are written too, if the first record has one."""
    if out.suffix.lower() not in _SEPARATORS:
        raise InputError(f"--out must end in .tsv, .csv or .npz, not {out.name!r}")
    with new_file(out, force) as partial, one_blas_thread():
        records: Iterator[Record] = stream_records(paths, reading, audit, labelled=True)
        if reading.labels:
            records = iter(with_labels(list(records), reading, audit))
        head = list(islice(records, 1))
        recipe = Recipe.build(features, head[0].columns, audit)
        records = recipe.attach(chain(head, records), reading, audit)
        if any(family.needs == "go" for family in recipe.families):
            # The columns are the terms that occur, so every record must be seen first.
            everything = list(records)
            recipe, records = recipe.fitted(everything), iter(everything)
        device = compute.open(_cpu_seconds(paths, recipe))
        reporter.say(compute.explain(device))
        blocks = (
            (batch, device.get(recipe.compute(batch, device).unpadded))
            for batch in recipe.batches(records, _BATCH_BYTES)
        )
        columns, labelled = recipe.columns, head[0].label is not None
        if separator := _SEPARATORS[out.suffix.lower()]:
            return _write_text(partial, blocks, columns, labelled, separator), len(columns)
        return _write_npz(partial, blocks, columns, labelled), len(columns)


def _write_text(path: Path, blocks: Blocks, columns: list[str], labelled: bool, separator: str) -> int:
    n_rows = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        write_rows(file, [[*("id", "label")[: 1 + labelled], *columns]], separator)
        for batch, values in blocks:
            write_number_rows(
                file, [(record.id, record.label or "")[: 1 + labelled] for record in batch], values, "%r", separator
            )
            n_rows += len(batch)
    return n_rows


def _write_npz(path: Path, blocks: Blocks, columns: list[str], labelled: bool) -> int:
    """An array's header holds its length, so the values wait in a temporary file until that is known."""
    ids, labels = list[str](), list[str]()
    with tempfile.TemporaryFile(dir=path.parent) as spool, zipfile.ZipFile(path, "w") as archive:
        for batch, values in blocks:
            ids += [record.id for record in batch]
            labels += [record.label or "" for record in batch]
            spool.write(np.ascontiguousarray(values, "<f8").data)
        spool.seek(0)
        with archive.open("X.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array_header_1_0(
                member, {"descr": "<f8", "fortran_order": False, "shape": (len(ids), len(columns))}
            )
            shutil.copyfileobj(spool, member, 1 << 22)
        for name, texts in {"ids": ids, "columns": columns, **({"labels": labels} if labelled else {})}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.array(texts))
    return len(ids)
