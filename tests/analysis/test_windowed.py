import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm

import spectralgcn as sg
from spectralgcn.kernels import Heat
from tests.dense import random_adjacency, random_signal

ADJACENCY = random_adjacency(12)


@pytest.mark.parametrize("backend", ["scipy", "emulated"], indirect=True)
@pytest.mark.parametrize(("kind", "k"), [("symmetric", None), ("random_walk", 3)])
def test_the_transform_equals_its_formula(kind, k, backend):
    L = sg.laplacian(ADJACENCY, kind, backend=backend)
    basis, x = sg.fourier_basis(L, k), random_signal((12, 2), np.float32)
    expected = np.einsum("ij,jc,jk->ick", expm(-L.matrix.toarray()), x, basis.eigenvectors)
    S = sg.windowed_transform(basis, x, Heat(1.0))
    assert S.dtype == np.float32
    assert_allclose(S, expected, atol=1e-5)


def test_complex_eigenvectors_are_conjugated():
    L = sg.magnetic_laplacian(np.roll(np.eye(5), 1, axis=1), 0.1)
    basis, x = sg.fourier_basis(L), random_signal((5,))
    expected = expm(-L.matrix.toarray()) @ (x[:, None] * basis.eigenvectors.conj())
    assert_allclose(sg.windowed_transform(basis, x, Heat(1.0)), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("shift", "backend"), [(0, "emulated"), (-3, "scipy"), (50, "scipy")], indirect=["backend"]
)
def test_the_default_bands_add_up_to_the_energy(shift, backend):
    L = sg.Laplacian.from_matrix(
        sg.laplacian(ADJACENCY).matrix + shift * np.eye(12), backend=backend
    )
    x = random_signal((12, 2), np.complex128)
    exact = sg.spectrogram(sg.fourier_basis(L), x)
    assert (exact.shape, exact.dtype) == ((12, 2, 16), np.float64)
    assert_allclose(exact.sum(axis=(0, 2)), (abs(x) ** 2).sum(axis=0))
    assert_allclose(sg.spectrogram(L, x).sum(axis=(0, 2)), exact.sum(axis=(0, 2)), rtol=0.03)
    assert_allclose(sg.spectrogram(L).sum(axis=1), 1)


def test_labels_are_matched_and_kept():
    L = sg.laplacian(sg.Graph(ADJACENCY, nodes=list("abcdefghijkl")))
    x = pd.Series(random_signal((12,)), L.graph.nodes)
    for function in (sg.spectrogram, sg.windowed_transform):
        table = function(L, x[::-1], Heat(1.0))
        assert_allclose(table.loc[list(x.index)], function(L, x.to_numpy(), Heat(1.0)))


def test_bad_input():
    with pytest.raises(TypeError, match="Laplacian or a FourierBasis"):
        sg.spectrogram(ADJACENCY)
    with pytest.raises(ValueError, match="use spectrogram"):
        sg.windowed_transform(sg.laplacian(ADJACENCY), np.ones(12), sg.banks.held(2.0))


def test_against_pygsp():
    pygsp = pytest.importorskip("pygsp")
    G = pygsp.graphs.Graph(ADJACENCY)
    G.compute_fourier_basis()
    basis, x = sg.fourier_basis(sg.laplacian(ADJACENCY)), random_signal((12,))
    signs = np.sign((basis.eigenvectors * G.U).sum(axis=0))
    heat = pygsp.filters.Heat(G, 5)
    theirs = pygsp.filters.Modulation(G, heat).filter(x)
    assert_allclose(
        12 * sg.windowed_transform(basis, x, Heat(5 / G.lmax)) * signs, theirs, atol=1e-9
    )

    window = sg.kernels.Gaussian(0, G.lmax / 20**0.5)
    theirs = pygsp.filters.Gabor(G, pygsp.filters.Filter(G, window)).filter(x)
    assert_allclose(sg.exact_filter(basis, sg.banks.gabor(window, G.e))(x), theirs, atol=1e-12)

    bank = sg.banks.gabor(window, np.linspace(0, G.lmax, 10))
    theirs = pygsp.features.compute_spectrogram(G, M=10)
    assert_allclose(sg.spectrogram(basis, bank=bank), theirs, atol=1e-9)
