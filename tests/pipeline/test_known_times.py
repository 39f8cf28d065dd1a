"""Every task at a hop of 5 and of 20 ms, on chords whose times are known exactly.

The one run also covers `test_streams` and `decoder: {units: phones}`.
"""

import json

import numpy as np
import pytest
import soundfile
from helpers import errors, run, table, wav, write
from praatio import textgrid
from scipy.signal import chirp

import phonotrace
from phonotrace.cli import main

RATE = 16_000
HOPS = {"fine": 0.005, "coarse": 0.02}
CHORDS = {"aa": (700, 1200), "iy": (300, 2300), "m": (200, 500), "s": (4500, 6000)}
CLASSES = {"aa": "vowel", "iy": "vowel", "m": "nasal", "s": "fricative"}
WORDS = {"ma": ("m", "aa"), "me": ("m", "iy"), "saw": ("s", "aa"), "see": ("s", "iy")}
SENTENCES = {"train": 4, "test": 1}
TESTED = ["test/ann/0", "test/bob/0"]

each_hop = pytest.mark.parametrize("model", HOPS)


def tolerance(model):
    """Seconds over which a boundary is smeared: half a window, and two hops of deltas."""
    return 0.0125 + 2 * HOPS[model]


def write_sentence(stem, rng, *, misleading):
    """Write audio, a TextGrid and a sensor for each phone, and return the text.

    Misleading sensors show another phone than the one that is heard.
    """
    tiers = {"words": [], "phones": []}
    time = rng.uniform(0.8, 1.2)
    for word in rng.permutation(list(WORDS)).tolist():
        edges = time + np.cumsum([0, *rng.uniform(0.2, 0.3, 2)])
        tiers["words"].append((edges[0], edges[-1], word))
        tiers["phones"] += zip(edges[:-1], edges[1:], WORDS[word], strict=True)
        time = edges[-1] + rng.uniform(0.2, 0.3)
    times = np.arange(round((time + 0.3) * RATE)) / RATE
    signal = 1e-3 * rng.standard_normal(len(times))
    sensors = rng.standard_normal((len(times), len(CHORDS)))
    for start, end, phone in tiers["phones"]:
        inside = (start <= times) & (times < end)
        # The tones glide, because a steady sound at either end may be trimmed as padding.
        for hertz in CHORDS[phone]:
            signal[inside] += 0.1 * chirp(times[inside] - start, hertz, end - start, 1.25 * hertz)
        column = list(CHORDS).index(phone)
        sensors[inside, column ^ 1 if misleading else column] += 1000
    wav(f"{stem}.wav", signal, RATE)
    rows = np.column_stack([times, sensors])[:: RATE // 200]
    np.savetxt(f"{stem}.csv", rows, "%.4f", ",", header="time,a,b,c,d", comments="")
    grid = textgrid.Textgrid()
    for name, intervals in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, intervals, 0, len(times) / RATE))
    grid.save(f"{stem}.TextGrid", "long_textgrid", includeBlankSpaces=True)
    return " ".join(word for _, _, word in tiers["words"])


def at_each_hop(kind):
    return {name: {"kind": kind, "features": {"hop": hop}} for name, hop in HOPS.items()}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chords")
    rng = np.random.default_rng(0)
    manifest = ["path,articulators,speaker,split,text"]
    for split, count in SENTENCES.items():
        for speaker in ("ann", "bob"):
            for number in range(count):
                stem = f"{split}/{speaker}/{number}"
                text = write_sentence(folder / "c" / stem, rng, misleading=split == "test")
                manifest.append(f"{stem}.wav,{stem}.csv,{speaker},{split},{text}")
    write(folder / "c/manifest.csv", "\n".join(manifest))
    shared = {
        "corpus": {"format": "manifest", "path": "c/manifest.csv", "annotations": "c"},
        "split": "given",
        "report": {"examples": 0},
    }
    streams = {
        "streams": ["audio", "articulators"],
        "test_streams": [["audio", "articulators"], ["audio"]],
    }
    decoder = {"weight": 1, "penalty": 0}
    experiments = {
        "words": shared | {"models": at_each_hop("temporal")},
        "streams": shared
        | {
            "models": {
                "audio": {"kind": "minerva2"},
                "both": {"kind": "minerva2", "features": streams},
            }
        },
        "classes": shared | {"task": "phone_classes", "models": at_each_hop("hmm")},
        "continuous": shared
        | {
            "task": "continuous",
            "decoder": decoder | {"units": ["words", "phones"]},
            "models": at_each_hop("hmm"),
        },
    }
    run(folder, experiments)
    return folder


def tier(path, name):
    """Intervals (start, end, label), as praatio reads them."""
    grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=False)
    return [tuple(interval) for interval in grid.getTier(name).entries]


def spoken(work, utterance, name):
    return tier(work / "c" / f"{utterance}.TextGrid", name)


