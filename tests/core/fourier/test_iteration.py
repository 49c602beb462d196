"""The iterative solver's guard, limits, memory and progress."""

import sys
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import spectralgcn as sg
from spectralgcn._core.laplacian import spectrum_of
from spectralgcn._numerics import tall
from spectralgcn._numerics.eigen import iteration, subspace
from spectralgcn._numerics.eigen.problem import Problem, orthonormalize
from tests.core.fourier.checks import check_against_dense, check_pairs, copies, path
from tests.dense import random_adjacency

pytestmark = pytest.mark.usefixtures("iterative")


@pytest.fixture
def blind_start(monkeypatch):
    """Start with zeros on the last 30 nodes. If they are a component, no product fills them."""
    start = subspace.Subspace.__init__

    def blinded(self, *arguments):
        start(self, *arguments)
        self.block[-30:] = 0

    monkeypatch.setattr(subspace.Subspace, "__init__", blinded)


@pytest.mark.parametrize("weight", [1e-2, 1.0, 2.0])
def test_the_guard_recovers_what_the_start_missed(weight, blind_start, backend, monkeypatch):
    L = sg.laplacian(sparse.block_diag([path(150), path(30, weight)]), backend=backend)
    check_against_dense(sg.fourier_basis(L, 12))

    monkeypatch.setattr(iteration, "recover_skipped", lambda *arguments: False)
    unguarded = sg.fourier_basis(L, 12)
    check_pairs(unguarded)  # No residual shows the loss.
    with pytest.raises(AssertionError):
        check_against_dense(unguarded)


@pytest.mark.parametrize("upper", [0.2, 0.95])
def test_it_recovers_from_a_low_estimate_of_the_top(upper, monkeypatch):
    survey = subspace.survey
    monkeypatch.setattr(subspace, "survey", lambda *a: survey(*a)._replace(upper=upper))
    check_against_dense(sg.fourier_basis(sg.laplacian(sg.graphs.grid(14, 19), "symmetric"), 5))


@pytest.mark.parametrize("tol", [1e-2, 1e-5, 1e-11, 1e-13])
def test_any_tolerance_is_met(tol):
    L = sg.laplacian(sg.graphs.grid(14, 19), "symmetric")
    check_against_dense(sg.fourier_basis(L, 20, tol=tol), tol=tol)


def test_products_alone_resolve_graded_weights(no_factorization):
    values = sg.fourier_basis(sg.laplacian(path(200, np.logspace(-4, 0, 199))), 3).eigenvalues
    np.testing.assert_allclose(values, [0, 4.03735817e-7, 1.86055983e-6], rtol=1e-7)


def test_a_failure_carries_what_was_found(no_factorization, monkeypatch):
    monkeypatch.setattr(iteration, "MAX_PRODUCTS", 200)
    with pytest.raises(sg.ConvergenceError, match="1 of 5 eigenpairs reached tol=1e-08") as caught:
        sg.fourier_basis(sg.laplacian(path(4000)), 5)
    found = caught.value.partial
    assert found.residuals.max() > 1e-8
    check_pairs(found, tol=1e-2)


def test_a_cluster_that_cannot_be_resolved_warns(no_factorization, monkeypatch):
    monkeypatch.setattr(iteration, "_HOPELESS_DEGREE", 300)
    L = sg.laplacian(copies(sg.graphs.complete(8).adjacency, 60, bridge=1e-8))
    with pytest.warns(UserWarning, match="tell them apart: the weights run from 1.0e-08"):
        check_pairs(sg.fourier_basis(L, 4))


def test_a_guard_that_keeps_finding_values_warns(monkeypatch):
    monkeypatch.setattr(iteration, "recover_skipped", lambda *arguments: True)
    with pytest.warns(UserWarning, match="too close together"):
        check_pairs(sg.fourier_basis(sg.laplacian(path(100)), 4))


