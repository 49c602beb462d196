"""What every filter offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spectralgcn._backends.protocol import Backend
from spectralgcn._base.arrays import Array
from spectralgcn._signals import map_signal
from spectralgcn._signals.selection import node_positions

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator


class Filter(ABC):
    """A linear map of the signals on one graph. It is immutable, and can be pickled.

    `spectral_filter`, `exact_filter`, `chebyshev_filter`, `rational_filter`, `first_order_filter`
    and `gcn_filter` make one.
    """

    _nodes: Sequence[Hashable]
    _n_members: int | None = None
    """The size of a bank, or None for a single filter."""
    _is_complex: bool = False
    __array_ufunc__ = None  # So that x @ f is a plain TypeError, and no array of objects.

    def __call__(self, x: Any) -> Any:
        """Filter a signal of shape (n,) or (n, ...). A bank adds a last axis.

        The result has the signal's precision, and lives where the signal lives.
        """
        return self._map(self._apply, x, members_out=self._n_members)

    def __matmul__(self, x: Any) -> Any:
        """``f @ x`` is ``f(x)``."""
        return self(x)

    def adjoint(self, y: Any) -> Any:
        """Apply the conjugate transpose of the filter.

        Parameters
        ----------
        y
            A signal shaped like the filter's result, so for a bank with the members last.

        Returns
        -------
        signal
            Shaped like the filter's input. For a bank it is the sum over the members.

        Examples
        --------
        >>> average = sg.gcn_filter(sg.graphs.star(3), normalization="row")
        >>> average.adjoint([3.0, 0.0, 0.0])
        array([1., 1., 1.])
        """
        return self._map(self._apply_adjoint, y, name="y", members_in=self._n_members)

    @abstractmethod
    def inverse(self, y: Any, *, tol: float = 1e-10) -> Any:
        """Undo the filter: find the x that minimizes ‖f(x) − y‖.

        It inverts the response that is really applied, so ``f.inverse(f(x))`` is x however coarse
        the approximation is. A series is inverted by conjugate gradients. An exact filter divides
        by its gains, and gives x no part where they are 0. If the Laplacian has a mass, such as
        the degrees of the random walk, the misfit at each node is weighted by it.

        Parameters
        ----------
        y
            A signal shaped like the filter's result, so for a bank with the members last.
        tol
            The error allowed in each column, relative to its norm. It is never less than the
            rounding of `y`'s precision.

        Returns
        -------
        signal
            Shaped like the filter's input.

        Raises
        ------
        ConvergenceError
            If the smallest gain would magnify rounding beyond `tol`. For a series, that is when
            the ratio B/A of the frame bounds on the spectrum is above about tol/2.2e-16.

        Examples
        --------
        >>> f = sg.first_order_filter([[0, 1], [1, 0]], 2.0, -1.0)
        >>> f.inverse(f([1.0, 5.0]))
        array([1., 5.])
        """

    def atoms(self, nodes: Iterable[Hashable]) -> NDArray[Any]:
        """The filter localized at each of a list of nodes: its response to a unit impulse there.

        Parameters
        ----------
        nodes
            The labels of the nodes.

        Returns
        -------
        ndarray
            Of shape (n, len(nodes)). A bank adds a last axis.

        Examples
        --------
        >>> graph = sg.Graph.from_edges([("a", "b"), ("b", "c")])
        >>> sg.chebyshev_filter(sg.laplacian(graph), sg.kernels.Heat(1.0)).atoms(["b"]).round(3)
        array([[0.317],
               [0.367],
               [0.317]])
        """
        positions = node_positions(self._nodes, nodes, "nodes")
        impulses = np.zeros((len(self._nodes), len(positions)))
        impulses[positions, np.arange(len(positions))] = 1
        return self(impulses)

    @abstractmethod
    def response(self, lam: ArrayLike) -> NDArray[Any]:
        """The gain that this filter really applies, which may differ from its kernel's.

        Parameters
        ----------
        lam
            Eigenvalues, in any shape.

        Returns
        -------
        ndarray
            The gains in that shape. A bank adds a last axis.

        Examples
        --------
        >>> sg.gcn_filter(sg.graphs.path(3), hops=2).response([0.0, 0.5, 1.0])
        array([1.  , 0.25, 0.  ])
        """

    @abstractmethod
    def to(self, backend: str) -> Self:
        """Move the filter to another backend.

        Parameters
        ----------
        backend
            ``"numpy"``, ``"cupy"`` or ``"auto"``, as in `laplacian`.

        Returns
        -------
        Filter
            The same filter there. This one is not changed.

        Examples
        --------
        >>> sg.gcn_filter(sg.graphs.path(3)).to("numpy").backend
        'numpy'
        """

    @property
    def backend(self) -> str:
        """``"numpy"`` or ``"cupy"``."""
        return self._backend.name

    def as_linear_operator(self) -> "LinearOperator":
        """The filter as a matrix for SciPy's iterative solvers.

        Returns
        -------
        scipy.sparse.linalg.LinearOperator
            Of shape (n, n). For a bank of m filters it is (n·m, n), with its rows in the order of
            ``f(x).ravel()``.

        Examples
        --------
        >>> sg.gcn_filter([[0, 1], [1, 0]]).as_linear_operator() @ np.eye(2)
        array([[0.5, 0.5],
               [0.5, 0.5]])
        """
        from scipy.sparse.linalg import LinearOperator  # Slow to import, and seldom needed.

        n = len(self._nodes)
        rows = n * (self._n_members or 1)

        def apply(x: NDArray[Any]) -> NDArray[Any]:
            y = self(x.reshape(n, -1))
            return y.swapaxes(1, -1).reshape(rows, -1)

        def apply_adjoint(y: NDArray[Any]) -> NDArray[Any]:
            if self._n_members is None:
                return self.adjoint(y)
            return self.adjoint(np.asarray(y).reshape(n, self._n_members, -1).swapaxes(1, 2))

        return LinearOperator(
            (rows, n),
            matvec=apply,
            matmat=apply,
            rmatvec=apply_adjoint,
            rmatmat=apply_adjoint,
            dtype=np.complex128 if self._is_complex else np.float64,
        )

    def _map(self, function: Callable[[Array], Array], signal: Any, **options: Any) -> Any:
        options |= {"makes_complex": self._is_complex, "overflow_hint": self._overflow_hint}
        return map_signal(function, signal, self._backend, self._nodes, **options)

    @property
    def _overflow_hint(self) -> str:
        """Why a result of this filter would overflow, and what to do about it."""
        return "The filter's gains are too large for this signal: divide the kernel by a constant."

    @property
    @abstractmethod
    def _backend(self) -> Backend: ...

    @abstractmethod
    def _apply(self, block: Array) -> Array:
        """From (n, width) on the backend to a new (n, width), or (n, width, members)."""

    @abstractmethod
    def _apply_adjoint(self, block: Array) -> Array:
        """The conjugate transpose of `_apply`."""
