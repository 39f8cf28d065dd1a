"""An acoustic model trained on the corpus itself, from a first alignment or from none."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.ndimage import maximum_filter1d

from phonotrace.alignment.background import near_speech
from phonotrace.alignment.context import ContextUnits, in_context, stay_chances
from phonotrace.alignment.lexicon import PAUSE, acoustic_name
from phonotrace.alignment.network import PAUSED, STATES, Phone, place_of
from phonotrace.alignment.paths import Path, best_paths
from phonotrace.alignment.words import Token
from phonotrace.errors import InputError
from phonotrace.features.frontend import FrontEnd
from phonotrace.features.moments import token_moments
from phonotrace.features.view import View
from phonotrace.models.hmm.word import WordHMM
from phonotrace.models.positions import loud_parts
from phonotrace.numerics import ragged

_CONTEXT_TOKENS = 25
# Each round of Viterbi training: Gaussians a state, and whether with context and adaptation.
_FLAT_ROUNDS = [(1, False)] * 7 + [(2, False)] * 2 + [(4, False)]
_CONTEXT_ROUNDS = [(4, True), (8, True)]
# Training takes this many frames at each end of a pause, and one in this many of the rest.
_PAUSE_FRAMES, _PAUSE_STEP = 20, 20
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@dataclass(frozen=True)
class PhoneModel:
    front_end: FrontEnd
    view: View
    context: ContextUnits
    hmm: WordHMM
    repeats: np.ndarray

    dimensions: ClassVar = {"repeats": ("unit",)}

    @property
    def rivals(self) -> np.ndarray:
        return np.arange(len(self.repeats))

    def prepare(self, frames: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """One speaker's frames, normalised and projected."""
        return self.hmm.transform_.project(
            _normalised(self.front_end, self.view, frames, lengths), lengths
        )

    def adapted(
        self, frames: np.ndarray, lengths: np.ndarray, paths: Sequence[Path | InputError]
    ) -> np.ndarray | None:
        found = np.array([isinstance(path, Path) for path in paths])
        if not self.hmm.transform_.adapter or found.sum() < 2:
            return None
        units = np.concatenate([path.units for path in paths if isinstance(path, Path)])
        units = np.where(units < 0, max(self.units(PAUSE, PAUSE, PAUSE, 0)[0], 0), units)
        rows, moved = ragged.rows_of(lengths, found), frames.copy()
        moved[rows] = self.hmm.transform_.adapt(
            frames[rows], units, lengths[found], 0 * lengths[found]
        )
        return moved

    def units(self, left: str, phone: str, right: str, place: int) -> list[int]:
        return self.context.of(acoustic_name(left), acoustic_name(phone), acoustic_name(right))

    def stays(self, units: np.ndarray) -> np.ndarray:
        return self.repeats[units]

    def scores(self, frames: np.ndarray, units: np.ndarray) -> np.ndarray:
        return self.hmm.mixtures_.log_likelihoods(frames)[:, units]


@dataclass
class Speech:
    """One speaker's utterances, as training takes them."""

    frames: np.ndarray
    lengths: np.ndarray
    transcripts: list[list[Token]]
    paths: list[Path | InputError]  # empty for a flat start


def train(front_end: FrontEnd, speakers: list[Speech], spread: Mapper = map) -> PhoneModel:
    """Embedded Viterbi training. Each speaker's `paths` end up as the last round's."""
    view = View(normalize="speaker").fit(
        np.concatenate([_speech_moments(front_end, s.frames, s.lengths) for s in speakers]),
        np.arange(len(speakers)).repeat([len(each.lengths) for each in speakers]),
    )
    normalised = [_normalised(front_end, view, each.frames, each.lengths) for each in speakers]
    rounds = _CONTEXT_ROUNDS if speakers[0].paths else _FLAT_ROUNDS + _CONTEXT_ROUNDS
    for each, frames in zip(speakers, normalised, strict=True):
        each.paths = each.paths or list(
            map(_even_path, each.transcripts, each.lengths, *loud_parts(frames, each.lengths))
        )
    for mixtures, rich in rounds:
        model = _estimate(front_end, view, normalised, speakers, mixtures, rich)

        def realign(
            speech: Speech, model: PhoneModel = model, rich: bool = rich
        ) -> list[Path | InputError]:
            frames = model.prepare(speech.frames, speech.lengths)
            # The first models fit so loosely that they would take speech for untranscribed sound.
            return best_paths(model, speech.transcripts, frames, speech.lengths, untranscribed=rich)

        for each, paths in zip(speakers, spread(realign, speakers), strict=True):
            each.paths = paths
    return model


