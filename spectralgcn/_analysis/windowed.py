"""Which frequencies a signal has at which nodes: the windowed transform and the spectrogram."""

from functools import partial
from typing import Any

from spectralgcn._base.arrays import Array
from spectralgcn._core.filters.base import Filter, action_of
from spectralgcn._core.filters.chebyshev import chebyshev_filter
from spectralgcn._core.filters.exact import ExactFilter, basis_and_gains, exact_filter
from spectralgcn._core.fourier import FourierBasis, fourier_basis, laplacian_of, modes_of
from spectralgcn._core.laplacian import Laplacian, spectrum_of
from spectralgcn._signals import map_signal
from spectralgcn._signals.door import declared_real
from spectralgcn.banks import itersine
from spectralgcn.kernels import Bank
from spectralgcn.kernels._composite import Shifted
from spectralgcn.kernels._kernel import KernelLike, as_kernel, traits_of

_BANDS = 16


def windowed_transform(L_or_basis: Laplacian | FourierBasis, x: Any, window: KernelLike) -> Any:
    """The windowed graph Fourier transform (Shuman, Ricaud and Vandergheynst, 2016).

    Entry (i, k) is the k-th Fourier coefficient of x, once x has been multiplied by the window
    around node i: S[i, k] = Σ_j g(L)[i, j]·x[j]·conj(u_k[j]). The paper and PyGSP multiply this by
    the number of nodes. Where an eigenvalue is repeated, the entries depend on the eigenvectors
    chosen, but the sum of their squares does not.

    Parameters
    ----------
    L_or_basis
        A Laplacian, whose full basis is then computed, or a basis. A partial basis gives only its
        own frequencies, and the window is then applied as a Chebyshev filter.
    x
        The signal, of shape (n,) or (n, ...).
    window
        A low-pass kernel g, such as ``kernels.Heat(t)``. A wider window resolves frequencies
        better, and places less well.

    Returns
    -------
    array
        Of the shape of `x`, with a last axis for the eigenvalues.

    Examples
    --------
    >>> basis = sg.fourier_basis(sg.laplacian(sg.graphs.path(40)))
    >>> x = np.r_[basis.eigenvectors[:20, 10], basis.eigenvectors[20:, 30]]
    >>> S = sg.windowed_transform(basis, x, sg.kernels.Heat(20.0))
    >>> abs(S[[8, 32]]).argmax(axis=1)
    array([10, 30])
    """
    L, kernel = laplacian_of(L_or_basis), as_kernel(window)
    if traits_of(kernel).n_members:
        raise ValueError("window must be one kernel, got a bank. For a bank, use spectrogram.")
    basis = L_or_basis if isinstance(L_or_basis, FourierBasis) else fourier_basis(L)
    n, k = basis.eigenvectors.shape
    f = exact_filter(basis, kernel) if k == n else chebyshev_filter(L, kernel)
    action, transform = action_of(f), partial(_windowed, f, basis)
    return map_signal(
        transform, x, action.backend, action.nodes, members_out=k, makes_complex=action.is_complex
    )


def spectrogram(
    L_or_basis: Laplacian | FourierBasis,
    x: Any = None,
    bank: KernelLike | None = None,
    *,
    tol: float | None = None,
) -> Any:
    """The energy of a signal at each node in each band of frequencies: |h_j(L)·x|².

    With no signal it describes the graph itself, by the squared norm of each band's atom at each
    node. For a symmetric L, that is the mean spectrogram of white noise.

    Parameters
    ----------
    L_or_basis
        With a basis the filters are exact. With a Laplacian they are Chebyshev filters, which suit
        a graph of any size; only with no signal is its full basis computed.
    x
        The signal, of shape (n,) or (n, ...).
    bank
        The kernels h_j. The default is ``banks.itersine(16, lambda_max)`` across `L.interval`, or
        across the eigenvalues of a basis. It is tight, so the energies add up to the signal's.
    tol
        The accuracy of the Chebyshev filters, as in `chebyshev_filter`: 1e-2 for the default bank.

    Returns
    -------
    array
        Of the shape of `x`, or (n,), with a last axis for the bands.

    Examples
    --------
    >>> L = sg.laplacian(sg.graphs.path(40))
    >>> x = np.r_[np.ones(20), (-1.0) ** np.arange(20)]
    >>> sg.spectrogram(L, x, sg.banks.itersine(4, 4.0))[[5, 35]].argmax(axis=1)
    array([0, 3])
    """
    bands = spectrogram_bank(L_or_basis, bank)
    if x is None:
        return _atom_energies(exact_filter(L_or_basis, bands))
    if isinstance(L_or_basis, FourierBasis):
        f: Filter = exact_filter(L_or_basis, bands)
    else:
        f = chebyshev_filter(L_or_basis, bands, tol=tol)
    backend, nodes = action_of(f).backend, action_of(f).nodes
    energies = map_signal(partial(_energies, f), x, backend, nodes, members_out=len(bands))
    return declared_real(energies)


def spectrogram_bank(L_or_basis: Laplacian | FourierBasis, bank: KernelLike | None) -> Bank:
    """The caller's kernels as a bank, or the default one."""
    lower, upper = frequency_range(L_or_basis)
    if bank is not None:
        return Bank([bank])
    bands = itersine(_BANDS, upper - lower)
    return Bank([Shifted(bands, lower)]) if lower else bands


def frequency_range(L_or_basis: Laplacian | FourierBasis) -> tuple[float, float]:
    """An interval, of some width, that holds the eigenvalues."""
    lower, upper = spectrum_of(laplacian_of(L_or_basis)).interval
    if isinstance(L_or_basis, FourierBasis):
        lower, upper = L_or_basis.eigenvalues[[0, -1]].tolist()
    return lower, upper if upper > lower else lower + (abs(lower) or 1.0)


def _windowed(f: Filter, basis: FourierBasis, block: Array) -> Array:
    """Column k of the transform is the window's filter applied to x·conj(u_k)."""
    waves = modes_of(basis).upload(basis.eigenvectors.conj(), block.dtype)
    modulated = block[:, :, None] * waves[:, None, :]
    return action_of(f).apply(modulated.reshape(len(block), -1)).reshape(modulated.shape)


def _energies(f: Filter, block: Array) -> Array:
    return abs(action_of(f).apply(block)) ** 2


def _atom_energies(f: ExactFilter) -> Any:
    """‖h(L)·δ_i‖² = m_i·Σ_k |h(λ_k)|²·|u_k[i]|², in the mass's norm and over that of δ_i."""
    basis, gains = basis_and_gains(f)
    return (basis.laplacian.mass[:, None] * abs(basis.eigenvectors) ** 2) @ abs(gains) ** 2
