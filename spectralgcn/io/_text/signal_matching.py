"""Which node each row or column of a table of signals belongs to."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from spectralgcn._base.arrays import Rows
from spectralgcn.io._cells import NodeFinder, shorten, typed
from spectralgcn.io._text.signal_table import Content


def node_positions(content: Content, nodes: Sequence[Hashable], match: str) -> Rows:
    """The node that each of the file's rows or columns belongs to, or −1."""
    n, what = len(nodes), content.nodes_in.removesuffix("s")
    if content.labels is None or match == "position":
        if len(content.values) != n:
            raise ValueError(
                f"It has {len(content.values):,} {what}s of values for {n:,} nodes, and is matched "
                "by position. Check header=, nodes_in= and node_column=."
            )
        if match != "position" and not _count_up(nodes):
            raise ValueError(
                f"It has no labels to match with the nodes {list(nodes[:3])}, …. Name their column "
                'with node_column=, or pass match="position" if it follows the graph\'s order.'
            )
        return np.arange(n)
    finder = NodeFinder(nodes)
    positions = np.array([finder.find(label) for label in content.labels])
    counts = np.bincount(positions[positions >= 0], minlength=n)
    if counts.max() > 1:
        raise ValueError(
            f"It has several {what}s for the node {nodes[int(counts.argmax())]!r}. Keep one a "
            "node, with the signals side by side."
        )
    # Counted from 1 in the one and from 0 in the other, every node would get its neighbour's value.
    shifted = not counts.all() and _count_up(nodes) and _count_up(sorted(typed(content.labels)))
    shifted &= len(content.labels) == n
    if not shifted and not counts.all() and _count_up(nodes):
        _check_counted_alike(typed(content.labels), nodes)
    if shifted or not counts.any():
        elsewhere = ", or pass node_column=" if content.nodes_in == "rows" else ""
        raise ValueError(
            f"Its {what}s are labelled {shorten(content.labels[:3])[:-1]}, …] but the nodes are "
            f'{str(list(nodes[:3]))[:-1]}, …]. Pass match="position" if they are in the order of '
            f"the graph, or give the graph these labels with nodes={elsewhere}."
        )
    if match == "label" and positions.min() < 0:
        raise ValueError(
            f"The {what} {content.labels[int(positions.argmin())]!r} is no node of the graph. "
            f'Correct or remove it, or pass match="partial" to leave such {what}s out.'
        )
    if match == "label" and not counts.all():
        raise ValueError(
            f"It has no {what} for the node {nodes[int(counts.argmin())]!r}. Add one, or pass "
            'match="partial" to read missing nodes as NaN.'
        )
    return positions


def _check_counted_alike(labels: list[Any], nodes: Sequence[Any]) -> None:
    """Refuse some of the nodes that are counted from 1 where the graph counts from 0, or back."""
    start, n = 1 - nodes[0], len(nodes)
    fits = all(isinstance(label, int) and start <= label < start + n for label in labels)
    if fits and (stranger := n * start) in labels:
        raise ValueError(
            f"It has the label {stranger}, so it seems to be counting from {start}, but the "
            f"graph's nodes are {nodes[0]} to {nodes[-1]}. Number both alike, as by giving the "
            f"graph nodes=range({start}, {start + n})."
        )


def _count_up(nodes: Sequence[Hashable]) -> bool:
    """Whether the labels are mere positions, from 0 or from 1."""
    return any(list(nodes) == list(range(start, start + len(nodes))) for start in (0, 1))
