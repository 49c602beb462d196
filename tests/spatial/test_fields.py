import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import correlate
from scipy.sparse.csgraph import shortest_path

import spectralgcn as sg
from spectralgcn.spatial import _fields, receptive_fields, weisfeiler_lehman
from tests.dense import random_adjacency, random_signal


@settings(max_examples=50)
@given(
    n=st.integers(1, 30),
    density=st.sampled_from([0, 0.04, 0.1, 0.5]),
    size=st.integers(1, 12),
    width=st.none() | st.integers(1, 12),
    stride=st.integers(1, 4),
    seed=st.integers(0, 99),
)
def test_against_all_shortest_paths(n, density, size, width, stride, seed):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.random((n, n)) * (rng.random((n, n)) < density))
    adjacency, scores = upper + upper.T, rng.integers(5, size=n)
    hops = shortest_path(adjacency, unweighted=True)
    order = sorted(range(n), key=lambda node: -scores[node])
    centres = order[::stride][:width]
    indices, distances = np.full((2, width or len(centres), size), -1)
    edges = np.zeros((len(indices), size, size))
    for row, centre in enumerate(centres):
        reached = [node for node in order if hops[centre, node] < np.inf]
        field = sorted(reached, key=hops[centre].__getitem__)[:size]
        indices[row, : len(field)], distances[row, : len(field)] = field, hops[centre, field]
        edges[row, : len(field), : len(field)] = adjacency[np.ix_(field, field)]

    fields = receptive_fields(adjacency, size, width=width, stride=stride, ranking=scores)
    assert_array_equal(fields.indices, indices)
    assert_array_equal(fields.distances, distances)
    assert_array_equal(fields.mask, indices >= 0)
    assert_array_equal(fields.gather_edges(), edges)


def test_the_batches_of_the_search_do_not_show(monkeypatch):
    graph = sg.graphs.sensor(50)
    whole = receptive_fields(graph, 9).indices
    monkeypatch.setattr(_fields, "_CANDIDATES", 200)
    assert_array_equal(receptive_fields(graph, 9).indices, whole)


@pytest.mark.parametrize("ranking", ["degree", "weisfeiler_lehman", lambda g: g.coords[:, 0]])
@pytest.mark.parametrize("seed", range(3))
def test_relabelling_changes_no_patch_where_the_ranking_has_no_ties(ranking, seed):
    adjacency, points, x = (
        random_adjacency(seed=seed),
        random_signal((23, 2)),
        random_signal((23, 3)),
    )
    assert len(set(weisfeiler_lehman(adjacency))) == len(set(adjacency.sum(axis=1))) == 23
    shuffle = np.random.default_rng(seed).permutation(23)
    graph = sg.Graph(adjacency, coords=points)
    shuffled = sg.Graph(adjacency[np.ix_(shuffle, shuffle)], coords=points[shuffle])
    first, second = (receptive_fields(g, 7, stride=2, ranking=ranking) for g in (graph, shuffled))
    assert_array_equal(first.gather(x), second.gather(x[shuffle]))
    assert_array_equal(first.gather_edges(), second.gather_edges())


def test_on_a_grid_in_reading_order_the_patches_give_an_image_convolution():
    image = random_signal((7, 9))
    fields = receptive_fields(sg.graphs.grid(7, 9), 13, ranking=-np.arange(63))
    places = np.array(
        [
            [0, 0, 6, 0, 0],
            [0, 7, 2, 8, 0],
            [9, 3, 1, 4, 10],
            [0, 11, 5, 12, 0],
            [0, 0, 13, 0, 0],
        ]
    )
    weights = random_signal((13,), seed=1)
    result = (fields.gather(image.ravel()) @ weights).reshape(7, 9)
    expected = correlate(image, np.r_[0, weights][places])
    assert_allclose(result[2:-2, 2:-2], expected[2:-2, 2:-2])
    assert fields.indices[0, :6].tolist() == [0, 1, 9, 2, 10, 18]


def test_a_hub_is_not_read_through_for_each_of_its_leaves():
    fields = receptive_fields(sg.graphs.star(100_000), 4)
    assert fields.indices[[0, 1, -1]].tolist() == [[0, 1, 2, 3], [1, 0, 2, 3], [99_999, 0, 1, 2]]
    assert_array_equal(fields.gather_edges()[-1, 1], [1, 0, 1, 1])


def test_scores_and_signals_may_come_by_label():
    graph = sg.Graph.from_edges([("a", "b"), ("b", "c")])
    scores = {"c": 3, "a": 2, "b": 1}
    for ranking in (scores, pd.Series(scores), [2, 1, 3], lambda _: scores):
        fields = receptive_fields(graph, 2, ranking=ranking)
        assert fields.gather(pd.Series(scores)).tolist() == [[3, 1], [2, 1], [1, 3]]


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_gather_keeps_the_precision_and_the_further_axes_and_fills_the_padding(dtype):
    x = random_signal((2, 3, 2), dtype)
    kept = x.copy()
    patches = receptive_fields(sg.graphs.path(2), 3, width=3).gather(x, fill=-9)
    padding = np.full_like(x[0], -9)
    expected = np.array([[x[0], x[1], padding], [x[1], x[0], padding], [padding] * 3])
    assert_array_equal(patches, expected, strict=True)
    assert_array_equal(x, kept)


def test_it_pickles_and_is_immutable():
    fields = pickle.loads(pickle.dumps(receptive_fields(sg.graphs.ring(5), 2)))
    assert repr(fields) == "ReceptiveFields(width=5, size=2, Graph(5 nodes, 5 edges))"
    for array in (fields.indices, fields.distances):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 0}, "size must be at least 1"),
        ({"width": 0}, "width must be at least 1"),
        ({"stride": 0}, "stride must be at least 1"),
        ({"size": 10**9}, "width × size must be at most"),
        ({"ranking": "wl"}, "'wl' is unknown.*'weisfeiler_lehman'"),
        ({"ranking": [1, 2]}, r"ranking must have shape \(3,\)"),
        ({"ranking": np.ones((3, 2))}, "one real score a node"),
        ({"ranking": [1j, 2, 3]}, "one real score a node"),
        ({"ranking": [1, np.nan, 3]}, r"ranking\[1\], at node 1, is nan"),
        ({"ranking": {0: 1, 2: 1}}, "no score for node 1"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        receptive_fields(sg.graphs.path(3), **{"size": 2} | options)


def test_a_signal_of_another_graph_is_refused():
    with pytest.raises(ValueError, match=r"x must have shape \(3,\)"):
        receptive_fields(sg.graphs.path(3), 2).gather(np.ones(4))
