"""Phoneme restoration: noise replaces one sound of a word, and the lexicon brings it back.

It uses the synthetic letters that ship with phonotrace.
"""

import csv

import numpy as np
import soundfile

from phonotrace import HTM, FrontEnd
from phonotrace.resources import locate

WORDS = {"C": "S IY", "K": "K EY", "W": "D AH B AH L Y UW", "M": "EH M", "Q": "K Y UW"}


def restoration(word="W", phone="B"):
    """The phone's peak belief in the masked stretch, bottom-up and top-down, for each test
    token in which the phone is heard before masking."""
    with locate("bundled:demo/letters.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["label"] in WORDS]
    for row in rows:
        signal, rate = soundfile.read(locate(f"bundled:demo/{row['path']}"), dtype="float32")
        row["signal"] = signal[round(float(row["start"]) * rate) : round(float(row["end"]) * rate)]
    front_end, train = (
        FrontEnd(kind="log_mel", sample_rate=rate),
        [r for r in rows if r["split"] == "train"],
    )
    frames, lengths = front_end.transform([row["signal"] for row in train])
    model = HTM().fit(frames, [row["label"] for row in train], lengths, pronunciations=WORDS)
    rng, beliefs = np.random.default_rng(0), []
    for signal in (r["signal"].copy() for r in rows if r["split"] == "test" and r["label"] == word):
        heard = model.feedback(front_end.transform([signal])[0]).top_down.phones[phone] > 0.5
        if not heard.any():
            continue
        first, last = np.flatnonzero(heard)[[0, -1]] + [-1, 2]
        masked = signal[round(first * front_end.hop * rate) : round(last * front_end.hop * rate)]
        masked[:] = 2 * signal.std() * rng.standard_normal(len(masked))
        feedback = model.feedback(front_end.transform([signal])[0])
        beliefs.append(
            [
                each.phones[phone][first:last].max()
                for each in (feedback.bottom_up, feedback.top_down)
            ]
        )
    return np.array(beliefs)


if __name__ == "__main__":
    upward, downward = restoration().mean(axis=0)
    print(f"belief in the masked B of 'W': {upward:.2f} bottom-up, {downward:.2f} top-down")
