"""Input that is easily taken for something else."""

from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pygsp
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import spectralgcn as sg
from tests.dense import random_adjacency

F = pd.DataFrame([[0, 1, 0], [1, 0, 2], [0, 2, 0]], list("abc"), list("abc"))


@pytest.mark.parametrize("kind", ["combinatorial", "symmetric", "random_walk"])
@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_a_laplacian_is_recognized(kind, scale):
    matrix = sg.laplacian(scale * random_adjacency(loops=True, isolated=True), kind).matrix
    entries = matrix.tocoo()
    what = "a Laplacian" if kind == "combinatorial" else "a normalized Laplacian"
    for build in [
        lambda: sg.laplacian(matrix),
        lambda: sg.gcn_filter(matrix.toarray().astype(np.float32)),
        lambda: sg.Graph.from_edge_index(np.array(entries.coords), entries.data),
    ]:
        with pytest.raises(ValueError, match=rf"looks like {what} L.*adjacency.*from_matrix"):
            build()


def test_the_remedy_for_a_laplacian_gives_the_graph_back():
    L = sg.laplacian(F).matrix
    with pytest.raises(ValueError, match=r"diags_array\(L.diagonal\(\)\) - L"):
        sg.Graph(nx.from_scipy_sparse_array(L))
    assert_allclose(sg.Graph(sparse.diags_array(L.diagonal()) - L).adjacency.toarray(), F)
    with pytest.raises(ValueError, match="opposite sign"):
        sg.Graph(-L)


@pytest.mark.parametrize("matrix", [-F, [[1, 0.5, -0.2], [0.5, 1, 0], [-0.2, 0, 1]], [[-1]]])
def test_other_negative_weights_are_not_called_a_laplacian(matrix):
    with pytest.raises(ValueError, match="Remove that edge"):
        sg.Graph(matrix)


@pytest.mark.parametrize("source", [F, sg.Graph(F), nx.from_pandas_adjacency(F)])
def test_nodes_renames_by_position_and_warns_where_that_may_not_be_meant(source):
    names = {"c": "C", "a": "A", "b": "B"}
    for nodes in list("bac"), list("baz"), pd.Series(names), names:
        with pytest.warns(UserWarning, match="nodes= "):
            graph = sg.Graph(source, nodes=nodes)
        assert list(graph.nodes) == list(nodes)
        assert_array_equal(graph.adjacency.toarray(), F)
    for nodes in list("abc"), list("xyz"), list("abz"), pd.Series(names).sort_index():
        assert list(sg.Graph(source, nodes=nodes).nodes) == list(nodes)


def test_numbers_warn_only_when_they_are_shuffled():
    theirs = nx.Graph([(2, 0), (0, 1)])
    with pytest.warns(UserWarning, match=r"node 2 becomes 0.*subgraph"):
        sg.Graph(theirs, nodes=sorted(theirs))
    assert sg.Graph(theirs).subgraph(sorted(theirs)).degrees.tolist() == [2, 1, 1]
    assert sg.Graph(theirs, nodes=theirs.nodes).nodes == (2, 0, 1)
    assert sg.Graph(sg.graphs.path(3), nodes=[1, 2, 3]).nodes == (1, 2, 3)
    assert sg.Graph(F.to_numpy(), nodes=[2, 0, 1]).nodes == (2, 0, 1)


def test_weights_by_pair():
    expected = [[0, 5, 0], [5, 0, 1], [0, 1, 0]]
    pairs, by_pair = [("a", "b"), ("b", "c")], {("b", "c"): 1, ("b", "a"): 5}
    for arguments in (
        (by_pair,),
        (pd.Series(by_pair),),
        (pairs, by_pair),
        (pairs, pd.Series(by_pair)),
    ):
        graph = sg.Graph.from_edges(*arguments, nodes=list("abc"))
        assert_array_equal(graph.adjacency.toarray(), expected)
    assert sg.Graph.from_edges(nx.path_graph(3).edges).degrees.tolist() == [1, 2, 1]
    with pytest.raises(ValueError, match=r"no row for edge \('a', 'b'\)"):
        sg.Graph.from_edges(pairs, by_pair, symmetrize="sum")


def test_a_pygsp_graph_warns_only_if_no_kind_is_named():
    theirs = pygsp.graphs.Path(3, lap_type="normalized")
    with pytest.warns(UserWarning, match='kind="symmetric"'):
        assert sg.laplacian(theirs).kind == "combinatorial"
    assert_allclose(sg.laplacian(theirs, "symmetric").matrix.toarray(), theirs.L.toarray())
    assert sg.laplacian(theirs, "combinatorial").matrix[1, 1] == 2


