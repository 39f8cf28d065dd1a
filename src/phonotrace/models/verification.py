"""Whether a token is the word that it was recognised as, or none of the words at all.

A model's scores only rank its words, so noise has a winner too. This compares the token with a
plain template of the winner, in ways that are the same for every model.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from phonotrace.models.examples import Examples
from phonotrace.models.inputs import feature_means
from phonotrace.models.positions import Layout, find_positions
from phonotrace.numerics import ragged

_POSITIONS = 8  # the most per template; empirical
_LAG = 2  # frames this far apart share almost none of their audio
_TOKENS_PER_WORD = 30  # this and the next bound the cost of fitting
_HELD_OUT_TRAINING_FRAMES = 200_000
_FRAMES_PER_BATCH = 8192
# Added to a token's variance, in units of the templates' own, so that its log is finite.
_LEAST_VARIANCE = 0.05
# For each measure of `Templates.measure`: its mean and deviation on the real words of FSDD and AN4.
# The means count as a few tokens. The deviations are lower limits, because training tokens that
# are very alike would otherwise make every new speaker seem strange.
_USUAL_MEANS = np.array([0.0, -0.45, 2.2, 2.2, 0.0, 1.2, -0.6])
_USUAL_DEVIATIONS = np.array([0.3, 0.09, 0.22, 0.45, 0.2, 0.4, 0.12])
_USUAL_TOKENS = 3  # empirical
# Real words are often clipped short, but seldom drawn out to the length of a phrase.
_LONG_WEIGHT = 1.6  # empirical
# Familiarity falls between these numbers of deviations from the real words. Hurried words reach
# past the first step, which is also where the most word-like noises begin.
_STRANGENESS = (4.7, 5.6, 8.5)
_FAMILIARITY = (1.0, 0.45, 1e-4)


@dataclass(frozen=True)
class Templates:
    """A sequence of mean frames for each word, with its duration and how much it varies."""

    layout: Layout
    centre: np.ndarray
    scale: np.ndarray  # each feature's deviation from the templates
    means: np.ndarray
    log_lengths: np.ndarray
    log_variances: np.ndarray
    log_variance_scale: np.ndarray

    dimensions: ClassVar = {
        "centre": ("feature",),
        "scale": ("feature",),
        "means": ("template_position", "feature"),
        "log_lengths": ("template",),
        "log_variances": ("template", "feature"),
        "log_variance_scale": ("feature",),
    }

    @classmethod
    def fit(cls, frames: np.ndarray, words: np.ndarray, lengths: np.ndarray) -> "Templates":
        """Average the tokens of each of the `words`, which are numbered from 0 without gaps."""
        count = words.max() + 1
        centre = feature_means(frames)
        centred = np.nan_to_num(frames - centre.astype(np.float32))
        size = int(np.clip(np.median(lengths) // 3, 1, _POSITIONS))
        layout, positions = find_positions(centred, lengths, words, size, margins=False)
        means = ragged.class_means(centred, positions, layout.count)
        # With few tokens, half of the overall variance stands in for what the words do not show.
        doubt = count / len(words) / 2
        variance = np.mean((centred - means[positions]) ** 2, axis=0) + doubt * centred.var(axis=0)
        scale = np.sqrt(np.where(variance > 0, variance, 1))
        log_variances = _log_variances(centred / scale, lengths)
        by_word = ragged.class_means(log_variances, words, count)
        spread = np.mean((log_variances - by_word[words]) ** 2, axis=0) + doubt + 1e-3
        log_lengths = [np.log(np.median(lengths[rows])) for rows in ragged.members(words, count)]
        return cls(
            layout, centre, scale, means / scale, np.array(log_lengths), by_word, np.sqrt(spread)
        )

    def measure(self, frames: np.ndarray, words: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Seven ways (token, measure) in which each token may depart from its word's template."""
        batches = ragged.batches(lengths, _FRAMES_PER_BATCH)
        return np.concatenate(
            [self._measure(frames[rows], words[some], lengths[some]) for some, rows in batches]
        )

    def _measure(self, frames: np.ndarray, words: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        def average(values: np.ndarray) -> np.ndarray:
            return (ragged.sums(values, lengths).T / lengths).T

        present = (~np.isnan(frames)).astype(np.float32)
        frames = np.nan_to_num((frames - self.centre) / self.scale).astype(np.float32)
        means = self.means[1:].astype(np.float32)
        fits = frames @ means.T - present @ (means**2).T / 2
        if self.layout.sizes.max() > 1:
            path = self.layout.paths(words, np.pad(fits, ((0, 0), (1, 0))), lengths) - 1
        else:
            path = words.repeat(lengths)
        template = means[path] * present
        weights = average(present)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)

        changes = frames - average(frames).repeat(lengths, axis=0)
        expected = template - average(template).repeat(lengths, axis=0)
        sizes = average(np.sum(changes**2, axis=1)) * average(np.sum(expected**2, axis=1))
        correlation = average(np.sum(changes * expected, axis=1)) / np.sqrt(sizes + 1e-3)
        distance = np.sum(weights * average((frames - template) ** 2), axis=1)
        excess = _log_variances(frames, lengths) - self.log_variances[words]
        unevenness = np.sum(weights * (excess / self.log_variance_scale) ** 2, axis=1)
        rivalry = average(fits.max(axis=1) - fits[np.arange(len(path)), path])
        steps = frames - frames[ragged.neighbours(lengths, np.array([-_LAG]))[:, 0]]
        speeds = np.log(average(steps**2) / 2 + _LEAST_VARIANCE) - _log_variances(frames, lengths)
        return np.column_stack(
            [
                np.log(lengths) - self.log_lengths[words],  # too long, or too short
                -correlation,  # does not change as the word does
                2 * np.sqrt(distance),  # lies far from the word's frames
                2 * np.sqrt(unevenness),  # varies in other features than the word does
                -np.sum(weights * excess, axis=1),  # is steadier than the word
                np.log1p(rivalry),  # is better explained by pieces of other words
                np.sum(weights * speeds, axis=1),  # flickers, as noise does, where speech glides
            ]
        )


