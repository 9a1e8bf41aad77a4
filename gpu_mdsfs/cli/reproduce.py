from typing import Annotated, Any

from gpu_mdsfs.cli import options
from gpu_mdsfs.cli.options import Group, number, text

_PROTOCOL = Group(
    "gpu_mdsfs.studies.reproduce:Protocol",
    datasets=text("A,B", "A part of the paper's sets.", "dd,tg,edd"),
    classifiers=text("A,B", "A part of the paper's classifiers; nb means nb-weka.", "lda,svm,nb-weka"),
    ties=number("Carry on up to this many tied subsets.", 4),
    outer_folds=number("Add nested figures, with this many outer and inner folds.", 0),
    seed=options.SEED,
    pssm=text("DIR", "Profiles for TG, whose consensus sequences the paper used."),
)


def reproduce(
    out: options.OutFolder,
    protocol: Annotated[Any, _PROTOCOL],
    compute: Annotated[Any, options.CLUSTER],
    force: options.Force = False,
) -> None:
    """Rerun the tables of Sharma 2013, ours beside theirs."""
    from gpu_mdsfs.report.reproduction import as_markdown
    from gpu_mdsfs.running.progress import Reporter
    from gpu_mdsfs.studies.reproduce import reproduce as run

    print(as_markdown(run(out, protocol, compute, Reporter(), force)), end="")
