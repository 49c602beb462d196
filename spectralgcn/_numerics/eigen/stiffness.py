"""Eigenvalues that are tiny beside the largest one, as one very heavy edge makes them.

A product with L is wrong by ε·‖L‖, which can be more than such an eigenvalue. The edge form is
not, because an error of ε in a vector adds only ε²·‖L‖ to its energy.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._base.arrays import EPS, Floats
from spectralgcn._numerics.edge_form import EdgeForm
from spectralgcn._numerics.eigen.problem import Eigenpairs, Hermitian
from spectralgcn._numerics.solve import Solver

_TINY = 1e-7
"""Below this share of the largest eigenvalue, a plain solver leaves fewer than nine digits."""
_LEVEL = 1e-4
"""Vectors below this share are refined together. They hold only ε/_LEVEL of those above it."""
_LOST = 1e-24
_MOST_PASSES = 200
_SHIFT_SHARE = 0.01


def refine_small_values(matrix: Hermitian, values: Floats, vectors: NDArray[Any]) -> bool:
    """Rayleigh-Ritz steps in the edge form on ever fewer of the ascending pairs, in place.

    It says whether any pair was tiny enough to need them.
    """
    top, count = matrix.scale, len(values)
    while matrix.edge_form is not None and count and values[0] < _TINY * top:
        count = int(np.searchsorted(values[:count], _LEVEL * top))
        refined, rotation = np.linalg.eigh(matrix.edge_form.gram(vectors[:, :count]))
        vectors[:, :count] = vectors[:, :count] @ rotation
        values[:count] = refined.clip(0, values[count] if count < len(values) else None)
        top = float(values[count - 1])
    return top < matrix.scale


def rounding_errors(matrix: Hermitian, pairs: Eigenpairs) -> Floats:
    """How far rounding may have moved each eigenvalue. The known zeros are exact."""
    values, vectors, _ = pairs
    plain = EPS * (8 + matrix.operator.n**0.5) * matrix.scale
    errors = np.full(len(values), plain)
    if matrix.null.dimension:
        errors[values == 0] = 0
    if matrix.edge_form is None:
        return errors
    tiny = np.flatnonzero((values > 0) & (values < _TINY * matrix.scale))
    if tiny.size:
        # A vector holds plain/λ of each one that was not refined with it, and so that much energy.
        above = values[values >= _LEVEL * matrix.scale]
        leak = plain * (plain / (above[0] if above.size else _LEVEL * matrix.scale))
        # A basis from a file may never have been refined, which its energies show.
        drift = abs(matrix.edge_form.energies(vectors[:, tiny]) - values[tiny])
        errors[tiny] = np.minimum(plain, 10 * drift + leak + 10 * EPS / _TINY * values[tiny])
    return errors


@np.errstate(all="ignore")
def inverse_iteration(matrix: Hermitian, block: Floats, count: int, tol: float) -> Floats | None:
    """The `count` lowest eigenvectors outside the null space, from a wider block on the host.

    It gives None if L cannot be factored accurately, or if they do not converge.
    """
    form, null = matrix.edge_form, matrix.null.vectors
    if form is None:
        return None
    # Gaussian weights can reach the end of the floats' range, so put 1 in the middle of theirs.
    middle = math.sqrt(form.scale.min()) * math.sqrt(form.scale.max())
    centred = EdgeForm(form.links / middle / middle, form.scale / middle)
    shift, solve = np.inf, None
    for _ in range(_MOST_PASSES):
        block = np.linalg.qr(block - null @ (null.T @ block))[0]
        values, rotation = np.linalg.eigh(form.gram(block))
        block = block @ rotation
        edge = max(float(values[count - 1]), _LOST * matrix.scale)
        if shift > edge:
            shift = _SHIFT_SHARE * edge
            solve = Solver(matrix.operator, centred, shift).lossless_inverse
        if solve is None:
            return None
        image = solve(block) * (values.clip(0) + shift)
        # The Ritz values are off by ε times the highest, which `shift` must not magnify.
        image /= (image * block).sum(axis=0)
        if not np.isfinite(image).all():
            return None
        if np.linalg.norm((image - block)[:, :count], axis=0).max() <= tol:
            block = image[:, :count]
            return np.linalg.qr(block - null @ (null.T @ block))[0]
        block = image
    return None
