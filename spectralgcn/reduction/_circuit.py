"""A graph as a network of resistors, whose potentials come from the library's solver."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.sparse import csr_array

from spectralgcn._base.arrays import Floats, Integers, Mask, cache_blocks
from spectralgcn._numerics.edge_form import EdgeList
from spectralgcn._numerics.solve import Solver
from spectralgcn.reduction._edges import component_numbers, links_of

TAME_RANGE = 1e6
"""Plain iteration copes with a graph that is held together by weights within this ratio."""
_BLOCK_ENTRIES = 2**25

Solve = Callable[[Floats, float], Floats]
"""From the currents that enter at the nodes, and a relative residual, to the potentials."""


class Circuit:
    """The edges as resistors, with one node of each connected component held at 0."""

    def __init__(self, edges: EdgeList, n: int, n_columns: int) -> None:
        """`n_columns` is about how many right-hand sides will follow, which decides the method."""
        self.edges, self.n = edges, n
        self.width = int(np.clip(_BLOCK_ENTRIES // max(len(edges.weights), n) // 16 * 16, 8, 32))
        """How many columns to solve for at once."""
        links = links_of(edges, n)
        numbers = component_numbers(edges.starts, edges.ends, n)
        # The node of the greatest degree is the least likely to hang on a weak edge.
        by_degree = np.argsort(-links.sum(axis=1), kind="stable")
        free = np.ones(n, bool)
        free[by_degree[np.unique(numbers[by_degree], return_index=True)[1]]] = False
        self.is_tame = heavy_components(edges, n).max() == numbers.max()
        self.potentials = grounded_solve(links, free, n_columns, accurately=not self.is_tame)

        roots, m = np.sqrt(edges.weights), len(edges.weights)
        entries = np.c_[-roots, roots].ravel(), np.c_[edges.starts, edges.ends].ravel()
        self.gradient = csr_array((*entries, np.arange(0, 2 * m + 1, 2)), shape=(m, n))
        """The matrix G with GᵀG = L."""

    def project(self, flows: Floats, tol: float) -> Floats:
        """G·L⁺·Gᵀ·flows: the nearest flows that are gradients."""
        return self.gradient @ self.potentials(self.gradient.T @ flows, tol)

    def noise(self, count: int, rng: np.random.Generator) -> Iterator[Floats]:
        """Standard normal flows, a block at a time.

        The potentials x that they drive have the covariance L⁺, so the mean of (x_i − x_j)² is the
        effective resistance (Spielman and Srivastava, 2011).
        """
        for first in range(0, count, self.width):
            yield rng.standard_normal((len(self.edges.weights), min(self.width, count - first)))


def squared_drops(potentials: Floats, starts: Integers, ends: Integers) -> Floats:
    """For each pair of nodes, the sum over the columns of its squared difference in potential."""
    sums = np.empty(len(starts))
    for block in cache_blocks(0, len(starts)):
        drops = potentials[starts[block]] - potentials[ends[block]]
        sums[block] = np.einsum("ij,ij->i", drops, drops)
    return sums


def heavy_components(edges: EdgeList, n: int) -> Integers:
    """The connected components that remain without the edges far lighter than the heaviest."""
    heavy = edges.weights >= edges.weights.max() / TAME_RANGE
    return component_numbers(edges.starts[heavy], edges.ends[heavy], n)


def grounded_solve(links: csr_array, free: Mask, n_columns: int, *, accurately: bool) -> Solve:
    """Solves with the Laplacian, while the nodes that are not free stay at 0.

    `accurately` asks for the elimination that loses no digits, if the graph does not fill in.
    """
    solver = Solver.of_links(links, free=free)

    def solve(block: Floats, tol: float) -> Floats:
        count = max(1, n_columns // block.shape[1])
        return solver.solve(block, tol, count, lossless=accurately)

    return solve
