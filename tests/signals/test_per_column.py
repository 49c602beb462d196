"""A value for each column reaches that column, however the columns are split."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from spectralgcn._backends import get_backend
from spectralgcn._signals import map_signal

X = np.random.default_rng(0).standard_normal((4, 5, 3))
FACTORS = np.arange(1.0, 16).reshape(5, 3)


def scaled(x, factors, backend="numpy"):
    backend = get_backend(backend)

    def scale(block, row):
        assert type(row) is np.ndarray
        assert row.shape == (1, block.shape[1])
        return block * backend.to_device(row)

    return map_signal(scale, x, backend, range(4), beside=np.asarray(factors)[None])


@pytest.mark.parametrize("x", [X, 1j * X, X.astype(np.float32)])
def test_each_column_gets_its_value(x):
    assert_array_equal(scaled(x, FACTORS), x * FACTORS)
    assert_array_equal(scaled(x[:, 0, 0], 2.0), x[:, 0, 0] * 2)


def test_batches_of_a_gpu(cupy, monkeypatch):
    monkeypatch.setattr("spectralgcn._backends.cuda.backend.columns_at_once", lambda *_: 4)
    assert_array_equal(scaled(X, FACTORS, "cupy"), X * FACTORS)
    assert_array_equal(scaled(cupy.asarray(X), FACTORS, "cupy").get(), X * FACTORS)


@pytest.mark.parametrize("chunks", [(4, 2, 2), (2, 5, 1)])
def test_chunks_of_dask(chunks):
    da = pytest.importorskip("dask.array")
    assert_array_equal(scaled(da.from_array(X, chunks), FACTORS).compute(), X * FACTORS)
    assert_array_equal(scaled(da.from_array(X[:, 0, 0], 2), 2.0).compute(), X[:, 0, 0] * 2)


def test_several_rows_stay_together():
    da = pytest.importorskip("dask.array")
    lazy = da.from_array(X, (2, 2, 2))
    assert_array_equal(map_signal(np.add, lazy, get_backend("numpy"), range(4), beside=X), 2 * X)
