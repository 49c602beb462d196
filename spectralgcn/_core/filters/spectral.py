"""The filter that chooses its own method."""

from contextlib import suppress
from typing import Any, Self

from numpy.typing import ArrayLike, NDArray

from spectralgcn._backends.protocol import Backend
from spectralgcn._base.arrays import Array
from spectralgcn._base.errors import ConvergenceError
from spectralgcn._core.filters.base import Filter
from spectralgcn._core.filters.chebyshev import fit_chebyshev
from spectralgcn._core.filters.exact import ExactFilter, exact_filter
from spectralgcn._core.filters.low_band import basis_up_to, end_of_band
from spectralgcn._core.filters.polynomial import PolynomialFilter
from spectralgcn._core.filters.rational import RationalFilter, count_solves, fit_rational
from spectralgcn._core.fourier.solve import DENSE_UP_TO, MAX_DENSE_NODES
from spectralgcn._core.laplacian import Laplacian, spectrum_of
from spectralgcn._numerics.series import MAX_DEGREE
from spectralgcn._numerics.solve import costs
from spectralgcn.kernels._kernel import Kernel, KernelLike, as_kernel

_QUICK_DEGREE = 1024
"""A fit up to this degree takes milliseconds."""
_STEPS_PER_SOLVE = 25
"""No solve is cheaper than so many degrees of a polynomial."""
_TYPICAL_WIDTH = 8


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
        It also has `error_estimate`, and `method`, which is ``"exact"``, ``"partial"``,
        ``"chebyshev"`` or ``"rational"`` for one signal. Many signals in one call may get another
        method, since they share its set-up. Printing the filter shows the choice.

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
    tol = h._checked_tol(tol)
    lower, upper = spectrum.interval
    jumps = any(lower <= point < upper for point in h._breakpoints)
    exact_cost = costs.full_basis(n, L.backend) if n <= MAX_DENSE_NODES else float("inf")
    if exact_cost > costs.POLYNOMIAL_FIT and not jumps and h._pole_in(spectrum.interval) is None:
        options = _approximations(L, h, tol, exact_cost)
        if options:
            return SpectralFilter(options)
    end = end_of_band(h, spectrum.interval) if n > DENSE_UP_TO else None
    basis = None if end is None else basis_up_to(L, end)
    if basis is None and n > MAX_DENSE_NODES:
        h._check_poles(spectrum.interval)
        raise ConvergenceError(
            f"No method applies the kernel {h!r} within tol={tol:g} on {n:,} nodes: it jumps or is "
            "too sharp for a series, and it is not zero on all but a few of the lowest "
            'eigenvalues. Smooth the jump with chebyshev_filter(degree=, damping="jackson"), '
            "or pass a larger tol=. For a high pass with a low cut, subtract the low pass from x."
        )
    return SpectralFilter([exact_filter(basis or L, h)])


def _approximations(L: Laplacian, h: Kernel, tol: float, exact_cost: float) -> list[Filter]:
    """Those that may be the cheapest for some signal. None, if the exact filter is cheaper."""
    step = costs.fused_step(spectrum_of(L).operator.n_entries, _TYPICAL_WIDTH, L.backend)
    polynomial = rational = None
    with suppress(ConvergenceError):
        polynomial = fit_chebyshev(L, h, tol, _QUICK_DEGREE)
    if polynomial is None or (
        polynomial.degree > _STEPS_PER_SOLVE and polynomial.degree * step > 3 * costs.RATIONAL_FIT
    ):
        with suppress(ConvergenceError):
            rational = fit_rational(L, h, tol) if exact_cost > 2 * costs.RATIONAL_FIT else None
    if polynomial is None:
        # A longer fit is worth its time only up to the degree that could still win.
        rival = min(exact_cost, _cost(rational, 1)) if rational else exact_cost
        per_degree = costs.fused_step(spectrum_of(L).operator.n_entries, 1, L.backend)
        reach = int(min(rival / (per_degree + costs.FIT_PER_DEGREE), MAX_DEGREE))
        with suppress(ConvergenceError):
            polynomial = fit_chebyshev(L, h, tol, reach) if reach > _QUICK_DEGREE else None
    options: list[Any] = [option for option in (polynomial, rational) if option is not None]
    if exact_cost < float("inf") and options:
        is_dearer = (_cost(option, _TYPICAL_WIDTH) > exact_cost for option in options)
        return [] if all(is_dearer) else options
    return options


def _cost(f: PolynomialFilter | RationalFilter, width: int) -> float:
    if isinstance(f, PolynomialFilter):
        return costs.polynomial(f._operator.n_entries, f.degree, width, f.backend)
    resolvent = f._resolvent
    job = resolvent.job(width, f.n_solves)
    around = job[1] * costs.recurrence_step(resolvent.n, job[0], f.backend)
    return around + resolvent.solver.plan(*job).cost


class SpectralFilter(Filter):
    """One filter, or a polynomial and a rational one of which each call takes the cheaper."""

    def __init__(self, options: list[Any]) -> None:
        self._options = options
        self._nodes, self._n_members = options[0]._nodes, options[0]._n_members
        self._is_complex = options[0]._is_complex

    @property
    def method(self) -> str:
        """The method for one signal."""
        chosen = self._choose(1)
        if isinstance(chosen, ExactFilter):
            return "exact" if len(chosen._gains) == len(self._nodes) else "partial"
        return "chebyshev" if isinstance(chosen, PolynomialFilter) else "rational"

    @property
    def error_estimate(self) -> float:
        """The greatest error of the response, relative to max |h|. Rounding comes on top of it."""
        return max(getattr(option, "error_estimate", 0.0) for option in self._options)

    def inverse(self, y: Any, *, tol: float = 1e-10) -> Any:
        return self._choose(1).inverse(y, tol=tol)

    def response(self, lam: ArrayLike) -> NDArray[Any]:
        return self._choose(1).response(lam)

    def to(self, backend: str) -> Self:
        return type(self)([option.to(backend) for option in self._options])

    @property
    def _backend(self) -> Backend:
        return self._options[0]._backend

    def _choose(self, width: int) -> Any:
        if len(self._options) == 1:
            return self._options[0]
        polynomial, rational = self._options
        cost = _cost(polynomial, width)
        # Planning a solve has its own price, which a cheap polynomial should not pay.
        if cost <= rational._least_cost(width):
            return polynomial
        return polynomial if cost <= _cost(rational, width) else rational

    def _for(self, block: Array) -> Any:
        """In single precision a long polynomial loses digits that the solves keep."""
        chosen = self._choose(block.shape[1])
        is_lossy = isinstance(chosen, PolynomialFilter) and chosen._single_rounding(block) > 1e-4
        return self._options[-1] if is_lossy else chosen

    def _apply(self, block: Array) -> Array:
        return self._for(block)._apply(block)

    def _apply_adjoint(self, block: Array) -> Array:
        return self._for(block)._apply_adjoint(block)

    def __repr__(self) -> str:
        chosen, method = self._choose(1), self.method
        if method == "chebyshev":
            what = f"Chebyshev, degree {chosen.degree:,}"
        elif method == "rational":
            what = f"rational, {count_solves(chosen.n_solves)}"
        else:
            what = f"{method} basis, {len(chosen._gains):,} eigenvalues"
        bank = f"bank of {self._n_members}, " if self._n_members else ""
        return (
            f"SpectralFilter({bank}{what}, error {self.error_estimate:.1e}, "
            f"{len(self._nodes):,} nodes, backend={self.backend!r})"
        )
