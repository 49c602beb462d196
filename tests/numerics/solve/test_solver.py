import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.linalg import spsolve

import spectralgcn as sg
from spectralgcn._core.laplacian import spectrum_of
from spectralgcn._numerics.solve import Plan, Solver, choice
from tests.core.laplacian.cases import CASES

METHODS = ["diagonal", "SuperLU", "Cholesky", "approximate Cholesky"]


@pytest.fixture(params=METHODS)
def method(request, monkeypatch):
    """Force one method, as far as the operator allows it."""

    def plan(self, width, count=1):
        is_approximate = request.param == choice.APPROXIMATE
        if request.param == "diagonal" or (is_approximate and self._edge_form is None):
            return Plan(choice.DIAGONAL, 0)
        if is_approximate:
            return Plan(choice.APPROXIMATE, 0)
        return Plan(choice.EXACT, self.cost_of_exact(1e12, width, count))

    monkeypatch.setattr(Solver, "plan", plan)
    monkeypatch.setattr(choice, "COMPILED_FROM", 10**9 * (request.param == "SuperLU"))


def uneven_grid(*shape):
    upper = sparse.triu(sg.graphs.grid(*shape).adjacency, format="csr")
    upper.data *= np.random.default_rng(0).uniform(0.1, 10, upper.nnz)
    return sg.Graph(upper + upper.T)


def noise(*shape):
    return np.random.default_rng(1).standard_normal(shape)


@pytest.mark.parametrize("name", CASES)
def test_every_method_solves_with_every_operator(name, method):
    spectrum = spectrum_of(CASES[name]("numpy").L)
    n, shift = spectrum.operator.n, 0.01 - spectrum.interval.lower
    free, block = np.arange(n) % 5 > 0, noise(n, 3) + 1j * noise(3, n).T
    matrix = spectrum.twin.tocsr().toarray() + shift * np.eye(n)
    expected = np.zeros_like(block)
    expected[free] = np.linalg.solve(matrix[free][:, free], block[free])
    assert_allclose(spectrum.solver(shift, free).solve(block, 1e-12), expected, atol=1e-9)


@pytest.mark.parametrize("kind", ["combinatorial", "symmetric", "random_walk"])
def test_columns_with_their_own_gaps_and_tau(kind, method, monkeypatch):
    monkeypatch.setattr("spectralgcn._recovery.smoothing._JOINT_STEPS", 8)
    L, y = sg.laplacian(uneven_grid(12, 9), kind), noise(108, 4)
    taus = [0, 300, 400, 1e4]
    expected = [spsolve(sparse.eye_array(108) + t * L.matrix, y[:, j]) for j, t in enumerate(taus)]
    assert_allclose(sg.denoise(L, y, taus), np.transpose(expected), atol=1e-7)
    known = np.arange(108)[:, None] % [50, 50, 31, 2] == 0
    x = sg.interpolate(L, y, known)
    assert_array_equal(x[known], y[known])
    assert_allclose((L.matrix @ x)[~known], 0, atol=1e-6)


@pytest.mark.parametrize(
    ("graph", "tau", "expected"),
    [
        (sg.graphs.grid(150, 150), 0.1, "diagonal"),
        (sg.graphs.grid(150, 150), 1e4, "Cholesky"),
        (sg.graphs.path(5000), 1e6, "Cholesky"),
        (sg.graphs.grid(32, 32, 32), 1e4, "approximate Cholesky"),
        (sg.graphs.erdos_renyi(20_000, 1e-3), 1e4, "diagonal"),
    ],
    ids=["mild", "flat", "path", "solid", "expander"],
)
def test_the_choice_follows_the_structure(graph, tau, expected):
    assert spectrum_of(sg.laplacian(graph)).solver(1 / tau).plan(1).method == expected


def test_a_factor_that_would_not_fit_is_never_made(monkeypatch):
    monkeypatch.setattr(choice, "BASE_BYTES", 0)
    monkeypatch.setattr(choice, "BYTES_PER_ENTRY", 10)
    solver = spectrum_of(sg.laplacian(sg.graphs.grid(150, 150))).solver(1e-4)
    assert solver.plan(100).method == "approximate Cholesky"


def test_the_set_up_is_kept_and_changes_no_later_result(monkeypatch):
    L, y = sg.laplacian(sg.graphs.grid(150, 150)), noise(22_500, 9)
    fresh = sg.denoise(sg.laplacian(L.graph), y[:, 0], 1e4)
    sg.denoise(L, y, 1e4)
    monkeypatch.setattr(choice, "row_form", None)
    monkeypatch.setattr("spectralgcn._numerics.solve.cholesky.factor", None)
    assert_array_equal(sg.denoise(L, y[:, 0], 1e4), fresh)


def test_a_long_path_is_filled_with_a_straight_line_and_no_warning():
    y = np.r_[0, np.full(29_998, np.nan), 1]
    x = sg.interpolate(sg.laplacian(sg.graphs.path(30_000)), y)
    assert_allclose(x, np.linspace(0, 1, 30_000), atol=1e-10)


def test_a_gpu_iterates_on_the_card(cupy):
    L = sg.laplacian(uneven_grid(8, 9), backend="cupy")
    solver, block = spectrum_of(L).solver(0.5), noise(72, 2)
    assert solver.plan(1000, 1000).method == "diagonal"
    solved = cupy.asnumpy(solver.solve(cupy.asarray(block), 1e-12))
    assert_allclose(L.matrix @ solved + solved / 2, block, atol=1e-9)
