"""The aligner's accuracy and speed on real speech, beside pocketsphinx, on one core."""

import random
import re
import tempfile
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from models import sphinx_pass
from pocketsphinx import Decoder
from timing import best_time, report, seconds, utterances_of

from phonotrace import Aligner
from phonotrace.corpora.utterance import Span
from phonotrace.evaluation.boundaries import accuracy, comparable
from phonotrace.features.extraction import with_noise

RATE = 16_000


def read(root, utterance):
    return soundfile.read(root / utterance.path, dtype="float32")[0]


def sphinx_alignment(decoder, path, text):
    """Words and phones; none if it lacks a word or finds no path."""

    def span(entry):
        label = re.sub(r"\(\d+\)$", "", entry.name)
        return Span(entry.start / 100, (entry.start + entry.duration) / 100, label)

    with suppress(RuntimeError):
        decoder.set_align_text(text)
        sphinx_pass(decoder, path)
        decoder.set_alignment()
        sphinx_pass(decoder, path)
        words, phones = [], []
        for word in decoder.get_alignment():
            words.append(span(word))
            phones += map(span, word)
        return words, phones
    return [], []


def within_20_ms(utterances, tiers, delay):
    def earlier(spans):
        return [Span(start - delay, end - delay, label) for start, end, label in spans]

    words, phones = [], []
    for each, (found_words, found_phones) in zip(utterances, tiers, strict=True):
        words.append((each.words, earlier(found_words)))
        phones.append((comparable(each.phones), comparable(earlier(found_phones))))
    onsets = accuracy(phones, "", ends=False)["within_20ms"]
    edges = accuracy(words, "", ends=True)["within_20ms"]
    return f"{onsets:.1%} of phone onsets and {edges:.1%} of word edges"


def boundaries():
    """TIMIT as it is, padded and in noise, by the measures of an `align` experiment."""
    utterances, root = utterances_of("timit", "timit_sample")
    decoder = Decoder(bestpath=False, loglevel="FATAL")
    rng = np.random.default_rng(0)

    def hiss():
        return rng.normal(0, 1e-4, 2 * RATE)

    conditions = {
        "as recorded": (0, lambda signal: signal),
        "between 2 s of zeros": (2, lambda signal: np.pad(signal, 2 * RATE)),
        "between 2 s of faint noise": (2, lambda signal: np.r_[hiss(), signal, hiss()]),
        "in white noise at 10 dB": (0, partial(with_noise, snr=10, rng=rng)),
    }
    for name, (delay, change) in conditions.items():
        with tempfile.TemporaryDirectory() as folder:
            changed = []
            for number, each in enumerate(utterances):
                path = f"{folder}/{number}.wav"
                soundfile.write(path, change(read(root, each)), RATE)
                changed.append(replace(each, path=path, duration=each.duration + 2 * delay))
            ours = Aligner().fit_align(changed)
            theirs = [
                sphinx_alignment(decoder, each.path, " ".join(word.label for word in each.words))
                for each in changed
            ]
        tiers = [(found.words, found.phones) for found in ours]
        print(
            f"TIMIT {name}, within 20 ms: {within_20_ms(utterances, tiers, delay)}, "
            f"{sum(bool(found.flag) for found in ours)} flagged; "
            f"pocketsphinx: {within_20_ms(utterances, theirs, delay)}, "
            f"{sum(not words for words, _ in theirs)} not aligned",
            flush=True,
        )


def voices():
    """Each ARCTIC and LibriSpeech speaker's signals, at one level, and texts."""
    speakers = {}
    for format in ("arctic", "librispeech"):
        utterances, root = utterances_of(format, format)
        for each in utterances:
            signal = read(root, each)
            speakers.setdefault(each.speaker, []).append((0.03 * signal / signal.std(), each.text))
    return list(speakers.values())


def align_signal(signal, text):
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(Path(folder, "a.wav"), signal, RATE)
        return Aligner().align_file(Path(folder, "a.wav"), text)


