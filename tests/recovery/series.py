"""Series on 30 nodes whose distribution is known."""

import numpy as np
from scipy.signal import lfilter
from scipy.spatial.distance import cdist

import spectralgcn as sg
from tests.small_graphs import noise

POINTS = np.random.default_rng(0).random((30, 2))
L = sg.laplacian(sg.graphs.knn(POINTS, 4))
COVARIANCE = np.exp(-cdist(POINTS, POINTS))
MEMORY = 0.8
RATES = np.exp(noise(30, 1) - 1) * (np.arange(240) % 12 > 7) * 3
COUNTS = np.random.default_rng(0).poisson(RATES).astype(float)


def series(count):
    """A Gaussian field with COVARIANCE in space and MEMORY^lag in time."""
    shocks = np.linalg.cholesky(COVARIANCE) @ noise(30, count + 50)
    return lfilter([np.sqrt(1 - MEMORY**2)], [1, -MEMORY], shocks)[:, 50:]


def hidden(x, share=0.2, seed=2):
    return np.where(np.random.default_rng(seed).random(x.shape) < share, np.nan, x)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))
