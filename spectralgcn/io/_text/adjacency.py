"""An adjacency matrix as a text table, with labels on both sides, on top only, or with none."""

import re

import numpy as np

from spectralgcn._core.graph import DiGraph, Graph
from spectralgcn._core.graph.foreign import Parts
from spectralgcn.io._cells import (
    SUMMARY,
    NodeFinder,
    are_positions,
    as_cell,
    as_integer,
    compact,
    first_repeat,
    is_number,
    is_value,
    shorten,
    typed,
)
from spectralgcn.io._files import note
from spectralgcn.io._text.dialect import Dialect, TextOptions, rows, with_corner
from spectralgcn.io._text.edge_columns import names_ends
from spectralgcn.io._text.table import Table

MAX_WRITTEN_NODES = 10_000


def is_adjacency(dialect: Dialect) -> bool:
    dialect = with_corner(dialect, _sides_agree)
    first, *below = (row.cells for row in dialect.sample)
    if not below or (first[0] and names_ends(first)):
        return False
    if not all(map(is_number, first)):
        top = {_r_name(cell).casefold() for cell in first[1:] if cell}
        both = top & {_r_name(cells[0]).casefold() for cells in below}
        numeric = 2 * sum(map(is_value, below[-1][1:])) >= len(below[-1]) - 1
        if numeric and 2 * len(both) > len(below) and (len(both) > 1 or not first[0]):
            return True
        is_no_list = len(top) > 3 or not is_value(below[0][0])  # Edges have numbered rows.
        if numeric and is_no_list and not first[0] and _are_default_names(first[1:]):
            return _count_rows(dialect, len(first) + 1) == len(first)
    n = len(first)
    if n < 3 or any(len(cells) != n or not is_value(cells[0]) for cells in below):
        return False
    n_rows = _count_rows(dialect, n + 2)
    if n_rows not in (n, n + 1) or n > 4:
        return n_rows == n or (n_rows == n + 1 and _may_be_names(first))
    square = np.array([first, *below][-n:])
    hollow = all(not cell.strip("0.,eE+-–") for cell in square.diagonal())
    if not (hollow or (square == square.T).all()) or (n_rows > n and not _may_be_names(first)):
        return False
    if n == 3:
        raise ValueError(
            'Three rows of three numbers could be a matrix or three edges. Pass format="adjacency" '
            'or format="edges".'
        )
    return True


def _may_be_names(cells: list[str]) -> bool:
    return first_repeat(cells) is None and (not is_number(cells[0]) or all(map(str.isdigit, cells)))


def _sides_agree(dialect: Dialect) -> bool:
    top, *below = (row.cells for row in dialect.sample)
    return [cells[0] for cells in below] == top[1 : len(below) + 1]


def _r_name(label: str) -> str:
    """What R makes of a column's name when it reads a table: X101 of 101, Old.Town of Old Town."""
    return re.sub(r"[^\w.]", ".", label if re.match(r"[^\W\d_]|\.(?!\d)", label) else "X" + label)


def _are_default_names(names: list[str]) -> bool:
    """Whether columns are called V1, V2, … or X1, X2, … by R, or 0, 1, … by pandas."""
    return are_positions(names) or are_positions([re.sub("^[VXvx]", "", name) for name in names], 1)


def _has_labels(dialect: Dialect) -> bool:
    """Whether the first row and column of a square table are labels."""
    (line, (corner, *top)), *below = dialect.sample
    inner = [cells[1:] for _, cells in below]
    is_diagonal = is_number(corner) or (corner != "" and inner[:1] and inner[0][:1] == [corner])
    if first_repeat(top) is not None or not is_diagonal or not all(map(is_value, top)):
        return first_repeat(top) is None
    ids = [number for cell in top if (number := as_integer(cell)) is not None]
    if len(ids) < max(len(top), 3) or not _sides_agree(dialect):
        return False
    # Any symmetric matrix starts alike on both sides, but its weights seldom look like ids.
    weights = [float(cell) for row in inner for cell in row if re.fullmatch(r"\d+(\.\d*)?", cell)]
    is_sparse = weights.count(0) > len(inner) and ids == sorted(ids)
    if is_sparse or are_positions([*map(str, ids)], ids[0]) or min(ids) > max(weights, default=0):
        raise ValueError(
            f"Line {line + 1} and the first column, {shorten(top)}, could be labels or weights. "
            "Pass header=True if they are labels, or else header=False."
        )
    return False


