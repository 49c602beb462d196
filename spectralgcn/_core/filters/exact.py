"""The exact filter U·h(Λ)·Uᵀ."""

import reprlib
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spectralgcn._backends import get_backend
from spectralgcn._backends.protocol import Backend
from spectralgcn._base.arrays import Array, Floats, Mask
from spectralgcn._base.errors import ConvergenceError, warn
from spectralgcn._core.filters.base import Filter
from spectralgcn._core.filters.coverage import dense_points, warn_of_short_design
from spectralgcn._core.fourier import FourierBasis, fourier_basis, laplacian_of, modes_of
from spectralgcn._core.laplacian import Laplacian, spectrum_of
from spectralgcn._numerics.interval import Interval
from spectralgcn._signals.containers import accepted, unpack
from spectralgcn._signals.matching import match_axes
from spectralgcn.kernels._kernel import Kernel, KernelLike, as_kernel, gains_at, traits_of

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
    L = laplacian_of(L_or_basis)
    if not callable(kernel):
        count = L.shape[0] if isinstance(L_or_basis, Laplacian) else modes_of(L_or_basis).k
        gains = _checked_gains(kernel, count, get_backend(L.backend))
        basis = _as_basis(L_or_basis)
        _warn_of_split_eigenspace(basis, gains.reshape(len(gains), -1))
        return ExactFilter(basis, gains, None)
    h = as_kernel(kernel)
    basis = _as_basis(L_or_basis)
    spaces = modes_of(basis).eigenspaces
    gains = spaces.spread(gains_at(h, spaces.snapped(traits_of(h).breakpoints)))
    _warn_of_unsure_gains(basis, h, gains)
    warn_of_short_design(h, Interval(*spaces.values[[0, -1]]), spectrum_of(basis.laplacian))
    return ExactFilter(basis, gains if traits_of(h).n_members else gains[:, 0], h)


class ExactFilter(Filter):
    """A filter that scales a signal's Fourier coefficients, as `exact_filter` returns it.

    Examples
    --------
    >>> sg.exact_filter(sg.laplacian(sg.graphs.path(5)), sg.kernels.Heat(1.0))
    ExactFilter(5 eigenvalues, 5 nodes, backend='numpy')
    """

    def __init__(
        self,
        basis: FourierBasis,
        gains: NDArray[Any],
        kernel: Kernel | None,
        error: float | None = None,
    ) -> None:
        """`error` stands in for a kernel that was left out of a pickle."""
        self._basis, self._modes = basis, modes_of(basis)
        self._gains, self._columns = gains, gains.reshape(len(gains), -1)
        self._kernel = kernel
        self._known_error = error
        modes, n_members = self._modes, gains.shape[1] if gains.ndim == 2 else None
        is_complex = np.iscomplexobj(gains) or modes.is_complex
        super().__init__(modes.nodes, modes.backend, modes.spectrum.interval, n_members, is_complex)
        self._method = "exact" if modes.k == len(modes.nodes) else "partial"

    @property
    def error_estimate(self) -> float:
        """The kernel's largest gain beyond the end of a partial basis, relative to max |h|.

        It is 0 for a full basis, and for a filter that was made from gains.
        """
        if self._known_error is None:
            self._known_error = self._dropped_share()
        return self._known_error

    def response(self, lam: ArrayLike) -> NDArray[Any]:
        """The gain at each λ, which is 0 beyond the end of a partial basis.

        Between the eigenvalues it is the kernel's value. If the filter holds only gains, these
        are interpolated linearly. That includes a pickled filter made from your own function.
        """
        points = np.asarray(lam, dtype=np.float64).ravel()
        spaces = self._modes.eigenspaces
        table = spaces.sums(self._columns) / spaces.sizes[:, None]
        space = spaces.find(points)
        gains = np.where(space[:, None] < 0, 0, table[space])
        between = (space < 0) & ~self._is_beyond_basis(points)
        if self._kernel is None:
            lines = [np.interp(points[between], spaces.values, column) for column in table.T]
            gains[between] = np.column_stack(lines)
        elif between.any():
            values = gains_at(self._kernel, points[between])
            gains = gains.astype(np.result_type(gains, values))
            gains[between] = values
        return gains.reshape(np.shape(lam) + self._gains.shape[1:])[()]

    def to(self, backend: str) -> Self:
        return type(self)(self._basis.to(backend), self._gains, self._kernel, self._known_error)

    def _is_beyond_basis(self, lam: Floats) -> Mask:
        spaces = self._modes.eigenspaces
        if self.method == "exact":
            return np.zeros(len(lam), bool)
        if self._modes.which == "smallest":
            return lam > spaces.values[-1] + spaces.errors[-1]
        return lam < spaces.values[0] - spaces.errors[0]

    def _dropped_share(self) -> float:
        if self._kernel is None or self.method == "exact":
            return 0.0
        lam = dense_points(self._kernel, self._interval)
        with np.errstate(all="ignore"):  # The kernel need be finite only at the eigenvalues.
            sizes = abs(self._kernel(lam[self._is_beyond_basis(lam)]))
        dropped = float(np.nan_to_num(sizes).max(initial=0))
        return dropped / max(dropped, float(abs(self._gains).max())) if dropped else 0.0

    def _apply(self, block: Array, adjoint: bool = False) -> Array:
        if adjoint:
            return self._merge(self._columns.conj(), block, adjoint=True)
        modes = self._modes
        gains = modes.upload(self._columns[:, None, :], block.dtype)
        scaled = modes.analyse(block)[:, :, None] * gains
        result = modes.synthesize(scaled.reshape(modes.k, -1))
        return result.reshape(block.shape + self._gains.shape[1:])

    def _invert(self, tol: float, block: Array) -> Array:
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
        modes = self._modes
        coefficients = modes.analyse(block.reshape(len(self._nodes), -1), adjoint=adjoint)
        by_member = coefficients.reshape(len(weights), block.shape[1], -1)
        merged = (by_member * modes.upload(weights[:, None, :], block.dtype)).sum(axis=2)
        return modes.synthesize(merged, adjoint=adjoint)

    def __repr__(self) -> str:
        return self._describe("ExactFilter", f"{self._modes.k:,} eigenvalues")


