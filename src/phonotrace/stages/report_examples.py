"""The utterances that a report shows, with what the models made of them."""

import json
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from phonotrace.corpora import audio
from phonotrace.corpora.utterance import Utterance, load_utterances
from phonotrace.errors import suggest
from phonotrace.evaluation.edits import edits
from phonotrace.models.kinds import kind_named
from phonotrace.numerics import ragged
from phonotrace.recognizer import Recognizer
from phonotrace.report import media
from phonotrace.report.figures import Row, name_of
from phonotrace.report.page import Example
from phonotrace.report.tables import same_run
from phonotrace.sheets import read_csv
from phonotrace.stages import fitted, results
from phonotrace.stages.dataset import Dataset, Side
from phonotrace.stages.work import Work, read_json

_LONGEST_SECONDS, _EPISODES, _RIVALS, _SAME_SPEAKER = 12, 5, 3, 60
_MOST_STORED_VALUES = 1.25e8
# A model that can show its workings is preferred to one that is merely better.
_SHOWN_WORKINGS = {"words": ("echo", "adapted echo", "tree"), "phone_classes": ("tree",)}


class Examples:
    def __init__(self, work: Work, ranked: list[Row]) -> None:
        self._work, self._ranked, self._task = work, ranked, work.params["task"]
        self._fold = cache(self._load_fold)

    def __iter__(self) -> Iterator[Example]:
        params = self._work.params
        rows = [
            row
            for row in read_csv(self._work.input("evaluate") / "predictions.csv")
            if same_run(row, self._run)
        ]
        by_name = {row["utterance"]: row for row in rows}
        for name in set(params["tokens"]) - by_name.keys():
            self._work.say(
                f"note: report.tokens: '{name}' was not tested; {suggest(name, by_name)}"
            )
        chosen = [by_name[name] for name in params["tokens"] if name in by_name] + sorted(
            rows, key=self._badness, reverse=True
        )[: params["examples"]]
        for row in {row["utterance"]: row for row in chosen}.values():
            yield self._example(row)

    def tree(self) -> list[list[dict[str, Any]]]:
        """The levels of the best HTM's first fold, from the root down."""
        if not (run := next((row for row in self._ranked if _workings(row) == "tree"), None)):
            return []
        model = fitted.of_fold(self._entry_of(run), 0).model
        levels: dict[str, list[dict[str, Any]]] = {}
        for name, node in getattr(model, "detectors_", [model])[0].tree_.nodes.items():
            sizes = {
                "points": len(node.points),
                "groups": node.size,
                "largest": np.bincount(node.groups).max(),
            }
            levels.setdefault(name.rpartition(".")[0], []).append({"name": name} | sizes)
        return list(levels.values())[::-1]

    @cached_property
    def _run(self) -> Row:
        return next(
            (row for row in self._ranked if _workings(row) in _SHOWN_WORKINGS.get(self._task, ())),
            self._ranked[0],
        )

    @cached_property
    def _entry(self) -> results.Entry:
        return self._entry_of(self._run)

    def _entry_of(self, run: Row) -> results.Entry:
        swept = {key: value for key, value in json.loads(run["params"]).items() if key != "test_on"}
        return next(
            each
            for each in results.entries(self._work)
            if each.plan["swept"] == swept and each.plan["model"] in ("", run["model"])
        )

    @cached_property
    def _places(self) -> dict[str, int]:
        corpus = json.loads(self._run["params"]).get("test_on")
        names = [None, *(each["name"] for each in self._entry.corpora[1:])]
        return {
            self._data.utterances[i].id: i
            for i in self._entry.read("row").tolist()
            if names[self._data.corpus[i]] == corpus
        }

    @cached_property
    def _data(self) -> Dataset:
        return Dataset(
            self._entry.folders("split")[0],
            self._entry.folders("heard"),
            self._entry.plan["features"]["test_streams"],
        )

    @property
    def _memory_fits(self) -> bool:
        width = len(self._data.columns(["audio"])) * self._entry.plan["features"]["context"]
        return bool(
            self._data.lengths[self._data.folds[0].train].sum() * width < _MOST_STORED_VALUES
        )

    def _badness(self, row: Row) -> tuple[float, ...]:
        confidence, wrong = float(row["confidence"]), row["label"] != row["predicted"]
        if self._task == "align":
            return (-confidence,)
        if self._task == "words":
            return wrong, confidence if wrong else -confidence
        reference = row["label"].split()
        return (sum(edits(reference, row["predicted"].split())) / (len(reference) + 5),)

    def _example(self, row: Row) -> Example:
        facts = (
            f"{row['utterance']} · speaker {row['speaker']} · confidence "
            f"{float(row['confidence']):.2f}"
        )
        if self._task == "align":
            return self._aligned(row, facts)
        token = self._places[row["utterance"]]
        utterance = self._data.utterances[token]
        title = (
            f"“{row['label']}” recognised as “{row['predicted']}”"
            if self._task != "phone_classes"
            else utterance.transcript or utterance.id
        )
        noise = self._entry.plan["noise"]
        example = self._heard(
            utterance,
            title,
            f"{facts} · {name_of(self._run)}" + " · shown without the noise" * (noise != "clean"),
        )
        if self._task == "words" and _workings(self._run) and self._memory_fits:
            self._add_workings(example, token, row)
        elif self._task != "words":
            tier = (
                "words"
                if self._task == "continuous" and self._entry.plan["units"] == "words"
                else "phones"
            )
            example.tiers["reference"] = _tier(
                utterance, [(*span, 1.0) for span in getattr(utterance, tier)]
            )
            self._add_results(example, token)
        return example

    def _aligned(self, row: Row, facts: str) -> Example:
        folder = self._entry.folders("aligned")[0]
        utterance = next(each for each in load_utterances(folder) if each.id == row["utterance"])
        found = read_json(folder / "alignments.json")[utterance.id]
        example = self._heard(
            utterance, row["label"][:300], " · ".join(filter(None, [facts, row["reason"]]))
        )
        for unit in ("word", "phone"):
            spans = zip(found[f"{unit}s"], found[f"{unit}_confidences"], strict=True)
            example.tiers[f"{unit}s"] = _tier(utterance, [(*span, sure) for span, sure in spans])
        return example

    def _heard(self, utterance: Utterance, title: str, subtitle: str) -> Example:
        example = Example(title, subtitle, max(_seconds(utterance), 1e-3))
        if len((signal := self._signal(utterance))[0]):
            example.spectrogram, example.top_hertz = media.spectrogram(*signal)
            example.sound = self._sound(utterance)
        return example

    def _signal(self, utterance: Utterance) -> tuple[np.ndarray, int]:
        path, start = (
            Path(self._work.context["roots"][utterance.corpus], utterance.path),
            utterance.span[0],
        )
        return (
            audio.read(str(path), start, start + _seconds(utterance), utterance.channel)
            if utterance.path
            else (np.empty(0), 0)
        )

    def _sound(self, utterance: Utterance) -> str:
        wanted, licensed = (
            self._work.params["audio"],
            self._work.params["corpora"][utterance.corpus]["licensed"],
        )
        signal, rate = (
            self._signal(utterance)
            if wanted or (wanted is None and not licensed)
            else (np.empty(0), 0)
        )
        return media.sound(signal, rate) if len(signal) else ""

    def _load_fold(self, number: int) -> tuple[Recognizer, Side]:
        recognizer = fitted.of_fold(self._entry, number)
        return recognizer, self._data.test_side(recognizer.view, self._data.folds[number])

    def _model_for(self, token: int) -> tuple[Recognizer, Side, list[int]]:
        """The token's model and view, and its speaker's other test tokens."""
        number, fold = next(
            (n, fold) for n, fold in enumerate(self._data.folds) if token in fold.test
        )
        others = [
            i
            for i in fold.test
            if self._data.speakers[i] == self._data.speakers[token] and i != token
        ]
        return *self._fold(number), others[:: len(others) // _SAME_SPEAKER + 1]

    def _add_workings(self, example: Example, token: int, row: Row) -> None:
        recognizer, side, others = self._model_for(token)
        model, frames = (
            recognizer.model,
            side.frames([token])[: round(_LONGEST_SECONDS / (self._data.hop or 1))],
        )
        # The model hears the token without its padding, but the figures show all of it.
        skipped = int(side.dataset.first_frames[token] - self._data.first_frames[token])
        shown = min(self._data.lengths[token], round(_LONGEST_SECONDS / (self._data.hop or 1)))

        def padded(values: np.ndarray) -> np.ndarray:
            ends = [(skipped, max(shown - skipped - len(values), 0))]
            return np.pad(values, ends + [(0, 0)] * (values.ndim - 1))[:shown]

        if _workings(self._run) == "tree":
            detectors = model.feedback(frames).bottom_up.classes
            example.add_curves("The class detectors", {k: padded(v) for k, v in detectors.items()})
            beliefs = model.beliefs(frames, [len(frames)])
            _add_beliefs(example, {name: padded(each) for name, each in beliefs.items()})
            return
        options: dict[str, Any] = {}
        if _workings(self._run) == "adapted echo" and others:
            options["others"] = ragged.split(side.frames(others), side.dataset.lengths[others])
        shares, classes = padded(model.echo_over_time(frames, **options)), model.classes_.tolist()
        rivals = [
            row["predicted"],
            row["label"],
            *(classes[i] for i in np.argsort(-shares.sum(axis=0))),
        ]
        if len(frames) > 1:
            names = [name for name in dict.fromkeys(rivals) if name in classes][:_RIVALS]
            example.add_curves(
                "The echo over time", {name: shares[:, classes.index(name)] for name in names}
            )
        if _workings(self._run) == "adapted echo" and row["predicted"]:
            options["label"] = row["predicted"]
        sources = recognizer.explain_frames(frames, skipped=skipped, episodes=20, **options)
        example.episodes = self._episodes(sources)

    def _episodes(self, sources: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """The episodes with the greatest shares over all the stretches."""
        spans = {(each["start"], each["end"]): each["end"] - each["start"] or 1 for each in sources}
        episodes: dict[str, dict[str, Any]] = {}
        for each in sorted(sources, key=lambda each: -each["share"]):
            share = each["share"] * spans[each["start"], each["end"]] / sum(spans.values())
            episodes.setdefault(each["utterance"], each | {"total": 0.0})["total"] += share
        best = [
            each
            for each in sorted(episodes.values(), key=lambda each: -each["total"])[:_EPISODES]
            if each["total"]
        ]
        stored = {(each.id, each.path): each for each in self._data.utterances}
        return [
            each | {"sound": self._sound(stored[each["utterance"], each["path"]])} for each in best
        ]

    def _add_results(self, example: Example, token: int) -> None:
        utterance = self._data.utterances[token]
        if self._task == "continuous":
            rows = [row for row in self._words if row["utterance"] == utterance.id]
            example.tiers["recognised"] = _tier(
                utterance,
                [
                    (float(r["start"]), float(r["end"]), r["word"], float(r["confidence"]))
                    for r in rows
                ],
            )
            return
        shown = round(_LONGEST_SECONDS / self._data.hop)
        frames = ragged.rows_of(self._entry.read("n_frames"), self._entry.read("row") == token)[
            :shown
        ]
        posteriors = self._entry.read("posteriors")[frames]
        example.add_curves(
            "The class detectors",
            dict(zip(self._entry.stores[0]["class"].tolist(), posteriors.T, strict=True)),
        )
        if _workings(self._run) == "tree":
            recognizer, side, _ = self._model_for(token)
            heard = side.frames([token])[:shown]
            _add_beliefs(example, recognizer.model.beliefs(heard, [len(heard)]))

    @cached_property
    def _words(self) -> list[Row]:
        return [
            row
            for row in read_csv(self._work.input("evaluate") / "words.csv")
            if same_run(row, self._run)
        ]


def _workings(run: Row) -> str:
    return kind_named(run["kind"]).workings


def _add_beliefs(example: Example, beliefs: dict[str, np.ndarray]) -> None:
    for name in dict.fromkeys([next(iter(beliefs)), next(reversed(beliefs))]):
        example.pictures[f"Beliefs of the node {name}: a row a temporal group"] = media.picture(
            beliefs[name] / (beliefs[name].max() or 1)
        )


def _seconds(utterance: Utterance) -> float:
    return min(utterance.seconds, _LONGEST_SECONDS)


def _tier(utterance: Utterance, spans: list[Any]) -> list[tuple[float, float, str, float]]:
    origin, seconds = utterance.span[0], _seconds(utterance)
    return [
        (max(start - origin, 0), min(end - origin, seconds), label, sure)
        for start, end, label, sure in spans
        if start - origin < seconds
    ]