def _row_of_each_column(top: list[str], labels: list[str]) -> list[int]:
    for side, names in (labels, top), ([*map(_r_name, labels)], [*map(_r_name, top)]):
        if first_repeat(side) is None:
            finder = NodeFinder(side)
            found = [finder.find(name) for name in names]
            if sorted(found) == list(range(len(top))):
                return found
    # Rows that are numbered in another order might not be in the order of the columns.
    if _are_default_names(top) and (are_positions(labels, 1) or not all(map(is_number, labels))):
        return list(range(len(top)))
    stranger = next(name for name in top if name not in labels)
    raise ValueError(f"The column {stranger!r} has no row. Label both sides alike.")


def read_adjacency_table(dialect: Dialect, options: TextOptions) -> Parts:
    dialect = with_corner(dialect, _sides_agree)
    first = dialect.sample[0].cells
    width = max(len(row.cells) for row in dialect.sample)
    n_rows = _count_rows(dialect, width + 2)
    header = options.header
    if header is None:
        header = n_rows > width or _has_labels(dialect)
    beside = header and (
        n_rows == width or not first[0] or not is_value(dialect.sample[-1].cells[0])
    )
    table = Table(dialect, header, [0] if beside else [], options.decimal)
    if len(table) != width - beside:
        raise ValueError(
            f"An adjacency matrix is square, but this one is {len(table):,} × {width - beside:,}. "
            'Remove totals and notes, or pass format="edges" for an edge list.'
        )
    remedy = "Correct it; an empty cell or 0 means no edge."
    matrix = np.column_stack([table.numbers(c, remedy) for c in range(beside, width)])
    matrix[np.isnan(matrix)] = 0
    if not header:
        return Parts(matrix)
    top = table.names[beside:width]
    labels = table.texts(0) if beside else top
    if "" in labels:
        raise ValueError("A row or a column has no label. Label them all, or pass header=False.")
    if (repeated := first_repeat(labels) or first_repeat(top)) is not None:
        raise ValueError(f"The label {repeated!r} occurs twice. Give each node its own.")
    if SUMMARY.fullmatch(labels[-1]):
        note(f"{labels[-1]!r} is read as a node. Remove its row and column if they are totals.")
    return Parts(matrix[:, np.argsort(_row_of_each_column(top, labels))], compact(typed(labels)))


def _count_rows(dialect: Dialect, at_most: int) -> int:
    """The number of rows that are not empty, without reading a long edge list to its end."""
    count = 0
    for row in rows(dialect.data, dialect.separator, dialect.sample[0].line):
        count += any(row.cells)
        if count == at_most:
            break
    return count


def write_adjacency_table(graph: Graph | DiGraph, separator: str) -> bytes:
    if graph.n_nodes > MAX_WRITTEN_NODES:
        raise ValueError(
            f"A table of all pairs is written for at most {MAX_WRITTEN_NODES:,} nodes, "
            f"got {graph.n_nodes:,}. Use .npz."
        )
    labels = [as_cell(node, separator) for node in graph.nodes]
    adjacency = graph.adjacency
    lines = [separator.join(['""' if separator == " " else "", *labels])]
    for row, label in enumerate(labels):
        cells = np.full(len(labels), "0", dtype=object)
        entries = slice(*adjacency.indptr[row : row + 2])
        cells[adjacency.indices[entries]] = list(map(repr, adjacency.data[entries].tolist()))
        lines.append(separator.join([label, *cells.tolist()]))
    return "\n".join([*lines, ""]).encode()
