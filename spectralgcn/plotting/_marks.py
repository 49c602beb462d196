"""The nodes, edges and faces of a graph as matplotlib's artists, in 2-D or 3-D."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from mpl_toolkits.mplot3d.art3d import Line3DCollection, Poly3DCollection
from numpy.typing import NDArray
from scipy.sparse import triu

from spectralgcn._base.arrays import Floats, Rows
from spectralgcn._core.graph import Graph
from spectralgcn.plotting._colours import Colours
from spectralgcn.plotting._style import GREY, INK, LITERAL, PALE

_RASTER_FROM = 5_000
"""From this many marks, a PDF or SVG holds them as an image, and so stays small."""
_SMALLEST_SHARE = 0.02
"""A marker keeps this share of the largest area, so that a size of 0 hides no node."""


def edge_ends(graph: Graph) -> NDArray[Any]:
    """The (m, 2) rows of the edges but the self-loops, in the order of `gradient`."""
    return np.column_stack(triu(graph.adjacency, 1, format="coo").coords)


def marker_areas(largest: float, sizes: Floats) -> Floats:
    return largest * (sizes / (sizes.max() or 1.0)).clip(_SMALLEST_SHARE)


def size_entries(largest: float, sizes: Floats) -> list[tuple[Line2D, str]]:
    """The legend's entries for the largest marker, and for one of half its width."""
    style: dict[str, Any] = {"marker": "o", "linestyle": "", "color": GREY}
    return [
        (
            Line2D([], [], markersize=(largest * share) ** 0.5, **style),
            f"size {sizes.max() * share:.3g}",
        )
        for share in (1, 0.25)
    ]


def draw_nodes(ax: Any, points: Floats, areas: Floats, colours: Colours | None) -> Any:
    """Dots, and a cross for each unknown value. It returns the dots."""
    style = _marker_style(points) | {"edgecolors": INK, "zorder": 2}
    style["linewidths"] = 0.4 if areas.max() > 20 else 0
    if colours is None:
        return ax.scatter(*points.T, s=areas, color="C0", **style)
    unknown = np.isnan(colours.values)
    shown = colours.shown(colours.values[~unknown])
    scale = {"cmap": colours.cmap, "norm": colours.norm}
    dots = ax.scatter(*points[~unknown].T, s=areas[~unknown], c=shown, **scale, **style)
    if unknown.any():
        ax.scatter(*points[unknown].T, s=areas[unknown] / 2, marker="x", color=INK, zorder=3)
    return dots


def draw_rings(ax: Any, points: Floats, areas: Floats) -> None:
    """A ring around each node, which leaves its colour to be seen."""
    style: dict[str, Any] = {
        "facecolors": "none",
        "edgecolors": INK,
        "linewidths": 1.8,
        "zorder": 3,
    }
    # A white rim sets the ring off from dark neighbours.
    style["path_effects"] = [withStroke(linewidth=3.6, foreground="white")]
    ax.scatter(*points.T, s=(np.sqrt(areas) + 7) ** 2, **style, **_marker_style(points))


def draw_labels(ax: Any, graph: Graph, points: Floats, areas: Floats) -> None:
    for node, point, area in zip(graph.nodes, points, areas, strict=True):
        indent = " " * round(area**0.5 / 5 + 1)
        ax.text(*point, f"{indent}{node}", fontsize="small", va="center", zorder=4, **LITERAL)


def draw_edges(ax: Any, graph: Graph, points: Floats, colours: Colours | None) -> Any:
    segments: Any = points[edge_ends(graph)]
    if not len(segments):
        return None
    width = float(np.clip(7 / len(segments) ** 0.35, 0.15, 1.2))
    style: dict[str, Any] = {"colors": GREY, "linewidths": width, "alpha": 0.6}
    if colours is not None:
        cmap = colours.cmap.with_extremes(bad=PALE)
        style = {"array": colours.values, "cmap": cmap, "norm": colours.norm}
        style["linewidths"] = 2.5 * width
    collection = Line3DCollection if points.shape[1] == 3 else LineCollection
    lines = collection(segments, zorder=1, rasterized=len(segments) >= _RASTER_FROM, **style)
    ax.add_collection(lines, autolim=False)
    return lines


def draw_faces(ax: Any, points: Floats, corners: Rows, colours: Colours | None) -> None:
    triangles: Any = points[corners]
    if colours is None:
        paint = to_rgba_array([PALE]).repeat(len(corners), axis=0)
    else:
        paint = colours.cmap.with_extremes(bad=GREY)(colours.norm(colours.on_faces(corners)))
    # Smoothed outlines would show as pale seams between the faces.
    style: dict[str, Any] = {"antialiased": False, "linewidths": 0, "zorder": 0}
    style["rasterized"] = len(corners) >= _RASTER_FROM
    if points.shape[1] == 3:
        paint[:, :3] *= _brightness(ax, triangles)[:, None]
        ax.add_collection(Poly3DCollection(triangles, facecolors=paint, **style), autolim=False)
    else:
        ax.add_collection(PolyCollection(triangles, facecolors=paint, **style))
        ax.autoscale_view()


def _brightness(ax: Any, triangles: Floats) -> Floats:
    """Light from the viewer. A face that is seen head-on keeps its true colour."""
    sides = triangles[:, 1:] - triangles[:, :1]
    normals = np.cross(sides[:, 0], sides[:, 1])
    lengths = np.linalg.norm(normals, axis=1)
    up, around = np.radians([ax.elev, ax.azim])
    view = np.array([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
    return 0.6 + 0.4 * np.minimum(abs(normals @ view) / np.where(lengths > 0, lengths, 1), 1)


def _marker_style(points: Floats) -> dict[str, Any]:
    style = {"rasterized": len(points) >= _RASTER_FROM}
    return style | {"depthshade": False} if points.shape[1] == 3 else style
