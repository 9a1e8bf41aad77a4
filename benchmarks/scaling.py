"""Time and peak memory of each job, by command line and from Python, from 150 to 500,000 sequences."""

import json
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from typing import Any

from benchmarks.common import FILES, heading, in_process, letters, load, machine, parser, relatives, row, time_text

PARTS = ("rows", "classes", "aaindex", "full", "start")


def from_python(job: str, path: str, argument: str, device: str) -> None:
    """Print the seconds of one call, with its input in memory and its kernels loaded."""
    from gpu_mdsfs import MDSFS, Autocorrelation, Model

    words = Path(path).read_text().split()
    labels, sequences = words[1::3], words[2::3]
    features = Autocorrelation(device=device).fit()
    x: Any = features.transform(sequences) if job == "search" else None
    for count in (60, len(sequences)):
        started = time.perf_counter()
        if job == "features":
            features.transform(sequences[:count])
        elif job == "predict":
            Model.load(argument).predict(sequences[:count], device=device)
        else:
            MDSFS(argument, feature_groups=20, device=device).fit(x[:count], labels[:count])
    print(time.perf_counter() - started)


class Bench:
    def __init__(self, folder: Path, device: str) -> None:
        self.folder, self.device = folder, device

    def command(self, *words: Any) -> list[str]:
        wall, peak, _ = in_process("-m", "gpu_mdsfs", *words, "--device", self.device)
        return [time_text(wall), f"{peak:,.0f} MB"]

    def python(self, job: str, path: Path, argument: Any = "") -> list[str]:
        script = "import sys; from benchmarks.scaling import from_python; from_python(*sys.argv[1:])"
        _, peak, output = in_process("-c", script, job, path, argument, self.device)
        return [time_text(float(output)), f"{peak:,.0f} MB"]

    def select(self, *words: Any) -> list[str]:
        """The command's time and memory, then the search's own time."""
        cells = self.command("select", *words, "--out", self.folder / "run", "--force")
        return [*cells, time_text(json.loads((self.folder / "run/result.json").read_text())["seconds"]["search"])]

    def rows(self, data: Path | None) -> None:
        source = load("DD" if data else "example", data)
        heading(["job", "sequences", "command", "peak", "Python call", "peak"])
        for count in (150, 1_000, 10_000, 100_000, 500_000):
            path = self.folder / "in.fasta"
            path.write_text("".join(f">{each.id} {each.label}\n{letters(each)}\n" for each in relatives(source, count)))
            if count <= 100_000:
                row(
                    "features",
                    f"{count:,}",
                    *self.command("features", path, "--out", self.folder / "x.npz", "--force"),
                    *self.python("features", path),
                )
                for name in ("nb", "lda"):
                    row(
                        f"search, {name}",
                        f"{count:,}",
                        *self.select(path, "--classifier", name, "--outer-folds", 0)[:2],
                        *self.python("search", path, name),
                    )
            if count == 150:
                self.select(path, "--outer-folds", 0, "--size", 30)
                (self.folder / "run/model.npz").replace(self.folder / "model.npz")
            model = self.folder / "model.npz"
            row("predict", f"{count:,}", *self.command("predict", model, path), *self.python("predict", path, model))

    def selects(self, cases: list[tuple[str, list[Any]]]) -> None:
        for number, (title, words) in enumerate(cases):
            if not number:
                heading(["select", "command", "peak", "the search alone"])
            row(title, *self.select(*words))

    def full_rankings(self, data: list[Any]) -> None:
        heading(["EDD, all 566 levels", "command", "peak", "the search alone", "right at the last level", "fresh fit"])
        for name, direction in product(("nb", "lda"), ("forward", "backward")):
            words = [*data, "--classifier", name]
            cells = self.select(
                *words, "--scales", "aaindex", "--direction", direction, "--max-size", "all", "--outer-folds", 0
            )
            last = json.loads((self.folder / "run/result.json").read_text())["levels"][-1]
            fresh = in_process("-m", "gpu_mdsfs", "evaluate", *words, "--scales", ",".join(last["subset"]), "--json")[2]
            row(f"{name}, {direction}", *cells, last["correct"], json.loads(fresh)["correct"])


def main() -> None:
    options = parser(__doc__)
    options.add_argument(
        "--parts", nargs="+", choices=PARTS, default=PARTS[:3] + PARTS[4:], help="full takes minutes and 14 GB"
    )
    given = options.parse_args()
    paths = {name: [given.data / path, "--min-class-size", 10] for name, path in FILES.items()} if given.data else {}
    print(f"{machine()}; device {given.device}")
    with tempfile.TemporaryDirectory() as folder:
        bench, names = Bench(Path(folder), given.device), ("nb", "lda")
        for name in names:
            bench.select("example", "--classifier", name, "--lags", 2)
        if "start" in given.parts:
            print("\n--help:", time_text(min(in_process("-m", "gpu_mdsfs", "--help")[0] for _ in range(5))))
        if "rows" in given.parts:
            bench.rows(given.data)
        if not paths:
            sys.exit("The other parts need --data.")
        screen = [*paths["EDD"], "--scales", "aaindex"]
        cases: dict[str, list[tuple[str, list[Any]]]] = {
            "classes": [
                (f"{data}, nested, {name}", [*paths[data], "--classifier", name])
                for data in ("solubility", "DD", "EDD", "SCOP40")
                for name in names
            ],
            "aaindex": [
                (f"EDD, 566 scales, 30 levels, {name}", [*screen, "--classifier", name, "--outer-folds", 0])
                for name in names
            ]
            + [
                (
                    f"DD, 566 scales, 30 levels, nested, {name}",
                    [*paths["DD"], "--scales", "aaindex", "--classifier", name],
                )
                for name in names
            ],
        }
        bench.selects([case for part in given.parts for case in cases.get(part, [])])
        if "full" in given.parts:
            bench.full_rankings(paths["EDD"])


if __name__ == "__main__":
    main()
