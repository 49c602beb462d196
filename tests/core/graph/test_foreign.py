import networkx as nx
import numpy as np
import pandas as pd
import pygsp
import pytest

import spectralgcn as sg

A = np.array([[0, 1.5, 0, 0], [1.5, 2, 3, 0], [0, 3, 0, 0], [0, 0, 0, 0]])
LABELS = ("b", (0, 1), 7, "alone")
GRAPH = sg.Graph(A, nodes=LABELS, coords=np.arange(8).reshape(4, 2))


def dense(graph):
    return graph.adjacency.toarray()


def test_networkx_round_trip():
    theirs = GRAPH.to_networkx()
    np.testing.assert_array_equal(nx.to_numpy_array(theirs), A)
    back = sg.Graph(theirs)
    assert tuple(theirs) == back.nodes == LABELS
    np.testing.assert_array_equal(dense(back), A)
    np.testing.assert_array_equal(back.coords, GRAPH.coords)


def test_networkx_is_accepted_wherever_a_graph_is():
    theirs = nx.les_miserables_graph()
    ours = sg.laplacian(theirs, "symmetric").matrix.toarray()
    np.testing.assert_allclose(ours, nx.normalized_laplacian_matrix(theirs).toarray(), atol=1e-15)


def test_subclasses_and_views_are_recognized():
    class Roads(nx.Graph):
        pass

    assert sg.Graph(Roads([(1, 2), (2, 3)]).subgraph([2, 3])).nodes == (2, 3)


def test_networkx_weights():
    theirs = nx.Graph([(0, 1, {"weight": 2, "km": 5}), (1, 2, {"kind": "rail"})])
    for weight, degrees in [(None, [2, 3, 1]), ("km", [5, 6, 1]), (False, [1, 2, 1])]:
        assert sg.Graph.from_networkx(theirs, weight=weight).degrees.tolist() == degrees
    with pytest.raises(ValueError, match="No edge has the attribute weight='miles'"):
        sg.Graph.from_networkx(theirs, weight="miles")
    with pytest.raises(ValueError, match=r"\(1, 2\) is 'rail'"):
        sg.Graph.from_networkx(theirs, weight="kind")
    with pytest.raises(TypeError, match="NetworkX graph"):
        sg.Graph.from_networkx(A)


def test_arcs_and_parallel_edges_need_a_decision():
    assert sg.Graph(nx.DiGraph([(0, 1), (1, 0)])).degrees.tolist() == [1, 1]
    with pytest.raises(ValueError, match="symmetrize="):
        sg.Graph(nx.DiGraph([(0, 1)]))
    assert sg.Graph(nx.DiGraph([(0, 1)]), symmetrize="mean").degrees.tolist() == [0.5, 0.5]
    parallel = nx.MultiGraph([(0, 1), (1, 0)])
    with pytest.raises(ValueError, match="duplicates="):
        sg.Graph(parallel)
    summed = sg.Graph.from_networkx(parallel, duplicates="sum")
    np.testing.assert_array_equal(dense(summed), nx.to_numpy_array(parallel))


def test_incomplete_positions_are_left_out():
    theirs = nx.empty_graph(2)
    theirs.nodes[0]["pos"] = (1, 2)
    assert sg.Graph(theirs).coords is None


def test_pygsp_both_ways():
    theirs = pygsp.graphs.Sensor(30, seed=0)
    np.testing.assert_allclose(sg.laplacian(theirs).matrix.toarray(), theirs.L.toarray())
    ours = sg.Graph(theirs)
    back = ours.to_pygsp()
    np.testing.assert_array_equal(back.W.toarray(), theirs.W.toarray())
    np.testing.assert_array_equal(back.coords, theirs.coords)
    back.W.data[:] = 0
    assert ours.adjacency.data.all()
    assert sg.Graph(pygsp.graphs.Graph([[0, 1], [1, 0]])).coords is None


def test_edge_index_round_trip():
    index, weights = GRAPH.to_edge_index()
    assert (index.dtype, index.tolist()) == (np.int64, [[0, 1, 1, 1, 2], [1, 0, 1, 2, 1]])
    np.testing.assert_array_equal(dense(sg.Graph.from_edge_index(index, weights, n_nodes=4)), A)


@pytest.mark.parametrize(
    ("index", "options", "error", "message"),
    [
        ([[0], [1]], {}, ValueError, "symmetrize="),
        ([[0, 0, 1], [1, 1, 0]], {}, ValueError, "duplicates="),
        ([[0, 1], [1, 0], [1, 2]], {}, ValueError, r"shape \(2, m\)"),
        ([[0, -1], [-1, 0]], {}, ValueError, "holds -1"),
        ([[0, 5], [5, 0]], {"n_nodes": 3}, ValueError, "holds 5"),
        ([[0.5], [1]], {}, TypeError, "integers"),
        ([[], []], {}, ValueError, "n_nodes="),
    ],
)
def test_faulty_edge_index(index, options, error, message):
    with pytest.raises(error, match=message):
        sg.Graph.from_edge_index(index, **options)


def test_tensors_and_pyg():
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(A)
    for matrix in [tensor, tensor.to_sparse(), tensor.bfloat16()]:
        np.testing.assert_array_equal(dense(sg.Graph(matrix)), A)
    pyg = pytest.importorskip("torch_geometric")
    index, weights = map(torch.from_numpy, GRAPH.to_edge_index())
    theirs = pyg.utils.to_dense_adj(index, edge_attr=weights, max_num_nodes=4)[0]
    np.testing.assert_array_equal(theirs, A)
    ours = sg.Graph(pyg.data.Data(edge_index=index, edge_weight=weights, pos=torch.ones(4, 3)))
    np.testing.assert_array_equal(dense(ours), A)
    assert ours.coords.shape == (4, 3)


def test_a_dataframe_is_matched_by_label():
    frame = pd.DataFrame(A, list("abcd"), list("abcd"))
    for given in [
        frame,
        frame.iloc[:, ::-1],
        frame.astype("Float64"),
        frame.reset_index(drop=True),
    ]:
        graph = sg.Graph(given)
        assert graph.nodes == tuple("abcd")
        np.testing.assert_array_equal(dense(graph), A)
    assert sg.Graph(pd.DataFrame(A, [5, 6, 7, 8], list("5678"))).nodes == (5, 6, 7, 8)
    with pytest.raises(ValueError, match="row 'd' but no such column"):
        sg.Graph(frame.rename(columns={"d": "e"}))
    with pytest.raises(ValueError, match="from_edges"):
        sg.Graph(pd.DataFrame({"source": [1, 2, 3], "target": [2, 3, 1]}))
    with pytest.raises(ValueError, match="from_edges"):
        sg.Graph(pd.DataFrame({"source": [1, 2], "target": [2, 3]}))
