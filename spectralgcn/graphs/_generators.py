"""Regular graphs, whose spectra are known in closed form, and graphs of independent edges."""

import math
import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spectralgcn._base.arrays import Floats, Integers
from spectralgcn._base.checks import check_integer, check_real
from spectralgcn._core.graph import Graph
from spectralgcn._core.graph.adjacency import check_size, pattern_of
from spectralgcn._core.graph.graph import graph_on


def path(n: int) -> Graph:
    """n nodes in a row. Its eigenvalues are 2 − 2·cos(πj/n), and its Fourier transform the DCT.

    Parameters
    ----------
    n
        The number of nodes, at least 1.

    Returns
    -------
    Graph
        With weights of 1, and its nodes along a line.

    Examples
    --------
    >>> sg.graphs.path(4).degrees
    array([1., 2., 2., 1.])
    """
    return grid(check_integer("n", n, at_least=1), 1)


def ring(n: int) -> Graph:
    """n ≥ 3 nodes in a cycle. Its eigenvalues are 2 − 2·cos(2πj/n), as in the DFT.

    Parameters
    ----------
    n
        The number of nodes.

    Returns
    -------
    Graph
        With weights of 1, and its nodes on the unit circle.

    Examples
    --------
    >>> sg.graphs.ring(5)
    Graph(5 nodes, 5 edges)
    """
    n = check_integer("n", n, at_least=3)
    check_size(n, 2 * n)
    nodes = np.arange(n)
    return _unweighted(n, nodes, np.roll(nodes, -1), _circle(n))


def grid(*shape: int | Sequence[int], periodic: bool = False) -> Graph:
    """A lattice in any number of dimensions, each node joined to the next along every axis.

    The nodes are in row-major order, so ``image.ravel()`` is a signal on ``grid(image.shape)``,
    and a node's coordinates are its indices. Each eigenvalue is a sum of one from each axis.

    Parameters
    ----------
    *shape
        The length of each axis: ``grid(3, 4)`` or ``grid((3, 4))``. A single axis is a path.
    periodic
        Join the two ends of each axis too, making a torus. Axes shorter than 3 stay as they are.

    Returns
    -------
    Graph
        With weights of 1.

    Examples
    --------
    >>> sg.graphs.grid(2, 3).degrees.reshape(2, 3)
    array([[2., 3., 2.],
           [2., 3., 2.]])
    """
    given = shape[0] if len(shape) == 1 and isinstance(shape[0], Sequence | np.ndarray) else shape
    lengths = [check_integer("Each length in shape", length, at_least=1) for length in given]
    if not lengths:
        raise ValueError("shape is empty; give the length of each axis, as in grid(3, 4).")
    n = math.prod(lengths)
    # The number of edges along one line in each direction.
    steps = [length if periodic and length > 2 else length - 1 for length in lengths]
    check_size(n, 2 * sum(n // length * step for length, step in zip(lengths, steps, strict=True)))
    nodes = np.arange(n, dtype=np.int32).reshape(lengths)
    sources, targets = [], []
    for axis, count in enumerate(steps):
        sources.append(nodes.take(np.arange(count), axis).ravel())
        targets.append(nodes.take(np.arange(1, count + 1), axis, mode="wrap").ravel())
    coords = np.column_stack(np.unravel_index(nodes.ravel(), lengths)).astype(np.float64)
    return _unweighted(n, np.concatenate(sources), np.concatenate(targets), coords)


def complete(n: int) -> Graph:
    """n nodes with an edge between every two. Its eigenvalues are 0, and n for all the rest.

    Parameters
    ----------
    n
        The number of nodes, at least 1.

    Returns
    -------
    Graph
        With weights of 1, and its nodes on the unit circle.

    Examples
    --------
    >>> sg.graphs.complete(5)
    Graph(5 nodes, 10 edges)
    """
    n = check_integer("n", n, at_least=1)
    check_size(n, n * (n - 1))
    sources, targets = np.triu_indices(n, 1)
    return _unweighted(n, sources, targets, _circle(n))


def star(n: int) -> Graph:
    """Node 0 joined to each of n − 1 leaves. Its eigenvalues are 0, 1 (n − 2 times) and n.

    Parameters
    ----------
    n
        The number of nodes, the centre included.

    Returns
    -------
    Graph
        With weights of 1, and its leaves on the unit circle.

    Examples
    --------
    >>> sg.graphs.star(4).degrees
    array([3., 1., 1., 1.])
    """
    n = check_integer("n", n, at_least=1)
    check_size(n, 2 * (n - 1))
    leaves = np.arange(1, n)
    return _unweighted(n, np.zeros_like(leaves), leaves, np.vstack([[0, 0], _circle(n - 1)]))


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
            _draw(nodes, nodes + 1, block_ends, p, rng),
            _draw(nodes, block_ends, np.full(n, n), q, rng),
        ]
    sources, targets = np.hstack(drawn)
    return _unweighted(n, sources, targets)


def _unweighted(
    n: int, sources: Integers, targets: Integers, coords: Floats | None = None
) -> Graph:
    return graph_on(pattern_of(n, sources, targets, directed=False), None, coords)


def _circle(n: int) -> Floats:
    angles = np.linspace(0, 2 * np.pi, n, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _draw_by_pair_of_blocks(
    sizes: Sequence[int], chances: Floats, rng: np.random.Generator
) -> list[NDArray[np.int32]]:
    bounds = np.cumsum([0, *sizes])
    drawn = [np.empty((2, 0), dtype=np.int32)]
    for first, second in np.argwhere(np.triu(chances)):
        nodes = np.arange(bounds[first], bounds[first + 1])
        starts = np.maximum(nodes + 1, bounds[second])
        stops = np.full_like(nodes, bounds[second + 1])
        drawn.append(_draw(nodes, starts, stops, chances[first, second], rng))
    return drawn


def _draw(
    sources: Integers, starts: Integers, stops: Integers, chance: float, rng: np.random.Generator
) -> NDArray[np.int32]:
    """The (2, m) edges among the pairs of sources[i] with range(starts[i], stops[i]).

    It draws how many there are, and then their numbers among the candidates, so that the
    candidates themselves are never listed.
    """
    ends = np.cumsum(stops - starts)
    total = int(ends[-1])
    count = rng.binomial(total, chance)
    chosen = np.sort(rng.choice(total, count, replace=False, shuffle=False))
    rows = np.searchsorted(ends, chosen, side="right")
    targets = chosen + (stops - ends)[rows]
    return np.array([sources[rows], targets], dtype=np.int32)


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
