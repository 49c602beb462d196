"""From a caller's matrix to a checked, symmetric, float64 CSR adjacency of our own."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csr_array

from spectralgcn._checks import check_choice
from spectralgcn._graph.symmetry import find_asymmetry
from spectralgcn._graph.weights import OTHER_OPERATORS, are_allowed, bad_weight
from spectralgcn._partitioned import refuse_partitioned
from spectralgcn._signals.containers import rectangular

MAX_SIZE = 2**31 - 1
"""The most nodes, and the most stored entries, of a graph: every index is 32 bits wide."""

SYMMETRIZERS = {
    "mean": lambda a, b: a / 2 + b / 2,
    "max": lambda a, b: a.maximum(b),
    "sum": lambda a, b: a + b,
}


def as_matrix(given: Any, name: str, *, allow_complex: bool = False) -> Any:
    """The input as a SciPy or NumPy array of numbers, not yet copied."""
    refuse_partitioned(given)
    if hasattr(given, "spectral_bound"):
        takes_graphs = name == "adjacency"
        raise TypeError(
            f"{name} must be {'a Graph or ' * takes_graphs}a matrix, got a Laplacian. Pass "
            f"{'L.graph for its graph, or ' * takes_graphs}L.matrix for its entries."
        )
    if hasattr(given, "adjacency") and hasattr(given, "n_nodes"):
        raise TypeError(f"{name} must be a matrix, got {given!r}. Pass its .adjacency.")
    matrix = given if sparse.issparse(given) else rectangular(given, name)
    if matrix.dtype.kind == "c" and not allow_complex:
        raise TypeError(
            f"{name} must be a matrix of real weights, got {matrix.dtype}. Pass its absolute "
            "values, or use Laplacian.from_matrix for a Hermitian matrix."
        )
    if matrix.dtype.kind not in "biufc":
        raise TypeError(
            f"{name} must be a matrix of {'numbers' if allow_complex else 'real weights'}, got "
            f"{type(given).__name__} holding {matrix.dtype}. For pairs of labels use "
            "Graph.from_edges; for a file, read_graph."
        )
    return matrix


def as_square_matrix(given: Any, name: str = "adjacency", *, allow_complex: bool = False) -> Any:
    matrix = as_matrix(given, name, allow_complex=allow_complex)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.shape[0] == 0:
        raise ValueError(
            f"{name} must be a square matrix of at least one node, got shape {matrix.shape}. "
            "For a list of edges use Graph.from_edges, or Graph.from_edge_index for PyG's shape "
            "(2, m); for points, graphs.knn; for two kinds of node, Graph.from_biadjacency."
        )
    check_size(matrix.shape[0], matrix.nnz if sparse.issparse(matrix) else 0)
    return matrix


def check_size(n_nodes: int, n_entries: int) -> None:
    if max(n_nodes, n_entries) > MAX_SIZE:
        raise ValueError(
            f"A graph holds at most {MAX_SIZE:,} nodes and as many stored entries (two per edge), "
            f"got {n_nodes:,} nodes and {n_entries:,} entries. Split the graph, or drop edges."
        )


def clean_adjacency(matrix: Any, nodes: Sequence[Hashable], symmetrize: str | None) -> csr_array:
    """A symmetric copy, in the form that `canonical` gives, with no negative weight."""
    check_choice("symmetrize", symmetrize, [None, *SYMMETRIZERS])
    adjacency = _float_copy(matrix)
    check_weights(adjacency, nodes, signed=False)
    adjacency.sum_duplicates()
    transposed = adjacency.T.tocsr()
    if symmetrize == "sum" or not _identical(adjacency, transposed):
        if symmetrize is None:
            _check_nearly_symmetric(adjacency, nodes, matrix)
        adjacency = SYMMETRIZERS[symmetrize or "mean"](adjacency, transposed)
    return _compact(adjacency)


def canonical(matrix: Any) -> csr_array:
    """A copy in double precision with sorted 32-bit indices, and no duplicates or stored zeros."""
    copied = _float_copy(matrix)
    copied.sum_duplicates()
    return _compact(copied)


def reordered(matrix: csr_array, order: NDArray[np.intp] | None) -> csr_array:
    """The entries of a canonical matrix among these rows and columns, in that order."""
    return matrix if order is None else _compact(matrix[order][:, order].sorted_indices())


def _compact(adjacency: csr_array) -> csr_array:
    if not adjacency.data.all():
        adjacency.eliminate_zeros()
    check_size(adjacency.shape[0], adjacency.nnz)
    adjacency.indices = adjacency.indices.astype(np.int32, copy=False)
    adjacency.indptr = adjacency.indptr.astype(np.int32, copy=False)
    return adjacency


def _float_copy(matrix: Any) -> csr_array:
    # Widen first: converting the format adds duplicates up, which would overflow in int8.
    dtype = np.complex128 if matrix.dtype.kind == "c" else np.float64
    if not sparse.issparse(matrix):
        rows, columns = np.nonzero(matrix)
        weights = matrix[rows, columns].astype(dtype)
        return csr_array((weights, (rows, columns)), shape=matrix.shape)
    if matrix.format in ("csr", "csc"):
        narrow = [array.astype(np.int32) for array in (matrix.indices, matrix.indptr)]
        layout = csr_array if matrix.format == "csr" else sparse.csc_array
        widened = layout((matrix.data.astype(dtype), *narrow), shape=matrix.shape)
        widened.check_format()
    else:
        entries = matrix.tocoo()
        widened = sparse.coo_array((entries.data.astype(dtype), entries.coords), matrix.shape)
    copied = widened.tocsr()
    if matrix.dtype.kind == "b":  # True stored twice is still True.
        copied.sum_duplicates()
        np.minimum(copied.data, 1, out=copied.data)
    return copied


def check_weights(adjacency: csr_array, nodes: Sequence[Hashable], *, signed: bool) -> None:
    if not are_allowed(adjacency.data, signed=signed):
        raise bad_weight(adjacency.tocoo(), nodes)


def _identical(a: csr_array, b: csr_array) -> bool:
    return all(map(np.array_equal, (a.indptr, a.indices, a.data), (b.indptr, b.indices, b.data)))


def _check_nearly_symmetric(adjacency: csr_array, nodes: Sequence[Hashable], source: Any) -> None:
    if entry := find_asymmetry(adjacency, source):
        i, j = entry
        raise ValueError(
            f"The graph is directed: ({nodes[i]!r}, {nodes[j]!r}) weighs {adjacency[i, j]} but "
            f'({nodes[j]!r}, {nodes[i]!r}) weighs {adjacency[j, i]}. Pass symmetrize="mean", "max" '
            f'or "sum" to Graph or read_graph to make it undirected.{OTHER_OPERATORS}'
        )
