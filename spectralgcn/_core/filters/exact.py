"""The exact filter U·h(Λ)·Uᵀ."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spectralgcn._backends.protocol import Backend
from spectralgcn._base.arrays import Array
from spectralgcn._base.checks import check_real
from spectralgcn._base.errors import ConvergenceError, warn
from spectralgcn._core.filters.base import Filter
from spectralgcn._core.filters.coverage import warn_of_short_design
from spectralgcn._core.filters.gains import checked_gains
from spectralgcn._core.fourier import FourierBasis, fourier_basis
from spectralgcn._core.fourier.accuracy import describe_weights
from spectralgcn._core.graph.partitioned import refuse_partitioned
from spectralgcn._core.laplacian import Laplacian, spectrum_of
from spectralgcn._numerics.interval import Interval
from spectralgcn.kernels._kernel import Kernel, KernelLike, as_kernel

_ROUNDING = 1000
"""`inverse` asks for no less than this many roundings, so the default `tol` suits float32."""
_SAME_GAIN = 1e-8
_ERROR_TO_REPORT = 1e-6


def exact_filter(
    L_or_basis: Laplacian | FourierBasis, kernel: KernelLike | ArrayLike
) -> "ExactFilter":
    """Make the exact filter U·h(Λ)·Uᴴ·M from the eigenpairs of a Laplacian, with M = `L.mass`.

    Eigenvalues that differ only by rounding get the same gain. An eigenvalue within rounding of
    a kernel's jump is treated as lying exactly on it. Applying the filter costs two dense products
    with the (n, k) eigenvectors.

    Parameters
    ----------
    L_or_basis
        A Laplacian, whose full basis is then computed, or a basis from `fourier_basis`. With a
        partial basis the gain is 0 at all other eigenvalues.
    kernel
        Any function h of λ, a `kernels.Bank`, or an array with one gain per eigenvalue. The array
        has shape (k,), or (k, m) for a bank of m filters. There is a warning if the copies of a
        repeated eigenvalue get different gains.

    Returns
    -------
    ExactFilter
        Call it on a signal of shape (n,) or (n, ...).

    Examples
    --------
    >>> L = sg.laplacian([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
    >>> heat = sg.exact_filter(L, sg.kernels.Heat(1.0))
    >>> heat([1.0, 0.0, 0.0]).round(6)
    array([0.525571, 0.316738, 0.157691])
    """
    refuse_partitioned(L_or_basis)
    if not isinstance(L_or_basis, Laplacian | FourierBasis):
        raise TypeError(
            f"L_or_basis must be a Laplacian or a FourierBasis, got {type(L_or_basis).__name__}. "
            "Make one from a graph or its adjacency with spectralgcn.laplacian(graph, kind)."
        )
    if not callable(kernel):
        if isinstance(L_or_basis, Laplacian):
            gains = checked_gains(kernel, L_or_basis.shape[0], spectrum_of(L_or_basis).backend)
        else:
            gains = checked_gains(kernel, len(L_or_basis.eigenvalues), L_or_basis._backend)
        basis = _as_basis(L_or_basis)
        _warn_of_split_eigenspace(basis, gains.reshape(len(gains), -1))
        return ExactFilter(basis, gains, None)
    h = as_kernel(kernel)
    basis = _as_basis(L_or_basis)
    spaces = basis._eigenspaces
    gains = spaces.spread(h._sample(spaces.snapped(h._breakpoints)))
    _warn_of_unsure_gains(basis, h, gains)
    warn_of_short_design(h, Interval(*spaces.values[[0, -1]]), spectrum_of(basis.laplacian))
    return ExactFilter(basis, gains if h._n_members else gains[:, 0], h)


class ExactFilter(Filter):
    """A filter that scales a signal's Fourier coefficients, as `exact_filter` returns it.

    It holds a Fourier basis and one gain per eigenvector. A filter bank holds one gain per
    eigenvector for each of its members.

    Examples
    --------
    >>> sg.exact_filter(sg.laplacian(sg.graphs.path(5)), sg.kernels.Heat(1.0))
    ExactFilter(5 eigenvalues, 5 nodes, backend='numpy')
    """

    def __init__(self, basis: FourierBasis, gains: NDArray[Any], kernel: Kernel | None) -> None:
        self._basis = basis
        self._gains = gains
        self._kernel = kernel
        self._nodes = basis._nodes
        self._n_members = gains.shape[1] if gains.ndim == 2 else None
        self._is_complex = np.iscomplexobj(gains) or basis._is_complex

    def inverse(self, y: Any, *, tol: float = 1e-10) -> Any:
        """Undo the filter by dividing by its gains. Frequencies whose gain is 0 are left at 0.

        Parameters
        ----------
        y
            What the filter returned, of shape (n, ...). For a bank, the last axis is its members.
        tol
            The relative error that rounding may leave in the result.

        Returns
        -------
        array
            The x that brings ``f(x)`` closest to `y`. For a bank, the last axis is gone.

        Raises
        ------
        ConvergenceError
            If dividing by the smallest gain would magnify rounding beyond `tol`.

        Examples
        --------
        >>> f = sg.exact_filter(sg.laplacian(sg.graphs.path(3)), sg.kernels.Heat(1.0))
        >>> f.inverse(f([1.0, 2.0, 4.0])).round(6)
        array([1., 2., 4.])
        """
        divide = partial(self._divide, check_real("tol", tol, above=0, below=1))
        return self._map(divide, y, name="y", members_in=self._n_members)

    def response(self, lam: ArrayLike) -> NDArray[Any]:
        """The gain of the filter at each λ, which is 0 beyond the end of a partial basis.

        Between the eigenvalues it is the kernel's value. If the filter holds only gains, these
        are interpolated linearly. That includes a pickled filter made from your own function.

        Parameters
        ----------
        lam
            The values of λ.

        Returns
        -------
        numpy.ndarray
            Of the shape of `lam`. For a bank, a last axis runs over its members.

        Examples
        --------
        >>> f = sg.exact_filter(sg.laplacian(sg.graphs.path(3)), [1.0, 0.5, 0.0])
        >>> f.response([0.0, 1.0, 2.0]).round(6)
        array([1.  , 0.5 , 0.25])
        """
        points = np.asarray(lam, dtype=np.float64).ravel()
        spaces = self._basis._eigenspaces
        table = spaces.sums(self._columns) / spaces.sizes[:, None]
        space = spaces.find(points)
        gains = np.where(space[:, None] < 0, 0, table[space])
        between = space < 0
        if len(self._gains) < len(self._nodes):
            smallest = self._basis._which == "smallest"
            between &= points < spaces.values[-1] if smallest else points > spaces.values[0]
        if self._kernel is None:
            lines = [np.interp(points[between], spaces.values, column) for column in table.T]
            gains[between] = np.column_stack(lines)
        elif between.any():
            values = self._kernel._sample(points[between])
            gains = gains.astype(np.result_type(gains, values))
            gains[between] = values
        return gains.reshape(np.shape(lam) + self._gains.shape[1:])[()]

    def to(self, backend: str) -> Self:
        """Move the filter to another backend, without computing its basis again.

        Parameters
        ----------
        backend
            ``"numpy"``, ``"cupy"`` or ``"auto"``.

        Returns
        -------
        ExactFilter

        Examples
        --------
        >>> sg.exact_filter(sg.laplacian(sg.graphs.path(2)), [1, 0]).to("numpy").backend
        'numpy'
        """
        return type(self)(self._basis.to(backend), self._gains, self._kernel)

    @property
    def _backend(self) -> Backend:
        return self._basis._backend

    @property
    def _columns(self) -> NDArray[Any]:
        return self._gains.reshape(len(self._gains), -1)

    def _apply(self, block: Array) -> Array:
        basis = self._basis
        gains = basis._upload(self._columns[:, None, :], block.dtype)
        scaled = basis._analyse(block)[:, :, None] * gains
        result = basis._synthesize(scaled.reshape(len(self._gains), -1))
        return result.reshape(block.shape + self._gains.shape[1:])

    def _apply_adjoint(self, block: Array) -> Array:
        return self._merge(self._columns.conj(), block, adjoint=True)

    def _divide(self, tol: float, block: Array) -> Array:
        # The pseudo-inverse at each eigenvalue is conj(h)/‖h‖², with the norm over the members.
        lengths = np.hypot.reduce(abs(self._columns), axis=1, keepdims=True)
        eps = float(np.finfo(block.dtype).eps)
        largest, smallest = float(lengths.max()), float(lengths[lengths > 0].min(initial=np.inf))
        ratio = largest / smallest
        if eps * ratio > max(tol, _ROUNDING * eps):
            raise ConvergenceError(
                f"The gains run from {smallest:.1e} to {largest:.1e} (B/A = {ratio * ratio:.1e}), "
                f"so dividing by them in {block.dtype} leaves an error near {eps * ratio:.0e}, "
                f"above tol={tol:g}. Raise tol, or multiply the kernel by kernels.LowPass or "
                "kernels.HighPass to give up the frequencies that it all but removes."
            )
        lengths[lengths == 0] = 1
        return self._merge(self._columns.conj() / lengths / lengths, block, adjoint=False)

    def _merge(self, weights: NDArray[Any], block: Array, *, adjoint: bool) -> Array:
        """Weigh the coefficients of each member, and sum over the members."""
        basis = self._basis
        coefficients = basis._analyse(block.reshape(len(self._nodes), -1), adjoint=adjoint)
        by_member = coefficients.reshape(len(weights), block.shape[1], -1)
        merged = (by_member * basis._upload(weights[:, None, :], block.dtype)).sum(axis=2)
        return basis._synthesize(merged, adjoint=adjoint)

    def __reduce__(self) -> tuple[Any, ...]:
        built_in = self._kernel is not None and not self._kernel._is_opaque
        return type(self), (self._basis, self._gains, self._kernel if built_in else None)

    def __repr__(self) -> str:
        bank = f"bank of {self._n_members}, " if self._n_members else ""
        return (
            f"ExactFilter({bank}{len(self._gains):,} eigenvalues, {len(self._nodes):,} nodes, "
            f"backend={self.backend!r})"
        )


def _as_basis(L_or_basis: Laplacian | FourierBasis) -> FourierBasis:
    basis = L_or_basis if isinstance(L_or_basis, FourierBasis) else fourier_basis(L_or_basis)
    basis._check_light_nodes(np.dtype(np.float64))
    return basis


def _warn_of_unsure_gains(basis: FourierBasis, h: Kernel, gains: NDArray[Any]) -> None:
    """Warn if the rounding error of an eigenvalue is enough to change its gain."""
    spectrum, spaces = spectrum_of(basis.laplacian), basis._eigenspaces
    values, errors = spaces.values, spaces.errors
    unsure = errors > _ERROR_TO_REPORT * abs(values)
    for point in h._breakpoints:  # An eigenvalue within ordinary rounding of a jump is on it.
        is_ordinary = errors <= _ERROR_TO_REPORT * spectrum.typical_eigenvalue
        unsure &= ~(is_ordinary & (abs(values - point) <= errors))
    if not unsure.any():
        return
    with np.errstate(all="ignore"):
        beside = [h((values + sign * errors)[unsure].clip(*spectrum.interval)) for sign in (-1, 1)]
    change = np.nanmax(abs(beside[1] - beside[0]), initial=0) / (abs(gains).max() or 1.0)
    if change > _ERROR_TO_REPORT:
        warn(
            f"The filter may be off by {min(change, 1):.0e} of its largest gain, because rounding "
            f"moves the smaller eigenvalues by up to {errors[unsure].max():.0e}: "
            f"{describe_weights(spectrum)}. Cap the heaviest weights, or merge the nodes that "
            "they join."
        )


def _warn_of_split_eigenspace(basis: FourierBasis, gains: NDArray[Any]) -> None:
    spaces = basis._eigenspaces
    differs = abs(gains - spaces.spread(gains[spaces.starts])) > _SAME_GAIN * abs(gains).max()
    if (split := spaces.sums(differs.sum(axis=1)) > 0).any():
        warn(
            f"The gains differ within {spaces.describe(int(split.argmax()))}, so the filter "
            "depends on the eigenvectors chosen there. Make them equal, or pass a function of λ."
        )
