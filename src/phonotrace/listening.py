"""Utterances' audio to frames: where corpora meet the front end."""

import posixpath
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from phonotrace.corpora import audio
from phonotrace.corpora.inspection import Inspection
from phonotrace.corpora.utterance import FAILED, Utterance
from phonotrace.errors import InputError
from phonotrace.features import extraction
from phonotrace.features.frontend import FrontEnd, resample

Change = Callable[[np.ndarray], np.ndarray]


def inspected(paths: Sequence[Path | str], channel: int | None = None) -> list[Utterance]:
    """Whole recordings as utterances. One error names every file that is unusable."""
    utterances = [Utterance(str(path), str(path), str(path), channel=channel) for path in paths]
    require_usable(utterances)
    return utterances


def require_usable(utterances: list[Utterance]) -> Inspection:
    """Check the utterances against their audio. One error gives every reason for a failure."""
    inspection = Inspection(utterances, Path())
    inspection.read_headers()
    inspection.decode([path for path, each in inspection.recordings.items() if not each.plain])
    if reasons := dict.fromkeys(each.reason for each in utterances if each.status == FAILED):
        raise InputError("\n".join(reasons))
    return inspection


def segments_of(utterances: Sequence[Utterance], root: Path | str) -> list[extraction.Segment]:
    return [
        extraction.Segment(
            (posixpath.join(root, each.path), each.channel), *each.span, each.duration
        )
        for each in utterances
    ]


def read_block(block: extraction.Block, rate: int) -> np.ndarray:
    path, channel = block.recording
    return resample(*audio.read(path, block.start, block.end, channel), rate)


def with_seeded_noise(signal: np.ndarray, snr: float, seed: int) -> np.ndarray:
    """Seeded by the audio itself, so that the noise depends on neither file names nor order."""
    content = int(signal.view(np.uint32).sum(dtype=np.uint64))
    return extraction.with_noise(signal, snr, np.random.default_rng([seed, content]))


def batch_frames(
    front_end: FrontEnd, batch: extraction.Batch, change: Change | None = None
) -> np.ndarray:
    def read(block: extraction.Block) -> np.ndarray:
        signal = read_block(block, front_end.rate)
        return change(signal) if change else signal

    return extraction.compute(batch, front_end.hop, read, front_end.frames_at)


def frames_of(
    front_end: FrontEnd,
    utterances: Sequence[Utterance],
    root: Path | str = "",
    *,
    change: Change | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The utterances' frames, stacked, and their lengths. Any `change` is made to the signal."""
    segments = segments_of(utterances, root)
    batches = extraction.plan_batches(segments, front_end.hop)
    frames = np.concatenate([batch_frames(front_end, batch, change) for batch in batches])
    return frames, extraction.frame_spans(segments, front_end.hop)[1]
