"""The columns of a signal as bands: octaves of the cosine transform in time, or else one band."""

from itertools import pairwise

import numpy as np

from spectralgcn._base.arrays import Floats

FEW_COLUMNS = 8
"""With fewer columns than this, nothing is learned from a node's own history."""

_LEAST_BAND = 10


class Bands:
    """An orthogonal transform of the rows, less their means, and the bands of its columns."""

    def __init__(self, n_columns: int, time: bool) -> None:
        self.time = time
        cuts = [n_columns]
        while time and cuts[-1] // 2 > _LEAST_BAND:
            cuts.append(cuts[-1] // 2)
        cuts.append(1 if time else 0)  # The first cosine is the mean.
        self.slices = [slice(*ends) for ends in pairwise(reversed(cuts))]

    def analyze(self, x: Floats) -> Floats:
        if not self.time:
            return x - x.mean(axis=1, keepdims=True)
        coefficients = cosines(x)
        coefficients[:, 0] = 0
        return coefficients

    def synthesize(self, coefficients: Floats) -> Floats:
        """The adjoint of `analyze`, for coefficients that are zero outside the bands."""
        return from_cosines(coefficients) if self.time else self.analyze(coefficients)


def cosines(x: Floats) -> Floats:
    from scipy.fft import dct  # Slow to import.

    return dct(x, axis=1, norm="ortho")


def from_cosines(coefficients: Floats) -> Floats:
    from scipy.fft import idct  # Slow to import.

    return idct(coefficients, axis=1, norm="ortho")


def blurred(values: Floats, width: float, axis: int = -1) -> Floats:
    """The values under a Gaussian window with this standard deviation."""
    from scipy.ndimage import gaussian_filter1d  # Slow to import.

    return gaussian_filter1d(values, width, axis=axis, truncate=3.0)


def row_scales(block: Floats) -> Floats:
    """The root mean square of each row, as a column that is safe to divide by."""
    power = np.einsum("ij,ij->i", block, block)[:, None] / block.shape[1]
    return np.sqrt(power + 1e-12 * power.mean() + 1e-30)


def thinned(block: Floats, size: int) -> Floats:
    """Evenly spaced columns that hold about `size` values, or all if there are no more."""
    return np.ascontiguousarray(block[:, :: max(min(block.size // size, block.shape[1]), 1)])
