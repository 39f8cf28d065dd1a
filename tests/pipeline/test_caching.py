"""Exactly which jobs run after each kind of change. The steps build on one another."""

import shutil
from copy import deepcopy

from helpers import command, configure, run, table, tone, wav, word_corpus
from workdirs import chunk_of, computed_since, damage, finished

from phonotrace.plan import cache
from phonotrace.resources import ROOT

LAST = ["evaluate", "report"]
EVERY = ["echo", "evaluate", "features", "ingest", "memory", "report", "score", "split", "train"]


def test_each_change_reruns_only_what_it_touches(tmp_path):
    work, code = tmp_path / "work", tmp_path / "code"
    for name in ("src", "workflow", "profiles"):
        shutil.copytree(ROOT / name, code / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "Snakefile", code)
    word_corpus(work / "corpus", "AB")
    first = {
        "corpus": {"format": "manifest", "path": "corpus/words.csv"},
        "models": {"m": {"kind": "minerva2", "power": 29}, "h": {"kind": "hmm"}},
    }
    experiments, env = {"e": deepcopy(first)}, {"PYTHONPATH": str(code / "src")}

    def ran():
        before = finished(work)
        run(work, experiments, env=env)
        return computed_since(before, work)

    assert ran() == EVERY
    predictions = table(work, "e", "predictions")
    assert ran() == []

    experiments["e"]["models"]["m"]["power"] = 3
    configure(work, experiments)
    assert "sweep: [29.0] → [3.0]" in command(work, "status", env=env).stdout
    assert ran() == ["echo", *LAST]
    assert table(work, "e", "predictions") != predictions

    experiments["e"]["models"]["m"]["power"] = 29.0
    assert ran() == []
    assert table(work, "e", "predictions") == predictions

    experiments["e"]["features"] = {"cepstra": 12}
    assert ran() == sorted(set(EVERY) - {"ingest", "split"})

    with (code / "src/phonotrace/models/hmm/word.py").open("a") as file:
        file.write("EDITED = True\n")
    assert ran() == [*LAST, "score", "train"]

    wav(work / "corpus" / predictions[0]["path"], tone(), 12_500)
    assert ran() == EVERY

    experiments["other"] = deepcopy(experiments["e"])
    experiments["other"]["models"] = {"renamed": first["models"]["h"]}
    assert ran() == LAST

    # What a job killed while writing leaves behind.
    scores = (work / "results/e/m.scores.zarr").resolve().parent
    (scores / "provenance.json").unlink()
    assert ran() == ["echo"]

    chunk = chunk_of(work / "results/e/features.zarr")
    chunk.write_bytes(chunk.read_bytes()[:100])
    assert ran() == ["features"]

    content = damage(chunk)
    assert ran() == ["features"]
    assert chunk.read_bytes() == content

    work = work.rename(tmp_path / "moved")
    assert ran() == []
    assert (work / "results/e/features.zarr/zarr.json").is_file()

    before = finished(work)
    assert "Would delete" in command(work, "clean", "--dry-run", env=env).stdout
    assert finished(work) == before
    command(work, "clean", env=env)
    assert len(finished(work)) == len(EVERY) + len(LAST)
    assert ran() == []


def test_checking_an_untouched_cache_reads_none_of_its_arrays(finished_run):
    read = []
    assert all(cache.is_whole(path.parent, read.append) for path in finished(finished_run))
    assert read == []
