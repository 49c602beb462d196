"""What the step's speed rests on: short threads, little padding and near neighbours."""

import numpy as np
import pytest

from spectralgcn._backends.cuda.matrix import lay_out
from tests.backends.cuda.graphs import from_pairs, shuffled_ring, unsymmetric, with_hubs


def layout_of(links):
    return lay_out(unsymmetric(links), np.dtype(np.float32))


def test_no_thread_has_a_long_row():
    links = with_hubs(20_000, [18_000, 5000, 300])
    layout = layout_of(links)
    assert abs(layout.lengths).max() <= 135
    assert (layout.lengths < 0).sum() == 3
    assert len(layout.values) < 1.25 * links.nnz


def test_long_rows_are_cut_even_if_all_are_long():
    links = with_hubs(400, n_edges=300_000)
    layout = layout_of(links)
    assert abs(layout.lengths).max() <= 96
    assert len(layout.values) < 1.25 * links.nnz


@pytest.mark.parametrize("shuffled", [True, False])
def test_neighbours_end_up_near_each_other(shuffled):
    n = 20_000
    links = shuffled_ring(n) if shuffled else from_pairs(n, np.arange(1, n), np.arange(n - 1))
    entries, position = links.tocoo(), layout_of(links).position
    assert abs(position[entries.row] - position[entries.col]).mean() < 3