def intervals(rows, label):
    return [(float(row["start"]), float(row["end"]), row[label]) for row in rows]


def assert_same(found, expected, seconds):
    assert [each[2] for each in found] == [each[2] for each in expected]
    np.testing.assert_allclose(
        [each[:2] for each in found], [each[:2] for each in expected], atol=seconds, rtol=0
    )


def exported(work, experiment, model, *options):
    assert main(["export", str(work / "results" / experiment), model, "m.zarr", *options]) == 0
    return phonotrace.load("m.zarr")


@each_hop
@pytest.mark.parametrize("units", ["words", "phones"])
def test_decoded_words_and_phones_have_their_times(work, model, units, here):
    recognizer = exported(work, "continuous", model, "--set", f"units={units}")
    key = (model, json.dumps({"decoder.units": units}))
    (metrics,) = [row for row in table(work, "continuous") if (row["model"], row["params"]) == key]
    rows = [
        row for row in table(work, "continuous", "words") if (row["model"], row["params"]) == key
    ]
    trials = 0
    for utterance in TESTED:
        expected = spoken(work, utterance, units)
        trials += len(expected)
        own = [row for row in rows if row["utterance"] == utterance]
        assert_same(intervals(own, "word"), expected, tolerance(model))
        heard = recognizer.recognize(work / "c" / f"{utterance}.wav")
        assert_same(intervals(heard, "label"), expected, tolerance(model))
    assert (int(metrics["trials"]), int(metrics["errors"])) == (trials, 0)


@each_hop
def test_a_decoded_textgrid_has_the_times(work, model):
    for utterance in TESTED:
        path = work / "results/continuous/textgrids" / model / f"{utterance}.TextGrid"
        grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=False)
        (units,) = grid.tierNames
        assert_same(tier(path, units), spoken(work, utterance, units), tolerance(model))
        duration = soundfile.info(work / "c" / f"{utterance}.wav").duration
        assert grid.maxTimestamp == pytest.approx(duration)


@each_hop
@pytest.mark.parametrize("source", ["textgrid", "table", "export"])
def test_phone_classes_have_their_times(work, model, source, here):
    utterance = TESTED[0]
    if source == "textgrid":
        found = tier(
            work / "results/classes/textgrids" / model / f"{utterance}.TextGrid", "classes"
        )
    elif source == "table":
        rows = table(work, "classes", "events")
        own = [row for row in rows if (row["model"], row["utterance"]) == (model, utterance)]
        found = intervals(own, "class")
    else:
        recognizer = exported(work, "classes", model)
        found = intervals(recognizer.recognize(work / "c" / f"{utterance}.wav"), "label")
    expected = [(a, b, CLASSES[phone]) for a, b, phone in spoken(work, utterance, "phones")]
    assert_same([each for each in found if each[2] != "silence"], expected, tolerance(model))


@each_hop
def test_explain_points_to_the_same_sound_in_the_stored_episode(work, model, here, capsys):
    assert errors(work, "words")[model] == 0
    exported(work, "words", model)
    start, end, word = spoken(work, TESTED[0], "words")[0]
    phones = spoken(work, TESTED[0], "phones")[:2]
    # The file keeps the second of silence before the word, which must count in the times.
    signal, _ = soundfile.read(work / "c" / f"{TESTED[0]}.wav", stop=round(end * RATE))
    wav("word.wav", signal)
    capsys.readouterr()
    assert main(["explain", "m.zarr", "word.wav", "--episodes", "1", "--format", "json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert rows[0]["start"] == pytest.approx(start, abs=tolerance(model))
    assert rows[-1]["end"] == pytest.approx(end, abs=tolerance(model))
    for first, last, phone in phones:
        (row,) = [row for row in rows if row["start"] <= (first + last) / 2 < row["end"]]
        stored = spoken(work, row["path"].removesuffix(".wav"), "phones")
        assert [label for a, b, label in stored if a <= row["time"] < b] == [phone]
        assert row["label"] == word
        assert row["path"].startswith(f"train/{row['speaker']}/")
        assert 0 < row["share"] <= 1


def test_streams_left_out_of_test_streams_are_hidden(work):
    """The test set's sensors mislead. MINERVA2 leaves missing features out of its distances, so
    without the sensors it must answer as a model that never had them."""
    assert errors(work, "streams") == {
        "audio": 0,
        "both ['audio', 'articulators']": 1,
        "both ['audio']": 0,
    }
    echoes = phonotrace.open_experiment(work / "results/streams").table("echoes")
    shares = [f"echo_{word}" for word in WORDS]
    hidden = echoes[echoes["params"] == json.dumps({"features.test_streams": ["audio"]})]
    np.testing.assert_allclose(
        hidden[shares], echoes[echoes["model"] == "audio"][shares], atol=1e-3
    )
