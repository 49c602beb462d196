"""Merging neighbours into groups, a pass at a time, so that smooth signals change little."""

from typing import NamedTuple

import numpy as np

from spectralgcn._base.arrays import Floats, Integers, cache_blocks
from spectralgcn._numerics.edge_form import EdgeList
from spectralgcn.reduction._edges import contracted, larger_colour, mean_matrix

_ROUGH_SHARE = 0.1
"""The weight of all the rougher modes in a typical edge's cost, beside that of the given ones."""
_JITTER = 1e-3
_PATIENCE = 2


class Level(NamedTuple):
    """A graph whose nodes are groups of the original nodes."""

    edges: EdgeList
    sizes: Floats
    """The number of original nodes in each group."""
    modes: Floats
    """The mean over each group of some smooth signals, which the merging is to preserve."""


def merge_pass(level: Level, at_most: int, rng: np.random.Generator) -> tuple[Level, Integers]:
    """Merge up to `at_most` nodes into neighbours. Return the new level, and the nodes' groups."""
    n = len(level.sizes)
    nodes, partners, costs = _cheapest_edges(level.edges, _costs(level, rng), n)
    # Each node's cheapest edge belongs to one forest. If only the nodes of one colour move, every
    # node moves to one that stays, so that no chain of merges can make a long, thin group.
    may_move = larger_colour(nodes, partners, n)[nodes]
    # A far dearer merge waits for a later pass, in which cheaper ones may take its place.
    dearest = _PATIENCE * np.sort(costs)[:at_most][-1]
    moves = np.flatnonzero(may_move & (costs <= dearest))
    moves = moves[np.argsort(costs[moves], kind="stable")[:at_most]]
    stays = np.ones(n, bool)
    stays[nodes[moves]] = False
    groups = np.cumsum(stays, dtype=np.int32) - 1
    groups[nodes[moves]] = groups[partners[moves]]

    sizes = np.bincount(groups, level.sizes).astype(np.float64)
    modes = mean_matrix(groups, level.sizes) @ level.modes
    return Level(contracted(level.edges, groups, len(sizes)), sizes, modes), groups


def _costs(level: Level, rng: np.random.Generator) -> Floats:
    """How much merging the ends of each edge adds to the modes' squared error (Ward, 1963)."""
    starts, ends, weights = level.edges
    distances = np.empty(len(starts))
    for block in cache_blocks(0, len(starts)):
        differences = level.modes[starts[block]] - level.modes[ends[block]]
        distances[block] = np.einsum("ij,ij->i", differences, differences)
    # A rough signal differs most across a light edge. So the edge's resistance stands in for the
    # modes that are left out, which keeps the groups compact.
    energies = distances * weights
    typical = max(np.median(energies), 1e-6 * energies.mean()) or 1.0
    distances += _ROUGH_SHARE * typical / weights
    costs = distances / (1 / level.sizes[starts] + 1 / level.sizes[ends])
    # Otherwise rounding would decide between the equal costs of a regular graph.
    return costs * (1 + _JITTER * rng.random(len(costs)))


def _cheapest_edges(edges: EdgeList, costs: Floats, n: int) -> tuple[Integers, Integers, Floats]:
    """The nodes that have an edge, and the other end and the cost of the cheapest one."""
    least = np.full(n, np.inf)
    chosen = np.full(n, -1)
    for side in edges[:2]:
        np.minimum.at(least, side, costs)
    for side in edges[:2]:  # Ties go the same way at every node, so the choices form no cycle.
        tied = np.flatnonzero(costs == least[side])
        np.maximum.at(chosen, side[tied], tied)
    nodes = np.flatnonzero(chosen >= 0)
    starts, ends = edges.starts[chosen[nodes]], edges.ends[chosen[nodes]]
    return nodes, np.where(starts == nodes, ends, starts), least[nodes]