@dataclass(frozen=True)
class Verifier:
    """Tells the words of the vocabulary from other sounds. docs/confidence.md describes it.

    Attributes
    ----------
    labels : ndarray of shape (template,)
        The words that have a template, sorted.
    templates : Templates
    means, deviations : ndarray of shape (measure,)
        Those of each of `Templates.measure`, on tokens that the templates were not made from.
    """

    labels: np.ndarray
    templates: Templates
    means: np.ndarray
    deviations: np.ndarray

    dimensions: ClassVar = {
        "labels": ("template",),
        "means": ("measure",),
        "deviations": ("measure",),
    }

    @classmethod
    def fit(cls, examples: Examples) -> "Verifier":
        """Make the templates, and measure how far held-out speakers' words stray from them."""
        examples = _some_of_each_word(examples)
        measures = [np.empty((0, len(_USUAL_MEANS)))]
        splits = examples.splits(by_speaker=True, frames=_HELD_OUT_TRAINING_FRAMES, seed=0)
        for train, test in splits:
            labels, templates = _templates_of(examples.select(train))
            words = np.searchsorted(labels, examples.labels[test])
            measures.append(templates.measure(examples.read(test), words, examples.lengths[test]))
        measured = np.concatenate(measures)
        count = len(measured) + _USUAL_TOKENS
        means = (measured.sum(axis=0) + _USUAL_TOKENS * _USUAL_MEANS) / count
        # The fewer tokens were held out, the less is known of where real words lie.
        scatter = np.sum((measured - means) ** 2, axis=0) + _USUAL_TOKENS * 2 * _USUAL_DEVIATIONS**2
        deviations = np.sqrt(scatter / count)
        return cls(*_templates_of(examples), means, np.maximum(deviations, _USUAL_DEVIATIONS))

    def updated(self, examples: Examples) -> "Verifier":
        """With templates of all these examples, and the same idea of how far real words stray."""
        labels, templates = _templates_of(_some_of_each_word(examples))
        return replace(self, labels=labels, templates=templates)

    def familiarity(
        self, frames: np.ndarray, lengths: np.ndarray, labels: np.ndarray
    ) -> np.ndarray:
        """The chance that each token is one of the words, given the label that won.

        It is 1 for a word that has no recordings, and so no template.
        """
        words = np.minimum(np.searchsorted(self.labels, labels), len(self.labels) - 1)
        scores = (self.templates.measure(frames, words, lengths) - self.means) / self.deviations
        scores[:, 0] = np.maximum(-scores[:, 0], _LONG_WEIGHT * scores[:, 0])
        strangeness = np.linalg.norm(np.maximum(scores, 0), axis=1)
        familiarity = np.interp(strangeness, _STRANGENESS, _FAMILIARITY)
        return np.where(self.labels[words] == labels, familiarity, 1)


def _some_of_each_word(examples: Examples) -> Examples:
    rng = np.random.default_rng(0)
    chosen = [rng.permutation(rows)[:_TOKENS_PER_WORD] for rows in ragged.groups(examples.labels)]
    return examples.select(np.sort(np.concatenate(chosen)))


def _templates_of(examples: Examples) -> tuple[np.ndarray, Templates]:
    labels, words = np.unique(examples.labels, return_inverse=True)
    return labels, Templates.fit(examples.frames, words, examples.lengths)


def _log_variances(frames: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The log of each feature's variance within each token (token, feature)."""
    mean = ragged.sums(frames, lengths) / lengths[:, None]
    squares = ragged.sums((frames - mean.repeat(lengths, axis=0)) ** 2, lengths)
    return np.log(squares / lengths[:, None] + _LEAST_VARIANCE)
