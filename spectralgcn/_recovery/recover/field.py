"""A Gaussian model of the whole signal, learned while its gaps are being filled."""

import numpy as np

from spectralgcn._backends import get_backend
from spectralgcn._base.arrays import Floats, Mask
from spectralgcn._numerics.solve.conjugate_gradients import ConjugateGradients
from spectralgcn._recovery.recover.bands import Bands, blurred, row_scales
from spectralgcn._recovery.recover.covariance import (
    DensePrecision,
    LearnedCovariance,
    PolynomialPrecision,
    Precision,
)
from spectralgcn._recovery.recover.geometry import Geometry

_ROUGH, _FINE = (3e-2, 25), (2e-3, 80)
"""The reduction of the residual, and the most steps: for a draw, and for the final mean.

A large graph gets a quarter of the steps.
"""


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
        self._node_scales, self._column_scales, blocks = [], [], []
        for band in self._bands.slices:
            block = coefficients[:, band]
            power = np.square(block / row_scales(block)).mean(axis=0) + 1e-6
            # Next to the slope of the spectrum, this keeps part of a peak such as a daily cycle.
            power = (blurred(power, 1.0) + blurred(power, 6.0)) / 2 if self._bands.time else 1.0
            self._column_scales.append(np.sqrt(power))
            block = block / self._column_scales[-1]
            self._node_scales.append(row_scales(block))
            blocks.append(block / self._node_scales[-1])
        self._precisions: list[Precision] = (
            [DensePrecision(covariance) for covariance in self._covariance(blocks)]
            if self._geometry.is_dense
            else [PolynomialPrecision(self._geometry, block) for block in blocks]
        )
        self._gains = np.zeros(x.shape)
        self._diagonal = np.zeros(len(x))
        for b, band in enumerate(self._bands.slices):
            self._gains[:, band] = 1 / (self._node_scales[b] * self._column_scales[b])
            weights = np.square(self._gains[:, band]).sum(axis=1) / x.shape[1]
            self._diagonal += weights * self._precisions[b].diagonal

    def _multiply(self, x: Floats) -> Floats:
        coefficients = self._bands.analyze(x)
        coefficients *= self._gains
        for band, precision in zip(self._bands.slices, self._precisions, strict=True):
            coefficients[:, band] = precision.multiply(coefficients[:, band])
        coefficients *= self._gains
        return self._bands.synthesize(coefficients)

    def _colored_noise(self, where: np.ndarray) -> Floats:
        """Added to the right-hand side, it turns the conditional mean into a draw."""
        noise = self._rng.standard_normal(self._gains.shape)
        for band, precision in zip(self._bands.slices, self._precisions, strict=True):
            noise[:, band] = precision.color(noise[:, band])
        return self._bands.synthesize(noise * self._gains).take(where)

    def _solve(
        self, x: Floats, where: np.ndarray, push: Floats | float, reduction: float, max_steps: int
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
        solver.run(lambda: size() > target, max_steps // (1 if self._geometry.is_dense else 4))
        result = x.copy()
        result.reshape(-1)[where] += solver.solution[:, 0]
        return result
