"""Elimination that loses no digits to weights of any range, and a test for positive pivots.

Nodes of low degree are eliminated in rounds, each a sparse product of known size. That needs no
compiled code, and leaves of a tree, a road map or a web crawl a small core.

A matrix is given as K = diag(excess + links·1) − links, so `excess` holds its row sums. Where
neither part is negative, no pivot needs a subtraction, and so weights of any range lose no digits
(Grassmann, Taksar and Heyman, 1985).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.sparse import csr_array, diags_array, eye_array

from spectralgcn._base.arrays import Floats, Mask, Rows, without_diagonal

_MAX_CORE_WORK = 5e10
"""Multiplications: some seconds, during which Ctrl-C waits."""
_MAX_GROWTH = 3
_SMALL_MATRIX = 10**6
_PRODUCTIVE = 0.02
_WORK_PER_ENTRY = 300
"""The time of a round for each stored entry, in multiplications of the fused step."""
_DENSE_CORE = 2500
"""A core of so many nodes takes about a second without subtractions."""
_ROUNDS_UP_TO = 10**5
"""A matrix with more entries goes straight to the compiled factorization."""
_MOST_MULTIPLICATIONS, _MOST_VISITS, _MOST_BYTES = 3e11, 3e9, 4 * 2**30
"""The compiled factorization may take about a minute, since nothing else gives the answer."""

Solve = Callable[[NDArray[Any]], NDArray[Any]]
"""From an (n, width) block b on the host to K⁻¹·b."""


class _Round(NamedTuple):
    """Eliminated nodes, no two of them neighbours, and the nodes that they touch."""

    nodes: Rows
    pivots: Floats
    touched: Rows
    multipliers: csr_array


@dataclass(frozen=True)
class _Elimination:
    """The rounds, and the links and row sums of the core that they leave."""

    rounds: list[_Round]
    core_nodes: Rows
    links: csr_array
    excess: Floats

    def solve(self, solve_core: Solve, block: NDArray[Any]) -> NDArray[Any]:
        x = np.array(block, order="C")
        for nodes, _, touched, multipliers in self.rounds:
            x[touched] += multipliers @ x[nodes]
        x[self.core_nodes] = solve_core(x[self.core_nodes])
        for nodes, pivots, touched, multipliers in reversed(self.rounds):
            x[nodes] = x[nodes] / pivots[:, None] + multipliers.conj(copy=False).T @ x[touched]
        return x


def is_positive_definite(matrix: csr_array, work: float) -> bool | None:
    """Whether all pivots of a Hermitian matrix are positive, or None if that costs too much."""
    with np.errstate(all="ignore"):  # A pivot may be 0.
        left = _eliminate(-without_diagonal(matrix), matrix.sum(axis=1), work)
    if left is None:
        return None
    if not all((round_.pivots > 0).all() for round_ in left.rounds):
        return False
    core = superlu_factors(left.links, left.excess)
    if core is None or not np.array_equal(core.perm_r, core.perm_c):
        return False
    return bool((core.U.diagonal().real > 0).all())


def factorize_accurately(links: csr_array, excess: Floats) -> Solve | None:
    """Factor a matrix with positive links and row sums of at least 0, whatever their range.

    A solution's error at each node is a small multiple of ε·K⁻¹·|b| there. It gives None if the
    matrix fills in too much.
    """
    if links.nnz <= _ROUNDS_UP_TO:
        left = _eliminate(links, excess, _MAX_CORE_WORK)
        if left is not None and len(left.excess) <= _DENSE_CORE:
            return partial(left.solve, _dense_factors(left.links, left.excess))
    from spectralgcn._numerics.solve import cholesky  # It loads Numba.

    analysis = cholesky.analyse(links, _is_affordable) if cholesky.is_enabled() else None
    if analysis is None or analysis.n_bytes > _MOST_BYTES:
        return None
    factors = cholesky.factor(analysis, excess)
    return None if factors is None else partial(factors.solve, scale=np.ones(len(excess)))


def _is_affordable(visits: int, multiplications: float) -> bool:
    return visits <= _MOST_VISITS and multiplications <= _MOST_MULTIPLICATIONS


def _eliminate(links: csr_array, excess: Floats, work: float) -> _Elimination | None:
    rng = np.random.default_rng(0)
    # The diagonal only keeps each row from being empty. Its values are never used.
    matrix = links + eye_array(links.shape[0], format="csr")
    most_entries = _MAX_GROWTH * matrix.nnz + _SMALL_MATRIX
    remaining = np.arange(matrix.shape[0])
    rounds: list[_Round] = []
    while True:
        lengths = np.diff(matrix.indptr)
        chosen = _independent_low_degrees(matrix, lengths + rng.random(len(lengths)))
        # A node adds at most the square of its degree, so take the lowest that are sure to fit.
        by_length = np.flatnonzero(chosen)[lengths[chosen].argsort(kind="stable")]
        entries = matrix.nnz + ((lengths[by_length] - 1.0) ** 2).cumsum()
        chosen[by_length[entries > 2 * most_entries]] = False
        work -= _WORK_PER_ENTRY * matrix.nnz
        can_go_on = matrix.nnz <= most_entries and work > 0 and 0 < chosen.mean() < 1
        if not can_go_on or chosen.mean() < _PRODUCTIVE:
            if envelope_work(matrix) <= min(max(work, _SMALL_MATRIX), _MAX_CORE_WORK):
                return _Elimination(rounds, remaining, without_diagonal(matrix), excess)
            if not can_go_on:
                return None
        rows = matrix[~chosen]
        coupling = rows[:, chosen]
        pivots = (excess[chosen] + coupling.sum(axis=0)).real
        multipliers = coupling.multiply(1 / pivots).tocsr()
        matrix = rows[:, ~chosen] + multipliers @ coupling.conj(copy=False).T
        excess = excess[~chosen] + multipliers @ excess[chosen]
        touched = np.flatnonzero(np.diff(multipliers.indptr))
        nodes, remaining = remaining[chosen], remaining[~chosen]
        rounds.append(_Round(nodes, pivots, remaining[touched], multipliers[touched]))


def superlu_factors(links: csr_array, excess: Floats) -> Any:
    """SuperLU's factors with the pivots on the diagonal, or None."""
    from scipy.sparse.linalg import splu  # Slow to import.

    matrix = (diags_array((excess + links.sum(axis=1)).real) - links).tocsc()
    options = {"SymmetricMode": True}
    try:
        return splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options)
    except RuntimeError:  # It is singular to rounding.
        return None


