"""The paper's figures are quoted only beside the paper's settings."""

import json

import pytest

from phonotrace.corpora.splits import Fold
from phonotrace.corpora.utterance import Utterance
from phonotrace.evaluation import paper
from phonotrace.models.episodic.settings import EchoSettings
from phonotrace.models.hmm.settings import HMMSettings
from phonotrace.plan.schema import FeatureSettings


def quoted(kind, model, features):
    settings = EchoSettings(**model) if kind == "minerva2" else HMMSettings(mixtures=1, **model)
    features = {"padding": "keep", "level": False} | features
    stored = json.loads(json.dumps([settings.as_dict(), FeatureSettings(**features).as_dict()]))
    return paper.error_rate("multi_speaker", kind, *stored)


def test_the_papers_settings():
    assert quoted("minerva2", {"echo_of": ("sex",), "seed": 3}, {}) == pytest.approx(0.113)
    assert quoted("hmm", {}, {"sample_rate": 12_500}) == pytest.approx(0.29)


@pytest.mark.parametrize(
    ("kind", "model", "features"),
    [
        ("minerva2", {}, {"window": 0.05}),
        ("minerva2", {}, {"denoise": True}),
        ("minerva2", {}, {"hop": 0.02}),
        ("minerva2", {}, {"filters": 40}),
        ("minerva2", {}, {"sample_rate": 4000}),
        ("minerva2", {}, {"streams": ("audio", "articulators")}),
        ("minerva2", {"forgetting": 0.5}, {}),
        ("minerva2", {"weights": "age"}, {}),
        ("hmm", {"adapt": True}, {}),
        ("hmm", {}, {"padding": "trim"}),
        ("hmm", {}, {"level": True}),
        ("hmm", {"iterations": 1}, {}),
        ("hmm", {}, {"context": 3}),
    ],
)
def test_any_other_settings(kind, model, features):
    assert quoted(kind, model, features) is None


def test_the_split_must_be_the_conditions():
    tokens = [Utterance("", speaker=name, corpus=int(name == "z")) for name in "aabz"]

    def conditions(train, thinning=None):
        every = ("multi_speaker", "speaker_independent", "A", "C", "D")
        folds = [Fold("test", train, [0])]
        return [
            name for name in every if paper.fits_condition(name, {"train": thinning}, tokens, folds)
        ]

    assert conditions([1, 2]) == ["multi_speaker"]
    assert conditions([2]) == ["speaker_independent"]
    assert conditions([2, 3]) == []
    assert conditions([2], {"include": {"speaker": ["b"]}, "per_label": 16}) == ["D"]
