"""A signal's spectrum, and the distribution of the eigenvalues."""

from typing import Any

import numpy as np

from spectralgcn._analysis.density.density import spectral_density, spectral_energy
from spectralgcn._analysis.density.estimate import SpectralDensity
from spectralgcn._base.arrays import Floats
from spectralgcn._core.fourier import FourierBasis
from spectralgcn._core.laplacian import Laplacian, spectrum_of
from spectralgcn.plotting._style import EIGENVALUE, add_legend, finish_chart, new_axes
from spectralgcn.plotting._values import host_signal

_BANDS = 50
_MOST_STEMS = 300
_DECADES = 6
"""How far a logarithmic axis reaches below the peak, so that rounding does not stretch it."""


def plot_spectrum(
    L_or_basis: Laplacian | FourierBasis,
    x: Any = None,
    *,
    ax: Any = None,
    title: str | None = None,
    label: str | None = None,
    log: bool | None = None,
) -> Any:
    """Draw how a signal is spread over the frequencies, or with no signal how the eigenvalues are.

    Parameters
    ----------
    L_or_basis
        With a basis, each Fourier coefficient's magnitude is drawn. With a Laplacian of any size,
        the energy in each of 50 bands is, from `spectral_energy`.
    x
        The signal, of shape (n,) or (n, ...). The energies of its columns are added up.
    ax
        The axes to draw on. Pass them again to overlay another signal.
    title, label
        Plain text above the axes, and in the legend.
    log
        Whether the vertical axis is logarithmic. The default is that it is for a signal.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from spectralgcn.plotting import plot_spectrum
    >>> basis = sg.fourier_basis(sg.laplacian(sg.graphs.path(40)))
    >>> ax = plot_spectrum(basis, np.arange(40) > 12, label="step")
    >>> ax.get_yscale()
    'log'
    """
    if not isinstance(L_or_basis, Laplacian | FourierBasis):
        raise TypeError(
            f"L_or_basis must be a Laplacian or a FourierBasis, got {type(L_or_basis).__name__}. "
            "Make one from a graph with spectralgcn.laplacian(graph, kind)."
        )
    if isinstance(L_or_basis, Laplacian):
        L, (start, end) = L_or_basis, spectrum_of(L_or_basis).interval
    else:
        L, (start, end) = L_or_basis.laplacian, L_or_basis.eigenvalues[[0, -1]]
    signal = None if x is None else host_signal(x, L.graph).reshape(L.graph.n_nodes, -1)
    edges = np.linspace(start, end if end > start else start + 1, _BANDS + 1)
    ax = ax or new_axes()

    if signal is None:
        heights, ylabel = eigenvalue_counts(L_or_basis, edges), "eigenvalues in the band"
        artist = ax.stairs(heights, edges, fill=True, alpha=0.7)
    elif isinstance(L_or_basis, Laplacian):
        heights, ylabel = spectral_energy(L, signal, edges).sum(axis=1), "energy in the band"
        artist = ax.stairs(heights, edges, linewidth=1.5, baseline=None)
    else:
        heights = np.hypot.reduce(abs(L_or_basis.transform(signal)), axis=1)
        artist = _draw_stems(ax, L_or_basis.eigenvalues, heights)
        ylabel = "magnitude of the coefficient"
    if (signal is not None if log is None else log) and heights.any():
        ax.set_yscale("log")
        top = ax.dataLim.y1
        ax.set_ylim(max(ax.dataLim.minposy / 2, top * 10.0**-_DECADES), 2 * top)
    if label is not None:
        add_legend(ax, [*_legend_entries(ax), (artist, str(label))], loc="upper right")
    finish_chart(ax, EIGENVALUE, ylabel, title)
    return ax


def eigenvalue_counts(source: Laplacian | FourierBasis | SpectralDensity, edges: Floats) -> Floats:
    """How many eigenvalues lie in each band. The first band includes its lower edge."""
    if isinstance(source, FourierBasis):
        return np.histogram(source.eigenvalues, edges)[0].astype(np.float64)
    density = spectral_density(source) if isinstance(source, Laplacian) else source
    return np.diff(density.count(edges[1:]), prepend=0)


def _draw_stems(ax: Any, eigenvalues: Floats, heights: Floats) -> Any:
    few = len(heights) <= _MOST_STEMS
    (dots,) = ax.plot(eigenvalues, heights, "o", markersize=3.5 if few else 1.5)
    if few:
        ax.vlines(eigenvalues, 0, heights, colors=dots.get_color(), linewidth=0.7, alpha=0.35)
    return dots


def _legend_entries(ax: Any) -> list[Any]:
    legend = ax.get_legend()
    if legend is None:
        return []
    labels = [text.get_text() for text in legend.get_texts()]
    return list(zip(legend.legend_handles, labels, strict=True))
