import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import block_diag

import spectralgcn as sg
from spectralgcn.reduction import coarsen
from spectralgcn.reduction._coarsen import _smooth_modes
from spectralgcn.reduction._edges import edges_of
from tests.reduction.cases import graphs, laplacian_of, n_components


@settings(max_examples=10)
@given(graphs(decades=200), st.data())
def test_groups_are_connected_and_the_laplacian_is_projected(graph, data):
    count = data.draw(st.integers(n_components(graph), graph.n_nodes))
    c = coarsen(graph, count)
    P = np.eye(count)[c.assignment]
    groups = [graph.subgraph(column > 0) for column in P.T]
    assert all(n_components(group) == 1 for group in groups)
    assert list(c.graph.nodes) == [group.nodes[0] for group in groups]
    assert_allclose(c.graph.coords, [group.coords.mean(axis=0) for group in groups])
    between = (P.T @ graph.adjacency @ P) * (1 - np.eye(count))
    assert_allclose(c.graph.adjacency.toarray(), between, rtol=1e-12)
    assert_array_equal(c.lift(np.eye(count)), P)
    assert_allclose(c.restrict(np.eye(graph.n_nodes)), np.linalg.pinv(P), atol=1e-12)


def test_smooth_vectors_fare_nearly_as_well_as_in_square_blocks():
    graph, side = (
        sg.graphs.grid(40, 40),
        np.cos(np.outer(np.arange(40) + 0.5, range(3)) * np.pi / 40),
    )
    U = np.kron(side, side)
    c = coarsen(graph, 400)
    blocks = U.reshape(20, 2, 20, 2, 9)
    best = np.linalg.norm(blocks - blocks.mean(axis=(1, 3), keepdims=True))
    assert np.linalg.norm(c.lift(c.restrict(U)) - U) < 1.25 * best


@pytest.mark.parametrize(("n", "tol"), [(290, 1e-12), (700, 0.05)])
def test_modes_that_sit_on_a_few_nodes_are_found(n, tol):
    """The smaller graph is solved densely, and the larger one by refining coarse modes."""
    graph = sg.Graph(nx.dual_barabasi_albert_graph(n, 1, 3, 0.5, seed=0))
    L = laplacian_of(graph)
    modes = _smooth_modes(edges_of(graph.adjacency), n, np.random.default_rng(0))
    lengths = np.linalg.norm(modes, axis=0)
    expected = np.linalg.eigvalsh(L)[1:13]
    assert_allclose((modes.T @ L @ modes).diagonal() / lengths**2, expected, rtol=tol)
    assert_allclose(1 / lengths, expected, rtol=tol)


def test_a_weak_edge_is_merged_last_and_units_do_not_matter():
    adjacency = block_diag([sg.graphs.sensor(200, 8, seed=s).adjacency for s in (0, 1)]).tolil()
    adjacency[0, 200] = adjacency[200, 0] = 1e-9
    assert_array_equal(coarsen(adjacency, 2).assignment, np.repeat([0, 1], 200))
    assert_array_equal(coarsen(adjacency * 1e12, 50).assignment, coarsen(adjacency, 50).assignment)


@pytest.mark.parametrize(
    "graph",
    [
        sg.graphs.star(700),
        sg.Graph.from_edges(np.arange(700).reshape(-1, 2)),
        sg.Graph.from_biadjacency(np.ones((2, 700))),
    ],
)
def test_hubs_and_many_components(graph):
    assert coarsen(graph, 360).graph.n_nodes == 360


def test_signals_keep_labels_and_precision():
    c = pickle.loads(pickle.dumps(coarsen(sg.Graph(sg.graphs.path(4), nodes=list("abcd")), 2)))
    coarse = c.restrict(pd.Series([9, 5, 3, 1], list("dcba"), np.float32))
    assert (coarse.to_dict(), coarse.dtype) == ({"a": 2, "c": 7}, np.float32)
    assert c.lift(coarse[::-1]).to_dict() == {"a": 2, "b": 2, "c": 7, "d": 7}


def test_the_groups_of_numbered_nodes_are_numbered():
    assert coarsen(sg.Graph(sg.graphs.path(4), nodes=[0, 1, 2, 3]), 2).graph.nodes == range(2)


def test_a_device_signal_stays_there(cupy):
    c, x = coarsen(sg.graphs.path(4), 2), cupy.asarray(np.arange(4.0))
    y = c.lift(c.restrict(x))
    assert type(y) is type(x)
    assert y.get().tolist() == [0.5, 0.5, 2.5, 2.5]


@pytest.mark.parametrize(("count", "message"), [(1, "2 connected components"), (5, "at most 4")])
def test_bad_counts(count, message):
    with pytest.raises(ValueError, match=message):
        coarsen(sg.Graph.from_edges([(0, 1), (2, 3)]), count)
