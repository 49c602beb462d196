"""A table of signals: its values, their labels and their names."""

import re
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from spectralgcn._base.arrays import Floats
from spectralgcn.io._cells import SUMMARY, NodeFinder, is_number, is_value, is_word, shorten
from spectralgcn.io._files import note
from spectralgcn.io._text.dialect import Dialect, TextOptions, rows
from spectralgcn.io._text.edge_columns import find_column
from spectralgcn.io._text.parse import check_widths
from spectralgcn.io._text.separators import WHITESPACE
from spectralgcn.io._text.signal_layout import (
    NODE_NAMES,
    Request,
    columns_beside_nodes,
    find_node_column,
    has_header,
    orientation,
)
from spectralgcn.io._text.table import Table

_FIX_CELL = "Correct it, remove a row of units, or name it in gaps= if it marks a gap."
_UNITS = re.compile(r"|-|units?:?|[(\[].*", re.IGNORECASE)
_MAY_BE_SUM = re.compile(r"total|sum|gesamt|^$", re.IGNORECASE)


class Content(NamedTuple):
    """The values with the nodes first, in the file's order, and the words around them."""

    values: Floats
    labels: list[str] | None
    names: list[Any]
    """One for each signal. Tuples, where several columns name the rows of a wide table."""
    titles: list[str]
    """The headings of the columns that hold no values."""
    nodes_in: str
    header: bool
    decimal: str


def read_table(
    dialect: Dialect, options: TextOptions, nodes: Sequence[Hashable], request: Request
) -> Content:
    finder = NodeFinder(nodes)
    if options.header is not False:
        dialect = _without_units(dialect, finder)
    first, *below = (row.cells for row in dialect.sample)
    nodes_in = request.nodes_in or orientation(dialect, finder, len(nodes), request)
    header = options.header
    if header is None:
        header = has_header(dialect, finder, len(nodes), nodes_in)
    if header:
        check_widths(dialect.sample, len(first), dialect.separator)
        _check_no_name_is_spare(dialect)
    _check_decimal_commas(dialect, options)
    names, sample = (first, below) if header else ([], [first, *below])
    if nodes_in == "columns":
        beside = columns_beside_nodes(names, sample, finder, len(nodes), request.match)
        return _read_wide(Table(dialect, header, beside, options.decimal), beside, header, request)
    column = find_node_column(names, sample, finder, request)
    table = Table(dialect, header, [] if column is None else [column], options.decimal)
    content = _read_long(table, column, header, request)
    if column is None and len(table) < len(nodes):
        return content._replace(
            values=_with_empty_rows(content.values, dialect, header, len(nodes))
        )
    return content


def _without_units(dialect: Dialect, finder: NodeFinder) -> Dialect:
    """Leave out a second row such as ``,mm,m/s``, which has neither a label nor a number."""
    if len(dialect.sample) < 3:
        return dialect
    header, (_, cells), *below = dialect.sample
    rows_are_nodes = any(is_word(cell) and finder.find(cell) >= 0 for cell in below[0].cells)
    if not (rows_are_nodes or _UNITS.fullmatch(cells[0])):
        return dialect
    if all(map(is_value, cells[1:])) and (cells[0] or not rows_are_nodes):  # A row of gaps.
        return dialect
    if any(is_number(cell) or finder.find(cell) >= 0 for cell in cells):
        return dialect
    return dialect._replace(sample=[header, *below])


def _check_no_name_is_spare(dialect: Dialect) -> None:
    """Spaces leave no empty cells, so more names than cells are a title, or names with spaces."""
    (line, names), *below = dialect.sample
    if dialect.separator == WHITESPACE and below and all(len(c) < len(names) for _, c in below):
        raise ValueError(
            f"Line {line + 1}, {shorten(names)}, has more words than the rows have cells. Quote a "
            f"name that holds a space, or pass skip_rows={line + 1!r} if it is a title."
        )


