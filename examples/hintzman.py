"""Hintzman's simulations of frequency judgement (1988) and schema abstraction (1986)."""

import numpy as np

from phonotrace import Hintzman


def frequency_judgement(subjects=500, seed=0):
    """Mean echo intensity of items that were studied 0 to 5 times."""
    rng, frequencies = np.random.default_rng(seed), np.arange(6).repeat(4)
    intensities = []
    for subject in range(subjects):
        items = rng.integers(-1, 2, (len(frequencies), 20))
        memory = Hintzman(learning_rate=0.5, seed=subject).learn(items.repeat(frequencies, axis=0))
        intensities.append(memory.intensity(items).reshape(6, 4).mean(axis=1))
    return np.mean(intensities, axis=0)


def schema_abstraction(subjects=500, seed=0):
    """How well a name's echo correlates with a prototype never seen, from 3, 6 and 9 exemplars."""
    rng, sizes, name, pattern = np.random.default_rng(seed), [3, 6, 9], 10, 13
    correlations = []
    for _ in range(subjects):
        prototypes = rng.choice([-1, 1], (3, name + pattern))
        exemplars = prototypes.repeat(sizes, axis=0)
        for each in exemplars:
            each[name + rng.choice(pattern, 4, replace=False)] *= -1
        echoes = (
            Hintzman().learn(exemplars).content(prototypes * (np.arange(name + pattern) < name))
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            correlations.append(
                [
                    np.corrcoef(a[name:], b[name:])[0, 1]
                    for a, b in zip(echoes, prototypes, strict=True)
                ]
            )
    return np.nanmean(correlations, axis=0)


if __name__ == "__main__":
    print("intensity at frequencies 0 to 5:", frequency_judgement().round(3))
    print("correlation with 3, 6 and 9 exemplars:", schema_abstraction().round(2))
