"""Proteins as the readers deliver them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np


class Profile(NamedTuple):
    """[position, residue]: log-odds scores, and observed percentages."""

    scores: np.ndarray
    percentages: np.ndarray


@dataclass(slots=True)
class Record:
    id: str
    #: The file and line, for messages.
    place: str = ""
    label: str | None = None
    #: Other ids by which tables and files may know it.
    aliases: tuple[str, ...] = ()
    sequence: bytes = b""
    #: Ready-made features by column, instead of a sequence.
    values: np.ndarray | None = None
    columns: tuple[str, ...] = ()
    profile: Profile | None = None
    terms: frozenset[str] = field(default=frozenset())

    @property
    def names(self) -> tuple[str, ...]:
        return self.id, *self.aliases


def in_batches(records: Iterable[Record], most_rows: int, most_residues: int) -> Iterator[list[Record]]:
    batch: list[Record] = []
    residues = 0
    for record in records:
        batch.append(record)
        residues += len(record.sequence)
        if len(batch) >= most_rows or residues >= most_residues:
            yield batch
            batch, residues = [], 0
    if batch:
        yield batch