def _dense_factors(links: csr_array, excess: Floats) -> Solve:
    """K = (I − N)·diag(pivots)·(I − N)ᵀ, with N below the diagonal, a column at a time."""
    factor, pivots, excess = links.toarray(order="F"), np.empty(len(excess)), excess.copy()
    for k in range(len(excess)):
        column = factor[k + 1 :, k]
        column += factor[k + 1 :, :k] @ (pivots[:k] * factor[k, :k])
        pivots[k] = excess[k] + column.sum()
        column /= pivots[k]
        excess[k + 1 :] += column * excess[k]
    factor *= -1
    substitute = partial(
        solve_triangular, factor, lower=True, unit_diagonal=True, check_finite=False
    )
    return lambda block: substitute(substitute(block) / pivots[:, None], trans="T")


def _independent_low_degrees(matrix: csr_array, ranks: Floats) -> Mask:
    """Nodes of modest rank that rank below all their neighbours. Every row holds its diagonal."""
    lowest_around = np.minimum.reduceat(ranks[matrix.indices], matrix.indptr[:-1])
    return (ranks == lowest_around) & (ranks <= 2 * np.median(ranks))


def envelope_work(matrix: csr_array) -> float:
    """The multiplications of a factorization in Cuthill-McKee order; minimum degree needs fewer."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    matrix = matrix + eye_array(matrix.shape[0], format="csr")  # So that no row is empty.
    position = reverse_cuthill_mckee(matrix, symmetric_mode=True).argsort()
    widths = position - np.minimum.reduceat(position[matrix.indices], matrix.indptr[:-1])
    return float(np.square(widths, dtype=np.float64).sum())
