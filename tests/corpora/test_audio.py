import numpy as np
import pytest
import soundfile
from helpers import FORMATS, listed, samples, tone, wav, write

from phonotrace import InputError, listening
from phonotrace.corpora import audio


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.ogg", "a.mp3", "a.aiff", "a.nist"])
def test_whole_files_are_read_and_truncated_ones_refused_by_name(here, name):
    path = wav(name, tone(3))
    signal, rate = audio.read(name, 1, 2)
    assert (rate, len(signal)) == (16_000, 16_000)
    assert signal.std() == pytest.approx(tone().std(), rel=0.1)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=name):
        listening.inspected([name])


def test_every_bad_file_is_named_at_once(here):
    wav("empty.wav", np.zeros(0))
    wav("nan.wav", np.r_[tone(), np.nan], subtype="FLOAT")
    write("text.wav", "not audio")
    claims = bytearray(wav("huge.wav").read_bytes())
    claims[40:44] = (2**31).to_bytes(4, "little")
    write("huge.wav", bytes(claims))
    with pytest.raises(InputError) as caught:
        listening.inspected(["empty.wav", "nan.wav", "text.wav", "huge.wav", "absent.wav"])
    for line, cause in zip(
        str(caught.value).split("\n"),
        ["no audio", "NaN", "unreadable", "truncated", "No such file"],
        strict=True,
    ):
        assert cause in line


def test_identical_channels_collapse_and_different_ones_need_choosing(here):
    wav("c/x/same.wav", np.c_[tone(), tone()])
    wav("c/x/other.wav", np.c_[tone(), 0 * tone()])
    found = listed("folders", "c")
    assert found["x/same"].ok
    assert "channel: 1" in found["x/other"].reason
    assert listed("folders", "c", channel=2)["x/other"].ok
    assert not audio.read("c/x/other.wav", channel=2)[0].any()


@samples
def test_sphere_in_every_coding():
    folder = FORMATS / "sphere_from_an4"
    little = audio.read(str(folder / "an251_pcm_le.sph"))[0]
    for name, tolerance in (("pcm_be", 0), ("ulaw", 0.01), ("alaw", 0.01)):
        np.testing.assert_allclose(
            audio.read(str(folder / f"an251_{name}.sph"))[0], little, atol=tolerance
        )
    shortened = str(FORMATS / "sphere_synthetic" / "shorten.sph")
    expected = soundfile.read(
        FORMATS / "sphere_synthetic" / "shorten_expected.wav", dtype="float32", always_2d=True
    )[0]
    assert audio.describe(shortened).samples == len(expected)
    np.testing.assert_array_equal(audio.read(shortened)[0], expected[:, 0])
