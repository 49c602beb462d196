"""Graphs whose edges are drawn independently."""

import reprlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spectralgcn._base.arrays import Floats, Integers
from spectralgcn._base.checks import check_integer, check_real
from spectralgcn._core.graph import Graph
from spectralgcn._core.graph.adjacency import check_size
from spectralgcn.graphs._assemble import unweighted_graph


class _Candidates(NamedTuple):
    """The pairs of sources[i] with each node in range(starts[i], stops[i]), and their chance."""

    sources: Integers
    starts: Integers
    stops: Integers
    probability: float


def erdos_renyi(n: int, p: float, *, seed: int | np.random.Generator | None = 0) -> Graph:
    """n nodes, each pair of them joined with probability p. The mean degree is p·(n − 1).

    Parameters
    ----------
    n
        The number of nodes.
    p
        The probability of each edge.
    seed
        What `numpy.random.default_rng` takes.

    Returns
    -------
    Graph
        With weights of 1, and no coordinates.

    Examples
    --------
    >>> graph = sg.graphs.erdos_renyi(10_000, 0.001, seed=1)
    >>> round(graph.degrees.mean())
    10
    """
    return block_model([check_integer("n", n, at_least=1)], _probability("p", p), 0.0, seed=seed)


def block_model(
    sizes: Sequence[int],
    p: float | ArrayLike,
    q: float | None = None,
    *,
    seed: int | np.random.Generator | None = 0,
) -> Graph:
    """The stochastic block model: the chance of an edge depends on the blocks of its two ends.

    The nodes come block by block, so their blocks are ``np.repeat(range(len(sizes)), sizes)``.

    Parameters
    ----------
    sizes
        The number of nodes in each block.
    p
        The probability of an edge inside a block. Or, with no `q`, a symmetric matrix that has
        the probability for each pair of blocks.
    q
        The probability of an edge between two blocks.
    seed
        What `numpy.random.default_rng` takes.

    Returns
    -------
    Graph
        With weights of 1, and no coordinates.

    Examples
    --------
    >>> sg.graphs.block_model([3, 4], 1.0, 0.0)
    Graph(7 nodes, 9 edges)
    >>> sg.graphs.block_model([3, 4], [[0, 1], [1, 0]])
    Graph(7 nodes, 12 edges)
    """
    if np.ndim(sizes) != 1 or len(sizes) == 0:
        raise ValueError(
            f"sizes must list the nodes in each block, as in [50, 30], got {reprlib.repr(sizes)}."
        )
    sizes = [check_integer("Each of sizes", size, at_least=1) for size in sizes]
    n = sum(sizes)
    check_size(n, 0)
    counts = np.array(sizes, dtype=np.float64)
    rng = np.random.default_rng(seed)
    if q is None:
        chances = _probability_matrix(p, len(sizes))
        check_size(n, int(counts @ chances @ counts - counts @ chances.diagonal()))
        drawn = _draw_by_pair_of_blocks(sizes, chances, rng)
    else:
        p, q = _probability("p", p), _probability("q", q)
        check_size(n, int(p * counts @ (counts - 1) + q * counts @ (n - counts)))
        nodes = np.arange(n)
        block_ends = np.repeat(np.cumsum(sizes), sizes)
        drawn = [
            _draw(_Candidates(nodes, nodes + 1, block_ends, p), rng),
            _draw(_Candidates(nodes, block_ends, np.full(n, n), q), rng),
        ]
    sources, targets = np.hstack(drawn)
    return unweighted_graph(n, sources, targets)


def _draw_by_pair_of_blocks(
    sizes: Sequence[int], chances: Floats, rng: np.random.Generator
) -> list[NDArray[np.int32]]:
    bounds = np.cumsum([0, *sizes])
    drawn = [np.empty((2, 0), dtype=np.int32)]
    for first, second in np.argwhere(np.triu(chances)):
        nodes = np.arange(bounds[first], bounds[first + 1])
        starts = np.maximum(nodes + 1, bounds[second])
        stops = np.full_like(nodes, bounds[second + 1])
        drawn.append(_draw(_Candidates(nodes, starts, stops, chances[first, second]), rng))
    return drawn


def _draw(candidates: _Candidates, rng: np.random.Generator) -> NDArray[np.int32]:
    """The (2, m) pairs that become edges.

    It draws how many there are, and then their numbers among the candidates, so that the
    candidates themselves are never listed.
    """
    ends = np.cumsum(candidates.stops - candidates.starts)
    total = int(ends[-1])
    count = rng.binomial(total, candidates.probability)
    chosen = np.sort(rng.choice(total, count, replace=False, shuffle=False))
    rows = np.searchsorted(ends, chosen, side="right")
    targets = chosen + (candidates.stops - ends)[rows]
    return np.array([candidates.sources[rows], targets], dtype=np.int32)


def _probability(name: str, value: Any) -> float:
    return check_real(name, value, at_least=0, at_most=1)


def _probability_matrix(p: Any, n_blocks: int) -> Floats:
    chances = np.asarray(p, dtype=np.float64)
    if chances.shape != (n_blocks, n_blocks):
        raise ValueError(
            f"With no q, p must be a matrix of shape {n_blocks, n_blocks}, got {chances.shape}. "
            "Or pass two numbers: p for an edge inside a block, and q for one between blocks."
        )
    is_outside = ~((chances >= 0) & (chances <= 1))
    if is_outside.any():
        i, j = np.argwhere(is_outside)[0]
        _probability(f"p[{i}, {j}]", chances[i, j])
    is_lopsided = ~np.isclose(chances, chances.T, rtol=1e-12, atol=0)
    if is_lopsided.any():
        i, j = np.argwhere(is_lopsided)[0]
        raise ValueError(
            f"p[{i}, {j}] is {chances[i, j]} but p[{j}, {i}] is {chances[j, i]}. "
            "The graph is undirected, so make p symmetric."
        )
    return chances
