"""The plan of a whole config: its jobs, which of them have to run, and their instructions."""

import json
import re
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path

from phonotrace.corpora.files import OUTPUT_TAG
from phonotrace.errors import InputError
from phonotrace.plan import cache, jobs, ownership
from phonotrace.plan.config import Config
from phonotrace.plan.digests import Digests, write_atomically, write_saved_digests
from phonotrace.plan.graph import Outputs, plan_experiment
from phonotrace.plan.jobs import CACHE, RESULTS, Job
from phonotrace.plan.publication import Publication
from phonotrace.plan.sources import Sources


class Plan:
    """The jobs by key, each after its inputs. Only `prepare` and `delete` change the disk."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.jobs: dict[str, Job] = {}
        self.experiments: dict[str, Job] = {}
        self._digests = Digests(CACHE, CACHE / OUTPUT_TAG)
        sources = Sources()
        for name, runs in config.experiments.items():
            try:
                self.experiments[name] = _publication(
                    name, plan_experiment(runs, sources, config.running.job_seconds)
                )
            except InputError as error:
                raise InputError(f"experiment {name}: {error}") from None
            self.jobs |= {job.key: job for job in self.experiments[name].with_upstream()}
        self._refuse_results_among_inputs()

    def _refuse_results_among_inputs(self) -> None:
        """Publishing could rename a corpus's table, and the next run would read ours instead."""
        roots = {
            Path(job.context["root"]).resolve()
            for job in self.jobs.values()
            if job.stage == "ingest"
        }
        for name in self.experiments:
            if (RESULTS / name).resolve() in roots:
                raise InputError(
                    f"experiment {name}: its results would be written among a corpus's files, in "
                    f"{RESULTS / name}; move the corpus, or rename the experiment"
                )

    def is_done(self, job: Job) -> bool:
        if job.stage == "publish":
            publication = Publication(RESULTS / job.params["experiment"])
            return publication.is_complete(job.key, self._digests.of)
        return job.marker.exists() and cache.is_whole(job.folder, self._digests.of)

    def with_downstream(self, keys: Iterable[str]) -> list[Job]:
        """These jobs and all that depend on them, in an order that can be run."""
        found = set(keys)
        for job in self.jobs.values():
            if any(earlier.key in found for earlier in job.upstream()):
                found.add(job.key)
        return [job for job in self.jobs.values() if job.key in found]

    def prepare(self, pending: list[Job], again: Container[str]) -> None:
        """Leave instructions for the jobs that will run.

        Those whose keys are in `again` are computed even if their folders seem whole.
        """
        for folder in (CACHE, RESULTS, jobs.LOGS):
            folder.mkdir(exist_ok=True)
        self._digests.save()
        write_saved_digests()
        pending_keys = {job.key for job in pending}
        for job in self.jobs.values():
            order = jobs.order_file(job.stage, job.key)
            # Snakemake may have reasons of its own to run a job that is done.
            if job.key in pending_keys or not order.exists():
                context = job.context | self.config.running.as_dict()
                context |= {"cost": vars(job.cost), "again": job.key in again}
                write_atomically(order, json.dumps(job.recipe | {"context": context}))
        for job in pending:
            # Snakemake deletes a job's log before running it.
            if job.log.is_file() and job.log.stat().st_size:
                with suppress(FileNotFoundError):  # another run moved it first
                    ownership.set_aside(job.log.parent, job.log.name, "earlier")

    def delete(self, unwanted: Iterable[Job]) -> None:
        """Delete what these jobs wrote."""
        for job in unwanted:
            if job.stage == "publish":
                Publication(RESULTS / job.params["experiment"]).withdraw()
            else:
                cache.evict(job.folder)

    def summary(self) -> str:
        """The tables of the experiments whose results are up to date."""
        names = (name for name, job in self.experiments.items() if self.is_done(job))
        return "".join(
            f"\n== {name}  ({RESULTS / name}/report.html)\n"
            + (RESULTS / name / "summary.txt").read_text("utf-8", "replace")
            for name in names
        )


def failures(attempted: Iterable[Job]) -> str:
    """The messages of those jobs that failed, from their logs."""
    logs = (job.log.read_text("utf-8", "replace") for job in attempted if job.log.is_file())
    errors = (re.search(r"^error: .*", log, re.MULTILINE | re.DOTALL) for log in logs)
    return "\n".join(dict.fromkeys(error[0] for error in errors if error))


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
