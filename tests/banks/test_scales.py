"""Wavelets at given scales, shifted windows and the exponential window."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import eigh

import spectralgcn as sg
from spectralgcn.kernels import BandPass, Expwin, Gaussian, Tikhonov
from tests.dense import random_adjacency

WAVELETS = {
    "mexican_hat": "MexicanHat",
    "abspline": "Abspline",
    "meyer": "Meyer",
    "simple_tight": "SimpleTight",
}
L = sg.laplacian(random_adjacency(12))


@pytest.fixture(scope="module")
def pygsp():
    return pytest.importorskip("pygsp")


@pytest.fixture(scope="module")
def G(pygsp):
    graph = L.graph.to_pygsp()
    graph.compute_fourier_basis()
    return graph


@pytest.mark.parametrize("name", WAVELETS)
def test_scales_agree_with_pygsp(pygsp, G, name):
    scales, lam = [3.0, 0.7, 0.2], np.linspace(0, G.lmax, 301)
    bank = pickle.loads(pickle.dumps(getattr(sg.banks, name)(4, G.lmax, scales=scales)))
    theirs = getattr(pygsp.filters, WAVELETS[name])(G, 4, scales=scales).evaluate(lam).T
    assert_allclose(bank(lam), theirs, atol=1e-9)
    assert_allclose(bank[2](lam), theirs[:, 2], atol=1e-9)


@pytest.mark.parametrize("name", WAVELETS)
@pytest.mark.parametrize(
    ("scales", "message"), [([1.0], "n_filters=len"), ([1, 0], "greater than 0")]
)
def test_bad_scales(name, scales, message):
    with pytest.raises(ValueError, match=message):
        getattr(sg.banks, name)(3, 2.0, scales=scales)


@pytest.mark.parametrize("band", [(None, 0.2), (0.3, None), (0.1, 0.7), (None, None)])
@pytest.mark.parametrize("slope", [1, 6])
def test_expwin_agrees_with_pygsp(pygsp, G, band, slope):
    lam, ends = np.linspace(0, G.lmax, 101), [end and end * G.lmax for end in band]
    theirs = pygsp.filters.Expwin(G, *band, slope).evaluate(lam)[0]
    assert_allclose(Expwin(*ends, G.lmax, slope)(lam), theirs, atol=1e-13)


def test_a_steep_expwin_stays_finite():
    assert Expwin(1.0, None, 1.0, 1e4)([0.9, 1.0, 1.1]).tolist() == [0, 0.5, 1]


@pytest.mark.parametrize(
    "kernel", [Expwin(1.0, 3.0, 1.5), sg.banks.gabor(Gaussian(0, 0.3), [2.0])[0]]
)
def test_their_chebyshev_filters_meet_the_tolerance(kernel):
    values, vectors = eigh(L.matrix.toarray())
    expected = vectors * kernel(values) @ vectors.T
    assert_allclose(sg.chebyshev_filter(L, kernel)(np.eye(12)), expected, atol=1e-8)


def test_jumps_and_poles_move_with_a_window():
    path = sg.laplacian(sg.graphs.path(3))  # Its eigenvalues are 0, 1 and 3.
    f = sg.exact_filter(path, sg.banks.gabor(BandPass(-1.0, 1.0), [2.0]))
    assert f.response([0, 1, 3])[:, 0].tolist() == [0, 0, 1]
    with pytest.raises(ValueError, match="divides by zero at λ = 1"):
        sg.chebyshev_filter(path, sg.banks.gabor(Tikhonov(1.0), [2.0]))
    with pytest.raises(ValueError, match="centers must list"):
        sg.banks.gabor(Gaussian(0, 1), 5)


def test_a_crossfade_that_passes_lambda_max_stops_there():
    angle = np.pi / 2 * (1 - 0.75) / (1.25 - 0.75)
    expected = [[np.cos(angle), np.sin(angle)]] * 2
    assert_allclose(sg.banks.papadakis(2.0, edge=0.75)([2.0, 9.0]), expected)
