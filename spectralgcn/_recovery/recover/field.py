"""A Gaussian model of a series: independent bands in time, each with a covariance of the nodes.

The covariances are learned from the signal and shrunk toward the graph. They see a band as an
(n, m) block whose rows have unit power, and whose columns count as independent draws.
"""

from itertools import pairwise
from math import comb

import numpy as np
from numpy.polynomial import chebyshev

from spectralgcn._backends import get_backend
from spectralgcn._base.arrays import Array, Floats, Mask, Rows
from spectralgcn._numerics.moments import chebyshev_moments, quadrature
from spectralgcn._numerics.recurrences import clenshaw
from spectralgcn._numerics.solve.conjugate_gradients import ConjugateGradients
from spectralgcn._recovery.recover.geometry import Geometry

FEW_COLUMNS = 8
"""With fewer columns than this, nothing is learned from a node's own history."""
SAMPLE = 2**19
"""Values of a band that suffice to fit a short polynomial."""

_LEAST_BAND = 10
_ROUGH, _FINE = (3e-2, 25), (2e-3, 80)
"""The reduction of the residual, and the most steps: for a draw, and for the final mean."""
_FIRST_STEPS, _LATER_STEPS = 8, 2
_MANY_NODES = 300
"""Above this, where each step is dear, the weights get half the first steps and no later ones."""
_LEAST_WEIGHT = 1e-6
_DEGREE = 4


class Bands:
    """The rows less their means, as octaves of the cosine transform in time or as one band."""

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


