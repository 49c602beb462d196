"""A rough estimate of the smoothest eigenvectors, in a time that depends on the size alone.

Coarsening needs only their outline. `fourier_basis` would take longer than all the rest, and needs
one more column for each connected component.
"""

import numpy as np
from scipy.sparse import csr_array, diags_array

from spectralgcn._base.arrays import Floats
from spectralgcn._numerics.edge_form import EdgeList
from spectralgcn.reduction._edges import (
    component_numbers,
    links_of,
    mean_matrix,
    node_sums,
    rescaled,
)
from spectralgcn.reduction._merging import Level, merge_pass

_N_MODES = 12
_DENSE_NODES = 300
_SPAN = 1e4
"""Weights are clipped to this factor of their median, so that rounding hides no eigenvalue."""
_SWEEPS = 4
_DAMPING = 0.7
_MOST_REFINEMENTS = 12
_SETTLED = 0.003


def smooth_modes(edges: EdgeList, n: int, rng: np.random.Generator) -> Floats:
    """Columns near u/λ, for the lowest positive eigenvalues λ of the combinatorial Laplacian."""
    level = Level(rescaled(edges, _SPAN), np.ones(n), np.empty((n, 0)))
    history = []
    while (n_linked := np.count_nonzero(_degrees(level))) > _DENSE_NODES:
        coarser, groups = merge_pass(level, int(n_linked) // 2, rng)
        history.append((level, groups))
        level = coarser
    values, modes = _dense_modes(level)
    if len(values) == 0:  # Every component was so small that it has become a single node.
        return np.empty((n, 0))
    for level, groups in reversed(history):
        # Copying values back leaves steps between the groups, which Jacobi sweeps smooth out.
        modes, matrix = modes[groups], _laplacian(level)
        step = diags_array(_DAMPING * _inverse_diagonal(matrix)) @ matrix
        for _ in range(_SWEEPS):
            modes -= step @ modes
    if history:
        values, modes = _refined(level, matrix, modes)
    return modes / values.clip(1e-12 * _SPAN)


def _degrees(level: Level) -> Floats:
    return node_sums(level.edges, level.edges.weights, len(level.sizes))


def _laplacian(level: Level) -> csr_array:
    return diags_array(_degrees(level), format="csr") - links_of(level.edges, len(level.sizes))


def _inverse_diagonal(matrix: csr_array) -> Floats:
    diagonal = matrix.diagonal()
    return 1 / np.where(diagonal > 0, diagonal, np.inf)


def _dense_modes(level: Level) -> tuple[Floats, Floats]:
    """The lowest pairs of L·u = λ·diag(sizes)·u, without the null vectors."""
    n = len(level.sizes)
    linked = np.flatnonzero(_degrees(level))
    scale = level.sizes[linked, None] ** -0.5
    values, vectors = np.linalg.eigh(
        _laplacian(level)[linked][:, linked].toarray() * scale * scale.T
    )
    nullity = len(np.unique(component_numbers(level.edges.starts, level.edges.ends, n)[linked]))
    wanted = slice(nullity, nullity + _N_MODES)
    modes = np.zeros((n, len(values[wanted])))
    modes[linked] = vectors[:, wanted] * scale
    return values[wanted], modes


def _refined(level: Level, matrix: csr_array, modes: Floats) -> tuple[Floats, Floats]:
    """A few steps of LOBPCG (Knyazev, 2001), which find modes that sit on a handful of nodes."""
    numbers = component_numbers(level.edges.starts, level.edges.ends, len(modes))
    means, inverse = mean_matrix(numbers, level.sizes), _inverse_diagonal(matrix)[:, None]
    space, previous = modes, None
    for _ in range(_MOST_REFINEMENTS):
        space -= (means @ space)[numbers]
        image = matrix @ space
        values, weights = _ritz_pairs(space.T @ image, space.T @ space)
        count = modes.shape[1]
        modes, direction = space @ weights, space[:, count:] @ weights[count:]
        if previous is not None and values.sum() > (1 - _SETTLED) * previous:
            break
        previous = values.sum()
        space = np.hstack([modes, inverse * (image @ weights - modes * values), direction])
    return values, modes


def _ritz_pairs(stiffness: Floats, gram: Floats) -> tuple[Floats, Floats]:
    """The lowest Ritz values of a space, and their weights. Its columns may be dependent."""
    lengths = np.sqrt(gram.diagonal())
    # A column that is only rounding would bring back the null vectors.
    lengths[lengths <= 1e-10 * lengths.max()] = np.inf
    sizes, axes = np.linalg.eigh(gram / lengths / lengths[:, None])
    independent = sizes > 1e-10
    basis = axes[:, independent] / np.sqrt(sizes[independent]) / lengths[:, None]
    values, weights = np.linalg.eigh(basis.T @ stiffness @ basis)
    return values[:_N_MODES], basis @ weights[:, :_N_MODES]
