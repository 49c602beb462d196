"""Eigenvectors that stay accurate where the mass is tiny, as at an outlier of a random walk.

The solvers find the twin's vectors M^½·u, with errors of the same size at every node. Dividing by
M^½ would magnify those at a light node, so its entries are computed again to their own scale.
Two measures show the error that is left at each node.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import diags_array, eye_array

from spectralgcn._base.arrays import Floats
from spectralgcn._numerics.eigen.problem import Eigenpairs, Hermitian

_USUAL_SPREAD = 1e3
"""Of M^½. Up to here, the division costs no more digits than a result can spare."""

_DIGITS_PER_STEP, _MOST_STEPS = 12, 4
_CLUSTER = 1e-9
_LIGHT = 1e-2
"""A light node's M^½ is below this share of the median."""
_SMALL_ENTRY = 1e-5
_MOST_LIGHT_NODES = 20_000


def has_light_nodes(matrix: Hermitian) -> bool:
    return _spread(matrix) > _USUAL_SPREAD


def vector_errors(matrix: Hermitian, pairs: Eigenpairs) -> Floats:
    """Each node's worst |L·u − λ·u| for u = M^-½·vector, relative to the largest entry of u."""
    assert matrix.roots is not None
    twin, roots, errors = matrix.scaled(), matrix.roots, np.zeros(matrix.operator.n)
    for value, vector in zip(pairs.values / matrix.scale, pairs.vectors.T, strict=True):
        misfit = abs(twin @ vector - value * vector) / roots
        np.maximum(errors, misfit / abs(vector / roots).max(), out=errors)
    return errors


def filter_errors(matrix: Hermitian, pairs: Eigenpairs, precision: np.dtype) -> Floats:
    """Each node's error when a probe of random signs goes through the basis and back.

    The transform and its inverse must undo each other, and turn L into a product with Λ.
    """
    assert matrix.roots is not None
    dtype = np.promote_types(precision, np.complex64 if pairs.vectors.dtype.kind == "c" else bool)
    vectors, values = pairs.vectors.astype(dtype, copy=False), pairs.values / matrix.scale
    twin, exact_roots = matrix.scaled(), matrix.roots / matrix.roots.max()
    roots = exact_roots.astype(precision)

    def multiply(x: NDArray[Any]) -> NDArray[Any]:
        return twin @ (exact_roots * x) / exact_roots

    def analyse(x: NDArray[Any]) -> NDArray[Any]:
        return ((roots * x).astype(dtype).conj() @ vectors).conj()

    def synthesize(coefficients: NDArray[Any]) -> NDArray[Any]:
        return vectors @ coefficients.astype(dtype) / roots

    probe = np.random.default_rng(0).choice([-1.0, 1.0], len(roots))
    with np.errstate(all="ignore"):
        coefficients = analyse(probe)
        projection, image = synthesize(coefficients), synthesize(values * coefficients)
        back = probe if len(values) == len(roots) else synthesize(analyse(projection))
        products = multiply(projection), synthesize(analyse(multiply(probe)))
        errors = [abs(product - image) for product in products]
        return np.nan_to_num(np.max([*errors, abs(back - projection)], axis=0), nan=1.0)


def _spread(matrix: Hermitian) -> float:
    """The ratio of the largest M^½ to the least, among the nodes that have edges."""
    if matrix.roots is None:
        return 1.0
    linked = matrix.roots[matrix.operator.is_linked]
    return float(linked.max()) / float(linked.min()) if linked.size else 1.0


def round_isolated(matrix: Hermitian, vectors: NDArray[Any]) -> None:
    """At an isolated node the entries are 0 or 1, and M^-½ could magnify their rounding."""
    if matrix.roots is not None and matrix.null.dimension:
        isolated = ~matrix.operator.is_linked & (matrix.operator.diagonal == 0)
        vectors[isolated] = vectors[isolated].round()


def refine_jointly(matrix: Hermitian, values: Floats, vectors: NDArray[Any]) -> None:
    """Correct the vectors of a full basis against each other, in place (Ogita and Aishima, 2018).

    Between a vector of the light nodes and one of the others, every term of an inner product is
    tiny. So its rounding is too, and each step gains digits there that no norm would show.
    """
    if matrix.roots is None or not has_light_nodes(matrix):
        return
    product, values = matrix.scaled(), values / matrix.scale
    gaps = values - values[:, None]
    is_apart = abs(gaps) > _CLUSTER
    gaps[~is_apart] = 1
    # Within a cluster any vectors will do. The lighter one yields, and a null vector never does.
    lightness = abs(vectors / matrix.roots[:, None]).max(axis=0)
    lightness[: matrix.null.dimension] = 0
    ranks = lightness.argsort(kind="stable").argsort()
    shares = (ranks[:, None] < ranks) + np.eye(len(ranks)) / 2
    n_steps = 1 + math.ceil(math.log10(_spread(matrix)) / _DIGITS_PER_STEP)
    for _ in range(min(n_steps, _MOST_STEPS)):
        adjoint = vectors.conj().T
        overlap = np.eye(len(values)) - adjoint @ vectors
        coupling = adjoint @ (product @ vectors)
        coupling = (coupling + coupling.conj().T) / 2 + overlap * values
        correction = np.where(is_apart, coupling / gaps, shares * overlap)
        correction[:, : matrix.null.dimension] = 0
        correction[: matrix.null.dimension] = (shares * overlap)[: matrix.null.dimension]
        vectors += vectors @ correction


def solve_light_rows(matrix: Hermitian, pairs: Eigenpairs) -> None:
    """Solve the light nodes' rows of L·u = λ·u for their entries, in place."""
    roots, linked = matrix.roots, matrix.operator.is_linked
    if roots is None or not linked.any():
        return
    light = np.flatnonzero(linked & (roots < _LIGHT * np.median(roots[linked])))
    if not 0 < len(light) <= _MOST_LIGHT_NODES:
        return
    from scipy.sparse.linalg import splu  # Slow to import.

    rows = (diags_array(1 / roots[light]) @ matrix.scaled()[light] @ diags_array(roots)).tocsr()
    values, vectors, residuals = pairs
    for j in np.flatnonzero(values):
        # A vector that lives on light nodes is accurate there, and would make the rows singular.
        unsure = abs(vectors[light, j]) < _SMALL_ENTRY
        nodes, own_rows = light[unsure], rows[unsure]
        u = vectors[:, j] / roots
        u[nodes] = 0
        system = values[j] / matrix.scale * eye_array(len(nodes)) - own_rows[:, nodes]
        try:
            entries = splu(system.tocsc()).solve(own_rows @ u) * roots[nodes]
        except RuntimeError:  # Singular: the light nodes have this eigenvalue among themselves.
            continue
        if abs(entries - vectors[nodes, j]).max(initial=0) <= 1e3 * residuals[j]:
            vectors[nodes, j] = entries
    residuals[:] = matrix.residuals(values, vectors)
