"""Whatever goes wrong, the same command finishes with the same results."""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from helpers import CORPORA, command, configure, run, table, word_corpus

from phonotrace.resources import ROOT

RUN = [sys.executable, "-m", "phonotrace", "run", "-j", "16", "--quiet", "rules"]


def outcome(folder):
    return [
        (folder / "results/e" / name).read_bytes() for name in ("metrics.csv", "predictions.csv")
    ]


def start(folder, experiments, **options):
    configure(folder, experiments)
    return subprocess.Popen(
        RUN, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options
    )


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """The experiments, their results, and how long they take."""
    folder = tmp_path_factory.mktemp("plain")
    models = {
        "m": {"kind": "minerva2", "balance": True, "echo_of": "sex"},
        "h": {"kind": "hmm", "mixtures": [1, 2]},
    }
    experiments = {
        "e": {
            "corpus": word_corpus(folder / "c"),
            "split": {"by": "speaker"},
            "models": models,
            "report": {"examples": 0},
        }
    }
    started = time.monotonic()
    run(folder, experiments)
    return experiments, outcome(folder), time.monotonic() - started, folder


@pytest.mark.parametrize("seed", range(20 if CORPORA.is_dir() else 2))
def test_a_killed_run_finishes_when_repeated(plain, seed, tmp_path):
    experiments, expected, seconds, _ = plain
    process = start(tmp_path, experiments, start_new_session=True)
    time.sleep(random.Random(seed).uniform(0.2, 0.9) * min(seconds, 6))
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    run(tmp_path, experiments)
    assert outcome(tmp_path) == expected


def test_two_runs_can_share_a_folder(plain, tmp_path):
    experiments, expected, *_ = plain
    for process in [start(tmp_path, experiments) for _ in range(2)]:
        said = process.communicate()[1]
        assert process.returncode == 0, said
    assert outcome(tmp_path) == expected


def test_a_write_that_fails_is_reported_and_leaves_nothing(plain, tmp_path):
    experiments, expected, *_ = plain
    process = start(
        tmp_path,
        experiments,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
    )
    said = process.communicate()[1]
    assert process.returncode
    assert "File too large" in said
    assert "Traceback" not in said
    assert not list(tmp_path.glob("cache/features/*/*"))
    run(tmp_path, experiments)
    assert outcome(tmp_path) == expected


def test_many_jobs_and_shards_on_a_cold_cache_with_no_home(plain, tmp_path):
    experiments, _, _, folder = plain
    configure(tmp_path, experiments, job_seconds=0.001, shard_megabytes=0.1)
    home = {"HOME": os.devnull, "XDG_CACHE_HOME": "", "NUMBA_CACHE_DIR": ""}
    command(tmp_path, *RUN[3:], "--resources", "processes=16", env=home)
    assert len(list(tmp_path.glob("cache/echo/*"))) > 3 < len(list(tmp_path.glob("cache/train/*")))
    assert table(tmp_path, "e") == table(folder, "e")
    for name in ("intensity", "echo_A", "echo_sex_f"):
        sharded, whole = (
            [float(row[name]) for row in table(each, "e", "echoes")] for each in (tmp_path, folder)
        )
        np.testing.assert_allclose(sharded, whole, rtol=1e-3)


def test_jobs_run_without_the_warm_server(plain, tmp_path):
    experiments, expected, *_ = plain
    # No socket can have a path this long.
    (long := tmp_path / ("x" * 120)).mkdir()
    run(tmp_path, experiments, env={"TMPDIR": str(long)})
    assert outcome(tmp_path) == expected


@pytest.fixture
def cluster(tmp_path):
    """A scheduler on loopback, and a way to add worker processes to it."""
    from distributed import Client, LocalCluster

    workers = []
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as local,
        Client(local) as client,
    ):

        def add_worker(source=ROOT / "src", preload=""):
            arguments = [
                "worker",
                local.scheduler_address,
                "--host",
                "127.0.0.1",
                "--nthreads",
                "1",
                "--no-nanny",
                "--no-dashboard",
                "--dashboard-address",
                "127.0.0.1:0",
            ]
            arguments += ["--preload", preload] * bool(preload)
            workers.append(
                subprocess.Popen(
                    [sys.executable, "-m", "dask", *arguments],
                    env=os.environ | {"PYTHONPATH": str(source)},
                    stderr=subprocess.DEVNULL,
                )
            )
            client.wait_for_workers(len(workers), timeout=60)
            return workers[-1]

        client.write_scheduler_file(str(tmp_path / "scheduler.json"))
        yield add_worker
        for each in workers:
            each.kill()
            each.wait()


def test_a_dask_cluster_gives_the_same_results_though_a_worker_dies_in_a_task(
    plain, cluster, tmp_path
):
    experiments, expected, *_ = plain
    doomed = cluster(
        preload=(
            "import os, phonotrace.stages.echo as echo; echo._fold = lambda *_: "
            "os.kill(os.getpid(), 9)"
        )
    )
    cluster()
    run(tmp_path, experiments, scheduler="scheduler.json")
    assert doomed.poll() == -9
    assert outcome(tmp_path) == expected


def test_workers_with_other_code_are_refused(plain, cluster, tmp_path):
    other = Path(shutil.copytree(ROOT / "src", tmp_path / "other"))
    with (other / "phonotrace/errors.py").open("a") as file:
        file.write("EDITED = True\n")
    cluster(other)
    assert (
        "a Dask worker differs from the plan in code"
        in run(tmp_path, plain[0], ok=False, scheduler="scheduler.json").stderr
    )
