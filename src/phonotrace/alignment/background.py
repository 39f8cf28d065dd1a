"""What lies behind and between the speech in a recording: digital silence, pauses and noise."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter, uniform_filter1d

from phonotrace import listening
from phonotrace.corpora.utterance import Utterance
from phonotrace.features.endpoints import LOG_POWER_PER_DECIBEL
from phonotrace.features.frontend import FrontEnd
from phonotrace.numerics import ragged

# No microphone is this far below the speech that it records, so such a stretch was edited in.
_DIGITAL_DECIBELS = 80
# It is filled with noise about as faint as a quiet room's.
_FILLING_DECIBELS = 50
_SILENT_SECONDS = 0.005
# Where nothing at all sounds, the filling is about one step of 16-bit audio.
_LEAST_FILLING = 1e-5
# Every vowel is within this many decibels of a loud one.
_VOWEL_DECIBELS = 25
# Consonants lie within this many seconds of a vowel.
_CONSONANT_SECONDS = 0.15
# The level of speech changes by more than this many decibels within this many seconds.
_STEADY_DECIBELS, _STEADY_SECONDS = 5, 0.3
# Less sound than this may be a single word, with no moment in which to measure the noise.
_LEAST_SECONDS = 1.0
# Spectral subtraction removes this many times the noise, because the noise fluctuates.
_OVERSUBTRACTION = 1.5
# It lowers no band by more than 15 dB, and leaves alone any noise that is 40 dB below the speech.
_LEAST_GAIN = 0.03
_HARMLESS_NOISE = 1e-4
# The noise is a low quantile of the power, averaged over this many frames.
_NOISE_FRAMES = 5
_NOISE_QUANTILE = 0.05
# An even sample of this many frames gives that quantile well enough.
_MOST_NOISE_SAMPLES = 50_000
# Steady noise stays below this many times its least power, and fills this share of the frames.
_STEADY_RANGE, _LEAST_NOISE_SHARE = 2.5, 0.2
# Padding has at most a tenth of the power of the noise that it surrounds.
_PADDING_RATIO = 10
# Frames and bands over which power is averaged before it is compared with the noise.
_SMOOTHING = (3, 5)


def clean_frames(
    front_end: FrontEnd, utterances: Sequence[Utterance], root: Path | str, *, denoise: bool
) -> tuple[np.ndarray, np.ndarray]:
    """One speaker's stacked frames and their lengths, without digital silence.

    With `denoise`, steady noise is subtracted too.
    """
    filled = partial(_without_digital_silence, rate=front_end.rate)
    if not denoise:
        return listening.frames_of(front_end, utterances, root, change=filled)
    spectra = replace(front_end, kind="log_mel", deltas=0)
    log_power, lengths = listening.frames_of(spectra, utterances, root, change=filled)
    power = np.exp(log_power)
    if lengths.sum() * spectra.hop >= _LEAST_SECONDS:
        power = _without_noise(power, lengths, near_speech(spectra, log_power, lengths))
    return front_end.from_energies(power, lengths), lengths


def _without_digital_silence(signal: np.ndarray, rate: int) -> np.ndarray:
    """The signal with faint noise in any stretch of zeros, which no acoustic model has met."""
    size = round(_SILENT_SECONDS * rate)
    if len(signal) < size:
        return signal
    pieces = np.pad(signal, (0, -len(signal) % size), mode="reflect").reshape(-1, size)
    amplitudes = pieces.std(axis=1)
    silent = amplitudes <= amplitudes.max() * 10 ** (-_DIGITAL_DECIBELS / 20)
    if not silent.any():
        return signal
    filling = _LEAST_FILLING
    if not silent.all():
        filling = np.quantile(amplitudes[~silent], 0.95) * 10 ** (-_FILLING_DECIBELS / 20)
    pieces[silent] += filling * np.random.default_rng(0).standard_normal((silent.sum(), size))
    return pieces.ravel()[: len(signal)]


def near_speech(front_end: FrontEnd, frames: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Which frames of stacked utterances are loud, or close to one that is.

    Statistics of these frames do not depend on how much silence a recording holds.
    """
    reach = round(_CONSONANT_SECONDS / front_end.hop)
    levels = front_end.level(frames[:, : front_end.n_static])
    return np.concatenate(
        [maximum_filter1d(_is_loud(own), 2 * reach + 1) for own in ragged.split(levels, lengths)]
    )


