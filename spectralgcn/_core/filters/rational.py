"""Filters that are a few solves with a shifted Laplacian."""

import copy
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spectralgcn._backends.protocol import Backend
from spectralgcn._base.arrays import EPS, Array
from spectralgcn._base.errors import ConvergenceError
from spectralgcn._core.filters import coverage
from spectralgcn._core.filters.base import Filter
from spectralgcn._core.filters.polynomial import PolynomialFilter
from spectralgcn._core.laplacian import Laplacian, spectrum_of
from spectralgcn._numerics.interval import Interval
from spectralgcn._numerics.rational import MAX_SOLVES, best_gamma, stretched, to_s
from spectralgcn._numerics.series import fit_to_tolerance
from spectralgcn._numerics.solve.resolvent import in_double
from spectralgcn.kernels._kernel import KernelLike, as_kernel

_SOLVES_SHARE = 0.1
"""Of `tol`, for the errors of iterative solves. The series gets the rest."""
_HARMLESS_ROUNDING = 1e-7


def rational_filter(L: Laplacian, kernel: KernelLike, *, tol: float | None = None) -> Filter:
    """Approximate h(L) by a few linear solves, in place of a long polynomial.

    The filter is a Chebyshev series in (I + γL)⁻¹, with the γ that makes the series shortest. The
    number of solves does not grow with the largest eigenvalue: `kernels.Tikhonov` and
    `kernels.PageRank` take one, and `kernels.Heat` about 20 at most. So it suits kernels that are
    sharp near 0, and graphs with hubs or very uneven weights. The first call sets the solver up,
    often by a sparse Cholesky factorization, and the filter keeps that for later calls.

    Parameters
    ----------
    L
        The Laplacian. On a GPU the solves iterate on the card.
    kernel
        Any smooth function of λ, or a `kernels.Bank`, whose members share the solves.
    tol
        The greatest error of the response over the interval, relative to max |h|. The default is
        1e-8, or 1e-2 for the piecewise bank designs.

    Returns
    -------
    Filter
        It also has `n_solves`, the solves in one call, and `error_estimate`, the error that it
        reaches apart from rounding. It computes in double precision, whatever the signal's.

    Raises
    ------
    ConvergenceError
        If 500 solves do not meet `tol`, as for a kernel that jumps.

    Examples
    --------
    >>> L = sg.laplacian(sg.graphs.path(3))
    >>> smooth = sg.rational_filter(L, sg.kernels.Tikhonov(1e4))
    >>> smooth.n_solves
    1
    >>> smooth([1.0, 0.0, 0.0]).round(6)
    array([0.333389, 0.333322, 0.333289])
    """
    return fit_rational(L, kernel, tol)


def fit_rational(L: Laplacian, kernel: KernelLike, tol: float | None) -> "RationalFilter":
    spectrum, h = spectrum_of(L), as_kernel(kernel)
    tol = h._checked_tol(tol)
    interval = spectrum.interval
    gamma = best_gamma(h._target(interval), tol)
    target = stretched(h._target(interval), gamma)
    try:
        fit = partial(fit_to_tolerance, target, max_degree=MAX_SOLVES)
        series = coverage.fit_on_spectrum(h, spectrum, interval, (1 - _SOLVES_SHARE) * tol, fit)
    except ConvergenceError:
        raise ConvergenceError(
            f"No rational filter of up to {MAX_SOLVES} solves is within tol={tol:g} of the kernel "
            f"{h!r}: it jumps, oscillates or has a narrow band, or tol is below rounding. Use "
            "spectral_filter, which tries the other methods too, or pass a larger tol=."
        ) from None
    coverage.warn_of_poor_fit(h, spectrum, interval, series)

    # An error in one solve acts like an error in a coefficient, in proportion to the iterate. In
    # Clenshaw's recurrence the iterates add up to at most Σ |c_k|·k·(k + 1)/2 times the signal.
    degrees = np.arange(len(series.coefficients))
    peak = float(series.peaks.max()) / coverage.inflation(h, spectrum, interval, series) or 1.0
    growth = float((degrees * (degrees + 1) @ abs(series.coefficients)).max()) / peak
    growth = max(2 * growth / (target.upper or 1.0), 1.0)
    rounding = EPS * gamma * interval.radius * growth**0.5
    rounding *= rounding > max(tol, _HARMLESS_ROUNDING)
    operator: Any = spectrum.resolvent(gamma, _SOLVES_SHARE * tol / growth, rounding)
    coefficients = series.coefficients if h._n_members else series.coefficients[:, 0]
    inner = PolynomialFilter(operator, L.graph.nodes, Interval(0.0, target.upper), coefficients)
    return RationalFilter(inner, series.error + _SOLVES_SHARE * tol)


class RationalFilter(Filter):
    """A polynomial filter of a `Resolvent`."""

    def __init__(self, series: PolynomialFilter, error: float) -> None:
        self._series = series
        self._error = error
        self._nodes, self._n_members = series._nodes, series._n_members
        self._is_complex = series._is_complex

    @property
    def n_solves(self) -> int:
        """The number of linear solves in a call."""
        return self._series.degree

    @property
    def error_estimate(self) -> float:
        """The greatest error of the response, relative to max |h|. Rounding comes on top of it."""
        return self._error

    @property
    def frame_bounds(self) -> tuple[float, float]:
        """A and B, between which the sum of the members' squared gains lies on the interval."""
        return self._series.frame_bounds

    def inverse(self, y: Any, *, tol: float = 1e-10) -> Any:
        # The iteration needs a filter that is linear to far below its own tolerance.
        exact = copy.copy(self._series)
        exact._operator = self._resolvent.with_tol(EPS)
        return exact.inverse(y, tol=tol)

    def response(self, lam: ArrayLike) -> NDArray[Any]:
        offsets = np.asarray(lam, dtype=np.float64) - self._resolvent.spectrum.interval.lower
        return self._series.response(to_s(offsets, self._resolvent.gamma))

    def to(self, backend: str) -> Self:
        return type(self)(self._series.to(backend), self._error)

    @property
    def _resolvent(self) -> Any:
        return self._series._operator

    @property
    def _backend(self) -> Backend:
        return self._series._backend

    def _least_cost(self, width: int) -> float:
        """An estimate from below, which costs nothing to make."""
        return self._resolvent.solver.least_cost(*self._resolvent.job(width, self.n_solves))

    def _apply(self, block: Array) -> Array:
        return in_double(self._series._apply, block)

    def _apply_adjoint(self, block: Array) -> Array:
        return in_double(self._series._apply_adjoint, block)

    def __repr__(self) -> str:
        bank = f"bank of {self._n_members}, " if self._n_members else ""
        return (
            f"RationalFilter({bank}{count_solves(self.n_solves)}, error {self._error:.1e}, "
            f"{len(self._nodes):,} nodes, backend={self.backend!r})"
        )


def count_solves(count: int) -> str:
    return f"{count} solve{'s' * (count != 1)}"
