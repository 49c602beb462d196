"""Eigenvectors that stay accurate where the mass is tiny, as at an outlier of a random walk.

The solvers find the twin's vectors M^½·u, with errors of the same size at every node. Dividing by
M^½ would magnify those at a light node, so its entries are computed again to their own scale.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import diags_array, eye_array

from spectralgcn._base.arrays import Floats
from spectralgcn._numerics.eigen.problem import Eigenpairs, Hermitian

USUAL_SPREAD = 1e3
"""Of M^½. Up to here, the division costs no more digits than a result can spare."""

_DIGITS_PER_STEP, _MOST_STEPS = 12, 4
_CLUSTER = 1e-9
_LIGHT = 1e-2
"""A light node's M^½ is below this share of the median."""
_SMALL_ENTRY = 1e-5
_MOST_LIGHT_NODES = 20_000


def spread(matrix: Hermitian, roots: Floats) -> float:
    """The ratio of the largest M^½ to the least, among the nodes that have edges."""
    linked = roots[matrix.operator.is_linked]
    return float(linked.max()) / float(linked.min()) if linked.size else 1.0


def refine_all_vectors(
    matrix: Hermitian, roots: Floats, values: Floats, vectors: NDArray[Any]
) -> None:
    """Refine a full basis, in place (Ogita and Aishima, 2018).

    Between a vector of the light nodes and one of the others, every term of an inner product is
    tiny. So its rounding is too, and each step gains digits there that no norm would show.
    """
    ratio = spread(matrix, roots)
    if ratio <= USUAL_SPREAD:
        return
    product, values = matrix.scaled(), values / matrix.scale
    gaps = values - values[:, None]
    is_apart = abs(gaps) > _CLUSTER
    gaps[~is_apart] = 1
    # Within a cluster any vectors will do. The lighter one yields, and a null vector never does.
    lightness = abs(vectors / roots[:, None]).max(axis=0)
    lightness[: matrix.null.dimension] = 0
    ranks = lightness.argsort(kind="stable").argsort()
    shares = (ranks[:, None] < ranks) + np.eye(len(ranks)) / 2
    for _ in range(min(1 + math.ceil(math.log10(ratio) / _DIGITS_PER_STEP), _MOST_STEPS)):
        adjoint = vectors.conj().T
        overlap = np.eye(len(values)) - adjoint @ vectors
        coupling = adjoint @ (product @ vectors)
        coupling = (coupling + coupling.conj().T) / 2 + overlap * values
        correction = np.where(is_apart, coupling / gaps, shares * overlap)
        correction[:, : matrix.null.dimension] = 0
        correction[: matrix.null.dimension] = (shares * overlap)[: matrix.null.dimension]
        vectors += vectors @ correction


def refine_light_entries(matrix: Hermitian, roots: Floats, pairs: Eigenpairs) -> None:
    """Solve the light nodes' rows of L·u = λ·u for their entries, in place."""
    from scipy.sparse.linalg import splu  # Slow to import.

    linked = matrix.operator.is_linked
    if not linked.any():
        return
    light = np.flatnonzero(linked & (roots < _LIGHT * np.median(roots[linked])))
    if not 0 < len(light) <= _MOST_LIGHT_NODES:
        return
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
