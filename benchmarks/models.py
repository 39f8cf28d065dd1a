"""The models through Python, beside their peers, on one core."""

import random
import re
import tempfile
from contextlib import suppress

import numpy as np
import soundfile
from dtaidistance import dtw_ndim
from pocketsphinx import Decoder
from timing import CORPORA, best_time, pipeline, report, seconds, utterances_of

import phonotrace
from phonotrace import HTM, Aligner, FrontEnd, Minerva2, TemporalEcho, listening
from phonotrace.alignment.frame_labels import frame_classes
from phonotrace.corpora.utterance import Span
from phonotrace.evaluation.boundaries import accuracy, comparable
from phonotrace.features import clock
from phonotrace.numerics import ragged


def temporal():
    utterances, root = utterances_of("fsdd", "fsdd")
    tokens = ragged.split(*listening.frames_of(FrontEnd(sample_rate=8000), utterances, root))
    (train, labels, known), (test, _, speakers) = (
        zip(
            *(
                (x, u.label, u.speaker)
                for x, u in zip(tokens, utterances, strict=True)
                if u.columns["split"] == side
            ),
            strict=True,
        )
        for side in ("train", "test")
    )
    bag, model = Minerva2().fit(train, labels), TemporalEcho().fit(train, labels, speakers=known)
    ours = best_time(lambda: model.predict(test, speakers=speakers))
    report("temporal scoring, adapted", ours, "bag of frames", best_time(lambda: bag.predict(test)))
    stored, probes = (
        [each.astype(float) for each in train],
        [each.astype(float) for each in test[::30]],
    )
    nearest = 30 * seconds(
        lambda: [[dtw_ndim.distance_fast(a, b, use_pruning=True) for b in stored] for a in probes]
    )
    fitting = seconds(lambda: TemporalEcho().fit(train, labels, speakers=known))
    report(
        "temporal, fitting and classifying",
        fitting + ours,
        "dtaidistance (from a thirtieth of the probes)",
        nearest,
    )


def htm():
    utterances, root = utterances_of("timit", "timit_sample")
    frames, lengths = listening.frames_of(FrontEnd(kind="log_mel"), utterances, root)
    labels = np.concatenate(
        [
            frame_classes(u, clock.centres(np.arange(n), 0.01), None)
            for u, n in zip(utterances, lengths, strict=True)
        ]
    )
    for top in ("readout", "counting"):
        model = HTM(top=top)
        training = best_time(lambda model=model: model.fit_frames(frames, labels, lengths), 2)
        inference = best_time(lambda model=model: model.frame_scores(frames, lengths))
        print(
            f"HTM, {top}: training {len(frames) / 100 / training:.0f} ×, inference "
            f"{len(frames) / 100 / inference:.0f} × real time"
        )


def sphinx_pass(decoder, path):
    decoder.reinit_feat()
    decoder.start_utt()
    decoder.process_raw(soundfile.read(path, dtype="int16")[0].tobytes(), full_utt=True)
    decoder.end_utt()


def alignment():
    utterances, root = utterances_of("timit", "timit_sample")
    aligner, decoder = Aligner().fit(utterances, root), Decoder(bestpath=False, loglevel="FATAL")
    texts = [
        " ".join(word.label for word in each.words) for each in aligner.align(utterances, root)
    ]

    def peer():
        for each, text in zip(utterances, texts, strict=True):
            decoder.set_align_text(text)
            sphinx_pass(decoder, root / each.path)
            decoder.set_alignment()
            sphinx_pass(decoder, root / each.path)

    ours = best_time(lambda: aligner.align(utterances, root), 2)
    print(f"alignment: {sum(each.duration for each in utterances) / ours:.0f} × real time")
    report("alignment", ours, "pocketsphinx", seconds(peer))


def boundaries():
    """pocketsphinx's own alignments of TIMIT, by the measures of an `align` experiment."""
    utterances, root = utterances_of("timit", "timit_sample")
    decoder, words, phones = Decoder(bestpath=False, loglevel="FATAL"), [], []

    def span(entry):
        label = re.sub(r"\(\d+\)$", "", entry.name)
        return Span(entry.start / 100, (entry.start + entry.duration) / 100, label)

    for each in utterances:
        found_words, found_phones = [], []
        # A sentence that it cannot align, for want of a word or of a path, counts as missed.
        with suppress(RuntimeError):
            decoder.set_align_text(" ".join(word.label for word in each.words))
            sphinx_pass(decoder, root / each.path)
            decoder.set_alignment()
            sphinx_pass(decoder, root / each.path)
            for word in decoder.get_alignment():
                found_words.append(span(word))
                found_phones += [span(phone) for phone in word]
        words.append((each.words, found_words))
        phones.append((comparable(each.phones), comparable(found_phones)))
    onsets, edges = accuracy(phones, "", ends=False), accuracy(words, "", ends=True)
    print(
        f"pocketsphinx, within 20 ms: {onsets['within_20ms']:.1%} of phone onsets and "
        f"{edges['within_20ms']:.1%} of word edges; "
        f"{sum(not found for _, found in words)} sentences not aligned"
    )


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


def decoding():
    utterances, root = utterances_of("sphinx", "an4")
    paths = [root / each.path for each in utterances if each.columns["split"] == "test"]
    duration = sum(soundfile.info(path).duration for path in paths)
    words = {word.lower() for each in utterances for word in each.text.split()}
    decoder = Decoder(lm=None, bestpath=False, loglevel="FATAL")
    decoder.add_jsgf_string(
        "loop",
        f"#JSGF V1.0; grammar g; public <s> = ({' | '.join(filter(decoder.lookup_word, words))})+;",
    )
    decoder.activate_search("loop")
    theirs = seconds(lambda: [sphinx_pass(decoder, path) for path in paths])
    with tempfile.TemporaryDirectory() as folder:
        models = {"hmm": {"mixtures": 8, "project": True}, "temporal": {}, "htm": {}}
        pipeline(
            folder,
            {
                "task": "continuous",
                "corpus": {"format": "sphinx", "path": str(CORPORA / "an4")},
                "decoder": {"weight": 1.2, "penalty": 2},
                "models": models,
            },
        )
        for name in models:
            recognizer = phonotrace.load(f"{folder}/results/e/models/{name}/fold-test.zarr")
            ours = best_time(lambda recognizer=recognizer: recognizer.recognize(*paths), 2)
            report(
                f"decoding, {name}, {duration / ours:.0f} × real time",
                ours,
                "pocketsphinx with a word loop",
                theirs,
            )


def main():
    for part in (temporal, htm, alignment, boundaries, flags, decoding):
        part()
