"""From the entries of a Hermitian matrix to the operator and the graph that a Laplacian holds."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from spectralgcn._backends.matrix import ScaledAdjacency
from spectralgcn._backends.protocol import Backend
from spectralgcn._base.arrays import Floats, without_diagonal
from spectralgcn._core.graph import Graph, adopted_graph
from spectralgcn._core.graph.adjacency import canonical
from spectralgcn._numerics.operator import ComplexOperator, SparseOperator


def scaled_operator(
    diagonal: Floats,
    links: csr_array,
    rows: Floats,
    columns: Floats,
    backend: Backend,
    magnitude: float | None = None,
) -> SparseOperator:
    """diag(diagonal) − diag(rows)⁻¹·links·diag(columns)⁻¹, for real or complex Hermitian links.

    `magnitude` is about its largest entry, if that may lie off the diagonal.
    """
    is_complex = links.dtype.kind == "c"
    matrix = ScaledAdjacency(links, diagonal, -rows, columns)
    return (ComplexOperator if is_complex else SparseOperator)(
        matrix,
        backend,
        symmetric=np.array_equal(rows, columns),
        magnitude=magnitude or diagonal.max(),
    )


def magnitude_graph(matrix: csr_array, nodes: Sequence[Hashable] | None, coords: Any) -> Graph:
    """The graph of the absolute entries off the diagonal."""
    return adopted_graph(canonical(abs(without_diagonal(matrix))), coords, nodes)
