"""Write weka_predictions.json: WEKA's out-of-fold predictions for DD, in the order of DD.fasta.

Run from the project's root: python -m tests.data.freeze_weka /usr/share/java/weka.jar
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from gpu_mdsfs import Autocorrelation
from tests.samples import FROZEN, SHARED, read_tsv

SCHEMES = {"nb-weka": "weka.classifiers.bayes.NaiveBayes", "svm": "weka.classifiers.functions.SMO"}


def write_arff(path, x, labels, rows):
    head = ["@relation dd", *(f"@attribute x{k} numeric" for k in range(x.shape[1]))]
    head += [f"@attribute class {{{','.join(sorted(set(labels)))}}}", "@data"]
    path.write_text("\n".join(head + [",".join([*map(repr, x[row].tolist()), labels[row]]) for row in rows]))


def main(jar, folder):
    words = (SHARED / "folds/DD.fasta").read_text().split()
    fold_of = {row["id"]: row["fold"] for row in read_tsv(SHARED / "reference/DD.folds.tsv")}
    folds, labels, classes = [fold_of[word[1:]] for word in words[::3]], words[1::3], sorted(set(words[1::3]))
    frozen = {}
    for scales in ("H,P,Z,X,V", "paper30"):
        x = Autocorrelation(scales).fit_transform(words[2::3])
        for fold in sorted(set(folds)):
            held = [row for row, own in enumerate(folds) if own == fold]
            write_arff(folder / "train.arff", x, labels, [row for row, own in enumerate(folds) if own != fold])
            write_arff(folder / "test.arff", x, labels, held)
            for name, scheme in SCHEMES.items():
                command = [
                    "java",
                    "-cp",
                    jar,
                    scheme,
                    "-t",
                    folder / "train.arff",
                    "-T",
                    folder / "test.arff",
                    "-p",
                    "0",
                ]
                lines = [
                    line.split() for line in subprocess.check_output(command, text=True).splitlines() if ":" in line
                ]
                for row, line in zip(held, lines, strict=True):
                    frozen.setdefault(f"{name} {scales}", labels.copy())[row] = classes[int(line[2].split(":")[0]) - 1]
    (FROZEN / "weka_predictions.json").write_text(
        json.dumps({key: " ".join(each) for key, each in frozen.items()}, indent=1) + "\n"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
