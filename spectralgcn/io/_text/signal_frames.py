"""A table of signals matched to the nodes, as a DataFrame that remembers its layout, and back."""

import json
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._base.arrays import Rows
from spectralgcn._signals.containers import is_table
from spectralgcn._signals.matching import as_index
from spectralgcn.io._cells import NodeFinder, as_cell, shorten, typed
from spectralgcn.io._text.signal_table import Content
from spectralgcn.io._text.table import import_pandas

# The key in DataFrame.attrs. Its value is one JSON string, since pandas deep-copies, compares and
# serializes attrs at every turn.
_LAYOUT = "spectralgcn.layout"


def as_frame(
    content: Content,
    positions: Rows,
    nodes: Sequence[Hashable],
    separator: str,
    match: str,
) -> Any:
    pandas = import_pandas()
    found = positions >= 0
    values = np.full((len(nodes), len(content.names)), np.nan)
    values[positions[found]] = content.values[found]
    frame = pandas.DataFrame(values, as_index(nodes), pandas.Index(content.names), copy=False)
    if content.titles:
        named = frame.index if content.nodes_in == "rows" else frame.columns
        named.names = [title or None for title in content.titles]
    order = np.r_[positions[found], np.setdiff1d(np.arange(len(nodes)), positions)]
    layout = {
        "n_nodes": len(nodes),
        "nodes_in": content.nodes_in,
        "titles": content.titles,
        "header": content.header,
        "separator": separator,
        "decimal": content.decimal,
        "order": None if (np.diff(order) > 0).all() else order.tolist(),
        "labels": content.labels if match == "position" else None,
    }
    frame.attrs[_LAYOUT] = json.dumps(layout)
    return frame


def table_text(
    values: NDArray[Any], signals: Any, nodes: Sequence[Hashable], nodes_in: str | None, mark: str
) -> str:
    if values.dtype.kind == "c" or values.ndim > 2 or not values.size:
        raise ValueError(
            f"A table holds one or more real signals of shape (n,) or (n, k), got {values.dtype} "
            f"of shape {values.shape}. Write .npy instead."
        )
    NodeFinder(nodes)  # Refuses labels that would be spelled alike.
    if not isinstance(nodes, range) and not all(str(node).strip() for node in nodes):
        raise ValueError("A table cannot hold a blank label. Relabel that node, or write .npy.")
    layout = _layout(signals, len(nodes), nodes_in)
    mark = ";" if mark == "," and layout.get("separator") == ";" else mark
    order = layout.get("order") or range(len(nodes))
    labels = [(layout.get("labels") or nodes)[position] for position in order]
    block = values.reshape(len(nodes), -1)[order].astype(np.float64)
    names, name_titles = _signal_names(signals, block.shape[1])
    titles = layout.get("titles")
    if layout["nodes_in"] == "columns":
        if titles == [] and len(name_titles) == 1:  # The file had no column for the names.
            names = [()] * len(names)
        elif titles is None or len(titles) != len(name_titles):
            titles = name_titles
        top, side, block = [*titles, *labels], names, block.T
    else:
        if titles is None:
            titles = [(signals.index.name if is_table(signals) else None) or "node"]
        top = [*titles, *("_".join(map(str, name)) for name in names)]
        side = [(label,) if titles else () for label in labels]
    lines = [mark.join(as_cell(cell, mark) for cell in top)] if layout.get("header", True) else []
    point = layout.get("decimal", ".") if mark != "," else "."
    for row, numbers in zip(side, block.tolist(), strict=True):
        text = mark.join(map(repr, numbers)).replace(".", point)
        # A row of nothing but empty cells would be taken for a blank line.
        text = text.replace("nan", "") if row else text
        lines.append(mark.join([*(as_cell(cell, mark) for cell in row), text]))
    return "\n".join([*lines, ""])


def _layout(signals: Any, n: int, nodes_in: str | None) -> dict[str, Any]:
    """The layout that the signals were read in, as far as it still applies."""
    found = json.loads(signals.attrs.get(_LAYOUT, "{}")) if is_table(signals) else {}
    if found.get("n_nodes") != n:
        return {"nodes_in": nodes_in or "rows"}
    if nodes_in not in (None, found["nodes_in"]):
        del found["titles"], found["header"]
        found["nodes_in"] = nodes_in
    return found


def _signal_names(signals: Any, count: int) -> tuple[list[tuple[Any, ...]], list[str]]:
    """The name of each signal, in one or more parts, and the heading of each part."""
    if not is_table(signals) or signals.ndim == 1:
        name = signals.name if is_table(signals) and signals.name is not None else "value"
        return [(name,)] if count == 1 else [(f"value_{k}",) for k in range(count)], ["signal"]
    columns = signals.columns
    names = list(columns) if columns.nlevels > 1 else [(name,) for name in columns]
    return names, [title or "signal" for title in columns.names]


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
