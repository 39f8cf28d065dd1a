"""Frames for segments of recordings, the same as if each whole recording were analysed and cut."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from phonotrace.features import clock
from phonotrace.numerics import ragged

_BLOCK_SECONDS = 60
# Deltas of deltas reach four frames each way.
_DELTA_FRAMES = 4


@dataclass(frozen=True)
class Segment:
    recording: tuple[str, int | None]  # its path and channel
    start: float
    end: float
    duration: float  # the recording's


@dataclass
class Block:
    """About a minute of one recording, with enough around it for its deltas."""

    recording: tuple[str, int | None]
    start: int  # whole seconds, where the samples of any two rates coincide
    end: int
    frames: range


@dataclass
class Batch:
    """Blocks, and which rows of their stacked frames make up the next rows of the output."""

    blocks: list[Block]
    rows: np.ndarray


def frame_spans(segments: Sequence[Segment], hop: float) -> tuple[np.ndarray, np.ndarray]:
    times = np.array([(each.start, each.end, each.duration) for each in segments])
    return clock.frame_span(times[:, 0], times[:, 1], times[:, 2], hop)


def plan_batches(
    segments: Sequence[Segment], hop: float, frames_a_batch: int = 16_384
) -> Iterator[Batch]:
    size = round(_BLOCK_SECONDS / hop)
    totals = np.maximum(clock.frame_at([each.duration for each in segments], hop), 1).tolist()
    firsts, counts = (each.tolist() for each in frame_spans(segments, hop))
    blocks: list[Block] = []
    offsets: dict[tuple[object, int], int] = {}
    pieces: list[tuple[int, int]] = []
    computed = 0
    for segment, first, count, total in zip(segments, firsts, counts, totals, strict=True):
        for number in range(first // size, (first + count - 1) // size + 1):
            key = segment.recording, number
            if key not in offsets and computed >= frames_a_batch:
                yield _batch(blocks, pieces)
                blocks, offsets, pieces, computed = [], {}, [], 0
            core = range(number * size, min((number + 1) * size, total))
            if key not in offsets:
                frames = range(
                    max(core.start - _DELTA_FRAMES, 0), min(core.stop + _DELTA_FRAMES, total)
                )
                seconds = (
                    max(math.floor(frames.start * hop) - 1, 0),
                    math.ceil(frames.stop * hop) + 1,
                )
                blocks.append(Block(segment.recording, *seconds, frames))
                offsets[key], computed = computed - frames.start, computed + len(frames)
            begin, end = max(first, core.start), min(first + count, core.stop)
            pieces.append((offsets[key] + begin, end - begin))
    yield _batch(blocks, pieces)


def _batch(blocks: list[Block], pieces: list[tuple[int, int]]) -> Batch:
    starts, counts = np.array(pieces).T
    return Batch(blocks, np.repeat(starts, counts) + ragged.positions(counts))


def compute(
    batch: Batch,
    hop: float,
    read: Callable[[Block], np.ndarray],
    frames_at: Callable[[list[np.ndarray], np.ndarray, np.ndarray], np.ndarray],
) -> np.ndarray:
    """The batch's rows. `read` gives a block's samples, at the rate that `frames_at` expects."""
    lengths = np.array([len(block.frames) for block in batch.blocks])
    origins = np.array([(block.frames.start, block.start) for block in batch.blocks]).repeat(
        lengths, axis=0
    )
    times = clock.centres(ragged.positions(lengths) + origins[:, 0], hop) - origins[:, 1]
    return frames_at([read(block) for block in batch.blocks], times, lengths)[batch.rows]


def with_noise(signal: np.ndarray, snr: float, rng: np.random.Generator) -> np.ndarray:
    """Add white noise `snr` dB below the signal's mean power."""
    level = np.float32(signal.std() * 10 ** (-snr / 20))
    return signal + level * rng.standard_normal(len(signal), np.float32)
