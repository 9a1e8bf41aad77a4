"""The commands, end to end."""

import hashlib
import json
import random
import re
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from importlib.util import find_spec

import numpy as np
import pytest
import typer

from gpu_mdsfs import Autocorrelation
from gpu_mdsfs.cli import app, options
from gpu_mdsfs.errors import InputError
from gpu_mdsfs.hardware import cuda_obstacle, free_host_memory, usable_cores
from gpu_mdsfs.io import published
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.data import ReadOptions, stream_records
from gpu_mdsfs.scoring.classifier import CLASSIFIERS
from gpu_mdsfs.selectors.methods import METHODS
from tests.samples import SMALL, mutated, proteins, read_tsv, run_command, write_fasta, write_profiles

ANSWER = "levels", "ranking", "selected", "nested", "baselines", "stability", "verdict", "permutations"


def answer(result):
    return {name: result[name] for name in ANSWER}


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_select_then_predict(cli, select, fasta, tmp_path, classifier):
    result = select(fasta, *SMALL, "--classifier", classifier, "--direction", "backward", "--folds", 4)
    nested = read_tsv(tmp_path / "run/predictions.tsv")
    assert [row["id"] for row in nested] == [name for name, _, _ in proteins()]
    assert result["nested"]["accuracy"] == pytest.approx(np.mean([row["label"] == row["prediction"] for row in nested]))
    assert result["nested"]["interval"][0] < result["nested"]["accuracy"] <= result["nested"]["interval"][1]
    assert result["verdict"]["signal"]
    assert result["baselines"]["majority"] == pytest.approx(1 / 3)
    assert [row["group"] for row in read_tsv(tmp_path / "run/ranking.tsv")] == result["ranking"]
    assert {"read", "features", "search", "nested", "total"} <= set(result["seconds"])

    fresh = proteins(60, seed=1)
    rows = read_tsv(cli("predict", tmp_path / "run", write_fasta(tmp_path / "new.fa", fresh)))
    kind = "probability" if classifier in ("lda", "nb", "nb-weka") else "vote_share"
    assert list(rows[0]) == ["id", "prediction", *(f"{kind}:class{k}" for k in range(3))]
    assert np.mean([row["prediction"] == label for row, (_, label, _) in zip(rows, fresh, strict=True)]) > 0.75


@pytest.mark.parametrize("classifier", ["lda", "nb", "svm", "knn"])
def test_shuffling_records_or_scales_changes_nothing(select, fasta, tmp_path, classifier):
    shuffled = write_fasta(tmp_path / "shuffled.fa", random.Random(0).sample(proteins(), 90))
    common = "--lags", 2, "--classifier", classifier, "--permutations", 2, "--outer-folds", 3
    first, second = (
        select(fasta, "--scales", "H,P,Z,X", *common),
        select(shuffled, "--scales", "X,Z,H,P", *common, out="other"),
    )
    assert answer(first) == answer(second)


@pytest.mark.parametrize("classifier", ["svm", "svm-rbf"])
def test_the_order_of_scales_does_not_even_change_rounding(select, classifier):
    words = "--classifier", classifier, "--direction", "backward", "--outer-folds", 0
    first, second = (
        select("example", "--scales", names, *words, out=names[0]) for names in ("H,P,Z,X,V,B", "B,V,X,Z,P,H")
    )
    assert first["levels"] == second["levels"]


def test_the_memory_that_a_refusal_asks_for_is_enough(select):
    words = "example", "--scales", "H,P,Z", "--classifier", "svm", "--outer-folds", 2
    with pytest.raises(InputError) as refusal:
        select(*words, "--memory", "100KB")
    size = re.search(r"needs at least (\d+ MB)", str(refusal.value))[1]
    assert answer(select(*words, "--memory", size)) == answer(select(*words, out="roomy"))


