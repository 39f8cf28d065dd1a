"""Give words and phones their times."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from phonotrace import persistence, store
from phonotrace.alignment.aligner import Aligner
from phonotrace.alignment.frame_labels import span_at
from phonotrace.alignment.lexicon import CATCH_ALL, Lexicon, phones_as_text
from phonotrace.alignment.result import Alignment
from phonotrace.alignment.words import (
    GUESSED_LEXICON,
    guessed_lexicon,
    note_on_model,
    note_on_unknown,
)
from phonotrace.corpora import splits
from phonotrace.corpora.settings import SplitSettings
from phonotrace.corpora.utterance import Utterance, lacks_times, load_utterances, save_utterances
from phonotrace.features import clock
from phonotrace.phones import without_stress
from phonotrace.stages.feature_store import require_unchanged
from phonotrace.stages.work import Work, read_json

_HOP = 0.01


def run(work: Work) -> None:
    utterances, root = load_utterances(work.input("corpus")), work.context["root"]
    usable = [each for each in utterances if each.ok]
    if work.params["split"]:
        settings, seed = work.params["split"]
        splits.mark(usable, splits.resolved(SplitSettings.parse(settings), usable), seed)
    wanted = [
        each for each in usable if not work.params["keep"] or lacks_times(each, work.params["keep"])
    ]
    for each in filter(lambda each: each.timing != "corrected", wanted):
        if work.params["phones_suffice"] and not each.transcript:
            each.text = phones_as_text([span.label for span in each.phones])
        each.words, each.phones, each.timing = [], [], ""
    texts = [each.transcript for each in wanted]
    start = Aligner.of(
        Lexicon.of(**work.context["lexicon"], stress=work.params["stress"]),
        texts,
        model=work.context["model"],
        method=work.params["method"],
        guess=work.params["unknown"] == "guess",
    )
    notes = note_on_unknown(texts, start.lexicon, work.params["unknown"])
    work.write_notes(notes, work.input("corpus"))
    if guesses := guessed_lexicon(texts, start.lexicon, guess=start.guess):
        (work.output / GUESSED_LEXICON).write_text(guesses, encoding="utf-8")
    if start.lexicon.english and not work.params["stress"]:
        _drop_stress(usable)

    def spread(task: Any, items: Any) -> Any:
        return work.spread(lambda _, item: task(item), items, local=True)

    aligned: dict[str, Alignment] = {}
    models = set()
    for name, (training, labelled) in _groups(wanted, work.context["barred_for"]).items():
        aligner = replace(start)
        if work.context["model"]:
            alignments = aligner.align(labelled, root, spread)
        elif training == labelled:
            alignments = aligner.fit_align(labelled, root, spread)
        else:
            alignments = aligner.fit(training, root, spread).align(labelled, root, spread)
        aligned |= zip((each.id for each in labelled), alignments, strict=True)
        models.add(note_on_model(aligner.method, aligner.lexicon))
        persistence.save(aligner, work.output / "aligners" / f"{name}.zarr")
    work.write_notes(sorted(models), work.output)
    for each in wanted:
        found = aligned[each.id]
        each.words = found.words
        # As the catch-all, untranscribed sound is not learned as silence by a recogniser.
        left_out = [span._replace(label=CATCH_ALL) for span in found.untranscribed]
        each.phones = sorted(found.phones + left_out)
        each.unaligned = found.failure
        each.doubt = found.flag
        each.timing = "corrected" if found.corrected else "automatic"
    save_utterances(work.output, utterances)
    work.write_json("alignments.json", {name: asdict(each) for name, each in aligned.items()})
    _write_frame_labels(work, [each for each in wanted if not each.unaligned])
    require_unchanged(Path(root), read_json(work.input("corpus") / "corpus.json")["files"])


def _drop_stress(utterances: list[Utterance]) -> None:
    """Corrections to an earlier alignment may have stress, which the new phones will lack."""
    for each in utterances:
        if each.timing == "corrected":
            each.phones = [span._replace(label=without_stress(span.label)) for span in each.phones]


def _groups(
    utterances: list[Utterance], barred_for: dict[str, str] | None = None
) -> dict[str, tuple[list[Utterance], list[Utterance]]]:
    """For each aligner: what it trains on, and what it labels.

    None that trains on an utterance may label the training data of a fold that holds it out.
    `barred_for` names what an utterance is held out for, other than being tested.
    """
    has_training_set = any(each.held_out_in == splits.TRAIN_ONLY for each in utterances)
    never_trained, safe = [], []
    groups: dict[tuple[str, str], list[Utterance]] = {}
    for each in utterances:
        fold = "" if each.held_out_in in (None, splits.TRAIN_ONLY) else str(each.held_out_in)
        reason = (barred_for or {}).get(each.id, "")
        if fold and has_training_set:
            never_trained.append(each)
        elif fold or reason:
            groups.setdefault((fold, reason), []).append(each)
        else:
            safe.append(each)
    # An aligner that trains on most of the data is good enough for the rest.
    if len(safe) >= sum(map(len, groups.values())):
        return {"aligner": (safe, utterances)}
    plans = [(safe + members, members) for members in groups.values()]
    if safe:
        plans.append((safe, safe))
    if never_trained:
        trainable = safe + [each for members in groups.values() for each in members]
        plans.append((trainable, never_trained))
    return {f"aligner-{number}": plan for number, plan in enumerate(plans, 1)}


def _write_frame_labels(work: Work, utterances: list[Utterance]) -> None:
    spans = np.array([(*each.span, each.duration) for each in utterances]).reshape(-1, 3)
    firsts, lengths = clock.frame_span(spans[:, 0], spans[:, 1], spans[:, 2], _HOP)
    with store.Writer(work.output / "alignment.zarr", "alignment", hop=_HOP) as writer:
        writer.put("utterance", ["utterance"], np.array([each.id for each in utterances], str))
        writer.put("n_frames", ["utterance"], lengths, sample_dimension="frame")
        writer.put("first_frame", ["utterance"], firsts)
        for tier in ("word", "phone"):
            names = np.unique(
                ["", *(span.label for each in utterances for span in getattr(each, f"{tier}s"))]
            )
            writer.put(tier, [tier], names)
            for each, first, length in zip(utterances, firsts, lengths, strict=True):
                own = getattr(each, f"{tier}s")
                numbers = np.searchsorted(names, [*(span.label for span in own), ""]).astype(
                    np.int32
                )
                at = span_at(own, clock.centres(first + np.arange(length), _HOP))
                writer.append(f"{tier}_index", ["frame"], numbers[at], int(lengths.sum()))
