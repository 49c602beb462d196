"""The command that fills gaps and removes noise, and its figure."""

import warnings
from typing import Annotated, Any

import numpy as np
import typer
from typer import Option

from spectralgcn._base.arrays import Floats
from spectralgcn._base.checks import check_real
from spectralgcn._core.graph import Graph
from spectralgcn._recovery.recover.instants import grid_positions
from spectralgcn._recovery.recover.recover import recover
from spectralgcn.cli import _options as options
from spectralgcn.cli._figures import SignalFigure, saved_figure
from spectralgcn.cli._inputs import (
    GraphReader,
    SignalsReader,
    as_columns,
    make_laplacian,
    read_inputs,
    signal_names,
)
from spectralgcn.cli._messages import reporting, say, working
from spectralgcn.cli._outputs import deliver_signals
from spectralgcn.io._signals import check_signals_path

_MOST_SERIES, _MOST_TICKS = 4, 6
_FILLED, _RECOVERED = "#d62728", "#1f77b4"


def recover_signals(
    graph: options.GraphFile,
    signals: options.SignalsFile,
    time: Annotated[
        bool, Option("--time", help="The signals are successive instants of one quantity.")
    ] = False,
    noise: Annotated[
        float | None,
        Option(
            metavar="S",
            help="The noise's standard deviation, if not estimated. 0 keeps the known values.",
        ),
    ] = None,
    output: options.Output = None,
    *,
    figure: SignalFigure,
    graph_reader: GraphReader,
    signals_reader: SignalsReader,
) -> None:
    """Fill the gaps in readings and remove their noise, with the models that suit them best."""
    if noise is not None:
        check_real("--noise", noise, at_least=0)
    if output is not None:
        check_signals_path(output)
    figure.check()
    network, given = read_inputs(graph, signals, graph_reader, signals_reader)
    points = figure.read_coords(network, signals_reader.match)
    L = make_laplacian(network, "combinatorial", "numpy")
    with reporting(noise="--noise", time="--time"):
        with working("Recovering"):
            result = recover(L, given, noise=noise, time=time)
        if figure.plot is not None:
            is_series = time and given.ndim > 1 and given.shape[1] > 1
            with saved_figure(figure.plot, (11, 7 if is_series else 4.6)) as canvas:
                if is_series:
                    _draw_series(canvas, network, given, result.signal)
                else:
                    _draw_snapshot(canvas, network, points, given, result.signal)
                canvas.suptitle(f"{result.method}, estimated error {result.error_estimate:.3g}")
    deliver_signals(result.signal, network, output)
    # With no file for the table, standard output holds nothing else.
    (say if output is None else typer.echo)(str(result))


def _draw_series(canvas: Any, graph: Graph, given: Any, recovered: Any) -> None:
    """The nodes with the most filled values, over time."""
    from spectralgcn.plotting._style import GREY, LITERAL

    count = given.shape[1]
    with warnings.catch_warnings(action="ignore"):  # Uneven steps have been reported already.
        places = grid_positions(getattr(given, "columns", None), count)
    order = places.argsort()
    before, after = (
        as_columns(table).reshape(graph.n_nodes, count, -1)[:, order, 0]
        for table in (given, recovered)
    )
    places, gaps = places[order], np.isnan(before)
    # A node with no reading has nothing to compare its filled values with, so those come last.
    rows = np.argsort(-(gaps.sum(axis=1) % count) + gaps.all(axis=1), kind="stable")[:_MOST_SERIES]
    axes = canvas.subplots(len(rows), sharex=True, squeeze=False)[:, 0]
    size = 6 if count < 60 else 2.5
    for ax, row in zip(axes, rows, strict=True):
        filled = np.where(gaps[row], after[row], np.nan)
        ax.plot(places, before[row], "o", color=GREY, markersize=size, label="reading")
        ax.plot(places, after[row], color=_RECOVERED, linewidth=1, label="recovered")
        ax.plot(places, filled, "D", color=_FILLED, markersize=size, label="filled")
        ax.set_title(str(graph.nodes[row]), loc="left", fontsize="medium", **LITERAL)
        ax.spines[["top", "right"]].set_visible(False)
    ticks = np.unique(np.linspace(0, count - 1, _MOST_TICKS).astype(int))
    names = signal_names(given)
    axes[-1].set_xticks(places[ticks], [names[i] for i in order[ticks]], **LITERAL)
    canvas.legend(handles=axes[0].lines, loc="outside lower center", ncols=3, frameon=False)


def _draw_snapshot(
    canvas: Any, graph: Graph, points: Floats | None, given: Any, recovered: Any
) -> None:
    """The first signal that has gaps, on the graph, before and after."""
    from spectralgcn.plotting import plot_signal, spectral_layout

    column = int(np.isnan(as_columns(given)).any(axis=0).argmax())
    before, after = as_columns(given)[:, column], as_columns(recovered)[:, column]
    points = spectral_layout(graph) if points is None or points.shape[1] > 3 else points
    low, high = float(np.nanmin([before, after])), float(np.nanmax([before, after]))
    name = signal_names(given)[column] if hasattr(given, "columns") else "signal"
    for place, (title, values) in enumerate([(name, before), ("recovered", after)], start=1):
        ax = canvas.add_subplot(1, 2, place, projection="3d" if points.shape[1] == 3 else None)
        limits = (low, high) if low < high else None
        plot_signal(graph, values, ax=ax, coords=points, title=title, limits=limits)
    if np.isnan(before).any():
        size = float(np.clip(140 / np.sqrt(graph.n_nodes), 3, 16))
        ring = {"markersize": size, "markerfacecolor": "none", "color": _FILLED, "zorder": 5}
        rings = ax.plot(*points[np.isnan(before)].T, "o", label="filled", **ring)
        canvas.legend(handles=rings, loc="outside lower center", frameon=False)
