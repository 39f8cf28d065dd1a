"""The best path through a transcript: which phones were spoken, and roughly when."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from phonotrace.alignment import network
from phonotrace.alignment.network import STATES, Phone
from phonotrace.alignment.words import Word
from phonotrace.errors import InputError
from phonotrace.features.frontend import FrontEnd
from phonotrace.models.hmm.graph import StateGraph
from phonotrace.models.hmm.search import Search
from phonotrace.numerics import ragged

# Beams, each with a bonus for every phone passed, which keeps a path in noise from falling behind.
_ATTEMPTS = ((400.0, 0.0), (2500.0, 15.0))
_EXHAUSTIVE_CELLS, _FRAMES_A_BLOCK = 1 << 23, 2048
# No frame may cost a path more than this, so that a cough cannot drag the words around it.
_WORST_FIT = -25.0
_CATCH_ALL_COST = 3.0


class AcousticModel(Protocol):
    """Unit −1 stands for the catch-all."""

    @property
    def front_end(self) -> FrontEnd: ...
    def prepare(self, frames: np.ndarray, lengths: np.ndarray) -> np.ndarray: ...
    def units(self, left: str, phone: str, right: str, place: int) -> Sequence[int]: ...
    def stays(self, units: np.ndarray) -> np.ndarray: ...
    def scores(self, frames: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...


@dataclass
class Path:
    phones: list[Phone]
    edges: np.ndarray  # the frame at which each phone starts, and the number of frames
    states: np.ndarray  # each frame's state within its phone
    units: np.ndarray  # for each frame
    fits: np.ndarray  # each frame's log likelihood, less the best that any phone gives it


def best_paths(
    model: AcousticModel,
    transcripts: Sequence[Sequence[Word]],
    frames: np.ndarray,
    lengths: np.ndarray,
) -> list[Path | InputError]:
    """For each of the stacked utterances, the best path or why there is none."""
    paths: list[Path | InputError] = []
    for words, own in zip(transcripts, ragged.split(frames, lengths), strict=True):
        try:
            paths.append(best_path(model, words, own))
        except InputError as error:
            paths.append(error)
    return paths


def best_path(model: AcousticModel, words: Sequence[Word], frames: np.ndarray) -> Path:
    least = STATES * sum(min(map(len, word.pronunciations)) for word in words)
    if not words:
        raise InputError("its transcript has no words")
    if least > len(frames):
        raise InputError(
            f"its {len(words)} words cannot be spoken in {len(frames) * model.front_end.hop:.2f} "
            "s; "
            "check that the transcript belongs to this audio"
        )
    built = network.build(words, model.units, model.stays)
    blocks = [slice(at, at + _FRAMES_A_BLOCK) for at in range(0, len(frames), _FRAMES_A_BLOCK)]
    small = len(frames) * len(built.graph.columns) < _EXHAUSTIVE_CELLS
    for beam, bonus in [(np.inf, 0.0)] if small else _ATTEMPTS:
        search = Search(_hurried(built, words, bonus) if bonus else built.graph, beam)
        for block in blocks:
            search.advance(scores := relative_scores(model, frames[block], built.units))
        if len(states := search.best_path()[1]):
            break
    else:
        raise InputError(
            "its transcript cannot be fitted to it; check that the two belong together"
        )
    columns = built.graph.columns[states]
    units, fits = built.units[columns], np.empty(len(frames))
    for block in reversed(blocks):
        own = columns[block]
        if block is not blocks[-1]:
            used, own = np.unique(units[block], return_inverse=True)
            scores = relative_scores(model, frames[block], used)
        fits[block] = scores[np.arange(len(own)), own]
    starts, _ = ragged.runs(states // STATES)
    phones = [built.phones[each] for each in states[starts] // STATES]
    return Path(phones, np.r_[starts, len(frames)], states % STATES, units, fits)


def _hurried(built: network.Network, words: Sequence[Word], bonus: float) -> StateGraph:
    """Every complete path gains the same, so only the pruning changes."""
    passed = np.r_[0, np.cumsum([len(word.pronunciations[0]) for word in words])]
    reached = np.maximum.accumulate([phone.word + 1 for phone in built.phones])
    gain, graph = bonus * passed[reached].repeat(STATES), built.graph
    return graph._replace(
        initial=graph.initial + gain,
        weights=graph.weights + gain[graph.targets] - gain[graph.sources],
    )


def relative_scores(model: AcousticModel, frames: np.ndarray, units: np.ndarray) -> np.ndarray:
    scores, best = model.scores(frames, units)
    scores = np.maximum(scores - best[:, None], _WORST_FIT)
    scores[:, units < 0] = -_CATCH_ALL_COST
    return scores