def test_a_baseline_is_evaluate_on_the_outer_folds(cli, select, fasta, tmp_path):
    result = select(fasta, *SMALL)
    (tmp_path / "outer.tsv").write_text(
        "".join(f"{row['id']}\t{row['outer_fold']}\n" for row in read_tsv(tmp_path / "run/predictions.tsv"))
    )
    for name, words in (("all_groups", SMALL), ("composition", ("--features", "composition"))):
        assert json.loads(cli("evaluate", fasta, *words, "--fold-file", tmp_path / "outer.tsv", "--json"))[
            "accuracy"
        ] == pytest.approx(result["baselines"][name])
    assert select(fasta, *SMALL, "--fold-file", tmp_path / "run/folds.tsv", out="again")["levels"] == result["levels"]


def test_shuffled_labels_give_no_signal(select, tmp_path):
    result = select(write_fasta(tmp_path / "in.fa", proteins(120, 2, signal=0)), "--lags", 3, "--permutations", 19)
    assert result["search_score"] > 0.65
    assert result["verdict"]["text"].startswith("No signal")
    assert result["permutations"]["p_value"] > 0.05


def test_without_nesting_there_is_no_accuracy(select, fasta, tmp_path):
    select(fasta, *SMALL)
    result = select(fasta, *SMALL, "--outer-folds", 0, "--force")
    assert result["nested"] is result["baselines"] is result["stability"] is None
    assert not (tmp_path / "run/predictions.tsv").exists()


@pytest.fixture
def with_copies(tmp_path):
    rows, rng = proteins(40, 2), np.random.default_rng(0)
    copies = [(f"{name}.near", label, mutated(rng, text, 0.04)) for name, label, text in rows]
    return write_fasta(tmp_path / "copies.fa", [*rows, *copies, ("p0.same", "class1", rows[0][2])])


def test_near_identical_sequences_share_every_fold(select, with_copies, tmp_path):
    audit = select(with_copies, *SMALL)["audit"]
    assert {
        "change": "Identical records kept with conflicting labels",
        "count": 1,
        "where": ["p0 and p0.same"],
    } in audit["changes"]
    for name, column in (("folds.tsv", "fold"), ("predictions.tsv", "outer_fold")):
        assert len({(row["id"].split(".")[0], row[column]) for row in read_tsv(tmp_path / "run" / name)}) == 40


def test_a_fold_file_may_split_copies_but_not_the_users_clusters(select, with_copies, tmp_path):
    names = [line[1:].split()[0] for line in with_copies.read_text().splitlines()[::2]]
    (tmp_path / "folds.csv").write_text("".join(f"{name},{'abc'[k % 3]}\n" for k, name in enumerate(names)))
    words = with_copies, *SMALL, "--fold-file", tmp_path / "folds.csv"
    assert "splits 1 pairs of identical" in select(*words)["audit"]["warnings"][0]
    assert [row["outer_fold"] for row in read_tsv(tmp_path / "run/predictions.tsv")][:4] == list("abca")
    (tmp_path / "clusters.csv").write_text("id,cluster\np0,x\np1,x\n")
    with pytest.raises(InputError, match="splits clusters given by --clusters: p0 and p1"):
        select(*words, "--clusters", tmp_path / "clusters.csv", out="other")


def test_mutants_of_one_protein_need_clusters_identical(select, tmp_path):
    rng = np.random.default_rng(0)
    path = write_fasta(
        tmp_path / "in.fa", [(f"m{k}", "ab"[k % 2], mutated(rng, proteins()[0][2], 0.02)) for k in range(40)]
    )
    with pytest.raises(InputError, match="--clusters identical"):
        select(path, *SMALL)
    assert select(path, *SMALL, "--clusters", "identical")["n_sequences"] == 40


def test_a_hold_out_set_is_scored_by_the_final_model(cli, select, fasta, tmp_path):
    known, rng = proteins(), np.random.default_rng(0)
    rows = [*proteins(30, seed=2), ("same", *known[0][1:]), ("near", known[1][1], mutated(rng, known[1][2], 0.03))]
    tested = select(fasta, *SMALL, "--test", write_fasta(tmp_path / "test.fa", rows))["test"]
    predicted = read_tsv(cli("predict", tmp_path / "run", tmp_path / "test.fa"))
    assert tested["correct"] == sum(
        row["prediction"] == label for row, (_, label, _) in zip(predicted, rows, strict=True)
    )
    assert (tested["identical_to_training"], tested["near_identical_to_training"]) == (1, 1)


