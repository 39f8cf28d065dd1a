"""Training any unit model and its decoder from aligned sentences, and recognising with them."""

from collections import Counter
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phonotrace.alignment.context import ContextUnits, Triphone, in_context
from phonotrace.alignment.decoder import EDGE, Decoder, Heard
from phonotrace.alignment.frame_labels import span_at
from phonotrace.alignment.lexicon import CATCH_ALL, PAUSE, Lexicon
from phonotrace.alignment.network import STATES
from phonotrace.alignment.settings import DecoderSettings
from phonotrace.alignment.words import spoken_labels
from phonotrace.corpora.utterance import Utterance
from phonotrace.errors import InputError
from phonotrace.evaluation.edits import edits, matched_pairs
from phonotrace.models import tuning
from phonotrace.models.positions import find_positions
from phonotrace.models.units import UnitModel
from phonotrace.numerics import ragged
from phonotrace.phones import SILENCE, class_of, without_stress

_WEIGHTS, _PENALTIES = (0.8, 1.2, 1.8, 2.7, 4.0), (-2.0, 0.0, 2.0, 4.0, 7.0)
_TUNING_GROUPS, _TUNING_FRAMES = 6, 30_000
# Calibration expects this share of what is heard to be none of the words.
_STRANGE_SHARE = 0.08
# No training sentence is a steady noise, so what that does to the log odds cannot be fitted.
_STILLNESS_SLOPE = -30.0
Pronounced = tuple[str, tuple[str, ...]]


@dataclass
class Sentences:
    """Utterances with timed phones, and their frames."""

    utterances: list[Utterance]
    frames: np.ndarray
    lengths: np.ndarray
    times: np.ndarray
    speakers: np.ndarray

    def subset(self, chosen: np.ndarray) -> "Sentences":
        rows = ragged.rows_of(self.lengths, chosen)
        return Sentences(
            [self.utterances[i] for i in chosen],
            self.frames[rows],
            self.lengths[chosen],
            self.times[rows],
            self.speakers[chosen],
        )


