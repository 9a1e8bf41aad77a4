"""Options that several commands share, declared once in groups.

A command takes a group as a parameter such as `reading: Annotated[Any, READING]`. Typer is shown the group's
options, and the command is given the settings object that they make.
"""

import re
import shlex
import sys
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, get_args

from typer import Argument, Option

from gpu_mdsfs.errors import InputError

Data = Annotated[
    list[str],
    Argument(
        metavar="DATA...",
        help="FASTA, a table of sequences or of features, - for standard input, or example, dd, tg or edd.",
    ),
]
OutFolder = Annotated[
    Path, Option("--out", metavar="DIR", help="The folder for the results. An unfinished run there is continued.")
]
Force = Annotated[bool, Option("--force", help="Replace an earlier result.")]


class Group:
    """Options that become the keyword arguments of one settings class, which is named so as to load it late."""

    def __init__(self, target: str, **options: tuple[Any, Any]) -> None:
        self._target, self._options = target, options

    def changed(self, /, *without: str, **options: tuple[Any, Any]) -> "Group":
        return Group(
            self._target, **{name: each for name, each in (self._options | options).items() if name not in without}
        )

    def default(self, name: str, value: Any) -> "Group":
        return Group(self._target, **self._options | {name: (self._options[name][0], value)})

    def parameters(self) -> list[Parameter]:
        return [
            Parameter(name, Parameter.KEYWORD_ONLY, annotation=kind, default=default)
            for name, (kind, default) in self._options.items()
        ]

    def build(self, given: dict[str, Any]) -> Any:
        values = {name: given.pop(name) for name in self._options}
        values = {
            name: _PARSERS.get(name, lambda same: same)(value) for name, value in values.items() if value is not None
        }
        return resolve_name(self._target)(**{_FIELDS.get(name, name): value for name, value in values.items()})


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    own = signature(command).parameters
    groups = {
        name: extra for name, each in own.items() for extra in get_args(each.annotation) if isinstance(extra, Group)
    }

    @wraps(command)
    def run(**given: Any) -> None:
        built = {name: group.build(given) for name, group in groups.items()}
        command(**given, **built)
        sys.stdout.flush()

    flat = [
        each
        for name, parameter in own.items()
        for each in (groups[name].parameters() if name in groups else [parameter])
    ]
    run.__signature__ = Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run


def command_line() -> str:
    return shlex.join(["gpu-mdsfs", *sys.argv[1:]])


def names(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name.strip() for name in text.split(",")))


def whole_number(option: str, text: str, word: str = "") -> Any:
    """The number, or the one word that the option also takes."""
    if word and text == word:
        return word
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise InputError(f"--{option} takes a whole number{f' or {word}' if word else ''}, not {text!r}")
    return int(text)


def text(metavar: str, help: str, default: str | None = None) -> tuple[Any, Any]:
    return Annotated[str | None, Option(metavar=metavar, help=help)], default


def number(help: str, default: float | None = None) -> tuple[Any, Any]:
    return Annotated[float if isinstance(default, float) else int | None, Option(metavar="N", help=help)], default


def flag(name: str, help: str) -> tuple[Any, Any]:
    return Annotated[bool, Option(name, help=help)], False


_FIELDS = {"classifier": "name"}
_PARSERS: dict[str, Callable[[Any], Any]] = {
    "folds": lambda value: whole_number("folds", value, "loo"),
    "outer_folds": lambda value: whole_number("outer-folds", str(value), "loo"),
    "max_size": lambda value: None if value == "all" else whole_number("max-size", value, "all"),
    "sizes": lambda value: tuple(sorted({whole_number("sizes", size) for size in names(value)})),
    "clusters": tuple,
    "classifiers": lambda value: names(re.sub(r"\bnb\b(?!-)", "nb-weka", value)),
    **dict.fromkeys(("keep", "methods", "datasets"), names),
}

