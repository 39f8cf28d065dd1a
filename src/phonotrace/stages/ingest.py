"""Check every input against its audio, and write the utterance table."""

from functools import partial
from pathlib import Path

from phonotrace import parallel
from phonotrace.corpora.inspection import Inspection
from phonotrace.corpora.listing import stop_on_failures
from phonotrace.corpora.utterance import from_records, save_utterances
from phonotrace.stages.work import Work

# Past this much audio, the problems that headers show are reported without waiting to decode it.
_QUICK_SECONDS = 3 * 3600


def run(work: Work) -> None:
    utterances = from_records(work.context["utterances"])
    stop = partial(
        stop_on_failures, utterances, work.params["corpus"]["name"], work.params["on_error"]
    )
    inspection = Inspection(utterances, Path(work.context["root"]))
    inspection.read_headers()
    inspection.read_tracks(work.params["sensors"], work.params["encoding"])
    unproven = {path: each for path, each in inspection.recordings.items() if not each.plain}
    if sum(each.duration for each in unproven.values()) > _QUICK_SECONDS:
        stop()
    inspection.decode(
        sorted({*unproven, *inspection.sample()}),
        partial(parallel.on_threads, threads=work.threads),
    )
    stop()
    work.write_notes(work.context["notes"] + inspection.notes())
    work.write_json("tiers.json", work.context["tiers"])
    save_utterances(work.output, utterances)
    work.write_json("corpus.json", work.params | {"files": work.context["files"]})
