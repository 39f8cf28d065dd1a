"""Snakemake's own options do what its users expect."""

import re
import shutil
from pathlib import Path

import pytest
from helpers import command, table, write
from workdirs import chunk_of, computed_since, damage, finished, snapshot, with_startup_code

from phonotrace.cli import build_parser, main
from phonotrace.commands.running import snakemake_arguments
from phonotrace.resources import ROOT


def snakemake(folder, options, **keywords):
    return command(folder, "run", *options.split(), **keywords)


def test_a_dry_run_tells_of_damage_and_changes_nothing(workdir, capsys):
    store = (workdir / "results/e/features.zarr").resolve()
    damage(chunk_of(store))
    write(f"logs/features/{store.parent.name}.log", "error: an earlier failure")
    Path("results/e/metrics.csv").unlink()
    for name in ("cache/orders", "cache/digests"):
        shutil.rmtree(name, ignore_errors=True)
    Path("cache/.phonotrace/running").unlink()
    before = snapshot(workdir)
    said = snakemake(workdir, "-n")
    listed = set(re.findall(r"rule (\w+):", said.stdout + said.stderr))
    assert {"features", "publish"} <= listed and not {"ingest", "split"} & listed
    assert "update pending" in snakemake(workdir, "--summary").stdout
    assert "features" in snakemake(workdir, "--list").stdout
    snakemake(workdir, "-n --delete-all-output")
    assert main(["status"]) == main(["check"]) == main(["clean", "-n"]) == 0
    assert f"features/{store.parent.name}: its files are damaged" in capsys.readouterr().out
    assert snapshot(workdir) == before


def test_a_dry_run_in_a_new_folder_leaves_it_empty(tmp_path):
    snakemake(tmp_path, "-n --forceall")
    assert snapshot(tmp_path) == {}


@pytest.mark.parametrize("option", ["--dag", "--rulegraph"])
def test_graphs_are_nothing_but_dot(workdir, option):
    before = snapshot(workdir)
    assert re.fullmatch(r"digraph \w+ \{[^{}]*\}\s*", snakemake(workdir, option).stdout)
    assert snapshot(workdir) == before


def test_forced_jobs_are_computed_and_published_again(workdir):
    metrics, before = table(workdir, "e"), finished(workdir)
    write("results/e/metrics.csv", "edited")
    assert "95% interval" in snakemake(workdir, "--forcerun memory").stdout
    assert computed_since(before, workdir) == ["echo", "evaluate", "memory", "report"]
    assert table(workdir, "e") == metrics
    report = next(workdir.glob("cache/report/*/report.html"))
    assert Path("results/e/report.html").read_bytes() == report.read_bytes()

    before = finished(workdir)
    marker = report.with_name("done").relative_to(workdir)
    snakemake(workdir, f"--force {marker}")
    assert computed_since(before, workdir) == ["report"]

    before = finished(workdir)
    snakemake(workdir, "--forceall --no-hooks")
    assert len(computed_since(before, workdir)) == len(before)
    assert [path.name for path in workdir.rglob("*edited*")] == ["metrics.edited-1.csv"]

    before = finished(workdir)
    assert "95% interval" in snakemake(workdir, "--rerun-incomplete").stdout
    assert finished(workdir) == before


def test_deleting_all_output_then_running_in_steps(workdir):
    metrics = table(workdir, "e")
    notes = write("results/e/notes.txt", "mine")
    snakemake(workdir, "--delete-all-output")
    assert not finished(workdir)
    assert {path.name for path in Path("results/e").iterdir()} == {".phonotrace", notes.name}
    # There are no results that touching could pass off as current.
    assert "95% interval" not in snakemake(workdir, "--touch").stdout
    assert not finished(workdir)
    snakemake(workdir, "--until split")
    assert computed_since({}, workdir) == ["ingest", "split"]
    snakemake(workdir, "")
    assert table(workdir, "e") == metrics


FAILING = """
import sys
if "phonotrace.stages" in sys.orig_argv:
    import phonotrace.stages.memory
    phonotrace.stages.memory.run = lambda work: 1 / 0
"""


def test_an_unexpected_failure_is_logged_and_retried_with_higher_limits(workdir, tmp_path):
    before = finished(workdir)
    done = snakemake(
        workdir,
        "--forcerun memory score --keep-going --retries 2",
        ok=False,
        env=with_startup_code(tmp_path / "site", FAILING),
    )
    assert computed_since(before, workdir) == ["score", "score"]
    (log,) = Path("logs/memory").iterdir()
    assert "Traceback" in log.read_text()
    assert "(ZeroDivisionError: division by zero); please report it" in done.stderr
    assert "95% interval" not in done.stdout
    assert not list(workdir.glob("cache/memory/.*"))
    attempts = re.findall(r"rule memory:\n(?: .*\n)*? +resources: (.*)", done.stderr)
    for resource in ("mem_mb", "runtime"):
        limits = [int(re.search(rf"{resource}=(\d+)", line)[1]) for line in attempts]
        assert limits == [limits[0], 2 * limits[0], 4 * limits[0]]


def test_names_in_the_working_directory_are_not_taken_for_snakemakes_or_pythons(workdir):
    write("default/config.yaml", "experiments: {}")
    write("matplotlib.py", "raise SystemExit('my own script')")
    Path("slurm").mkdir()
    before = finished(workdir)
    snakemake(workdir, "--forcerun report")
    assert computed_since(before, workdir) == ["report"]
    assert "Nothing to be done" in snakemake(workdir, "--profile=slurm -n").stdout


@pytest.mark.parametrize(
    ("typed", "cores", "profile"),
    [
        ("--cores 1", 1, None),
        ("-c1", 1, None),
        ("-j 3", None, None),
        ("--profile slurm", 1024, [str(ROOT / "workflow/profiles/slurm")]),
        ("--profile=slurm", 1024, [str(ROOT / "workflow/profiles/slurm")]),
    ],
)
def test_a_users_options_override_the_defaults(typed, cores, profile, here):
    from snakemake.cli import parse_args

    options, options.rest = build_parser().parse_known_args(["run", *typed.split()])
    parsed = parse_args(snakemake_arguments(options))[1]
    assert (parsed.cores, parsed.profile, parsed.nolock) == (cores, profile, True)
