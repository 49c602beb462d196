"""Graphs whose spectra are known in closed form."""

import math
from collections.abc import Sequence

import numpy as np

from spectralgcn._base.arrays import Floats
from spectralgcn._base.checks import check_integer
from spectralgcn._core.graph import Graph
from spectralgcn._core.graph.adjacency import check_size
from spectralgcn.graphs._assemble import unweighted_graph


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
    return unweighted_graph(n, nodes, np.roll(nodes, -1), _circle(n))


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
    >>> sg.graphs.grid(4, 4, 4, periodic=True)
    Graph(64 nodes, 192 edges)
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
    return unweighted_graph(n, np.concatenate(sources), np.concatenate(targets), coords)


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
    return unweighted_graph(n, sources, targets, _circle(n))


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
    return unweighted_graph(n, np.zeros_like(leaves), leaves, np.vstack([[0, 0], _circle(n - 1)]))


def _circle(n: int) -> Floats:
    angles = np.linspace(0, 2 * np.pi, n, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])
