"""Results on standard output and notes on standard error, with users' text never read as markup."""

import sys
from collections.abc import Sequence
from typing import Any

from gpu_mdsfs.io.audit import audit_lines


def print_table(rows: Sequence[Sequence[Any]], *, headed: bool = True) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*(rows[0] if headed else ()), box=None, show_header=headed, pad_edge=False)
    for row in rows[headed:]:
        table.add_row(*(Text(str(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 200)
    with console.capture() as capture:
        console.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))


def print_audit(audit: dict[str, Any]) -> None:
    for line in audit_lines(audit):
        print(line, file=sys.stderr)
