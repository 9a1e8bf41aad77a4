"""Folders, kills, signals, full disks and clusters."""

import json
import os
import random
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

from gpu_mdsfs.errors import InputError
from gpu_mdsfs.evaluation.nested import SelectionJobs
from gpu_mdsfs.running.folder import RunFolder
from gpu_mdsfs.running.journal import Journal
from gpu_mdsfs.scoring.scorer import Scorer
from tests.samples import COMMAND, SMALL, proteins, run_command, write_fasta
from tests.test_commands import answer


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def saved_bytes(folder):
    try:
        return sum(path.stat().st_size for path in folder.glob("checkpoint/*.jsonl"))
    except FileNotFoundError:
        return 0


def start_and_wait_for_progress(words, folder):
    before = saved_bytes(folder)
    process = subprocess.Popen(
        [*COMMAND, *map(str, words), "--out", folder], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    while process.poll() is None and saved_bytes(folder) == before:
        time.sleep(0.002)
    return process


def test_a_run_killed_twenty_times_gives_the_result_of_an_unbroken_one(select, fasta, tmp_path):
    words = (
        fasta,
        "--lags",
        2,
        "--classifier",
        "svm",
        "--max-size",
        6,
        "--floating",
        "--ties",
        2,
        "--outer-folds",
        3,
        "--permutations",
        25,
    )
    unbroken, rng = select(*words, out="unbroken"), random.Random(0)
    for _ in range(20):
        with start_and_wait_for_progress(["select", *words], tmp_path / "run") as process:
            time.sleep(rng.uniform(0, unbroken["seconds"]["nested"] / 60))
            process.kill()
        assert process.returncode == -signal.SIGKILL
    assert answer(select(*words)) == answer(unbroken)
    assert not (tmp_path / "run/checkpoint").exists()


@pytest.mark.parametrize(
    ("number", "command"), [(signal.SIGTERM, ["select", "--permutations", 5000]), (signal.SIGINT, ["compare"])]
)
def test_a_signal_stops_cleanly(fasta, tmp_path, number, command):
    with start_and_wait_for_progress([*command, fasta], tmp_path / "run") as process:
        time.sleep(0.3)
        process.send_signal(number)
        log = process.stderr.read()
    assert process.returncode == 128 + number
    assert log.endswith("The same command continues a run that has an output folder.\n")
    assert "Traceback" not in log
    assert "\x1b" not in log
    assert [path.name for path in (tmp_path / "run").iterdir()] == ["checkpoint"]


@pytest.fixture
def unfinished(select, fasta, monkeypatch):
    """A run that stopped at its fourth level."""
    counts, calls = Scorer.counts, []

    def counting(self, *args):
        calls.append(args)
        if len(calls) == 4:
            raise RuntimeError("stopped")
        return counts(self, *args)

    monkeypatch.setattr(Scorer, "counts", counting)
    monkeypatch.setattr("gpu_mdsfs.studies.select.load_kernels", lambda *args: None)
    with pytest.raises(RuntimeError, match="stopped"):
        select(fasta, *SMALL, "--outer-folds", 0)
    return calls


def test_finished_levels_are_not_scored_again(select, fasta, unfinished):
    assert len(select(fasta, *SMALL, "--outer-folds", 0, "--threads", 1)["levels"]) == 5
    assert [len(path.moves) for path, _, _ in unfinished] == [0, 1, 2, 3, 3, 4]


def test_other_settings_or_data_are_refused_by_name(select, fasta, unfinished, tmp_path):
    before = snapshot(tmp_path / "run")
    with pytest.raises(InputError, match=r"other --classifier \(was lda, now nb\)"):
        select(fasta, *SMALL, "--outer-folds", 0, "--classifier", "nb")
    with pytest.raises(InputError, match="other records"):
        select(write_fasta(tmp_path / "other.fa", proteins(seed=1)), *SMALL, "--outer-folds", 0)
    assert snapshot(tmp_path / "run") == before
    assert select(fasta, *SMALL, "--classifier", "nb", "--force")["settings"]["classifier"] == "nb"


def test_a_torn_line_of_a_journal_is_passed_over(tmp_path):
    Journal(tmp_path / "j")["a"] = [1]
    with (tmp_path / "j").open("a") as file:
        file.write('\n["b", [2')
    Journal(tmp_path / "j")["c"] = [3]
    journal = Journal(tmp_path / "j")
    assert (journal["a"], "b" in journal, journal["c"]) == ([1], False, [3])


def test_a_finished_run_survives_all_but_a_successful_force(select, fasta, tmp_path):
    select(fasta, *SMALL)
    before = snapshot(tmp_path / "run")
    with pytest.raises(InputError, match="holds a finished run"):
        select(fasta, *SMALL)
    with pytest.raises(InputError, match="unknown scale"):
        select(fasta, "--scales", "nothing", "--force")
    assert snapshot(tmp_path / "run") == before


def test_a_users_own_files_are_not_overwritten(select, fasta, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/folds.tsv").write_text("mine")
    with pytest.raises(InputError, match=r"already holds folds\.tsv"):
        select(fasta, *SMALL)


def test_a_folder_is_never_replaced_by_a_file(cli, fasta, tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        cli("evaluate", fasta, "--predictions", tmp_path, "--force")


def test_two_runs_cannot_share_a_folder(fasta, tmp_path):
    with RunFolder(tmp_path / "run", []):
        done = run_command("select", fasta, "--out", tmp_path / "run")
    assert (done.returncode, done.stderr) == (2, f"Error: another run is writing to {tmp_path}/run\n")


def test_an_unwritable_folder_is_found_before_the_input_is_read(select, fasta):
    with pytest.raises(InputError, match="cannot write to the folder"):
        select("absent.fa", out=fasta / "run")


def test_a_disk_that_fills_leaves_the_earlier_result(select, fasta, tmp_path):
    resource = pytest.importorskip("resource")
    select(fasta, *SMALL)
    before = snapshot(tmp_path / "run")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    for words in (
        ("select", "--out", tmp_path / "run", "--force", "--seed", 1),
        ("features", "--out", tmp_path / "x.tsv"),
    ):
        done = run_command(*words, fasta, *SMALL, preexec_fn=limit)
        assert (done.returncode, "File too large" in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    assert before.items() <= snapshot(tmp_path / "run").items()
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_a_closed_pipe_or_a_full_device_gives_no_traceback():
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as closed:
        assert subprocess.run([*COMMAND, "scales"], stdout=closed, stderr=subprocess.PIPE).stderr == b""
    if Path("/dev/full").exists():
        with Path("/dev/full").open("w") as full:
            done = subprocess.run([*COMMAND, "scales"], stdout=full, stderr=subprocess.PIPE, text=True)
        assert (done.returncode, done.stderr) == (2, "Error: cannot write the output: No space left on device\n")


def test_a_local_cluster_gives_the_result_of_one_process(cli, select, fasta, tmp_path):
    pytest.importorskip("distributed")
    words = fasta, *SMALL, "--classifier", "svm", "--permutations", 4, "--device", "cpu"
    done = run_command("select", *words, "--workers", 2, "--out", tmp_path / "spread")
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
    assert answer(json.loads((tmp_path / "spread/result.json").read_text())) == answer(select(*words))


def test_a_worker_may_die_on_the_way(cli, select, fasta, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    words = fasta, "--lags", 2, "--permutations", 40, "--device", "cpu"
    alone, call, here = select(*words, out="alone"), SelectionJobs.__call__, []
    monkeypatch.setattr(
        SelectionJobs, "__call__", lambda self, context, key: here.append(key) or call(self, context, key)
    )
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        victim, killed = cluster.workers[0].pid, threading.Event()

        def kill_during_the_permutations():
            while not (tmp_path / "run/result.json").exists():
                if any((tmp_path / "run/checkpoint").glob("shuffle-*")):
                    os.kill(victim, signal.SIGKILL)
                    return killed.set()
                time.sleep(0.002)

        threading.Thread(target=kill_during_the_permutations, daemon=True).start()
        assert answer(select(*words, "--scheduler", cluster.scheduler_address)) == answer(alone)
        assert killed.is_set()
        assert here == [("search",)]

        comparison = "compare", fasta, "--methods", "mrmr,relieff", "--sizes", 5, "--folds", 3, "--device", "cpu"
        cli(*comparison, "--out", tmp_path / "a", "--scheduler", cluster.scheduler_address)
    cli(*comparison, "--out", tmp_path / "b")
    assert (tmp_path / "a/comparison.tsv").read_text() == (tmp_path / "b/comparison.tsv").read_text()
