"""The plan of a whole config, in the terms that Snakemake's rules ask for."""

import fcntl
import json
import math
import os
import shlex
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from phonotrace.corpora.files import OUTPUT_TAG
from phonotrace.errors import InputError
from phonotrace.plan import jobs
from phonotrace.plan.config import Config, load_config, named_files
from phonotrace.plan.digests import write_atomically
from phonotrace.plan.graph import Outputs, plan_experiment
from phonotrace.plan.jobs import CACHE, RESULTS, Cost, Job
from phonotrace.plan.launch import start_server
from phonotrace.plan.sources import Sources

_LIBRARY_MEGABYTES = 400


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Plan:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.jobs: dict[str, Job] = {}
        self.experiments: dict[str, Job] = {}
        sources = Sources()
        for name, runs in config.experiments.items():
            try:
                self.experiments[name] = _publication(
                    name, plan_experiment(runs, sources, config.running.job_seconds)
                )
            except InputError as error:
                raise InputError(f"experiment {name}: {error}") from None
            self.jobs |= {job.key: job for job in self.experiments[name].with_upstream()}

    def marker(self, job: Job) -> Path:
        if job.stage == "publish":
            return RESULTS / job.params["experiment"] / OUTPUT_TAG / job.key
        return job.marker

    def is_done(self, job: Job) -> bool:
        if job.stage != "publish":
            return jobs.is_whole(job.folder)
        try:
            published = json.loads(self.marker(job).read_bytes())
        except (OSError, ValueError):
            return False
        return all((RESULTS / job.params["experiment"] / name).exists() for name in published)

    def prepare(self) -> list[Job]:
        """Clear away damaged results, and leave instructions for each job that has to run."""
        pending = []
        for job in self.jobs.values():
            if not self.is_done(job):
                self.marker(job).unlink(missing_ok=True)
                if (job.folder / jobs.PROVENANCE).exists() and not jobs.is_whole(job.folder):
                    jobs.evict(job.folder)
            if (
                not self.marker(job).exists()
                or not jobs.order_file(job.stage, job.key).exists()
                or any(each.key in pending for each in job.upstream())
            ):
                pending.append(job.key)
                context = job.context | self.config.running.as_dict() | {"cost": vars(job.cost)}
                write_atomically(
                    jobs.order_file(job.stage, job.key),
                    json.dumps(job.recipe | {"context": context}),
                )
                jobs.log_file(job.stage, job.key).unlink(missing_ok=True)
        return [self.jobs[key] for key in pending]

    def summary(self) -> str:
        tables = ((name, RESULTS / name / "summary.txt") for name in self.experiments)
        return "".join(
            f"\n== {name}  ({path.parent}/report.html)\n{path.read_text('utf-8')}"
            for name, path in tables
            if path.exists()
        )

    def failures(self) -> str:
        """The messages of the jobs that stopped on a bad input."""
        logs = (jobs.log_file(job.stage, job.key) for job in self.jobs.values())
        texts = (log.read_text("utf-8").partition("error: ")[2] for log in logs if log.exists())
        return "".join(f"\nerror: {text}" for text in dict.fromkeys(texts) if text)


def _publication(name: str, outputs: Outputs) -> Job:
    params = {
        "experiment": name,
        "links": {link: f"{job.name}/{path}" for link, (job, path) in outputs.links.items()},
    }
    return Job(
        "publish",
        params,
        {"copies": outputs.copies, "links": [job for job, _ in outputs.links.values()]},
    )


def _shared_lock() -> TextIO:
    jobs.RUNNING.parent.mkdir(parents=True, exist_ok=True)
    lock = jobs.RUNNING.open("a+")
    # Some cluster file systems have no locks.
    with suppress(OSError):
        fcntl.flock(lock, fcntl.LOCK_SH)
    return lock


class Rules:
    """Plans the config that Snakemake was given, and answers its rules' questions.

    The Snakemake that a cluster job starts plans nothing: it reads the first one's orders.
    """

    command = (
        f"{shlex.quote(sys.executable)} -m phonotrace.stages {{rule}} {{wildcards.key}} {{threads}}"
    )

    def __init__(self, workflow: Any) -> None:
        self._workflow, settings = workflow, workflow.config_settings
        if not workflow.is_main_process:
            return
        try:
            self.plan = Plan(
                load_config(settings.configfiles or named_files(), dict(settings.config or {}))
            )
            self._lock = _shared_lock()
            self._pending = self.plan.prepare()
        except (InputError, OSError) as error:
            sys.exit(f"error: {error}")
        if not self._pending:
            print(self.plan.summary())

    def finish(self) -> None:
        print(self.plan.summary())
        # Snakemake's scheduler leaves timers running, which would delay the exit by a second.
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()

    def targets(self, wildcards: Any) -> list[str]:
        # Snakemake asks for these once it knows its executor, which it does not yet in __init__.
        workflow = self._workflow
        if workflow.local_exec and not workflow.dryrun and self._pending:
            if "processes" not in workflow.global_resources:
                workflow.register_resource("processes", usable_cores())
            start_server(self._pending)
            self._pending = []
        return [str(self.plan.marker(job)) for job in self.plan.jobs.values()]

    def inputs(self, wildcards: Any) -> list[str]:
        names = self._needs(wildcards.key)[0].values()
        return list({str(CACHE / name / jobs.MARKER): None for own in names for name in own})

    def threads(self, wildcards: Any) -> int:
        wanted = self._needs(wildcards.key)[1].threads
        return min(wanted, usable_cores()) if self._workflow.local_exec else wanted

    def megabytes(self, wildcards: Any) -> int:
        return math.ceil(_LIBRARY_MEGABYTES + 1.5 * self._needs(wildcards.key)[1].megabytes)

    def minutes(self, wildcards: Any) -> int:
        return math.ceil(10 + 5 * self._needs(wildcards.key)[1].seconds / 60)

    def _needs(self, key: str) -> tuple[dict[str, list[str]], Cost]:
        if self._workflow.is_main_process:
            return self.plan.jobs[key].recipe["inputs"], self.plan.jobs[key].cost
        path = next(
            path
            for stage in (*jobs.STAGES, "publish")
            if (path := jobs.order_file(stage, key)).exists()
        )
        order = json.loads(path.read_bytes())
        return order["inputs"], Cost(**order["context"]["cost"])
