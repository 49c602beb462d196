import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import spectralgcn as sg
from spectralgcn import DiGraph
from spectralgcn._core.graph.sources import labelled_matrix

A = np.array([[1, 2, 0], [-3, 0, 4], [0, 0, 0]])
NAMES = ("a", "b", "c")
FRAME = pd.DataFrame(A, NAMES, NAMES)
ARCS = {("a", "a"): 1, ("a", "b"): 2, ("b", "a"): -3, ("b", "c"): 4}


def dense(graph):
    return graph.adjacency.toarray()


def test_every_constructor_points_the_arcs_the_same_way():
    theirs = nx.from_pandas_adjacency(FRAME, nx.DiGraph)
    index = np.array(A.nonzero())
    for graph in [
        DiGraph(A, nodes=NAMES),
        DiGraph(FRAME.iloc[:, ::-1]),
        DiGraph(theirs),
        DiGraph.from_networkx(theirs),
        DiGraph.from_edges(ARCS),
        DiGraph.from_edges(list(ARCS), dict(reversed(ARCS.items()))),
        DiGraph(DiGraph.from_edge_index(index, A[A != 0]), nodes=NAMES),
        pickle.loads(pickle.dumps(DiGraph(sparse.dok_array(A), nodes=NAMES))),
    ]:
        assert (graph.nodes, graph.n_edges, graph.adjacency.indices.dtype) == (NAMES, 4, np.int32)
        assert graph.adjacency.has_canonical_format
        assert_array_equal(dense(graph), A)


def test_an_undirected_edge_is_two_arcs():
    signed = nx.Graph([(0, 1, {"weight": -2})])
    for graph in DiGraph(signed), DiGraph.from_networkx(signed):
        assert_array_equal(dense(graph), [[0, -2], [-2, 0]])
    path = sg.graphs.path(3)
    assert_array_equal(dense(sg.DiGraph(path)), dense(path))
    assert_array_equal(sg.DiGraph(path).coords, path.coords)


def test_repeated_arcs():
    assert DiGraph.from_edges([(0, 1)] * 2).n_edges == 1
    assert DiGraph.from_edges([(0, 1)] * 2, [2, -2], duplicates="sum").n_edges == 0
    with pytest.raises(ValueError, match="duplicates="):
        DiGraph.from_edges([(0, 1)] * 2, [2, -2])
    with pytest.raises(ValueError, match=r"\(0, 1\) is inf"):
        DiGraph.from_edges([(0, 1)] * 2, [1e308, 1e308], duplicates="sum")


@pytest.mark.parametrize(
    ("how", "combine"), [("mean", lambda a, b: (a + b) / 2), ("max", np.maximum), ("sum", np.add)]
)
def test_symmetrized(how, combine):
    graph = DiGraph(abs(FRAME), coords=np.eye(3)).symmetrized(how)
    assert (type(graph), graph.nodes) == (sg.Graph, NAMES)
    assert_array_equal(dense(graph), combine(abs(A), abs(A.T)))
    assert_array_equal(graph.coords, np.eye(3))
    with pytest.raises(ValueError, match=r"\('b', 'a'\) is -3.*signed_laplacian"):
        DiGraph(FRAME).symmetrized(how)
    with pytest.raises(ValueError, match="how=None is unknown"):
        DiGraph(FRAME).symmetrized(None)


def test_a_labelled_matrix_may_be_complex_but_must_be_finite():
    matrix, labels = labelled_matrix(1j * FRAME.iloc[:, ::-1], list("cba"), "S")
    assert (labels, matrix.dtype, matrix.nnz) == (("c", "b", "a"), np.complex128, 4)
    assert_array_equal(matrix.toarray(), 1j * A[::-1, ::-1])
    with pytest.raises(ValueError, match=r"S is nan at \('b', 'c'\)"):
        labelled_matrix(FRAME.mask(FRAME == 4), None, "S")


@pytest.mark.parametrize("given", [abs(A), A + A.T, DiGraph(abs(A)), nx.DiGraph([(0, 1)])])
def test_directed_or_signed_input_is_sent_to_what_takes_it(given):
    with pytest.raises(ValueError, match=r"signed_laplacian.*magnetic_laplacian.*DiGraph"):
        sg.laplacian(given)
