import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax

from phonotrace import InputError, Minerva2
from phonotrace.models.episodic.memory import Gaussian, Power, TraceMemory
from phonotrace.models.episodic.shards import echo_in_shards


def literal(probes, traces, labels, power, weights=1.0, **metric):
    """Equations 2.1 to 2.5 in float64: class block, intensity and content."""
    distances = cdist(probes, traces, **metric)
    active = (1 - distances / distances.max(axis=1, keepdims=True)) ** power * weights
    intensity = active.sum(axis=1, keepdims=True)
    return (
        active @ (labels[:, None] == np.unique(labels)) / intensity,
        intensity[:, 0],
        active @ traces / intensity,
    )


def data(seed=0, traces=200, width=6, offset=0.0):
    rng = np.random.default_rng(seed)
    vectors = (rng.standard_normal((traces + 50, width)) * np.arange(1, width + 1) + offset).astype(
        np.float32
    )
    return vectors[traces:], vectors[:traces], rng.integers(4, size=traces)


@given(
    st.integers(0, 999),
    st.integers(3, 300),
    st.integers(1, 40),
    st.sampled_from([0.5, 1, 2, 3, 7.5, 29, 61, 200]),
    st.sampled_from([0, 1000]),
)
def test_echo_follows_the_equations(seed, count, width, power, offset):
    probes, traces, labels = data(seed, count, width, offset)
    probes[0] = traces[0]
    echo = Minerva2(power=power).fit(traces, labels).echo(probes, content=True)
    classes, intensity, content = literal(probes, traces, labels, power)
    np.testing.assert_allclose(echo.classes, classes, atol=1e-4 if power >= 1 else 2e-3)
    np.testing.assert_allclose(echo.intensity, intensity, rtol=1e-2)
    np.testing.assert_allclose(echo.content, content, atol=2e-3 * width + 1e-5 * offset)


def test_a_huge_power_is_the_nearest_neighbour():
    probes, traces, labels = data()
    assert (
        Minerva2(power=1e5).fit(traces, labels).predict(probes)
        == labels[cdist(probes, traces).argmin(axis=1)]
    ).all()


def test_a_bag_of_frames_sums_their_echoes():
    probes, traces, labels = data()
    scores = Minerva2(power=3).fit(traces, labels).decision_function(probes, [20, 30])
    classes = literal(probes, traces, labels, 3)[0]
    np.testing.assert_allclose(
        scores, [classes[:20].sum(axis=0), classes[20:].sum(axis=0)], atol=1e-3
    )


def test_threads_and_sweeps_change_nothing():
    _, traces, labels = data()
    probes = data(1, 5000)[1]
    alone = Minerva2(power=29).fit(traces, labels).echo(probes).classes
    swept = Minerva2(n_jobs=3).fit(traces, labels).echo_sweep(probes, [3, 29])
    np.testing.assert_array_equal(swept[1].classes, alone)


def test_an_excluded_group_is_in_neither_the_sums_nor_the_maximum():
    probes, traces, labels = data()
    groups = np.arange(len(traces)) % 3
    traces[groups == 1] *= 5
    logs = TraceMemory(traces, labels, 4, groups=groups).log_class_sums(
        probes, [Power(5)], exclude=np.ones(len(probes), int)
    )[0]
    np.testing.assert_allclose(
        softmax(logs, axis=1),
        literal(probes, traces[groups != 1], labels[groups != 1], 5)[0],
        atol=1e-4,
    )


def test_gaussian_activation_does_not_underflow():
    probes, traces, labels = data()
    logs = TraceMemory(traces, labels, 4).log_class_sums(10 * probes, [Gaussian(2)])[0]
    exact = [
        logsumexp(-2 * cdist(10 * probes, traces[labels == c], "sqeuclidean"), axis=1)
        for c in range(4)
    ]
    np.testing.assert_allclose(logs, np.transpose(exact), rtol=1e-4)


