"""Pictures and sounds as data URIs, which keep the page in one file."""

import base64
import io

import numpy as np
import soundfile
from matplotlib.image import imsave

from phonotrace.features.frontend import resample

_RATE, _RANGE_DB, _MOST_COLUMNS = 16_000, 55, 900


def data_uri(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def picture(values: np.ndarray, colours: str = "Blues", kind: str = "png") -> str:
    """Values (time, row) from 0 to 1, with the first row at the bottom."""
    imsave(
        buffer := io.BytesIO(), values.T, vmin=0, vmax=1, cmap=colours, origin="lower", format=kind
    )
    return data_uri(buffer.getvalue(), f"image/{kind}")


def spectrogram(signal: np.ndarray, rate: int) -> tuple[str, int]:
    """A wide-band spectrogram, and its top frequency in Hz."""
    width, size = round(0.006 * rate), 1 << round(0.012 * rate).bit_length()
    padded = np.pad(np.diff(signal, prepend=signal[0]), (width // 2, width))
    starts = np.linspace(
        0, len(signal) - 1, min(len(signal) * 1000 // rate + 1, _MOST_COLUMNS)
    ).astype(int)
    power = (
        np.abs(np.fft.rfft(padded[starts[:, None] + np.arange(width)] * np.hanning(width), size))
        ** 2
    )
    top = min(rate, _RATE) // 2
    levels = 10 * np.log10(power[:, : size * top // rate] + 1e-14)
    return picture(1 + (levels - max(levels.max(), -80)) / _RANGE_DB, "Greys", "jpeg"), top


def sound(signal: np.ndarray, rate: int) -> str:
    target = min(rate, _RATE)
    signal = resample(signal, rate, target)
    soundfile.write(
        buffer := io.BytesIO(),
        0.8 * signal / max(np.abs(signal).max(), 1e-3),
        target,
        "PCM_16",
        format="FLAC",
    )
    return data_uri(buffer.getvalue(), "audio/flac")
