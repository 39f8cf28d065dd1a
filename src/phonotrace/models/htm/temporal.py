"""The temporal pooler: points that follow one another in time make a group."""

import math

import numpy as np

from phonotrace.numerics import ragged

_NEIGHBOURS = 3  # how many of a member's most adjacent points may join its group; empirical


def adjacency(winners: np.ndarray, lengths: np.ndarray, count: int, lags: int) -> np.ndarray:
    """The symmetric time-adjacency matrix. Nearer lags count for more."""
    counts = np.zeros((count, count), int)
    for lag in range(1, lags + 1):
        counts += (lags + 1 - lag) * ragged.follow_counts(winners, lengths, count, lag)
    return (counts + counts.T).astype(float)


def agglomerative(matrix: np.ndarray, groups: int) -> np.ndarray:
    """Each point's group, by merging the groups most adjacent for their frequencies."""
    links = matrix + 1e-9
    owners = np.arange(len(matrix))
    # The constant keeps two points that were seen once, together, from ranking first.
    totals = links.sum(axis=1) + 0.1 * links.sum() / len(links)
    affinity = links / np.outer(totals, totals)
    np.fill_diagonal(affinity, -1)
    for _ in range(len(matrix) - groups):
        kept, merged = divmod(int(affinity.argmax()), len(matrix))
        links[kept] = links[:, kept] = links[kept] + links[merged]
        totals[kept] += totals[merged]
        owners[owners == merged] = kept
        row = np.where(affinity[kept] < 0, -1, links[kept] / (totals[kept] * totals))
        affinity[kept] = affinity[:, kept] = row
        affinity[merged] = affinity[:, merged] = -1
    return np.unique(owners, return_inverse=True)[1]


def greedy(matrix: np.ndarray, groups: int) -> np.ndarray:
    """Numenta's way: from the most connected free point, spread to each member's top neighbours."""
    links = matrix - np.diag(np.diag(matrix))
    owners = np.full(len(links), -1)
    size = math.ceil(len(links) / groups)
    for group in range(groups):
        if not (owners < 0).any():
            break
        members = [int(np.argmax(np.where(owners < 0, links[:, owners < 0].sum(axis=1), -1)))]
        owners[members] = group
        for member in members:
            for other in np.argsort(-links[member], kind="stable")[:_NEIGHBOURS]:
                if owners[other] < 0 and links[member, other] > 0 and len(members) < size:
                    owners[other] = group
                    members.append(int(other))
    ties = links @ (owners[:, None] == np.arange(owners.max() + 1))
    return np.where(owners < 0, ties.argmax(axis=1), owners)
