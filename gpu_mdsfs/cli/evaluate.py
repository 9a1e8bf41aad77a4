import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from gpu_mdsfs.cli import options
from gpu_mdsfs.cli.terminal import print_audit, print_table


def evaluate(
    data: options.Data,
    features: Annotated[Any, options.FEATURES],
    classifier: Annotated[Any, options.CLASSIFIER],
    folds: Annotated[Any, options.FOLDS],
    reading: Annotated[Any, options.READING],
    compute: Annotated[Any, options.DEVICE],
    as_json: Annotated[bool, Option("--json", help="Print every figure as JSON.")] = False,
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="Write the out-of-fold predictions as TSV.")
    ] = None,
    force: options.Force = False,
) -> None:
    """Cross-validate one fixed set of features."""
    from contextlib import nullcontext

    from gpu_mdsfs.io.output import new_file, write_table
    from gpu_mdsfs.running.progress import Reporter
    from gpu_mdsfs.studies.evaluate import evaluate as run

    settings = {
        "reading": reading,
        "features": features,
        "classifier": classifier,
        "folds": replace(folds, outer_folds=0),
    }
    with new_file(predictions, force) if predictions else nullcontext() as partial:
        result, table = run(data, **settings, compute=compute, reporter=Reporter())
        if partial:
            write_table(partial, table)
    print_audit(result["audit"])
    if as_json:
        print(json.dumps(result))
        return
    print(
        f"{result['n_sequences']:,} records, {result['n_classes']} classes, {result['n_columns']:,} columns, "
        f"{result['n_folds']} folds"
    )
    remark = "{:,} right; 95% interval {:.1%} to {:.1%}".format(result["correct"], *result["interval"])
    rows = [
        ["Accuracy", f"{result['accuracy']:.1%}", remark],
        ["Balanced accuracy", f"{result['balanced_accuracy']:.1%}", ""],
    ]
    print_table([*rows, ["MCC", f"{result['mcc']:.3f}", ""]], headed=False)
