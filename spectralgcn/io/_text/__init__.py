"""Tables of text, and sheets of a workbook: edge lists, adjacency matrices, signals and points.

`reading` is the way in. `dialect` finds where the table is and how it is split, and `table` has
pandas read it and hands out its columns. The other modules say what those columns mean.
"""

from spectralgcn.io._text.adjacency import write_adjacency_table
from spectralgcn.io._text.dialect import TextOptions
from spectralgcn.io._text.edge_columns import Columns
from spectralgcn.io._text.edge_list import keeps_node_order, write_edge_list
from spectralgcn.io._text.points import named_axes
from spectralgcn.io._text.reading import read_graph_table, read_points, read_signal_table
from spectralgcn.io._text.signal_frames import table_text
from spectralgcn.io._text.signal_table import Request

__all__ = [
    "Columns",
    "Request",
    "TextOptions",
    "keeps_node_order",
    "named_axes",
    "read_graph_table",
    "read_points",
    "read_signal_table",
    "table_text",
    "write_adjacency_table",
    "write_edge_list",
]
