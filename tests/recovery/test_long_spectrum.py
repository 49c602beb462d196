"""Denoising where a few heavy edges or thin triangles put λmax far above the other eigenvalues."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import ConvexHull

import spectralgcn as sg
from spectralgcn._recovery import cross_validation
from tests.core.laplacian.cases import sphere
from tests.small_graphs import noise

METHODS = ["tikhonov", "wiener", "wavelet"]


def heavy_path(n):
    adjacency = sg.graphs.path(n).adjacency.toarray()
    adjacency[0, 1] = adjacency[1, 0] = 1e8
    return sg.laplacian(adjacency)


def sphere_with_slivers(n):
    points, _ = sphere(n)
    points[:10] = points[10:20] + 1e-5 * noise(10, 3)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return points, ConvexHull(points).simplices


@pytest.mark.parametrize("method", METHODS)
def test_thin_triangles_do_not_spoil_denoising(method):
    errors = []
    for points, faces in [sphere(600), sphere_with_slivers(600)]:
        x = np.sin(3 * points[:, 0]) + points[:, 1]
        found = sg.denoise(sg.mesh_laplacian(points, faces), x + 0.3 * noise(600), method=method)
        errors.append(np.sqrt(np.mean((found - x) ** 2)))
    assert errors[1] < min(1.2 * errors[0], 0.15)


@pytest.mark.parametrize("operator", ["path", "mesh"])
def test_the_chosen_tau_minimizes_the_dense_score(operator):
    if operator == "path":
        L, x = heavy_path(120), np.cos(np.arange(120) / 30)
    else:
        points, faces = sphere_with_slivers(120)
        L, x = sg.mesh_laplacian(points, faces), points[:, 0]
    y = x[:, None] + [0.002, 0.1, 1.0] * noise(120, 3)
    matrix = L.matrix.toarray()

    def score(tau):
        removed = np.eye(120) - np.linalg.inv(np.eye(120) + tau * matrix)
        return L.mass @ (removed @ y) ** 2 / (L.mass @ removed.diagonal()) ** 2

    least = np.min([score(tau) for tau in np.geomspace(1e-4, 1e4, 150)], axis=0)
    chosen = np.array([score(tau)[j] for j, tau in enumerate(sg.choose_tau(L, y))])
    assert (chosen < 1.001 * least).all()


def test_a_search_by_solves_that_ends_at_its_limit_warns(monkeypatch):
    monkeypatch.setattr(cross_validation, "_MOST_STEPS", 0)
    with pytest.warns(UserWarning, match="stopped at its limit"):
        sg.choose_tau(heavy_path(400), np.cos(np.pi * np.arange(400) / 400) + noise(400))


def test_the_power_spectrum_resolves_the_ordinary_eigenvalues():
    L, kernel = heavy_path(200), sg.kernels.Tikhonov(1.0)
    power = sg.power_spectrum(L, sg.exact_filter(L, kernel)(noise(200, 400)))
    lam = np.array([0.3, 1.0, 2.0, 3.5])
    assert_allclose(power(lam), kernel(lam) ** 2, rtol=0.1)
    assert (abs(power(lam) - kernel(lam) ** 2) < 4 * power.standard_error(lam)).all()
    assert_allclose(pickle.loads(pickle.dumps(power))(lam), power(lam))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_the_precision_is_kept(method, dtype):
    y = np.sin(np.arange(40) / 6) + 0.2 * noise(40)
    found = sg.denoise(heavy_path(40), y.astype(dtype), method=method)
    expected = sg.denoise(heavy_path(40), y.astype(np.promote_types(dtype, float)), method=method)
    assert found.dtype == dtype
    assert_allclose(found, expected, atol=1e-4)


def test_the_gpu_chooses_the_same_tau(cupy):
    L, y = heavy_path(8), np.arange(8.0) ** 2 + 3 * noise(8)
    assert sg.choose_tau(L.to("cupy"), y) == pytest.approx(sg.choose_tau(L, y))
