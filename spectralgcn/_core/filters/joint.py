"""Filters of the graph frequency and the frequency in time together."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spectralgcn._backends import get_backend
from spectralgcn._base.arrays import Array, Floats, Sampler
from spectralgcn._base.checks import check_choice, check_integer
from spectralgcn._core.filters import coverage
from spectralgcn._core.filters.time_axis import BOUNDARIES
from spectralgcn._core.laplacian import Laplacian, spectrum_of
from spectralgcn._numerics.interval import Interval
from spectralgcn._numerics.operator import Operator, promoted, real_columns
from spectralgcn._numerics.recurrences import walk_terms
from spectralgcn._numerics.series import evaluate
from spectralgcn._signals.containers import is_lazy
from spectralgcn._signals.door import check_known_shape, checked_signal, map_signal
from spectralgcn._signals.matching import match_nodes
from spectralgcn._signals.results import relabel
from spectralgcn.kernels._kernel import Kernel

JointKernel = Callable[[Any, Any], Any]


def joint_filter(
    L: Laplacian,
    kernel: JointKernel,
    n_times: int,
    *,
    boundary: str = "reflect",
    tol: float | None = None,
) -> "JointFilter":
    """Filter a time series on a graph by a function h(λ, ω) of both of its frequencies.

    The filter is (U⊗V)·diag(h)·(U⊗V)ᴴ, where U is the graph's Fourier basis and V that of time
    (Grassi, Loukas, Perraudin and Ricaud, 2018). U is never computed: after a fast transform in
    time, each frequency ω gets its own Chebyshev polynomial in L, and all share one recurrence.

    Parameters
    ----------
    L
        Any Laplacian. The filter runs on its backend.
    kernel
        A function of two arrays of one shape: the eigenvalues λ, and ω in radians per time step.
    n_times
        The number T of evenly spaced instants. Signals have the shape (n, T) or (n, T, ...).
    boundary
        ``"reflect"`` mirrors the series at its ends. V is then the cosine transform (DCT-II), and
        ω = πk/T. ``"periodic"`` joins the ends. V is then the Fourier transform, and ω is
        ``2π * numpy.fft.fftfreq(T)``, so exp(−iω) delays a signal by one step.
    tol
        The greatest error in h, relative to max |h|. The default is 1e-8.

    Returns
    -------
    JointFilter
        Apply it as ``f(x)`` or ``f @ x``. Like a `PolynomialFilter` it has ``adjoint(y)``,
        ``to(backend)``, ``degree``, ``error_estimate`` and ``response(lam)``, whose last axis
        holds the frequencies ω.

    Raises
    ------
    ConvergenceError
        If no degree meets `tol`, as for a kernel that jumps in λ. It may jump in ω.

    Examples
    --------
    >>> L = sg.laplacian([[0, 1], [1, 0]])
    >>> f = sg.joint_filter(L, lambda lam, w: lam * np.exp(-1j * w), 3, boundary="periodic")
    >>> f([[1.0, 2.0, 3.0], [0.0, 0.0, 0.0]])  # L·x, one step later.
    array([[ 3.,  1.,  2.],
           [-3., -1., -2.]])
    """
    spectrum = spectrum_of(L)
    n_times = check_integer("n_times", n_times, at_least=1)
    check_choice("boundary", boundary, BOUNDARIES)
    if not callable(kernel) or isinstance(kernel, Kernel):
        raise TypeError(
            f"kernel must be a function of λ and ω, got {kernel!r}. For a kernel h of λ alone, "
            "use chebyshev_filter, or pass lambda lam, omega: h(lam)."
        )
    h = _AtEachFrequency(kernel, BOUNDARIES[boundary].frequencies(n_times))
    tol = h._checked_tol(tol)
    series = coverage.fit_on_spectrum(h, spectrum, spectrum.interval, tol)
    return JointFilter(L, boundary, series.coefficients, series.error)


@dataclass(frozen=True, eq=False, repr=False)
class _AtEachFrequency(Kernel):
    """A joint kernel as a bank, with a member for each ω."""

    function: JointKernel
    frequencies: Floats

    @property
    def _n_members(self) -> int:
        return len(self.frequencies)

    def _evaluate(self, lam: Floats) -> NDArray[Any]:
        return self._at(lam)(slice(None))

    def _at(self, lam: Floats) -> Sampler:
        def sample(members: slice) -> NDArray[Any]:
            grid = np.meshgrid(lam, self.frequencies[members], indexing="ij")
            values = np.asarray(self.function(*grid))
            if values.shape not in ((), grid[0].shape) or values.dtype.kind not in "biufc":
                raise ValueError(
                    f"kernel must return a number for each pair of λ and ω, in shape "
                    f"{grid[0].shape}, got {values.dtype} in shape {values.shape}."
                )
            return np.broadcast_to(values, grid[0].shape).astype(np.result_type(values, float))

        return sample

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", repr(self.function))


class JointFilter:
    """What `joint_filter` returns. It is immutable, and can be pickled."""

    __array_ufunc__ = None  # So that x @ f is a plain TypeError.

    def __init__(self, L: Laplacian, boundary: str, series: NDArray[Any], error: float) -> None:
        spectrum = spectrum_of(L)
        self._operator, self._interval = spectrum.operator, spectrum.interval
        self._nodes, self._boundary = L.graph.nodes, boundary
        self._series, self._error = series, error
        keeps_real = BOUNDARIES[boundary].keeps_real(series)
        self._is_complex = self._operator.dtype.kind == "c" or not keeps_real

    @property
    def degree(self) -> int:
        """The degree of the polynomials, and the number of sparse products in a call."""
        return len(self._series) - 1

    @property
    def error_estimate(self) -> float:
        """The greatest error in the kernel, relative to max |h|. Rounding comes on top of it."""
        return self._error

    @property
    def backend(self) -> str:
        """``"numpy"`` or ``"cupy"``."""
        return self._operator.backend.name

    def __call__(self, x: Any) -> Any:
        """Filter a signal of shape (n, T) or (n, T, ...), whose columns are in order of time."""
        return self._map(self._operator, self._series, x, "x")

    def __matmul__(self, x: Any) -> Any:
        return self(x)

    def adjoint(self, y: Any) -> Any:
        """Apply the conjugate transpose."""
        return self._map(self._operator.adjoint, self._series.conj(), y, "y")

    def response(self, lam: ArrayLike) -> NDArray[Any]:
        """The gain that is really applied at each λ, with a last axis for the frequencies ω."""
        offsets = np.asarray(lam, dtype=np.float64) - self._interval.lower
        return evaluate(self._series, self._interval.width, offsets)

    def to(self, backend: str) -> Self:
        """The same filter on another backend."""
        moved = copy.copy(self)
        moved._operator = self._operator.to(get_backend(backend))
        return moved

    def _map(self, operator: Operator, series: NDArray[Any], signal: Any, name: str) -> Any:
        backend, n_times = operator.backend, series.shape[1]
        given = match_nodes(signal, self._nodes, name)
        values = given.values
        if is_lazy(values):
            check_known_shape(values, name)
        else:
            values = checked_signal(values, backend, self._nodes, name)
        if values.shape[1:2] != (n_times,):
            raise ValueError(
                f"{name} must have shape ({len(self._nodes)}, {n_times}), a column for each "
                f"instant, got {values.shape}. Make a filter with the n_times that it has."
            )
        # As the last axis, like a bank's members, time is never split into batches or chunks.
        result = map_signal(
            partial(self._apply, operator, series),
            values.swapaxes(1, -1),
            backend,
            self._nodes,
            name=name,
            members_in=n_times,
            members_out=n_times,
            makes_complex=self._is_complex,
        )
        return relabel(result.swapaxes(1, -1), given)

    def _apply(self, operator: Operator, series: NDArray[Any], block: Array) -> Array:
        """From (n, width, T) to the same."""
        if self._is_complex:
            block = block.astype(np.promote_types(block.dtype, np.complex64), copy=False)

        def at_frequencies(spectra: Array) -> Array:
            n, width, count = spectra.shape
            own = np.tile(series[:, :count], width)
            columns = promoted(spectra.reshape(n, -1), operator)
            return _by_own_series(operator, self._interval, own, columns).reshape(spectra.shape)

        return BOUNDARIES[self._boundary].around(operator.backend, at_frequencies, block)

    def __repr__(self) -> str:
        return (
            f"JointFilter(degree {self.degree:,} on {self._interval}, error {self._error:.1e}, "
            f"{len(self._nodes):,} nodes, {self._series.shape[1]:,} instants, "
            f"boundary={self._boundary!r}, backend={self.backend!r})"
        )


def _by_own_series(
    operator: Operator, interval: Interval, series: NDArray[Any], block: Array
) -> Array:
    """Σ_k series[k, j]·T_k·block[:, j] for each column j."""
    backend = operator.backend
    signal = real_columns(block, backend)
    parts = [series.real, series.imag] if series.imag.any() else [series.real]
    factors = np.repeat(parts, signal.shape[1] // block.shape[1], axis=-1).astype(signal.dtype)
    factors = backend.to_device(factors)
    term = backend.xp.empty((1, *signal.shape), signal.dtype)
    sums = backend.xp.zeros((len(parts), *signal.shape), signal.dtype)
    for k, columns in walk_terms(operator, interval, len(series) - 1, signal, term):
        sums[:, :, columns] += factors[:, k : k + 1, columns] * term[:, :, columns]
    sums = sums.view(block.dtype)
    return sums[0] if len(parts) == 1 else sums[0] + 1j * sums[1]
