"""Where the speech in a token begins and ends, and how loud it is.

Both are found from the token's own frames. Only `sharing_levels` draws on other tokens.
"""

from dataclasses import dataclass, replace

import numpy as np

from phonotrace.features.frontend import FrontEnd
from phonotrace.numerics import ragged
from phonotrace.numerics.logs import logsumexp

LOG_POWER_PER_DECIBEL = np.log(10) / 10
# An end of a token is padding if it is faint; or steady, somewhat quiet and longer than a
# fricative; or white noise, which hardly any speech resembles.
_FAINT_DECIBELS = 50
_STEADY_DECIBELS = 10
_STEADY_SECONDS = 0.2
_HISS_SECONDS = 0.03
# A frame belongs to a steady stretch if it varies from it less than this many times as noise would.
_STEADY_VARIANCE = 1.8
# No single frame, such as a click, counts for more than this against a stretch.
_MOST_AGAINST = 8
# Padding can lie around other padding, as zeros do around room noise.
_LAYERS = 3
# Noise this near the speech may hide its weak edges, so a collar of it is kept on each side.
_MASKING_DECIBELS, _DIP_DECIBELS = 28, 0.8
_COLLAR_SECONDS = 0.12


@dataclass(frozen=True)
class Endpoints:
    """Each array has one value per token."""

    before: np.ndarray  # frames of padding before the speech
    after: np.ndarray
    level: np.ndarray  # the mean log power, over the bands, of the speech's loudest frame

    @classmethod
    def find(cls, front_end: FrontEnd, frames: np.ndarray, lengths: np.ndarray) -> "Endpoints":
        """Measure stacked tokens. Every token keeps at least its loudest frame."""
        static = frames[:, : front_end.n_static]
        spectra = front_end.log_spectra(static)
        power = logsumexp(spectra)
        starts = ragged.starts_of(lengths)
        loudest = ragged.first_maxima(power, lengths)
        decibels_down = (power[starts + loudest].repeat(lengths) - power) / LOG_POWER_PER_DECIBEL
        search = _PaddingSearch(
            (static - front_end.white_noise.mean(axis=0)) / front_end.noise_spread,
            front_end.gain_response / front_end.noise_spread,
            decibels_down,
            max(round(_STEADY_SECONDS / front_end.hop), 2),
            max(round(_HISS_SECONDS / front_end.hop), 2),
            max(round((front_end.window / front_end.hop - 1) / 2), 0),
        )
        before = search.count(starts, loudest, step=1)
        after = search.count(starts + lengths - 1, lengths - 1 - loudest, step=-1)
        collars = round(_COLLAR_SECONDS / front_end.hop) * _is_masked(
            spectra, decibels_down, lengths, before, after
        )
        before, after = np.maximum(before - collars, 0), np.maximum(after - collars, 0)
        spoken = lengths - before - after
        levels = front_end.level(static[ragged.within(lengths, before, spoken)])
        return cls(before, after, np.maximum.reduceat(levels, ragged.starts_of(spoken)))

    @classmethod
    def joined(cls, parts: list["Endpoints"]) -> "Endpoints":
        return cls(
            np.concatenate([each.before for each in parts]),
            np.concatenate([each.after for each in parts]),
            np.concatenate([each.level for each in parts]),
        )

    def keeping(self, frames: int) -> "Endpoints":
        """With up to this many frames of the padding at each end counted as speech."""
        before, after = (np.maximum(each - frames, 0) for each in (self.before, self.after))
        return Endpoints(before, after, self.level)

    def sharing_levels(self, recordings: np.ndarray) -> "Endpoints":
        """With the mean level of the tokens that were cut from each recording.

        They were recorded at one gain, so what is left of their differences is the speech's own.
        """
        owners = np.unique(recordings, return_inverse=True)[1]
        means = np.bincount(owners, self.level) / np.bincount(owners)
        return replace(self, level=means[owners])

    def select(self, tokens: np.ndarray) -> "Endpoints":
        return Endpoints(self.before[tokens], self.after[tokens], self.level[tokens])

    def spoken(self, lengths: np.ndarray) -> np.ndarray:
        """Each token's frames of speech."""
        return lengths - self.before - self.after

    def rows(self, lengths: np.ndarray) -> np.ndarray:
        """The rows of the stacked tokens that hold speech."""
        return ragged.within(lengths, self.before, self.spoken(lengths))


