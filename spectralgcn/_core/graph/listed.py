"""A caller's list of edges, with each weight matched to its edge."""

from collections.abc import Hashable, Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from spectralgcn._core.graph.edges import Edges, number_nodes
from spectralgcn._core.graph.foreign import host_weights
from spectralgcn._signals.containers import axes_of, is_mapping, is_table, plain_array, unpack
from spectralgcn._signals.matching import match_axes, shares_labels


def listed_edges(
    edges: Any, weights: Any, nodes: Iterable[Hashable] | None, *, are_arcs: bool
) -> Edges:
    """The arguments of `from_edges`. Weights may be labelled by the pairs, or as their table is."""
    if weights is None and _holds_weights(edges):
        edges, weights = list(edges.keys()), edges
    ends, labels = number_nodes(edges, nodes)
    if weights is None:
        return Edges(ends, None, labels)
    contents = unpack(weights, "weights")
    keys = contents.labels(0)
    wanted = None if is_mapping(edges) else (*axes_of(edges), None)[0]
    if not shares_labels(keys, wanted) and keys is not None and _are_pairs(keys):
        pairs = [(labels[source], labels[target]) for source, target in ends.tolist()]
        wanted = pairs if are_arcs else _oriented_like(pairs, set(keys))
    values = match_axes(contents, [wanted], "weights", "edge")
    return Edges(ends, plain_array(host_weights(values, "weights"), "weights"), labels)


def _holds_weights(edges: Any) -> bool:
    """Whether it maps pairs to numbers. NetworkX's G.edges maps them to attributes instead."""
    if is_table(edges):
        return edges.ndim == 1 and _are_pairs(edges.index)
    return is_mapping(edges) and any(isinstance(x, Real | np.bool_) for x in edges.values())


def _are_pairs(keys: Sequence[Hashable]) -> bool:
    return len(keys) > 0 and isinstance(keys[0], tuple) and len(keys[0]) == 2


def _oriented_like(pairs: list[tuple[Hashable, Hashable]], keys: set[Hashable]) -> list[Any]:
    """Undirected pairs, each in the direction in which it is a key."""
    return [pair[::-1] if pair not in keys and pair[::-1] in keys else pair for pair in pairs]
