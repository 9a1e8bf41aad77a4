"""The command line. Commands import the library only when they run, so that --help is quick."""

import os
import signal
import sys
from typing import Annotated, NoReturn

import typer

from gpu_mdsfs import __version__
from gpu_mdsfs.cli import compare, datasets, evaluate, features, info, predict, rank, reproduce, scales, select
from gpu_mdsfs.cli.options import with_groups
from gpu_mdsfs.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for _command in (
    select.select,
    predict.predict,
    evaluate.evaluate,
    features.features,
    rank.rank,
    compare.compare,
    reproduce.reproduce,
    scales.scales,
    datasets.datasets,
    info.info,
):
    app.command()(with_groups(_command))


def _show_version(asked: bool) -> None:
    if asked:
        print(f"gpu-mdsfs {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Find the amino-acid properties that separate protein classes, and how well they really do.

    Try: gpu-mdsfs select example --out run
    """


class _Signalled(BaseException):
    pass


def _interrupt(number: int, frame: object) -> NoReturn:
    # A second signal ends the program at once.
    signal.signal(number, signal.SIG_DFL)
    raise _Signalled(number)


def _fail(message: str, status: int) -> NoReturn:
    print(message, file=sys.stderr)
    # Output that could not be written must not fail again as Python exits.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.exit(status)


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="gpu-mdsfs")
    except InputError as error:
        _fail(f"Error: {error}", 2)
    except MemoryError:
        _fail("Error: out of memory; set --memory to what this job may use", 1)
    except OSError as error:
        _fail(f"Error: {error.filename or 'cannot write the output'}: {error.strerror or error}", 2)
    except _Signalled as stop:
        _fail("Stopped. The same command continues a run that has an output folder.", 128 + stop.args[0])
