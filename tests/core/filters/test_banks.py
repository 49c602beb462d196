"""Analysis, synthesis and atoms."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm
from scipy.sparse import csr_array

import spectralgcn as sg
from spectralgcn.kernels import Bank, Heat
from tests.small_graphs import KINDS, noise, uneven


def heat_bank(L, times):
    """The filter, and its matrices with the members last."""
    bank = Bank([lambda lam, t=t: np.exp(-t * lam) for t in times])
    matrices = np.stack([expm(-t * L.matrix.toarray()) for t in times], axis=-1)
    return sg.chebyshev_filter(L, bank, tol=1e-13), matrices


@pytest.mark.parametrize("times", [[0.5], [0.1, 0.3, 1], [0.2j, 0.4]])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex128])
@pytest.mark.parametrize("kind", KINDS)
def test_analysis_and_synthesis_match_dense_matrices(kind, dtype, times, backend):
    f, matrices = heat_bank(sg.laplacian(uneven(isolated=1), kind, backend=backend), times)
    phase = 1 + 2j if dtype == np.complex128 else 1
    x, y = (phase * noise(25, 3)).astype(dtype), (phase * noise(25, 3, len(times))).astype(dtype)
    tol = 2e-5 if dtype == np.float32 else 1e-11
    for result, expected in [
        (f(x), np.einsum("ijm,jw->iwm", matrices, x)),
        (f.adjoint(y), np.einsum("jim,jwm->iw", matrices.conj(), y)),
    ]:
        assert result.shape == expected.shape
        assert result.dtype == np.result_type(dtype, *times)
        assert_allclose(result, expected, atol=tol)


@pytest.mark.parametrize("degree", [0, 1, 2, 9])
@pytest.mark.parametrize("n_filters", [1, 7])
def test_each_degree_takes_one_product_whatever_the_size(degree, n_filters, monkeypatch):
    bank = Bank([Heat(t) for t in range(n_filters)])
    f = sg.chebyshev_filter(sg.laplacian(uneven()), bank, degree=degree)
    widths, multiply = [], csr_array.__matmul__

    def counting(matrix, signal):
        widths.append(signal.shape[1])
        return multiply(matrix, signal)

    monkeypatch.setattr(csr_array, "__matmul__", counting)
    x, y = noise(24, 2), noise(24, 2, n_filters)
    assert np.vdot(f(x), y) == pytest.approx(np.vdot(x, f.adjoint(y)))
    assert widths == [2] * (2 * degree)


def test_the_linear_operator_has_the_members_fastest():
    f, matrices = heat_bank(sg.laplacian(uneven(), "random_walk"), [0.2j, 0.4])
    frame, operator = matrices.swapaxes(1, 2).reshape(48, 24), f.as_linear_operator()
    assert_allclose(operator @ np.eye(24), frame, atol=1e-11)
    assert_allclose(operator.H @ noise(48), frame.conj().T @ noise(48), atol=1e-11)


def test_atoms_are_columns_found_by_label(backend):
    graph = sg.Graph(uneven(), nodes=[(i // 6, i % 6) for i in range(24)])
    f, matrices = heat_bank(sg.laplacian(graph, "random_walk", backend=backend), [0.5, 2])
    assert_allclose(f.atoms([(1, 1), (0, 2)]), matrices[:, [7, 2]], atol=1e-11)
    assert f.atoms([]).shape == (24, 0, 2)


def test_atoms_refuse_what_is_no_list_of_nodes():
    f = sg.gcn_filter(uneven())
    for nodes in [3, "a", np.ones(24, bool)]:
        with pytest.raises(TypeError, match="list of nodes"):
            f.atoms(nodes)
    for nodes in [[-1], [24], ["a"], [[1, 2]]]:
        with pytest.raises(ValueError, match="no node"):
            f.atoms(nodes)


@pytest.mark.parametrize("columns", ["a", ["a", "b"]])
def test_tables_go_through_a_bank_and_back(columns):
    L = sg.laplacian(uneven())
    f = sg.chebyshev_filter(L, sg.banks.itersine(3, L.spectral_bound))
    x = pd.DataFrame(noise(24, 2), columns=["a", "b"])[::-1][columns]
    back = f.inverse(f(x))
    assert type(back) is type(x)
    assert back.index.equals(x.index)
    assert_allclose(back, x)


def test_synthesis_needs_the_axis_of_members():
    f, _ = heat_bank(sg.laplacian(uneven()), [1, 2])
    for apply in [f.adjoint, f.inverse]:
        with pytest.raises(ValueError, match="last axis of 2"):
            apply(noise(24, 3))


def test_single_precision_warns_where_a_steep_filter_magnifies_its_rounding():
    L, x = sg.laplacian(sg.graphs.star(400)), np.ones(400, np.float32)
    steep = sg.chebyshev_filter(L, sg.kernels.Tikhonov(500), tol=1e-2)
    for apply in [steep, steep.adjoint]:
        with pytest.warns(UserWarning, match="double precision"):
            apply(x)
    assert_allclose(steep(x.astype(float)), 1, atol=1e-2)
    assert_allclose(sg.chebyshev_filter(L, Heat(1), degree=300)(x), 1, atol=1e-3)
