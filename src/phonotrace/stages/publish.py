"""Fill results/EXPERIMENT: copies of the tables, which users may edit, and links to the arrays."""

import json
from collections.abc import Iterator
from pathlib import Path

from phonotrace.corpora.files import OUTPUT_TAG
from phonotrace.locks import locked
from phonotrace.plan.digests import write_atomically
from phonotrace.plan.jobs import CACHE, PROVENANCE, RESULTS, ancestry, provenance
from phonotrace.plan.ownership import store_of
from phonotrace.plan.publication import RECORDS, STORES, Publication
from phonotrace.stages.work import Work

# The stages whose small files `export` reads.
_RECORDED_STAGES = ("split", "features", "memory", "train")


def run(work: Work) -> None:
    folder = RESULTS / work.params["experiment"]
    state = folder / OUTPUT_TAG
    state.mkdir(parents=True, exist_ok=True)
    copies = {
        name: job / name for job in work.inputs["copies"] for name in provenance(job)["files"]
    }
    copies |= dict(_records(work.input("copies")))
    stores = _stores(work)
    used = {
        role: sorted({f"{job.parent.name}/{job.name}" for job in own})
        for role, own in work.inputs.items()
    }
    origins = {name: store.relative_to(CACHE).as_posix() for name, store in stores.items()}
    with locked(state / "lock"):
        for note in Publication(folder).update(copies, stores):
            work.say(note)
        write_atomically(state / "jobs.json", json.dumps(used))
        write_atomically(folder / STORES, json.dumps(origins))
        write_atomically(state / work.name.partition("/")[2], json.dumps([*copies, *stores]))


def _stores(work: Work) -> dict[str, Path]:
    """A folder of stores is linked store by store, so that a search for *.zarr finds them."""
    stores: dict[str, Path] = {}
    for name, path in work.params["links"].items():
        stage, key, wanted = path.split("/", 2)
        job = CACHE / stage / key
        for store in sorted({store_of(file) for file in provenance(job)["files"]}):
            if store == wanted or store.startswith(f"{wanted}/"):
                stores[name + store.removeprefix(wanted)] = job / store
    return stores


def _records(evaluation: Path) -> Iterator[tuple[str, Path]]:
    """What `export` reads apart from the stores, by its name in the results."""
    cache = evaluation.parents[1]
    yield f"{RECORDS}/evaluate/{evaluation.name}/{PROVENANCE}", evaluation / PROVENANCE
    for job, record in ancestry([evaluation]).items():
        if record["stage"] in _RECORDED_STAGES:
            for name in (PROVENANCE, *record["files"]):
                if not store_of(name):
                    yield f"{RECORDS}/{job}/{name}", cache / job / name
