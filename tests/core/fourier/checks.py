"""Graphs with known multiplicities, and a check of a basis against dense LAPACK."""

import warnings

import numpy as np
import scipy.linalg
from scipy import sparse

import spectralgcn as sg
from tests.dense import divisors, laplacian_matrix


def path(n, weights=1.0):
    upper = sparse.diags_array(np.broadcast_to(weights, n - 1), offsets=1, dtype=float)
    return sparse.csr_array(upper + upper.T)


def copies(adjacency, count, bridge=0.0):
    """Copies of a graph, their first nodes joined in a chain by edges of weight `bridge`."""
    corner = sparse.coo_array(([1.0], ([0], [0])), shape=adjacency.shape)
    apart = sparse.kron(sparse.eye_array(count), adjacency)
    return sparse.csr_array(apart + sparse.kron(path(count, bridge), corner))


def hypercube(dimensions):
    return sg.graphs.grid([2] * dimensions).adjacency


def tree(arity, depth):
    children = np.arange(1, sum(arity**level for level in range(depth + 1)))
    return sg.Graph.from_edges(np.c_[(children - 1) // arity, children]).adjacency


def any_cut_basis(L, k, **options):
    """A basis whose k may or may not cut through an eigenspace."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "k=.* cuts through")
        return sg.fourier_basis(L, k, **options)


def check_pairs(basis, tol=1e-8):
    """Residuals and orthonormality, measured afresh."""
    L, values, vectors = basis.laplacian, basis.eigenvalues, basis.eigenvectors
    degrees = np.where(L.graph.degrees > 0, L.graph.degrees, 1)[:, None]
    roots = np.sqrt(degrees) if L.kind == "random_walk" else 1
    errors = roots * (L.matrix @ vectors - vectors * values) / (L.spectral_bound or 1)
    residuals = np.linalg.norm(errors, axis=0)
    assert residuals.max() <= tol
    rounding = np.finfo(float).eps * (50 + np.diff(L.matrix.indptr).max())  # Of the longest sum.
    np.testing.assert_allclose(basis.residuals, residuals, rtol=1e-3, atol=rounding)
    assert abs((roots * vectors).T @ (roots * vectors) - np.eye(len(values))).max() < 1e-10
    assert (np.diff(values) >= 0).all()
    assert 0 <= values[0] <= values[-1] <= L.spectral_bound


def check_against_dense(basis, which="smallest", tol=1e-8):
    """The same eigenvalues, and each vector within the eigenspace of its own."""
    check_pairs(basis, tol)
    L, k = basis.laplacian, len(basis.eigenvalues)
    adjacency, bound = L.graph.adjacency.toarray(), L.spectral_bound or 1
    kind = "combinatorial" if L.kind == "combinatorial" else "symmetric"
    values, vectors = scipy.linalg.eigh(laplacian_matrix(adjacency, kind) / bound)
    expected = values[:k] if which == "smallest" else values[-k:]
    np.testing.assert_allclose(basis.eigenvalues / bound, expected, rtol=0, atol=tol)
    roots = np.sqrt(divisors(adjacency)) if L.kind == "random_walk" else 1
    elsewhere = abs(values[:, None] - expected) > 1e3 * tol
    assert abs(elsewhere * (vectors.T @ (roots * basis.eigenvectors))).max() <= 1.1e-3