class GaussianField:
    """Independent bands, each with a covariance of the nodes. A node's own mean is left free.

    It is fitted by stochastic expectation-maximization: estimate the covariances from the completed
    signal, draw the gaps from their conditional distribution, and repeat. Filling them with their
    mean instead would make the signal look smoother in each round.
    """

    def __init__(self, geometry: Geometry, bands: Bands, rng: np.random.Generator) -> None:
        self._geometry, self._bands, self._rng = geometry, bands, rng
        self._covariance = LearnedCovariance(geometry)
        self.draw: Floats | None = None
        """The latest completed signal. It is as rough in the gaps as elsewhere."""

    def fill(self, start: Floats, gaps: Mask, n_rounds: int) -> Floats:
        """The conditional mean. `start` has the known values, and a first guess in the gaps."""
        where = np.flatnonzero(gaps)
        self.draw = start if self.draw is None else np.where(gaps, self.draw, start)
        for _ in range(n_rounds):
            self._learn(self.draw)
            self.draw = self._solve(self.draw, where, self._colored_noise(where), *_ROUGH)
        self._learn(self.draw)
        return self._solve(start, where, 0.0, *_FINE)

    def _learn(self, x: Floats) -> None:
        coefficients = self._bands.analyze(x)
        self._gains, blocks = np.zeros(x.shape), []
        for band in self._bands.slices:
            block = coefficients[:, band]
            column_scales = self._column_scales(block)
            self._gains[:, band] = 1 / (row_scales(block / column_scales) * column_scales)
            blocks.append(block * self._gains[:, band])
        self._precisions: list[_DensePrecision | _PolynomialPrecision]
        if self._geometry.is_dense:
            self._precisions = [_DensePrecision(each) for each in self._covariance(blocks)]
        else:
            self._precisions = [_PolynomialPrecision(self._geometry, block) for block in blocks]
        self._diagonal = np.zeros(len(x))
        for band, precision in zip(self._bands.slices, self._precisions, strict=True):
            weights = np.square(self._gains[:, band]).sum(axis=1) / x.shape[1]
            self._diagonal += weights * precision.diagonal

    def _column_scales(self, block: Floats) -> Floats | float:
        """Next to the slope of the spectrum, they keep part of a peak such as a daily cycle."""
        if not self._bands.time:
            return 1.0
        power = np.square(block / row_scales(block)).mean(axis=0) + 1e-6
        return np.sqrt((blurred(power, 1.0) + blurred(power, 6.0)) / 2)

    def _multiply(self, x: Floats) -> Floats:
        coefficients = self._bands.analyze(x)
        coefficients *= self._gains
        for band, precision in zip(self._bands.slices, self._precisions, strict=True):
            coefficients[:, band] = precision.multiply(coefficients[:, band])
        coefficients *= self._gains
        return self._bands.synthesize(coefficients)

    def _colored_noise(self, where: Rows) -> Floats:
        """Added to the right-hand side, it turns the conditional mean into a draw."""
        noise = self._rng.standard_normal(self._gains.shape)
        for band, precision in zip(self._bands.slices, self._precisions, strict=True):
            noise[:, band] = precision.color(noise[:, band])
        return self._bands.synthesize(noise * self._gains).take(where)

    def _solve(
        self, x: Floats, where: Rows, push: Floats | float, reduction: float, max_steps: int
    ) -> Floats:
        """Change x at the flat positions `where`, until Q·x equals `push` there."""
        spread = np.zeros(x.shape)

        def product(column: Floats) -> Floats:
            spread.reshape(-1)[where] = column[:, 0]
            return self._multiply(spread).take(where)[:, None]

        diagonal = self._diagonal[where // x.shape[1], None]
        rhs = (push - self._multiply(x).take(where))[:, None]
        solver = ConjugateGradients(get_backend("numpy"), product, rhs, lambda r: r / diagonal)

        def size() -> Floats:
            return (solver.residual**2 / diagonal).sum(axis=0)

        # An unfinished solve is still an estimate, and the held-out values judge it as it is.
        target = reduction**2 * size()
        solver.run(
            lambda: size() > target, max_steps if self._geometry.is_dense else max_steps // 4
        )
        result = x.copy()
        result.reshape(-1)[where] += solver.solution[:, 0]
        return result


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
        first_steps = _FIRST_STEPS if is_small else _FIRST_STEPS // 2
        own = [_correlation(band) for band in bands]
        for b, band in enumerate(bands):
            beside = own[max(b - 1, 0) : b] + own[b + 1 : b + 2]
            nearby = sum(beside[1:], beside[0]) / len(beside) if beside else None
            if b not in self._weights or (refit and is_small):
                held_out = np.arange(band.shape[1]) % 4 == 2
                kept = band[:, ~held_out]
                parts = np.array(self._parts(kept, _correlation(kept), nearby))
                n_steps = _LATER_STEPS if b in self._weights else first_steps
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


class _DensePrecision:
    """The inverse Q of a covariance. `color` turns white noise into noise with covariance Q."""

    def __init__(self, covariance: Floats) -> None:
        self._root = _inverse_root(covariance)
        self._matrix = self._root.T @ self._root
        self.diagonal = self._matrix.diagonal()

    def multiply(self, block: Floats) -> Floats:
        return self._matrix @ block

    def color(self, white: Floats) -> Floats:
        return self._root.T @ white


class _PolynomialPrecision:
    """Q = p(L)² for the likeliest short, positive polynomial p. It needs only sparse products."""

    def __init__(self, geometry: Geometry, band: Floats) -> None:
        from scipy.optimize import minimize  # Slow to import.

        self._operator, self._interval = geometry.spectrum.operator, geometry.spectrum.interval
        band = thinned(band, SAMPLE)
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


def cosines(x: Floats) -> Floats:
    from scipy.fft import dct  # Slow to import.

    return dct(x, axis=1, norm="ortho")


def from_cosines(coefficients: Floats) -> Floats:
    from scipy.fft import idct  # Slow to import.

    return idct(coefficients, axis=1, norm="ortho")


def blurred(values: Floats, width: float) -> Floats:
    """The values under a Gaussian window with this standard deviation."""
    from scipy.ndimage import gaussian_filter1d  # Slow to import.

    return gaussian_filter1d(values, width, truncate=3.0)


def row_scales(block: Floats) -> Floats:
    """The root mean square of each row, as a column that is safe to divide by."""
    power = np.einsum("ij,ij->i", block, block)[:, None] / block.shape[1]
    return np.sqrt(power + 1e-12 * power.mean() + 1e-30)


def thinned(block: Floats, size: int) -> Floats:
    """Evenly spaced columns that hold about `size` values, or all if there are no more."""
    return np.ascontiguousarray(block[:, :: max(min(block.size // size, block.shape[1]), 1)])
