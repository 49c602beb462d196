import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import eigvalsh

import spectralgcn as sg
from spectralgcn.reduction import _sparsify, sparsify
from spectralgcn.reduction._edges import edges_of, links_of
from spectralgcn.reduction._resistance import Circuit
from tests.reduction.cases import graphs, laplacian_of, n_components


def distortion(graph, thin):
    """The greatest |xᵀL'x/xᵀLx − 1| over all x."""
    errors = [0.0]
    for part in graph.components():
        pencil = (laplacian_of(g)[1:, 1:] for g in (thin.subgraph(part.nodes), part))
        errors.extend(abs(eigvalsh(*pencil) - 1) if part.n_nodes > 1 else [])
    return max(errors)


@settings(max_examples=10)
@given(graphs(), st.sampled_from([0.5, 0.95]))
def test_every_quadratic_form_is_kept(graph, epsilon):
    thin = sparsify(graph, epsilon)
    assert (thin.nodes, n_components(thin)) == (graph.nodes, n_components(graph))
    assert_array_equal(thin.coords, graph.coords)
    assert distortion(graph, thin) <= epsilon


@pytest.mark.parametrize("weight", [1e-3, 1e-200])
def test_two_dense_halves_keep_their_weak_edge(weight):
    halves = sg.graphs.block_model([120, 120], 1.0, 0.0)
    adjacency = halves.adjacency.tolil()
    adjacency[0, 120] = adjacency[120, 0] = weight
    thin = sparsify(adjacency, 0.5)
    assert thin.adjacency[0, 120] == weight
    assert thin.n_edges < halves.n_edges / 3
    assert distortion(halves, thin) <= 0.5


def test_a_sample_that_is_too_small_is_noticed(small_first_sample):
    graph = sg.graphs.complete(80)
    thin = sparsify(graph, 0.5)
    assert thin.n_edges < graph.n_edges / 2
    assert distortion(graph, thin) <= 0.5


@pytest.mark.parametrize("factors", [(0.2, 1.1), (0.9, 2.0)])
def test_the_measured_error_is_a_close_bound_at_either_end(factors):
    graph, rng = sg.graphs.sensor(150, 8), np.random.default_rng(0)
    edges = edges_of(graph.adjacency)
    factors = rng.uniform(*factors, len(edges.weights))
    changed = sg.Graph(links_of(edges._replace(weights=edges.weights * factors), 150))
    bound = _sparsify._error_bound(Circuit(edges, 150, 1), factors, np.inf, rng)
    assert 1.01 < bound / distortion(graph, changed) < 1.06


def test_a_sparse_graph_keeps_all_its_edges():
    grid = sg.graphs.grid(9, 9)
    assert_array_equal(sparsify(grid, 0.5).adjacency.toarray(), grid.adjacency.toarray())


def test_the_seed_fixes_the_sample_in_any_unit():
    adjacency = sg.graphs.complete(20).adjacency
    first = sparsify(adjacency, 0.8).adjacency.toarray()
    assert_allclose(sparsify(adjacency * 1e-12, 0.8).adjacency.toarray(), first * 1e-12)
    assert not np.allclose(sparsify(adjacency, 0.8, seed=1).adjacency.toarray(), first)


@pytest.mark.parametrize("epsilon", [0, 1, np.nan])
def test_bad_epsilon(epsilon):
    with pytest.raises(ValueError, match="epsilon must be"):
        sparsify(sg.graphs.path(3), epsilon)
