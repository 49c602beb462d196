"""Writing an edge list whose rows bring the nodes up in their own order, where that can be."""

from typing import Any

import numpy as np

from spectralgcn._core.graph import DiGraph, Graph
from spectralgcn.io._cells import as_cell, compact
from spectralgcn.io._listing import listed_entries


def keeps_node_order(graph: Graph | DiGraph) -> bool:
    """Whether the reader's order of the nodes that have edges is the graph's."""
    used, first = np.unique(listed_entries(graph)[0].ravel(), return_index=True)
    if not any(isinstance(node, str) for node in graph.nodes):
        labels: Any = compact([graph.nodes[position] for position in used])
        return all(isinstance(x, int | np.integer) for x in labels) and list(labels) == sorted(
            labels
        )
    return bool((np.diff(first) > 0).all())


def write_edge_list(graph: Graph | DiGraph, separator: str) -> bytes:
    ends, weights = listed_entries(graph)
    labels = np.array([as_cell(node, separator) for node in graph.nodes], dtype=object)
    names, columns = ["source", "target"], [labels[ends[:, 0]], labels[ends[:, 1]]]
    fields: list[Any] = [column.tolist() for column in columns]
    if (weights != 1).any():
        names.append("weight")
        fields.append(map(repr, weights.tolist()))
    # Outside CSV the names are a comment, which is what other readers of edge lists expect.
    commented = separator == " " and isinstance(graph.nodes[0], int | np.integer)
    lines = map(separator.join, zip(*fields, strict=True))
    return "\n".join(["# " * commented + separator.join(names), *lines, ""]).encode()
