"""The front end's loops: cutting signals into windowed frames, and time derivatives."""

import numpy as np

from phonotrace.numerics.jit import kernel

# HTK's and Kaldi's default.
PRE_EMPHASIS = np.float32(0.97)


@kernel
def mirror_edges(samples: np.ndarray, lengths: np.ndarray, margin: int) -> np.ndarray:
    """The stacked signals, each with `margin` mirrored samples on either side."""
    padded = np.empty(len(samples) + 2 * margin * len(lengths), np.float32)
    source = target = 0
    for length in lengths:
        signal, inside = samples[source : source + length], padded[target + margin :]
        for i in range(length):
            inside[i] = signal[i]
        for i in range(margin):
            depth = min(i, length - 1)
            padded[target + margin - 1 - i] = signal[depth]
            inside[length + i] = signal[length - 1 - depth]
        source += length
        target += length + 2 * margin
    return padded


@kernel
def windowed(samples: np.ndarray, starts: np.ndarray, window: np.ndarray, size: int) -> np.ndarray:
    """Frames (frame, sample) after DC removal, pre-emphasis and windowing, padded to `size`."""
    width = len(window)
    frames = np.zeros((len(starts), size), np.float32)
    averaging = np.full(width, 1 / width, np.float32)
    for row, start in enumerate(starts):
        signal = samples[start : start + width]
        mean = np.dot(signal, averaging)
        frames[row, 0] = (signal[0] - mean) * (1 - PRE_EMPHASIS) * window[0]
        # With views in place of `n - 1`, no index can be negative, so the loop is vectorised.
        later = signal[1:]
        weights = window[1:]
        frame = frames[row, 1:]
        for n in range(width - 1):
            frame[n] = (later[n] - mean - PRE_EMPHASIS * (signal[n] - mean)) * weights[n]
    return frames


@kernel
def with_deltas(static: np.ndarray, lengths: np.ndarray, orders: int) -> np.ndarray:
    """Append HTK's five-frame regression, applied `orders` times, within each sequence."""
    width = static.shape[1]
    full = np.empty((len(static), (orders + 1) * width), np.float32)
    first = 0
    for length in lengths:
        last = first + length - 1
        for t in range(first, last + 1):
            for k in range(width):
                full[t, k] = static[t, k]
        for at in range(0, orders * width, width):
            for t in range(first, last + 1):
                ahead, far_ahead = full[min(t + 1, last), at:], full[min(t + 2, last), at:]
                behind, far_behind = full[max(t - 1, first), at:], full[max(t - 2, first), at:]
                delta = full[t, at + width :]
                for k in range(width):
                    delta[k] = 0.1 * (ahead[k] - behind[k]) + 0.2 * (far_ahead[k] - far_behind[k])
        first += length
    return full
