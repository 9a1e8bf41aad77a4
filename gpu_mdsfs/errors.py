"""The error that users can fix, and words for it."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from math import ceil


class InputError(ValueError):
    """Bad input or settings. The command line prints the message and exits with 2."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """The first few names, and how many more there are."""
    shown = [str(name) for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def require_known(kind: str, name: str, known: Collection[str]) -> None:
    if name in known:
        return
    if len(known) <= 20:
        raise InputError(f"unknown {kind} {name!r}; choose from {', '.join(known)}")
    near = [each for each in known if each.lower() == name.lower()] or get_close_matches(name, known, 4, 0.4)
    raise InputError(f"unknown {kind} {name!r}" + (f"; the nearest are {', '.join(near)}" if near else ""))


def size_text(n_bytes: float) -> str:
    """Rounded up, so that a size which is said to be needed is enough."""
    return f"{ceil(10 * n_bytes / 2**30) / 10} GB" if n_bytes >= 2**30 else f"{ceil(n_bytes / 2**20)} MB"
