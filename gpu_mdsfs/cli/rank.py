import sys
from typing import Annotated, Any

from typer import Option

from gpu_mdsfs.cli import options
from gpu_mdsfs.cli.terminal import print_audit

METHODS_HELP = (
    "maxrel, minred, mrmr, miq, qpfs, spec-cmi, mrmtr, cmim, cife, svm-rfe, svm-rfe-rbf, ga, kurtosis, "
    "skewness, relieff, sfs."
)


def rank(
    data: options.Data,
    method: Annotated[str, Option(metavar="NAME", help=METHODS_HELP)],
    features: Annotated[Any, options.FEATURES.changed("groups")],
    classifier: Annotated[Any, options.CLASSIFIER.changed("tune")],
    folds: Annotated[Any, options.FOLDS.changed("folds", "fold_file")],
    reading: Annotated[Any, options.READING],
    compute: Annotated[Any, options.DEVICE],
    top: Annotated[int | None, Option(metavar="K", min=1, help="How many columns to rank; by default all.")] = None,
) -> None:
    """Rank single columns, as TSV on standard output. Only sfs uses the classifier and the clusters."""
    from gpu_mdsfs.io.audit import Audit
    from gpu_mdsfs.io.output import write_rows
    from gpu_mdsfs.running.progress import Reporter
    from gpu_mdsfs.studies.rank import rank as run

    audit, settings = (Audit(), {"reading": reading, "features": features, "classifier": classifier, "folds": folds})
    rows = run(data, method, top, **settings, compute=compute, reporter=Reporter(), audit=audit)
    print_audit(audit.as_json())
    write_rows(sys.stdout, rows)
