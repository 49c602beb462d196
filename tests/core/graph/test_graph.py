import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import spectralgcn as sg
from tests.dense import random_adjacency

P3 = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
FORMATS = ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"]
LAYOUTS = [
    np.array,
    np.asfortranarray,
    np.ndarray.tolist,
    sg.Graph,
    *(getattr(sparse, f"{name}_{family}") for name in FORMATS for family in ("array", "matrix")),
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_clean_matrix(layout):
    weights = random_adjacency(loops=True, isolated=True)
    graph = sg.Graph(layout(weights))
    adjacency = graph.adjacency
    assert isinstance(adjacency, sparse.csr_array)
    assert adjacency.has_canonical_format
    assert adjacency.nnz == np.count_nonzero(weights)
    assert_array_equal(adjacency.toarray(), weights)
    assert_allclose(graph.degrees, weights.sum(axis=1))
    assert (graph.n_nodes, graph.n_edges) == (23, np.count_nonzero(np.triu(weights)))
    assert (list(graph.nodes), graph.coords) == (list(range(23)), None)


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array, sparse.coo_array])
@pytest.mark.parametrize(
    ("dtype", "weight"), [(np.int8, 100), (bool, 1), (np.uint8, 1), (np.float32, 2.0**127)]
)
def test_narrow_weights_are_widened_before_they_are_summed(layout, dtype, weight):
    graph = sg.Graph(layout((weight * P3).astype(dtype)))
    assert graph.adjacency.dtype == np.float64
    assert_array_equal(graph.degrees, [weight, 2 * weight, weight])


@pytest.mark.parametrize(("stored", "weight"), [(np.int8(100), 200), (True, 1)])
def test_duplicate_entries_add_up_without_overflow(stored, weight):
    matrix = sparse.coo_array((np.full(4, stored), ([0, 0, 1, 1], [1, 1, 0, 0])))
    assert sg.Graph(matrix).adjacency[0, 1] == weight


def test_a_messy_csr_is_cleaned_and_left_as_it_was():
    parts = [1.0, 0.0, 1.0, 0.25, 0.75, 1.0], [1, 2, 2, 0, 0, 1], [0, 2, 5, 6]
    messy = sparse.csr_array(parts, shape=(3, 3))
    graph = sg.Graph(messy)
    assert_array_equal(graph.adjacency.toarray(), P3)
    assert (graph.adjacency.nnz, graph.n_edges) == (4, 2)
    assert (messy.data.tolist(), messy.indices.tolist(), messy.indptr.tolist()) == parts


def test_it_shares_nothing_with_its_inputs():
    matrix, coords, nodes = sparse.csr_array(1.0 * P3), np.zeros((3, 2)), ["a", "b", "c"]
    graph = sg.Graph(matrix, coords=coords, nodes=nodes)
    matrix.data[:] = matrix.indices[:] = coords[:] = nodes[0] = 2
    assert_array_equal(graph.adjacency.toarray(), P3)
    assert not graph.coords.any()
    assert graph.nodes == ("a", "b", "c")


@pytest.mark.parametrize("passed_on", [sg.Graph, lambda graph: pickle.loads(pickle.dumps(graph))])
def test_it_is_immutable_and_keeps_its_labels_when_passed_on(passed_on):
    graph = passed_on(sg.Graph(P3, nodes=["a", 1, (2, 3)], coords=np.eye(3)))
    matrix = graph.adjacency
    for array in (matrix.data, matrix.indices, matrix.indptr, graph.degrees, graph.coords):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 5
    with pytest.raises(AttributeError):
        graph.adjacency = matrix
    matrix.data = 2 * matrix.data
    assert_array_equal(graph.adjacency.toarray(), P3)
    assert_array_equal(graph.coords, np.eye(3))
    assert graph.nodes == ("a", 1, (2, 3))


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_asymmetry_at_rounding_is_averaged_and_any_more_is_refused(scale):
    adjacency = sg.Graph(scale * np.array([[0, 0.1 + 0.2], [0.3, 0]])).adjacency
    assert adjacency[0, 1] == adjacency[1, 0] == pytest.approx(0.3 * scale, rel=1e-15, abs=0)
    with pytest.raises(ValueError, match=r"directed: \('a', 'b'\) weighs .* symmetrize="):
        sg.Graph(scale * np.array([[0, 0.300001], [0.3, 0]]), nodes=["a", "b"])


def test_rounding_is_that_of_the_given_precision():
    weights = np.array([[0, 1], [1 + 2**-23, 0]], dtype=np.float32)
    assert sg.Graph(weights).n_edges == 1
    with pytest.raises(ValueError, match="directed"):
        sg.Graph(weights.astype(np.float64))


def test_a_light_arc_is_not_excused_by_heavy_edges_elsewhere():
    with pytest.raises(ValueError, match=r"\(1, 2\) weighs 1e-20 but \(2, 1\) weighs 0"):
        sg.Graph([[0, 1, 0], [1, 0, 1e-20], [0, 0, 0]])


@pytest.mark.parametrize(
    ("rule", "combine"),
    [("mean", lambda a, b: (a + b) / 2), ("max", np.maximum), ("sum", np.add)],
)
@pytest.mark.parametrize("weights", [np.array([[1, 4, 0], [2, 0, 6], [0, 0, 0]]), P3])
def test_symmetrize(rule, combine, weights):
    adjacency = sg.Graph(weights, symmetrize=rule).adjacency
    assert_array_equal(adjacency.toarray(), combine(weights, weights.T))


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array, sparse.coo_array])
@pytest.mark.parametrize("weight", [-2.0, np.nan, np.inf])
def test_a_bad_weight_is_named(layout, weight):
    matrix = layout(np.array([[0, 1, 0], [1, 0, weight], [0, weight, 0]]))
    with pytest.raises(
        ValueError, match=rf"weight of \('b', 'c'\) is {weight}.*[Rr]emove that edge"
    ):
        sg.Graph(matrix, nodes=["a", "b", "c"], symmetrize="max")


@pytest.mark.parametrize(
    ("adjacency", "options", "error", "message"),
    [
        (np.ones((3, 2)), {}, ValueError, r"square.*\(3, 2\).*from_edges"),
        (sparse.eye_array(3, 2), {}, ValueError, r"square.*\(3, 2\)"),
        (np.ones(3), {}, ValueError, "square"),
        (np.ones((0, 0)), {}, ValueError, "at least one node"),
        ([[0, 1], [1]], {}, ValueError, "unequal length"),
        (1j * P3, {}, TypeError, "real weights.*complex128"),
        ("roads.mtx", {}, TypeError, "read_graph"),
        (None, {}, TypeError, "NoneType"),
        (1e300 * P3, {}, ValueError, "node 1 is above 1e300"),
        (sparse.coo_array((2**31, 2**31)), {}, ValueError, "at most 2,147,483,647 nodes"),
        (P3, {"symmetrize": True}, ValueError, "symmetrize=True is unknown.*'mean'"),
        (P3, {"nodes": [1, 2]}, ValueError, "each of 3 rows, got 2"),
        (P3, {"nodes": [1, 2, 1]}, ValueError, "holds 1 more than once"),
        (P3, {"nodes": 3}, TypeError, r"range\(n\)"),
        (P3, {"coords": np.ones((2, 3))}, ValueError, r"\(3, d\).*got \(2, 3\)"),
        (P3, {"coords": [[0], [np.nan], [0]]}, ValueError, r"coords\[1\] is \[nan\]"),
    ],
)
def test_bad_input(adjacency, options, error, message):
    with pytest.raises(error, match=message):
        sg.Graph(adjacency, **options)
