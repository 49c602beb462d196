"""The subspace iteration from bad starts, its measures of error, and the algebra of its blocks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import spectralgcn as sg
from spectralgcn._core.laplacian import spectrum_of
from spectralgcn._numerics import tall
from spectralgcn._numerics.eigen import iteration
from spectralgcn._numerics.eigen.eigenpairs import Search, rounding_errors
from spectralgcn._numerics.eigen.light_nodes import filter_errors, vector_errors
from spectralgcn._numerics.eigen.problem import Eigenpairs, Problem
from spectralgcn._numerics.eigen.subspace import Subspace
from tests import precise
from tests.core.fourier.checks import path


def start(L, count):
    matrix = spectrum_of(L).hermitian
    return Subspace(Problem(matrix, matrix.interval, largest=False, seed=0), count)


def check_that_it_converges(L, space, tol=1e-8):
    assert iteration.Iteration(space, tol).run()
    values = np.linalg.eigvalsh(L.matrix.toarray())
    found = space.problem.eigenvalue(space.values[: space.count])
    assert_allclose(found, values[values > 1e-12][: space.count], atol=1e-7)


@pytest.mark.parametrize("weight", [1e-2, 2.0])
def test_the_guard_recovers_what_the_start_missed(weight, backend):
    L = sg.laplacian(sparse.block_diag([path(150), path(30, weight)]), backend=backend)
    space = start(L, 11)
    space.block[-30:] = 0  # These nodes are a component, so no product fills them.
    check_that_it_converges(L, space)


@pytest.mark.parametrize("upper", [0.2, 0.95])
def test_it_recovers_from_a_low_estimate_of_the_top(upper):
    L = sg.laplacian(sg.graphs.grid(14, 19), "symmetric")
    space = start(L, 5)
    space.upper = space.first_upper = upper
    check_that_it_converges(L, space)


def test_an_eigenvector_above_a_low_estimate_does_not_raise_the_cut():
    upper = sparse.triu(sg.graphs.grid(30, 23).adjacency, format="csr")
    upper.data[250] = 4
    L = sg.laplacian(upper + upper.T)
    values, vectors = np.linalg.eigh(L.matrix.toarray() / L.spectral_bound)
    space = start(L, 16)
    space.upper = space.first_upper = 0.999 * values[-1]
    space.block = np.c_[vectors[:, 1 : space.size], vectors[:, -1]]
    space.extract()
    assert values[16] < space.cut < values[space.size]


def test_the_report_follows_the_residual_and_may_interrupt():
    def interrupt(residual):
        if residual < 1:
            raise KeyboardInterrupt

    matrix, reported = spectrum_of(sg.laplacian(path(100))).hermitian, []
    with pytest.raises(KeyboardInterrupt):
        Search(matrix, 1e-8, 0, interrupt).find(4, largest=False)
    found = Search(matrix, 1e-8, 0, reported.append).find(4, largest=False)
    assert reported[0] == 1
    assert reported[-1] <= 1e-8
    assert_allclose(found.pairs.values, 4 * np.sin(np.pi * np.arange(4) / 200) ** 2, atol=1e-12)


@pytest.mark.parametrize("heavy", [1.0, 1e10, 1e14])
def test_the_rounding_of_each_eigenvalue_is_within_its_estimate(heavy):
    graph = precise.weighted_path([1, 0.7, heavy, 1.3, 2, 0.4])
    L, exact = sg.laplacian(graph), precise.eigenvalues(graph.adjacency.toarray(), "combinatorial")
    basis, matrix = sg.fourier_basis(L), spectrum_of(L).hermitian
    refined = Eigenpairs(basis.eigenvalues, basis.eigenvectors, basis.residuals)
    plain = Eigenpairs(*np.linalg.eigh(L.matrix.toarray()), basis.residuals)
    for pairs in refined, plain:
        assert (abs(pairs.values - exact) <= rounding_errors(matrix, pairs))[1:].all()
    assert (rounding_errors(matrix, refined) <= 1e-7 * abs(exact)).all()


def test_an_error_at_a_light_node_is_measured_to_that_nodes_scale():
    L = sg.laplacian(precise.weighted_path([1, 2, 3, 4, 5, 1e-20]), "random_walk")
    basis, matrix = sg.fourier_basis(L), spectrum_of(L).hermitian
    values, u = basis.eigenvalues[:2], basis.eigenvectors[:, :2].copy()
    for error in 0, 1e-3:
        u[-1, 1] += error
        pairs = Eigenpairs(values, np.sqrt(L.mass)[:, None] * u, basis.residuals[:2])
        misfit = abs(L.matrix @ u - u * values) / abs(u).max(axis=0) / L.spectral_bound
        assert_allclose(vector_errors(matrix, pairs), misfit.max(axis=1), atol=1e-14)
        measured = filter_errors(matrix, pairs, np.dtype(float))
        assert error / 100 <= measured[-1] <= 10 * error + 1e-14
        assert measured[:-1].max() < 1e-14


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_orthonormalizing_replaces_lost_directions(dtype):
    matrix = spectrum_of(sg.laplacian(path(50))).hermitian
    null, problem = matrix.null.vectors, Problem(matrix, matrix.interval, largest=False, seed=0)
    earlier = problem.random_block(3, np.dtype(dtype))
    problem.orthonormalize(earlier, earlier[:, :0])
    ramp = np.arange(50)
    block = np.c_[ramp, ramp, 0 * ramp, ramp**0, earlier[:, 0], 1e-12 * ramp**2].astype(dtype)
    problem.orthonormalize(block, earlier)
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
