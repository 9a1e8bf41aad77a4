import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from gpu_mdsfs.cli import options
from gpu_mdsfs.cli.terminal import print_audit


def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A select folder, or its model.npz.")],
    data: options.Data,
    reading: Annotated[Any, options.UNLABELLED],
    compute: Annotated[Any, options.DEVICE],
) -> None:
    """Classify new sequences, as TSV on standard output."""
    from gpu_mdsfs.io.audit import Audit
    from gpu_mdsfs.model import Model
    from gpu_mdsfs.running.progress import Reporter
    from gpu_mdsfs.studies.streaming import predict as run

    audit = Audit()
    run(Model.load(model), data, sys.stdout, reading, compute, Reporter(), audit)
    print_audit(audit.as_json())
