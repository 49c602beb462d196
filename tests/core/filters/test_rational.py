import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.fft
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import spectralgcn as sg
from spectralgcn._core.filters import spectral
from spectralgcn._core.filters import spectral as low_band
from spectralgcn.kernels import (
    BandPass,
    Bank,
    Gaussian,
    Heat,
    HighPass,
    LowPass,
    PageRank,
    Tikhonov,
)
from tests import precise
from tests.core.laplacian.cases import CASES, sphere
from tests.dense import random_adjacency, random_signal

KINDS = ["combinatorial", "symmetric", "random_walk"]


def small(kind="combinatorial", backend="numpy"):
    return sg.laplacian(random_adjacency(30, loops=True, isolated=True), kind, backend=backend)


@pytest.mark.parametrize("kind", KINDS)
def test_heat_and_its_adjoint_match_the_matrix_exponential(kind, backend):
    L, x = small(kind, backend), random_signal((30, 2))
    f, dense = (
        sg.rational_filter(L, Heat(3.0), tol=1e-6),
        scipy.linalg.expm(-3 * L.matrix.toarray()),
    )
    assert f.error_estimate <= 1e-6
    assert_allclose(f(x), dense @ x, atol=1e-5)
    assert_allclose(f.adjoint(x), dense.T @ x, atol=1e-5)


@pytest.mark.parametrize("name", CASES)
def test_every_operator_takes_a_complex_bank(name):
    case, x = CASES[name]("numpy"), random_signal((40, 35), np.complex128)
    values, vectors = case.eigh()
    lower = case.L.interval[0]
    bank = Bank([lambda lam: np.exp(lower - lam), lambda lam: 1j / (2 + lam - lower)])
    f, coefficients = sg.rational_filter(case.L, bank), vectors.conj().T * case.mass @ x
    y = f(x)
    assert_allclose(y, np.einsum("nk,km,kw->nwm", vectors, bank(values), coefficients), atol=1e-7)
    assert_allclose(np.vdot(y, y), np.vdot(f.adjoint(y), x), rtol=1e-7)


@given(st.floats(-3, 9), st.sampled_from([1e-3, 1e-8, 1e-11]), st.sampled_from([1e-12, 1, 1e12]))
def test_the_solves_do_not_grow_with_the_sharpness(exponent, tol, unit):
    L, t = sg.laplacian(unit * sg.graphs.path(5).adjacency), 10**exponent / unit
    lam = np.r_[0, np.geomspace(1e-15, 1, 999) * L.spectral_bound]
    for kernel, most in (Heat(t), 3 * np.log10(1 / tol) + 2), (Tikhonov(t), 1):
        f = sg.rational_filter(L, kernel, tol=tol)
        assert f.n_solves <= most
        assert abs(f.response(lam) - kernel(lam)).max() <= f.error_estimate <= tol


def test_a_resolvent_in_any_form_is_one_solve():
    for kernel in PageRank(0.01), lambda lam: lam / (0.3 + lam):
        assert sg.rational_filter(small("symmetric"), kernel).n_solves == 1


@given(precise.wide_weights(), st.sampled_from(KINDS))
def test_weights_of_any_range_give_the_right_value_at_every_node(adjacency, kind):
    y = random_signal((len(adjacency),))
    x = sg.rational_filter(sg.laplacian(adjacency, kind), Tikhonov(2.0))(y)
    assert_allclose(x, precise.smoothed(adjacency, kind, y, 2.0), rtol=1e-7, atol=1e-7)


def test_rounding_that_cannot_be_avoided_is_reported():
    stiff = sg.laplacian(sg.Graph.from_edges([(0, 1), (1, 2)], [1e13, 1])).matrix
    with pytest.warns(UserWarning, match="rounding may reach"):
        sg.rational_filter(sg.Laplacian.from_matrix(stiff), Tikhonov(1.0))([1.0, 2.0, 3.0])


@pytest.mark.parametrize("kernel", [LowPass(1.0), Heat(1e7) + 1e-3 * Gaussian(2.0, 0.01)])
def test_a_jump_or_a_far_band_is_refused_and_never_missed(kernel):
    with pytest.raises(sg.ConvergenceError, match="spectral_filter"):
        sg.rational_filter(small(), kernel)


