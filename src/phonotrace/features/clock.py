"""The frame clock. Frame i covers [i, i + 1) hops of its recording; its window is centred there."""

from typing import Any

import numpy as np


def frame_at(seconds: Any, hop: float) -> np.ndarray:
    """The first frame whose centre is at or after each time."""
    return np.ceil(np.asarray(seconds) / hop - 0.5 - 1e-6).astype(int)


def frame_span(start: Any, end: Any, duration: Any, hop: float) -> tuple[np.ndarray, np.ndarray]:
    """The first frame and the number of frames, at least one, of segments of recordings."""
    first = np.minimum(frame_at(start, hop), np.maximum(frame_at(duration, hop) - 1, 0))
    return first, np.maximum(frame_at(end, hop) - first, 1)


def centres(frames: Any, hop: float) -> np.ndarray:
    return (np.asarray(frames) + 0.5) * hop
