"""A user's Snakefile can include ours, depend on its tables, and keep Snakemake's safeguards."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from helpers import command, configure, sentence_corpus, table, write
from workdirs import computed_since, finished, snapshot

from phonotrace.plan.config import load_config
from phonotrace.plan.workflow import Plan
from phonotrace.resources import ROOT, SNAKEFILE

EXAMPLE = ROOT / "examples/own_rules/Snakefile"
INCLUDE = "from phonotrace.resources import SNAKEFILE\ninclude: SNAKEFILE\n"
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--cores", "2"]
METRICS = Path("results/e/metrics.csv")


def snakemake(*options, ok=True):
    done = subprocess.run([*SNAKEMAKE, *options], capture_output=True, text=True, timeout=300)
    said = done.stdout + done.stderr
    assert (done.returncode == 0) == ok, said
    return said


def experiments():
    return yaml.safe_load(Path("config.yaml").read_text())["experiments"]


def shortlisted():
    return [line.split()[0] for line in Path("shortlists/e.txt").read_text().splitlines()]


def test_the_example_reruns_when_its_table_or_its_settings_change_and_only_then(workdir):
    assert EXAMPLE.read_text() in (ROOT / "docs/extending.md").read_text("utf-8")
    shutil.copy(EXAMPLE, workdir)
    user = {"shortlist": ["e"], "max_error_rate": 1.0}
    changed = experiments()
    changed["unwanted"] = experiments()["e"] | {"features": {"deltas": 1}}
    configure(workdir, changed, user=user)
    before = finished(workdir)
    snakemake()
    assert shortlisted() == [row["model"] for row in table(workdir, "e")]
    assert finished(workdir) == before

    assert "Nothing to be done" in snakemake()
    write(METRICS, "edited")
    del changed["e"]["models"]["h"]
    configure(workdir, changed, user=user)
    unchanged = snapshot(workdir)
    assert "rule report:" in snakemake("-n")
    assert snapshot(workdir) == unchanged
    # Even without Snakemake's records, the old table must not pass for current.
    shutil.rmtree(".snakemake")
    snakemake()
    assert shortlisted() == ["m"]
    assert Path("results/e/metrics.edited-1.csv").read_text() == "edited"
    assert computed_since(before, workdir) == ["evaluate", "report"]
    assert not Path("results/unwanted").exists()

    before = finished(workdir)
    configure(workdir, changed, user=user | {"max_error_rate": -1})
    snakemake()
    assert shortlisted() == []
    assert finished(workdir) == before


def test_a_table_is_a_target_that_builds_only_its_experiment(workdir):
    first = experiments()["e"]
    second = first | {"models": {"m": {"kind": "minerva2", "power": 3}}}
    configure(workdir, {"e": first, "f": second, "g": second | {"features": {"deltas": 1}}})
    before = finished(workdir)
    command(workdir, "run", "results/f/metrics.csv")
    assert len(table(workdir, "f")) == 1
    assert computed_since(before, workdir) == ["echo", "evaluate", "report"]
    said = command(workdir, "run", "results/f/det.csv", ok=False).stderr
    assert "error: results/f/det.csv is not among the tables" in said


def test_snakemake_deletes_no_edited_table(workdir):
    write(METRICS, "edited")
    notes = write("results/e/notes.csv", "mine")
    rule = f"rule all:\n    input: '{METRICS}', '{notes}', 'results/e/predictions.csv'\n"
    write("Snakefile", INCLUDE + rule)
    snakemake("--forcerun", "phonotrace_table")
    assert METRICS.read_text() == "edited"
    # Snakemake also deletes the outputs of a job that fails.
    broken = "shell.prefix('exit 1; ')\n"
    write("Snakefile", INCLUDE + broken + rule)
    assert "Error in rule phonotrace_table" in snakemake("-R", "phonotrace_table", ok=False)
    assert METRICS.read_text() == "edited"
    snakemake("--delete-all-output")
    assert (METRICS.read_text(), notes.read_text()) == ("edited", "mine")
    assert not Path("results/e/predictions.csv").exists()


SLOW = """
rule train:
    input: "results/e/metrics.csv"
    output: "{key}.out"
    shell: "echo half > {output}; test -e hurry || sleep 300; echo whole > {output}"
