"""Bases of polynomials, each written in the Chebyshev basis so that one recurrence serves all."""

from functools import lru_cache

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from spectralgcn._base.arrays import Floats

BASES = ("chebyshev", "bernstein", "jacobi", "monomial")

_RELATIVE_CUTOFF = 1e-7
"""Singular values below this fraction are dropped: float32 could not hold their coefficients."""


@lru_cache(maxsize=8)
def in_chebyshev(basis: str, degree: int, a: float, b: float) -> Floats:
    """Column k holds the Chebyshev coefficients of the basis's polynomial k."""
    from scipy.special import binom, eval_jacobi  # Slow to import.

    if basis == "chebyshev":
        return np.eye(degree + 1)
    points, k = chebpts1(degree + 1), np.arange(degree + 1)
    t = points[:, None]
    if basis == "bernstein":
        values = binom(degree, k) * ((1 + t) / 2) ** k * ((1 - t) / 2) ** (degree - k)
    else:  # On the interval [0, 2], −t is 1 − λ: an eigenvalue of the normalized adjacency.
        values = eval_jacobi(k, a, b, -t) if basis == "jacobi" else (-t) ** k
    # At these points the Chebyshev polynomials are orthogonal, so this interpolates exactly.
    conversion = chebvander(points, degree).T @ values * (2 / len(points))
    conversion[0] /= 2  # T_0 has twice the squared norm of the others.
    return conversion


def from_chebyshev(conversion: Floats, series: Floats) -> Floats:
    """The coefficients that come closest to a Chebyshev series without cancelling each other."""
    sizes = np.linalg.norm(conversion, axis=0)
    return np.linalg.lstsq(conversion / sizes, series, rcond=_RELATIVE_CUTOFF)[0] / sizes
