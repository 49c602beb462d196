"""PyG's transforms: features that are propagated before training, and positional encodings."""

import copy
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import coo_array, diags_array, eye_array

from spectralgcn._base.arrays import Floats
from spectralgcn._base.checks import check_integer
from spectralgcn._core.fourier.embedding import smoothest_vectors
from spectralgcn.pyg._edges import EdgeTensors, normalized, read_edges
from spectralgcn.pyg._propagation import EdgeProduct
from spectralgcn.torch._tensors import check_shape, dense

_DENSE_UP_TO = 200
"""Graphs with at most this many nodes go to a dense solver, which has no set-up cost."""
_ARPACK_OPTIONS = ("maxiter", "ncv", "tol", "v0")
_ASYMMETRY = 1e-6
"""Weights that were computed in float32 may differ this much between the two directions."""


class Transform(ABC):
    """A callable that adds attributes to PyG's `Data`, for use in a dataset or in `Compose`."""

    def __call__(self, data: Any) -> Any:
        """Return a shallow copy of `data` that has the new attributes.

        `data` is PyG's `Data`, or any object with `edge_index` and `num_nodes`. Its `edge_weight`
        is used if it has one.
        """
        return self.forward(copy.copy(data))

    @abstractmethod
    def forward(self, data: Any) -> Any:
        """Add the new attributes to `data` itself."""

    def _edges(self, data: Any, dtype: torch.dtype) -> EdgeTensors:
        if getattr(data, "edge_index", None) is None:
            raise ValueError(
                f"{type(self).__name__} needs data.edge_index, which this {type(data).__name__} "
                "lacks. Pass a homogeneous graph, before ToSparseTensor or ToDense."
            )
        return read_edges(
            data.edge_index, getattr(data, "edge_weight", None), data.num_nodes, dtype
        )


class SIGN(Transform):
    """PyG's SIGN, which propagates the features once before training (Frasca et al., 2020).

    It stores (D^-½·A·D^-½)^k·X for k = 1 … K as ``data.x1`` … ``data.xK``.

    Parameters
    ----------
    K
        The number of hops. No self-loops are added.

    Examples
    --------
    >>> import torch
    >>> from types import SimpleNamespace
    >>> from spectralgcn.pyg import SIGN
    >>> edge_index = torch.tensor([[0, 1], [1, 0]])
    >>> SIGN(2)(SimpleNamespace(x=torch.eye(2), edge_index=edge_index, num_nodes=2)).x1
    tensor([[0., 1.],
            [1., 0.]])
    """

    def __init__(self, K: int) -> None:
        self.K = check_integer("K", K)

    def forward(self, data: Any) -> Any:
        """Add ``x1`` … ``xK``, each of the shape of ``data.x``, to `data` itself, and return it."""
        if getattr(data, "x", None) is None:
            raise ValueError("SIGN needs the node features data.x, got None.")
        x = dense(data.x if data.x.is_floating_point() else data.x * 1.0)
        edges = self._edges(data, x.real.dtype)
        check_shape(x, edges.n, None)
        propagate = EdgeProduct(normalized(edges))
        for hop in range(1, self.K + 1):
            x = propagate(x)
            setattr(data, f"x{hop}", x)
        return data

    def __repr__(self) -> str:
        return f"{type(self).__name__}(K={self.K})"