def basis_and_gains(f: ExactFilter) -> tuple[FourierBasis, NDArray[Any]]:
    return f._basis, f._gains


def _as_basis(L_or_basis: Laplacian | FourierBasis) -> FourierBasis:
    basis = L_or_basis if isinstance(L_or_basis, FourierBasis) else fourier_basis(L_or_basis)
    modes_of(basis).check_light_nodes(np.dtype(np.float64))
    return basis


def _warn_of_unsure_gains(basis: FourierBasis, h: Kernel, gains: NDArray[Any]) -> None:
    """Warn if the rounding error of an eigenvalue is enough to change its gain."""
    spectrum, spaces = spectrum_of(basis.laplacian), modes_of(basis).eigenspaces
    values, errors = spaces.values, spaces.errors
    unsure = errors > _ERROR_TO_REPORT * abs(values)
    is_ordinary = errors <= _ERROR_TO_REPORT * spectrum.typical_eigenvalue
    for point in traits_of(h).breakpoints:  # A value within ordinary rounding of a jump is on it.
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
            f"{spectrum.describe_weights()}. Cap the heaviest weights, or merge the nodes that "
            "they join."
        )


def _warn_of_split_eigenspace(basis: FourierBasis, gains: NDArray[Any]) -> None:
    spaces = modes_of(basis).eigenspaces
    differs = abs(gains - spaces.spread(gains[spaces.starts])) > _SAME_GAIN * abs(gains).max()
    if (split := spaces.sums(differs.sum(axis=1)) > 0).any():
        warn(
            f"The gains differ within {spaces.describe(int(split.argmax()))}, so the filter "
            "depends on the eigenvectors chosen there. Make them equal, or pass a function of λ."
        )


def _checked_gains(given: Any, count: int, backend: Backend) -> NDArray[Any]:
    """One finite gain for each of `count` eigenvalues, or for a bank a row of them, on the host.

    Labels 0, 1, … are the numbers of the eigenvalues, as in the result of `basis.transform`.
    """
    values = match_axes(unpack(given, "kernel"), [range(count)], "kernel", "eigenvalue number")
    gains = backend.to_host(accepted(values, backend, "kernel"))
    if gains.dtype.kind not in "biufc" or gains.ndim == 0:
        raise TypeError(
            f"kernel must be a function of λ or a gain for each eigenvalue, got "
            f"{reprlib.repr(given)}. Several kernels go in a kernels.Bank."
        )
    if gains.ndim > 2 or len(gains) != count or gains.size == 0:
        raise ValueError(
            f"kernel must hold a gain for each of {count:,} eigenvalues, in shape ({count},) or "
            f"({count}, m) for a bank, got {gains.shape}."
        )
    if not np.isfinite(gains).all():
        row = np.argwhere(~np.isfinite(gains))[0, 0]
        raise ValueError(f"kernel[{row}] is {gains[row]}; give each eigenvalue a finite gain.")
    return gains.astype(np.complex128 if gains.dtype.kind == "c" else np.float64)
