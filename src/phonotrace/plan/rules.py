"""The plan, in the terms that Snakemake's rules ask for."""

import atexit
import fcntl
import json
import logging
import math
import os
import shlex
import sys
import threading
from contextlib import suppress
from typing import Any, NoReturn, TextIO

from snakemake.io import ancient

from phonotrace.errors import InputError
from phonotrace.interrupts import exit_interrupted, on_interrupt
from phonotrace.plan import jobs
from phonotrace.plan.config import load_config, named_files
from phonotrace.plan.jobs import CACHE, Cost, Job
from phonotrace.plan.launch import start_server, stop_jobs
from phonotrace.plan.workflow import Plan, failures

_LIBRARY_MEGABYTES = 400


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Rules:
    """Plans the config that Snakemake was given, and answers its rules' questions.

    The Snakemake that a cluster job starts plans nothing: it reads the first one's orders.
    """

    # Ctrl-C is for the run, which then stops its jobs; a Python that got it while starting would
    # print a traceback. With -P, no file in the working directory can stand in for a library.
    command = (
        f"trap '' INT; {shlex.quote(sys.executable)} -P -m phonotrace.stages "
        "{rule} {wildcards.key} {threads} {log:q}"
    )

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self._pending: list[Job] | None = None
        self._interrupted = False
        if not workflow.is_main_process:
            return
        self.handle_interrupts()
        settings = workflow.config_settings
        try:
            self.plan = Plan(
                load_config(settings.configfiles or named_files(), dict(settings.config or {}))
            )
        except (InputError, OSError) as error:
            sys.exit(f"error: {error}")
        # Snakemake deletes only the markers, and tells a Snakefile nothing of it.
        if "--delete-all-output" in sys.argv:
            marked = [job for job in self.plan.jobs.values() if job.marker.exists()]
            atexit.register(self.plan.delete, (job for job in marked if not job.marker.exists()))

    def handle_interrupts(self) -> None:
        """This is called again once the scheduler has set its own handler for SIGTERM."""
        on_interrupt(self._stop)

    def _stop(self, number: int) -> NoReturn:
        self._interrupted = True
        # Snakemake would report each stopped job as an error. It still cancels a cluster's jobs.
        logging.disable()
        if self._workflow.local_exec:
            stop_jobs()
        exit_interrupted(number)

    def finish(self) -> None:
        print(self.plan.summary())
        # Snakemake's scheduler leaves timers running, which would delay the exit by a second.
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()

    def report_failures(self) -> None:
        if not self._interrupted:
            print(f"\n{failures(self._pending or [])}", file=sys.stderr)

    def targets(self, wildcards: Any) -> list[str]:
        self._begin()
        return [str(job.marker) for job in self.plan.jobs.values()]

    def inputs(self, wildcards: Any) -> list[str]:
        """The markers of a job's inputs.

        Keys make their times irrelevant, so they are `ancient`. Those of forced jobs are not,
        because Snakemake reruns nothing downstream of an ancient file.
        """
        self._begin()
        roles = self._needs(wildcards.key)[0].values()
        markers = dict.fromkeys(
            str(CACHE / name / jobs.MARKER) for names in roles for name in names
        )
        forced = self._workflow.dag.forcefiles
        return [marker if marker in forced else ancient(marker) for marker in markers]

    def threads(self, wildcards: Any) -> int:
        wanted = self._needs(wildcards.key)[1].threads
        return min(wanted, usable_cores()) if self._workflow.local_exec else wanted

    def megabytes(self, wildcards: Any, attempt: int) -> int:
        estimate = _LIBRARY_MEGABYTES + 1.5 * self._needs(wildcards.key)[1].megabytes
        return _for_attempt(estimate, attempt)

    def minutes(self, wildcards: Any, attempt: int) -> int:
        return _for_attempt(10 + 5 * self._needs(wildcards.key)[1].seconds / 60, attempt)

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
                self._lock = _shared_lock()
            self._pending, again = self._choose()
            # A damaged job still has its marker, which a dry run may not delete.
            markers = (job.marker for job in self._pending if job.marker.exists())
            workflow.dag.forcefiles.update(map(str, markers))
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
            job.key for job in every if job.stage in rules or str(job.marker) in dag.forcefiles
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
