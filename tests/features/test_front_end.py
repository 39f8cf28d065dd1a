import kaldi_native_fbank as kaldi
import librosa
import numpy as np
import pytest
import scipy.fft
import scipy.linalg
from helpers import DEMO_RATE, demo_tokens, listed, tone, wav, write
from hypothesis import given
from hypothesis import strategies as st

from phonotrace import FrontEnd, InputError, listening
from phonotrace.features import cepstra
from phonotrace.features.articulators import on_frames
from phonotrace.features.extraction import with_noise
from phonotrace.features.frontend import resample
from phonotrace.features.moments import token_moments
from phonotrace.features.view import View

KINDS = ["mfcc", "plp", "log_mel", "log_spectrum"]
SPEECH = np.concatenate([row["signal"] for row in demo_tokens()[:4]])


def regression(frames):
    padded = np.pad(frames, ((2, 2), (0, 0)), "edge")
    return (padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])) / 10


def file_frames(path, **settings):
    utterances = listening.inspected([path])
    return listening.frames_of(FrontEnd(sample_rate=utterances[0].rate, **settings), utterances)[0]


@pytest.mark.parametrize("rate", [8000, 16_000])
def test_mfccs_are_the_htk_recipe_written_out(rate):
    width, hop = rate // 40, rate // 100
    ours = FrontEnd(sample_rate=rate).transform([SPEECH])[0]
    starts = np.arange(2, len(ours) - 2) * hop + hop // 2 - width // 2
    windows = 32768.0 * SPEECH[starts[:, None] + np.arange(width)]
    windows -= windows.mean(axis=1, keepdims=True)
    windows -= 0.97 * np.hstack([windows[:, :1], windows[:, :-1]])
    size = 1 << width.bit_length()
    bank = librosa.filters.mel(sr=rate, n_fft=size, n_mels=26, htk=True, norm=None)
    logs = np.log(np.abs(np.fft.rfft(windows * np.hamming(width), size)) ** 2 @ bank.T)
    static = scipy.fft.dct(logs, norm="ortho")[:, :13] * (
        1 + 11 * np.sin(np.pi * np.arange(13) / 22)
    )
    np.testing.assert_allclose(ours[2:-2, :13], static, atol=0.02)
    np.testing.assert_allclose(ours[:, 13:26], regression(ours[:, :13]), atol=1e-3)
    np.testing.assert_allclose(ours[:, 26:], regression(ours[:, 13:26]), atol=1e-3)


def test_mfccs_agree_with_kaldis():
    options = kaldi.MfccOptions()
    options.frame_opts.dither, options.frame_opts.snip_edges, options.frame_opts.window_type = (
        0,
        False,
        "hamming",
    )
    options.mel_opts.num_bins, options.mel_opts.low_freq, options.use_energy = 26, 0, False
    peer = kaldi.OnlineMfcc(options)
    peer.accept_waveform(16_000, (32768 * SPEECH).tolist())
    peer.input_finished()
    theirs = np.array([peer.get_frame(i) for i in range(peer.num_frames_ready)])
    # Kaldi's triangles are straight in mel, and librosa's in Hz.
    np.testing.assert_allclose(FrontEnd(deltas=0).transform([SPEECH])[0], theirs, atol=0.6)


def test_plp_is_the_cepstrum_of_the_all_pole_fit():
    energies, centres = np.random.default_rng(0).random((1, 26)) + 0.1, np.linspace(100, 7000, 26)
    square = centres**2
    loudness = np.cbrt(
        energies[0] * (square / (square + 1.6e5)) ** 2 * (square + 1.44e6) / (square + 9.61e6)
    )
    lags = np.fft.irfft(np.r_[loudness[0], loudness, loudness[-1]])[:13]
    poles = np.r_[1, -scipy.linalg.solve_toeplitz(lags[:-1], lags[1:])]
    exact = np.fft.irfft(-np.log(np.abs(np.fft.rfft(poles, 4096)) ** 2))[1:13]
    np.testing.assert_allclose(
        (cepstra.perceptual_cepstra(energies, centres, 13)[0] / cepstra.lifter(13))[1:],
        exact,
        atol=1e-4,
    )


@given(st.sampled_from(KINDS), st.integers(1, 1500), st.booleans(), st.sampled_from([0.0, 1.0]))
def test_any_length_and_digital_silence_give_finite_frames(kind, samples, denoise, gain):
    frames, lengths = FrontEnd(kind=kind, denoise=denoise).transform([gain * SPEECH[:samples]])
    assert np.isfinite(frames).all()
    assert abs(lengths[0] - samples / 160) < 1


def test_deltas_do_not_cross_signals():
    together, lengths = FrontEnd().transform([SPEECH[:1120], tone()])
    np.testing.assert_allclose(
        together[: lengths[0]], FrontEnd().transform([SPEECH[:1120]])[0], atol=1e-4
    )


