"""The figures of --plot. Only these import matplotlib, and they need no display."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

from spectralgcn._base.arrays import Floats
from spectralgcn._base.errors import needs_extra
from spectralgcn._core.graph import Graph
from spectralgcn.cli._inputs import as_columns, signal_names
from spectralgcn.cli._messages import reporting, working
from spectralgcn.io import read_signals
from spectralgcn.io._files import atomic_write, check_folder
from spectralgcn.io._text import named_axes

_FORMATS = (".png", ".pdf", ".svg")
_MOST_MEMBERS = 8
_PANELS_A_ROW = 3


def check_figure_path(path: Path | None) -> None:
    """Raise, before the work is done, what saving the figure would."""
    if path is None:
        return
    if path.suffix.lower() not in _FORMATS:
        raise ValueError(f"--plot {path} must end in one of {', '.join(_FORMATS)}.")
    check_folder(path)
    with needs_extra("cli"):
        import matplotlib  # noqa: F401


@contextmanager
def saved_figure(path: Path, size: tuple[float, float]) -> Iterator[Any]:
    from matplotlib.figure import Figure

    with working(f"Drawing {path.name}"):
        figure = Figure(size, layout="constrained")
        yield figure
        figure.savefig(image := io.BytesIO(), format=path.suffix[1:].lower(), dpi=150)
    with atomic_write(path) as file:
        file.write(image.getvalue())


@dataclass(frozen=True)
class SignalFigure:
    """The first signal on its graph, before and after."""

    plot: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw the first signal before and after: .png, .pdf or .svg."),
    ] = None
    coords: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="For --plot: a table of the nodes' x, y or longitude, latitude."
        ),
    ] = None
    coords_sheet: Annotated[
        str | None, Option(metavar="NAME", help="That table's sheet, if it is an .xlsx file.")
    ] = None
    coords_encoding: Annotated[
        str, Option(metavar="NAME", help="That table's encoding, if not UTF-8.", show_default=False)
    ] = "utf-8"

    def check(self) -> None:
        if self.coords is not None and self.plot is None:
            raise ValueError("--coords places the nodes in a figure. Add --plot, or leave it out.")
        check_figure_path(self.plot)

    def read_coords(self, graph: Graph, match: str) -> Floats | None:
        if self.coords is None:
            return graph.coords
        with (
            reporting(sheet="--coords-sheet", encoding="--coords-encoding"),
            warnings.catch_warnings(),
        ):
            # Names beside the positions, and places that are not in the graph, are expected.
            warnings.simplefilter("ignore", UserWarning)
            match = "position" if match == "position" else "partial"
            table = read_signals(
                self.coords,
                graph,
                match=match,
                sheet=self.coords_sheet,
                encoding=self.coords_encoding,
            )
        points = as_columns(table)[:, named_axes(signal_names(table)) or slice(None)]
        if (is_gap := np.isnan(points).any(axis=1)).any():
            lost = graph.nodes[int(is_gap.argmax())]
            raise ValueError(f"--coords {self.coords} has no position for {lost!r}. Add it.")
        if points.shape[1] not in (2, 3) or not np.isfinite(points).all():
            raise ValueError(
                f"--coords {self.coords} must give each node 2 or 3 numbers, or have the columns "
                "x and y, or longitude and latitude."
            )
        return points

    def save(self, graph: Graph, points: Floats | None, before: Any, after: Any, verb: str) -> None:
        if self.plot is None:
            return
        from spectralgcn.plotting import plot_signal, spectral_layout

        name, given = signal_names(before)[0], as_columns(before)[:, 0]
        # A bank's members are the fastest axis, so the first signal's come first.
        n_members = as_columns(after).shape[1] // as_columns(before).shape[1]
        results = as_columns(after)[:, : min(n_members, _MOST_MEMBERS)].T
        titles = [verb] if n_members == 1 else [f"member {j}" for j in range(len(results))]
        if np.iscomplexobj(given):
            given, results, titles = abs(given), abs(results), [f"|{title}|" for title in titles]
        panels = [(name if hasattr(before, "columns") else "signal", given)]
        panels += zip(titles, results, strict=True)
        n_columns = min(len(panels), _PANELS_A_ROW)
        n_rows = -(-len(panels) // n_columns)
        with saved_figure(self.plot, (5.5 * n_columns, 4.2 * n_rows)) as figure:
            points = spectral_layout(graph) if points is None or points.shape[1] > 3 else points
            projection = "3d" if points.shape[1] == 3 else None
            shared = _shared_limits(given, results[0]) if n_members == 1 else None
            for place, (title, values) in enumerate(panels, start=1):
                ax = figure.add_subplot(n_rows, n_columns, place, projection=projection)
                plot_signal(graph, values, ax=ax, coords=points, title=title, limits=shared)


def _shared_limits(given: Floats, result: Floats) -> tuple[float, float] | None:
    """One colour scale for both, unless it would flatten either."""
    given, result = given[~np.isnan(given)], result[~np.isnan(result)]
    if not given.size:
        return None
    low, high = float(min(given.min(), result.min())), float(max(given.max(), result.max()))
    narrower = min(np.ptp(given), np.ptp(result))
    return (low, high) if narrower > (high - low) / 5 else None
