"""A table's rows as frames."""

import numpy as np

from phonotrace import store
from phonotrace.corpora.utterance import load_utterances
from phonotrace.stages.feature_store import FeatureWriter
from phonotrace.stages.work import Work, read_json


def run(work: Work) -> None:
    tokens = [each for each in load_utterances(work.input("corpus")) if each.ok]
    corpus = read_json(work.input("corpus") / "corpus.json")
    width = len(corpus["columns"])
    lengths = np.array([len(token.values) // width for token in tokens])
    frames = np.array([value for token in tokens for value in token.values], np.float32)
    path = work.output / "features.zarr"
    with store.Writer(path, "features", front_end=None, corpus=corpus["corpus"]) as writer:
        features = FeatureWriter(writer, tokens, np.zeros_like(lengths), lengths)
        features.stream("features", "feature", corpus["columns"], [frames.reshape(-1, width)])