def test_stereo_arrays_are_refused():
    with pytest.raises(InputError, match="one channel"):
        FrontEnd().transform([np.zeros((800, 2))])


def test_segments_are_cut_from_the_whole_recordings_frames(here):
    path = wav("long.wav", np.tile(SPEECH, 70)[: 70 * DEMO_RATE], DEMO_RATE, subtype="FLOAT")
    write("list.csv", "path,speaker,label,start,end\nlong.wav,s,a,59.8,60.3\nlong.wav,s,b,1,1.07\n")
    whole = FrontEnd(sample_rate=DEMO_RATE).transform([np.tile(SPEECH, 70)[: 70 * DEMO_RATE]])[0]
    frames, lengths = listening.frames_of(
        FrontEnd(sample_rate=DEMO_RATE), list(listed("manifest", "list.csv").values())
    )
    assert lengths.tolist() == [50, 7]
    np.testing.assert_allclose(frames, whole[np.r_[5980:6030, 100:107]], atol=1e-3)
    np.testing.assert_allclose(file_frames(path), whole, atol=1e-3)


def test_sample_formats_give_equal_features(here):
    signal = np.round(tone() * 32768) / 32768
    first, *others = (
        file_frames(wav(f"{each}.wav", signal, subtype=each))
        for each in ("FLOAT", "PCM_24", "PCM_16")
    )
    for each in others:
        np.testing.assert_array_equal(each, first)


def test_a_click_ten_minutes_in_is_at_its_frame(here):
    signal = np.zeros(22_050 * 601, np.float32)
    signal[round(600.005 * 22_050)] = 0.9
    assert file_frames(wav("click.wav", signal, 22_050), deltas=0)[:, 0].argmax() == 60_000


def test_noise_has_its_ratio_and_denoising_lowers_it():
    noisy = with_noise(SPEECH, 10, np.random.default_rng(0))
    assert 10 * np.log10(SPEECH.var() / (noisy - SPEECH).var()) == pytest.approx(10, abs=0.2)
    clean, plain, cleaned = (
        FrontEnd(kind="log_mel", denoise=on).transform([signal])[0]
        for signal, on in ((SPEECH, False), (noisy, False), (noisy, True))
    )
    assert np.abs(cleaned - clean)[:, :26].mean() < 0.8 * np.abs(plain - clean)[:, :26].mean()


def test_normalisations():
    rng, lengths = np.random.default_rng(0), np.array([9000, 9000, 3])
    frames = (rng.standard_normal((18_003, 2)) * 2 + np.repeat([0, 6, 9], lengths)[:, None]).astype(
        np.float32
    )

    def means(normalize):
        view = View(normalize=normalize).fit(token_moments(frames, lengths)[:1])
        return [
            each.mean()
            for each in np.split(
                view.transform(frames, lengths, np.array(list("abc"))), [9000, 18_000]
            )
        ]

    np.testing.assert_allclose(means("none")[:2], [0, 6], atol=0.05)
    np.testing.assert_allclose(means("global")[:2], [0, 3], atol=0.05)
    np.testing.assert_allclose(means("utterance"), 0, atol=1e-3)
    np.testing.assert_allclose(means("speaker")[:2], 0, atol=0.05)


def test_context_and_position():
    frames, lengths = np.arange(5, dtype=np.float32)[:, None], np.array([3, 2])
    seen = (
        View(context=3, position=True)
        .fit(token_moments(frames, lengths))
        .transform(frames, lengths)
    )
    assert seen[:, :3].tolist() == [[0, 0, 1], [0, 1, 2], [1, 2, 2], [3, 3, 4], [3, 4, 4]]
    assert np.sign(seen[:, 3]).tolist() == [-1, 0, 1, -1, 1]


def test_tracks_are_bridged_masked_and_filtered():
    times = np.arange(1000) / 500
    positions = (times + 0.2 * np.sin(2 * np.pi * 100 * times))[:, None]
    positions[200:205] = positions[500:700] = np.nan
    centres = np.array([0.25, 0.405, 1.2, 1.7, 3.0])
    np.testing.assert_allclose(
        on_frames(times, positions, centres, gap=0.05, cutoff=20)[:, 0],
        [0.25, 0.405, np.nan, 1.7, np.nan],
        atol=0.06,
    )


@pytest.mark.parametrize(("rate", "target"), [(44_100, 16_000), (12_500, 16_000), (22_050, 8000)])
def test_resampling_is_librosas(rate, target):
    np.testing.assert_array_equal(
        resample(SPEECH, rate, target), librosa.resample(SPEECH, orig_sr=rate, target_sr=target)
    )
