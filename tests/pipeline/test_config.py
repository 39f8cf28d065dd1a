import pytest
from helpers import write

from phonotrace import InputError
from phonotrace.plan.config import load_config
from phonotrace.resources import ROOT

BASE = "experiments:\n  e:\n    corpus: {format: folders, path: c}\n"


def runs(text, encoding="utf-8"):
    return load_config([write("c.yaml", text, encoding)]).experiments["e"]


def test_lists_are_sweeps_and_make_their_product(here):
    made = runs(
        BASE
        + (
            "    noise: [clean, 10]\n    models: {m: {kind: minerva2, power: [29, 29.0, 61], "
            "features: {context: [1, 3]}}}"
        )
    )
    assert len(made) == 8
    assert made[-1].swept == {"features.context": 3, "power": 61, "noise": 10}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_words_stay_words(here, encoding):
    (run,) = runs(
        BASE.replace("c}", "c, include: {label: [yes, no, 010, é]}}").replace("\n", "\r\n"),
        encoding,
    )
    assert run.experiment.corpus.include == {"label": ("yes", "no", "010", "é")}


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("    modles: {}", "did you mean 'models'"),
        (
            "    models: {m: {kind: minerva2, powr: 3}}",
            "models.m.powr: unknown key; did you mean 'power'",
        ),
        ("    models: {m: {kind: minerva}}", "did you mean 'minerva2'"),
        ("    models: {m: {kind: hmm, states: 0}}", "states"),
        ("    features: {normalise: speaker}", "did you mean 'normalize'"),
        ("    task: continuous\n    models: {m: {kind: svm}}", "needs one of temporal, hmm, htm"),
        ("    models: {../m: {kind: hmm}}", "will name a file"),
        ("    corpus: {}", "given twice"),
        ("\tsplit: given", "line 4"),
    ],
)
def test_a_mistake_is_named_with_its_mend(here, more, message):
    with pytest.raises(InputError, match=f"c.yaml.*{message}"):
        runs(BASE + more)


@pytest.mark.parametrize(
    "path",
    [ROOT / "config.yaml", *sorted((ROOT / "data").glob("*.yaml"))],
    ids=lambda path: path.name,
)
def test_shipped_configs_are_valid(path):
    assert all(load_config([path]).experiments.values())


@pytest.mark.parametrize(
    ("more", "key"),
    [
        ("task: phone_classes, models: {minerva2: {weights: nosuch}}", "models.minerva2.weights"),
        ("task: phone_classes, models: {minerva2: {echo_of: sex}}", "models.minerva2.echo_of"),
        ("task: phone_classes, models: {hmm: {adapt: [false, true]}}", "models.hmm.adapt"),
        ("task: phone_classes, models: {temporal: {adapt: true}}", "models.temporal.adapt"),
        ("task: continuous, models: {hmm: {states: 6}}", "models.hmm.states"),
        ("task: continuous, models: {temporal: {reject: 0.5}}", "models.temporal.reject"),
        ("task: continuous, paper: A, models: {hmm: {}}", "paper"),
        ("models: {htm: {separate: true}}", "models.htm.separate"),
        ("models: {htm: {absent: uniform}}", "models.htm.absent"),
        ("models: {htm: {}}, features: {cepstra: 20}", "features.cepstra"),
        ("models: {hmm: {}}, decoder: {grammar: loop}", "decoder"),
        ("models: {hmm: {}}, classes: {vowel: [a]}", "classes"),
        ("task: align, noise: 10", "noise"),
        ("task: align, split: given", "split"),
        ("task: align, features: {hop: 0.005}", "features.hop"),
        ("task: align, aligner: {model: a.zarr, method: flat}", "aligner.method"),
        ("features: {normalize: speaker}", "features.normalize"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(here, more, key):
    with pytest.raises(InputError, match=f"experiments.e.{key}: this would have no effect"):
        runs(f"experiments: {{e: {{corpus: {{format: folders, path: c}}, {more}}}}}")


@pytest.mark.parametrize("key", ["tiers: a", "phones: 39", "speaker: who", "rows: frames"])
def test_another_formats_key_is_refused(here, key):
    with pytest.raises(InputError, match="is for `format: "):
        runs(BASE.replace("c}", f"c, {key}}}"))


def test_a_setting_that_some_run_uses_is_kept(here):
    assert len(runs(BASE + "    features: {cepstra: 20}\n    models: {htm: {}, hmm: {}}")) == 2


def test_a_sweep_may_leave_a_key_unset_and_names_corpora_briefly(here):
    made = runs(
        BASE
        + "    train_on: [[], [{format: folders, path: d}]]\n"
        + "    models: {minerva2: {weights: [null, age]}}"
    )
    assert [run.model.weights for run in made] == [None, "age"] * 2
    assert made[2].swept == {"weights": None, "train_on": [{"format": "folders", "path": "d"}]}


def anchors(level):
    lines = (f"_{n}: &a{n} {level(f'*a{n - 1}')}\n" for n in range(1, 11))
    return "_0: &a0 {power: 3}\n" + "".join(lines) + BASE + "    models: {minerva2: {power: *a10}}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (anchors(lambda alias: f"[{', '.join([alias] * 10)}]"), "expand to more than 100,000"),
        (anchors(lambda alias: f"{{<<: [{', '.join([alias] * 10)}]}}"), "expand to more than"),
        (BASE + "    noise: &a [10, *a]", "line 4: this anchor refers to itself"),
        ("experiments: &a {e: {<<: *a}}", "refers to itself"),
        (BASE + "    noise: " + "[" * 1000 + "]" * 1000, "nested too deeply"),
    ],
    ids=["lists", "merges", "own list", "own mapping", "brackets"],
)
def test_yaml_without_end_is_refused(here, text, message):
    with pytest.raises(InputError, match=message):
        runs(text)


def named(*names):
    entries = "".join(f"  {name}: {{corpus: {{format: folders, path: c}}}}\n" for name in names)
    return list(load_config([write("c.yaml", f"experiments:\n{entries}")]).experiments)


def test_names_may_be_in_any_script_but_not_one_file_on_a_mac(here):
    names = ["हिन्दी", "ภาษาไทยที่", "می\u200cروم", "தமிழ்"]
    assert named(*names) == names
    for twins in (("a", "A"), ("\xe9", "e\u0301")):
        with pytest.raises(InputError, match="one file on macOS"):
            named(*twins)
    with pytest.raises(InputError, match="one file on macOS"):
        runs(BASE + "    models: {m: {kind: hmm}, M: {kind: hmm}}")
