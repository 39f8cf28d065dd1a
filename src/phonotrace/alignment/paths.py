"""The best path through a transcript: which words and phones were spoken, and roughly when."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from phonotrace.alignment import network
from phonotrace.alignment.lexicon import PAUSE
from phonotrace.alignment.network import (
    ALONE,
    ANY_SOUND_UNIT,
    CATCH_ALL_UNIT,
    STATES,
    Lattice,
    Network,
    Phone,
)
from phonotrace.alignment.words import Token, Word
from phonotrace.errors import InputError
from phonotrace.features.frontend import FrontEnd
from phonotrace.models.hmm.search import Search
from phonotrace.numerics import ragged

# For each attempt, the fit that the right words are assumed to have, and a beam. The first suits
# clean speech. The second suits poor sound, or gets past some 50 words that were never spoken.
_ATTEMPTS = ((0.0, 1500.0), (-3.0, 8000.0))
# The last resort gives a bonus for every phone passed, so that no path falls behind.
_PHONE_BONUS = 15.0
_EXHAUSTIVE_CELLS = 1 << 23
_FRAMES_PER_BLOCK = 512
# No frame may cost a path more than this, so that a cough cannot drag the words around it.
_WORST_FIT = -25.0
# "Any sound" fits this much worse than the right words, and so better than the wrong ones.
_CATCH_ALL_MARGIN = 4.0
# A search is repeated if the words' fit turns out to be this far from what was assumed.
_FIT_TOLERANCE = 1.0
# A comment or untranscribed sound may hold silence, but leaves any at its ends to a pause.
_INNER_SILENCE_COST = 0.5
# In plain silence, a phone fits at least this much worse than a pause.
_SILENT_COST = 2.0


class AcousticModel(Protocol):
    """Gives each state of a phone in context a unit, and scores frames under units."""

    @property
    def front_end(self) -> FrontEnd: ...
    @property
    def rivals(self) -> np.ndarray:
        """Units that between them cover all speech."""

    def prepare(self, frames: np.ndarray, lengths: np.ndarray) -> np.ndarray: ...
    def units(self, left: str, phone: str, right: str, place: int) -> Sequence[int]: ...
    def stays(self, units: np.ndarray) -> np.ndarray: ...
    def scores(self, frames: np.ndarray, units: np.ndarray) -> np.ndarray: ...


class Sound(NamedTuple):
    """One utterance, as the search hears it."""

    frames: np.ndarray
    silent: np.ndarray  # the frames that are a pause, whatever the model makes of them


@dataclass
class Path:
    words: list[Word]  # of the readings that were chosen
    phones: list[Phone]
    edges: np.ndarray  # the frame at which each phone starts, and the number of frames
    states: np.ndarray  # each frame's state within its phone
    units: np.ndarray  # for each frame
    fits: np.ndarray  # each frame's log likelihood, less the best that any phone gives it

    @property
    def in_words(self) -> np.ndarray:
        """Which frames belong to a word of the transcript."""
        return np.repeat([phone.word >= 0 for phone in self.phones], np.diff(self.edges))

    @property
    def fit(self) -> float:
        """The mean fit of the frames in words; NaN if there are only comments and unknown words."""
        fits = self.fits[self.in_words & (self.units >= 0)]
        return float(fits.mean()) if len(fits) else np.nan


def best_paths(
    model: AcousticModel,
    transcripts: Sequence[Sequence[Token]],
    frames: np.ndarray,
    lengths: np.ndarray,
    *,
    silent: np.ndarray | None = None,
    untranscribed: bool = True,
) -> list[Path | InputError]:
    """For each of the stacked utterances, the best path or why there is none."""
    paths: list[Path | InputError] = []
    silent = np.zeros(len(frames), bool) if silent is None else silent
    sounds = map(Sound, ragged.split(frames, lengths), ragged.split(silent, lengths))
    for tokens, own in zip(transcripts, sounds, strict=True):
        try:
            paths.append(best_path(model, tokens, own, untranscribed=untranscribed))
        except InputError as error:
            paths.append(error)
    return paths


def best_path(
    model: AcousticModel, tokens: Sequence[Token], sound: Sound, *, untranscribed: bool = True
) -> Path:
    """With `untranscribed`, the path may pass over sound that the transcript leaves out."""
    if not tokens:
        raise InputError("its transcript has no words")
    frames = sound.frames
    lattice = Lattice.of(tokens, untranscribed=untranscribed)
    if STATES * (lattice.depths[-1] - 1) > len(frames):
        seconds = len(frames) * model.front_end.hop
        raise InputError(
            f"its {len(tokens)} words cannot be spoken in {seconds:.2f} s; check that the "
            "transcript belongs to this audio"
        )
    built = network.build(lattice, model.units, model.stays)
    small = len(frames) * len(built.graph.columns) < _EXHAUSTIVE_CELLS
    for assumed_fit, beam in [(0.0, np.inf)] if small else _ATTEMPTS:
        if path := _search(model, built, sound, assumed_fit - _CATCH_ALL_MARGIN, beam):
            return _revised(path, model, built, sound, assumed_fit, beam)
    if path := _search(model, _hurried(built), sound, _WORST_FIT, beam):
        return path
    raise InputError("its transcript cannot be fitted to it; check that the two belong together")


def _revised(
    path: Path,
    model: AcousticModel,
    built: Network,
    sound: Sound,
    assumed_fit: float,
    beam: float,
) -> Path:
    """The path, or a new one if its words did not fit as was assumed."""
    least_fit = assumed_fit - _FIT_TOLERANCE
    left_out = path.units == ANY_SOUND_UNIT
    if left_out.any() and path.fit < least_fit:
        # Loud music or another voice has pulled the mean that normalisation took from the words.
        spoken = path.in_words & ~left_out
        shift = sound.frames[spoken | left_out].mean(axis=0) - sound.frames[spoken].mean(axis=0)
        moved = sound._replace(frames=sound.frames + shift)
        again = _search(model, built, moved, assumed_fit - _CATCH_ALL_MARGIN, beam)
        if again and again.fit > path.fit:
            path = again
            sound = moved
    fit = min(path.fit, 0.0)
    # Where even the right words fit poorly, the catch-all may have taken their sound.
    if ((path.units < 0).any() and fit < least_fit) or fit > assumed_fit + _FIT_TOLERANCE:
        return _search(model, built, sound, fit - _CATCH_ALL_MARGIN, beam) or path
    return path


def _search(
    model: AcousticModel, built: Network, sound: Sound, catch_all_fit: float, beam: float
) -> Path | None:
    """The best path, unless the beam lost all that reach the transcript's end."""
    graph = built.graph
    frames = sound.frames
    search = Search(graph, beam)
    shallowest_ahead = np.minimum.accumulate(built.depths[::-1])[::-1]
    live = np.zeros(1, int)
    # To keep all the scores would take gigabytes, so only those of the leading path are kept.
    leading = np.empty(len(frames), int)
    fits = np.empty(len(frames))
    for rows in _in_blocks(np.arange(len(frames))):
        # Only the part of the transcript that the search can reach in this block is scored.
        deepest = built.depths[live].max() + len(rows) // STATES + 1
        first = max(live.min() - 1, 0)
        last = np.searchsorted(shallowest_ahead, deepest, side="right")
        columns = np.unique(graph.columns[first * STATES : last * STATES])
        scores = np.empty((len(rows), len(built.units)), np.float32)
        scores[:, columns] = _fits(model, sound, rows, built.units[columns], catch_all_fit)
        search.advance(scores)
        live = search.live_states // STATES
        leading[rows] = graph.columns[search.leading_states(len(rows))]
        fits[rows] = scores[np.arange(len(rows)), leading[rows]]
    states = search.best_path()[1]
    if not len(states):
        return None
    for rows in _in_blocks(np.flatnonzero(graph.columns[states] != leading)):
        units, places = np.unique(built.units[graph.columns[states[rows]]], return_inverse=True)
        fits[rows] = _fits(model, sound, rows, units, catch_all_fit)[np.arange(len(rows)), places]
    return _path_through(built, states, fits)


