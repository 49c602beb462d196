"""The tasks on Dask arrays, with their graphs sent through pickle as to another process."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import spectralgcn as sg
from tests.small_graphs import noise

da = pytest.importorskip("dask.array")

KNOWN = np.arange(30) % 3 == 0
TASKS = {
    "tikhonov": lambda L, y: sg.denoise(L, y),
    "own tau": lambda L, y: sg.denoise(L, y, [1, 2, 3]),
    "wavelet": lambda L, y: sg.denoise(L, y, method="wavelet"),
    "complex bank": lambda L, y: sg.denoise(L, y, method="wavelet", bank=1j * sg.banks.held(4)),
    "choose_tau": sg.choose_tau,
    "interpolate": lambda L, y: sg.interpolate(L, y, KNOWN),
    "own mask": lambda L, y: sg.interpolate(L, y, np.c_[KNOWN, ~KNOWN, KNOWN]),
    "spectral_energy": lambda L, y: sg.spectral_energy(L, y, [0, 1, 4]),
    "calculus": lambda L, y: sg.divergence(L, sg.gradient(L, y)),
    "dirichlet_energy": sg.dirichlet_energy,
    "inverse": lambda L, y: sg.chebyshev_filter(L, lambda lam: 1j + lam).inverse(y),
    "exact inverse": lambda L, y: sg.exact_filter(L, 1j + np.arange(30)).inverse(y),
}


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize("name", TASKS)
def test_chunks_of_columns_give_the_eager_result(name, dtype):
    L = sg.laplacian(sg.graphs.path(30))
    y = (np.sin(np.arange(30) / 3)[:, None] + 0.2 * noise(30, 3)).astype(dtype)
    expected = TASKS[name](L, y)
    lazy = pickle.loads(pickle.dumps(TASKS[name](L, da.from_array(y, chunks=(30, 2)))))
    result = lazy.compute(scheduler="synchronous")
    assert lazy.dtype == result.dtype == expected.dtype
    assert_allclose(result, expected, atol=1e-5)


@pytest.mark.parametrize("name", ["own tau", "interpolate", "own mask"])
def test_a_complex_operator_makes_a_real_lazy_signal_complex(name):
    L, y = sg.magnetic_laplacian(np.roll(np.eye(30), 1, axis=1), 0.1), noise(30, 3)
    lazy = TASKS[name](L, da.from_array(y, chunks=(30, 2)))
    assert lazy.dtype == np.complex128
    assert_allclose(lazy.compute(scheduler="synchronous"), TASKS[name](L, y), atol=1e-7)