def plainly_silent(front_end: FrontEnd, frames: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Which frames of stacked utterances are far from speech, and steadier than speech ever is."""
    levels = front_end.level(frames[:, : front_end.n_static])
    window = round(_STEADY_SECONDS / front_end.hop)
    ranges = [
        maximum_filter1d(own, window) - minimum_filter1d(own, window)
        for own in ragged.split(levels, lengths)
    ]
    steady = np.concatenate(ranges) < _STEADY_DECIBELS * LOG_POWER_PER_DECIBEL
    return steady & ~near_speech(front_end, frames, lengths)


def _is_loud(levels: np.ndarray) -> np.ndarray:
    """Divide the frames into a quiet and a loud class by Otsu's method."""
    ordered = np.sort(levels).astype(float)
    below = np.arange(len(ordered))
    excess = np.cumsum(ordered - ordered.mean()) - (ordered - ordered.mean())
    loud = ordered[np.argmax(excess**2 / np.maximum(below * (len(ordered) - below), 1)) :]
    # With padding around room noise, the loud class can take in the room noise too.
    least_vowel = np.quantile(loud, 0.9) - _VOWEL_DECIBELS * LOG_POWER_PER_DECIBEL
    return levels >= max(loud[0], least_vowel)


def _without_noise(power: np.ndarray, lengths: np.ndarray, speech: np.ndarray) -> np.ndarray:
    """One speaker's power spectra (frame, band) after spectral subtraction of steady noise.

    `speech` marks the frames that are `near_speech`.
    """
    utterances = list(zip(ragged.split(power, lengths), ragged.split(speech, lengths), strict=True))
    noises = np.array([_noise(own, near) for own, near in utterances])
    # The quietest part of a short turn may still be speech, so the other turns limit its noise.
    usual = np.quantile(noises, 0.5, axis=0, weights=lengths, method="inverted_cdf")
    cleaned = []
    for (own, near), noise in zip(utterances, np.minimum(noises, usual), strict=True):
        least_gain = np.clip(_HARMLESS_NOISE * own[near].mean(axis=0) / noise, _LEAST_GAIN, 1)
        ratios = np.maximum(uniform_filter(own / noise, _SMOOTHING), _OVERSUBTRACTION)
        cleaned.append(own * np.maximum(1 - _OVERSUBTRACTION / ratios, least_gain))
    return np.concatenate(cleaned, dtype=np.float32)


def _noise(power: np.ndarray, near: np.ndarray) -> np.ndarray:
    """One utterance's noise in each band. Padding, which is fainter, must not hide it."""
    smooth = uniform_filter1d(power, _NOISE_FRAMES, axis=0)
    step = len(power) // _MOST_NOISE_SAMPLES + 1
    smooth = smooth[::step]
    total = smooth.sum(axis=1)
    floor = np.quantile(total, _NOISE_QUANTILE)
    above_floor = total > _STEADY_RANGE * floor
    # The loudest sound may be music, so quieter speech that is not `near` it counts as well.
    measured = near[::step] | above_floor
    if above_floor.any():
        # If the rest has a steady floor of its own, far higher, then the lower one is padding.
        second_floor = np.quantile(total[above_floor], _NOISE_QUANTILE)
        is_steady = np.mean(total[above_floor] < _STEADY_RANGE * second_floor) > _LEAST_NOISE_SHARE
        if is_steady and second_floor > _PADDING_RATIO * floor:
            measured = above_floor
    return np.quantile(smooth[measured], _NOISE_QUANTILE, axis=0)