def test_weights_and_balance():
    probes, traces, labels = data()
    weights = np.random.default_rng(0).random(len(traces))
    weighted = Minerva2(power=3).fit(traces, labels, weights=weights).echo(probes)
    np.testing.assert_allclose(
        weighted.classes, literal(probes, traces, labels, 3, weights)[0], atol=1e-4
    )
    even = Minerva2(power=3, balance=True).fit(traces, labels).echo(probes)
    np.testing.assert_allclose(
        even.classes,
        literal(probes, traces, labels, 3, 1 / np.bincount(labels)[labels])[0],
        atol=1e-4,
    )


@pytest.mark.parametrize("similarity", ["weighted", "mahalanobis", "cosine"])
def test_other_similarities(similarity):
    probes, traces, labels = data()
    model = Minerva2(power=5, similarity=similarity).fit(traces, labels)
    metric = {
        "weighted": {"metric": "seuclidean", "V": traces.var(axis=0)},
        "mahalanobis": {"metric": "mahalanobis", "VI": np.linalg.inv(model.metric_.covariance)},
        "cosine": {
            "metric": lambda a, b: np.linalg.norm(a / np.linalg.norm(a) - b / np.linalg.norm(b))
        },
    }[similarity]
    np.testing.assert_allclose(
        model.echo(probes).classes, literal(probes, traces, labels, 5, **metric)[0], atol=1e-4
    )


def test_echoes_of_echoes():
    probes, traces, labels = data()
    twice = literal(literal(probes, traces, labels, 9)[2], traces, labels, 9)[0]
    np.testing.assert_allclose(
        Minerva2(power=9, echoes=1).fit(traces, labels).echo(probes).classes, twice, atol=1e-4
    )


def test_added_traces_are_as_if_stored_at_first():
    probes, traces, labels = data()
    late = labels == 0
    grown = Minerva2().fit(traces[~late], labels[~late]).partial_fit(traces[late], labels[late])
    np.testing.assert_allclose(
        grown.echo(probes).classes, literal(probes, traces, labels, 29)[0], atol=1e-4
    )


def test_forgetting_loses_traces_and_decay_dims_the_rest():
    probes, traces, labels = data()
    model = Minerva2(power=3).fit(traces, labels).forget(0.5, decay=0.25)
    kept = model.trace_weights_ > 0
    assert 70 < kept.sum() < 130
    np.testing.assert_allclose(
        model.echo(probes).intensity,
        literal(probes, traces[kept], labels[kept], 3)[1] / 4,
        rtol=1e-3,
    )


def test_any_column_can_be_echoed():
    probes, traces, labels = data()
    talkers = np.array(["x", "y"])[np.arange(len(traces)) % 2]
    echo = Minerva2(power=3).fit(traces, labels).echo(probes, of=talkers)
    assert echo.labels.tolist() == ["x", "y"]
    np.testing.assert_allclose(echo.classes, literal(probes, traces, talkers, 3)[0], atol=1e-4)


def test_missing_features_are_filled_in_from_the_echo():
    line = np.linspace(0, 1, 200)[:, None] * [1, 2]
    filled = Minerva2(power=200).fit(line, np.zeros(200)).fill_in([[0.4, np.nan]])
    np.testing.assert_allclose(filled, [[0.4, 0.8]], atol=0.01)


def test_auto_power_is_high_where_classes_interleave():
    x = np.random.default_rng(0).random((600, 1))
    assert Minerva2(power="auto").fit(x, (x[:, 0] * 20).astype(int) % 2).power_ > 29


def test_shards_give_the_whole_memorys_echo():
    probes, traces, labels = data()
    shards = np.array_split(np.argsort(labels), 5)
    (echo,) = echo_in_shards(
        lambda own: Minerva2().fit(traces[own], labels[own]), shards, probes, [29], labels
    )
    classes, intensity, _ = literal(probes, traces, labels, 29)
    np.testing.assert_allclose(echo.classes, classes, atol=1e-4)
    np.testing.assert_allclose(echo.intensity, intensity, rtol=1e-3)


def test_bad_settings_are_named():
    with pytest.raises(InputError, match="power"):
        Minerva2(power=0).fit([[0.0]], ["a"])
