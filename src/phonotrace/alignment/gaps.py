"""Which gaps between words are silent, and which hold sound that the transcript leaves out.

The search tells them apart only by their spectra. But padding may be unlike any pause that a model
knows, and music may be like one, so their loudness has the last word.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from phonotrace.alignment.network import PAUSED, UNTRANSCRIBED
from phonotrace.alignment.paths import Path
from phonotrace.features.endpoints import LOG_POWER_PER_DECIBEL
from phonotrace.features.frontend import FrontEnd
from phonotrace.numerics.logs import logsumexp

# A shorter loud pause, in seconds, is likelier to be a breath or the edge of a word.
_LEAST_SOUND = 0.7
# In noise the words are hardly louder than the room, so sound must also be this far above it.
_LEAST_DECIBELS = 5


def judged_by_loudness(path: Path, front_end: FrontEnd, frames: np.ndarray) -> Path:
    """The path with faint untranscribed sound as pauses, and loud pauses as untranscribed."""
    power = logsumexp(front_end.log_spectra(frames[:, : front_end.n_static]))
    # A tenth of the frames in words are closures, which are no louder than the room.
    weakest, usual = np.quantile(power[path.in_words], [0.1, 0.5])
    least_loud = weakest + max((usual - weakest) / 3, _LEAST_DECIBELS * LOG_POWER_PER_DECIBEL)
    phones = list(path.phones)
    for index, (start, end) in enumerate(pairwise(path.edges.tolist())):
        if phones[index] == UNTRANSCRIBED:
            if np.quantile(power[start:end], 0.9) < weakest:
                phones[index] = PAUSED
        elif phones[index] == PAUSED:
            is_long = (end - start) * front_end.hop >= _LEAST_SOUND
            if is_long and np.median(power[start:end]) > least_loud:
                phones[index] = UNTRANSCRIBED
    return replace(path, phones=phones)
