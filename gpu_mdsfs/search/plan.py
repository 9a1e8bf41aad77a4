"""The settings of a search."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpu_mdsfs.errors import InputError, require_known

METRICS = ("accuracy", "balanced", "mcc")


@dataclass(frozen=True)
class SearchPlan:
    direction: str = "forward"
    #: Where a forward search stops; None ranks every group.
    max_size: int | None = 30
    #: Select this many groups (brute-n) and not the best level (maximum accuracy).
    size: int | None = None
    ties: int = 1
    keep: tuple[str, ...] = ()
    floating: bool = False
    metric: str = "accuracy"

    def __post_init__(self) -> None:
        require_known("direction", self.direction, ("forward", "backward"))
        require_known("metric", self.metric, METRICS)
        for option, value in (("max-size", self.max_size), ("size", self.size), ("ties", self.ties)):
            if value is not None and value < 1:
                raise InputError(f"--{option} must be at least 1, not {value}")

    @property
    def forward(self) -> bool:
        return self.direction == "forward"

    def check(self, names: Sequence[str]) -> None:
        for name in self.keep:
            require_known("group in --keep", name, names)
        if self.size and not len(set(self.keep)) <= self.size <= len(names):
            raise InputError(f"--size must be from {max(1, len(set(self.keep)))} to {len(names)} here, not {self.size}")

    def largest(self, n_groups: int) -> int:
        """The most groups in any subset."""
        if not self.forward or self.max_size is None:
            return n_groups
        return min(n_groups, max(self.max_size, self.size or 0, len(set(self.keep))))

    def n_subsets(self, n_groups: int) -> int:
        """How many a search scores, without ties or floating."""
        kept = len(set(self.keep))
        if self.forward:
            return bool(kept) + sum(n_groups - size for size in range(kept, self.largest(n_groups)))
        return 1 + sum(size - kept for size in range(max(1, kept) + 1, n_groups + 1))
