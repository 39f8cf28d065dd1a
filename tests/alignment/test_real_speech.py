"""The aligner on real speech that is padded, noisy or interrupted."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile
from helpers import CORPORA, listed, real, wav

from phonotrace import Aligner
from phonotrace.evaluation.boundaries import accuracy
from phonotrace.features.extraction import with_noise

pytestmark = real
RATE = 16_000


def spoken(format, folder):
    """Each utterance with its signal."""
    utterances = listed(format, CORPORA / folder).values()
    return [(each, soundfile.read(CORPORA / folder / each.path)[0]) for each in utterances]


def timit_word_edges(change, delay, folder):
    """The share within 20 ms of the reference, and the number of sentences flagged."""
    changed = [
        replace(
            each,
            path=str(wav(folder / f"{number}.wav", change(signal))),
            duration=each.duration + 2 * delay,
        )
        for number, (each, signal) in enumerate(spoken("timit", "timit_sample"))
    ]
    alignments = Aligner().fit_align(changed)
    references = [
        [word._replace(start=word.start + delay, end=word.end + delay) for word in each.words]
        for each in changed
    ]
    pairs = zip(references, (found.words for found in alignments), strict=True)
    return accuracy(pairs, "", ends=True)["within_20ms"], sum(bool(a.flag) for a in alignments)


def test_zeros_do_as_well_as_faint_noise(tmp_path):
    hiss = np.random.default_rng(0).normal(0, 1e-4, 2 * RATE)
    zeros, flagged = timit_word_edges(lambda signal: np.pad(signal, 2 * RATE), 2, tmp_path)
    faint, _ = timit_word_edges(lambda signal: np.r_[hiss, signal, hiss], 2, tmp_path)
    assert zeros > max(faint - 0.03, 0.765)
    assert not flagged


def test_white_noise_at_10_decibels(tmp_path):
    rng = np.random.default_rng(0)
    assert timit_word_edges(lambda signal: with_noise(signal, 10, rng), 0, tmp_path)[0] > 0.69


def test_an_untranscribed_voice_is_marked_and_moves_no_word(tmp_path):
    utterances, signals = zip(*spoken("arctic", "arctic")[:20], strict=True)
    text = " ".join(each.text for each in utterances)
    voice = np.concatenate([signal for _, signal in spoken("librispeech", "librispeech")[:2]])
    places = np.cumsum([len(signal) for signal in signals])[[2, 7, 11, 16]]
    plain = np.concatenate(signals)
    interrupted = np.insert(plain, places.repeat(3 * RATE), voice[RATE : 13 * RATE])
    alone = Aligner().align_file(wav(tmp_path / "alone.wav", plain), text)
    found = Aligner().align_file(wav(tmp_path / "interrupted.wav", interrupted), text)
    starts = np.array([word.start for word in alone.words])
    expected = starts + 3 * np.searchsorted(places / RATE, starts)
    assert np.mean(np.abs([word.start for word in found.words] - expected) <= 0.1) >= 0.99
    turns = places / RATE + 3 * np.arange(4)
    assert [span.start for span in found.untranscribed] == pytest.approx(turns, abs=0.3)
    # The voice falls silent halfway through its third turn.
    ends = turns + np.array([3, 3, 1.4, 3])
    assert [span.end for span in found.untranscribed] == pytest.approx(ends, abs=0.3)
    assert not (alone.untranscribed or found.flag)


@pytest.mark.parametrize("gain", [0.3, 1, 4])
def test_music_before_a_sentence_is_marked_and_moves_no_word(gain, tmp_path):
    notes = np.repeat(220 * 2 ** (np.random.default_rng(0).integers(24, size=20) / 12), RATE // 4)
    phase = 2 * np.pi * np.cumsum(notes) / RATE
    music = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 7))
    moves = []
    for each, signal in spoken("timit", "timit_sample")[::15]:
        joined = np.r_[gain * signal.std() * music / music.std(), signal]
        alone = Aligner().align_file(wav(tmp_path / "alone.wav", signal), each.text)
        found = Aligner().align_file(wav(tmp_path / "joined.wav", joined), each.text)
        moves += [b.start - 5 - a.start for a, b in zip(alone.words, found.words, strict=True)]
        assert [span[:2] for span in found.untranscribed] == [pytest.approx((0, 5), abs=0.5)]
    assert np.mean(np.abs(moves) <= 0.1) >= 0.97
