"""Articulator tracks brought onto the audio's frame clock."""

import numpy as np
from scipy.signal import butter, sosfiltfilt

from phonotrace.numerics import ragged


def on_frames(
    times: np.ndarray, positions: np.ndarray, centres: np.ndarray, *, gap: float, cutoff: float
) -> np.ndarray:
    """Low-passed positions (frame, channel) at the frames' centres; NaN where they are unknown.

    Gaps of up to `gap` seconds are bridged by a line. Longer ones divide the track into
    stretches that are filtered apart.
    """
    step = float(np.median(np.diff(times)))
    low_pass = butter(4, cutoff, fs=1 / step, output="sos") if cutoff < 0.49 / step else None
    frames = np.full((len(centres), positions.shape[1]), np.nan, np.float32)
    for channel, values in enumerate(positions.T):
        known, values = times[~np.isnan(values)], values[~np.isnan(values)]
        if not len(known):
            continue
        stretches = np.cumsum(np.diff(known, prepend=known[0]) > gap + 1.01 * step)
        for first, last in zip(*ragged.runs(stretches), strict=True):
            start, end = known[first], known[last - 1]
            grid = np.linspace(start, end, min(round((end - start) / step), 100 * len(times)) + 1)
            smooth = np.interp(grid, known[first:last], values[first:last])
            if low_pass is not None:
                smooth = sosfiltfilt(
                    low_pass, smooth, padlen=min(len(grid) - 1, round(3 / cutoff / step))
                )
            inside = slice(*np.searchsorted(centres, [start - step, end + step]))
            frames[inside, channel] = np.interp(centres[inside], grid, smooth)
    return frames