def train(
    model: UnitModel, data: Sentences, settings: DecoderSettings, extra: Lexicon, seed: int
) -> Decoder:
    """Fit the model in place. A held-out part tunes any `auto` weight, and then the confidence."""
    grid = [
        _WEIGHTS if settings.weight == "auto" else [settings.weight],
        _PENALTIES if settings.penalty == "auto" else [settings.penalty],
    ]
    weight, penalty = (float(values[len(values) // 2]) for values in grid)
    calibration = Decoder.calibration
    held = tuning.inner_groups(0 * data.lengths, data.speakers, _TUNING_GROUPS) == 0
    if len(grid[0]) * len(grid[1]) > 1 and not held.all():
        inner, tokens = copy(model), np.flatnonzero(held)
        trial = replace(
            _fit(inner, data.subset(np.flatnonzero(~held)), settings, extra),
            weight=weight,
            penalty=penalty,
        )
        tested = data.subset(tokens[tuning.sample(data.lengths[tokens], _TUNING_FRAMES, seed)])
        scores = scores_of(inner, trial, tested.frames, tested.lengths, tested.speakers)
        references = [spoken_labels(each, settings.units) for each in tested.utterances]
        weight, penalty = _best_weights(trial, scores, references, grid)
        trial = replace(trial, weight=weight, penalty=penalty)
        calibration = _calibration(trial, scores, references)
    decoder = _fit(model, data, settings, extra)
    return replace(decoder, weight=weight, penalty=penalty, calibration=calibration)


def scores_of(
    model: UnitModel, decoder: Decoder, frames: np.ndarray, lengths: np.ndarray, speakers: Any
) -> list[np.ndarray]:
    """Each sequence's unit scores, after any adaptation to a first decoding."""
    guess = None
    if model.adapts(speakers):
        scores = model.unit_scores(frames, lengths, speakers=speakers)
        guess = np.concatenate([decoder.decode(each)[1] for each in ragged.split(scores, lengths)])
    return ragged.split(model.unit_scores(frames, lengths, speakers=speakers, guess=guess), lengths)


def sentence(heard: Sequence[Heard]) -> list[str]:
    return [each.word for each in heard]


def _calibration(
    decoder: Decoder, scores: list[np.ndarray], references: list[list[str]]
) -> tuple[float, ...]:
    """A logistic regression of whether held-out words were right.

    The same sentences played backwards stand for speech that is none of the words.
    """
    from sklearn.linear_model import LogisticRegression

    evidence, right, weights = [], [], []
    for own, reference in zip(scores, references, strict=True):
        for step, truth, weight in ((1, reference, 1), (-1, [], _STRANGE_SHARE)):
            heard, _, measures = decoder.search(own[::step].copy())
            matches = {place for _, place in matched_pairs(truth, sentence(heard))}
            evidence.append(measures[:, :2])
            right += [place in matches for place in range(len(heard))]
            weights += [weight] * len(heard)
    if len(set(right)) < 2:
        return decoder.calibration
    fitted = LogisticRegression(C=10).fit(np.concatenate(evidence), right, sample_weight=weights)
    return *fitted.intercept_.tolist(), *fitted.coef_[0].tolist(), _STILLNESS_SLOPE


def _best_weights(
    decoder: Decoder, scores: list[np.ndarray], references: list[list[str]], grid: list[Any]
) -> tuple[float, float]:
    errors = np.zeros((len(grid[0]), len(grid[1])))
    for row, column in np.ndindex(errors.shape):
        trial = replace(decoder, weight=grid[0][row], penalty=grid[1][column])
        errors[row, column] = sum(
            sum(edits(truth, sentence(trial.decode(each)[0])))
            for truth, each in zip(references, scores, strict=True)
        )
    # The counts are noisy, so this takes the middle of the good region and not its best cell.
    shares = np.exp(2 * (errors.min() - errors) / np.sqrt(errors.min() + 1))
    weight = np.exp(np.average(np.log(grid[0]), weights=shares.sum(axis=1)))
    return round(float(weight), 3), round(float(np.average(grid[1], weights=shares.sum(axis=0))), 3)


def _fit(model: UnitModel, data: Sentences, settings: DecoderSettings, extra: Lexicon) -> Decoder:
    tokens: list[Triphone] = []
    durations, sentences, variants = [], [], Counter[Pronounced]()
    for utterance, times in zip(
        data.utterances, ragged.split(data.times, data.lengths), strict=True
    ):
        contexts, spoken = _in_words(utterance, settings.units)
        phones = span_at(utterance.phones, times)
        starts, ends = ragged.runs(
            np.where([contexts[each][1] == PAUSE for each in phones], -1, phones)
        )
        tokens += [contexts[each] for each in phones[starts]]
        durations.append(ends - starts)
        sentences.append([word for word, _ in spoken])
        variants.update(spoken)
    if not variants:
        raise InputError(
            "`continuous` needs timed words or text; for phones alone, set `decoder: {units: "
            "phones}`"
        )
    if settings.units == "words":
        # The aligner's phones have no stress here, but a corpus's own may.
        heard = {phone for _, phone, _ in tokens}
        variants.update(
            (
                word.lower(),
                tuple(each if each in heard else without_stress(each) for each in phones),
            )
            for word, own in extra.entries.items()
            for phones in own
        )
    context, lengths = ContextUnits.fit(tokens, settings.context_tokens), np.concatenate(durations)
    numbers = np.unique([phone for _, phone, _ in tokens], return_inverse=True)[1]
    _, positions = find_positions(data.frames, lengths, numbers, STATES, False)
    units = context.of_frames(tokens, lengths, (positions - 1) % STATES)
    known = units >= 0
    runs = ragged.runs_within(known, data.lengths)
    speakers = data.speakers.repeat(data.lengths)[known][ragged.starts_of(runs)]
    model.fit_units(
        data.frames[known],
        units[known],
        runs,
        speakers=speakers,
        classes=[class_of(each) for each in context.phones],
    )
    decoder = Decoder.of(
        context, units[known], variants, sentences, loop=settings.grammar == "loop"
    )
    return replace(decoder, beam=settings.beam)


def _in_words(utterance: Utterance, units: str) -> tuple[list[Triphone], list[Pronounced]]:
    """Each phone in its word's context, then one pause; and the words with their phones."""
    contexts = [
        (EDGE, CATCH_ALL if each.label == CATCH_ALL else PAUSE, EDGE) for each in utterance.phones
    ]
    contexts.append((EDGE, PAUSE, EDGE))
    middles = np.array([(each.start + each.end) / 2 for each in utterance.phones])
    spoken = []
    for start, end, word in utterance.phones if units == "phones" else utterance.words:
        inside = range(*np.searchsorted(middles, [start, end]))
        own = [i for i in inside if class_of(utterance.phones[i].label) != SILENCE]
        phones = [utterance.phones[i].label for i in own]
        for index, each in zip(own, in_context(phones, EDGE), strict=True):
            contexts[index] = each
        if phones and CATCH_ALL not in phones:
            spoken.append((word if units == "phones" else word.lower(), tuple(phones)))
    return contexts, spoken