def _speech_moments(front_end: FrontEnd, frames: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    speech = near_speech(front_end, frames, lengths)
    return token_moments(frames[speech], ragged.sums(speech, lengths).astype(int))


def _normalised(
    front_end: FrontEnd, view: View, frames: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """One speaker's frames, standardised by those that are near speech."""
    moments = _speech_moments(front_end, frames, lengths)
    return view.apply(frames, lengths, *view.statistics(moments, np.zeros_like(lengths)))


def _estimate(
    front_end: FrontEnd,
    view: View,
    normalised: list[np.ndarray],
    speakers: list[Speech],
    mixtures: int,
    rich: bool,
) -> PhoneModel:
    found = [
        (number, frames, path)
        for number, (speech, own) in enumerate(zip(speakers, normalised, strict=True))
        for frames, path in zip(ragged.split(own, speech.lengths), speech.paths, strict=True)
        if isinstance(path, Path)
    ]
    tokens = [
        each
        for _, _, path in found
        for each in in_context([acoustic_name(p.label) for p in path.phones])
    ]
    if not found:
        raise InputError("no transcript fits its audio, so there is nothing to train an aligner on")
    context = ContextUnits.fit(tokens, _CONTEXT_TOKENS if rich else np.inf)
    durations = np.concatenate([np.diff(path.edges) for _, _, path in found])
    units = context.of_frames(
        tokens, durations, np.concatenate([path.states for _, _, path in found])
    )
    used = (units >= 0) & np.concatenate([_is_telling(path) for _, _, path in found])
    owners = np.arange(len(found)).repeat([len(frames) for _, frames, _ in found])[used]
    kept, lengths = np.unique(owners, return_counts=True)
    hmm = WordHMM(
        mixtures=mixtures, iterations=2, variance_floor=0.05, project=rich, adapt=rich
    ).fit_units(
        np.concatenate([frames for _, frames, _ in found])[used],
        units[used],
        lengths,
        speakers=[found[each][0] for each in kept],
    )
    return PhoneModel(front_end, view, context, hmm, stay_chances(units[units >= 0], context.count))


def _is_telling(path: Path) -> np.ndarray:
    """Which frames to train on. Deep inside a pause, few are, lest padding outweigh the room."""
    near = maximum_filter1d(path.in_words, 2 * _PAUSE_FRAMES + 1)
    return near | (np.arange(len(near)) % _PAUSE_STEP == 0)


def _even_path(tokens: list[Token], frames: int, first: int, spoken: int) -> Path | InputError:
    """The loud part divided evenly among the phones, between two pauses."""
    words = [word for token in tokens for word in token[0]]
    phones = [
        Phone(label, number, place_of(index, len(word.pronunciations[0])))
        for number, word in enumerate(words)
        for index, label in enumerate(word.pronunciations[0])
    ]
    first, last = max(first, STATES), min(first + spoken, frames - STATES)
    if not phones or last - first < STATES * len(phones):
        return InputError("too short for its transcript")
    edges = np.r_[0, np.linspace(first, last, len(phones) + 1).astype(int), frames]
    states = (ragged.progress(np.diff(edges)) * STATES).astype(int)
    return Path(words, [PAUSED, *phones, PAUSED], edges, states, states, np.zeros(frames))
