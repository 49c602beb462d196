"""Subgraphs, components and bipartite graphs, against NetworkX."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from spectralgcn import Graph


def scattered(seed):
    """Several components, loops and isolated nodes, with labels that are not positions."""
    rng = np.random.default_rng(seed)
    weights = np.triu(rng.integers(1, 9, (20, 20)) * (rng.random((20, 20)) < 0.08))
    return Graph(weights + weights.T, nodes=rng.permutation(20), coords=rng.random((20, 2)))


def assert_is_part(part, graph, nodes):
    theirs = graph.to_networkx()
    assert list(part.nodes) == nodes
    assert part.adjacency.has_canonical_format
    assert part.adjacency.indices.dtype == part.adjacency.indptr.dtype == np.int32
    assert_array_equal(part.adjacency.toarray(), nx.to_numpy_array(theirs, nodes))
    assert_array_equal(part.coords, [theirs.nodes[node]["pos"] for node in nodes])


@given(st.integers(0, 99), st.lists(st.integers(0, 19), min_size=1, unique=True))
def test_subgraph(seed, nodes):
    graph = scattered(seed)
    assert_is_part(graph.subgraph(nodes), graph, nodes)
    mask = np.isin(graph.nodes, nodes)
    for unordered in set(nodes), mask, pd.Series(mask, graph.nodes).sort_index():
        assert_is_part(graph.subgraph(unordered), graph, [x for x in graph.nodes if x in nodes])


@pytest.mark.parametrize("seed", range(5))
def test_components(seed):
    graph = scattered(seed)
    expected = sorted(nx.connected_components(graph.to_networkx()), key=len, reverse=True)
    for part, nodes in zip(graph.components(), expected, strict=True):
        assert_is_part(part, graph, [node for node in graph.nodes if node in nodes])


def test_without_self_loops():
    graph = Graph([[5, 1], [1, 0]], nodes=["a", "b"], coords=np.eye(2))
    plain = graph.without_self_loops()
    assert (plain.nodes, plain.n_edges, graph.n_edges) == (("a", "b"), 1, 2)
    assert_array_equal(plain.coords, np.eye(2))


@pytest.mark.parametrize(
    ("nodes", "message"), [([], "empty"), ([1, 1], "1 more than once"), ([20], "20, which is no")]
)
def test_bad_nodes(nodes, message):
    with pytest.raises(ValueError, match=message):
        scattered(0).subgraph(nodes)


def test_biadjacency():
    ratings = np.array([[1, 0, 2], [0, 3, 0]])
    theirs = nx.to_numpy_array(nx.bipartite.from_biadjacency_matrix(sparse.csr_array(ratings)))
    table = pd.DataFrame(ratings, ["Ann", "Bo"], list("xyz"))
    for matrix in ratings, sparse.coo_array(ratings), table:
        assert_array_equal(Graph.from_biadjacency(matrix).adjacency.toarray(), theirs)
    assert Graph.from_biadjacency(table).nodes == ("Ann", "Bo", "x", "y", "z")
    with pytest.raises(ValueError, match="both a row and a column 'x'"):
        Graph.from_biadjacency(table.rename(index={"Bo": "x"}))
    with pytest.raises(ValueError, match=r"\('Ann', 'x'\) is -1"):
        Graph.from_biadjacency(-table)