def _check_decimal_commas(dialect: Dialect, options: TextOptions) -> None:
    """One name above rows such as ``12,5`` is a header of one column, or a title above two."""
    if options.separator or options.decimal or dialect.separator != "," or not dialect.titles:
        return
    if all(len(c) <= 2 and is_number(c[0]) and c[-1].isdigit() for _, c in dialect.sample):
        raise ValueError(
            f"Line {dialect.sample[0].line + 1}, {','.join(dialect.sample[0].cells)!r}, could be "
            'one number or two. Pass decimal="," or separator=",".'
        )


def _with_empty_rows(values: Floats, dialect: Dialect, header: bool, n: int) -> Floats:
    """Rows without labels: the empty ones are gaps, if that makes the count right."""
    start = dialect.sample[0].line + header
    n_lines = dialect.data.count(b"\n") + (not dialect.data.endswith(b"\n"))
    filled = [
        line - start for line, cells in rows(dialect.data, dialect.separator, start) if any(cells)
    ]
    if n_lines - start != n or len(filled) != len(values):
        return values
    spread = np.full((n, values.shape[1]), np.nan)
    spread[filled] = values
    return spread


def _read_long(table: Table, node_column: int | None, header: bool, request: Request) -> Content:
    if request.columns is None:
        others = [c for c in range(table.width) if c != node_column and not table.is_empty(c)]
        if header and node_column is not None and others[:1] == [0] and not table.names[0]:
            others = others[1:]  # A DataFrame's index.
        names_or_ids = [c for c in others if table.is_text(c, request.gaps) or _holds_ids(table, c)]
        columns = [column for column in others if column not in names_or_ids]
        if not columns:
            raise ValueError("It has no column of numbers beside the nodes. Check separator=.")
        if names_or_ids:
            skipped = shorten([table.names[column] or str(column) for column in names_or_ids])
            note(f"The columns {skipped} hold text or ids, and are left out. Choose with columns=.")
    else:
        names = table.names[: table.width]
        columns = [find_column("columns", name, names, table.width) for name in request.columns]
    values = np.column_stack([table.numbers(column, _FIX_CELL, request.gaps) for column in columns])
    labels = None if node_column is None else table.texts(node_column)
    titles = [] if node_column is None else [table.names[node_column]]
    signals = [table.names[column] for column in columns] if header else list(range(len(columns)))
    return Content(values, labels, signals, titles, "rows", header, table.decimal)


def _holds_ids(table: Table, column: int) -> bool:
    name = table.names[column]
    return bool(name and NODE_NAMES.fullmatch(name)) and table.integers([column]) is not None


def _read_wide(table: Table, beside: list[int], header: bool, request: Request) -> Content:
    columns = [c for c in range(table.width) if c not in beside and not table.is_empty(c)]
    if not columns:
        raise ValueError("It has no column of numbers. Check separator= and nodes_in=.")
    values = np.stack([table.numbers(column, _FIX_CELL, request.gaps) for column in columns])
    parts = [table.texts(column) for column in beside]
    names: list[Any] = parts[0] if len(parts) == 1 else list(zip(*parts, strict=True))
    names = names or table.row_numbers()
    if request.columns is not None:
        texts = parts[0] if parts else []
        chosen = [find_column("columns", name, texts, len(table)) for name in request.columns]
        values, names = values[:, chosen], [names[row] for row in chosen]
    labels = [table.names[column] for column in columns] if header else None
    titles = [table.names[column] for column in beside]
    return Content(values, labels, names, titles, "columns", header, table.decimal)


def note_totals(content: Content) -> None:
    """Note a row that is called a total, or a signal of a like name that sums those before it."""
    names = [str(name[0] if isinstance(name, tuple) else name) for name in content.names]
    is_wide = content.nodes_in == "columns"
    totals = [name for name in names if is_wide and SUMMARY.fullmatch(name)]
    suspects = [at for at, name in enumerate(names) if at > 1 and _MAY_BE_SUM.search(name)]
    for at in suspects[:1] + suspects[-1:]:
        sums = np.nansum(content.values[:, :at], axis=1)
        if sums.any() and np.allclose(content.values[:, at], sums, rtol=1e-3, atol=0):
            totals.append(names[at])
    if totals and set(totals) != set(names):
        note(
            f"The {'row' if is_wide else 'column'} {totals[0]!r} is read as a signal, but seems to "
            "sum up the others. Remove it, or choose the signals with columns=."
        )
