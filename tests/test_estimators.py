import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit, StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from gpu_mdsfs import MDSFS, RCTD, Autocorrelation, Composition, InputError, Kmer, RankSelector
from gpu_mdsfs.selectors.methods import METHODS
from tests.samples import blobs, proteins

IDS, LABELS, SEQUENCES = map(list, zip(*proteins(), strict=True))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "selector",
    [
        MDSFS(),
        MDSFS("nb", direction="backward"),
        MDSFS("svm", cv=3),
        MDSFS(GaussianNB(), cv=2, max_size=1),
        *(RankSelector(method, top=2) for method in METHODS),
    ],
    ids=repr,
)
def test_scikit_learns_checks(selector):
    assert {result["status"] for result in check_estimator(selector)} <= {"passed", "skipped"}


def test_a_pipeline_from_sequences_works_in_a_grid_search():
    pipeline = make_pipeline(Autocorrelation("H,P,B", lags=4), MDSFS(feature_groups=4, cv=3), GaussianNB())
    search = GridSearchCV(
        pipeline, {"mdsfs__classifier": ["lda", "nb"], "mdsfs__size": [1, 2]}, cv=3, error_score="raise"
    ).fit(SEQUENCES, LABELS)
    assert search.best_score_ > 0.8
    assert search.best_estimator_[:-1].get_feature_names_out()[0].endswith(".lag1")
    assert (pickle.loads(pickle.dumps(search)).predict(SEQUENCES) == search.predict(SEQUENCES)).all()


def test_sequences_may_come_in_any_container():
    expected = Composition().fit_transform(SEQUENCES)
    for container in (
        np.array(SEQUENCES),
        np.array(SEQUENCES)[:, None],
        pd.Series(SEQUENCES, IDS),
        pd.DataFrame({"s": SEQUENCES}),
        dict(zip(IDS, SEQUENCES, strict=True)),
    ):
        np.testing.assert_array_equal(Composition().fit_transform(container), expected)
    for bad, message in (
        ("MKV", "not one string"),
        (["MK", None], "sequence 1 is NoneType"),
        (["MK1"], "'1' in the sequence"),
    ):
        with pytest.raises(InputError, match=message):
            Composition().fit_transform(bad)


def test_names_flow_through_pandas():
    union = make_union(Kmer(1), clone(RCTD(alphabet="murphy4")), verbose_feature_names_out=False).set_output(
        transform="pandas"
    )
    frame = union.fit_transform(pd.Series(SEQUENCES, IDS))
    chosen = RankSelector(top=3).set_output(transform="pandas").fit_transform(frame, LABELS)
    pd.testing.assert_frame_equal(chosen, frame[chosen.columns])
    assert (chosen.shape, list(chosen.index)) == ((90, 3), IDS)
    assert MDSFS(feature_groups={"two": ["kmer1.A", "kmer1.W"]}).fit(
        frame, LABELS
    ).get_feature_names_out().tolist() == ["kmer1.A", "kmer1.W"]


@pytest.mark.parametrize("classifier", ["lda", DecisionTreeClassifier(max_depth=2, random_state=0)])
def test_groups_may_be_scattered_and_any_estimator_may_judge_them(classifier):
    x, y = blobs(0, 90, 6, 3)
    groups, cv = {"a": [5, 0], "b": [1], "c": [2, 4]}, StratifiedKFold(3)
    selector = MDSFS(classifier, feature_groups=groups, cv=cv, size=1).fit(x, y)
    assert selector.get_support(indices=True).tolist() == sorted(groups[selector.selected_[0]])
    if classifier != "lda":
        scores = {
            name: (cross_val_predict(classifier, x[:, columns], y, cv=cv) == y).sum()
            for name, columns in groups.items()
        }
        assert (selector.selected_, selector.levels_[0]["correct"]) == (
            [max(scores, key=scores.get)],
            max(scores.values()),
        )


def test_the_order_of_rows_changes_nothing():
    (x, y), order = blobs(1, 80, 6, 3, separation=0.3), np.random.default_rng(0).permutation(80)
    assert MDSFS().fit(x, y).levels_ == MDSFS().fit(x[order], y[order]).levels_


def test_copies_share_a_fold_so_neighbours_cannot_look_them_up():
    x, y = blobs(2, 100, 3, 2, separation=0)
    nearest, noise = MDSFS("knn", neighbours=1, size=3), np.random.default_rng(0).normal(size=(200, 3)) * 1e-9
    x, y, groups = np.tile(x, (2, 1)), np.tile(y, 2), np.tile(np.arange(100), 2)
    assert clone(nearest).fit(x + noise, y).search_score_ > 0.85
    assert clone(nearest).fit(x, y).search_score_ < 0.65
    assert clone(nearest).fit(x + noise, y, groups).search_score_ < 0.65
    assert nearest.set_params(cv=GroupKFold(5)).fit(x + noise, y, groups).search_score_ < 0.65


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"feature_groups": [[0], [0, 1]]}, "none twice"),
        ({"feature_groups": [[9]]}, "from 0 to 3"),
        ({"feature_groups": 3}, "cannot be cut"),
        ({"cv": ShuffleSplit(9, random_state=0)}, "at most once"),
        ({"classifier": "tree"}, "unknown classifier"),
    ],
)
def test_bad_parameters(settings, message):
    with pytest.raises(InputError, match=message):
        MDSFS(**settings).fit(*blobs(3, 40, 4, 2))
