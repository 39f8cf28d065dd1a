"""Filter energies to cepstra."""

import numpy as np

LIFTER = 22


def lifter(cepstra: int) -> np.ndarray:
    return 1 + LIFTER / 2 * np.sin(np.pi * np.arange(cepstra) / LIFTER)


def cosine_transform(filters: int, cepstra: int) -> np.ndarray:
    """The orthonormal DCT-II (filter, cepstrum), liftered."""
    basis = np.cos(np.pi / filters * np.outer(np.arange(filters) + 0.5, np.arange(cepstra)))
    return (basis / np.linalg.norm(basis, axis=0) * lifter(cepstra)).astype(np.float32)


def perceptual_cepstra(energies: np.ndarray, centres: np.ndarray, cepstra: int) -> np.ndarray:
    """Hermansky's PLP on mel filters, as in HTK. c0 is the log of the prediction error."""
    square = centres**2
    equal_loudness = (square / (square + 1.6e5)) ** 2 * (square + 1.44e6) / (square + 9.61e6)
    loudness = np.pad(np.cbrt(energies * equal_loudness), ((0, 0), (1, 1)), mode="edge")
    autocorrelation = np.fft.irfft(loudness)[:, :cepstra].T
    predictor, error = np.zeros_like(autocorrelation), autocorrelation[0].copy()
    predictor[0] = 1
    for order in range(1, cepstra):
        reflection = -(predictor[:order] * autocorrelation[order:0:-1]).sum(axis=0) / error
        predictor[1 : order + 1] += reflection * predictor[:order][::-1]
        error *= 1 - reflection**2
    cepstrum = -predictor
    for n in range(2, cepstra):
        cepstrum[n] -= (np.arange(1, n) / n) @ (cepstrum[1:n] * predictor[n - 1 : 0 : -1])
    cepstrum[0] = np.log(error)
    return (cepstrum.T * lifter(cepstra)).astype(np.float32)
