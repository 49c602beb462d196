"""The search in many dimensions is exact, however badly |x|² + |y|² − 2·x·y cancels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from spectralgcn import graphs
from spectralgcn.graphs import _search

pytestmark = pytest.mark.usefixtures("no_tree")

N, D = 500, 50
RNG = np.random.default_rng(0)
NORMAL = RNG.standard_normal((N, D))


def clusters(count, spread):
    return spread * RNG.standard_normal((count, D))[RNG.integers(count, size=N)]


CLOUDS = {
    "normal": NORMAL,
    "far from the origin": NORMAL + 1e7,
    "clusters far apart": NORMAL + clusters(3, 1e7),
    "clusters of clusters": NORMAL + clusters(2, 1e5) + clusters(2, 1e10),
    "an outlier": np.r_[NORMAL[1:], np.full((1, D), 1e140)],
    "every scale": NORMAL * 10 ** RNG.uniform(-12, 12, (N, 1)),
    "tiny": NORMAL * 1e-100,
    "ties": (NORMAL > 1.5) * 1.0,
    "twins": NORMAL[RNG.integers(20, size=N)],
    "twins far apart": np.repeat(NORMAL[:2] * 1e9, N // 2, axis=0),
}


@pytest.mark.parametrize("cloud", CLOUDS)
def test_against_all_distances(cloud):
    points = CLOUDS[cloud]
    distances = cdist(points, points) + np.diag(np.full(N, np.inf))
    ascending = np.sort(distances)
    for k in 1, 7:
        found = np.take_along_axis(distances, _search.nearest_others(points, k), axis=1)
        assert_allclose(found, ascending[:, :k], rtol=1e-14)
    r = 1.0001 * np.median(ascending[:, 7])
    assert_array_equal(graphs.radius(points, r).adjacency.toarray() > 0, distances <= r)


def test_every_other_point_can_be_a_neighbour():
    assert graphs.knn(NORMAL, N - 1).n_edges == N * (N - 1) / 2


@pytest.mark.parametrize("cloud", ["normal", "far from the origin", "clusters of clusters"])
def test_few_pairs_are_measured(cloud):
    batches = _search._close_pairs(CLOUDS[cloud], CLOUDS[cloud], 5, None)
    assert sum(len(rows) for rows, _, _ in batches) < 3 * 5 * N


def test_a_radius_that_joins_too_many_pairs_is_refused_from_a_sample():
    with pytest.raises(ValueError, match="A graph holds at most"):
        graphs.radius(RNG.random((70_000, 7)), 3.0)
