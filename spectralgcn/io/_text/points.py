"""A table of points: which column names them, and which hold their coordinates."""

import re
from typing import Any

import numpy as np

from spectralgcn._core.graph.points import degree_columns
from spectralgcn.io._cells import are_positions, first_repeat, is_value, typed
from spectralgcn.io._text.dialect import Dialect, TextOptions
from spectralgcn.io._text.edge_columns import find_column
from spectralgcn.io._text.signal_table import NODE_NAMES
from spectralgcn.io._text.table import Table, check_widths, import_pandas


def named_axes(names: list[str]) -> list[int]:
    """The columns named x, y and perhaps z, longitude and latitude, or easting and northing."""
    cartesian = _columns_named(names, "x", "y", "z") or _columns_named(names, "x", "y")
    return cartesian or degree_columns(names) or _columns_named(names, "easting", "northing")


def _columns_named(names: list[str], *axes: str) -> list[int]:
    """The column of each axis, with or without a unit, if each has just one."""
    patterns = [re.compile(rf"{axis}([\W_].*)?", re.IGNORECASE) for axis in axes]
    found = [[c for c, name in enumerate(names) if axis.fullmatch(name)] for axis in patterns]
    return [column for (column,) in found] if all(len(each) == 1 for each in found) else []


def read_point_table(dialect: Dialect, options: TextOptions, node_column: str | int | None) -> Any:
    """A DataFrame of the columns of numbers, indexed by the labels of the rows if any."""
    first, last = dialect.sample[0].cells, dialect.sample[-1].cells
    header = sum(map(is_value, first)) < sum(map(is_value, last)) or not first[0]
    header = header if options.header is None else options.header
    names = first if header else []
    if header:
        check_widths(dialect.sample, len(first), dialect.separator)
    if node_column is None:
        labelled = _label_columns(names, [row.cells for row in dialect.sample[header:]])[:1]
    else:
        labelled = [find_column("node_column", node_column, names, max(len(first), len(last)))]
    table = Table(dialect, header, labelled, options.decimal)
    others = [c for c in range(table.width) if c not in labelled and not table.is_empty(c)]
    columns = [column for column in others if not table.is_text(column)]
    if not columns:
        raise ValueError("It has no column of numbers. Check separator=.")
    labels = typed(table.texts(labelled[0])) if labelled else None
    if labels and ("" in labels or first_repeat(labels) is not None):
        raise ValueError(
            f"The labels in {table.title(labelled[0])} are not all given and distinct, as with "
            f"{first_repeat(labels) or ''!r}. Correct them, or name others with node_column=."
        )
    values = np.column_stack([table.numbers(column, "Correct it.") for column in columns])
    return import_pandas().DataFrame(values, labels, [table.names[c] or str(c) for c in columns])


def _label_columns(names: list[str], sample: list[list[str]]) -> list[int]:
    """The columns that may name the points, the likeliest to be used by other tables first."""
    columns = list(zip(*sample, strict=False))
    named = [c for c, name in enumerate(names[: len(columns)]) if NODE_NAMES.fullmatch(name)]
    ids = [c for c in named if names[c] and not are_positions(columns[c])]
    words = [c for c, cells in enumerate(columns) if not is_value(cells[-1])]
    # Distinct whole numbers before two or more fractions, as in "WMO,Lat,Lon", are no coordinate.
    n_fractional = sum(any(re.search(r"[.,]\d*[1-9]", c) for c in cells) for cells in columns[1:])
    is_id = n_fractional > 1 and all(map(str.isdigit, columns[0])) and not first_repeat(columns[0])
    counters = [c for c in named if names[c].lower() not in ("", "index")]
    leading = [0] * (is_id and 0 not in named_axes(names))
    ids.sort(key=lambda c: names[c].lower() == "index")
    return [*ids, *counters, *words, *named, *leading]