def test_a_seed_repeats_and_another_agrees():
    L = sg.laplacian(random_adjacency(90))
    first, again, other = (sg.fourier_basis(L, 6, seed=seed).eigenvectors for seed in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert 0 < abs(first - other).max() < 1e-5


@pytest.mark.parametrize("k", [16, 48])
def test_memory_is_within_five_bases(k):
    L = sg.laplacian(sg.graphs.grid(23, 25, 27), "symmetric")
    sg.fourier_basis(L, k)  # Prepares the matrix.
    tracemalloc.start()
    try:
        basis = sg.fourier_basis(L, k)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak <= 5 * basis.eigenvectors.nbytes


def test_progress_is_shown_only_on_request(capsys, monkeypatch):
    L = sg.laplacian(path(100))
    sg.fourier_basis(L, 4)
    assert capsys.readouterr() == ("", "")
    sg.fourier_basis(L, 4, progress=True)
    assert "Fourier basis: 100%" in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "tqdm.auto", None)
    with pytest.raises(ModuleNotFoundError, match="'progress' extra"):
        sg.fourier_basis(L, 4, progress=True)


def test_an_interrupt_leaves_the_laplacian_usable(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    L = sg.laplacian(path(100))
    with monkeypatch.context() as patch:
        patch.setattr(tall, "_for_slabs", interrupt)
        with pytest.raises(KeyboardInterrupt):
            sg.fourier_basis(L, 4, progress=True)
    check_against_dense(sg.fourier_basis(L, 4))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_orthonormalizing_replaces_lost_directions(dtype):
    matrix = spectrum_of(sg.laplacian(path(50))).hermitian
    null, problem = matrix.null.vectors, Problem(matrix, matrix.interval, largest=False, seed=0)
    earlier = problem.random_block(3, np.dtype(dtype))
    orthonormalize(problem, earlier, earlier[:, :0])
    ramp = np.arange(50)
    block = np.c_[ramp, ramp, 0 * ramp, ramp**0, earlier[:, 0], 1e-12 * ramp**2].astype(dtype)
    orthonormalize(problem, block, earlier)
    together = np.hstack([null.toarray(), earlier, block])
    np.testing.assert_allclose(together.T @ together, np.eye(10), atol=300 * np.finfo(dtype).eps)


@pytest.mark.parametrize(("n", "width"), [(1, 2), (128, 8), (4097, 24), (9000, 3), (4200, 140)])
def test_tall_products_on_views(n, width):
    rng = np.random.default_rng(0)
    whole, small = rng.random((n, 2 * width + 1)), rng.random((width, width))
    left, right = whole[:, :width], whole[:, width:-1]
    np.testing.assert_allclose(tall.inner(left, right), left.T @ right)
    expected = np.hstack([(left - right @ small) @ small, whole[:, width:]])
    tall.subtract_product(left, right, small)
    tall.rotate(left, small)
    np.testing.assert_allclose(whole, expected, atol=1e-10)


@pytest.mark.parametrize("tol", [1e-6, 1e-10])
def test_an_eigenvector_above_a_low_estimate_does_not_stall_it(tol, no_factorization, monkeypatch):
    upper = sparse.triu(sg.graphs.grid(30, 23).adjacency, format="csr")
    upper.data[250] = 4
    L, survey, extract = sg.laplacian(upper + upper.T), subspace.survey, subspace.Subspace.extract
    values, vectors = np.linalg.eigh(L.matrix.toarray())
    too_low = 0.999 * values[-1] / L.spectral_bound

    def with_intruder(space):
        space.block[:, -1] = vectors[:, -1]
        orthonormalize(space.problem, space.block[:, -1:], space.block[:, :-1])
        extract(space)

    monkeypatch.setattr(subspace, "survey", lambda *given: survey(*given)._replace(upper=too_low))
    monkeypatch.setattr(subspace.Subspace, "extract", with_intruder)
    np.testing.assert_allclose(sg.fourier_basis(L, 16, tol=tol).eigenvalues, values[:16], atol=1e-7)