class AddLaplacianEigenvectorPE(Transform):
    """PyG's AddLaplacianEigenvectorPE, which adds eigenvectors as positional encodings.

    The encoding holds eigenvectors 1 … k of I − D^-½·A·D^-½, each with a random sign (Dwivedi et
    al., 2020).

    A graph of n ≤ k nodes has only n − 1 such vectors, and gets zeros in the remaining columns.
    Only the very first eigenvector is left out, so with c components the first c − 1 columns have
    the eigenvalue 0. As in PyG, self-loops are dropped and an isolated node has the eigenvalue 1.

    Parameters
    ----------
    k
        The number of eigenvectors.
    attr_name
        The attribute that receives them. With None they are appended to ``data.x``.
    is_undirected
        A promise that the graph is undirected. It is not needed, since symmetry is detected.
    **kwargs
        ``tol``, ``maxiter``, ``ncv`` and ``v0`` for SciPy's `eigs`, which solves only large graphs
        that are directed or have negative weights.

    Examples
    --------
    >>> import torch
    >>> from types import SimpleNamespace
    >>> from spectralgcn.pyg import AddLaplacianEigenvectorPE
    >>> path = SimpleNamespace(edge_index=torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]]), num_nodes=3)
    >>> AddLaplacianEigenvectorPE(3, "pe")(path).pe.abs().round(decimals=3)
    tensor([[0.7070, 0.5000, 0.0000],
            [0.0000, 0.7070, 0.0000],
            [0.7070, 0.5000, 0.0000]])
    """

    def __init__(
        self,
        k: int,
        attr_name: str | None = "laplacian_eigenvector_pe",
        is_undirected: bool = False,
        **kwargs: Any,
    ) -> None:
        if unknown := sorted(kwargs.keys() - _ARPACK_OPTIONS):
            raise NotImplementedError(
                f"{unknown[0]}= is not supported. The solver's options are "
                f"{', '.join(_ARPACK_OPTIONS)}; for others use PyG's own transform."
            )
        self.k = check_integer("k", k)
        self.attr_name, self.is_undirected, self.kwargs = attr_name, is_undirected, kwargs

    def forward(self, data: Any) -> Any:
        """Add an encoding of shape (n, k) to `data` itself, and return it."""
        edges = self._edges(data, torch.get_default_dtype())
        vectors = self._eigenvectors(_links(edges))[:, 1 : self.k + 1]
        encoding = np.zeros((edges.n, self.k))
        encoding[:, : vectors.shape[1]] = vectors
        encoding *= 2 * torch.randint(2, (self.k,), device="cpu").numpy() - 1
        result = torch.from_numpy(encoding).to(edges.weights.device, edges.weights.dtype)
        if self.attr_name is not None:
            setattr(data, self.attr_name, result)
        elif (x := getattr(data, "x", None)) is None:
            data.x = result
        else:
            data.x = torch.cat([x[:, None] if x.ndim == 1 else x, result.to(x)], dim=-1)
        return data

    def _eigenvectors(self, links: coo_array) -> Floats:
        """At least the first k + 1, or all that there are, by ascending eigenvalue."""
        n, count = links.shape[0], self.k + 1
        degrees = np.bincount(links.row, links.data, n)
        is_valid = np.isfinite(degrees) & (degrees >= 0)
        if not is_valid.all():
            node = is_valid.argmin()
            raise ValueError(
                f"The edge weights of node {node} add up to {degrees[node]}, but the normalized "
                "Laplacian needs degrees that are finite and not negative."
            )
        factors = np.where(degrees > 0, degrees, np.inf) ** -0.5
        if n <= max(_DENSE_UP_TO, count + 1):
            A = links.toarray()
            L = np.eye(n) - factors[:, None] * A * factors
            if self.is_undirected or (abs(A - A.T) <= _ASYMMETRY * abs(A)).all():
                return np.linalg.eigh(L)[1]
            return _real_and_sorted(*np.linalg.eig(L))
        A = links.tocsr()
        if A.min() >= 0 and (abs(A - A.T) - _ASYMMETRY * A).max() <= 0:
            return smoothest_vectors((A + A.T) / 2, "symmetric", count)
        from scipy.sparse.linalg import eigs  # Slow to import.

        L = eye_array(n) - diags_array(factors) @ A @ diags_array(factors)
        return _real_and_sorted(*eigs(L, count, which="SR", **self.kwargs))

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"  # PyG's, which its datasets compare with a stored one.


def _links(edges: EdgeTensors) -> coo_array:
    sources, targets = edges.sources.numpy(force=True), edges.targets.numpy(force=True)
    weights, kept = edges.weights.double().numpy(force=True), sources != targets
    return coo_array((weights[kept], (sources[kept], targets[kept])), (edges.n, edges.n))


def _real_and_sorted(values: NDArray[Any], vectors: NDArray[Any]) -> Floats:
    return vectors[:, values.argsort()].real
