import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from helpers import DEMO_RATE, listed, sentence_corpus, tone, wav

import phonotrace
from phonotrace import Aligner
from phonotrace.alignment.lexicon import Lexicon
from phonotrace.corpora.utterance import Span

OTHER_LANGUAGE = Lexicon(
    {
        "B": [("b", "iː")],
        "K": [("kʰ", "eɪ")],
        "M": [("ɛ", "m")],
        "S": [("ɛ", "s")],
        "U": [("j", "uː")],
    }
)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    root = tmp_path_factory.mktemp("sentences")
    times = sentence_corpus(root)
    return list(listed("transcripts", root).values()), root, times


@pytest.fixture(scope="module")
def aligner(corpus):
    return Aligner().fit(*corpus[:2])


def share_in_place(alignments, utterances, times):
    """Of all the words, those that lie within their own token and the pauses beside it.

    An edge may be 20 ms outside.
    """
    return np.mean([
        start - 0.02 <= word.start < word.end <= end + 0.02
        for found, each in zip(alignments, utterances, strict=True)
        for word, (start, end) in zip(found.words, times[each.id], strict=True)
    ])  # fmt: skip


@pytest.mark.parametrize(
    ("settings", "documented"),
    [
        ({"method": "pretrained"}, 0.97),
        ({"method": "refined"}, 0.975),
        ({"method": "retrained"}, 1.0),
        ({"lexicon": OTHER_LANGUAGE}, 1.0),
    ],
)
def test_each_method_finds_the_words_and_can_be_saved(corpus, settings, documented, tmp_path):
    """The share is that in docs/alignment.md, give or take two of the 200 words."""
    utterances, root, times = corpus
    fitted = Aligner(**settings).fit(utterances, root)
    alignments = fitted.align(utterances, root)
    assert sum(len(found.words) for found in alignments) == 200
    assert share_in_place(alignments, utterances, times) == pytest.approx(documented, abs=0.011)
    phonotrace.save(fitted, tmp_path / "aligner.zarr")
    assert phonotrace.load(tmp_path / "aligner.zarr").align(utterances, root) == alignments


def test_intervals_are_ordered_nested_and_off_the_grid(corpus, aligner):
    for found in aligner.align(*corpus[:2]):
        edges = np.ravel([span[:2] for span in found.phones])
        assert (np.diff(edges) >= 0).all()
        assert all(span.end > span.start for span in found.phones)
        assert {edge for word in found.words for edge in word[:2]} <= set(edges)
        assert np.abs(edges * 100 - np.round(edges * 100)).max() > 0.1
        assert all(0 <= each <= 1 for each in found.phone_confidences + found.word_confidences)


def test_wrong_and_impossible_transcripts_stand_out_alone(corpus, aligner):
    utterances, root, _ = corpus
    texts = ["she washed the large photographs of rather old churches", "seventy " * 200]
    changed = [
        replace(each, text=text) for each, text in zip(utterances, texts, strict=False)
    ] + utterances[2:]
    wrong, impossible, *rest = aligner.align(changed, root)
    assert wrong.flag
    assert wrong.confidence < min(each.confidence for each in rest)
    assert "cannot be spoken" in impossible.failure
    assert sum(bool(each.flag or each.failure) for each in rest) <= 1


def test_reference_times_are_never_read_and_corrections_are_kept(corpus, aligner):
    utterances, root, _ = corpus
    timed = {"words": [Span(0.1, 0.4, "b")], "phones": [Span(0.1, 0.2, "B"), Span(0.2, 0.4, "IY")]}
    assert aligner.align(
        [replace(utterances[0], timing="reference", **timed)], root
    ) == aligner.align(utterances[:1], root)
    corrected = [replace(utterances[0], timing="corrected", **timed), utterances[1]]
    assert Aligner().fit(corrected, root).align(corrected, root)[0].phones == timed["phones"]


def test_a_long_recording_aligns_in_bounded_memory(corpus, aligner, tmp_path):
    utterances, root, times = corpus
    own = [each for each in utterances if each.speaker == "f2"] * 6
    path = wav(
        tmp_path / "long.wav",
        np.concatenate([soundfile.read(root / each.path)[0] for each in own]),
        own[0].rate,
    )
    offsets = np.cumsum([0, *(each.duration for each in own)])
    truth = [
        (offset + a, offset + b)
        for each, offset in zip(own, offsets, strict=False)
        for a, b in times[each.id]
    ]
    tracemalloc.start()
    found = aligner.align_file(path, " ".join(each.text for each in own))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    share = share_in_place([found], own[:1], {own[0].id: truth})
    assert share == pytest.approx(0.98, abs=0.011)
    assert peak < 150e6


def test_fit_align_is_fit_and_then_align(corpus, aligner):
    utterances, root, _ = corpus
    assert Aligner().fit_align(utterances, root) == aligner.align(utterances, root)


def starts_with(added, place, corpus, aligner, folder):
    """Word onsets after putting `added` at a sample, as times in the recording without it."""
    utterances, root, _ = corpus
    signal, rate = soundfile.read(root / utterances[0].path)
    path = wav(folder / "changed.wav", np.insert(signal, place, added), rate)
    found = aligner.align_file(path, utterances[0].text)
    starts = np.array([word.start for word in found.words])
    return starts - (starts > place / rate) * len(added) / rate, found


@pytest.mark.parametrize("level", [0, 1e-9, 1e-4])
@pytest.mark.parametrize("method", ["refined", "retrained"])
def test_padding_moves_no_word(corpus, method, level, tmp_path):
    aligner = Aligner(method=method).fit(corpus[0][:20], corpus[1])
    padding = level * np.random.default_rng(0).standard_normal(5 * DEMO_RATE)
    plain, _ = starts_with([], 0, corpus, aligner, tmp_path)
    padded, found = starts_with(padding, 0, corpus, aligner, tmp_path)
    np.testing.assert_allclose(padded, plain, atol=0.05)
    assert not found.untranscribed


@pytest.mark.parametrize("text", ["[laugh]", "oh"])
@pytest.mark.parametrize("seconds", [0.035, 0.3])
def test_a_turn_that_is_tiny_or_silent_is_placed(corpus, text, seconds, tmp_path):
    utterances, root, _ = corpus
    path = wav(tmp_path / "a.wav", np.r_[np.zeros(DEMO_RATE), tone(1, DEMO_RATE)], DEMO_RATE)
    turn = replace(utterances[0], path=str(path), text=text, start=0.2, end=0.2 + seconds)
    found, other = Aligner().fit_align([replace(turn, duration=2.0), utterances[1]], root)
    assert [word.label for word in found.words] == [text]
    assert turn.start <= found.words[0].start < found.words[0].end <= turn.end
    assert len(other.words) == 5


def test_no_word_strays_into_padding_that_training_never_met(corpus, tmp_path):
    utterances, root, _ = corpus
    aligner = Aligner(method="retrained").fit(utterances[:20], root)
    for each in utterances:
        signal, rate = soundfile.read(root / each.path)
        path = wav(tmp_path / "padded.wav", np.pad(signal, 5 * rate), rate)
        words = aligner.align_file(path, each.text).words
        assert 4.9 < words[0].start < words[-1].end < 5.1 + each.duration
