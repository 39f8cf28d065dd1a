"""The forced aligner: a first pass that finds the phones, and a second that places them."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path as FilePath
from typing import Self

import numpy as np

from phonotrace import listening, persistence
from phonotrace.alignment import boundaries, trained
from phonotrace.alignment.boundaries import BoundaryModel, Timed
from phonotrace.alignment.english import EnglishModel
from phonotrace.alignment.lexicon import PAUSE, Lexicon
from phonotrace.alignment.paths import AcousticModel, Path, best_paths
from phonotrace.alignment.result import WRONG_TRANSCRIPT, Alignment, least_fit
from phonotrace.alignment.trained import Mapper, PhoneModel
from phonotrace.alignment.words import Word, choose_language, words_of
from phonotrace.corpora.utterance import Utterance
from phonotrace.errors import InputError
from phonotrace.features import clock
from phonotrace.features.frontend import FrontEnd
from phonotrace.numerics import ragged

_BATCH_SECONDS = 180
_TRAINING_SECONDS = {"refined": 1200, "retrained": 7200, "flat": 7200}
# The English model expects sound up to 6.8 kHz. Without it, this much audio trains a better one.
_WIDE_BAND, _ENOUGH_SECONDS = 12_000, 300
Paths = list[Path | InputError]


@dataclass(kw_only=True, eq=False)
class Aligner:
    """`fit` and `align` take utterances whose audio has been inspected, and their root folder."""

    method: str = "auto"
    lexicon: Lexicon = field(default_factory=Lexicon)
    guess: bool = True
    phone_model: PhoneModel | None = None  # unset: the English one
    boundary_model: BoundaryModel | None = None
    least_fit: float = least_fit([])

    @classmethod
    def load(cls, path: FilePath | str, extra: Lexicon, *, guess: bool = True) -> "Aligner":
        """A saved aligner, with more pronunciations."""
        saved = persistence.load(path)
        if not isinstance(saved, cls):
            raise InputError(
                f"{path}: this is not an aligner; a run saves them in results/NAME/aligners"
            )
        return replace(saved, lexicon=saved.lexicon.with_entries(extra), guess=guess)

    def fit(
        self, utterances: Sequence[Utterance], root: FilePath | str = "", spread: Mapper = map
    ) -> Self:
        """Train on as many of the utterances as the method can use. Their times are not read."""
        self.lexicon = choose_language(self.lexicon, [each.transcript for each in utterances])
        rate = min(16_000, *(each.rate for each in utterances))
        self.method = self._method_for(rate, sum(each.seconds for each in utterances))
        if self.method == "pretrained":
            return self
        batches = _sampled(utterances, _TRAINING_SECONDS[self.method])
        found = (
            [[] for _ in batches]
            if self.method == "flat"
            else list(spread(lambda batch: self._paths(batch, root), batches))
        )
        if self.method != "refined":
            front_end = FrontEnd(sample_rate=rate)
            speakers = [
                trained.Speech(
                    *listening.frames_of(front_end, batch, root),
                    list(map(self._words, batch)),
                    paths,
                )
                for batch, paths in zip(batches, self._trusted(batches, found), strict=True)
            ]
            self.phone_model = trained.train(front_end, speakers, spread)
            found = [each.paths for each in speakers]
        front_end, enough = (
            boundaries.front_end_at(rate),
            _count_within(batches, _TRAINING_SECONDS["refined"]),
        )
        trusted = zip(batches[:enough], self._trusted(batches, found), strict=False)
        timed = [
            list(self._timed(front_end, batch, paths, root).values()) for batch, paths in trusted
        ]
        if any(timed):
            self.boundary_model = BoundaryModel.fit(front_end, list(filter(None, timed)))
        return self

    def align(
        self, utterances: Sequence[Utterance], root: FilePath | str = "", spread: Mapper = map
    ) -> list[Alignment]:
        """An alignment for each utterance. One that cannot be aligned has a `failure`."""
        batches = speaker_batches(utterances)
        results = spread(
            lambda batch: self._align_batch([utterances[i] for i in batch], root), batches
        )
        by_place = {
            i: each
            for batch, own in zip(batches, results, strict=True)
            for i, each in zip(batch, own, strict=True)
        }
        alignments = [by_place[i] for i in range(len(utterances))]
        least = (
            least_fit([each.fit for each in alignments])
            if len(alignments) >= 10
            else self.least_fit
        )
        for each in alignments:
            each.flag = WRONG_TRANSCRIPT if each.fit < least else ""
        return alignments

    def align_file(
        self, audio: FilePath | str, text: str, *, channel: int | None = None
    ) -> Alignment:
        """Align one recording. An aligner that has not been fitted learns from this one alone."""
        (utterance,) = listening.inspected([audio], channel)
        utterance.text = text
        fitted = self if self.boundary_model else replace(self).fit([utterance])
        (alignment,) = fitted.align([utterance])
        if alignment.failure:
            raise InputError(f"{audio}: {alignment.failure}")
        return alignment

    def _method_for(self, rate: int, seconds: float) -> str:
        if not self.lexicon.english and self.method not in ("auto", "flat"):
            raise InputError(f"aligner.method: `{self.method}` needs English phones; use `flat`")
        if self.method != "auto":
            return self.method
        if not self.lexicon.english:
            return "flat"
        return "retrained" if rate < _WIDE_BAND and seconds >= _ENOUGH_SECONDS else "refined"

    @property
    def _model(self) -> AcousticModel:
        return self.phone_model or EnglishModel()

    def _words(self, utterance: Utterance) -> list[Word]:
        return words_of(utterance.transcript, self.lexicon, guess=self.guess)

    def _paths(self, batch: list[Utterance], root: FilePath | str) -> Paths:
        model, words = self._model, list(map(self._words, batch))
        frames, lengths = listening.frames_of(model.front_end, batch, root)
        frames = model.prepare(frames, lengths)
        paths = best_paths(model, words, frames, lengths)
        if (
            self.phone_model
            and (moved := self.phone_model.adapted(frames, lengths, paths)) is not None
        ):
            paths = best_paths(model, words, moved, lengths)
        return paths

    def _trusted(self, batches: list[list[Utterance]], found: list[Paths]) -> list[Paths]:
        """The paths, with those of doubtful transcripts marked as failures."""
        fits = [
            [
                Alignment.of(self._words(each), path, path.edges).fit
                if isinstance(path, Path)
                else np.nan
                for each, path in zip(batch, paths, strict=False)
            ]
            for batch, paths in zip(batches, found, strict=True)
        ]
        self.least_fit = least_fit([fit for own in fits for fit in own])
        return [
            [
                InputError(WRONG_TRANSCRIPT) if fit < self.least_fit else path
                for path, fit in zip(paths, own, strict=True)
            ]
            for paths, own in zip(found, fits, strict=True)
        ]

    def _timed(
        self, front_end: FrontEnd, batch: list[Utterance], paths: Paths, root: FilePath | str
    ) -> dict[int, Timed]:
        frames, lengths = listening.frames_of(front_end, batch, root)
        timed = {}
        for index, (each, own, path) in enumerate(
            zip(batch, ragged.split(frames, lengths), paths, strict=True)
        ):
            origin = _origin(each, front_end.hop)
            if each.timing == "corrected" and each.phones:
                phones, edges = _with_pauses(each)
                timed[index] = Timed(own, phones, edges - origin, fixed=True)
            elif isinstance(path, Path):
                edges = np.clip(self._edges(each, path) - origin, 0, None)
                timed[index] = Timed(own, [phone.label for phone in path.phones], edges)
        return timed

    def _edges(self, utterance: Utterance, path: Path) -> np.ndarray:
        hop = self._model.front_end.hop
        return np.r_[
            utterance.span[0], _origin(utterance, hop) + path.edges[1:-1] * hop, utterance.span[1]
        ]

    def _align_batch(self, batch: list[Utterance], root: FilePath | str) -> list[Alignment]:
        paths, refined = self._paths(batch, root), {}
        if self.boundary_model and (
            timed := self._timed(self.boundary_model.front_end, batch, paths, root)
        ):
            refined = dict(
                zip(timed, self.boundary_model.refine(list(timed.values())), strict=True)
            )
        alignments = []
        for index, (each, path) in enumerate(zip(batch, paths, strict=True)):
            if each.timing == "corrected" and each.phones:
                sure = [1.0] * len(each.words), [1.0] * len(each.phones), [""] * len(each.words)
                alignments.append(
                    Alignment(each.words, each.phones, *sure, confidence=1.0, corrected=True)
                )
            elif isinstance(path, Path):
                edges = self._edges(each, path)
                if self.boundary_model:
                    edges[1:-1] = refined[index][1:-1] + _origin(
                        each, self.boundary_model.front_end.hop
                    )
                alignments.append(Alignment.of(self._words(each), path, edges))
            else:
                alignments.append(Alignment(failure=str(path)))
        return alignments


def speaker_batches(utterances: Sequence[Utterance]) -> list[list[int]]:
    """Each speaker's utterances, in runs of a few minutes that are normalised together."""
    speakers: dict[str, list[int]] = {}
    for index, each in enumerate(utterances):
        speakers.setdefault(each.speaker, []).append(index)
    batches = []
    for own in speakers.values():
        runs = min(int(sum(utterances[i].seconds for i in own) // _BATCH_SECONDS) + 1, len(own))
        batches += [run.tolist() for run in np.array_split(own, runs)]
    return batches


def _sampled(utterances: Sequence[Utterance], seconds: float) -> list[list[Utterance]]:
    batches = [[utterances[i] for i in batch] for batch in speaker_batches(utterances)]
    random.Random(0).shuffle(batches)
    batches.sort(key=lambda batch: all(each.timing != "corrected" for each in batch))
    return batches[: _count_within(batches, seconds)]


def _count_within(batches: list[list[Utterance]], seconds: float) -> int:
    return (
        int(
            np.searchsorted(
                np.cumsum([sum(each.seconds for each in batch) for batch in batches]), seconds
            )
        )
        + 1
    )


def _origin(utterance: Utterance, hop: float) -> float:
    """Where the utterance's first frame starts."""
    return float(clock.frame_span(*utterance.span, utterance.duration, hop)[0] * hop)


def _with_pauses(utterance: Utterance) -> tuple[list[str], np.ndarray]:
    phones, edges = [], [utterance.span[0]]
    for start, end, label in [*utterance.phones, (utterance.span[1], utterance.span[1], "")]:
        for name, time in ((PAUSE, start), (label, end)):
            if time > edges[-1]:
                phones.append(name)
                edges.append(time)
    return phones, np.array(edges)
