"""A table of signals: its values, and where its first rows show the header and the nodes to be."""

import re
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from spectralgcn._base.arrays import Floats
from spectralgcn.io._cells import (
    GAPS,
    SUMMARY,
    NodeFinder,
    are_positions,
    first_repeat,
    is_number,
    is_value,
    is_word,
    shorten,
)
from spectralgcn.io._files import note
from spectralgcn.io._text.dialect import WHITESPACE, Dialect, TextOptions, rows
from spectralgcn.io._text.edge_columns import find_column
from spectralgcn.io._text.table import Table, check_widths

_FIX_CELL = "Correct it, remove a row of units, or name it in gaps= if it marks a gap."
_UNITS = re.compile(r"|-|units?:?|[(\[].*", re.IGNORECASE)
_MAY_BE_SUM = re.compile(r"total|sum|gesamt|^$", re.IGNORECASE)
NODE_NAMES = re.compile(r"(node|vertex|station|sensor)s?([ _]?(id|name))?|id|index|name|", re.I)


class Request(NamedTuple):
    columns: Sequence[str | int] | None
    match: str
    node_column: str | int | None
    nodes_in: str | None
    gaps: Sequence[str]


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
            f"name that holds a space, or pass skip_rows={line + 1} if it is a title."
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


def _share(cells: Sequence[str], finder: NodeFinder) -> float:
    """The number of distinct nodes that cells name, for each cell."""
    return len({finder.find(cell) for cell in cells} - {-1}) / max(len(cells), 1)


def _column(sample: list[list[str]], column: int) -> list[str]:
    return [cells[column] if column < len(cells) else "" for cells in sample]


def _count_rows(dialect: Dialect) -> int:
    n_lines = sum(1 for line in dialect.data.splitlines() if line.strip())
    return n_lines - len(dialect.comments) - len(dialect.titles)


def _has_numbered_header(dialect: Dialect, n: int) -> bool:
    """Whether pandas's default names, 0, 1, …, stand above one row for each node."""
    first, *below = (row.cells for row in dialect.sample)
    if not are_positions(first) or all(cell.isdigit() for row in below for cell in row):
        return False
    return _count_rows(dialect) == n + 1


def orientation(dialect: Dialect, finder: NodeFinder, n: int, request: Request) -> str:
    first, *below = (row.cells for row in dialect.sample)
    if request.node_column is not None or len(first) == 1:
        return "rows"
    across = round(_share(first, finder) * len(first))
    if (
        across == n == len(below)
        and first[0] != "signal"
        and _share(_column(below, 0), finder) == 1
    ):
        if first[0] and NODE_NAMES.fullmatch(first[0]):
            return "rows"
        raise ValueError(
            'Both the rows and the columns are named like nodes. Pass nodes_in="rows" or "columns".'
        )
    if across == n:
        return "columns"
    if first[0] and NODE_NAMES.fullmatch(first[0]):
        return "rows"
    if request.match != "partial" and are_positions(first) and _count_rows(dialect) == n + 1:
        return "rows"
    if request.match != "position" and _share(_column(below, 0), finder) > 0.5:
        return "rows"
    if across > 1 and across >= min(n, len(first)) / 2 and request.match != "position":
        return "columns"
    fits_across = len(first) - n in (0, 1, 2)
    return "columns" if fits_across and _count_rows(dialect) - n not in (0, 1) else "rows"


