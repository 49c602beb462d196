import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from spectralgcn import graphs
from spectralgcn.graphs import _search


def gaussian(distances, joined):
    return joined * np.exp(-0.5 * (distances / distances[joined].mean()) ** 2)


@pytest.mark.parametrize("mutual", [False, True])
@pytest.mark.parametrize(("dimensions", "k"), [(1, 1), (2, 5), (7, 39)])
def test_knn_against_all_pairs(dimensions, k, mutual, small_chunks):
    points = np.random.default_rng(k).random((40, dimensions))
    distances = cdist(points, points)
    places = distances.argsort().argsort()
    chosen = (places >= 1) & (places <= k)
    joined = chosen & chosen.T if mutual else chosen | chosen.T
    graph = graphs.knn(points, k, mutual=mutual)
    assert_allclose(graph.adjacency.toarray(), gaussian(distances, joined), atol=1e-14)
    assert_array_equal(graph.coords, points)
    binary = graphs.knn(points, k, mutual=mutual, weights="binary")
    assert_array_equal(binary.adjacency.toarray(), joined)


@pytest.mark.parametrize(("filled", "unused"), [(1, "_close_pairs"), (50, "_tree")])
def test_the_search_is_chosen_by_the_dimensions_that_points_fill(filled, unused, monkeypatch):
    """Either search is exact, so the slow one is taken away to show the choice."""
    monkeypatch.setattr(_search, unused, None)
    rng = np.random.default_rng(0)
    points = rng.random((2000, filled)) @ rng.standard_normal((filled, 50))
    distances = cdist(points, points) + np.diag(np.full(2000, np.inf))
    chosen = distances == distances.min(axis=1, keepdims=True)
    assert_array_equal(graphs.knn(points, 1).adjacency.toarray() > 0, chosen | chosen.T)
    r = 1.001 * np.median(distances.min(axis=1))
    assert_array_equal(graphs.radius(points, r).adjacency.toarray() > 0, distances <= r)


def test_radius_against_all_pairs():
    points = np.random.default_rng(0).random((60, 3))
    distances = cdist(points, points)
    expected = gaussian(distances, (distances > 0) & (distances <= 0.3))
    assert_allclose(graphs.radius(points, 0.3).adjacency.toarray(), expected, atol=1e-14)
    assert graphs.radius(points, 0).n_edges == 0


def test_the_radius_itself_is_within_reach():
    lattice = graphs.grid(4, 5)
    found = graphs.radius(lattice.coords, 1, sigma=2.0)
    assert_allclose(found.adjacency.toarray(), np.exp(-1 / 8) * lattice.adjacency.toarray())


def test_twins_are_joined_with_weight_one_and_have_no_loops():
    adjacency = graphs.knn([(0, 0), (0, 0), (1, 0), (2, 1), (3, 3)], 2).adjacency
    assert adjacency[0, 1] == 1
    assert not adjacency.diagonal().any()


@given(st.lists(st.tuples(*[st.integers(0, 2)] * 2), min_size=5, max_size=40), st.integers(1, 4))
def test_with_ties_each_point_still_has_k_others_as_near_as_any(points, k):
    joined = graphs.knn(points, k).adjacency.toarray() > 0
    distances = cdist(points, points) + np.diag([np.inf] * len(points))
    nearest_joined = np.sort(np.where(joined, distances, np.inf))[:, :k]
    assert_array_equal(nearest_joined, np.sort(distances)[:, :k])
    assert not joined.diagonal().any()


def test_many_copies_of_one_point_are_not_compared_pair_by_pair():
    graph = graphs.knn(np.ones((200_000, 2)), 2)
    assert graph.degrees.min() == 2


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_the_unit_of_length_does_not_matter(unit):
    graph = graphs.sensor(50)
    assert_allclose(graphs.knn(unit * graph.coords, 6).degrees, graph.degrees)


@pytest.mark.parametrize("sigma", [None, 1e-300])
def test_an_outlier_keeps_its_edges(sigma):
    graph = graphs.knn([*range(200), 1e9], 2, sigma=sigma)
    assert graph.adjacency[[200]].indices.tolist() == [198, 199]


@pytest.mark.parametrize(
    ("points", "options", "error", "message"),
    [
        ([0, 1], {"k": 2}, ValueError, "k=2 needs more than 2 points, got 2"),
        ([0, 1], {"k": 0}, ValueError, "k must be at least 1"),
        ([0, np.nan], {}, ValueError, r"points\[1\] is \[nan\]"),
        (np.ma.masked_equal([0, -99], -99), {}, ValueError, r"points\[1\] is \[nan\]"),
        ([0, 1e200], {}, ValueError, "rescale"),
        (np.zeros((2, 2, 2)), {}, ValueError, r"shape \(n, d\)"),
        ([], {}, ValueError, r"shape \(n, d\)"),
        (["a", "b"], {}, TypeError, "real numbers"),
        ([0, 1], {"weights": "heat"}, ValueError, "'gaussian', 'binary'"),
        ([0, 1], {"sigma": 0}, ValueError, "sigma must be greater than 0"),
        ([0, 1], {"sigma": 1, "weights": "binary"}, ValueError, "no effect"),
        (np.arange(10**5), {"k": 10**5 - 1}, ValueError, "A graph holds at most"),
    ],
)
def test_bad_input(points, options, error, message):
    with pytest.raises(error, match=message):
        graphs.knn(points, **{"k": 1} | options)


def test_a_radius_that_joins_too_many_pairs_is_refused_before_listing_them():
    with pytest.raises(ValueError, match="A graph holds at most"):
        graphs.radius(np.random.default_rng(0).random((50_000, 2)), 2.0)