def untranscribed():
    """Each voice, with turns of each other one that fill 15% of the file."""
    speakers = voices()
    for snr in (None, 10):
        rng = np.random.default_rng(0)
        errors, marked, inserted = [], 0.0, 0.0
        for own in speakers:
            count = np.searchsorted(np.cumsum([len(signal) for signal, _ in own]), 120 * RATE)
            signals, texts = zip(*own[:count], strict=True)
            text = " ".join(texts)
            plain = np.concatenate(signals)
            noise = with_noise(plain, snr, rng) - plain if snr else np.zeros_like(plain)
            alone = align_signal(plain + noise, text).words
            ends = np.cumsum([len(signal) for signal in signals])
            sentences = np.searchsorted(ends / RATE, [(w.start + w.end) / 2 for w in alone])
            for other in filter(lambda other: other is not own, speakers):
                voice = np.concatenate([signal for signal, _ in other])
                voice = voice[: round(len(plain) * 15 / 85)]
                voice = with_noise(voice, snr, rng) if snr else voice
                turns = np.array_split(voice, 7)
                before = np.sort(rng.choice(len(signals), len(turns)))
                sizes = [len(turn) for turn in turns]
                places = np.r_[0, ends][before].repeat(sizes)
                found = align_signal(np.insert(plain + noise, places, voice), text)
                delays = np.cumsum(np.bincount(before, sizes, len(signals))) / RATE
                errors += [
                    abs(word.start - delay - same.start)
                    for word, delay, same in zip(found.words, delays[sentences], alone, strict=True)
                ]
                marked += sum(span.end - span.start for span in found.untranscribed)
                inserted += len(voice) / RATE
        print(
            f"untranscribed turns{' in white noise at 10 dB' if snr else ''}: "
            f"{np.mean(np.array(errors) <= 0.1):.2%} of {len(errors)} word onsets within 100 ms; "
            f"{marked:.0f} s marked for {inserted:.0f} s put in",
            flush=True,
        )


def hour():
    """One recording of four voices with one transcript, training included."""
    signals, texts = zip(*(pair for own in 2 * voices() for pair in own), strict=True)
    count = np.searchsorted(np.cumsum([len(signal) for signal in signals]), 3600 * RATE)
    align_signal(signals[0], texts[0])
    signal = np.concatenate(signals[:count])
    taken = seconds(lambda: align_signal(signal, " ".join(texts[:count])))
    print(f"an hour with one transcript: {len(signal) / RATE / taken:.0f} × real time")


def speed():
    """Short sentences with a fitted aligner, beside pocketsphinx."""
    utterances, root = utterances_of("timit", "timit_sample")
    aligner, decoder = Aligner().fit(utterances, root), Decoder(bestpath=False, loglevel="FATAL")
    texts = [
        " ".join(word.label for word in each.words) for each in aligner.align(utterances, root)
    ]

    def peer():
        for each, text in zip(utterances, texts, strict=True):
            sphinx_alignment(decoder, root / each.path, text)

    ours = best_time(lambda: aligner.align(utterances, root), 2)
    print(f"alignment: {sum(each.duration for each in utterances) / ours:.0f} × real time")
    report("alignment", ours, "pocketsphinx", seconds(peer))


def flags():
    """A tenth of the files get another's text."""
    for format, path in (
        ("timit", "timit_sample"),
        ("sphinx", "an4"),
        ("arctic", "arctic"),
        ("librispeech", "librispeech"),
    ):
        (utterances, root), rng = utterances_of(format, path), random.Random(0)
        texts = sorted({each.text for each in utterances})
        swapped = np.arange(len(utterances)) % 10 == 3
        for each in np.array(utterances)[swapped]:
            each.text = rng.choice([text for text in texts if text != each.text])
        flagged = np.array(
            [
                bool(each.flag or each.failure)
                for each in Aligner(method="pretrained").align(utterances, root)
            ]
        )
        print(
            f"{path}: flagged {flagged[swapped].sum()} of {swapped.sum()} wrong, and "
            f"{flagged[~swapped].sum()} of {(~swapped).sum()} right"
        )


def main():
    for part in (boundaries, untranscribed, flags, speed, hour):
        part()
