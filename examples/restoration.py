"""Phoneme restoration: noise replaces one sound of a word. Does the lexicon bring it back?

Every phone of every test token is masked in turn, in the synthetic letters that ship with
phonotrace. A, E, I and O are not masked, because they have no other phone to restore from.
"""

import csv
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import soundfile

from phonotrace import HTM, Aligner, FrontEnd
from phonotrace.resources import locate

RATE = 12_500
LETTERS = {
    "A": "EY", "B": "B IY", "C": "S IY", "D": "D IY", "E": "IY", "F": "EH F", "G": "JH IY",
    "H": "EY CH", "I": "AY", "J": "JH EY", "K": "K EY", "L": "EH L", "M": "EH M", "N": "EH N",
    "O": "OW", "P": "P IY", "Q": "K Y UW", "R": "AA R", "S": "EH S", "T": "T IY", "U": "Y UW",
    "V": "V IY", "W": "D AH B AH L Y UW", "X": "EH K S", "Y": "W AY", "Z": "Z IY",
}  # fmt: skip


@cache
def recording(name):
    return soundfile.read(locate(f"bundled:demo/{name}"), dtype="float32")[0]


def tokens(split):
    """The signals and letters of the `train` or `test` set."""
    with locate("bundled:demo/letters.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == split]
    signals = []
    for row in rows:
        first = round(float(row["start"]) * RATE)
        last = round(float(row["end"]) * RATE)
        signals.append(recording(row["path"])[first:last])
    return signals, [row["label"] for row in rows]


def phone_times(aligner, signal, letter):
    """Each phone's start and end in seconds. They come from the aligner, not the model on trial."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "token.wav")
        soundfile.write(path, signal, RATE, subtype="FLOAT")
        return [(phone.start, phone.end) for phone in aligner.align_file(path, letter).phones]


def masked(signal, start, end, rng):
    """The signal with a stretch replaced by white noise, 6 dB above the token's mean power."""
    result = signal.copy()
    stretch = result[round(start * RATE) : round(end * RATE)]
    stretch[:] = 2 * signal.std() * rng.standard_normal(len(stretch))
    return result


def restoration():
    """A row for each masked phone and direction: the phone's mean `belief` under the noise, and
    whether it is the `winner` among all phones there."""
    front_end = FrontEnd(kind="log_mel", sample_rate=RATE)
    signals, letters = tokens("train")
    frames, lengths = front_end.transform(signals)
    model = HTM(calibrate=None).fit(frames, letters, lengths, pronunciations=LETTERS)
    aligner = Aligner(method="pretrained")
    rng = np.random.default_rng(0)
    rows = []
    for signal, letter in zip(*tokens("test"), strict=True):
        phones = LETTERS[letter].split()
        if len(phones) == 1:
            continue
        for phone, (start, end) in zip(phones, phone_times(aligner, signal, letter), strict=True):
            frames, _ = front_end.transform([masked(signal, start, end, rng)])
            feedback = model.feedback(frames)
            under_noise = slice(round(start / front_end.hop), round(end / front_end.hop))
            for direction in ("bottom_up", "top_down"):
                beliefs = getattr(feedback, direction).phones
                means = {name: belief[under_noise].mean() for name, belief in beliefs.items()}
                rows.append((direction, letter, means[phone], max(means, key=means.get) == phone))
    return pd.DataFrame(rows, columns=["direction", "letter", "belief", "winner"])


if __name__ == "__main__":
    trials = restoration()
    print(f"{len(trials) // 2} masked phones")
    print(trials.groupby("direction")[["belief", "winner"]].mean().round(3))
    print(trials.pivot_table("winner", "letter", "direction").round(2))