def test_users_text_stays_text(cli, select, tmp_path):
    names = {"class0": "<script>alert(1)</script>", "class1": "$x^$", "class2": "=1+1", "class3": "-1"}
    path = write_fasta(tmp_path / "<b>.fa", [(f"@{name}", names[label], text) for name, label, text in proteins(60, 4)])
    result = select(path, *SMALL)
    assert "$x^$" in (tmp_path / "run/figures/confusion.svg").read_text()
    for page in ("report.html", "figures/confusion.svg"):
        assert "<script" not in (tmp_path / "run" / page).read_text()
    assert "<b>" not in (tmp_path / "run/report.html").read_text()
    rows = read_tsv(tmp_path / "run/predictions.tsv")
    assert [(row["id"], row["label"]) for row in rows[2:4]] == [("'@p2", "'=1+1"), ("'@p3", "-1")]
    assert read_tsv(cli("predict", tmp_path / "run", path))[0]["id"] == "'@p0"
    assert answer(select(path, *SMALL, "--labels", tmp_path / "run/predictions.tsv", out="again")) == answer(result)


@pytest.mark.parametrize("suffix", ["tsv", "csv"])
def test_written_features_select_and_predict_as_their_sequences_do(cli, select, fasta, tmp_path, suffix):
    table, folds = tmp_path / f"x.{suffix}", tmp_path / "run/folds.tsv"
    cli("features", fasta, *SMALL, "--out", table)
    direct = select(fasta, *SMALL, "--outer-folds", 0)
    assert select(table, "--groups", "prefix", "--fold-file", folds, out="table")["levels"] == direct["levels"]
    assert cli("predict", tmp_path / "table", table) == cli("predict", tmp_path / "run", fasta)
    with pytest.raises(InputError, match="a table of features is needed"):
        cli("predict", tmp_path / "table", fasta)
    with pytest.raises(InputError, match="made from sequences"):
        cli("predict", tmp_path / "run", table)


def test_features_stream_in_batches_and_keep_an_earlier_file(cli, fasta, tmp_path, monkeypatch):
    monkeypatch.setattr("gpu_mdsfs.studies.streaming._BATCH_BYTES", 9000)
    cli("features", fasta, *SMALL, "--out", tmp_path / "x.npz")
    (tmp_path / "bad.fa").write_text(fasta.read_text() + ">late\nMK1\n")
    for words, message in (((fasta,), "exists"), ((tmp_path / "bad.fa", "--force"), "line 182")):
        with pytest.raises(InputError, match=message):
            cli("features", *words, "--out", tmp_path / "x.npz")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.fa", "x.npz"]
    with np.load(tmp_path / "x.npz") as saved:
        ids, _, sequences = zip(*proteins(), strict=True)
        np.testing.assert_array_equal(saved["X"], Autocorrelation(SMALL[1], 4).fit_transform(sequences))
        assert (tuple(saved["ids"]), saved["columns"][0]) == (ids, "H.lag1")


@pytest.mark.parametrize(
    "family",
    ["composition", "kmer", "pseaac", "correlation", "rctd", "order", "position", "go", "pssm", "autocorrelation"],
)
def test_every_family_selects_and_predicts(cli, select, tmp_path, family):
    rows = proteins(30, 2)
    path, extra = write_fasta(tmp_path / "in.fa", rows), []
    if family == "go":
        (tmp_path / "go.tsv").write_text(
            "".join(f"{name}\tGO:000000{label[-1]};GO:000001{k % 3}\n" for k, (name, label, _) in enumerate(rows))
        )
        extra = ["--go", tmp_path / "go.tsv"]
    elif family in ("pssm", "autocorrelation"):
        extra = ["--pssm", write_profiles(tmp_path / "pssm", rows)]
    words = "--features", family, "--alphabet", "murphy4", "--profile", "mean", "--max-size", 2, "--outer-folds", 0
    tested = select(path, *words, *extra, "--test", path)["test"]
    predicted = read_tsv(cli("predict", tmp_path / "run/model.npz", path, *extra))
    assert (
        sum(row["prediction"] == label for row, (_, label, _) in zip(predicted, rows, strict=True))
        == tested["correct"]
        > 18
    )
    if extra:
        with pytest.raises(InputError, match=f"need {extra[0]}"):
            cli("predict", tmp_path / "run", path)


