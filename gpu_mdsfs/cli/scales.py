import sys
from typing import Annotated

from typer import Argument, Option


def scales(
    words: Annotated[
        list[str] | None, Argument(metavar="[WORDS]...", help="Show only scales whose entry has all of these.")
    ] = None,
    scales: Annotated[
        str | None, Option(metavar="A,B", help="As in select. By default paper30, or aaindex for a search.")
    ] = None,
    values: Annotated[
        bool, Option("--values", help="Add each residue's value, which makes a file for --scales.")
    ] = False,
) -> None:
    """List and search amino-acid scales, as TSV."""
    from gpu_mdsfs.cli.terminal import print_audit
    from gpu_mdsfs.io.audit import Audit
    from gpu_mdsfs.io.output import write_rows
    from gpu_mdsfs.io.scales import find_scales
    from gpu_mdsfs.residues import LETTERS
    from gpu_mdsfs.scales import twins

    audit = Audit()
    found = find_scales(scales or ("aaindex" if words else "paper30"), audit)
    twins_of, rows = twins(found), []
    for scale in found:
        cells = [scale.name, scale.accession, scale.description, scale.source]
        if all(word.lower() in " ".join(cells).lower() for word in words or ()):
            rows.append([*cells, ",".join(twins_of[scale.name]), *(scale.values if values else ())])
    write_rows(
        sys.stdout, [["scale", "accession", "description", "source", "twins", *(LETTERS if values else ())], *rows]
    )
    if scales:
        print_audit(audit.as_json())