def test_chebyshev_names_the_way_out():
    with pytest.raises(sg.ConvergenceError, match="spectral_filter"):
        sg.chebyshev_filter(small(), Tikhonov(1e12))


@pytest.mark.parametrize("make", [sg.rational_filter, sg.spectral_filter])
def test_the_whole_interface_of_a_filter(make):
    graph = sg.Graph(sg.graphs.grid(20, 20).adjacency, nodes=[f"n{i}" for i in range(400)])
    L = sg.laplacian(graph, "random_walk")
    f = pickle.loads(pickle.dumps(make(L, lambda lam: 1 / (1 + 50 * lam))))
    x = pd.Series(random_signal((400,), np.float32), graph.nodes)[::-1]
    y = f(x)
    assert y.dtype == np.float32
    assert_allclose((y + 50 * (L @ y))[x.index], x, atol=1e-4)
    assert_allclose(f.inverse(f(x.astype(float)))[x.index], x, atol=1e-7)
    assert_allclose(f.response([0, 1]), [1, 1 / 51], atol=1e-8)
    assert "400 nodes" in repr(f)


def grid_filter(side, kernel, x):
    """The eigenvectors of a grid are those of the cosine transform."""
    along = 4 * np.sin(np.pi * np.arange(side) / side / 2) ** 2
    coefficients = scipy.fft.dctn(x.reshape(side, side), norm="ortho")
    return scipy.fft.idctn(kernel(along[:, None] + along) * coefficients, norm="ortho").ravel()


@pytest.mark.parametrize(
    ("side", "kernel", "method", "text"),
    [
        (6, Heat(1.0), "exact", "(36 eigenvalues"),
        (20, HighPass(1.1), "exact", "(400 eigenvalues"),
        (50, Heat(1.0), "chebyshev", "PolynomialFilter(degree"),
        (50, Tikhonov(1e5), "rational", "RationalFilter(1 solve,"),
        (50, Gaussian(4.0, 0.02), "chebyshev", "PolynomialFilter(degree"),
        (50, LowPass(0.11), "partial", "ExactFilter"),
        (50, BandPass(0.01, 0.03) * Heat(9.0), "partial", "ExactFilter"),
    ],
)
def test_spectral_filter_chooses_and_is_right(side, kernel, method, text):
    f, x = (
        sg.spectral_filter(sg.laplacian(sg.graphs.grid(side, side)), kernel),
        random_signal((side**2,)),
    )
    assert (f.method, text in repr(f)) == (method, True)
    assert_allclose(f(x), grid_filter(side, kernel, x), atol=1e-7)


def test_spectral_filter_refuses_a_jump_with_too_much_below_it(monkeypatch):
    monkeypatch.setattr(spectral, "MAX_DENSE_NODES", 2000)
    monkeypatch.setattr(low_band, "find_basis", None)  # It must not even begin.
    for kernel in LowPass(4.1), HighPass(0.01):
        with pytest.raises(sg.ConvergenceError, match="jackson"):
            sg.spectral_filter(sg.laplacian(sg.graphs.grid(50, 50)), kernel)


def test_heat_on_a_sphere_of_slivers_shrinks_a_harmonic():
    points, faces = sphere(3000)
    f = sg.spectral_filter(sg.mesh_laplacian(points, faces), Heat(0.3))
    assert f.method == "rational"
    assert_allclose(f(points[:, 2]), np.exp(-0.6) * points[:, 2], atol=0.01 * np.exp(-0.6))


def test_compare_shows_the_rational_method_unless_degrees_are_chosen():
    (row,) = (row for row in sg.compare(small(), Tikhonov(100)).rows if row.method == "rational")
    assert row.label == "rational, 1 solve"
    assert row.error <= row.estimate < 1e-6
    assert "rational" not in repr(sg.compare(small(), Tikhonov(100), degrees=[2]))
    assert "rational, 1" in repr(sg.compare(small(), Tikhonov(100), degrees=[2], rational=True))


def test_compare_leaves_out_a_slow_rational_filter_unless_asked(monkeypatch):
    monkeypatch.setattr("spectralgcn._analysis.compare.plan.RATIONAL_BUDGET", 0)
    assert "pass rational=True" in sg.compare(small(), Tikhonov(1), ks=[]).notes[-2]
    assert "rational, 1" in repr(sg.compare(small(), Tikhonov(1), ks=[], rational=True))
