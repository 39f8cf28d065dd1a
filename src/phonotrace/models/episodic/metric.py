"""Similarity measures, as mappings into a space where the kernel's Euclidean distance applies."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from phonotrace.errors import InputError


@dataclass(frozen=True)
class Metric:
    """A distance between frames.

    Attributes
    ----------
    kind : str
        One of the values of `Minerva2`'s `similarity`.
    covariance : ndarray of shape (feature, feature)
        Squared differences are weighed by its inverse.
    """

    kind: str
    covariance: np.ndarray

    dimensions: ClassVar = {"covariance": ("feature", "other_feature")}

    @classmethod
    def fit(
        cls,
        kind: str,
        traces: np.ndarray,
        classes: np.ndarray,
        weights: tuple[float, ...] | None = None,
    ) -> "Metric":
        """Estimate what this `kind` needs from the traces, their classes or feature `weights`."""
        width = traces.shape[1]
        if kind == "mahalanobis":
            return cls(kind, within_class_covariance(traces, classes))
        if kind != "weighted":
            return cls(kind, np.eye(width))
        if weights is None:
            variances = traces.var(axis=0, dtype=float)
            return cls(kind, np.diag(np.where(variances > 0, variances, 1)))
        if len(weights) != width:
            raise InputError(f"feature_weights has {len(weights)} values, for {width} features")
        return cls(kind, np.diag(1 / np.maximum(weights, 1e-30)))

    def project(self, vectors: np.ndarray, present: np.ndarray) -> np.ndarray:
        """The features that are `present` (a mask), mapped."""
        vectors = vectors if present.all() else vectors[:, present]
        if self.kind == "euclidean":
            return vectors
        if self.kind == "cosine":
            return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
        return vectors @ whitening(self.covariance[np.ix_(present, present)]).astype(np.float32)


def within_class_covariance(vectors: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Pooled over classes, and shrunk toward its diagonal enough to be invertible."""
    width = vectors.shape[1]
    scatter = np.zeros((width, width))
    for label in np.unique(classes):
        centred = vectors[classes == label].astype(float)
        centred -= centred.mean(axis=0)
        scatter += centred.T @ centred
    variances = vectors.var(axis=0, dtype=float)
    return (scatter + np.diag(np.where(variances > 0, variances, 1))) / (len(vectors) + 1)


def whitening(covariance: np.ndarray) -> np.ndarray:
    """The matrix that gives row vectors of this covariance the identity as theirs."""
    return np.linalg.inv(np.linalg.cholesky(covariance)).T
