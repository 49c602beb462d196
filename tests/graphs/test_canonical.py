import numpy as np
import pytest
from numpy.testing import assert_array_equal

from spectralgcn import Graph, graphs

POINTS = np.random.default_rng(0).random((300, 5))


@pytest.mark.parametrize(
    "make",
    [
        lambda: graphs.ring(3),
        lambda: graphs.grid(3, 2, 4, periodic=True),
        lambda: graphs.star(1),
        lambda: graphs.complete(6),
        lambda: graphs.block_model([20, 30], 0.5, 0.1),
        lambda: graphs.knn(POINTS, 7),
        lambda: graphs.knn(POINTS, 7, mutual=True),
        lambda: graphs.radius(POINTS, 0.4),
        lambda: graphs.radius(POINTS, 0),
    ],
)
def test_a_generated_matrix_is_one_that_the_checks_would_leave_as_it_is(make):
    made = make().adjacency
    checked = Graph(made.toarray()).adjacency
    for part in ("data", "indices", "indptr"):
        assert_array_equal(getattr(made, part), getattr(checked, part), strict=True)


def test_the_points_are_copied():
    assert not np.shares_memory(graphs.knn(POINTS, 2).coords, POINTS)