@dataclass(frozen=True)
class _PaddingSearch:
    spectra: np.ndarray  # static features less white noise's, scaled so that noise varies by 1
    gain: np.ndarray  # the direction in which a change of level moves them
    decibels_down: np.ndarray  # from the token's loudest frame
    steady_frames: int
    hiss_frames: int
    straddling_frames: int  # whose windows hold both padding and speech, and so are neither

    def count(self, edges: np.ndarray, room: np.ndarray, *, step: int) -> np.ndarray:
        """Frames of padding among the `room` rows that run by `step` from each of the `edges`."""
        found = np.zeros_like(room)
        tokens = np.flatnonzero(room)
        for _ in range(_LAYERS):
            if not len(tokens):
                break
            lengths = (room - found)[tokens]
            rows = (edges + step * found)[tokens].repeat(lengths) + step * ragged.positions(lengths)
            kinds = self._faint, self._steady, self._hiss
            layer = np.max([kind(rows, lengths) for kind in kinds], axis=0)
            found[tokens] += layer
            tokens = tokens[(layer > 0) & (layer < lengths)]
        return np.minimum(found + self.straddling_frames * (found > 0), room)

    def _faint(self, rows: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        margins = self.decibels_down[rows] - _FAINT_DECIBELS
        return _best_prefix(np.clip(margins, -_MOST_AGAINST, 1), lengths)

    def _steady(self, rows: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        opening = _opening(rows, lengths, self.steady_frames)
        frames = self._like(np.median(self.spectra[opening], axis=1), rows, lengths)
        quiet = np.median(self.decibels_down[opening], axis=1) >= _STEADY_DECIBELS
        return np.where(quiet & (frames >= self.steady_frames), frames, 0)

    def _hiss(self, rows: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        opening = self.spectra[_opening(rows, lengths, self.hiss_frames)].mean(axis=1)
        levels = opening @ self.gain / (self.gain @ self.gain)
        frames = self._like(np.outer(levels, self.gain), rows, lengths)
        return np.where(frames >= self.hiss_frames, frames, 0)

    def _like(self, noise: np.ndarray, rows: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """For how many frames each sequence could be noise of its own given spectrum."""
        variance = np.mean((self.spectra[rows] - noise.repeat(lengths, axis=0)) ** 2, axis=1)
        return _best_prefix(np.maximum(_STEADY_VARIANCE - variance, -_MOST_AGAINST), lengths)


def _is_masked(
    spectra: np.ndarray,
    decibels_down: np.ndarray,
    lengths: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
) -> np.ndarray:
    """Whether each token's padding is loud noise that runs on beneath its speech."""
    spoken = lengths - before - after
    within = ragged.positions(lengths)
    is_speech = (within >= before.repeat(lengths)) & (within < (before + spoken).repeat(lengths))
    is_noise = ~is_speech & (decibels_down < _MASKING_DECIBELS)
    counts = ragged.sums(is_noise, lengths)
    noise = ragged.sums(spectra * is_noise[:, None], lengths) / np.maximum(counts, 1)[:, None]
    # Noise that is added to the speech leaves no band of it weaker than the noise itself.
    dips = np.maximum(noise.repeat(spoken, axis=0) - spectra[is_speech], 0).mean(axis=1)
    shallow = ragged.sums(dips, spoken) / spoken < _DIP_DECIBELS * LOG_POWER_PER_DECIBEL
    return shallow & (2 * counts > before + after)


def _opening(rows: np.ndarray, lengths: np.ndarray, count: int) -> np.ndarray:
    """Each sequence's first `count` rows (sequence, count), repeating the last if it has fewer."""
    steps = np.minimum(np.arange(count), lengths[:, None] - 1)
    return rows[ragged.starts_of(lengths)[:, None] + steps]


def _best_prefix(gains: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """How many of each sequence's first gains have the greatest sum."""
    starts = ragged.starts_of(lengths)
    totals = np.cumsum(gains, dtype=float)
    totals -= (totals - gains)[starts].repeat(lengths)
    last = ragged.first_maxima(totals, lengths)
    return np.where(totals[starts + last] > 0, last + 1, 0)
