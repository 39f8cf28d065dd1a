import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from helpers import listed, sentence_corpus, wav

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
    """Of the words, those whose middle lies in the stretch where they were put."""
    return np.mean([
        start < (word.start + word.end) / 2 < end
        for found, each in zip(alignments, utterances, strict=True)
        for word, (start, end) in zip(found.words, times[each.id], strict=True)
    ])  # fmt: skip


@pytest.mark.parametrize(
    "settings", [{"method": "pretrained"}, {"method": "retrained"}, {"lexicon": OTHER_LANGUAGE}]
)
def test_each_method_finds_the_words_and_can_be_saved(corpus, settings, tmp_path):
    utterances, root, times = corpus
    fitted = Aligner(**settings).fit(utterances, root)
    alignments = fitted.align(utterances, root)
    assert share_in_place(alignments, utterances, times) > 0.85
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
    assert share_in_place([found], own[:1], {own[0].id: truth}) > 0.9
    assert peak < 150e6
