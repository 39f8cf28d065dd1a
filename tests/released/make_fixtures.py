"""Stores small models and results with a released phonotrace, for the tests of later ones.

Run it with that release's Python: `python make_fixtures.py RELEASE/tests formatN.tar.xz`.
The speech is the synthetic demo's.
"""

import json
import shutil
import sys
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

SPEAKER = {"normalize": "speaker"}
TREE = {"kind": "htm", "levels": [{"points": 8, "groups": 3}], "top": "counting"}
SMALL = {"cepstra": 6, "filters": 12, "deltas": 1}
WORDS = {
    # With fewer positions than dimensions, format 1's adaptation turned on rounding errors.
    "temporal": {"project": False},
    "minerva2": {},
    "hmm": {"mixtures": 1, "margins": True, "adapt": True},
    "projected": {"kind": "temporal", "features": {"normalize": "none"}},
    "htm": TREE,
    "knn": {},
    "gmm": {},
    "svm": {},
}


def build_aligner(helpers, target):
    """One of its words has the user's own stress, and the rest are the dictionary's."""
    import phonotrace
    from phonotrace.alignment.lexicon import Lexicon

    aligner = phonotrace.Aligner(method="retrained", lexicon=Lexicon({"K": [("K", "EY1")]}))
    aligner.fit(list(helpers.listed("transcripts", "s/train").values()), "s/train")
    phonotrace.save(aligner, target / "models/aligner.zarr")
    clip = target / "audio/sentences/0.wav"
    return aligner.align_file(clip, clip.with_suffix(".txt").read_text()).phones


def build(helpers, target):
    import phonotrace

    words = helpers.word_corpus("c", "AB")
    helpers.sentence_corpus("s", "BKMSU")
    sentences = {
        "corpus": {"format": "transcripts", "path": "s/train"},
        "features": SMALL | SPEAKER,
        "aligner": {"method": "flat"},
        "split": {"test": {"speaker": "f1"}},
    }
    decoder = {"weight": 1.2, "penalty": 2}
    helpers.run(
        ".",
        {
            "words": {"corpus": words, "features": SMALL | SPEAKER, "models": WORDS},
            "classes": sentences | {"task": "phone_classes", "models": {"classes": TREE}},
            "continuous": sentences
            | {
                "task": "continuous",
                "decoder": decoder,
                "models": {"continuous": {"kind": "hmm", "mixtures": 1, "adapt": True}},
            },
        },
    )
    for folder, files in (("words", "c/audio/f1"), ("sentences", "s/test/f1")):
        shutil.copytree(files, target / "audio" / folder)
    expected = {}
    for name in [*WORDS, "classes", "continuous"]:
        path = target / "models" / f"{name}.zarr"
        helpers.command(".", "export", f"results/{'words' if name in WORDS else name}", name, path)
        with chdir(target):
            files = sorted(Path("audio", "words" if name in WORDS else "sentences").glob("*.wav"))
            model = phonotrace.load(path)
            expected[name] = [model.recognize(*files, one_speaker=one) for one in (False, True)]
    expected["aligner"] = build_aligner(helpers, target)
    shutil.copytree("results/words", target / "results", ignore=shutil.ignore_patterns("models"))
    for path in [target / "results/report.html", *target.glob("results/figures/*")]:
        path.unlink()
    (target / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    sys.path.insert(0, str(Path(sys.argv[1]).resolve()))
    import helpers

    with tarfile.open(sys.argv[2], "w:xz") as archive, tempfile.TemporaryDirectory() as scratch:
        with chdir(scratch):
            build(helpers, Path(scratch, "stored"))
        archive.add(Path(scratch, "stored"), ".")
