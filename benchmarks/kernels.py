"""The kernels against their peers, on one core."""

import warnings

import kaldi_native_fbank as knf
import librosa
import numpy as np
import soundfile
from timing import CORPORA, best_time, report

from phonotrace import FrontEnd, Minerva2, WordHMM
from phonotrace.models.hmm import chain
from phonotrace.numerics import ragged


def numpy_echo(probes, traces, one_hot, power=29):
    norms, echoes = (traces**2).sum(axis=1), []
    for start in range(0, len(probes), 64):
        block = probes[start : start + 64]
        squared = (block**2).sum(axis=1)[:, None] - 2 * block @ traces.T + norms
        distances = np.sqrt(np.maximum(squared, 0))
        weights = (1 - distances / distances.max(axis=1, keepdims=True)) ** power
        echoes.append(weights @ one_hot / weights.sum(axis=1, keepdims=True))
    return np.concatenate(echoes)


def bare_product(probes, traces, rows, columns):
    out = np.empty((rows, columns), np.float32)
    tiles = [traces[at : at + columns].T.copy() for at in range(0, len(traces), columns)]
    return best_time(
        lambda: [
            np.matmul(probes[at : at + rows], tile, out=out)
            for at in range(0, len(probes), rows)
            for tile in tiles
        ]
    )


def echo(frames, labels):
    traces, classes, probes = frames[:120_000], labels[:120_000], frames[-4096:]
    model = Minerva2(power=29).fit(traces, classes)
    ours = best_time(lambda: model.echo(probes))
    print(f"echo: {len(probes) * len(traces) / ours / 1e6:.0f} million pairs a second")
    one_hot = (classes[:, None] == model.classes_).astype(np.float32)
    report(
        "echo",
        ours,
        "blocked numpy",
        8 * best_time(lambda: numpy_echo(probes[:512], traces, one_hot)),
    )
    shapes = [(128, 1000), (256, 500), (512, 2000), (1024, 4000)]
    report(
        "echo", ours, "bare matrix product", min(bare_product(probes, traces, *s) for s in shapes)
    )
    powers = [3, 7, 11, 19, 29, 41, 61, 101]
    report("one power", ours, "eight powers", best_time(lambda: model.echo_sweep(probes, powers)))


def em_iteration(frames, lengths):
    model = WordHMM(states=3, mixtures=32).fit(frames, np.zeros(len(lengths)), lengths)
    word = chain.Chain(model.mixtures_, model.stays_[0], np.zeros(3))
    batches = chain.in_batches(frames, lengths, model.mixtures_.origin)
    ours = best_time(lambda: word.stepped(batches, 0.01 * frames.var(axis=0)))

    def stock(iterations):
        peer = model.to_hmmlearn(0).set_params(n_iter=iterations, tol=-np.inf)
        with warnings.catch_warnings(action="ignore"):
            peer.fit(frames, lengths)

    # The difference leaves out hmmlearn's k-means start.
    each = (best_time(lambda: stock(4), 2) - best_time(lambda: stock(1), 2)) / 3
    report("EM iteration, 3 × 32", ours, "hmmlearn", each)


def librosa_mfcc(signal, rate):
    width = round(0.025 * rate)
    static = librosa.feature.mfcc(
        y=signal, sr=rate, n_mfcc=13, n_mels=26, htk=True, lifter=22, window="hamming",
        n_fft=1 << width.bit_length(), win_length=width, hop_length=rate // 100,
    )  # fmt: skip
    deltas = [librosa.feature.delta(static, width=5, order=n, mode="nearest") for n in (1, 2)]
    return np.vstack([static, *deltas]).T


def kaldi_mfcc(signal, rate):
    options = knf.MfccOptions()
    options.frame_opts.samp_freq, options.frame_opts.dither = rate, 0
    options.mel_opts.num_bins = 26
    extractor = knf.OnlineMfcc(options)
    extractor.accept_waveform(rate, signal.tolist())
    extractor.input_finished()
    return np.array([extractor.get_frame(i) for i in range(extractor.num_frames_ready)])


def mfcc(name, signals, rate):
    front_end = FrontEnd(sample_rate=rate)
    ours = best_time(lambda: front_end.transform(signals))
    singly = best_time(lambda: [front_end.transform([each]) for each in signals])
    print(f"MFCC, {name}: {sum(map(len, signals)) / rate / ours:.0f} × real time")
    for peer in (librosa_mfcc, kaldi_mfcc):
        theirs = best_time(lambda peer=peer: [peer(each, rate) for each in signals], 2)
        report(f"MFCC, {name}", ours, peer.__name__, theirs)
        report(f"MFCC, {name}, a call each", singly, peer.__name__, theirs)


def main():
    clips = sorted((CORPORA / "fsdd").rglob("*.wav"))
    short = [soundfile.read(path, dtype="float32")[0] for path in clips]
    long = [
        soundfile.read(path, dtype="float32")[0]
        for path in (CORPORA / "librispeech").rglob("*.flac")
    ]
    mfcc("short clips", short, 8000)
    mfcc("long files", long, 16_000)
    frames, lengths = FrontEnd(sample_rate=8000).transform(short)
    digits = np.array([path.name[0] for path in clips])
    echo(frames, np.repeat(digits, lengths))
    em_iteration(frames[ragged.rows_of(lengths, digits == "0")], lengths[digits == "0"])
