"""Reading recordings, and refusing the damaged ones that libsndfile reads without complaint."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from phonotrace.errors import InputError
from phonotrace.text import read_bytes

MIN_RATE, MAX_RATE, MAX_HOURS = 1000, 768_000, 24
_MAX_SHORTEN_BYTES = 1 << 28
_MAX_AMPLITUDE = 1e6
_SAMPLES_A_BLOCK = 1 << 20
_UNCOMPRESSED = {"WAV", "WAVEX", "NIST", "AIFF", "AU", "W64", "RF64", "CAF"}
_CLAIMED_SIZE = re.compile(r"^\s*(?:data|SSND|Data Size)\s*: (\d+) \(should be (\d+)\)", re.M)


@dataclass(frozen=True)
class Recording:
    rate: int
    samples: int
    channels: int
    # Whether its header alone shows that every sample can be read.
    plain: bool

    @property
    def duration(self) -> float:
        return self.samples / self.rate


@dataclass(frozen=True)
class Levels:
    peak: float
    clipped: float  # the share of samples at full scale
    channels_differ: bool


@contextmanager
def _opened(path: str) -> Iterator[soundfile.SoundFile]:
    try:
        try:
            sound = soundfile.SoundFile(path)
        except (soundfile.SoundFileError, TypeError):
            if not _sphere_field(path, "sample_coding"):
                raise
            sound = soundfile.SoundFile(io.BytesIO(_unshortened(path)))
        with sound:
            yield sound
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    except (soundfile.SoundFileError, TypeError) as error:
        cause = getattr(error, "error_string", "no header").rstrip(". ")
        raise InputError(
            f"{path}: unreadable as audio ({cause}); replace it, or convert it to WAV"
        ) from None


def _sphere_field(path: str, name: str) -> str:
    with Path(path).open("rb") as file:
        header = file.read(1024).decode("latin-1")
    found = re.search(rf"^{name} -\w+ (\S+)", header, re.M)
    return found[1] if found and header.startswith("NIST_1A") else ""


def _unshortened(path: str) -> bytes:
    import desphere

    try:
        wav: bytes = desphere.transcode_bytes(read_bytes(path, _MAX_SHORTEN_BYTES))
    except desphere.DesphereError as error:
        raise InputError(f"{path}: unreadable as SPHERE ({error}); copy it again") from None
    return wav


def describe(path: str) -> Recording:
    """Read the header, and make sure that the file holds what it claims."""
    with _opened(path) as sound:
        rate, samples, kind = sound.samplerate, sound.frames, sound.format
        if kind == "NIST":
            claimed = _sphere_field(path, "sample_count")
            truncated = claimed.isdigit() and int(claimed) > samples
        elif kind in _UNCOMPRESSED:
            sizes = _CLAIMED_SIZE.search(sound.extra_info)
            truncated = sizes is not None and int(sizes[1]) > int(sizes[2]) + 1
        else:
            truncated = samples > 0 and not _has_last_sample(sound)
        plain = kind in _UNCOMPRESSED and sound.subtype not in ("FLOAT", "DOUBLE")
        recording = Recording(rate, samples, sound.channels, plain and sound.channels == 1)
    if truncated:
        raise _truncation(path)
    if not samples:
        raise InputError(f"{path}: there is a header but no audio; record or copy it again")
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InputError(f"{path}: {rate} Hz is outside {MIN_RATE} to {MAX_RATE} Hz; resample it")
    if recording.duration > MAX_HOURS * 3600:
        raise InputError(f"{path}: longer than the limit of {MAX_HOURS} hours; cut it into parts")
    return recording


def _has_last_sample(sound: soundfile.SoundFile) -> bool:
    if sound.format == "OGG" and "lacks an end-of-stream" in sound.extra_info:
        return False
    try:
        sound.seek(sound.frames - 1)
        return len(sound.read(1)) == 1
    except soundfile.SoundFileError:
        return False


def _truncation(path: str) -> InputError:
    return InputError(
        f"{path}: truncated: it holds less audio than its header claims; copy or save it again"
    )


def scan(path: str) -> Levels:
    """Decode the whole recording, a block at a time."""
    peak, clipped, differ, seen = 0.0, 0, False, 0
    with _opened(path) as sound:
        while len(
            block := sound.read(_SAMPLES_A_BLOCK // sound.channels, "float32", always_2d=True)
        ):
            sizes = np.abs(block)
            if not (top := float(sizes.max())) < _MAX_AMPLITUDE:
                raise InputError(f"{path}: some samples are NaN or absurdly large; export it again")
            peak, seen = max(peak, top), seen + len(block)
            clipped += int(np.count_nonzero((sizes > 0.9995) & (sizes <= 1))) if top > 0.9995 else 0
            differ = differ or (sound.channels > 1 and bool((block != block[:, :1]).any()))
        if seen < sound.frames:
            raise _truncation(path)
        return Levels(peak, clipped / max(seen * sound.channels, 1), differ)


def power_over_time(path: str, seconds: float) -> tuple[np.ndarray, float]:
    """Each channel's power (step, channel) in steps of about `seconds`, and the exact step.

    It is that of the differences between samples, so hum and an offset count for little.
    """
    powers = []
    with _opened(path) as sound:
        size = min(round(seconds * sound.samplerate), sound.frames)
        steps = max(_SAMPLES_A_BLOCK // sound.channels // size, 1)
        while len(block := sound.read(steps * size, "float32", always_2d=True)) >= size:
            changes = np.diff(block, axis=0, prepend=block[:1])[: len(block) // size * size]
            changes = changes.reshape(-1, size, sound.channels)
            powers.append(np.einsum("ijk,ijk->ik", changes, changes) / size)
        return np.concatenate(powers), size / sound.samplerate


def read(
    path: str, start: float = 0.0, end: float | None = None, channel: int | None = None
) -> tuple[np.ndarray, int]:
    """One channel's float32 samples between two times, and their rate."""
    with _opened(path) as sound:
        rate = sound.samplerate
        first = min(round(start * rate), sound.frames)
        last = sound.frames if end is None else min(round(end * rate), sound.frames)
        if first:
            sound.seek(first)
        block = sound.read(last - first, "float32", always_2d=True)
    if len(block) < last - first:
        raise _truncation(path)
    return np.ascontiguousarray(block[:, min(channel or 1, block.shape[1]) - 1]), rate
