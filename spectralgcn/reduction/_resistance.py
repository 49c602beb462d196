"""Effective resistances between pairs of nodes."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from spectralgcn._base.arrays import Floats, Integers, Mask
from spectralgcn._base.checks import check_real
from spectralgcn._core.graph import GraphLike, as_graph
from spectralgcn._numerics.edge_form import EdgeList
from spectralgcn._signals.containers import is_table
from spectralgcn._signals.selection import listed_labels, node_positions
from spectralgcn.reduction._banded import banded_resistances
from spectralgcn.reduction._currents import rounding_error, solved_resistances
from spectralgcn.reduction._edges import component_numbers, contracted, edges_of, select
from spectralgcn.reduction._sampling import spanning_forest

_FAILURE = 1e-3
_HEAVY, _STRONG, _LIGHT = 1e-3, 1e-11, 1e-20
"""Shares of the heaviest weight, for graphs whose weights span more than a solve can."""


def effective_resistance(
    graph: GraphLike,
    pairs: Iterable[Iterable[Hashable]] | None = None,
    *,
    tol: float = 0.3,
    seed: int | np.random.Generator | None = 0,
) -> Floats:
    """The resistance between pairs of nodes, if each edge is a resistor of 1/weight.

    It is R_ij = (δ_i − δ_j)ᵀ·L⁺·(δ_i − δ_j), and is infinite between connected components. It is
    exact to rounding on a graph of up to 3,000 nodes, and on a larger one that is narrow enough.
    Otherwise each pair costs a linear solve, unless fewer random projections meet `tol` (Spielman
    and Srivastava, 2011). The chance that any pair then misses `tol` is at most 0.001.

    Parameters
    ----------
    graph
        A `Graph`, or anything that `Graph` accepts.
    pairs
        Pairs of labels, or an array of shape (m, 2). The default is each edge but the self-loops,
        in the order of `gradient`.
    tol
        The relative error allowed in every value. With random projections the typical error is a
        sixth of it, and the time grows as 1/tol².
    seed
        What `numpy.random.default_rng` takes.

    Returns
    -------
    array
        One resistance for each pair.

    Raises
    ------
    ConvergenceError
        If the weights of a large graph span so wide a range that rounding hides a resistance.

    Examples
    --------
    >>> sg.reduction.effective_resistance(sg.graphs.ring(4), [(0, 1), (0, 2)])
    array([0.75, 1.  ])
    """
    graph = as_graph(graph)
    tol = check_real("tol", tol, at_least=1e-12, below=1)
    rng = np.random.default_rng(seed)
    n, edges = graph.n_nodes, edges_of(graph.adjacency)
    starts, ends = (edges.starts, edges.ends) if pairs is None else _pair_rows(graph.nodes, pairs)
    numbers = component_numbers(edges.starts, edges.ends, n)
    resistances = np.where(starts == ends, 0.0, np.inf)
    is_open = (starts != ends) & (numbers[starts] == numbers[ends])
    if not is_open.any():
        return resistances
    starts, ends = starts[is_open], ends[is_open]
    resistances[is_open] = _resistances(edges, n, starts, ends, tol, _FAILURE / len(starts), rng)
    return resistances


def _pair_rows(nodes: Sequence[Hashable], pairs: Any) -> tuple[Integers, Integers]:
    listed = pairs.to_numpy(object).tolist() if is_table(pairs) else listed_labels(pairs, "pairs")
    labels: list[Hashable] = []
    for pair in listed:
        is_listing = isinstance(pair, Iterable) and not isinstance(pair, str)
        if not is_listing or len(both := listed_labels(pair, "pairs")) != 2:
            raise ValueError(
                f"pairs must list pairs of nodes, as in [(a, b)], but holds {pair!r}. Put a single "
                "pair in a list, and transpose an array of shape (2, m)."
            )
        labels += both
    rows = node_positions(nodes, labels, "pairs")
    return rows[0::2], rows[1::2]


def _resistances(
    edges: EdgeList,
    n: int,
    starts: Integers,
    ends: Integers,
    tol: float,
    risk: float,
    rng: np.random.Generator,
) -> Floats:
    """Those of pairs that each lie within a component, by the cheapest method that is right."""
    if (found := banded_resistances(edges, n, starts, ends)) is not None:
        return found
    weights = edges.weights / edges.weights.max()
    if _components(edges, weights >= _LIGHT, n).max() == _components(edges, weights >= 0, n).max():
        return solved_resistances(edges, n, starts, ends, tol, risk, rng)

    # No solve spans these weights. But a pair that is strongly connected hardly feels the lightest
    # edges, and to the other pairs the heaviest edges are as good as short circuits.
    numbers = _components(edges, weights >= _STRONG, n)
    near = numbers[starts] == numbers[ends]
    found, errors, rest = np.empty(len(starts)), np.empty(len(starts)), (0.99 * tol, risk, rng)
    if near.any():
        found[near] = _resistances(
            select(edges, weights >= _LIGHT), n, starts[near], ends[near], *rest
        )
        errors[near] = found[near] * edges.weights[weights < _LIGHT].sum()
    if (far := ~near).any():
        groups = _components(edges, weights >= _HEAVY, n)
        size = int(groups.max()) + 1
        found[far] = _resistances(
            contracted(edges, groups, size), size, groups[starts[far]], groups[ends[far]], *rest
        )
        shorted = select(edges, weights >= _HEAVY)
        errors[far] = (
            1 / shorted.weights[spanning_forest(shorted, n, shorted.weights)]
        ).sum() / found[far]
    if errors.max() > 0.005 * tol:  # These bound the relative change in each resistance.
        raise rounding_error(edges)
    return found


def _components(edges: EdgeList, chosen: Mask, n: int) -> Integers:
    return component_numbers(edges.starts[chosen], edges.ends[chosen], n)
