"""Whatever goes wrong, the same command finishes with the same results."""

import errno
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
from helpers import CORPORA, command, configure, run, table, word_corpus, write
from workdirs import chunk_of, damage, edit_json, with_startup_code

from phonotrace.locks import locked
from phonotrace.plan.digests import stamp_of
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


ENDLESS = """
import sys, time
if "phonotrace.stages" in sys.orig_argv:
    import phonotrace.stages.memory
    def run(work):
        while True:
            (work.output / "begun").mkdir(parents=True, exist_ok=True)
            time.sleep(0.001)
    phonotrace.stages.memory.run = lambda work: list(work.spread(lambda *_: run(work), [0, 1]))
"""


@pytest.mark.parametrize(
    ("send", "number", "temporary"),
    [
        (os.killpg, signal.SIGINT, "t"),
        (os.killpg, signal.SIGHUP, "t"),
        (os.kill, signal.SIGTERM, "t"),
        (os.killpg, signal.SIGINT, "too long for the warm server's socket" * 3),
    ],
    ids=["ctrl-c", "hang-up", "kill", "ctrl-c without the server"],
)
def test_an_interrupted_run_says_one_line_and_leaves_nothing(
    workdir, tmp_path_factory, send, number, temporary
):
    outside = tmp_path_factory.mktemp("i")
    (outside / temporary).mkdir()
    env = with_startup_code(outside / "site", ENDLESS) | {"TMPDIR": str(outside / temporary)}
    with subprocess.Popen(
        [*RUN, "progress", "--forcerun", "memory"],
        env=os.environ | env,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # The tests themselves may be run in the background, where these are ignored.
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        while not list(workdir.glob("cache/memory/.*/begun")):
            assert process.poll() is None
            time.sleep(0.05)
        children = psutil.Process(process.pid).children(recursive=True)
        os.set_blocking(process.stderr.fileno(), False)
        process.stderr.buffer.read()
        send(process.pid, number)
        assert process.wait(60)
        assert process.stderr.read() == "Interrupted; run the same command to continue.\n"
    assert not list(workdir.glob("cache/*/.*"))
    assert not list((outside / temporary).iterdir())
    for child in children:
        with suppress(psutil.NoSuchProcess):
            assert child.status() == psutil.STATUS_ZOMBIE


NO_LINKS_OR_LOCKS = """
import errno, fcntl, os
def refusal(number):
    def refuse(*arguments, **keywords):
        raise OSError(number, os.strerror(number))
    return refuse
os.symlink = os.link = refusal(errno.EPERM)
fcntl.flock = refusal(errno.ENOLCK)
"""


def test_a_file_system_without_links_or_locks_gives_results(workdir, tmp_path):
    env = with_startup_code(tmp_path / "site", NO_LINKS_OR_LOCKS)
    expected = outcome(workdir)
    shutil.rmtree("results")
    command(workdir, *RUN[3:], "--forcerun", "train", "echo", env=env)
    assert outcome(workdir) == expected
    assert not any(path.is_symlink() for path in workdir.rglob("*"))

    # A copied store is mended like a cached one, around the notes in it.
    store = workdir / "results/e/features.zarr"
    notes = write(store / "notes.txt", "mine")
    content = damage(chunk_of(store))
    command(workdir, *RUN[3:], env=env)
    assert chunk_of(store).read_bytes() == content
    assert notes.read_text() == "mine"

    copy = Path("results").rename("elsewhere")
    Path("config.yaml").unlink()
    command(workdir, "clean", env=env)
    assert not list(workdir.glob("cache/*/*/provenance.json"))
    command(workdir, "export", copy / "e", "m", "model.zarr", env=env)


def test_without_flock_a_lock_still_excludes_others_and_admits_its_holder(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    def count(_):
        with locked(tmp_path / "lock"), locked(tmp_path / "lock"):
            number = int(counter.read_text())
            time.sleep(0.01)
            counter.write_text(str(number + 1))

    monkeypatch.setattr("fcntl.flock", refuse)
    counter = write(tmp_path / "counter", "0")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(8)))
    assert counter.read_text() == "8"


def test_damage_that_leaves_no_trace_in_a_files_times_is_mended_by_the_next_run(workdir):
    expected = outcome(workdir)
    store = (workdir / "results/e/features.zarr").resolve()
    damage(chunk := chunk_of(store))
    stamp = {str(chunk.relative_to(store.parent)): stamp_of(chunk.stat())}
    edit_json(store.with_name("provenance.json"), lambda record: record["stamps"].update(stamp))
    said = command(workdir, *RUN[3:], "--forcerun", "memory", ok=False).stderr
    assert f"{store.parent} is damaged; run the same command again" in said
    command(workdir, *RUN[3:])
    assert outcome(workdir) == expected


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


def test_workers_find_a_users_model_and_refuse_it_once_it_is_edited(plain, cluster, tmp_path):
    source = Path(shutil.copy(ROOT / "examples/centroids.py", tmp_path))
    (experiment,) = plain[0].values()
    experiments = {"e": experiment | {"models": {"m": {"kind": "centroids:NearestCentroid"}}}}
    cluster()
    run(tmp_path, experiments, scheduler="scheduler.json")
    source.write_text(source.read_text() + "EDITED = True\n")
    failed = run(tmp_path, experiments, scheduler="scheduler.json", ok=False)
    assert "restarting any Dask workers" in failed.stderr


def test_workers_with_other_code_are_refused(plain, cluster, tmp_path):
    other = Path(shutil.copytree(ROOT / "src", tmp_path / "other"))
    with (other / "phonotrace/errors.py").open("a") as file:
        file.write("EDITED = True\n")
    cluster(other)
    assert (
        "a Dask worker differs from the plan in code"
        in run(tmp_path, plain[0], ok=False, scheduler="scheduler.json").stderr
    )
