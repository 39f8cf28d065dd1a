"""The exact echo of a memory that is too large to hold at once."""

from collections.abc import Callable, Sequence

import numpy as np

from phonotrace.models.episodic.minerva2 import Echo, Minerva2
from phonotrace.numerics.logs import logsumexp, softmax


def echo_in_shards(
    load: Callable[[np.ndarray], Minerva2],
    shards: Sequence[np.ndarray],
    probes: np.ndarray,
    powers: Sequence[float],
    values: np.ndarray,
) -> list[Echo]:
    """Probe a memory one shard at a time, with the result of probing all of it.

    Each shard is loaded twice, since equation 2.2 needs the greatest distance to any of them.

    Parameters
    ----------
    load : callable
        From a shard to a model of its sequences.
    shards : sequence of ndarray
        The indices of each shard's sequences.
    probes : ndarray of shape (probe, feature)
    powers : sequence of float
    values : ndarray of shape (episode,)
        What is to be echoed, such as each sequence's label.

    Returns
    -------
    list of Echo
        One per power.
    """
    labels, numbers = np.unique(values, return_inverse=True)
    reach = np.max([load(shard).farthest(probes) for shard in shards], axis=0)
    logs = np.full((len(powers), len(probes), len(labels)), -np.inf)
    for shard in shards:
        columns, classes = np.unique(numbers[shard], return_inverse=True)
        sums = load(shard).log_sums(probes, powers, classes, reach)
        logs[:, :, columns] = np.logaddexp(logs[:, :, columns], sums)
    return [Echo(softmax(sums), logsumexp(sums), labels) for sums in logs]
