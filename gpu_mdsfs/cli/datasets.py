from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gpu_mdsfs.cli.terminal import print_table
from gpu_mdsfs.errors import require_known


def datasets(
    names: Annotated[
        list[str] | None, Argument(metavar="[NAMES]...", help="Any of dd, tg and edd; by default all.")
    ] = None,
    folder: Annotated[
        Path | None, Option("--from", metavar="DIR", help="Take the published files from here, with no download.")
    ] = None,
    only_list: Annotated[bool, Option("--list", help="Only show what is in the cache.")] = False,
) -> None:
    """Fetch the published sets into the cache, for use as DATA."""
    from gpu_mdsfs.io.published import CREDITS, FILES, fetch

    rows = []
    for name in names or FILES:
        require_known("data set", name, FILES)
        if not only_list:
            fetch(name, folder)
        cached = all(file.cached.exists() for file in FILES[name])
        rows.append([name, CREDITS[name], FILES[name][0].cached.parent if cached else "not fetched"])
    print_table([["name", "contents", "cache"], *rows])
