"""Which weights a graph may have, and what to say of those that it may not."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

OTHER_OPERATORS = (
    " For negative weights use signed_laplacian, and for directions magnetic_laplacian. A DiGraph "
    "holds both, and gcn_filter takes one."
)


def are_allowed(weights: NDArray[Any], *, signed: bool) -> bool:
    if signed or weights.size == 0:
        return bool(np.isfinite(weights).all())
    return bool(weights.min() >= 0 and weights.max() < np.inf)


def checked_degrees(degrees: NDArray[Any], nodes: Sequence[Hashable]) -> NDArray[Any]:
    if degrees.max() > 1e300:
        raise ValueError(
            f"The degree of node {nodes[int(degrees.argmax())]!r} is above 1e300, "
            "where eigenvalues overflow. Divide the weights by a constant."
        )
    return degrees


def bad_weight(entries: sparse.coo_array, nodes: Sequence[Hashable]) -> ValueError:
    """The error for a matrix with a weight that is not finite, or else one that is negative."""
    is_finite = np.isfinite(entries.data)
    first = (entries.data < 0).argmax() if is_finite.all() else is_finite.argmin()
    pair = nodes[entries.row[first]], nodes[entries.col[first]]
    fact = f"The weight of {pair!r} is {entries.data[first]}"
    if not is_finite.all():
        hint = " If NaN means no edge, replace it with 0." * bool(np.isnan(entries.data[first]))
        return ValueError(
            f"{fact}, but weights must be finite. Remove that edge, or correct it.{hint}"
        )
    if likeness := _likeness_to_a_laplacian(entries.astype(np.float64).tocsr()):
        advice = f"This looks like {likeness} If the weights are meant as they are, they are signed"
    else:
        advice = "Remove that edge, or map the weights to similarities first"
    return ValueError(
        f"{fact}, but weights must be finite and not negative. {advice}." + OTHER_OPERATORS
    )


def _likeness_to_a_laplacian(matrix: sparse.csr_array) -> str | None:
    """What kind of Laplacian the matrix seems to be, and how to go on from there."""
    diagonal = matrix.diagonal()
    links = sparse.diags_array(diagonal) - matrix
    links.eliminate_zeros()
    degrees = links.sum(axis=1)
    if links.nnz == 0:
        return None
    adds_up = _is_near(degrees, diagonal) or _is_near(links.sum(axis=0), diagonal)
    if adds_up and links.data.max() < 0:
        return (
            "a Laplacian L with the opposite sign, A − D, and not like an adjacency matrix. Its "
            "adjacency is L with the diagonal set to 0, and Laplacian.from_matrix takes -L."
        )
    if links.data.min() < 0 or (diagonal[degrees > 0] <= 0).any():
        return None
    is_symmetric = abs(links - links.T).max() <= 1e-5 * links.max()
    if adds_up and is_symmetric:
        return (
            "a Laplacian L, and not like an adjacency matrix. Its adjacency is "
            "scipy.sparse.diags_array(L.diagonal()) - L, or use Laplacian.from_matrix(L)."
        )
    kind = "a normalized Laplacian" if diagonal.max() <= 1 + 1e-5 else "a Laplacian"
    direct = "Laplacian.from_matrix(L)" if is_symmetric else "Laplacian.from_matrix(D @ L, mass=d)"
    return (
        f"{kind} L, and not like an adjacency matrix. Pass the adjacency that it was made from, "
        f"which a Laplacian of this library has as .graph, or use {direct}"
        + ("." if is_symmetric else " if it is the random walk's with the degrees d.")
    )


def _is_near(sums: NDArray[Any], diagonal: NDArray[Any]) -> bool:
    return np.allclose(sums, diagonal, rtol=1e-5, atol=0)  # It may have been single precision.