def _in_blocks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[at : at + _FRAMES_PER_BLOCK] for at in range(0, len(rows), _FRAMES_PER_BLOCK)]


def _path_through(built: Network, states: np.ndarray, fits: np.ndarray) -> Path:
    starts, _ = ragged.runs(states // STATES)
    phones = [built.phones[each] for each in states[starts] // STATES]
    chosen = sorted({phone.word for phone in phones} - {-1})
    numbers = {-1: -1} | {word: number for number, word in enumerate(chosen)}
    return Path(
        [built.words[each] for each in chosen],
        [phone._replace(word=numbers[phone.word]) for phone in phones],
        np.r_[starts, len(states)],
        states % STATES,
        built.units[built.graph.columns[states]],
        fits,
    )


def _hurried(built: Network) -> Network:
    """Every complete path keeps its score, so only the pruning changes."""
    graph = built.graph
    gain = _PHONE_BONUS * built.depths.repeat(STATES)
    graph = graph._replace(
        initial=graph.initial + gain,
        final=graph.final - gain,
        weights=graph.weights + gain[graph.targets] - gain[graph.sources],
    )
    return replace(built, graph=graph)


def _fits(
    model: AcousticModel, sound: Sound, rows: np.ndarray, units: np.ndarray, catch_all_fit: float
) -> np.ndarray:
    """Log likelihoods (frame, unit), less the best that any phone gives each frame."""
    pause = np.array(model.units(PAUSE, PAUSE, PAUSE, ALONE))
    wanted = np.unique(np.maximum(np.r_[units, pause, model.rivals], 0))
    scores = model.scores(sound.frames[rows], wanted)
    scores -= scores[:, np.searchsorted(wanted, model.rivals)].max(axis=1, keepdims=True)
    silence = scores[:, np.searchsorted(wanted, pause)].max(axis=1, keepdims=True)
    scores = np.maximum(scores[:, np.searchsorted(wanted, units)], _WORST_FIT)
    # Padding may be unlike anything that the model was trained on, and so best fit any phone.
    silent = sound.silent[rows]
    scores[silent] = np.where(np.isin(units, pause), 0, np.minimum(scores[silent], -_SILENT_COST))
    silence[silent] = 0
    scores[:, units == CATCH_ALL_UNIT] = catch_all_fit
    scores[:, units == ANY_SOUND_UNIT] = np.maximum(silence - _INNER_SILENCE_COST, catch_all_fit)
    return scores
