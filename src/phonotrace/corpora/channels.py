"""Finding which channel of a recording is each speaker's microphone."""

from collections.abc import Sequence

import numpy as np

from phonotrace.corpora import audio
from phonotrace.corpora.utterance import Utterance

_STEP_SECONDS = 0.05
# In decibels. A channel hears a speaker if they rise above its noise about as far as on the best.
_AMPLE_RISE, _RISE_TOLERANCE, _INAUDIBLE = 20, 8, 40
# The lead that shows a microphone to be nearer: against other speakers, and with no one to compare.
_NEARER, _FAR_LOUDER = 3, 10
# The loudness of two microphones in one room rises and falls together. A laryngograph's does not.
_LEAST_CORRELATION = 0.8


def find_channels(path: str, turns: Sequence[Utterance]) -> dict[str, int | None]:
    """Each speaker's channel, from 1, or None where the audio does not show which to use.

    A speaker is heard on every microphone, and the microphones' gains differ. So a speaker's
    channel is the one that favours them most, compared with how it treats the other speakers.
    """
    power, step = audio.power_over_time(path, _STEP_SECONDS)
    decibels = 10 * np.log10(power + 1e-14)
    noise = np.percentile(decibels, 5, axis=0)
    heard = {speaker: decibels[steps] for speaker, steps in _solos(turns, len(power), step).items()}
    levels = np.array([np.percentile(own, 80, axis=0) for own in heard.values()])
    balance = levels - levels.mean(axis=1, keepdims=True)
    favour = balance - (balance.max(axis=0) + balance.min(axis=0)) / 2
    found = {
        speaker: _choose(heard[speaker], levels[number], favour[number], noise)
        for number, speaker in enumerate(heard)
    }
    # Someone who has no microphone of their own is heard on another speaker's.
    microphones = sorted(set(filter(None, found.values())))
    for speaker, own in zip(heard, levels, strict=True):
        if microphones and not found[speaker]:
            found[speaker] = microphones[own[np.subtract(microphones, 1)].argmax()]
    return found


def _solos(turns: Sequence[Utterance], steps: int, step: float) -> dict[str, np.ndarray]:
    """The steps in which each speaker talks alone, or all of theirs if they hardly ever do."""
    talking = {each.speaker: np.zeros(steps, bool) for each in turns}
    for each in turns:
        spans = [word[:2] for word in each.words] if each.start is None else []
        for start, end in spans or [each.span]:
            first = int(np.clip(start / step, 0, steps - 1))
            talking[each.speaker][first : max(round(end / step), first + 1)] = True
    alone = np.sum(list(talking.values()), axis=0) == 1
    return {
        speaker: own & alone if (own & alone).sum() > own.sum() / 4 else own
        for speaker, own in talking.items()
    }


def _choose(
    heard: np.ndarray, levels: np.ndarray, favour: np.ndarray, noise: np.ndarray
) -> int | None:
    """`heard` is (step, channel), and the rest are by channel; all are in decibels."""
    rise = np.minimum(levels - noise, _AMPLE_RISE)
    audible = levels > levels.max() - _INAUDIBLE
    live = np.flatnonzero(audible & (rise >= rise[audible].max() - _RISE_TOLERANCE))
    for evidence, lead in ((favour[live], _NEARER), (levels[live], _FAR_LOUDER)):
        if np.count_nonzero(evidence > evidence.max() - lead) == 1:
            return int(live[evidence.argmax()]) + 1
    loudest = live[levels[live].argmax()]
    if len(heard) < 3:
        return int(loudest) + 1
    with np.errstate(invalid="ignore", divide="ignore"):
        correlations = np.corrcoef(heard.T)[loudest, live]
    return int(loudest) + 1 if (correlations > _LEAST_CORRELATION).all() else None
