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
