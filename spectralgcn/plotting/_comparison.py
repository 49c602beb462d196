"""The picture of a comparison."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from spectralgcn._analysis.compare.result import ComparisonRow, Measurements
from spectralgcn.plotting._style import (
    EIGENVALUE,
    GREY,
    INK,
    LITERAL,
    PALE,
    add_legend,
    finish_chart,
    fit_frequency_axis,
    magnitudes_if_complex,
    new_axes,
)

_FLOOR = 1e-16
"""Where an error of 0 is drawn."""
_MOST_CURVES = 4
_BLUE = "#1f66ad"
_MARKS: dict[str, dict[str, Any]] = {
    "exact": {"color": INK, "marker": "*", "markersize": 11},
    "partial": {"color": "#2e9260", "marker": "s"},
    "chebyshev": {"color": _BLUE, "marker": "o"},
    "rational": {"color": "#8250b4", "marker": "P", "markersize": 8},
    "first-order": {"color": "#e69f00", "marker": "^", "markersize": 11},
    "gcn": {"color": "#c8324b", "marker": "D", "markersize": 5},
}
_NAMES = {"partial": "partial basis", "chebyshev": "Chebyshev"}


def plot_comparison(comparison: Measurements, *, ax: Any = None) -> Any:
    """Draw a comparison: the responses, the error against the degree, and against the time.

    Parameters
    ----------
    comparison
        What `compare` returned. Where it measured no errors, its estimates are drawn.
    ax
        Three axes to draw on.

    Returns
    -------
    array of Axes
        The three axes.

    Examples
    --------
    >>> L = sg.laplacian(sg.graphs.path(50), "symmetric")
    >>> axes = sg.compare(L, sg.kernels.Heat(5.0)).plot()
    >>> axes[1].get_title()
    'Error against degree'
    """
    if not isinstance(comparison, Measurements):
        raise TypeError(
            f"comparison must be what compare returns, got {type(comparison).__name__}."
        )
    if ax is None:
        ax = new_axes((12.0, 3.9), ncols=3)
        ax[0].figure.suptitle(comparison.title.replace("\n", ": "), size="medium", **LITERAL)
    axes = np.ravel(ax)
    if len(axes) != 3:
        raise ValueError(f"ax must be three axes, as from plt.subplots(1, 3), got {len(axes)}.")
    _draw_responses(axes[0], comparison)
    _draw_by_degree(axes[1], comparison)
    _draw_by_time(axes[2], comparison)
    return axes


def _draw_responses(ax: Axes, comparison: Measurements) -> None:
    lam, kernel, responses = comparison._responses
    is_complex = np.iscomplexobj(kernel)
    kernel = magnitudes_if_complex(kernel, is_complex)
    entries = [(ax.plot(lam, kernel, color=PALE, linewidth=6, zorder=1)[0], "kernel")]
    series = _telling_series(comparison.rows)
    shades = {row: colormaps["Blues"](1 - 0.2 * i) for i, row in enumerate(reversed(series))}
    for row, gains in zip(comparison.rows, responses, strict=True):
        if row in shades:
            style: dict[str, Any] = {"color": shades[row]}
        elif row.weights is not None:
            style = {"color": _MARKS[row.method]["color"], "linestyle": "--"}
        else:
            continue
        lines = ax.plot(lam, magnitudes_if_complex(gains, is_complex), linewidth=1.3, **style)
        entries.append((lines[0], row.label))
    low, high = min(kernel.min(), 0), max(kernel.max(), 0)
    span = (high - low) or 1
    ax.set_ylim(low - 0.3 * span, high + 0.2 * span)
    fit_frequency_axis(ax, lam, kernel)
    add_legend(ax, entries, loc="best", frameon=True)
    finish_chart(ax, EIGENVALUE, "|gain|" if is_complex else "gain", "Response")


def _telling_series(rows: tuple[ComparisonRow, ...]) -> list[ComparisonRow]:
    """A few Chebyshev rows, up to the first that the eye cannot tell from the kernel."""
    series = []
    for row in _of(rows, "chebyshev"):
        series.append(row)
        if (row.estimate or 0) < 0.005:
            break
    stride = -(-len(series) // _MOST_CURVES) or 1
    return series[::-stride][::-1]


def _draw_by_degree(ax: Axes, comparison: Measurements) -> None:
    rows = tuple(row for row in comparison.rows if row.degree is not None)
    rows = tuple(row for row in rows if row.method != "rational")  # A solve is no product.
    series = _of(rows, "chebyshev")
    degrees = [row.degree or 0 for row in series]
    estimates = [max(row.estimate or 0, _FLOOR) for row in series]
    entries = [(ax.plot(degrees, estimates, ":.", color=_BLUE)[0], "estimate")]
    if comparison.reference:
        entries = _draw_methods(ax, rows, lambda row: row.degree) + entries
    if rows:
        ax.set_yscale("log")
        ax.set_xscale("log" if min(degrees, default=1) else "symlog", base=2)
    if 0 < len(degrees) <= 8:
        ax.set_xticks(degrees, [f"{degree:,}" for degree in degrees])
        ax.xaxis.set_minor_locator(NullLocator())
    _finish_errors(ax, comparison, entries, "degree")


def _draw_by_time(ax: Axes, comparison: Measurements) -> None:
    entries = _draw_methods(ax, comparison.rows, _total_seconds)
    for row in _of(comparison.rows, "partial"):
        where = (_total_seconds(row), _height(row))
        ax.annotate(
            f"k = {row.k:,}", where, (-7, 0), textcoords="offset points", ha="right", va="center",
            size="x-small", color=GREY,
        )  # fmt: skip
    ax.set(xscale="log", yscale="log")
    ax.tick_params(axis="x", which="minor", labelbottom=False)
    left, right = ax.get_xlim()
    ax.set_xlim(10 ** np.floor(np.log10(left)), 10 ** np.ceil(np.log10(right)))
    _finish_errors(ax, comparison, entries, "time", "seconds, set-up and one call")


def _draw_methods(ax: Axes, rows: tuple[ComparisonRow, ...], position: Any) -> list[Any]:
    entries = []
    for method, marks in _MARKS.items():
        if chosen := _of(rows, method):
            joined = "-" if method == "chebyshev" else "none"
            points = [position(row) for row in chosen], [_height(row) for row in chosen]
            (line,) = ax.plot(*points, linestyle=joined, **marks)
            entries.append((line, _NAMES.get(method, chosen[0].label)))
    return entries


def _finish_errors(
    ax: Axes, comparison: Measurements, entries: list[Any], against: str, xlabel: str | None = None
) -> None:
    what = "error" if comparison.reference else "estimate"
    ax.grid(color=PALE, linewidth=0.6)
    add_legend(ax, entries, loc="best", frameon=True)  # Unframed markers look like data.
    ylabel = "relative error" if comparison.reference else "estimate (no error was measured)"
    finish_chart(ax, xlabel or against, ylabel, f"{what.capitalize()} against {against}")


def _of(rows: tuple[ComparisonRow, ...], method: str) -> list[ComparisonRow]:
    return [row for row in rows if row.method == method]


def _height(row: ComparisonRow) -> float:
    return max((row.estimate or 0) if row.error is None else row.error, _FLOOR)


def _total_seconds(row: ComparisonRow) -> float:
    return row.setup_seconds + row.apply_seconds
