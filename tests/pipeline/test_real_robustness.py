"""Models made by `init`, `run` and `export` on 240 FSDD clips, given recordings as they come.

Run this file to print the figures for each speaker in turn, and their totals.
"""

import shutil
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[1]))

from helpers import CORPORA, command, real, wav

import phonotrace

pytestmark = real
RATE, TAKES = 8000, 20
SPEAKERS = ["george", "jackson", "lucas", "nicolas", "theo", "yweweler"]
MODELS = ["temporal", "hmm", "minerva2"]
DIGITS = np.arange(10).repeat(TAKES).astype(str)


def padded(level, longest):
    def alter(signal, rng):
        ends = [level * rng.standard_normal(rng.integers(longest * RATE)) for _ in range(2)]
        return np.r_[ends[0], signal, ends[1]]

    return alter


CHANGES = {
    "as recorded": lambda signal, _: signal,
    "26 dB quieter": lambda signal, _: signal / 20,
    "up to 1 s of zeros": padded(0, 1),
    "up to 1 s of hiss at -60 dB": padded(1e-3, 1),
    "up to 0.2 s of hiss at -60 dB": padded(1e-3, 0.2),
}


class Trial:
    """Trains on six takes of four speakers, and tests on twenty takes of another."""

    def __init__(self, folder, speaker):
        self.folder, self.speaker = Path(folder), speaker
        others = [each for each in SPEAKERS if each != speaker][:4]
        (self.folder / "digits").mkdir()
        for name in map("{0[0]}_{0[1]}_{0[2]}.wav".format, product(range(10), others, range(2, 8))):
            shutil.copy(CORPORA / "fsdd/recordings" / name, self.folder / "digits")
        command(folder, "init", "digits")
        command(folder, "run", "--quiet", "all")
        for name in MODELS:
            command(folder, "export", "results/digits", name, f"{name}.zarr")
        self.models = {name: phonotrace.load(self.folder / f"{name}.zarr") for name in MODELS}
        self.files = {change: self._written(change) for change in CHANGES}

    def _written(self, change):
        rng, files = np.random.default_rng(0), []
        for digit, take in product(range(10), range(TAKES)):
            name = f"{digit}_{self.speaker}_{take}.wav"
            signal = CHANGES[change](soundfile.read(CORPORA / "fsdd/recordings" / name)[0], rng)
            files.append(wav(self.folder / change / name, signal, RATE, subtype="PCM_16"))
        return files

    def error(self, model, change, together):
        """With the files given `together` at a time, as one speaker's."""
        files, recognize = self.files[change], self.models[model].recognize
        rows = recognize(*files) if together == 1 else []
        for first in range(len(rows), len(files), together):
            rows += recognize(*files[first : first + together], one_speaker=True)
        return np.mean([row["label"] for row in rows] != DIGITS)

    def other_sounds(self):
        rng, times = np.random.default_rng(0), np.arange(5 * RATE) / RATE
        steady = [np.zeros(len(times)), *(0.2 * np.sin(2 * np.pi * f * times) for f in (200, 1000))]
        steady += [level * rng.standard_normal(len(times)) for level in (0.1, 0.003)]
        sounds = [each[: round(seconds * RATE)] for each in steady for seconds in (0.4, 1, 5)]
        sentences = sorted(CORPORA.glob("arctic/**/*.flac"))[:20]
        sounds += [soxr.resample(*soundfile.read(path), RATE) for path in sentences]
        sounds.append(
            np.concatenate([soundfile.read(f)[0] for f in self.files["as recorded"][::4]])
        )
        return [wav(self.folder / f"other/{n}.wav", each, RATE) for n, each in enumerate(sounds)]


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    return Trial(tmp_path_factory.mktemp("digits"), "theo")


@pytest.mark.parametrize("model", MODELS[:2])
@pytest.mark.parametrize("together", [1, 10 * TAKES])
def test_gain_and_padding_cost_at_most_two_points(trial, model, together):
    usual, *changed = (trial.error(model, change, together) for change in CHANGES)
    assert usual < 0.1
    assert max(changed) <= usual + 0.0201


@pytest.mark.parametrize("model", MODELS)
def test_one_word_is_no_worse_than_no_speaker(trial, model):
    assert trial.error(model, "as recorded", TAKES) <= trial.error(model, "as recorded", 1) + 0.0201


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("one_speaker", [False, True])
def test_other_sounds_get_little_confidence(trial, model, one_speaker):
    rows = trial.models[model].recognize(*trial.other_sounds(), one_speaker=one_speaker)
    assert max(row["confidence"] for row in rows) < 0.5


if __name__ == "__main__":
    cases = [*product(CHANGES, (1, 10 * TAKES)), ("as recorded", TAKES)]
    errors = []
    for who in SPEAKERS:
        with tempfile.TemporaryDirectory() as scratch:
            own = Trial(scratch, who)
            errors.append([[own.error(model, *case) for model in MODELS] for case in cases])
            sounds = own.other_sounds()
            sure = [row["confidence"] for m in own.models.values() for row in m.recognize(*sounds)]
            print(f"{who}: the greatest confidence in another sound is {max(sure)}")
    print("percent error of", *MODELS, "over all the speakers, and then for each")
    for case, table in zip(cases, 100 * np.swapaxes(errors, 0, 1), strict=True):
        print(*case, table.mean(axis=0).round(1), *table.round(1))
