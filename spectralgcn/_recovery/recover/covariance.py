"""How the nodes vary together in each band, learned from the signal and shrunk toward the graph.

A band is an (n, m) block whose rows have unit power, and whose columns count as independent draws.
"""

from math import comb
from typing import Protocol

import numpy as np
from numpy.polynomial import chebyshev

from spectralgcn._base.arrays import Array, Floats
from spectralgcn._numerics.moments import chebyshev_moments, quadrature
from spectralgcn._numerics.recurrences import clenshaw
from spectralgcn._recovery.recover.bands import blurred, thinned
from spectralgcn._recovery.recover.geometry import Geometry

_FIRST_STEPS, _LATER_STEPS = 8, 2
_MANY_NODES = 300
"""Above this, where each step is dear, the weights get half the first steps and no later ones."""
_SAMPLE = 2**19
"""Values of a band that suffice to fit a short polynomial."""
_LEAST_WEIGHT = 1e-6
_DEGREE = 4


class Precision(Protocol):
    """The inverse Q of a band's covariance."""

    diagonal: Floats

    def multiply(self, block: Floats) -> Floats: ...

    def color(self, white: Floats) -> Floats:
        """Columns whose covariance is Q, from white noise."""


class LearnedCovariance:
    """Dense covariances, each a sum of simple ones with weights that the signal chooses.

    The weights maximize the Gaussian likelihood of every fourth column, given the others.
    They are kept from one call to the next, which suits a signal that changes little.
    """

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        self._weights: dict[int, Floats] = {}

    def __call__(self, bands: list[Floats], refit: bool = True) -> list[Floats]:
        covariances, is_small = [], self._geometry.n <= _MANY_NODES
        own = [_correlation(band) for band in bands]
        for b, band in enumerate(bands):
            beside = own[max(b - 1, 0) : b] + own[b + 1 : b + 2]
            nearby = sum(beside[1:], beside[0]) / len(beside) if beside else None
            if b not in self._weights or (refit and is_small):
                held_out = np.arange(band.shape[1]) % 4 == 2
                kept = band[:, ~held_out]
                parts = np.array(self._parts(kept, _correlation(kept), nearby))
                n_steps = _LATER_STEPS if b in self._weights else _FIRST_STEPS // (2 - is_small)
                start = self._weights.get(b, np.full(len(parts), 1 / len(parts)))
                self._weights[b] = _likeliest(parts, band[:, held_out], start, n_steps)
            terms = zip(self._weights[b], self._parts(band, own[b], nearby), strict=True)
            covariances.append(np.asarray(sum(weight * part for weight, part in terms)))
        return covariances

    def _parts(self, band: Floats, own: Floats, nearby: Floats | None) -> list[Floats]:
        geometry = self._geometry
        near, far = geometry.tapers
        power = np.square(geometry.modes[1].T @ band).mean(axis=1)
        power[1:] = blurred(power[1:], 1.0)  # The first mode, the constant, would swamp the rest.
        # The product with a taper damps the chance correlations of nodes that are far apart.
        parts = [np.eye(geometry.n), geometry.kernel(power), own, own * near, own * far]
        return parts if nearby is None else [*parts, nearby, nearby * far]


def _correlation(band: Floats) -> Floats:
    return band @ band.T / band.shape[1]


def _likeliest(parts: Floats, sample: Floats, weights: Floats, n_steps: int) -> Floats:
    """At the optimum each part explains as much of the sample as it expects to."""
    flat = parts.reshape(len(parts), -1)
    for _ in range(n_steps):
        root = _inverse_root((weights @ flat).reshape(parts.shape[1:]))
        inverse = root.T @ root
        explained, expected = flat @ _correlation(inverse @ sample).ravel(), flat @ inverse.ravel()
        ratios = explained / np.maximum(expected, 1e-300)
        weights = np.maximum(weights * ratios.clip(0.1, 10), _LEAST_WEIGHT)
    return weights


def _inverse_root(covariance: Floats) -> Floats:
    """The triangular W for which Wᵀ·W is the inverse."""
    return _inverse_triangle(np.linalg.cholesky(covariance))


def _inverse_triangle(lower: Array) -> Array:
    """By halves, with NumPy alone.

    SciPy has this routine, but also its own BLAS. Where calls to the two alternate, their threads
    compete for the cores, which made `recover` five times slower.
    """
    half = len(lower) // 2
    if half < 20:
        return np.linalg.inv(lower)
    inverse = np.zeros_like(lower)
    first = inverse[:half, :half] = _inverse_triangle(lower[:half, :half])
    second = inverse[half:, half:] = _inverse_triangle(lower[half:, half:])
    inverse[half:, :half] = -second @ lower[half:, :half] @ first
    return inverse


class DensePrecision:
    def __init__(self, covariance: Floats) -> None:
        self._root = _inverse_root(covariance)
        self._matrix = self._root.T @ self._root
        self.diagonal = self._matrix.diagonal()

    def multiply(self, block: Floats) -> Floats:
        return self._matrix @ block

    def color(self, white: Floats) -> Floats:
        return self._root.T @ white


class PolynomialPrecision:
    """Q = p(L)² for the likeliest short, positive polynomial p. It needs only sparse products."""

    def __init__(self, geometry: Geometry, band: Floats) -> None:
        from scipy.optimize import minimize  # Slow to import.

        self._operator, self._interval = geometry.spectrum.operator, geometry.spectrum.interval
        band = thinned(band, _SAMPLE)
        moments = chebyshev_moments(self._operator, self._interval, 2 * _DEGREE, band)
        points, energies = quadrature(moments.sum(axis=1, keepdims=True), self._interval)
        at_points, at_quantiles = self._bernstein(points), self._bernstein(geometry.quantiles)
        gram = at_points.T @ (at_points * energies) / band.size

        def loss(c: Floats) -> tuple[float, Floats]:
            p = at_quantiles @ c
            return c @ gram @ c / 2 - np.log(p).mean(), gram @ c - (1 / p) @ at_quantiles / len(p)

        bounds = [(1e-3, 1e3)] * (_DEGREE + 1)
        best = minimize(loss, np.ones(_DEGREE + 1), jac=True, bounds=bounds).x
        lower, width = self._interval.lower, self._interval.width
        self._root = chebyshev.chebinterpolate(
            lambda x: self._bernstein(lower + width * (x + 1) / 2) @ best, _DEGREE
        )
        self.diagonal = np.full(geometry.n, np.square(at_quantiles @ best).mean())

    def _bernstein(self, points: Floats) -> Floats:
        x = (points[:, None] - self._interval.lower) / (self._interval.width or 1.0)
        k = np.arange(_DEGREE + 1)
        return np.array([comb(_DEGREE, j) for j in k]) * x**k * (1 - x) ** (_DEGREE - k)

    def multiply(self, block: Floats) -> Floats:
        square = chebyshev.chebmul(self._root, self._root)
        return clenshaw(self._operator, self._interval, square[:, None], [block])

    def color(self, white: Floats) -> Floats:
        return clenshaw(self._operator, self._interval, self._root[:, None], [white])
