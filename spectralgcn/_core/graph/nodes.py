"""The arguments `nodes=` and `coords=`."""

from collections.abc import Hashable, Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from spectralgcn._base.arrays import Floats, Rows
from spectralgcn._base.errors import warn
from spectralgcn._signals import host_values
from spectralgcn._signals.containers import axes_of, is_mapping
from spectralgcn._signals.matching import rows_of, shares_labels
from spectralgcn._signals.selection import as_labels

Labels = Sequence[Hashable]


def matched_nodes(own: Labels | None, nodes: Any, n: int) -> tuple[Labels, Rows | None]:
    """The labels of n rows, and the rows in their new order if `nodes` asks for one.

    `own` are the labels that the rows came with. Listing them again reorders the rows, a Series or
    dict from them gives each its new name, and other labels rename the rows by position.
    """
    labels = _one_label_per_row(own if nodes is None else nodes, n)
    if nodes is None or own is None:
        return labels, None
    if (names := _new_names(own, nodes)) is not None:
        keys = axes_of(nodes)[0]
        return as_labels([names[row] for row in rows_of(keys, own, "nodes")]), None
    if _moved_label(own, labels) is None:
        return labels, None
    return labels, rows_of(list(own), labels, "The matrix, which nodes= reorders,")


def renamed_nodes(own: Labels | None, nodes: Any, n: int) -> Labels:
    """The labels of n rows by position, with a warning where `matched_nodes` would differ."""
    labels = _one_label_per_row(own if nodes is None else nodes, n)
    if nodes is None or own is None:
        return labels
    names = _new_names(own, nodes)
    if names is not None and (is_mapping(nodes) or list(axes_of(nodes)[0]) != list(own)):
        taken = "its keys" if is_mapping(nodes) else "its values"
        warn(
            f"nodes= is not looked up by label: {taken} name the rows in their order, so "
            f"{own[0]!r} becomes {labels[0]!r}. To rename each node by its label, make the graph "
            "without nodes=, and then Graph(graph, nodes=[names[node] for node in graph.nodes])."
        )
    elif (row := _moved_label(own, labels)) is not None:
        warn(
            f"nodes= renames the rows by position, so the node {own[row]!r} becomes "
            f"{labels[row]!r} and its edges change hands. To put the same nodes in another order, "
            "use Graph(graph).subgraph(nodes). To rename them, pass the graph's .adjacency."
        )
    return labels


def checked_coords(coords: Any, nodes: Labels) -> Floats | None:
    if coords is None:
        return None
    n = len(nodes)
    # The layout of a larger graph serves any part of it.
    positions = np.array(host_values(coords, nodes, "coords", extra=is_mapping(coords)), float)
    if positions.ndim != 2 or len(positions) != n:
        raise ValueError(f"coords must have shape ({n}, d), a row per node, got {positions.shape}.")
    if not np.isfinite(positions).all():
        row = np.argwhere(~np.isfinite(positions))[0, 0]
        raise ValueError(f"coords[{row}] is {positions[row]}; give every node a finite position.")
    return positions


def _one_label_per_row(nodes: Iterable[Hashable] | None, n: int) -> Labels:
    labels = range(n) if nodes is None else as_labels(nodes)
    if len(labels) != n:
        raise ValueError(f"nodes must hold one label for each of {n:,} rows, got {len(labels):,}.")
    return labels


def _new_names(own: Labels, nodes: Any) -> Labels | None:
    """The values of a Series, DataArray or dict that maps the rows' own labels to new names."""
    keys = (*axes_of(nodes), None)[0]
    if not shares_labels(keys, own):
        return None
    if isinstance(own[0], Integral) and set(keys) != set(own):  # As in a table that lost rows.
        return None
    if not is_mapping(nodes):
        names = as_labels(nodes)
        # A sorted column of the labels themselves is a list of them, whatever its index.
        return None if set(names) == set(own) else names
    names = list(nodes.values())
    # These are not names: NetworkX's G.nodes maps to attributes, and many dicts to positions.
    are_names = all(isinstance(name, Hashable) for name in names) and len(set(names)) == len(names)
    return names if are_names and names != list(range(len(names))) else None


def _moved_label(own: Labels, labels: Labels) -> int | None:
    """The first row whose label is given to another row. Counting from 1 instead of 0 is none."""
    if own == labels:
        return None
    given = set(labels)
    is_permutation = given == set(own)
    moved = (
        row
        for row, (old, new) in enumerate(zip(own, labels, strict=True))
        if old in given and old != new and (is_permutation or not isinstance(old, Integral))
    )
    return next(moved, None)
