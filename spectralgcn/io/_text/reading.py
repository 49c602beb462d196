"""From the bytes of a text file or a workbook to a graph's edges, to signals or to points."""

import csv
import io
from collections.abc import Hashable, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

from spectralgcn._base.errors import needs_extra
from spectralgcn._core.graph.edges import Edges
from spectralgcn._core.graph.foreign import Parts
from spectralgcn.io._files import as_utf8, note, parsing
from spectralgcn.io._text.adjacency import is_adjacency, read_adjacency_table
from spectralgcn.io._text.dialect import Dialect, TextOptions, sniff
from spectralgcn.io._text.edge_columns import Columns
from spectralgcn.io._text.edge_list import read_edge_list, spread_attribute_dicts
from spectralgcn.io._text.points import read_point_table
from spectralgcn.io._text.signal_frames import as_frame, node_positions
from spectralgcn.io._text.signal_table import Request, note_totals, read_table
from spectralgcn.io._text.table import import_pandas


def read_graph_table(
    data: bytes, options: TextOptions, format: str | None, columns: Columns, directed: bool
) -> Parts | Edges:
    text, options = _as_text(data, options)
    text, names = spread_attribute_dicts(text)
    dialect = sniff(text, options)._replace(names=names)
    names_columns = columns._replace(weight=None if columns.weight is False else columns.weight)
    if format is None and names_columns == Columns() and not names:
        format = "adjacency" if is_adjacency(dialect) else "edges"
    if format == "adjacency":
        return read_adjacency_table(dialect, options)
    return read_edge_list(dialect, options, columns, directed)


def read_signal_table(
    data: bytes, options: TextOptions, nodes: Sequence[Hashable], request: Request
) -> Any:
    dialect = _dialect(data, options)
    content = read_table(dialect, options, nodes, request)
    positions = node_positions(content, nodes, request.match)
    if request.columns is None:
        note_totals(content)
    return as_frame(content, positions, nodes, dialect.separator, request.match)


def read_points(data: bytes, options: TextOptions, node_column: str | int | None) -> Any:
    return read_point_table(_dialect(data, options), options, node_column)


def _dialect(data: bytes, options: TextOptions) -> Dialect:
    return sniff(*_as_text(data, options))


def _as_text(data: bytes, options: TextOptions) -> tuple[bytes, TextOptions]:
    if data.startswith(b"PK\x03\x04"):
        return _sheet_as_csv(data, options), replace(options, separator=",")
    if options.sheet is not None:
        raise ValueError(f"sheet={options.sheet!r} is for .xlsx files. Leave it out.")
    return as_utf8(data, options.encoding), options


def _sheet_as_csv(data: bytes, options: TextOptions) -> bytes:
    """A line for each row, so that a sheet is read by the same rules as a text table."""
    with needs_extra("io"):
        import_module("openpyxl")
    with parsing("Excel data"):
        sheets = import_pandas().read_excel(
            io.BytesIO(data), None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    filled = [name for name, frame in sheets.items() if frame.size]
    if not filled or options.sheet not in (None, *filled):
        raise ValueError(f"The sheets that are not empty are {filled}. Name one with sheet=.")
    if options.sheet is None and len(filled) > 1:
        note(f"Of the sheets {filled}, only the first is read. Choose one with sheet=.")
    frame = sheets[options.sheet or filled[0]]
    frame = frame.loc[:, (frame != "").any().cummax()]  # A table may start right of column A.

    def spelled(cell: Any) -> str:
        if isinstance(cell, float):  # NaN is how pandas gives an error such as #DIV/0!.
            return "#ERROR!" if cell != cell else repr(cell).replace(".", options.decimal or ".")
        return cell if isinstance(cell, str) else str(cell).removesuffix(" 00:00:00")

    stream = io.StringIO()
    csv.writer(stream, lineterminator="\n").writerows(map(spelled, row) for row in frame.to_numpy())
    return stream.getvalue().encode()