def test_pyg_weights_that_are_not_read_or_get_no_gradient():
    torch, pyg = pytest.importorskip("torch"), pytest.importorskip("torch_geometric")
    index, weights = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]]), torch.tensor([1.0, 1, 5, 5])

    def degrees(**attributes):
        return sg.Graph(pyg.data.Data(edge_index=index, num_nodes=3, **attributes)).degrees.tolist()

    for unread in {"edge_attr": weights}, {"edge_attr": weights[:, None]}, {"weight": weights}:
        with pytest.warns(UserWarning, match=f"in {next(iter(unread))}, but only edge_weight"):
            assert degrees(**unread) == [1, 2, 1]
    assert degrees(edge_attr=torch.ones(4)) == degrees(edge_attr=torch.rand(4, 3)) == [1, 2, 1]
    assert degrees(edge_attr=2 * weights, edge_weight=weights) == [1, 6, 5]

    weights.requires_grad_()
    for build in [
        lambda: degrees(edge_weight=weights),
        lambda: sg.Graph.from_edges(index.T, weights),
        lambda: sg.Graph(weights.reshape(2, 2), symmetrize="max"),
    ]:
        with pytest.warns(UserWarning, match="requires a gradient"):
            build()
        with torch.no_grad():
            build()


def test_what_an_anndata_holds():
    cells = SimpleNamespace(obs_names=F.index, obsp={}, obsm={"X_umap": np.eye(3, 2)})
    with pytest.raises(ValueError, match=r"scanpy\.pp\.neighbors"):
        sg.Graph(cells)
    cells.obsp["connectivities"] = sparse.csr_matrix(F.to_numpy(np.float32))
    graph = sg.Graph(cells)
    assert (graph.nodes, graph.degrees.tolist()) == (("a", "b", "c"), [1, 3, 2])
    assert_array_equal(graph.coords, np.eye(3, 2))


@pytest.mark.parametrize("build", [sg.signed_laplacian, sg.Laplacian.from_matrix, sg.laplacian])
def test_a_table_in_single_precision_may_be_symmetric_only_to_its_rounding(build):
    table = pd.DataFrame([[0, 0.3], [0.3 + 4e-8, 0]], ["a", "b"], ["a", "b"])
    assert abs(build(table.astype(np.float32)).matrix[0, 1]) == pytest.approx(0.3)
    with pytest.raises(ValueError, match=r"directed|symmetric"):
        build(table)


@pytest.mark.parametrize("record", [dict, pd.Series])
def test_rows_that_are_records_are_matched_by_their_labels(record):
    rows = {
        "a": record({"u": 1, "v": 0}),
        "b": record({"v": 0, "u": 2}),
        "c": record({"u": 4, "v": 0}),
    }
    L, expected = sg.laplacian(F), [[-1, 0], [-3, 0], [4, 0]]
    assert_array_equal(list((L @ rows).values()), expected)
    assert_array_equal(L @ list(rows.values()), expected)
    with pytest.raises(ValueError, match="Label them alike"):
        L @ (rows | {"c": record({"u": 4, "w": 0})})
    places = {"a": record({"lat": 60, "lon": 0}), "b": record({"lon": 10, "lat": 60})}
    for points in places, list(places.values()):
        assert_array_equal(sg.graphs.knn(points, 1, metric="haversine").coords, [[0, 60], [10, 60]])


def test_lists_and_sparse_matrices_serve_as_masses_and_weights():
    assert_array_equal(sg.Laplacian.from_matrix(np.eye(2), mass=[[1, 0], [0, 4]]).mass, [1, 4])
    f = sg.gcn_filter([[0, 1], [1, 0]])
    assert_allclose(sg.gcn_layer(f, [[1.0], [3.0]], sparse.csr_array([[1, 2]])), [[2, 4], [2, 4]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sg.Graph.from_edges(pd.DataFrame([["a", None]], dtype="string")), "lacks an end"),
        (lambda: sg.Graph.from_biadjacency([[1, np.nan]]), "replace it with 0"),
        (lambda: sg.laplacian([[0, 1j], [-1j, 0]]), "from_matrix"),
        (lambda: sg.Laplacian.from_matrix(sg.Graph(F)), r"Pass its \.adjacency"),
        (lambda: sg.Laplacian.from_matrix(sg.laplacian(F)), r"Pass L\.matrix"),
        (lambda: sg.gcn_filter(nx.DiGraph([(0, 1)])), "DiGraph.*gcn_filter takes one"),
        (lambda: sg.mesh_laplacian(np.eye(3), [[0, 1, 2], [0, 1]]), "faces has rows of unequal"),
        (lambda: sg.graphs.knn([[0, 1], [2]], 1), "points has rows of unequal"),
        (
            lambda: sg.spectral_energy(sg.laplacian(F), [1, 2, 3], np.ma.masked_equal([0, 9], 9)),
            r"edges\[1\] is masked",
        ),
    ],
)
def test_an_error_names_the_argument_and_a_remedy_that_works(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_points_and_masses_that_require_a_gradient_are_told_that_they_get_none():
    torch = pytest.importorskip("torch")
    points = torch.eye(3, requires_grad=True)
    for name, call in {
        "points": lambda: sg.graphs.knn(points, 1),
        "vertices": lambda: sg.mesh_laplacian(points, [[0, 1, 2]]),
        "mass": lambda: sg.Laplacian.from_matrix(np.eye(3), mass=points.sum(0)),
    }.items():
        with pytest.warns(UserWarning, match=f"{name} requires a gradient"):
            call()
        with torch.no_grad():
            call()
