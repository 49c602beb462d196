"""The energy of a signal by node and by frequency."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm, Normalize

from spectralgcn._analysis.windowed import (
    frequency_range,
    spectrogram,
    spectrogram_bank,
    windowed_transform,
)
from spectralgcn._base.arrays import Floats
from spectralgcn._core.fourier import FourierBasis, fourier_basis
from spectralgcn._core.laplacian import Laplacian
from spectralgcn._signals.selection import node_positions
from spectralgcn.kernels._kernel import KernelLike
from spectralgcn.plotting._style import EIGENVALUE, LITERAL, finish_chart, new_axes
from spectralgcn.plotting._values import host_signal

_MOST_NAMED = 40
_MOST_COLUMNS = 2000
"""More nodes than this are averaged in runs, since each would be narrower than a pixel."""
_DECADES = 3


def plot_spectrogram(
    L_or_basis: Laplacian | FourierBasis,
    x: Any = None,
    *,
    bank: KernelLike | None = None,
    window: KernelLike | None = None,
    nodes: Iterable[Hashable] | None = None,
    ax: Any = None,
    title: str | None = None,
    log: bool = True,
) -> Any:
    """Draw a signal's energy with the nodes across and the frequencies upwards.

    Parameters
    ----------
    L_or_basis, x, bank
        As in `spectrogram`. The energies of the columns of `x` are added up, and each band is
        drawn where its gain peaks.
    window
        Draw the squared magnitude of `windowed_transform` with this window, instead of a bank's.
    nodes
        The labels of the nodes to show, from left to right. The picture reads best when neighbours
        stand together, as when they are sorted by a coordinate. The default is the graph's order.
    ax
        The axes to draw on.
    title
        Plain text above the axes.
    log
        Whether the colours are logarithmic, over three decades.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from spectralgcn.plotting import plot_spectrogram
    >>> basis = sg.fourier_basis(sg.laplacian(sg.graphs.path(60)))
    >>> plot_spectrogram(basis, np.cos(np.arange(60) ** 2 / 40)).get_xlabel()
    'node'
    """
    lower, upper = frequency_range(L_or_basis)
    graph = (L_or_basis if isinstance(L_or_basis, Laplacian) else L_or_basis.laplacian).graph
    n = graph.n_nodes
    rows = np.arange(n) if nodes is None else node_positions(graph.nodes, nodes, "nodes")
    if len(rows) == 0:
        raise ValueError("nodes is empty. List at least one node, or leave it out.")
    signal = None if x is None else host_signal(x, graph)
    if window is None:
        bands = spectrogram_bank(L_or_basis, bank)
        energies, grid = spectrogram(L_or_basis, signal, bands), np.linspace(lower, upper, 4097)
        gains = abs(bands(grid))
        is_top = gains >= (1 - 1e-9) * gains.max(axis=0)
        frequencies = grid @ is_top / is_top.sum(axis=0)  # The middle of a flat top.
    elif bank is not None or signal is None:
        raise ValueError("window= needs a signal x, and excludes bank=. Pass x and only one.")
    else:
        basis = fourier_basis(L_or_basis) if isinstance(L_or_basis, Laplacian) else L_or_basis
        energies = abs(windowed_transform(basis, signal, window)) ** 2
        frequencies = basis.eigenvalues
    energies = energies.reshape(n, -1, len(frequencies))[rows].sum(axis=1)

    columns, heights, image = _cells(energies, frequencies, lower, upper)
    peak = float(image.max()) or 1.0
    floor = peak * 10.0**-_DECADES if log else 0.0
    norm = LogNorm(floor, peak) if log else Normalize(floor, peak)
    ax = ax or new_axes()
    mesh = ax.pcolormesh(
        columns, heights, image.clip(floor).T, norm=norm, cmap="magma", rasterized=True
    )
    ax.figure.colorbar(mesh, ax=ax, label="energy", pad=0.02)
    if len(rows) <= _MOST_NAMED:
        names = [str(graph.nodes[row]) for row in rows]
        ax.set_xticks(range(len(rows)), names, rotation=90, fontsize="small", **LITERAL)
    is_named = len(rows) <= _MOST_NAMED or (nodes is None and graph.nodes == range(n))
    finish_chart(ax, "node" if is_named else "position among the nodes", EIGENVALUE, title)
    return ax


def _cells(
    energies: Floats, frequencies: Floats, lower: float, upper: float
) -> tuple[Floats, Floats, Floats]:
    """The borders of the columns and rows, and the energy in each cell."""
    n = len(energies)
    bounds = np.linspace(0, n, min(n, _MOST_COLUMNS) + 1).astype(int)
    means = np.add.reduceat(energies, bounds[:-1]) / np.diff(bounds)[:, None]
    # Equal frequencies, such as the copies of a repeated eigenvalue, share a row.
    order = np.argsort(frequencies)
    firsts = np.flatnonzero(np.diff(frequencies[order], prepend=-np.inf) > 1e-9 * (upper - lower))
    centres = frequencies[order][firsts]
    heights = np.r_[lower, (centres[1:] + centres[:-1]) / 2, upper]
    return bounds - 0.5, heights, np.add.reduceat(means[:, order], firsts, axis=1)
