"""Signals to frames of MFCC, PLP, log mel or log spectrum, in the HTK manner."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version

import numpy as np
import soxr

from phonotrace.errors import InputError
from phonotrace.features import cepstra, clock, kernel
from phonotrace.features.settings import FrontEndSettings
from phonotrace.numerics import ragged
from phonotrace.numerics.jit import remembered

_FULL_SCALE = 32768
_FRAMES_A_BATCH = 1024
# Just under the rounding noise of 16-bit audio, so that digital silence stays finite.
_ENERGY_FLOOR = np.float32(0.01)
_NOISE_QUANTILE, _LEAST_KEPT = 0.1, 0.1
_NOISE_FRAMES = 500


@dataclass(kw_only=True, eq=False)
class FrontEnd(FrontEndSettings):
    """Turns mono signals in [−1, 1], at `sample_rate`, into frames.

    >>> frames, lengths = FrontEnd(sample_rate=8000).transform([np.zeros(4000)])
    >>> frames.shape
    (50, 39)
    """

    @property
    def rate(self) -> int:
        return self.sample_rate or 16_000

    @cached_property
    def names(self) -> list[str]:
        if self.kind in ("mfcc", "plp"):
            static = [f"c{i}" for i in range(self.cepstra)]
        else:
            static = [f"{hertz:.0f}Hz" for hertz in self.centres]
        return ["d_" * order + name for order in range(self.deltas + 1) for name in static]

    @cached_property
    def centres(self) -> np.ndarray:
        """Each filter's centre of gravity in Hz."""
        hertz = np.fft.rfftfreq(self._fft_size, 1 / self.rate)
        return self.filter_bank @ hertz / self.filter_bank.sum(axis=1)

    @cached_property
    def filter_bank(self) -> np.ndarray:
        """Weights (filter, FFT bin)."""
        if self.kind == "log_spectrum":
            return np.eye(self._fft_size // 2 + 1, dtype=np.float32)

        def compute() -> np.ndarray:
            from librosa.filters import mel

            return mel(sr=self.rate, n_fft=self._fft_size, n_mels=self.filters, htk=True, norm=None)

        # Importing librosa takes longer than analysing an hour of speech.
        bank = remembered(
            f"htk-mel-{version('librosa')}-{self.rate}-{self._fft_size}-{self.filters}", compute
        )
        if not bank.any(axis=1).all():
            raise InputError(
                "features: some mel filters are empty; lower `filters` or raise `window`"
            )
        return bank

    @property
    def n_static(self) -> int:
        """The number of features before the deltas."""
        return len(self.names) // (self.deltas + 1)

    @cached_property
    def gain_response(self) -> np.ndarray:
        """How far each static feature moves when the signal's log power rises by 1."""
        return np.ones(self._to_bands.shape[1], np.float32) @ np.linalg.pinv(self._to_bands)

    @cached_property
    def white_noise(self) -> np.ndarray:
        """The static features (frame, feature) of a fixed sample of white noise."""
        size = round(_NOISE_FRAMES * self.hop * self.rate)
        noise = 0.01 * np.random.default_rng(0).standard_normal(size, np.float32)
        return replace(self, deltas=0).transform([noise])[0]

    @cached_property
    def noise_spread(self) -> np.ndarray:
        """Each static feature's standard deviation in steady noise, of whatever level or colour."""
        return self.white_noise.std(axis=0)

    def level(self, static: np.ndarray) -> np.ndarray:
        """The mean over the bands of each frame's log power, from its static features."""
        return static @ self._to_bands.mean(axis=1)

    def log_spectra(self, static: np.ndarray) -> np.ndarray:
        """Smooth log power spectra (frame, band), up to a constant, from static features."""
        # Measuring against white noise undoes the pre-emphasis and the filters' own gains.
        return (static - self.white_noise.mean(axis=0)) @ self._to_bands

    def transform(self, signals: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Frames (frame, feature) of all the signals, stacked, and each signal's frame count."""
        seconds = [len(each) / self.rate for each in signals]
        _, lengths = clock.frame_span(0, seconds, seconds, self.hop)
        times = clock.centres(ragged.positions(lengths), self.hop)
        return self.frames_at(signals, times, lengths), lengths

    def frames_at(
        self, signals: Sequence[np.ndarray], times: np.ndarray, lengths: np.ndarray
    ) -> np.ndarray:
        """Frames centred on `times`: seconds into each signal in turn, `lengths` for each."""
        frames = np.empty((len(times), len(self.names)), np.float32)
        for some, rows in ragged.batches(lengths, _FRAMES_A_BATCH):
            frames[rows] = self._batch(signals[some], times[rows], lengths[some])
        return frames

    def _batch(
        self, signals: Sequence[np.ndarray], times: np.ndarray, lengths: np.ndarray
    ) -> np.ndarray:
        energies = np.maximum(self.energies_at(signals, times, lengths), _ENERGY_FLOOR)
        if self.denoise:
            for own in ragged.split(energies, lengths):
                noise = np.quantile(own, _NOISE_QUANTILE, axis=0)
                own[:] = np.maximum(own - 2 * noise, _LEAST_KEPT * own)
        return self.from_energies(energies, lengths)

    def from_energies(self, energies: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Frames from the positive filter `energies` of stacked signals, which are used up."""
        if self.kind == "plp":
            static = cepstra.perceptual_cepstra(energies, self.centres, self.cepstra)
        else:
            static = np.log(energies, out=energies)
        if self.kind == "mfcc":
            static = static @ self._cosines
        frames: np.ndarray = kernel.with_deltas(np.ascontiguousarray(static), lengths, self.deltas)
        return frames

    def energies_at(
        self, signals: Sequence[np.ndarray], times: np.ndarray, lengths: np.ndarray
    ) -> np.ndarray:
        """Power (frame, filter) on the scale of 16-bit samples."""
        if any(np.ndim(signal) != 1 or not len(signal) for signal in signals):
            raise InputError("each signal must be one channel of samples: a non-empty 1-D array")
        sizes = np.array([len(signal) for signal in signals])
        margin = self._width // 2 + 1
        samples = kernel.mirror_edges(np.concatenate(signals, dtype=np.float32), sizes, margin)
        centres = np.clip(np.floor(times * self.rate + 1e-6), 0, np.repeat(sizes, lengths))
        origins = ragged.starts_of(sizes + 2 * margin) + margin - self._width // 2
        starts = centres.astype(int) + np.repeat(origins, lengths)
        energies: np.ndarray = kernel.filter_energies(samples, starts, *self._tables)
        return energies

    @property
    def _width(self) -> int:
        return round(self.window * self.rate)

    @property
    def _fft_size(self) -> int:
        return 1 << (self._width - 1).bit_length()

    @cached_property
    def _cosines(self) -> np.ndarray:
        return cepstra.cosine_transform(self.filters, self.cepstra)

    @cached_property
    def _to_bands(self) -> np.ndarray:
        """The matrix that turns static features into a smooth log spectrum."""
        if self.kind not in ("mfcc", "plp"):
            return np.eye(len(self.centres), dtype=np.float32)
        inverse = np.linalg.pinv(self._cosines)
        if self.kind == "mfcc":
            return inverse
        # PLP's cepstra are of the spectrum's cube root, and their cosines have no scale factor.
        scales = np.full(self.cepstra, 3 * math.sqrt(2 * self.filters), np.float32)
        scales[0] = 3 * math.sqrt(self.filters)
        return inverse * scales[:, None]

    @cached_property
    def _tables(self) -> tuple[np.ndarray, ...]:
        points = self._fft_size // 2
        bits = points.bit_length() - 1
        angles = np.pi * np.arange(points + 1) / points
        return (
            (np.hamming(self._width) * _FULL_SCALE).astype(np.float32),
            np.array([int(f"{i:0{bits}b}"[::-1], 2) for i in range(points)]),
            np.cos(angles).astype(np.float32),
            np.sin(angles).astype(np.float32),
            self.filter_bank,
            np.array([np.flatnonzero(row)[[0, -1]] + [0, 1] for row in self.filter_bank]),
        )


def resample(signal: np.ndarray, rate: int, target: int) -> np.ndarray:
    """What `librosa.resample` gives, without the time that importing librosa takes."""
    if rate == target:
        return signal
    resampled, size = (
        soxr.resample(signal, rate, target, "HQ"),
        math.ceil(len(signal) * target / rate),
    )
    return np.pad(resampled[:size], (0, max(size - len(resampled), 0)))
