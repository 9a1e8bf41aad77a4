from typing import Annotated, Any

from gpu_mdsfs.cli import options
from gpu_mdsfs.cli.options import Group, text
from gpu_mdsfs.cli.rank import METHODS_HELP
from gpu_mdsfs.cli.terminal import print_audit, print_table

_COMPARISON = Group(
    "gpu_mdsfs.studies.compare:Comparison",
    methods=text("A,B", f"By default all of: {METHODS_HELP}"),
    sizes=text("A,B", "Numbers of top features.", "10,20,30,40,50"),
    protocol=text("nested|paper", "paper selects on all rows and then leaves one out, which is optimistic.", "nested"),
)
_FEATURES = options.FEATURES.changed(
    "groups", features=text("A,B", "By default, those of the paper's eight families that there is input for.", "")
)


def compare(
    data: options.Data,
    out: options.OutFolder,
    comparison: Annotated[Any, _COMPARISON],
    features: Annotated[Any, _FEATURES],
    classifier: Annotated[Any, options.CLASSIFIER.default("classifier", "knn")],
    folds: Annotated[Any, options.FOLDS],
    reading: Annotated[Any, options.READING],
    compute: Annotated[Any, options.CLUSTER],
    force: options.Force = False,
) -> None:
    """Compare selectors across families and sizes, as Yi 2022 did."""
    from gpu_mdsfs.report.comparison import caveat, winners
    from gpu_mdsfs.running.progress import Reporter
    from gpu_mdsfs.studies.compare import compare as run

    settings = {
        "reading": reading,
        "features": features,
        "classifier": classifier,
        "folds": folds,
        "comparison": comparison,
    }
    result = run(
        data, out, **settings, compute=compute, reporter=Reporter(), force=force, command=options.command_line()
    )
    print_audit(result["audit"])
    print_table(winners(result))
    print(f"\n{caveat(result)}\nReport: {out / 'report.html'}")
