"""The choice among a polynomial, a rational filter, and a partial or a full basis."""

import math
from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spectralgcn._base.arrays import Array
from spectralgcn._base.errors import ConvergenceError
from spectralgcn._core.filters.base import Filter
from spectralgcn._core.filters.chebyshev import fit_chebyshev
from spectralgcn._core.filters.coverage import dense_points
from spectralgcn._core.filters.exact import exact_filter
from spectralgcn._core.filters.rational import (
    RationalFilter,
    fit_rational,
    least_cost,
    planned_cost,
)
from spectralgcn._core.filters.series import PolynomialFilter
from spectralgcn._core.fourier import FourierBasis, modes_of
from spectralgcn._core.fourier.solve import DENSE_SHARE, DENSE_UP_TO, MAX_DENSE_NODES, find_basis
from spectralgcn._core.laplacian import Laplacian, Spectrum, spectrum_of
from spectralgcn._numerics.interval import Interval
from spectralgcn._numerics.lanczos import seeded_lanczos
from spectralgcn._numerics.series import MAX_DEGREE
from spectralgcn._numerics.solve import costs
from spectralgcn.kernels._kernel import (
    Kernel,
    KernelLike,
    as_kernel,
    check_poles,
    checked_tol,
    first_pole,
    gains_at,
    traits_of,
)

Approximation = PolynomialFilter | RationalFilter

_QUICK_DEGREE = 1024
"""A fit up to this degree takes milliseconds."""
_STEPS_PER_SOLVE = 25
"""No solve is cheaper than so many degrees of a polynomial."""
_TYPICAL_WIDTH = 8
_TOLERABLE_ROUNDING = 1e-4

_MOST_VECTORS, _MOST_ENTRIES = 1000, 2 * 10**8
_FIRST_VECTORS = 15
_SURVEY_STEPS = 60
_SPARE = 1.25


def spectral_filter(L: Laplacian, kernel: KernelLike, *, tol: float | None = None) -> Filter:
    """Apply h(L) by whichever method is cheapest: exact, Chebyshev or rational.

    The choice comes from the sizes of the graph, of the series and of the signal, never from a
    clock. Chebyshev wins for gentle kernels, rational for sharp ones, and exact on small graphs.
    A kernel that jumps is applied exactly: on a large graph by a partial basis, which needs the
    kernel to be zero above about a thousand of the lowest eigenvalues.

    Parameters
    ----------
    L
        The Laplacian. The filter runs on its backend.
    kernel
        Any function of λ, or a `kernels.Bank`.
    tol
        The greatest error of the response, relative to max |h|. The default is 1e-8, or 1e-2 for
        the piecewise bank designs.

    Returns
    -------
    Filter
        Its `method` is ``"exact"``, ``"partial"``, ``"chebyshev"`` or ``"rational"``. That is the
        choice for one signal. Many signals in one call may get another, since they share its
        set-up.

    Raises
    ------
    ConvergenceError
        If no method meets `tol` on a graph of this size.

    Examples
    --------
    >>> L = sg.laplacian(sg.graphs.grid(50, 50))
    >>> [sg.spectral_filter(L, sg.kernels.Heat(t)).method for t in (1, 1e7)]
    ['chebyshev', 'rational']
    """
    spectrum, h, n = spectrum_of(L), as_kernel(kernel), L.graph.n_nodes
    tol = checked_tol(h, tol)
    exact_cost = costs.full_basis(n, L.backend) if n <= MAX_DENSE_NODES else math.inf
    if exact_cost > costs.POLYNOMIAL_FIT and _is_smooth(h, spectrum.interval):
        match _approximations(L, h, tol, exact_cost):
            case [only]:
                return only
            case [PolynomialFilter() as polynomial, RationalFilter() as rational]:
                return CheaperOfTwo(polynomial, rational)
    end = _end_of_band(h, spectrum.interval) if n > DENSE_UP_TO else None
    basis = None if end is None else _basis_up_to(L, end)
    if basis is None and n > MAX_DENSE_NODES:
        check_poles(h, spectrum.interval)
        raise ConvergenceError(
            f"No method applies the kernel {h!r} within tol={tol:g} on {n:,} nodes: it jumps or is "
            "too sharp for a series, and it is not zero on all but a few of the lowest "
            'eigenvalues. Smooth the jump with chebyshev_filter(degree=, damping="jackson"), '
            "or pass a larger tol=. For a high pass with a low cut, subtract the low pass from x."
        )
    return exact_filter(basis or L, h)


def _is_smooth(h: Kernel, interval: Interval) -> bool:
    jumps = any(interval.lower <= point < interval.upper for point in traits_of(h).breakpoints)
    return not jumps and first_pole([h], interval) is None


