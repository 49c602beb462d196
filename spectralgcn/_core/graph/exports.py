"""A graph in the types of other libraries, each imported when it is asked for."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from spectralgcn._base.arrays import Floats, row_of_each_entry
from spectralgcn._base.errors import needs_extra
from spectralgcn._core.graph.base import BaseGraph


def to_networkx(graph: BaseGraph) -> Any:
    with needs_extra("io"):
        import networkx
    nodes, upper = graph.nodes, sparse.triu(graph.adjacency, format="coo")
    result = networkx.Graph()
    result.add_nodes_from((node, {}) for node in nodes)
    if graph.coords is not None:
        for node, place in zip(nodes, graph.coords.tolist(), strict=True):
            result.nodes[node]["pos"] = tuple(place)
    entries = zip(upper.row.tolist(), upper.col.tolist(), upper.data.tolist(), strict=True)
    result.add_weighted_edges_from((nodes[i], nodes[j], weight) for i, j, weight in entries)
    return result


def to_pygsp(graph: BaseGraph) -> Any:
    try:
        from pygsp.graphs import Graph as PyGSPGraph
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("This needs PyGSP: pip install pygsp", name="pygsp") from error
    coords = None if graph.coords is None else graph.coords.copy()
    return PyGSPGraph(sparse.csr_matrix(graph.adjacency, copy=True), coords=coords)


def to_edge_index(graph: BaseGraph) -> tuple[NDArray[np.int64], Floats]:
    adjacency = graph.adjacency
    index = np.stack([row_of_each_entry(adjacency), adjacency.indices], dtype=np.int64)
    return index, adjacency.data.copy()
