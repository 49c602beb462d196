"""One level of a pyramid: which half of the nodes to keep, and a sparse graph on them."""

import numpy as np

from spectralgcn._base.arrays import Floats, Mask
from spectralgcn._numerics.edge_form import EdgeList
from spectralgcn.reduction._edges import (
    component_numbers,
    contracted,
    joined,
    larger_colour,
    node_sums,
    select,
)
from spectralgcn.reduction._sampling import spanning_forest, thinned

_FLIP_ROUNDS = 40
_LEAST_TIE = 1 / 3
"""A removed node has at least this share of its degree on edges to kept nodes."""
_SAMPLES = 4


def kept_half(edges: EdgeList, n: int, rng: np.random.Generator) -> Mask:
    """Half of each component, chosen so that the edges between the two halves weigh much.

    On a bipartite graph these are its two sides, as far as their sizes allow.
    """
    jittered = edges.weights * (1 + 1e-3 * rng.random(len(edges.weights)))
    forest = select(edges, spanning_forest(edges, n, jittered))
    removed = larger_colour(forest.starts, forest.ends, n)
    degrees = node_sums(edges, edges.weights, n)

    def ties_across(side: Mask) -> Floats:
        crossing = edges.weights * (side[edges.starts] != side[edges.ends])
        return node_sums(edges, crossing, n) / np.where(degrees > 0, degrees, 1.0)

    # A node with more weight on its own side changes sides. Only some do at once, or neighbours
    # would swap for ever.
    for _ in range(_FLIP_ROUNDS):
        is_misplaced = (ties_across(removed) < 0.499) & (degrees > 0)
        if not is_misplaced.any():
            break
        removed ^= is_misplaced & (rng.random(n) < 0.4)

    # Remove the smaller side of a component if it is half, rounded down. Otherwise remove that
    # many nodes of the larger side, the best tied ones first.
    numbers = component_numbers(edges.starts, edges.ends, n)
    sizes = np.bincount(numbers)
    counts, halves = np.bincount(numbers, removed), sizes // 2
    removed ^= ((counts < halves) | ((counts > halves) & (sizes - counts == halves)))[numbers]
    ties = ties_across(removed) * removed
    order = np.lexsort((-ties - 1e-3 * rng.random(n), numbers))
    ranks = np.argsort(order) - (np.cumsum(sizes) - sizes)[numbers]
    return (ties < _LEAST_TIE) | (ranks >= halves[numbers])


def sparse_kron(
    edges: EdgeList, kept: Mask, mean_degree: float, rng: np.random.Generator
) -> EdgeList:
    """Nearly the Kron reduction to the kept nodes, which are numbered anew, but sparse."""
    n, n_kept = len(kept), int(kept.sum())
    edges = thinned(edges, n, 2 * mean_degree * n, rng)  # A dense graph would need many rounds.
    samples = joined([_sampled_kron(edges, ~kept, rng) for _ in range(_SAMPLES)])
    mean = samples._replace(weights=samples.weights / _SAMPLES)
    reduced = contracted(mean, np.cumsum(kept, dtype=np.int32) - 1, n_kept)
    return thinned(reduced, n_kept, mean_degree * n_kept / 2, rng)


def _sampled_kron(edges: EdgeList, removed: Mask, rng: np.random.Generator) -> EdgeList:
    """A graph with no more edges than this one, whose expected value is the Kron reduction."""
    n, finished = len(removed), []
    while True:
        is_touched = removed[edges.starts] | removed[edges.ends]
        finished.append(select(edges, ~is_touched))
        if not is_touched.any():
            return joined(finished)
        edges = contracted(select(edges, is_touched), np.arange(n, dtype=np.int32), n)
        # In each round go the nodes that have fewer edges than all their removed neighbours.
        starts, ends, weights = edges
        ranks = np.where(removed, node_sums(edges, np.ones(len(starts)), n) + rng.random(n), np.inf)
        goes = removed.copy()
        goes[np.where(ranks[starts] > ranks[ends], starts, ends)] = False
        in_star = goes[starts] | goes[ends]
        centres, leaves = np.where(goes[starts], [starts, ends], [ends, starts])
        stars = select(EdgeList(centres, leaves, weights), in_star)
        edges = joined([select(edges, ~in_star), _trees_for_stars(stars, rng)])


def _trees_for_stars(stars: EdgeList, rng: np.random.Generator) -> EdgeList:
    """Replace each star by a random tree on its leaves (Gao, Kyng and Spielman, 2023).

    Removing the centre would join leaves i and j by w_i·w_j/Σw. Here each leaf sends all that it
    owes to the heavier leaves to just one of them, which is drawn by weight.
    """
    centres, leaves, weights = select(stars, np.lexsort((stars.weights, stars.starts)))
    cumulative = np.cumsum(weights / np.bincount(centres, weights)[centres])
    lasts = np.searchsorted(centres, centres, side="right") - 1
    senders = np.flatnonzero(lasts > np.arange(len(lasts)))
    heavier = cumulative[lasts[senders]] - cumulative[senders]
    drawn = np.searchsorted(cumulative, cumulative[senders] + heavier * rng.random(len(senders)))
    receivers = drawn.clip(senders + 1, lasts[senders])
    return EdgeList(leaves[senders], leaves[receivers], weights[senders] * heavier)
