"""The first pass, on a toy model in which a frame is the number of the phone that sounds in it."""

import numpy as np
import pytest

from phonotrace import FrontEnd
from phonotrace.alignment import paths
from phonotrace.alignment.result import Alignment
from phonotrace.alignment.words import UNKNOWN, Word

PHONES = ["sil", *"abcdefghijkl"]


class ToyModel:
    front_end = FrontEnd()
    rivals = np.arange(len(PHONES))

    def units(self, left, phone, right, place):
        return [PHONES.index(phone)] * 3

    def stays(self, units):
        return np.full(len(units), 0.7)

    def scores(self, frames, units):
        return frames[:, units].astype(np.float32)


def frames_of(sounds, seed=0, contrast=10.0):
    """Six frames for each letter, or for each space of silence."""
    numbers = np.repeat([0 if each == " " else PHONES.index(each) for each in sounds], 6)
    noise = np.random.default_rng(seed).normal(0, 0.5, (len(numbers), len(PHONES)))
    return contrast * np.eye(len(PHONES))[numbers] + noise


def word(letters):
    return Word(letters, (tuple(letters),))


def tokens_of(text):
    return [((word(each),),) for each in text.split()]


def best_path(tokens, frames):
    return paths.best_paths(ToyModel(), [tokens], frames, np.array([len(frames)]))[0]


def aligned(tokens, frames):
    path = best_path(tokens, frames)
    return Alignment.of(path, path.edges / 6)


@pytest.mark.parametrize(
    ("sounds", "expected"),
    [("abcdeflk", "ab cd ef lk"), ("abcd gheflk", "ab cd gh ef lk"), ("abijlk", "ab ij lk")],
)
def test_the_audio_chooses_the_reading(sounds, expected):
    readings = tuple(tuple(map(word, each.split())) for each in ("cd ef", "cd gh ef", "ij"))
    found = aligned([*tokens_of("ab"), readings, *tokens_of("lk")], frames_of(sounds))
    assert [each.label for each in found.words] == expected.split()
    assert all(sounds[round(start) : round(end)] == label for start, end, label in found.words)


@pytest.mark.parametrize(("chances", "expected"), [((0.9, 0.1), "b"), ((0.1, 0.9), "c")])
def test_probabilities_decide_only_where_the_audio_does_not(chances, expected):
    token = ((Word("w", (("a", "b"), ("a", "c")), log_priors=tuple(np.log(chances))),),)
    unclear = (frames_of("ab") + frames_of("ac")) / 2
    assert aligned([token], unclear).phones[1].label == expected
    assert aligned([token], frames_of("ab")).phones[1].label == "b"


def test_untranscribed_sound_is_marked_and_captures_no_word():
    found = aligned(tokens_of("abc def"), frames_of(" gjhk abc  ghia jklg  def"))
    assert found.words == [(6, 9, "abc"), (22, 25, "def")]
    assert [span[:2] for span in found.untranscribed] == [(1, 5), (11, 20)]


def test_a_comment_takes_its_own_sound_and_an_unknown_word_is_one_phone():
    comment = ((Word("[music]", (("spn",),), "comment"),),)
    unknown = ((Word("unpronounceable", (("spn",),), UNKNOWN),),)
    tokens = [*tokens_of("ab"), comment, *tokens_of("cd"), unknown, *tokens_of("ef")]
    found = aligned(tokens, frames_of("ab" + "        gh" * 5 + "        cdjklef"))
    assert [span[:2] for span in found.phones if span.label == "spn"] == [(10, 52), (62, 65)]
    assert not found.untranscribed


def test_speech_that_fits_poorly_is_not_taken_for_untranscribed():
    frames = frames_of(" abcd efgh ijkabc ", contrast=20)
    # An unused phone beats the right one in all the speech, as with an accent or a poor channel.
    frames[frames[:, 0] < 10, PHONES.index("l")] = 26
    found = aligned(tokens_of("abcd efgh ijkabc"), frames)
    assert [span[:2] for span in found.words] == [(1, 5), (6, 10), (11, 17)]


@pytest.mark.parametrize("unspoken", [0, 8, 40])
def test_a_beam_over_blocks_finds_what_an_exhaustive_search_does(unspoken, monkeypatch):
    rng = np.random.default_rng(unspoken)
    words = ["".join(rng.choice(PHONES[1:], 4, replace=False)) for _ in range(200 + unspoken)]
    spoken = words[:50] + words[50 + unspoken :]
    frames = frames_of(" ".join([*spoken[:120], "lkjihgfedcba" * 3, *spoken[120:]]), contrast=7)
    tokens = tokens_of(" ".join(words))
    pruned = best_path(tokens, frames)
    monkeypatch.setattr(paths, "_EXHAUSTIVE_CELLS", np.inf)
    monkeypatch.setattr(paths, "_FRAMES_PER_BLOCK", len(frames))
    exact = best_path(tokens, frames)
    assert pruned.phones == exact.phones
    assert pruned.edges.tolist() == exact.edges.tolist()
    known = pruned.units >= 0
    literal = frames[known, pruned.units[known]] - frames[known].max(axis=1)
    np.testing.assert_allclose(pruned.fits[known], literal, atol=1e-4)
