from pathlib import Path
from typing import Annotated, Any

from typer import Option

from gpu_mdsfs.cli import options
from gpu_mdsfs.cli.terminal import print_audit


def features(
    data: options.Data,
    out: Annotated[Path, Option("--out", metavar="FILE", help="A .tsv, .csv or .npz file.")],
    families: Annotated[Any, options.FEATURES.changed("groups")],
    reading: Annotated[Any, options.READING.changed("min_class_size")],
    compute: Annotated[Any, options.DEVICE],
    force: options.Force = False,
) -> None:
    """Write features to a file; needs no labels."""
    from gpu_mdsfs.io.audit import Audit
    from gpu_mdsfs.running.progress import Reporter
    from gpu_mdsfs.studies.streaming import write_features

    audit = Audit()
    n_rows, n_columns = write_features(data, out, reading, families, compute, Reporter(), audit, force)
    print_audit(audit.as_json())
    print(f"Wrote {n_rows:,} rows of {n_columns:,} features to {out}")
