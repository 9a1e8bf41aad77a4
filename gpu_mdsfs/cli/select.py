from typing import Annotated, Any

from gpu_mdsfs.cli import options
from gpu_mdsfs.cli.options import Group, flag, number, text
from gpu_mdsfs.cli.terminal import print_audit, print_table

_MOST_SHOWN = 15
_PLAN = Group(
    "gpu_mdsfs.search.plan:SearchPlan",
    direction=text("forward|backward", "Add groups, or drop them.", "forward"),
    max_size=text("N|all", "Where a forward search stops.", "30"),
    size=number("Select this many groups (brute-n), and not the best level."),
    metric=text("NAME", "What the search maximises: accuracy, balanced or mcc.", "accuracy"),
    ties=number("Carry on up to this many tied subsets.", 1),
    keep=text("A,B", "Groups that are in every subset."),
    floating=flag("--floating", "Retry the opposite move after each step."),
)
_CHECKS = Group(
    "gpu_mdsfs.studies.select:Checks",
    permutations=number("Searches on shuffled labels, for a p-value.", 0),
    test=text("FILE", "An untouched hold-out set for the final model."),
)
_FOLDS = options.FOLDS.changed(
    outer_folds=text("N|loo", "Folds of the nested estimate; 0 turns it off.  [default: 10]")
)


def select(
    data: options.Data,
    out: options.OutFolder,
    features: Annotated[Any, options.FEATURES],
    classifier: Annotated[Any, options.CLASSIFIER],
    plan: Annotated[Any, _PLAN],
    folds: Annotated[Any, _FOLDS],
    checks: Annotated[Any, _CHECKS],
    reading: Annotated[Any, options.READING],
    compute: Annotated[Any, options.CLUSTER],
    force: options.Force = False,
) -> None:
    """Select groups of features; write a model and a report."""
    from gpu_mdsfs.report.selection import ranked_groups, score_rows
    from gpu_mdsfs.running.progress import Reporter
    from gpu_mdsfs.studies.select import select as run

    settings = {"reading": reading, "features": features, "classifier": classifier, "plan": plan, "folds": folds}
    result = run(
        data,
        out,
        **settings,
        checks=checks,
        compute=compute,
        reporter=Reporter(),
        force=force,
        command=options.command_line(),
    )
    print_audit(result["audit"])
    chosen = [row for row in ranked_groups(result) if row["selected"] == "yes"]
    print(f"\nSelected {len(result['selected'])} of {len(result['groups'])} groups")
    rows = [
        [row["rank"], row["group"], "" if row["stability"] is None else f"{row['stability']:.0%}", row["description"]]
        for row in chosen
    ]
    print_table([["rank", "group", "stability", "description"], *rows[:_MOST_SHOWN]])
    if rows[_MOST_SHOWN:]:
        print(f"and {len(rows) - _MOST_SHOWN} more, in ranking.tsv")
    print()
    print_table(score_rows(result), headed=False)
    print(
        "\n"
        + (
            result["verdict"]["text"]
            if result["verdict"]
            else "The nested estimate was turned off, so there is no accuracy to report."
        )
    )
    beside_composition = (result["nested"] or {}).get("comparisons", {}).get("composition")
    if beside_composition and beside_composition["interval"][0] <= 0 and "composition" not in result["groups"]:
        print(f"To see what these add to composition: --features {features.features},composition --keep composition")
    print(f"Report: {out / 'report.html'}")
