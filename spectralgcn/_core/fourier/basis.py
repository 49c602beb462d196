"""A Fourier basis and its transforms."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._backends import keep_on
from spectralgcn._backends.protocol import Backend
from spectralgcn._base.arrays import Array, Floats, Mask, read_only
from spectralgcn._base.errors import warn
from spectralgcn._core.fourier import accuracy
from spectralgcn._core.fourier.eigenspaces import Eigenspaces
from spectralgcn._core.laplacian import Laplacian, spectrum_of
from spectralgcn._numerics.eigen.problem import Eigenpairs
from spectralgcn._numerics.operator import real_columns
from spectralgcn._signals import as_signal, map_signal


class FourierBasis:
    """The eigenvalues and eigenvectors of a Laplacian, as `fourier_basis` returns them.

    The eigenvectors U are the graph's Fourier modes, and the eigenvalues are their frequencies.
    A basis holds k of the n pairs. It is immutable and can be pickled.

    Examples
    --------
    >>> basis = sg.fourier_basis(sg.laplacian(sg.graphs.path(10)), 3)
    >>> basis.eigenvalues.round(3), basis.eigenvectors.shape
    (array([0.   , 0.098, 0.382]), (10, 3))
    """

    def __init__(self, L: Laplacian, pairs: Eigenpairs, which: str) -> None:
        self._laplacian = L
        self._pairs = pairs
        """Those of the Hermitian twin, which are orthonormal."""
        self._which = which
        self._filter_errors: dict[np.dtype, Floats] = {}
        self._on_device: dict[np.dtype, Callable[[], tuple[Array, ...]]] = {}

    @property
    def laplacian(self) -> Laplacian:
        """The Laplacian that this basis belongs to."""
        return self._laplacian

    @property
    def backend(self) -> str:
        """``"numpy"`` or ``"cupy"``: where the transforms run."""
        return self._laplacian.backend

    @property
    def eigenvalues(self) -> Floats:
        """The k eigenvalues in ascending order, as a NumPy array on every backend."""
        return read_only(self._pairs.values)

    @property
    def eigenvectors(self) -> Floats:
        """The eigenvectors U as the columns of an (n, k) array. UᴴMU = I, with M = `L.mass`."""
        return read_only(self._vectors)

    @property
    def residuals(self) -> Floats:
        """The residual ‖L·u − λ·u‖ of each pair, divided by the largest |λ| in `L.interval`.

        The norm weights each node by its mass.
        """
        return read_only(self._pairs.residuals)

    def transform(self, x: Any) -> Any:
        """The graph Fourier transform x̂ = Uᴴ·M·x, where M is the Laplacian's mass.

        Parameters
        ----------
        x
            The signal, of shape (n,) or (n, ...).

        Returns
        -------
        array
            The coefficients, of shape (k,) or (k, ...), with a row for each eigenvalue.

        Examples
        --------
        >>> basis = sg.fourier_basis(sg.laplacian(sg.graphs.path(4)))
        >>> abs(basis.transform([1.0, 1.0, 1.0, 1.0])).round(6)
        array([2., 0., 0., 0.])
        """
        rows = range(len(self._pairs.values))
        return map_signal(
            self._transform,
            x,
            self._backend,
            self._nodes,
            rows_out=rows,
            makes_complex=self._is_complex,
        )

    def inverse(self, x_hat: Any) -> Any:
        """The inverse graph Fourier transform x = U·x̂.

        With a partial basis, ``inverse(transform(x))`` projects `x` onto the k eigenvectors.

        Parameters
        ----------
        x_hat
            The coefficients, of shape (k,) or (k, ...).

        Returns
        -------
        array
            The signal, of shape (n,) or (n, ...).

        Examples
        --------
        >>> constants = sg.fourier_basis(sg.laplacian(sg.graphs.path(3)), 1)
        >>> constants.inverse(constants.transform([1.0, 2.0, 6.0])).round(6)
        array([3., 3., 3.])
        """
        rows = range(len(self._pairs.values))
        return map_signal(
            self._inverse,
            x_hat,
            self._backend,
            rows,
            name="x_hat",
            rows_out=self._nodes,
            makes_complex=self._is_complex,
        )

    def convolve(self, x: Any, g: Any) -> Any:
        """The generalized convolution U·(x̂·ĝ), which multiplies two signals' coefficients.

        There is a warning if the result depends on which eigenvectors were chosen for a repeated
        eigenvalue.

        Parameters
        ----------
        x
            The signal, of shape (n,) or (n, ...).
        g
            One signal, of shape (n,), with which each column of `x` is convolved.

        Returns
        -------
        array
            Of the shape of `x`.

        Examples
        --------
        >>> basis = sg.fourier_basis(sg.laplacian(sg.graphs.path(4)))
        >>> basis.convolve([1.0, 2.0, 3.0, 6.0], [0.5, 0.5, 0.5, 0.5]).round(6)
        array([3., 3., 3., 3.])
        """
        backend = self._backend
        g = as_signal(g, backend, self._nodes, name="g")
        if g.ndim != 1:
            raise ValueError(
                f"g must be one signal, of shape ({len(self._nodes)},), got {g.shape}. "
                "Convolve with its columns in turn."
            )
        g_hat = backend.to_host(self._transform(backend.to_device(g)[:, None]))
        convolve = partial(self._convolve, g_hat)
        return map_signal(convolve, x, backend, self._nodes, makes_complex=np.iscomplexobj(g_hat))

    def to(self, backend: str) -> "FourierBasis":
        """Move the basis to another backend, without computing it again.

        Parameters
        ----------
        backend
            ``"numpy"``, ``"cupy"`` or ``"auto"``.

        Returns
        -------
        FourierBasis

        Examples
        --------
        >>> sg.fourier_basis(sg.laplacian(sg.graphs.path(4))).to("numpy").backend
        'numpy'
        """
        moved = self._laplacian.to(backend)
        if moved.backend == self.backend:
            return self
        return FourierBasis(moved, self._pairs, self._which)

    @property
    def _backend(self) -> Backend:
        return spectrum_of(self._laplacian).backend

    @property
    def _nodes(self) -> Any:
        return self._laplacian.graph.nodes

    @property
    def _is_complex(self) -> bool:
        return np.iscomplexobj(self._pairs.vectors)

    @cached_property
    def _eigenspaces(self) -> Eigenspaces:
        return Eigenspaces.of(spectrum_of(self._laplacian).hermitian, self._pairs)

    @cached_property
    def _roots(self) -> Floats | None:
        return spectrum_of(self._laplacian).roots

    @cached_property
    def _vectors(self) -> Floats:
        vectors = self._pairs.vectors
        return vectors if self._roots is None else vectors / self._roots[:, None]

    @cached_property
    def _root_scale(self) -> float:
        """The largest entry of M^½. The device's copy is divided by it, so as to fit in float32."""
        return 1.0 if self._roots is None else float(self._roots.max())

    @cached_property
    def _has_light_nodes(self) -> bool:
        return accuracy.has_light_nodes(spectrum_of(self._laplacian))

    def _check_light_nodes(self, dtype: np.dtype) -> None:
        """Warn if a signal of this dtype would come back wrong at a node of tiny mass."""
        if not self._has_light_nodes:
            return
        spectrum, precision = spectrum_of(self._laplacian), np.finfo(dtype).dtype
        if precision not in self._filter_errors:
            errors = accuracy.filter_errors(spectrum, self._pairs, precision)
            self._filter_errors[precision] = errors
        allowed = max(1e4 * float(np.finfo(precision).eps), 100 * self._pairs.residuals.max())
        accuracy.warn_of_light_nodes(spectrum, self._nodes, self._filter_errors[precision], allowed)

    def _factors(self, block: Array) -> tuple[Array, Array | None]:
        """The eigenvectors and the scaled column M^½, on the backend in a block's precision."""
        dtype = np.finfo(block.dtype).dtype
        if dtype not in self._on_device:
            factors = [self._pairs.vectors]
            if self._roots is not None:
                factors.append(self._roots[:, None] / self._root_scale)
            cast = [_in_precision(factor, dtype) for factor in factors]
            self._on_device[dtype] = keep_on(self._backend, "the eigenvectors", *cast)
        vectors, *roots = self._on_device[dtype]()
        return vectors, roots[0] if roots else None

    def _upload(self, array: NDArray[Any], dtype: np.dtype) -> Array:
        """A host array on the backend in the precision of `dtype`, complex only if it was."""
        return self._backend.to_device(_in_precision(array, dtype))

    def _analyse(self, block: Array, *, adjoint: bool = False) -> Array:
        """Uᴴ·M^½·block for the scaled M^½. With `adjoint`, the adjoint of `_synthesize`."""
        vectors, roots = self._factors(block)
        if roots is not None:
            block = block / roots if adjoint else block * roots
        if self._is_complex:  # Conjugating the block spares a copy of the vectors.
            return self._product(vectors.T, block.conj()).conj()
        return self._product(vectors.T, block)

    def _synthesize(self, block: Array, *, adjoint: bool = False) -> Array:
        """The inverse of `_analyse`."""
        self._check_light_nodes(block.dtype)
        vectors, roots = self._factors(block)
        result = self._product(vectors, block)
        if roots is None:
            return result
        return result * roots if adjoint else result / roots

    def _product(self, matrix: Array, block: Array) -> Array:
        if self._is_complex:
            return matrix @ block.astype(matrix.dtype, copy=False)
        product = matrix @ real_columns(block, self._backend)
        return self._backend.xp.ascontiguousarray(product).view(block.dtype)

    def _transform(self, block: Array) -> Array:
        return self._analyse(block) * self._root_scale

    def _inverse(self, block: Array) -> Array:
        return self._synthesize(block / self._root_scale)

    def _convolve(self, g_hat: NDArray[Any], block: Array) -> Array:
        x_hat = self._analyse(block)
        spaces = self._eigenspaces
        if (spaces.sizes > 1).any():
            shared = self._nonzero_eigenspaces(
                self._backend.to_host(x_hat)
            ) & self._nonzero_eigenspaces(g_hat)
            if (ambiguous := shared & (spaces.sizes > 1)).any():
                warn(
                    f"x and g both have a part at {spaces.describe(int(ambiguous.argmax()))}, so "
                    "their convolution depends on the eigenvectors chosen there. exact_filter "
                    "with a function of λ does not."
                )
        return self._synthesize(x_hat * self._upload(g_hat, block.dtype))

    def _nonzero_eigenspaces(self, coefficients: NDArray[Any]) -> Mask:
        """Marks the eigenspaces in which some column has a coefficient larger than rounding."""
        sizes = abs(coefficients)
        noise = np.finfo(sizes.dtype).eps ** 0.5 * sizes.max(axis=0)
        return self._eigenspaces.sums((sizes > noise).sum(axis=1)) > 0

    def __reduce__(self) -> tuple[Any, ...]:
        return FourierBasis, (self._laplacian, self._pairs, self._which)

    def __repr__(self) -> str:
        values, n = self._pairs.values, len(self._nodes)
        count = f"all {n:,}" if len(values) == n else f"{self._which} {len(values):,} of {n:,}"
        return (
            f"FourierBasis({count} eigenvalues, {values[0]:.4g} to {values[-1]:.4g}, "
            f"{self._laplacian.kind!r}, backend={self.backend!r})"
        )


def _in_precision(array: NDArray[Any], dtype: np.dtype) -> NDArray[Any]:
    precision = np.finfo(dtype).dtype
    if np.iscomplexobj(array):
        precision = np.result_type(precision, np.complex64)
    return array.astype(precision, copy=False)
