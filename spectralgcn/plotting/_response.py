"""A kernel or a bank, beside its approximations and the eigenvalues that it acts on."""

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._analysis.compare.trial import response_grid
from spectralgcn._analysis.density.estimate import SpectralDensity
from spectralgcn._base.arrays import Floats
from spectralgcn._base.checks import check_real
from spectralgcn._core.filters.base import Filter, action_of
from spectralgcn._core.filters.exact import ExactFilter, basis_and_gains
from spectralgcn._core.filters.gcn import GcnFilter
from spectralgcn._core.filters.series import PolynomialFilter
from spectralgcn._core.fourier import FourierBasis
from spectralgcn._core.laplacian import Laplacian
from spectralgcn._numerics.interval import Interval
from spectralgcn.kernels import Kernel
from spectralgcn.kernels._kernel import KernelLike, as_kernel, gains_at, traits_of
from spectralgcn.plotting._spectrum import eigenvalue_counts
from spectralgcn.plotting._style import (
    EIGENVALUE,
    INK,
    PALE,
    add_legend,
    finish_chart,
    fit_frequency_axis,
    magnitudes_if_complex,
    new_axes,
)

_BANDS = 80
_LONGEST_NAME = 40


def plot_response(
    kernel: KernelLike | Filter,
    approximations: Filter | Iterable[Filter] | Mapping[str, Filter] = (),
    *,
    eigenvalues: Laplacian | FourierBasis | SpectralDensity | None = None,
    lambda_max: float | None = None,
    ax: Any = None,
    title: str | None = None,
) -> Any:
    """Draw the gain of a kernel, a bank or a filter against λ. A complex gain shows its magnitude.

    Parameters
    ----------
    kernel
        Any function of λ, a `kernels.Bank`, or a filter.
    approximations
        A filter, several, or a dict from labels to filters. Their responses are drawn over it.
    eigenvalues
        A Laplacian, a basis or a `spectral_density`, whose eigenvalues are drawn behind it as a
        histogram of arbitrary height.
    lambda_max
        The end of the axis. The default is that of `eigenvalues`, of the filters or of a bank's
        design, and otherwise 2.
    ax
        The axes to draw on.
    title
        Plain text above the axes.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from spectralgcn.plotting import plot_response
    >>> L = sg.laplacian(sg.graphs.path(40))
    >>> ideal = sg.kernels.LowPass(1.0)
    >>> ax = plot_response(ideal, sg.chebyshev_filter(L, ideal, degree=20), eigenvalues=L)
    >>> ax.get_ylabel()
    'gain'
    """
    labels, filters = _labelled(approximations)
    if not isinstance(eigenvalues, Laplacian | FourierBasis | SpectralDensity | None):
        raise TypeError(
            "eigenvalues must be a Laplacian, a FourierBasis or a SpectralDensity, got "
            f"{type(eigenvalues).__name__}."
        )
    sources = [eigenvalues, kernel, *filters]
    lower, upper = next(filter(None, map(_interval_of, sources)), Interval(0.0, 2.0))
    lower = min(lower, 0.0)
    if lambda_max is not None:
        upper = check_real("lambda_max", lambda_max, above=lower)
    interval = Interval(lower, upper)
    if isinstance(kernel, Filter):
        lam = response_grid(interval)
        gains, name = _response(kernel, lam), _name(kernel)
    else:
        h = as_kernel(kernel)
        lam = response_grid(interval, traits_of(h).marks)
        gains, name = gains_at(h, lam), repr(h) if len(repr(h)) <= _LONGEST_NAME else "kernel"
    is_complex, is_bank = np.iscomplexobj(gains), gains.shape[1] > 1
    gains = magnitudes_if_complex(gains, is_complex)

    ax = ax or new_axes()
    lines = ax.plot(lam, gains, linewidth=2.2, color=None if is_bank else INK)
    entries = [(lines[0], f"bank of {len(lines)}" if is_bank else name)]
    for label, f, dashes in zip(labels, filters, cycle(["--", ":", "-."]), strict=False):
        style = {"color": INK, "linestyle": dashes, "linewidth": 0.9} if is_bank else {}
        lines = ax.plot(lam, magnitudes_if_complex(_response(f, lam), is_complex), **style)
        entries.append((lines[0], label))
    fit_frequency_axis(ax, lam, gains)
    if eigenvalues is not None:
        entries.append(
            (_draw_histogram(ax, eigenvalues, interval, abs(gains).max()), "eigenvalues")
        )
    # Leave room above the curves for the legend, which has two entries in each row.
    bottom, top = ax.get_ylim()
    ax.set_ylim(bottom, top + 0.07 * (top - bottom) * -(-len(entries) // 2))
    add_legend(ax, entries, loc="upper center", ncols=2, borderaxespad=0)
    finish_chart(ax, EIGENVALUE, "|gain|" if is_complex else "gain", title)
    return ax


def _labelled(given: Any) -> tuple[list[str], list[Filter]]:
    listed = given.values() if isinstance(given, Mapping) else given
    filters = list(listed) if isinstance(listed, Iterable) else [listed]
    for f in filters:
        if not isinstance(f, Filter):
            raise TypeError(
                f"approximations must be filters, got {f!r}. Several kernels go in a kernels.Bank."
            )
    return list(map(str, given) if isinstance(given, Mapping) else map(_name, filters)), filters


def _interval_of(source: Any) -> Interval | None:
    """The values of λ that a Laplacian, filter, density or designed bank is about, if any."""
    if isinstance(source, FourierBasis):
        source = source.laplacian
    if isinstance(source, Laplacian):
        interval = Interval(*source.interval)
    elif isinstance(source, Filter):
        interval = action_of(source).interval
    elif isinstance(source, SpectralDensity):
        interval = source._interval
    elif isinstance(source, Kernel):
        interval = Interval(0.0, traits_of(source).design_end)
    else:
        return None
    return interval if interval.width else None


def _response(f: Filter, lam: Floats) -> NDArray[Any]:
    return f.response(lam).reshape(len(lam), -1)


def _name(f: Filter) -> str:
    if isinstance(f, GcnFilter):
        return "GCN rule" if f.degree == 1 else f"GCN rule, {f.degree:,} hops"
    if isinstance(f, PolynomialFilter):
        return f"degree {f.degree:,}"
    if isinstance(f, ExactFilter):
        return f"{len(basis_and_gains(f)[1]):,} eigenpairs"
    return f.method


def _draw_histogram(ax: Any, source: Any, interval: Interval, peak: float) -> Any:
    """Bands that look equally wide, on a linear axis or a logarithmic one."""
    scale = ax.xaxis.get_transform()
    left, right = scale.transform(interval)
    edges = scale.inverted().transform(np.linspace(left, right, _BANDS + 1))
    edges[[0, -1]] = interval
    counts = eigenvalue_counts(source, edges)
    heights = counts * ((peak or 1.0) / (counts.max() or 1.0))
    patch = ax.stairs(heights, edges, fill=True, color=PALE, zorder=0)
    patch.sticky_edges.y.clear()
    return patch
