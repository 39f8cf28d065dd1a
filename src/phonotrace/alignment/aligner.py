"""The forced aligner: a first pass that finds the phones, and a second that places them."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path as FilePath
from typing import Self

import numpy as np

from phonotrace import listening, persistence
from phonotrace.alignment import boundaries, trained
from phonotrace.alignment.background import clean_frames, plainly_silent
from phonotrace.alignment.boundaries import BoundaryModel
from phonotrace.alignment.english import EnglishModel
from phonotrace.alignment.gaps import judged_by_loudness
from phonotrace.alignment.lexicon import PAUSE, Lexicon
from phonotrace.alignment.network import UNTRANSCRIBED
from phonotrace.alignment.paths import AcousticModel, Path, best_paths
from phonotrace.alignment.result import WRONG_TRANSCRIPT, Alignment, least_fit
from phonotrace.alignment.stretches import Stretch, stretches_of, with_edges
from phonotrace.alignment.trained import Mapper, PhoneModel
from phonotrace.alignment.words import Token, choose_language, tokens_of
from phonotrace.corpora.utterance import Utterance
from phonotrace.errors import InputError
from phonotrace.features import clock
from phonotrace.features.frontend import FrontEnd
from phonotrace.numerics import ragged

_BATCH_SECONDS = 180
_TRAINING_SECONDS = {"refined": 1200, "retrained": 7200, "flat": 7200}
# The English model expects sound up to 6.8 kHz. Without it, this much audio trains a better one.
_WIDE_BAND, _ENOUGH_SECONDS = 12_000, 300
Batch = tuple[int, ...]  # indices of one speaker's utterances
Paths = list[Path | InputError]


@dataclass(kw_only=True, eq=False)
class Aligner:
    """Finds the times of the words and phones in transcribed speech.

    `fit` and `align` take utterances whose audio has been inspected, and their root folder.

    Parameters
    ----------
    method : {"auto", "pretrained", "refined", "retrained", "flat"}
        How much is trained on the utterances.
    lexicon : Lexicon
        The user's pronunciations, and whether vowels carry stress.
    guess : bool
        Whether a word in no lexicon is guessed from its spelling.
    denoise : bool
        Whether steady noise is subtracted from the spectrum, in training and in use alike.
    """

    method: str = "auto"
    lexicon: Lexicon = field(default_factory=Lexicon)
    guess: bool = True
    denoise: bool = True
    phone_model: PhoneModel | None = None  # unset: the English one
    boundary_model: BoundaryModel | None = None
    least_fit: float = least_fit([])

    @classmethod
    def of(
        cls,
        lexicon: Lexicon,
        texts: list[str],
        *,
        model: FilePath | str | None = None,
        method: str = "auto",
        guess: bool = True,
    ) -> "Aligner":
        """A new aligner for the language of `texts`, or a saved `model` with more words."""
        if not model:
            return cls(method=method, lexicon=choose_language(lexicon, texts), guess=guess)
        saved = persistence.load(model)
        if not isinstance(saved, cls):
            raise InputError(
                f"{model}: this is not an aligner; a run saves them in results/NAME/aligners"
            )
        stress = lexicon.stress and saved.lexicon.stress
        merged = replace(saved.lexicon.with_entries(lexicon), stress=stress)
        return replace(saved, lexicon=merged, guess=guess)

    def fit(
        self, utterances: Sequence[Utterance], root: FilePath | str = "", spread: Mapper = map
    ) -> Self:
        """Train on as many of the utterances as the method can use. Their times are not read."""
        self._fit(utterances, root, spread)
        return self

    def align(
        self, utterances: Sequence[Utterance], root: FilePath | str = "", spread: Mapper = map
    ) -> list[Alignment]:
        """An alignment for each utterance. One that cannot be aligned has a `failure`."""
        return self._align(utterances, root, spread, {})

    def fit_align(
        self, utterances: Sequence[Utterance], root: FilePath | str = "", spread: Mapper = map
    ) -> list[Alignment]:
        """The same as `fit` and then `align`, without making any first pass twice."""
        return self._align(utterances, root, spread, self._fit(utterances, root, spread))

    def align_file(
        self, audio: FilePath | str, text: str, *, channel: int | None = None
    ) -> Alignment:
        """Align one recording. An aligner that has not been fitted learns from this one alone."""
        (utterance,) = listening.inspected([audio], channel)
        utterance.text = text
        align = self.align if self.boundary_model else replace(self).fit_align
        (alignment,) = align([utterance])
        if alignment.failure:
            raise InputError(f"{audio}: {alignment.failure}")
        return alignment

    def _fit(
        self, utterances: Sequence[Utterance], root: FilePath | str, spread: Mapper
    ) -> dict[Batch, Paths]:
        """Train, and give the first passes that still hold afterwards."""
        self.lexicon = choose_language(self.lexicon, [each.transcript for each in utterances])
        rate = min(16_000, *(each.rate for each in utterances))
        self.method = self._method_for(rate, sum(each.seconds for each in utterances))
        if self.method == "pretrained":
            return {}
        sample = _sampled(utterances, _TRAINING_SECONDS[self.method])
        batches = [[utterances[i] for i in batch] for batch in sample]
        found: list[Paths] = [[] for _ in batches]
        if self.method != "flat":
            found = list(spread(lambda batch: self._paths(batch, root), batches))
        if self.method != "refined":
            found = self._fit_phones(FrontEnd(sample_rate=rate), batches, found, root, spread)
        self._fit_boundaries(boundaries.front_end_at(rate), batches, found, root)
        return dict(zip(sample, found, strict=True)) if self.method == "refined" else {}

    def _fit_phones(
        self,
        front_end: FrontEnd,
        batches: list[list[Utterance]],
        found: list[Paths],
        root: FilePath | str,
        spread: Mapper,
    ) -> list[Paths]:
        speakers = [
            trained.Speech(*self._frames(front_end, batch, root), self._transcripts(batch), paths)
            for batch, paths in zip(batches, self._trusted(found), strict=True)
        ]
        self.phone_model = trained.train(front_end, speakers, spread)
        return [each.paths for each in speakers]

    def _fit_boundaries(
        self,
        front_end: FrontEnd,
        batches: list[list[Utterance]],
        found: list[Paths],
        root: FilePath | str,
    ) -> None:
        speakers: list[list[Stretch]] = []
        seconds = 0.0
        for batch, paths in zip(batches, self._trusted(found), strict=True):
            if seconds >= _TRAINING_SECONDS["refined"]:
                break
            taken = []
            for stretch in chain(*self._stretches(front_end, batch, paths, root)):
                if seconds < _TRAINING_SECONDS["refined"]:
                    taken.append(stretch)
                    seconds += stretch.edges[-1]
            if taken:
                speakers.append(taken)
        if speakers:
            self.boundary_model = BoundaryModel.fit(front_end, speakers)

    def _align(
        self,
        utterances: Sequence[Utterance],
        root: FilePath | str,
        spread: Mapper,
        first_passes: dict[Batch, Paths],
    ) -> list[Alignment]:
        def align_batch(batch: Batch) -> list[Alignment]:
            own = [utterances[i] for i in batch]
            return self._alignments(own, first_passes.get(batch) or self._paths(own, root), root)

        batches = speaker_batches(utterances)
        by_place = dict(zip(chain(*batches), chain(*spread(align_batch, batches)), strict=True))
        alignments = [by_place[i] for i in range(len(utterances))]
        least = self.least_fit
        if len(alignments) >= 10:
            least = least_fit([each.fit for each in alignments])
        for each in alignments:
            each.flag = WRONG_TRANSCRIPT if each.fit < least else ""
        return alignments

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

    def _frames(
        self, front_end: FrontEnd, batch: list[Utterance], root: FilePath | str
    ) -> tuple[np.ndarray, np.ndarray]:
        return clean_frames(front_end, batch, root, denoise=self.denoise)

    def _transcripts(self, batch: list[Utterance]) -> list[list[Token]]:
        return [tokens_of(each.transcript, self.lexicon, guess=self.guess) for each in batch]

    def _paths(self, batch: list[Utterance], root: FilePath | str) -> Paths:
        model = self._model
        transcripts = self._transcripts(batch)
        heard, lengths = self._frames(model.front_end, batch, root)
        silent = plainly_silent(model.front_end, heard, lengths)
        frames = model.prepare(heard, lengths)
        paths = best_paths(model, transcripts, frames, lengths, silent=silent)
        if (
            self.phone_model
            and (moved := self.phone_model.adapted(frames, lengths, paths)) is not None
        ):
            paths = best_paths(model, transcripts, moved, lengths, silent=silent)
        return [
            judged_by_loudness(path, model.front_end, own) if isinstance(path, Path) else path
            for path, own in zip(paths, ragged.split(heard, lengths), strict=True)
        ]

    def _trusted(self, found: list[Paths]) -> list[Paths]:
        """The paths, with those of doubtful transcripts marked as failures."""

        def fit_of(path: Path | InputError) -> float:
            return path.fit if isinstance(path, Path) else np.nan

        self.least_fit = least_fit([fit_of(path) for path in chain(*found)])
        return [
            [
                InputError(WRONG_TRANSCRIPT) if fit_of(path) < self.least_fit else path
                for path in own
            ]
            for own in found
        ]

    def _stretches(
        self, front_end: FrontEnd, batch: list[Utterance], paths: Paths, root: FilePath | str
    ) -> list[list[Stretch]]:
        """Each utterance's stretches of speech; none where it has no path."""
        frames, lengths = self._frames(front_end, batch, root)
        stretches: list[list[Stretch]] = []
        for each, own, path in zip(batch, ragged.split(frames, lengths), paths, strict=True):
            phones: Sequence[str | None]
            if _is_corrected(each):
                phones, edges = _with_pauses(each)
            elif isinstance(path, Path):
                phones = [None if phone == UNTRANSCRIBED else phone.label for phone in path.phones]
                edges = self._edges(each, path)
            else:
                stretches.append([])
                continue
            edges = np.maximum(edges - _origin(each, front_end.hop), 0)
            stretches.append(
                stretches_of(own, front_end.hop, phones, edges, fixed=_is_corrected(each))
            )
        return stretches

    def _edges(self, utterance: Utterance, path: Path) -> np.ndarray:
        hop = self._model.front_end.hop
        return np.r_[
            utterance.span[0], _origin(utterance, hop) + path.edges[1:-1] * hop, utterance.span[1]
        ]

    def _alignments(
        self, batch: list[Utterance], paths: Paths, root: FilePath | str
    ) -> list[Alignment]:
        """One speaker's first pass, with its boundaries refined if there is a model for that."""
        stretches: list[list[Stretch]] = [[] for _ in batch]
        if model := self.boundary_model:
            stretches = self._stretches(model.front_end, batch, paths, root)
        placed = iter(model.refine(list(chain(*stretches))) if model and any(stretches) else [])
        alignments = []
        for each, path, own in zip(batch, paths, stretches, strict=True):
            refined = list(islice(placed, len(own)))
            if _is_corrected(each):
                alignments.append(Alignment.of_correction(each))
            elif isinstance(path, Path):
                edges = self._edges(each, path)
                if model:
                    origin = _origin(each, model.front_end.hop)
                    edges[1:-1] = with_edges(edges - origin, own, refined)[1:-1] + origin
                alignments.append(Alignment.of(path, edges))
            else:
                alignments.append(Alignment(failure=str(path)))
        return alignments


def speaker_batches(utterances: Sequence[Utterance]) -> list[Batch]:
    """Each speaker's utterances, in runs of a few minutes that are normalised together."""
    speakers: dict[str, list[int]] = {}
    for index, each in enumerate(utterances):
        speakers.setdefault(each.speaker, []).append(index)
    batches = []
    for own in speakers.values():
        runs = min(int(sum(utterances[i].seconds for i in own) // _BATCH_SECONDS) + 1, len(own))
        batches += [tuple(run.tolist()) for run in np.array_split(own, runs)]
    return batches


def _sampled(utterances: Sequence[Utterance], seconds: float) -> list[Batch]:
    """Batches that together just pass `seconds`, those with corrections first."""
    batches = speaker_batches(utterances)
    random.Random(0).shuffle(batches)
    batches.sort(key=lambda batch: all(utterances[i].timing != "corrected" for i in batch))
    reached = np.cumsum([sum(utterances[i].seconds for i in batch) for batch in batches])
    return batches[: np.searchsorted(reached, seconds) + 1]


def _is_corrected(utterance: Utterance) -> bool:
    return utterance.timing == "corrected" and bool(utterance.phones)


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