def test_tuning_and_leave_one_out(cli, select, tmp_path):
    path = write_fasta(tmp_path / "in.fa", proteins(24, 2))
    result = select(path, *SMALL, "--classifier", "svm-rbf", "--tune", "--folds", "loo", "--outer-folds", 2)
    assert (
        np.log2(list(result["tuned"].values())).round(9).tolist()
        == np.log2(list(result["tuned"].values())).round().tolist()
    )
    assert json.loads(cli("evaluate", path, *SMALL, "--folds", "loo", "--classifier", "knn", "--json"))["n_folds"] == 24


@pytest.mark.parametrize("method", METHODS)
def test_rank(cli, fasta, method):
    rows = read_tsv(cli("rank", fasta, *SMALL, "--method", method, "--top", 3))
    assert [row["rank"] for row in rows] == ["1", "2", "3"]
    assert all(".lag" in row["feature"] and np.isfinite(float(row["score"])) for row in rows)


def test_compare_selects_inside_the_folds_unless_told_to_follow_the_paper(cli, tmp_path):
    path, means = write_fasta(tmp_path / "in.fa", proteins(60, 2, signal=0)), {}
    for protocol in ("nested", "paper"):
        words = "--methods", "svm-rfe,relieff", "--sizes", "10,20", "--folds", 5, "--protocol", protocol
        assert ("Optimistic" in cli("compare", path, *words, "--out", tmp_path / protocol)) == (protocol == "paper")
        assert "pssm family is left out" in cli.stderr
        cells = read_tsv(tmp_path / protocol / "comparison.tsv")
        assert len(cells) == 2 * 7 * 2
        means[protocol] = np.mean(
            [float(row["accuracy"]) for row in cells if row["family"] in ("kmer", "rctd", "fused")]
        )
        assert sum(float(row["share"]) for row in read_tsv(tmp_path / protocol / "shares.tsv")) == pytest.approx(4)
    assert means["nested"] < 0.62 < 0.72 < means["paper"]


def test_compare_with_all_columns_selected_changes_nothing(cli, fasta, tmp_path):
    cli("compare", fasta, "--features", "position", "--sizes", 20, "--folds", 2, "--out", tmp_path / "out")
    result = json.loads((tmp_path / "out/result.json").read_text())
    assert [cell["change"] for cell in result["cells"]] == [0] * 16
    alone = json.loads(cli("evaluate", fasta, "--features", "position", "--classifier", "knn", "--folds", 2, "--json"))
    assert result["all_columns"] == {"position": pytest.approx(alone["accuracy"])}


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(published, "cache_home", lambda: tmp_path / "cache")


