"""Drawing edges at random by their importance, with new weights that make up for the rest."""

from collections.abc import Iterator

import numpy as np

from spectralgcn._base.arrays import Floats, Integers, Mask
from spectralgcn._numerics.edge_form import EdgeList
from spectralgcn.reduction._circuit import Circuit, heavy_components, squared_drops
from spectralgcn.reduction._edges import node_sums, one_way, select

N_PROJECTIONS = 32
"""They give each resistance to about a quarter, which is enough to sample by."""
_BALANCING_STEPS = 8


def tame_parts(edges: EdgeList, n: int) -> Iterator[tuple[Integers, EdgeList, int]]:
    """Split the edges into graphs that are each held together by weights of a modest range.

    Most graphs are one part. Each comes as its edges' positions, those edges on renumbered nodes,
    and its number of nodes. The Laplacians add up, so what holds for each part holds for the whole.
    """
    left = np.arange(len(edges.weights))
    while len(left):
        rest = select(edges, left)
        numbers = heavy_components(rest, n)
        is_inside = numbers[rest.starts] == numbers[rest.ends]
        starts, ends, weights = select(rest, is_inside)
        is_used = np.bincount(np.r_[starts, ends], minlength=n) > 0
        rows = np.cumsum(is_used, dtype=np.int32) - 1
        part = EdgeList(rows[starts], rows[ends], weights / weights.max())
        yield left[is_inside], part, int(is_used.sum())
        left = left[~is_inside]


def leverages(circuit: Circuit, rng: np.random.Generator) -> Floats:
    """Roughly each edge's weight times its effective resistance. It is 1 for a bridge."""
    starts, ends, weights = circuit.edges
    total = np.zeros(len(weights))
    for flows in circuit.noise(N_PROJECTIONS, rng):
        total += squared_drops(circuit.potentials(circuit.gradient.T @ flows, 1e-6), starts, ends)
    return (weights * total / N_PROJECTIONS).clip(least_leverages(circuit.edges, circuit.n), 1)


def least_leverages(edges: EdgeList, n: int) -> Floats:
    """A lower bound: the resistance of an edge is at least that of all edges at one of its ends."""
    degrees = node_sums(edges, edges.weights, n)
    return edges.weights / np.minimum(degrees[edges.starts], degrees[edges.ends])


def sampled_factors(edges: EdgeList, n: int, chances: Floats, rng: np.random.Generator) -> Floats:
    """What each weight is multiplied by: 0, or about 1/chance. A chance of 1 keeps it as it is."""
    is_open = chances < 1
    factors = np.where(is_open, 0.0, 1.0)
    drawn = np.flatnonzero(is_open & (rng.random(len(chances)) < chances))
    # Most of the error of a sample is in the degrees, so scale the drawn edges to restore them.
    wanted, sample = node_sums(edges, edges.weights * is_open, n), select(edges, drawn)
    gains = np.ones(len(drawn))
    for _ in range(_BALANCING_STEPS):
        degrees = node_sums(sample, sample.weights * gains / chances[drawn], n)
        ratios = np.sqrt(wanted / np.where(degrees > 0, degrees, 1.0))
        gains = (gains * ratios[sample.starts] * ratios[sample.ends]).clip(0.5, 2)
    factors[drawn] = gains / chances[drawn]
    return factors


def spanning_forest(edges: EdgeList, n: int, priorities: Floats) -> Mask:
    """Marks the edges of the spanning forest that has the highest priorities."""
    from scipy.sparse.csgraph import minimum_spanning_tree  # Slow to import.

    # With its rank as its length, an edge of the forest can be recognized by that.
    order = np.argsort(-priorities, kind="stable")
    ranked = select(edges, order)._replace(weights=np.arange(1.0, len(order) + 1))
    is_in_forest = np.zeros(len(order), bool)
    is_in_forest[order[minimum_spanning_tree(one_way(ranked, n)).data.astype(np.intp) - 1]] = True
    return is_in_forest


def scaled(edges: EdgeList, factors: Floats) -> EdgeList:
    return select(edges._replace(weights=edges.weights * factors), factors > 0)


def thinned(edges: EdgeList, n: int, n_edges: float, rng: np.random.Generator) -> EdgeList:
    """A sample of about `n_edges` edges, at least 2n, with the same connected components."""
    if len(edges.weights) <= n_edges:
        return edges
    scores = np.empty(len(edges.weights))
    for positions, part, size in tame_parts(edges, n):
        scores[positions] = leverages(Circuit(part, size, N_PROJECTIONS), rng)
    is_needed = spanning_forest(edges, n, edges.weights * (1 + 1e-3 * rng.random(len(scores))))
    rate = n_edges / scores.sum()
    for _ in range(10):  # A chance cannot pass 1, so look for the rate that gives the right total.
        chances = np.where(is_needed, 1.0, np.minimum(rate * scores, 1))
        rate *= n_edges / chances.sum()
    return scaled(edges, sampled_factors(edges, n, chances, rng))
