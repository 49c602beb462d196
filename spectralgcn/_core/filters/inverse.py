"""The least-squares inverse of a series filter F, by conjugate gradients on FᴴF.

With A ≤ FᴴF ≤ B, a residual r of the normal equations leaves an error of at most ‖r‖/A.
"""

import math

import numpy as np

from spectralgcn._base.arrays import EPS, Array, Floats
from spectralgcn._base.errors import ConvergenceError
from spectralgcn._core.filters.base import Action
from spectralgcn._numerics.lanczos import positive_extremes
from spectralgcn._numerics.solve.conjugate_gradients import ConjugateGradients

MAX_STEPS = 20_000

_REFINEMENTS = 4


def least_squares(
    f: Action, bounds: tuple[float, float], roots: Floats | None, tol: float, block: Array
) -> Array:
    """The x that minimizes ‖F·x − y‖ within tol·‖x‖, in the norm in which L is symmetric.

    `bounds` are A and B on the filter's interval, and `roots` scale the nodes in that norm.
    """
    dtype = np.promote_types(block.dtype, np.complex64 if f.is_complex else np.float32)
    # In double precision and near unit size, since the normal equations square everything.
    y = block.astype(np.promote_types(dtype, np.float64))
    sizes = abs(y).max(axis=(0, 2) if f.n_members else 0)
    sizes = f.backend.xp.where(sizes > 0, sizes, 1.0)
    y /= sizes[:, None] if f.n_members else sizes
    x = _NormalEquations(f, bounds, roots, max(tol, 16 * EPS), float(np.finfo(dtype).eps)).solve(y)
    return (x * sizes).astype(dtype)


class _NormalEquations:
    """Solves FᴴF·x = Fᴴ·y, in the coordinates in which the Laplacian is Hermitian."""

    def __init__(
        self,
        f: Action,
        bounds: tuple[float, float],
        roots: Floats | None,
        tol: float,
        rounding: float,
    ) -> None:
        self._filter = f
        self._tol, self._max_ratio = max(tol, rounding), tol / EPS
        # Each solve aims well below tol, so that the first refinement can usually confirm it.
        self._inner_tol = self._tol / 32
        self._roots = None
        if roots is not None:
            self._roots = f.backend.to_device(roots[:, None] / roots.max())
            # The plain norm of the error can exceed the scaled one by the spread of the scaling.
            self._inner_tol *= max(float(roots.min() / roots.max()), EPS)
        self._on_interval = bounds
        suffice = _ratio(*self._on_interval) <= self._max_ratio
        self._least, self._greatest = self._on_interval if suffice else self._measure_bounds()

    def solve(self, y: Array) -> Array:
        """Solve, then solve again for the true residual: that correction shows the error."""
        f = self._filter
        y = self._scaled(y, 1)
        # Where y is mostly outside the filter's range, x is tiny, and ‖y‖/√B sets the scale.
        floor = _norms(f, y) / math.sqrt(self._greatest)
        x = self._correction(y, floor)
        for _ in range(_REFINEMENTS):
            size = f.backend.xp.maximum(_norms(f, x), floor)
            correction = self._correction(y - self._analyze(x), size)
            x += correction
            if bool((_norms(f, correction) <= self._tol / 2 * size).all()):
                return self._scaled(x, -1)
        raise self._failure(self._least, self._greatest)

    def _correction(self, misfit: Array, size: Array) -> Array:
        f = self._filter
        iteration = ConjugateGradients(f.backend, self._product, self._synthesize(misfit))
        target = self._inner_tol * self._least * size
        if not iteration.run(lambda: _norms(f, iteration.residual) > target, MAX_STEPS):
            raise self._failure(self._least, self._greatest)
        return iteration.solution

    def _measure_bounds(self) -> tuple[float, float]:
        """The bounds on the spectrum itself, which may well avoid the response's zeros."""
        f = self._filter
        probe = np.random.default_rng(0).standard_normal((f.n_rows, 1))
        probe = f.backend.to_device(probe.astype(complex if f.is_complex else float))
        with np.errstate(all="ignore"):  # A filter that overflows has an infinite ratio.
            least, greatest, final = positive_extremes(
                self._product, probe, self._max_ratio, MAX_STEPS
            )
        if not final or _ratio(least, greatest) > self._max_ratio:
            raise self._failure(least, greatest)
        return least, greatest

    def _analyze(self, x: Array) -> Array:
        return self._scaled(self._filter.apply(self._scaled(x, -1)), 1)

    def _synthesize(self, y: Array) -> Array:
        return self._scaled(self._filter.apply_adjoint(self._scaled(y, 1)), -1)

    def _product(self, x: Array) -> Array:
        return self._synthesize(self._analyze(x))

    def _scaled(self, block: Array, power: int) -> Array:
        if self._roots is None:
            return block
        roots = self._roots if block.ndim == 2 else self._roots[..., None]
        return block * roots if power > 0 else block / roots

    def _failure(self, least: float, greatest: float) -> ConvergenceError:
        return ConvergenceError(
            f"The filter cannot be inverted to tol={self._tol:g}: the ratio B/A of its frame "
            f"bounds is {_ratio(*self._on_interval):.1e} on its interval and at least "
            f"{_ratio(least, greatest):.1e} on this graph, so it all but erases some frequencies. "
            "Pass a tol= above 2.2e-16·B/A, or put it in a bank with its banks.complement."
        )


def _ratio(least: float, greatest: float) -> float:
    return greatest / least if least > 0 else math.inf


def _norms(f: Action, block: Array) -> Array:
    """The norm of each column, over all the members of a bank."""
    if block.ndim == 3:
        return (abs(block) ** 2).sum(axis=(0, 2)) ** 0.5
    return f.backend.column_dots(block, block) ** 0.5
