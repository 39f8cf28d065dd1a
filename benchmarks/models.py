"""The models through Python, beside their peers, on one core."""

import tempfile

import numpy as np
import soundfile
from dtaidistance import dtw_ndim
from pocketsphinx import Decoder
from timing import CORPORA, best_time, pipeline, report, seconds, utterances_of

import phonotrace
from phonotrace import HTM, FrontEnd, Minerva2, TemporalEcho, listening
from phonotrace.alignment.frame_labels import frame_classes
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
    for part in (temporal, htm, decoding):
        part()