SEED = number("For folds and every other random choice.", 0)
PSSM = text("DIR", "PSI-BLAST profiles, one file for each id.")
UNLABELLED = Group(
    "gpu_mdsfs.io.data:ReadOptions",
    id_column=text("NAME", "A table's column of ids."),
    sequence_column=text("NAME", "A table's column of sequences."),
    pssm=PSSM,
    go=text("FILE", "GO annotations: GAF, or a table of ids and terms."),
)
READING = UNLABELLED.changed(
    labels=text("FILE", "A table of id and label."),
    label_from=text(
        "WHERE", "header, second-word, filename, scop-class, scop-fold, scop-superfamily or scop-family.", "header"
    ),
    label_column=text("NAME", "A table's column of labels."),
    drop_unlabelled=flag("--drop-unlabelled", "Leave out records that have no label."),
    min_class_size=number("Leave out smaller classes.", 1),
)
FEATURES = Group(
    "gpu_mdsfs.features.options:FeatureOptions",
    features=text(
        "A,B",
        "autocorrelation, composition, kmer, pseaac, correlation, rctd, order, position, go, pssm.",
        "autocorrelation",
    ),
    scales=text("A,B", "paper30, aaindex, aaindex544, symbols, accessions or files.", "paper30"),
    lags=number("Lags of autocorrelation.", 20),
    profile=text("HOW", "Autocorrelation over --pssm: none, consensus or mean.", "none"),
    alphabet=text(
        "NAME",
        "A reduced alphabet: murphy4, murphy8, murphy10, murphy15, dayhoff6, SCALE:SIZE, or groups such as AG,C,...",
        "full",
    ),
    kmer=number("The longest k-mer.", 2),
    order_lags=number("Lags of pseaac, correlation, order and pssm.", 10),
    pseaac_type=text("1|2|both", "The type of pseaac.", "both"),
    pseaac_scales=text("A,B", "Scales of pseaac; type 2 takes the first two.", "ARGP820103,BEGF750102,BHAR880101"),
    correlation_scales=text("A,B", "Scales of the correlation family.", "ARGP820103"),
    pssm_transform=text("raw|logistic", "Applied to scores in the pssm family.", "raw"),
    groups=text("FILE|prefix", "Groups for a table of features: a table of column and group, or the names' prefixes."),
)
CLASSIFIER = Group(
    "gpu_mdsfs.scoring.classifier:Classifier",
    classifier=text("NAME", "lda, nb, svm, nb-weka, svm-rbf or knn.", "lda"),
    ridge=number("Added to LDA's covariance.", 0.1),
    priors=text("empirical|uniform", "LDA's class priors.", "empirical"),
    neighbours=number("For knn.", 5),
    tune=flag("--tune", "Choose C and gamma of svm-rbf on the training rows."),
    engine=text("NAME", "native; or sklearn or cuml, which fit one library model for each subset and fold.", "native"),
)
CLUSTERS = Annotated[
    list[str] | None,
    Option(
        metavar="RULE|FILE",
        help="Records that share a fold: near (near-identical, the default), identical or none. "
        "A file from MMseqs2 or CD-HIT, or a table of id and cluster, adds to the rule. May be repeated.",
    ),
]
FOLDS = Group(
    "gpu_mdsfs.evaluation.design:FoldOptions",
    folds=text("N|loo", "Cross-validation folds.", "10"),
    seed=SEED,
    fold_file=text("FILE", "A table of id and fold, used for every split."),
    clusters=(CLUSTERS, None),
)
DEVICE = Group(
    "gpu_mdsfs.hardware:Compute",
    device=text("auto|cpu|cuda", "Where to compute.", "auto"),
    threads=number("CPU threads; by default all that this process may use."),
    memory=text("SIZE", "A cap such as 4GB. A smaller one costs time and never changes the answer."),
)
CLUSTER = DEVICE.changed(
    workers=number("Start a local Dask cluster, with one worker for each GPU where there are GPUs."),
    scheduler=text("ADDRESS", "Join a Dask cluster."),
)
