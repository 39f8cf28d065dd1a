"""Synthesise the demo corpus beside this file. Needs espeak-ng and flite.

Like TI-ALPHA it has the 26 letters at 12,500 Hz, with a training and a test session for each
voice. Every take has its own speed, pitch, vocal-tract length, spectral tilt and noise.
"""

import csv
import string
import subprocess
import tempfile
from pathlib import Path

import librosa
import numpy as np
import soundfile
from scipy.signal import lfilter

RATE = 12_500
# Quiet enough for FLAC to keep the corpus under 5 MB.
LEVEL = 0.004
TAKES = {"train": 3, "test": 2}
VOICES = {
    "f1": "flite slt", "f2": "espeak en-us+f2", "f3": "espeak en-us+f4", "m1": "flite awb",
    "m2": "flite rms", "m3": "flite kal16", "m4": "espeak en-us+m3", "m5": "espeak en-us+klatt",
}  # fmt: skip


def speak(voice: str, letter: str, rng: np.random.Generator) -> np.ndarray:
    engine, name = voice.split()
    speed, pitch = rng.uniform(0.85, 1.25), rng.uniform(-1, 1)
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        if engine == "flite":
            options = [
                "--setf",
                f"duration_stretch={1 / speed}",
                "--setf",
                f"f0_shift={1 + pitch / 6}",
            ]
            command = ["flite", "-voice", name, *options, "-o", file.name]
            command += ["-p", "pau ey pau"] if letter == "A" else ["-t", letter]
        else:
            options = ["-s", str(round(175 * speed)), "-p", str(round(50 + 20 * pitch))]
            command = ["espeak-ng", "-v", name, *options, "-w", file.name, f"{letter}."]
        subprocess.run(command, check=True)
        signal, rate = soundfile.read(file.name)
    return librosa.resample(signal, orig_sr=rate * rng.uniform(0.93, 1.07), target_sr=RATE)


def take(voice: str, letter: str, rng: np.random.Generator) -> np.ndarray:
    word, _ = librosa.effects.trim(
        speak(voice, letter, rng), top_db=40, frame_length=256, hop_length=64
    )
    word = lfilter([1, rng.uniform(-0.5, 0.5)], [1], word)
    clip = np.pad(word / word.std(), rng.integers(RATE // 50, RATE // 12, size=2))
    clip = np.pad(clip, (0, -len(clip) % (RATE // 100)))
    noise = lfilter([1], [1, -0.8], rng.standard_normal(len(clip)))
    return LEVEL * (clip + noise / noise.std() * 10 ** (-rng.uniform(12, 28) / 20))


def main() -> None:
    folder, rng = Path(__file__).parent, np.random.default_rng(0)
    with (folder / "letters.csv").open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["path", "start", "end", "label", "speaker", "sex", "split"])
        for speaker, voice in VOICES.items():
            for session, takes in TAKES.items():
                path, letters = f"{speaker}_{session}.flac", string.ascii_uppercase * takes
                clips = [take(voice, letter, rng) for letter in letters]
                soundfile.write(folder / path, np.concatenate(clips), RATE, compression_level=1)
                edges = np.cumsum([0, *map(len, clips)]) / RATE
                for letter, start, end in zip(letters, edges, edges[1:], strict=False):
                    table.writerow(
                        [path, f"{start:.2f}", f"{end:.2f}", letter, speaker, speaker[0], session]
                    )


if __name__ == "__main__":
    main()
