"""What the plots share. Nothing here touches matplotlib's global settings."""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Text properties with which a caller's $ or _ stays what it is."""

INK, GREY, PALE = "#222222", "#8c8c8c", "#e4e4e4"
EIGENVALUE = "eigenvalue λ"


def new_axes(size: tuple[float, float] = (6.4, 4.0), **options: Any) -> Any:
    from matplotlib import pyplot  # Left alone by callers who bring their own figure.

    return pyplot.subplots(figsize=size, layout="constrained", **options)[1]


def finish_chart(ax: Axes, xlabel: str, ylabel: str, title: str | None) -> None:
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    set_title(ax, title)


def set_title(ax: Axes, title: str | None) -> None:
    if title is not None:
        ax.set_title(str(title), **LITERAL)


def add_legend(ax: Axes, entries: Sequence[tuple[Artist, str]], **options: Any) -> None:
    handles = [handle for handle, _ in entries]
    for handle, label in entries:  # For a caller who adds a curve and draws the legend again.
        handle.set_label(label.replace("$", r"\$"))
    # The labels go in afterwards, since matplotlib may drop one that starts with an underscore.
    options.setdefault("frameon", False)
    legend = ax.legend(handles, [""] * len(handles), fontsize="small", **options)
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=label, **LITERAL)
