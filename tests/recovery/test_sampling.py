import numpy as np
import pytest

import spectralgcn as sg
from tests.core.laplacian.cases import CASES
from tests.small_graphs import uneven


def by_brute_force(L, m):
    n, roots = len(L.mass), np.sqrt(L.mass)[:, None]
    tau = n / (8 * np.median((diagonal := L.matrix.diagonal().real)[diagonal > 0]))
    half = roots * np.linalg.inv(np.eye(n) + tau * L.matrix.toarray()) / roots.T
    half /= np.linalg.norm(half, axis=1, keepdims=True)
    K, chosen = half @ half.conj().T + 0.01 * np.eye(n), []

    def explained(nodes):
        return (
            L.mass @ (K[:, nodes] @ np.linalg.solve(K[np.ix_(nodes, nodes)], K[nodes])).diagonal()
        )

    for _ in range(m):
        chosen.append(max({*range(n)} - {*chosen}, key=lambda i: explained([*chosen, i]).real))
    return chosen


@pytest.mark.parametrize("name", ["mesh", "signed", "magnetic-walk"])
def test_each_choice_removes_the_most_variance(name):
    L = CASES[name]("numpy").L
    assert sg.choose_nodes(L, 5) == by_brute_force(L, 5)


def test_labels_units_and_backends(backend):
    adjacency = uneven(8, isolated=1).adjacency
    L = sg.laplacian(sg.Graph(adjacency * 1e12, nodes=list("abcdefghi")), backend=backend)
    expected = by_brute_force(sg.laplacian(adjacency), 9)
    assert sg.choose_nodes(L, 9) == ["abcdefghi"[i] for i in expected]


def test_fifteen_stations_beat_a_random_choice(node_covariance):
    weather, rng = sg.datasets.us_temperatures(), np.random.default_rng(0)
    L, x = sg.laplacian(weather.graph), np.c_[weather.january, weather.july]

    def error(nodes):
        return np.linalg.norm(sg.interpolate(L, x, nodes, tol=1e-3) - x)

    by_chance = [error(rng.permutation(144) < 15) for _ in range(11)]
    assert error(sg.choose_nodes(L, 15)) < 0.9 * np.median(by_chance)


def test_mistakes():
    with pytest.raises(ValueError, match="m must be at most 24"):
        sg.choose_nodes(sg.laplacian(uneven()), 25)
    with pytest.raises(ValueError, match="the limit is 2,500"):
        sg.choose_nodes(sg.laplacian(sg.graphs.path(10_000)), 2501)
    with pytest.raises(ValueError, match="negative eigenvalue"):
        sg.choose_nodes(CASES["matrix"]("numpy").L, 2)
