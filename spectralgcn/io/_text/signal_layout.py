"""Where a table of signals has its header and its nodes, judged from its first rows."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from spectralgcn.io._cells import (
    GAPS,
    NodeFinder,
    are_positions,
    first_repeat,
    is_number,
    is_value,
    is_word,
    shorten,
)
from spectralgcn.io._files import note
from spectralgcn.io._text.dialect import Dialect
from spectralgcn.io._text.edge_columns import find_column

NODE_NAMES = re.compile(r"(node|vertex|station|sensor)s?([ _]?(id|name))?|id|index|name|", re.I)


class Request(NamedTuple):
    columns: Sequence[str | int] | None
    match: str
    node_column: str | int | None
    nodes_in: str | None
    gaps: Sequence[str]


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