def has_header(dialect: Dialect, finder: NodeFinder, n: int, nodes_in: str) -> bool:
    first, *below = (row.cells for row in dialect.sample)
    if not first[0] and len(first) > 1 and all(first[1:]) and all(_column(below, 0)):
        return True
    if nodes_in == "columns":
        values = first[-n:]
        if _share(first, finder) >= 0.5 or any(not is_value(c) for c in values):
            return True
        # Distinct whole numbers may be ids. Above fractions they are; above their like, who knows.
        if not all(map(str.isdigit, values)) or first_repeat(values) is not None:
            return False
        if any(is_number(cell) and not cell.isdigit() for row in below for cell in row[-n:]):
            return True
        raise ValueError(
            f"Line {dialect.sample[0].line + 1}, {shorten(first)}, could be a header or values. "
            "Pass header=True or header=False."
        )
    if _has_numbered_header(dialect, n):
        return True
    words = [column for column, cell in enumerate(first) if not is_value(cell)]
    if any(is_number(cell) for column in words for cell in _column(below, column)):
        return True
    if not words or any(finder.find(first[column]) >= 0 for column in words):
        return False
    if len(words) == len(first) or NODE_NAMES.fullmatch(first[0]):
        return True
    # What is left is a word that is no node beside numbers: "city,2023,2024", or a stranger's row.
    years = all(cell.isdigit() for cell in first if is_number(cell))
    return years and finder.find(first[0]) < 0 and _share(_column(below, 0), finder) > 0


def find_node_column(
    names: list[str], sample: list[list[str]], finder: NodeFinder, request: Request
) -> int | None:
    width = max(map(len, [names, *sample]))
    if request.node_column is not None:
        return find_column("node_column", request.node_column, names, width)
    if width == 1 or not sample:
        return None
    columns = [_column(sample, column) for column in range(min(width, 20))]
    named = [
        c for c, name in enumerate(names[:20]) if NODE_NAMES.fullmatch(name) and any(columns[c])
    ]
    named.sort(key=lambda c: names[c] in ("", "index"))  # A DataFrame's index says the least.
    words = [c for c, cells in enumerate(columns) if _are_names(cells, finder)]
    counted = all(cell.removeprefix("-").isdigit() for cell in columns[0])
    leading = [0] if counted and first_repeat(columns[0]) is None else []
    if request.match == "position":
        if named or 0 in words or any(are_positions(columns[0], start) for start in (0, 1)):
            return [*named, 0][0]
        if leading and request.columns is None:
            note(
                "Column 0 holds distinct whole numbers, and is read as a signal. Pass "
                "node_column=0 if they are labels, or choose with columns=."
            )
        return None
    shares = {c: _share(columns[c], finder) for c in [*named, *words, *leading]}
    if not shares:
        # Any other column of distinct whole numbers may hold the nodes too.
        for column, cells in enumerate(columns):
            if _share(cells, finder) == 1 and len(cells) > 1 and all(map(str.isdigit, cells)):
                raise ValueError(
                    f"Column {column} could hold the nodes or a signal. Pass "
                    f'node_column={column!r}, or match="position".'
                )
        return 0 if _share(columns[0], finder) > 0.9 else None
    return max(shares, key=shares.__getitem__)


def _are_names(cells: list[str], finder: NodeFinder) -> bool:
    """Whether a column names nodes, or things that the user may take for nodes."""
    words = [cell for cell in cells if not is_value(cell)]
    if any(finder.find(word) >= 0 for word in words):
        return True
    return 2 * len(words) > len(cells) and first_repeat(words) is None


def columns_beside_nodes(
    names: list[str], sample: list[list[str]], finder: NodeFinder, n: int, match: str
) -> list[int]:
    """The columns of a wide table that name its rows, such as a date."""
    width = max(map(len, [names, *sample]))
    by_label = match != "position" and _share(names, finder) > 0
    beside: list[int] = []
    for column in range(width):
        is_corner = (
            column == 0
            and bool(names and sample)
            and names[0] in names[1:]
            and is_word(sample[0][0])
        )
        if by_label and finder.find(names[column]) >= 0 and not is_corner:
            continue
        cells = [cell for cell in _column(sample, column) if cell.lower() not in GAPS]
        is_text = bool(cells) and not any(map(is_number, cells))
        # As in "year,month,day": named whole numbers, with no node to their left.
        counts = len(beside) == column and bool(names) and is_word(names[column])
        counts &= all(map(str.isdigit, cells)) and (by_label or width - column > n)
        if is_text or counts or (column == 0 and (by_label or width > n)):
            beside.append(column)
    return beside
