"""Frames to filter energies in one pass, a frame in each vector lane, and time derivatives."""

import numpy as np

from phonotrace.numerics import lanes as v
from phonotrace.numerics.jit import inline, kernel
from phonotrace.numerics.lanes import LANES

PRE_EMPHASIS = 0.97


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


@inline
def _fourier_in_place(data: np.ndarray, cos: np.ndarray, sin: np.ndarray) -> None:
    """A radix-2 transform of bit-reversed (real, imaginary) rows, for all lanes at once."""
    points = len(cos) - 1
    half = 1
    while half < points:
        for first in range(0, points, 2 * half):
            for k in range(half):
                c, s = cos[k * (points // half)], sin[k * (points // half)]
                a, b = 2 * (first + k) * LANES, 2 * (first + k + half) * LANES
                a_re, a_im = v.load(data, a), v.load(data, a + LANES)
                b_re, b_im = v.load(data, b), v.load(data, b + LANES)
                t_re, t_im = v.fma(b_re, c, b_im * s), b_im * c - b_re * s
                v.store(data, a, a_re + t_re)
                v.store(data, a + LANES, a_im + t_im)
                v.store(data, b, a_re - t_re)
                v.store(data, b + LANES, a_im - t_im)
        half *= 2


@inline
def _real_power(data: np.ndarray, cos: np.ndarray, sin: np.ndarray, power: np.ndarray) -> None:
    """Untangle the transform of (even + i·odd) samples into the real signal's power spectrum."""
    points = len(cos) - 1
    for k in range(points + 1):
        a, b = 2 * (k & (points - 1)) * LANES, 2 * (-k & (points - 1)) * LANES
        a_re, a_im = v.load(data, a), v.load(data, a + LANES)
        b_re, b_im = v.load(data, b), v.load(data, b + LANES)
        odd_re, odd_im = a_im + b_im, b_re - a_re
        re = a_re + b_re + odd_re * cos[k] + odd_im * sin[k]
        im = a_im - b_im + odd_im * cos[k] - odd_re * sin[k]
        v.store(power, k * LANES, v.fma(re, re, im * im) * 0.25)


@kernel
def filter_energies(
    samples: np.ndarray,
    starts: np.ndarray,
    window: np.ndarray,
    bit_reversed: np.ndarray,
    cos: np.ndarray,
    sin: np.ndarray,
    filters: np.ndarray,
    supports: np.ndarray,
) -> np.ndarray:
    """Power in each filter (frame, filter), after DC removal, pre-emphasis and windowing."""
    width, size = len(window), 2 * len(bit_reversed)
    energies = np.empty((len(starts), len(filters)), np.float32)
    room = np.empty((2 * size + 2) * LANES, np.float32)
    aligned = room[-(room.ctypes.data // 4) % 16 :]
    frames, data = aligned[: size * LANES], aligned[size * LANES :]
    first = np.empty(LANES, np.uintp)
    for block in range(0, len(starts), LANES):
        count = min(LANES, len(starts) - block)
        for lane in range(LANES):
            first[lane] = starts[block + min(lane, count - 1)]
        for n in range(width):
            row, shifted = frames[n * LANES :], samples[n:]
            for lane in range(LANES):
                row[lane] = shifted[first[lane]]
        total = v.fill(0.0)
        for n in range(width):
            total = total + v.load(frames, n * LANES)
        mean = total * (1 / width)
        previous = v.load(frames, 0) - mean
        for n in range(size):
            value = v.fill(0.0)
            if n < width:
                sample = v.load(frames, n * LANES) - mean
                value = v.fma(previous, -PRE_EMPHASIS, sample) * window[n]
                previous = sample
            v.store(data, (2 * bit_reversed[n >> 1] + (n & 1)) * LANES, value)
        _fourier_in_place(data, cos, sin)
        _real_power(data, cos, sin, frames)
        for f in range(len(filters)):
            total = v.fill(0.0)
            for k in range(supports[f, 0], supports[f, 1]):
                total = v.fma(v.load(frames, k * LANES), filters[f, k], total)
            v.store(data, 0, total)
            for lane in range(count):
                energies[block + lane, f] = data[lane]
    return energies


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
