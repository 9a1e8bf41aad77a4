"""The whole search over 30 scales: our time, mlxtend's and the ratio, for each classifier and direction."""

from functools import partial

from benchmarks import peers
from benchmarks.common import heading, load, machine, parser, row, seconds, ten_folds, time_text
from gpu_mdsfs.evaluation.searching import load_kernels, run_search
from gpu_mdsfs.hardware import Compute, one_blas_thread
from gpu_mdsfs.matrix import Matrix
from gpu_mdsfs.scoring.batch import Split
from gpu_mdsfs.scoring.classifier import Classifier
from gpu_mdsfs.scoring.library import require_engine
from gpu_mdsfs.search.plan import SearchPlan


def our_seconds(matrix: Matrix, split: Split, classifier: Classifier, plan: SearchPlan) -> float:
    with one_blas_thread():
        load_kernels(matrix, classifier, plan)
        return seconds(partial(run_search, matrix, split, classifier, plan))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--sets", nargs="+", help="by default DD TG EDD solubility")
    options.add_argument("--classifiers", nargs="+", default=["nb", "lda", "svm"])
    options.add_argument("--engine", default="native", choices=["native", "sklearn", "cuml"])
    options.add_argument("--peer-seconds", type=float, default=20, help="a longer peer search is extrapolated (*)")
    given = options.parse_args()
    require_engine(given.engine)
    device = Compute(given.device).open()
    print(f"{machine()}; device {device.name}; engine {given.engine}")
    heading(["set", "classifier", "direction", "ours", "mlxtend", "ratio", "fastest peer model", "ratio"])
    for name in given.sets or (["DD", "TG", "EDD", "solubility"] if given.data else ["example"]):
        data = load(name, given.data)
        matrix, split = data.recipe.compute(data.records, device), ten_folds(data)
        x = device.get(matrix.unpadded)
        for classifier in given.classifiers:
            models = peers.models(classifier)
            n_folds = 10 if classifier == "nb" else 2
            times = {label: peers.SubsetTimes(model, x, split, 30, n_folds) for label, model in models.items()}
            for plan in (SearchPlan("forward"), SearchPlan("backward")):
                ours = our_seconds(matrix, split, Classifier(classifier, given.engine), plan)
                theirs = {label: each.search(plan) for label, each in times.items()}
                is_whole = theirs["scikit-learn"] < given.peer_seconds
                if is_whole:
                    theirs["scikit-learn"] = peers.whole_search(models["scikit-learn"], x, split, plan)
                plain, best = theirs["scikit-learn"], min(theirs, key=theirs.__getitem__)
                fastest = (
                    (f"{best}, {time_text(theirs[best])}*", f"{theirs[best] / ours:,.1f}×")
                    if best != "scikit-learn"
                    else ("", "")
                )
                row(
                    name,
                    classifier,
                    plan.direction,
                    time_text(ours),
                    time_text(plain) + "*" * (not is_whole),
                    f"{plain / ours:,.1f}×",
                    *fastest,
                )


if __name__ == "__main__":
    main()