def _approximations(L: Laplacian, h: Kernel, tol: float, exact_cost: float) -> list[Approximation]:
    """Those that may be the cheapest for some signal. None, if the exact filter is cheaper."""
    n_entries = spectrum_of(L).operator.n_entries
    polynomial = rational = None
    with suppress(ConvergenceError):
        polynomial = fit_chebyshev(L, h, tol, _QUICK_DEGREE)

    step = costs.fused_step(n_entries, _TYPICAL_WIDTH, L.backend)
    harmless_degree = max(_STEPS_PER_SOLVE, 3 * costs.RATIONAL_FIT / step)
    is_long = polynomial is None or polynomial.degree > harmless_degree
    if is_long and exact_cost > 2 * costs.RATIONAL_FIT:
        with suppress(ConvergenceError):
            rational = fit_rational(L, h, tol)

    if polynomial is None:
        # A longer fit is worth its time only up to the degree that could still win.
        rival = min(exact_cost, _cost(rational, 1)) if rational else exact_cost
        per_degree = costs.fused_step(n_entries, 1, L.backend) + costs.FIT_PER_DEGREE
        reach = int(min(rival / per_degree, MAX_DEGREE))
        if reach > _QUICK_DEGREE:
            with suppress(ConvergenceError):
                polynomial = fit_chebyshev(L, h, tol, reach)

    options = [option for option in (polynomial, rational) if option is not None]
    if exact_cost < math.inf and all(_cost(f, _TYPICAL_WIDTH) > exact_cost for f in options):
        return []
    return options


def _cost(f: Approximation, width: int) -> float:
    if isinstance(f, RationalFilter):
        return planned_cost(f, width)
    return costs.polynomial(f._operator.n_entries, f.degree, width, f.backend)


class CheaperOfTwo(Filter):
    """A polynomial and a rational filter of one kernel, of which each call takes the cheaper."""

    def __init__(self, polynomial: PolynomialFilter, rational: RationalFilter) -> None:
        f = polynomial
        super().__init__(f._nodes, f._backend, f._interval, f._n_members, f._is_complex)
        self._polynomial, self._rational = polynomial, rational
        self._error = max(polynomial.error_estimate, rational.error_estimate)

    @property
    def method(self) -> str:
        return self._cheaper(1).method

    def response(self, lam: ArrayLike) -> NDArray[Any]:
        return self._cheaper(1).response(lam)

    def to(self, backend: str) -> Self:
        return type(self)(self._polynomial.to(backend), self._rational.to(backend))

    def _cheaper(self, width: int) -> Approximation:
        cost = _cost(self._polynomial, width)
        # Planning a solve has its own price, which a cheap polynomial should not pay.
        if cost <= least_cost(self._rational, width) or cost <= _cost(self._rational, width):
            return self._polynomial
        return self._rational

    def _apply(self, block: Array, adjoint: bool = False) -> Array:
        # In single precision a long polynomial loses digits that the solves keep.
        if self._polynomial._single_rounding(block) > _TOLERABLE_ROUNDING:
            return self._rational._apply(block, adjoint)
        return self._cheaper(block.shape[1])._apply(block, adjoint)

    def _invert(self, tol: float, block: Array) -> Array:
        return self._cheaper(1)._invert(tol, block)

    def __repr__(self) -> str:
        return repr(self._cheaper(1))


def _end_of_band(h: Kernel, interval: Interval) -> float | None:
    """The λ from which on the kernel is zero wherever it is sampled, if there is one."""
    lam = dense_points(h, interval)
    after_last = np.flatnonzero(gains_at(h, lam).any(axis=1)).max(initial=-1) + 1
    return float(lam[after_last]) if after_last < len(lam) else None


def _basis_up_to(L: Laplacian, end: float) -> FourierBasis | None:
    """The lowest eigenpairs, up to one above `end`. None if they are too many."""
    spectrum, n = spectrum_of(L), L.graph.n_nodes
    most = min(_MOST_VECTORS, _MOST_ENTRIES // n, int(DENSE_SHARE * n))
    lower, n_null = spectrum.interval.lower, spectrum.null_space.dimension
    k, expected = 0, float(max(_surely_below(spectrum, end), n_null))
    while k < most and expected <= most:
        k = min(max(math.ceil(_SPARE * expected), 2 * k, n_null + _FIRST_VECTORS), most)
        basis = find_basis(L, k, any_cut=True)
        spaces = modes_of(basis).eigenspaces
        if spaces.values[-1] - spaces.errors[-1] > end:
            return basis
        # By Weyl's law the count grows as a power of λ, the square root at the least.
        half, top = basis.eigenvalues[[(k + n_null) // 2 - 1, -1]] - lower
        power = np.clip(math.log(2) / math.log(top / half), 0.5, 2) if 0 < half < top else 0.5
        expected = n_null + (k - n_null) * ((end - lower) / top) ** power if top > 0 else k
    return None


def _surely_below(spectrum: Spectrum, end: float) -> float:
    """Gauss quadrature counts too few eigenvalues if its last node below `end` is left out."""
    lanczos = seeded_lanczos(spectrum.twin, _SURVEY_STEPS)
    for _ in lanczos:
        pass
    nodes, shares = lanczos.quadrature()
    return spectrum.operator.n * float(shares[nodes * spectrum.twin.unit < end][:-1].sum())
