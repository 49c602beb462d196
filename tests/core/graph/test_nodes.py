"""`nodes=` means the same to everything that takes it."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import spectralgcn as sg

A = np.array([[0, 1, 0], [1, 0, 2], [0, 2, 0]])
F = pd.DataFrame(A, list("abc"), list("abc"))


@pytest.fixture(params=[sg.Graph, sg.DiGraph, sg.Laplacian.from_matrix])
def made(request):
    """From the input and `nodes` to the labels and the matrix."""

    def make(source, nodes):
        result = request.param(source, nodes=nodes)
        if isinstance(result, sg.Laplacian):
            return list(result.graph.nodes), result.matrix.toarray().tolist()
        return list(result.nodes), result.adjacency.toarray().tolist()

    return make


def test_a_list_of_the_labels_reorders(made):
    moved = [[0, 2, 1], [2, 0, 0], [1, 0, 0]]
    for nodes in list("bca"), np.array(list("bca")), pd.Series(list("bca"), [7, 8, 9]):
        assert made(F, nodes) == (list("bca"), moved)
    assert made(pd.DataFrame(A), [1, 2, 0]) == ([1, 2, 0], moved)


def test_a_mapping_renames(made):
    names = {"c": "C", "a": "A", "b": "B"}
    for nodes in names, pd.Series(names), names | {"z": "Z"}:
        assert made(F, nodes) == (list("ABC"), A.tolist())
    assert made(F, {"a": "b", "b": "a", "c": "c"}) == (list("bac"), A.tolist())
    assert made(pd.DataFrame(A), {2: "z", 0: "x", 1: "y"}) == (list("xyz"), A.tolist())


def test_a_list_names_rows_that_have_no_labels_or_the_default(made):
    for source in A, pd.DataFrame(A):
        for nodes in list("xyz"), [1, 2, 3], pd.Series(list("xyz"), [5, 0, 9]):
            assert made(source, nodes) == (list(nodes), A.tolist())
    assert made(A, [1, 2, 0]) == ([1, 2, 0], A.tolist())


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (list("xyz"), r"lacks 'a'.*dict\(zip"),
        (range(3), "lacks 'a'"),
        (list("baz"), "lacks 'c'"),
        (list("abcd"), "has 1 more"),
        ({"a": 1, "b": 2}, "no new name for node 'c'"),
        ({"a": 1, "b": 2, "c": 1}, "holds 1 more than once"),
    ],
)
def test_other_labels_are_refused(made, nodes, message):
    with pytest.raises(ValueError, match=message):
        made(F, nodes)


@pytest.mark.parametrize("make", [sg.Graph, sg.DiGraph])
def test_coordinates_and_errors_follow_their_nodes(make):
    theirs = sg.Graph(F, coords=np.eye(3)).to_networkx()
    assert_array_equal(make(theirs, nodes=list("bca")).coords, np.eye(3)[[1, 2, 0]])
    assert_array_equal(make(theirs, nodes=list("bca"), coords=np.eye(3)).coords, np.eye(3))
    assert make(theirs, nodes=nx.path_graph("cab").nodes).nodes == tuple("cab")
    with pytest.raises(ValueError, match=r"\('b', 'c'\) is nan"):
        make(F.mask(F == 2), nodes=list("cab"))


def test_the_two_sides_of_a_bipartite_graph_are_reordered_together():
    graph = sg.Graph.from_biadjacency(pd.DataFrame([[1, 2]], ["b"], list("ac")), nodes=list("abc"))
    assert_array_equal(graph.adjacency.toarray(), A)


@pytest.mark.parametrize("directed", [False, True])
def test_the_rows_of_a_file_without_labels_are_named(directed, tmp_path):
    np.save(tmp_path / "a.npy", A)
    graph = sg.read_graph(tmp_path / "a.npy", nodes=[1, 2, 0], directed=directed)
    assert (graph.nodes, graph.adjacency.toarray().tolist()) == ((1, 2, 0), A.tolist())


def test_edges_and_files_with_labels_are_reordered_or_renamed(tmp_path):
    (tmp_path / "a.csv").write_text("source,target,weight\na,b,1\nb,c,2\n")
    names = {"c": "C", "a": "A", "b": "B"}
    for make in (
        lambda nodes: sg.Graph.from_edges({("a", "b"): 1, ("b", "c"): 2}, nodes=nodes),
        lambda nodes: sg.read_graph(tmp_path / "a.csv", nodes=nodes),
    ):
        for nodes in names, pd.Series(names):
            assert (make(nodes).nodes, make(nodes).degrees.tolist()) == (tuple("ABC"), [1, 3, 2])
        for nodes in list("czab"), pd.Series(list("czab")):
            assert make(nodes).degrees.tolist() == [2, 0, 1, 3]


def test_a_column_of_ids_that_lacks_one_is_not_taken_for_a_mapping():
    with pytest.raises(ValueError, match="names 2, which is not in nodes"):
        sg.Graph.from_edges([(1, 2)], nodes=pd.Series([1, 7, 8]))


def test_the_rows_of_pyg_are_named():
    torch, pyg = pytest.importorskip("torch"), pytest.importorskip("torch_geometric")
    data = pyg.data.Data(edge_index=torch.tensor([[0, 1], [1, 0]]), num_nodes=3)
    assert sg.Graph(data, nodes=[2, 0, 1]).degrees.tolist() == [1, 1, 0]


def test_the_sides_of_a_data_array_must_match_unless_one_has_no_labels():
    xr = pytest.importorskip("xarray")
    rows = xr.DataArray(A, {"i": list("abc")}, ["i", "j"])
    for given in rows, rows.T, rows.assign_coords(j=range(3)):
        assert sg.Graph(given).nodes == tuple("abc")
    with pytest.raises(ValueError, match=r"row 'a' but no such column.*to_numpy"):
        sg.Graph(rows.assign_coords(j=list("CBA")))
