"""Frames freed of their padding and their gain, before any normalisation."""

from dataclasses import dataclass

import numpy as np

from phonotrace.features import kernel
from phonotrace.features.endpoints import LOG_POWER_PER_DECIBEL, Endpoints
from phonotrace.features.frontend import FrontEnd
from phonotrace.features.moments import token_moments
from phonotrace.features.settings import ViewSettings
from phonotrace.numerics import ragged

# Digital silence lies far below any room. A frame this far under the speech becomes faint noise.
_FLOOR_DECIBELS = 60
# A pause this long at either end is part of a sentence, and so is not ignored.
_PAUSE_SECONDS = 0.3


@dataclass(frozen=True)
class Conditioning:
    """The settings `padding` and `level`, as they apply to particular stacked tokens."""

    front_end: FrontEnd
    settings: ViewSettings
    endpoints: Endpoints
    stored_lengths: np.ndarray

    @classmethod
    def of(
        cls, front_end: FrontEnd, settings: ViewSettings, audio: np.ndarray, lengths: np.ndarray
    ) -> "Conditioning":
        if settings.conditions:
            return cls(front_end, settings, Endpoints.find(front_end, audio, lengths), lengths)
        nothing = np.zeros_like(lengths)
        return cls(front_end, settings, Endpoints(nothing, nothing, nothing), lengths)

    def select(self, tokens: np.ndarray) -> "Conditioning":
        return Conditioning(
            self.front_end,
            self.settings,
            self.endpoints.select(tokens),
            self.stored_lengths[tokens],
        )

    @property
    def skipped(self) -> np.ndarray:
        """The frames that are cut from the start of each token."""
        return self.endpoints.before if self._trims else np.zeros_like(self.stored_lengths)

    @property
    def lengths(self) -> np.ndarray:
        """The frames that are left of each token."""
        return self.endpoints.spoken(self.stored_lengths) if self._trims else self.stored_lengths

    def apply(self, stream: str, frames: np.ndarray) -> np.ndarray:
        """Condition the tokens' stored frames of one stream."""
        if not self.settings.conditions:
            return frames
        frames = frames[ragged.within(self.stored_lengths, self.skipped, self.lengths)]
        if stream != "audio":
            return frames
        changed = np.zeros(len(frames), bool)
        if self.settings.level is True:
            changed |= self._remove_gain(frames[:, : self.front_end.n_static])
        if self._trims:
            starts = ragged.starts_of(self.lengths)
            changed[starts[self.endpoints.before > 0]] = True
            changed[(starts + self.lengths - 1)[self.endpoints.after > 0]] = True
        self._renew_deltas(frames, changed)
        return frames

    def moments(self, conditioned: np.ndarray) -> np.ndarray:
        """The `token_moments` that normalisation draws on."""
        if self.settings.padding != "ignore":
            return token_moments(conditioned, self.lengths)
        pause = round(_PAUSE_SECONDS / self.front_end.hop)
        counted = self.endpoints.keeping(pause)
        speech = conditioned[counted.rows(self.lengths)]
        return token_moments(speech, counted.spoken(self.lengths))

    @property
    def _trims(self) -> bool:
        return self.settings.padding == "trim"

    def _remove_gain(self, static: np.ndarray) -> np.ndarray:
        """Bring each token's level to 0, in place. Gives the frames that were under the floor."""
        front_end = self.front_end
        static -= np.outer(self.endpoints.level.repeat(self.lengths), front_end.gain_response)
        floor = -_FLOOR_DECIBELS * LOG_POWER_PER_DECIBEL
        silent = front_end.level(static) < floor
        noise = front_end.white_noise
        noise = noise + (floor - front_end.level(noise).mean()) * front_end.gain_response
        static[silent] = noise[ragged.positions(self.lengths)[silent] % len(noise)]
        return silent

    def _renew_deltas(self, frames: np.ndarray, changed: np.ndarray) -> None:
        """Recompute the deltas that reach a changed frame.

        The others stay, because those of a segment have seen the recording around it.
        """
        if not changed.any():
            return
        reach = 2 * self.front_end.deltas
        offsets = np.arange(-reach, reach + 1)
        stale = changed[ragged.neighbours(self.lengths, offsets)].any(axis=1)
        static = np.ascontiguousarray(frames[:, : self.front_end.n_static])
        frames[stale] = kernel.with_deltas(static, self.lengths, self.front_end.deltas)[stale]