"""


@pytest.mark.parametrize(
    ("run", "number"),
    [
        (SNAKEMAKE, signal.SIGTERM),
        ([sys.executable, "-m", "phonotrace", "run", "-s", "Snakefile"], signal.SIGKILL),
    ],
    ids=["snakemake, stopped", "phonotrace run, killed"],
)
def test_a_users_job_is_locked_and_is_not_done_if_killed(workdir, run, number):
    write("Snakefile", INCLUDE + SLOW)
    run = [*run, "mine.out"]
    output = Path("mine.out")
    with subprocess.Popen(run, stderr=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            while not output.exists():
                assert process.poll() is None
                time.sleep(0.05)
            second = subprocess.run([*run, "--rerun-incomplete"], capture_output=True, text=True)
            assert "cannot be locked" in second.stderr
        finally:
            os.killpg(process.pid, number)
    write("hurry", "")
    if number == signal.SIGKILL:
        snakemake("--unlock", "mine.out")
    again = subprocess.run(run, capture_output=True, text=True)
    if again.returncode:
        assert "seem to be incomplete" in again.stderr
        snakemake("mine.out", "--rerun-incomplete")
    assert output.read_text() == "whole\n"


def test_a_users_rules_are_refused_under_our_profile(workdir):
    shutil.copytree(ROOT / "profiles", "profiles")
    handler = "onsuccess:\n    print('my own handler')\n"
    write("Snakefile", handler + INCLUDE + "rule all:\n    output: touch('mine')\n")
    assert "add `--workflow-profile none`" in snakemake(ok=False)
    assert not Path("mine").exists()
    assert "my own handler" in snakemake("--workflow-profile", "none")
    assert Path("mine").exists()


def test_a_snakefiles_own_configfile_is_planned_and_must_come_first(workdir):
    configure(workdir, experiments(), user={"a": 1, "b": 1})
    Path("config.yaml").rename("study.yaml")
    write("more.yaml", "user: {b: [true]}")
    rule = "print(config['user'])\nrule all:\n    input: rules.phonotrace_all.input\n"
    write("Snakefile", "configfile: 'study.yaml'\n" + INCLUDE + rule)
    said = snakemake("--configfile", "more.yaml")
    assert "{'a': 1, 'b': [True]}" in said
    assert "Nothing to be done" in said

    shutil.copy("study.yaml", "config.yaml")
    write("Snakefile", INCLUDE + "configfile: 'study.yaml'\n" + rule)
    assert "put `configfile:` before" in snakemake(ok=False)


def test_a_cluster_job_runs_from_its_order_without_a_config(workdir):
    (folder,) = Path("cache/memory").iterdir()
    (folder / "done").unlink()
    write("config.yaml", "experiments: [half typed")
    job = ["--target-jobs", f"memory:job_key={folder.name}", "--allowed-rules", "memory"]
    snakemake("-s", SNAKEFILE, "--mode", "remote", "--no-hooks", "--force", *job)
    assert (folder / "done").exists()


def test_the_rules_declare_every_documented_table():
    documented = (ROOT / "docs/outputs.md").read_text("utf-8").partition("\nTrials are")[0]
    names = set(re.findall(r"`(\w+\.(?:csv|txt|html))`", documented))
    rules = (ROOT / "workflow/rules/results.smk").read_text()
    assert "metrics.csv" in names
    assert names == set(re.findall(r'"(\w+\.(?:csv|txt|html))"', rules))


def test_the_rules_declare_every_input_that_the_plan_gives_a_job(workdir):
    sentence_corpus("made")
    sentences = {"corpus": {"format": "timit", "path": "made"}}
    hmm = {"models": {"hmm": {}}}
    more = {
        "cut": sentences | hmm,
        "classes": sentences | hmm | {"task": "phone_classes"},
        "continuous": sentences | hmm | {"task": "continuous"},
        "align": sentences | {"task": "align"},
    }
    configure(workdir, experiments() | more)
    text = "".join(path.read_text() for path in ROOT.glob("workflow/rules/*.smk"))
    declared = {
        (rule.partition(":")[0], stage)
        for rule in re.split(r"(?m)^rule ", text)
        for stages in re.findall(r"made_by\((.*)\)", rule)
        for stage in re.findall(r"\w+", stages)
    }
    jobs = Plan(load_config()).jobs.values()
    planned = {(job.stage, earlier.stage) for job in jobs for earlier in job.upstream()}
    assert {("cut", "align"), ("align", "ingest")} <= planned <= declared
