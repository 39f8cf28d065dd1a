"""A table's rows as frames."""

import numpy as np

from phonotrace import store
from phonotrace.corpora.utterance import load_utterances
from phonotrace.stages.feature_store import FeatureWriter
from phonotrace.stages.work import Work, read_json


def run(work: Work) -> None:
    rows = [each for each in load_utterances(work.input("corpus")) if each.ok]
    corpus = read_json(work.input("corpus") / "corpus.json")
    path, ones = work.output / "features.zarr", np.ones(len(rows), int)
    with store.Writer(path, "features", front_end=None, corpus=corpus["corpus"]) as writer:
        values = np.array([each.values for each in rows], np.float32)
        FeatureWriter(writer, rows, 0 * ones, ones).stream(
            "features", "feature", corpus["columns"], [values]
        )
