import numpy as np
import pandas as pd
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

import spectralgcn as sg
from spectralgcn._core.fourier import solve
from spectralgcn._numerics.eigen import bounds as tight_bounds
from spectralgcn.kernels import Heat
from tests.core.laplacian.cases import sphere
from tests.dense import random_adjacency, random_signal

pytestmark = pytest.mark.usefixtures("one_panel_width")

from_matrix = sg.Laplacian.from_matrix


@given(st.integers(0, 2**16), st.sampled_from([0, 1000]), st.sampled_from([-30, 0, 30]))
def test_the_interval_holds_the_spectrum_closely(monkeypatch, seed, dense_up_to, offset):
    monkeypatch.setattr(tight_bounds, "DENSE_UP_TO", dense_up_to)
    rng = np.random.default_rng(seed)
    n = rng.integers(1, 30)
    entries = rng.standard_normal((n, n)) * (rng.random((n, n)) < 0.3)
    mass = 10 ** rng.uniform(-2, 2, n)
    S = entries + entries.T + offset * np.diag(mass)
    values, (lower, upper) = (
        scipy.linalg.eigvalsh(S, np.diag(mass)),
        from_matrix(S, mass=mass).interval,
    )
    rounding = 1e-13 * abs(values).max()
    assert lower - rounding <= values[0] <= values[-1] <= upper + rounding
    assert lower >= min(values[0] - 0.01 * np.ptp(values), 0) - rounding


@pytest.mark.parametrize("offset", [0, -3])
def test_a_stiff_matrix_gets_a_lower_end_on_which_heat_is_accurate(offset, monkeypatch):
    for module in (tight_bounds, solve):  # So that a small mesh takes the path of a large one.
        monkeypatch.setattr(module, "DENSE_UP_TO", 0)
    points, faces = sphere(300)
    mesh = sg.mesh_laplacian(points * [2, 1, 1], faces)
    mass = sparse.diags_array(mesh.mass)
    L = from_matrix(mass @ mesh.matrix + offset * mass, mass=mass)
    assert L.spectral_bound > 1000  # The Lanczos steps alone would leave the lower end below −5.
    assert 1.1 * offset <= L.interval[0] <= offset
    heated = [sg.chebyshev_filter(each, Heat(0.3))(points[:, 2]) for each in (L, mesh)]
    assert_allclose(heated[0], np.exp(-0.3 * offset) * heated[1], atol=1e-6)
    values = [sg.fourier_basis(each, 4).eigenvalues for each in (L, mesh)]
    assert_allclose(values[0], values[1] + offset, atol=1e-8)


def test_a_graphs_own_laplacian_and_its_negative():
    L = sg.laplacian(sg.graphs.path(2000))
    expected = 4 * np.sin(np.pi / 2 * np.arange(4) / 2000) ** 2
    assert_allclose(sg.fourier_basis(from_matrix(L.matrix), 4).eigenvalues, expected, atol=1e-14)
    flipped = sg.fourier_basis(from_matrix(-L.matrix), 4, which="largest")
    assert_allclose(flipped.eigenvalues, -expected[::-1], atol=1e-14)
    L, x = sg.laplacian(random_adjacency()), random_signal((23,))
    roots = [sg.exact_filter(each, np.sqrt)(x) for each in (from_matrix(L.matrix), L)]
    assert_allclose(*roots, atol=1e-6)


@pytest.mark.parametrize("S", [[[0]], [[-2]], 3 * np.eye(3), np.diag([-1, 0, 2])])
def test_a_diagonal_matrix(S):
    x = np.arange(1.0, len(S) + 1)
    for build in (sg.exact_filter, sg.chebyshev_filter):
        assert_allclose(build(from_matrix(S), Heat(1))(x), np.exp(-np.diag(S)) * x, atol=1e-7)


def test_the_matrix_and_the_mass_are_matched_by_label():
    S = pd.DataFrame([[1, 2], [2, -4]], list("ab"), list("ab"))
    L = from_matrix(S, mass={"b": 2, "a": 1}, nodes=["b", "a"])
    assert L.graph.nodes == ("b", "a")
    assert_allclose(L.matrix.toarray(), [[-2, 1], [2, 1]])


@pytest.mark.parametrize(
    ("S", "mass", "message"),
    [
        ([[1, 2], [3, 1]], None, r"Hermitian, but in it \(0, 1\) weighs 2"),
        ([[1, 1j], [1j, 1]], None, "Hermitian"),
        ([[1j]], None, "Hermitian"),
        ([[1, np.nan], [np.nan, 1]], None, "finite"),
        (np.eye(2), [1, 0], "mass of node 1 is 0.0"),
        (np.eye(2), [1, np.nan], "mass of node 1 is nan"),
        (np.eye(2), [1, 2, 3], "mass must"),
        (np.eye(2), np.ones((2, 2)), "must be diagonal"),
        (1e200 * np.eye(2), [1, 1e-200], "overflow"),
    ],
)
def test_refusals(S, mass, message):
    with pytest.raises(ValueError, match=message):
        from_matrix(S, mass=mass)