def test_downloads_are_checked_and_cached(empty_cache, tmp_path, monkeypatch):
    content = b"FOLD(1) Globin (a.1)\n> one  3\nMKV\nFOLD(2) Uncoded\n>one\nWW\n"
    (tmp_path / "TG.fasta").write_bytes(content + b"tampered")
    monkeypatch.setitem(published.FILES, "tg", [published.Hosted("TG.fasta", hashlib.sha256(content).hexdigest())])
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            with pytest.raises(InputError, match=r"SHA256.*--from FOLDER"):
                published.fetch("tg", host=f"http://127.0.0.1:{server.server_port}")
            (tmp_path / "TG.fasta").write_bytes(content)
            published.fetch("tg", host=f"http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()
    records = stream_records(["tg"], ReadOptions(), Audit(), labelled=True)
    assert [(record.id, record.label) for record in records] == [("one", "a.1"), ("one~2", "b.1")]


def test_the_published_sets_are_the_clean_ones(cli, shared, empty_cache):
    assert "not fetched" in cli("datasets", "--list")
    assert "not fetched" not in cli("datasets", "--from", shared / "published")
    for name in published.FILES:
        ours, clean = (
            stream_records([path], ReadOptions(), Audit(), labelled=True)
            for path in (name, str(shared / f"folds/{name.upper()}.fasta"))
        )
        assert [(each.id, each.label, each.sequence) for each in ours] == [
            (each.id, each.label, each.sequence) for each in clean
        ]


def test_reproduce_puts_ours_beside_theirs(cli, shared, empty_cache, tmp_path):
    cli("datasets", "--from", shared / "published")
    printed = cli("reproduce", "--classifiers", "lda", "--ties", 1, "--out", tmp_path / "out")
    assert "TG has no profiles" in cli.stderr
    assert all(f"Table {number}:" in printed for number in range(3, 19))
    result = json.loads((tmp_path / "out/result.json").read_text())
    fixed = json.loads(
        cli("evaluate", "dd", "--scales", "H,P,Z,X,V", "--priors", "uniform", "--clusters", "none", "--json")
    )
    assert (result["rows"][0]["paper"], result["rows"][0]["ours"]) == (0.231, pytest.approx(fixed["accuracy"]))
    assert 0 < result["t_tests"]["lda"]["ours"] < 0.05
    assert result["recurrences"]["J"]["paper"] == 4


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--classifier forest", "choose from lda, nb"),
        ("--features kmers", "unknown feature family"),
        ("--features kmer --kmer 5", "limit"),
        ("--alphabet AC,DE --features rctd", "cannot read the alphabet"),
        ("--folds 1", "at least 2"),
        ("--folds many", "whole number or loo"),
        ("--folds 91", "too few for 91 folds"),
        ("--outer-folds 3 --fold-file x", "may only be 0"),
        ("--lags 0", "from 1 to"),
        ("--keep nothing", "unknown group"),
        ("--memory 4", "a number and a unit"),
        ("--memory 1MB", r"needs? .*\d MB"),
        ("--tune", "svm-rbf"),
        ("--labels missing.csv", "cannot read missing.csv"),
        pytest.param(
            "--device cuda", "cannot be used", marks=pytest.mark.skipif(not cuda_obstacle(), reason="there is a GPU")
        ),
        pytest.param(
            "--engine cuml",
            r"pip install '.\[cuml\]'",
            marks=pytest.mark.skipif(bool(find_spec("cuml")), reason="cuML is installed"),
        ),
    ],
)
def test_bad_settings_are_named_and_leave_nothing_behind(select, fasta, tmp_path, words, message):
    with pytest.raises(InputError, match=message):
        select(fasta, *words.split())
    assert not (tmp_path / "run").exists()


def test_bad_input_exits_with_2_and_one_message(tmp_path):
    done = run_command("select", tmp_path / "absent.fa", "--out", tmp_path / "run")
    assert (done.returncode, done.stdout, done.stderr) == (
        2,
        "",
        f"Error: cannot read {tmp_path}/absent.fa: No such file or directory\n",
    )


def test_info_says_why_a_device_is_unusable(cli):
    assert ("unusable: " in cli("info")) == bool(cuda_obstacle())


def test_help_loads_no_heavy_library():
    script = "import sys, gpu_mdsfs.cli; print({'numpy', 'numba', 'sklearn', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize("group", ["READING", "FEATURES", "CLASSIFIER", "FOLDS", "CLUSTER"])
def test_the_command_lines_defaults_are_the_librarys(group):
    built = getattr(options, group).build({each.name: each.default for each in getattr(options, group).parameters()})
    assert built == type(built)()


def test_every_command_has_help(cli):
    assert all("Usage:" in cli(name, "--help") for name in typer.main.get_command(app).commands)


def test_control_groups_limit_cores_and_memory(tmp_path):
    for name, text in {
        "proc/self/cgroup": "0::/job/step\n",
        "sys/fs/cgroup/job/cpu.max": "50000 100000",
        "sys/fs/cgroup/job/memory.max": "3000000000",
        "sys/fs/cgroup/job/step/memory.max": "max",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_cores(tmp_path) == 1
    assert free_host_memory(tmp_path) < 3e9
