"""From the pairs that a generator lists to a graph."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from spectralgcn._base.arrays import Floats
from spectralgcn._core.graph import Graph, adopted_graph
from spectralgcn._core.graph.adjacency import check_size


def directed_pattern(n: int, sources: NDArray[Any], targets: NDArray[Any]) -> csr_array:
    """The sorted, boolean matrix with an arc from each source to its target."""
    ends = sources.astype(np.int32, copy=False), targets.astype(np.int32, copy=False)
    return csr_array((np.ones(len(sources), dtype=bool), ends), shape=(n, n))


def undirected_pattern(n: int, sources: NDArray[Any], targets: NDArray[Any]) -> csr_array:
    arcs = directed_pattern(n, sources, targets)
    return arcs + arcs.T


def unweighted_graph(
    n: int, sources: NDArray[Any], targets: NDArray[Any], coords: Floats | None = None
) -> Graph:
    return graph_on(undirected_pattern(n, sources, targets), None, coords)


def graph_on(
    pattern: csr_array,
    weights: Floats | None,
    coords: Floats | None,
    nodes: Sequence[Hashable] | None = None,
) -> Graph:
    """The graph that takes over a symmetric, sorted pattern, with a weight (or 1) an entry."""
    check_size(pattern.shape[0], pattern.nnz)
    structure = (part.astype(np.int32, copy=False) for part in (pattern.indices, pattern.indptr))
    values = np.ones(pattern.nnz) if weights is None else weights
    return adopted_graph(csr_array((values, *structure), shape=pattern.shape), coords, nodes)
