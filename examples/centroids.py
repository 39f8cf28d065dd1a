"""A model of one's own. With this file in the working directory, a config can say:

models:
  mine: {kind: "centroids:NearestCentroid", slices: [1, 4]}
"""

import numpy as np


class NearestCentroid:
    """Averages each token over equal slices of time, and picks the word with the nearest mean."""

    def __init__(self, slices=3):
        self.slices = slices

    def fit(self, X, y, lengths):
        tokens = self._summaries(X, lengths)
        self.classes_ = np.unique(y)
        self.centroids_ = np.array([tokens[y == word].mean(axis=0) for word in self.classes_])
        return self

    def decision_function(self, X, lengths):
        differences = self._summaries(X, lengths)[:, None] - self.centroids_
        return -np.linalg.norm(differences, axis=2)

    def _summaries(self, X, lengths):
        summaries = []
        for token in np.split(X, np.cumsum(lengths)[:-1]):
            # Repeating the frames gives every slice an equal part, however short the token is.
            parts = np.split(token.repeat(self.slices, axis=0), self.slices)
            summaries.append(np.concatenate([part.mean(axis=0) for part in parts]))
        return np.array(summaries)
