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
    """`load` gives a model of a shard's sequences, which index `values`: what is to be echoed.

    Each shard is loaded twice, since equation 2.2 needs the greatest distance to any of them.
    """
    labels, numbers = np.unique(values, return_inverse=True)
    reach = np.max([load(shard).farthest(probes) for shard in shards], axis=0)
    logs = np.full((len(powers), len(probes), len(labels)), -np.inf)
    for shard in shards:
        own, classes = np.unique(numbers[shard], return_inverse=True)
        logs[:, :, own] = np.logaddexp(
            logs[:, :, own], load(shard).log_sums(probes, powers, classes, reach)
        )
    return [Echo(softmax(each), logsumexp(each), labels) for each in logs]
