"""A search's state: where it started, and what it has added and dropped since."""

from typing import NamedTuple

ADD, DROP = 1, -1


class Path(NamedTuple):
    start: tuple[int, ...]
    moves: tuple[tuple[int, int], ...] = ()

    @property
    def subset(self) -> frozenset[int]:
        groups = set(self.start)
        for group, _ in self.moves:
            groups ^= {group}
        return frozenset(groups)

    def then(self, group: int, sign: int) -> "Path":
        return Path(self.start, (*self.moves, (group, sign)))

    def leads_to(self, other: "Path") -> bool:
        return self.start == other.start and self.moves == other.moves[: len(self.moves)]
