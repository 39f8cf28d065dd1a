import runpy

import numpy as np

from phonotrace import Hintzman
from phonotrace.resources import ROOT

EXAMPLES = runpy.run_path(str(ROOT / "examples" / "hintzman.py"))


def test_similarity_counts_the_features_that_either_side_has():
    memory = Hintzman().learn([[1, 1, 0, 0, -1]])
    assert memory.similarities([[1, 0, 1, 0, -1]]).tolist() == [[0.5]]
    assert memory.intensity([[-1, 0, -1, 0, 1]]).tolist() == [-0.125]


def test_learning_rate_and_forgetting_thin_the_features():
    memory = Hintzman(learning_rate=0.6).learn(np.ones((100, 100)))
    assert abs(memory.traces_.mean() - 0.6) < 0.02
    assert abs(memory.forget(0.5).traces_.mean() - 0.3) < 0.02


def test_frequency_judgement_has_the_published_slope():
    np.testing.assert_allclose(EXAMPLES["frequency_judgement"](), 0.154 * np.arange(6), atol=0.02)


def test_schema_abstraction_has_the_published_correlations():
    np.testing.assert_allclose(EXAMPLES["schema_abstraction"](), [0.62, 0.73, 0.79], atol=0.045)
