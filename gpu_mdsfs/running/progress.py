"""Messages and progress on standard error: bars on a terminal, and plain lines in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

Advance = Callable[[float], None]
_LOG_SECONDS = 30


def duration_text(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class Reporter:
    def __init__(self, quiet: bool = False) -> None:
        self._console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def say(self, text: str) -> None:
        self._console.print(text)

    @contextmanager
    def task(self, title: str, total: float) -> Iterator[Advance]:
        if self._console.is_terminal:
            columns = (
                "{task.description}",
                BarColumn(),
                TaskProgressColumn(),
                TimeRemainingColumn(elapsed_when_finished=True),
            )
            with Progress(*columns, console=self._console, transient=True) as progress:
                task = progress.add_task(title, total=total)
                yield lambda amount: progress.advance(task, amount)
            return
        started = spoke = time.monotonic()
        done, lock = 0.0, Lock()

        def advance(amount: float) -> None:
            nonlocal done, spoke
            with lock:
                done, now = done + amount, time.monotonic()
                if now - spoke >= _LOG_SECONDS and 0 < done < total:
                    spoke = now
                    self.say(
                        f"{title}: {done / total:.0%}, about {duration_text((now - started) * (total / done - 1))} left"
                    )

        yield advance
        self.say(f"{title}: done in {time.monotonic() - started:.1f} s")
