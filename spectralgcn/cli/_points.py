"""The command graph, which joins the points of a table to their nearest neighbours."""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from typer import Argument, Option

from spectralgcn._core.graph import Graph
from spectralgcn.cli._inputs import column_of, separator_of
from spectralgcn.cli._messages import reporting, say, working
from spectralgcn.graphs import knn
from spectralgcn.io import _files as files
from spectralgcn.io import write_graph
from spectralgcn.io._formats import check_supported
from spectralgcn.io._text import AXES, DEGREES, TextOptions, named_axes, read_points
from spectralgcn.io._write_graph import format_to_write, losses


def _reading(metavar: str | None, help: str) -> Any:
    panel = "Reading the points"
    return Option(metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


def graph_of_points(
    points: Annotated[
        Path, Argument(metavar="POINTS", help="A table with a row of coordinates for each node.")
    ],
    k: Annotated[int, Option("--knn", metavar="K", help="The number of neighbours of each node.")],
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="GRAPH", help="Such as a .csv, .graphml or .npz file."),
    ],
    metric: Annotated[
        Literal["euclidean", "haversine", "cosine"] | None,
        Option(metavar="NAME", help="euclidean (the default), haversine for degrees, or cosine."),
    ] = None,
    columns: Annotated[
        list[str] | None, _reading("NAME", "A coordinate. Repeat it for more.")
    ] = None,
    node_column: Annotated[str | None, _reading("COLUMN", "The nodes' labels.")] = None,
    sheet: Annotated[str | None, _reading("NAME", "The sheet of an .xlsx file.")] = None,
    header: Annotated[bool | None, _reading(None, "Whether the first row holds names.")] = None,
    separator: Annotated[str | None, _reading("MARK", "The character between cells.")] = None,
    decimal: Annotated[str | None, _reading("MARK", "The decimal mark.")] = None,
    skip_rows: Annotated[int | None, _reading("N", "The number of lines above the table.")] = None,
    encoding: Annotated[str, _reading("NAME", "The text's encoding, if not UTF-8.")] = "utf-8",
) -> None:
    """Build a graph that joins each point of a table to its nearest neighbours.

    An edge of length d weighs exp(−d²/2σ²), where σ is the mean length of the edges.
    """
    files.check_folder(output)
    with files.naming(output):
        format = format_to_write(output)
    options = TextOptions(header, separator_of(separator), decimal, skip_rows, encoding, sheet)
    with working(f"Reading {points.name}"), files.naming(points):
        check_supported(files.suffix_of(points))
        table = read_points(files.read_bytes(points), options, column_of(node_column))
        table = _coordinates(table, columns, metric)
    if metric is None and named_axes(list(table), [DEGREES]):
        say("Warning: Degrees are taken as lengths. For the Earth, pass --metric haversine.")
    with reporting(k="--knn"), working("Finding the neighbours"):
        graph = knn(table, k) if metric is None else knn(table, k, metric=metric)
    _save(output, graph, format)
    say(
        f"Joined {graph.n_nodes:,} nodes ({', '.join(map(str, graph.nodes[:3]))}, …) by "
        f"{graph.n_edges:,} edges, from the columns {', '.join(table.columns[:8])}"
        + (" and others." if table.shape[1] > 8 else ".")
    )


def _coordinates(table: Any, columns: list[str] | None, metric: str | None) -> Any:
    names = list(table)
    if strangers := [name for name in columns or [] if name not in names]:
        raise ValueError(f"--columns {strangers[0]!r} is none of its columns of numbers, {names}.")
    if columns:
        table = table[columns]
    elif axes := named_axes(names, [DEGREES] if metric == "haversine" else AXES):
        table = table.iloc[:, axes]
    elif metric == "haversine":
        raise ValueError(
            f"Its columns {names} do not tell which is the longitude and which the latitude. "
            "Name them in that order, as --columns LONGITUDE --columns LATITUDE."
        )
    if not (is_finite := np.isfinite(table.to_numpy()).all(axis=1)).all():
        lost = table.index.tolist()[is_finite.argmin()]
        raise ValueError(f"The point {lost!r} lacks a coordinate. Fill it in, or remove that row.")
    return table


def _save(path: Path, graph: Graph, format: str) -> None:
    """Signals are matched by label, so a format may lose the order and the positions."""
    lost = list(losses(graph, format))
    if any("labels" in loss for loss in lost):
        raise ValueError(f"{path} cannot hold the nodes' labels. End its name in .csv or .npz.")
    with working(f"Writing {path.name}"):
        write_graph(path, graph, allow_loss=True)
    if lost:
        say(f"{path.name} does not hold {' or '.join(lost)}. An .npz file would.")
