"""The plan, in the terms that Snakemake's rules ask for."""

import atexit
import fcntl
import json
import logging
import math
import os
import re
import shlex
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial, reduce
from itertools import product
from typing import Any, NoReturn, TextIO

import yaml
from snakemake.io import ancient

from phonotrace.errors import InputError
from phonotrace.interrupts import exit_interrupted, on_interrupt
from phonotrace.plan import jobs
from phonotrace.plan.config import config_paths, load_config, merged, named_files
from phonotrace.plan.jobs import CACHE, RESULTS, Cost, Job
from phonotrace.plan.launch import start_server, stop_jobs
from phonotrace.plan.publication import Publication
from phonotrace.plan.workflow import Plan, failures
from phonotrace.plan.yaml_files import read_yaml

_LIBRARY_MEGABYTES = 400


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Rules:
    """Plans the config that Snakemake was given, and answers its rules' questions.

    The Snakemake that a cluster job starts plans nothing: it reads the first one's orders.
    """

    def __init__(self, workflow: Any, included: bool) -> None:
        self._workflow = workflow
        self.included = included
        self._pending: list[Job] | None = None
        self._interrupted = False
        self.resources = {"mem_mb": self.megabytes, "runtime": self.minutes, "processes": 1}
        # Snakemake lists the command line's files first, though they override a Snakefile's.
        given = workflow.config_settings.configfiles
        self._known_files = len(workflow.configfiles)
        self._files = [*workflow.configfiles[len(given) :], *(given or named_files())]
        self._overrides = dict(workflow.config_settings.config or {})
        # Snakemake tells a Snakefile nothing of --delete-all-output, which may be abbreviated.
        self._deleting = any(word.startswith("--delete-a") for word in sys.argv)
        if not workflow.is_main_process:
            return
        on_interrupt(self._stop)
        try:
            self.plan = Plan(load_config(self._files, self._overrides))
        except (InputError, OSError) as error:
            sys.exit(f"error: {error}")
        # Snakemake deletes only the markers.
        if self._deleting:
            marked = [job for job in self.plan.jobs.values() if job.marker.exists()]
            atexit.register(self.plan.delete, (job for job in marked if not job.marker.exists()))

    def name(self, rule: str) -> str:
        """A rule's name, which has a prefix in a user's workflow so that theirs cannot clash."""
        return f"phonotrace_{rule}" if self.included else rule

    def command(self, stage: str) -> str:
        """The shell command of a stage's rule."""
        # Ctrl-C is for the run, which then stops its jobs; a Python that got it while starting
        # would print a traceback. With -P, no file in the working directory can pass for a library.
        python = f"trap '' INT; {shlex.quote(sys.executable)} -P"
        return f"{python} -m phonotrace.stages {stage} {{wildcards.job_key}} {{threads}} {{log:q}}"

    def user_settings(self) -> Any:
        """What the config has under `user`, with YAML's usual types where ours are left as text."""
        paths = [path for path in config_paths(self._files) if "user" in (read_yaml(path) or {})]
        layers = [read_yaml(path, yaml.SafeLoader) for path in paths]
        return reduce(merged, [*layers, self._overrides]).get("user") or {}

    def table_pattern(self, *names: str) -> str:
        """A regular expression for EXPERIMENT/NAME, which no other file in results/ matches."""
        experiments = self.plan.experiments if self._workflow.is_main_process else {}
        tables = "|".join(
            re.escape(f"{experiment}/{name}")
            for experiment, name in product(experiments, names)
            # Snakemake would delete an edited table if it were an output.
            if not (self._deleting and Publication(RESULTS / experiment).is_users(name))
        )
        return tables or "(?!)"  # an empty pattern would be taken for no constraint

    def start(self) -> None:
        self._refuse_unsafe_workflow()
        # The scheduler has by now set its own handler for SIGTERM.
        on_interrupt(self._stop)

    def _refuse_unsafe_workflow(self) -> None:
        workflow = self._workflow
        if len(workflow.configfiles) > self._known_files:
            sys.exit("error: put `configfile:` before the `include:` of phonotrace's Snakefile")
        ours = set(map(self.name, (*jobs.STAGES, "publish", "table", "all")))
        settings = workflow.execution_settings
        has_our_profile = settings.ignore_incomplete and not settings.lock
        if has_our_profile and any(rule.name not in ours for rule in workflow.rules):
            sys.exit(
                "error: phonotrace's profiles/default turns off the lock and the check for "
                "unfinished files, which your own rules need; add `--workflow-profile none`"
            )

    def _stop(self, number: int) -> NoReturn:
        self._interrupted = True
        # Snakemake would report each stopped job as an error. It still cancels a cluster's jobs.
        logging.disable()
        if self._workflow.local_exec:
            stop_jobs()
        exit_interrupted(number)

    def finish(self) -> None:
        print(self.plan.summary())
        # Snakemake's limit on the rate of jobs, which no option turns off, leaves timers running.
        # They would delay the exit by a second.
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()

    def report_failures(self) -> None:
        if not self._interrupted:
            print(f"\n{failures(self._pending or [])}", file=sys.stderr)

    def targets(self, wildcards: Any) -> list[str]:
        self._begin()
        return [str(job.marker) for job in self.plan.jobs.values()]

    def made_by(self, *stages: str) -> Callable[[Any], list[str]]:
        """An input function, for the markers of those inputs of a job that these stages make."""
        return partial(self._inputs, stages)

    def _inputs(self, stages: tuple[str, ...], wildcards: Any) -> list[str]:
        self._begin()
        roles = self._needs(wildcards.job_key)[0].values()
        names = dict.fromkeys(name for role in roles for name in role)
        wanted = (name for name in names if name.partition("/")[0] in stages)
        return [self._as_input(str(CACHE / name / jobs.MARKER)) for name in wanted]

    def publication(self, wildcards: Any) -> str:
        """The marker of the job that publishes a table."""
        self._begin()
        return self._as_input(str(self.plan.experiments[wildcards.table.partition("/")[0]].marker))

    def _as_input(self, marker: str) -> str:
        """Keys make the times of markers irrelevant, so they are `ancient`.

        Those of forced jobs are not, because Snakemake reruns nothing downstream of such a file.
        """
        return marker if marker in self._workflow.dag.forcefiles else ancient(marker)

    def threads(self, wildcards: Any) -> int:
        wanted = self._needs(wildcards.job_key)[1].threads
        return min(wanted, usable_cores()) if self._workflow.local_exec else wanted

    def megabytes(self, wildcards: Any, attempt: int) -> int:
        estimate = _LIBRARY_MEGABYTES + 1.5 * self._needs(wildcards.job_key)[1].megabytes
        return _for_attempt(estimate, attempt)

    def minutes(self, wildcards: Any, attempt: int) -> int:
        return _for_attempt(10 + 5 * self._needs(wildcards.job_key)[1].seconds / 60, attempt)

    def _begin(self) -> None:
        """Tell Snakemake which jobs have to run and, only if it will run them, prepare them.

        This waits for its first question, since until then it has neither a DAG nor an executor.
        """
        workflow = self._workflow
        if self._pending is not None or not workflow.is_main_process:
            return
        will_run = workflow.executor_plugin is not None and not (workflow.dryrun or workflow.touch)
        try:
            if will_run:
                self._refuse_unsafe_workflow()
                self._lock = _shared_lock()
            self._pending, again = self._choose()
            # A damaged job still has its marker, which a dry run may not delete. And Snakemake
            # would not publish again for the sake of a table that exists, however stale.
            forced = (job for job in self._pending if job.marker.exists() or job.stage == "publish")
            workflow.dag.forcefiles.update(str(job.marker) for job in forced)
            if will_run:
                self.plan.prepare(self._pending, again)
        except OSError as error:
            sys.exit(f"error: {error}; mend that and run the same command again")
        if will_run and not self._pending:
            print(self.plan.summary())
        elif will_run and workflow.local_exec:
            if "processes" not in workflow.global_resources:
                workflow.register_resource("processes", usable_cores())
            start_server(self._pending)

    def _choose(self) -> tuple[list[Job], set[str]]:
        """The jobs that have to run, and the keys of those whose results must not be reused."""
        dag = self._workflow.dag
        rules = {rule.name for rule in dag.forcerules}
        every = self.plan.jobs.values()
        forced = [
            job.key
            for job in every
            if self.name(job.stage) in rules or str(job.marker) in dag.forcefiles
        ]
        again = {job.key for job in self.plan.with_downstream(forced)}
        unfinished = [job for job in every if not self.plan.is_done(job)]
        # A result appears with its marker, so one that lacks it was meant to be made again.
        again |= {
            job.key for job in unfinished if jobs.recorded(job.folder) and not job.marker.exists()
        }
        return self.plan.with_downstream(again | {job.key for job in unfinished}), again

    def _needs(self, key: str) -> tuple[dict[str, list[str]], Cost]:
        if self._workflow.is_main_process:
            if key not in self.plan.jobs:
                sys.exit(f"error: this config has no job {key}; `phonotrace run -n` lists its jobs")
            return self.plan.jobs[key].recipe["inputs"], self.plan.jobs[key].cost
        path = next(
            path
            for stage in (*jobs.STAGES, "publish")
            if (path := jobs.order_file(stage, key)).exists()
        )
        order = json.loads(path.read_bytes())
        return order["inputs"], Cost(**order["context"]["cost"])


def _for_attempt(estimate: float, attempt: int) -> int:
    """A job that ran out of memory or time gets twice as much at each retry."""
    return int(math.ceil(estimate) * 2 ** (attempt - 1))


def _shared_lock() -> TextIO:
    jobs.RUNNING.parent.mkdir(parents=True, exist_ok=True)
    lock = jobs.RUNNING.open("a+")
    # Some cluster file systems have no locks.
    with suppress(OSError):
        fcntl.flock(lock, fcntl.LOCK_SH)
    return lock
