"""Filling the gaps in a signal."""

from functools import partial
from typing import Any

import numpy as np

from spectralgcn._base.arrays import Array, Mask
from spectralgcn._base.checks import check_integer, check_real
from spectralgcn._core.laplacian import Laplacian, spectrum_of
from spectralgcn._recovery.smoothing import Smoother, Unbender
from spectralgcn._signals import map_signal
from spectralgcn._signals.door import combine, matched_signal
from spectralgcn._signals.results import relabel
from spectralgcn._signals.selection import node_mask


def interpolate(
    L: Laplacian, y: Any, known: Any = None, *, tau: float = 0.0, order: int = 1, tol: float = 1e-8
) -> Any:
    """Fill the unknown values of a signal as smoothly as the graph allows.

    The result minimizes Σ_known |x − y|² + τ·xᵀLx, or with ``order=2`` the same with ‖Lx‖² for
    xᵀLx. All three are weighted by `L.mass`. Each column is filled on its own, and a connected
    component with no known value is left as NaN, with a warning. For a series of readings from
    sensors, `recover` is usually far more accurate.

    Parameters
    ----------
    L
        A Laplacian with no negative eigenvalue. With ``"combinatorial"`` or ``"random_walk"``, a
        filled value is the weighted mean of its neighbours. ``"symmetric"`` pulls towards √degree,
        not a constant.
    y
        The signal, of shape (n,) or (n, ...). NaN is unknown, and columns may have their own gaps.
    known
        Where `y` is to be used, if not wherever it has a value: a boolean mask of shape (n,) or
        of `y`'s shape, or a list of nodes. A mask with labels is matched by them, and one without
        follows the rows of `y`.
    tau
        0 keeps the known values exactly (harmonic interpolation). More smooths them as well.
    order
        With 1 the result has a peak at each known value and, on a plain graph, stays between the
        least and the greatest. With 2 it bends as little as it can, like a spline, and may
        overshoot.
    tol
        The error allowed at any node, relative to the spread of the known values. The solver
        meets it, or warns with what it reached.

    Returns
    -------
    array
        In the shape, the precision and the container of `y`. It is complex if L is.

    Examples
    --------
    >>> L = sg.laplacian(sg.Graph.from_edges([(0, 1), (1, 2), (2, 3)]))
    >>> sg.interpolate(L, [1.0, np.nan, np.nan, 4.0])
    array([1., 2., 3., 4.])
    >>> sg.interpolate(L, [1.0, np.nan, np.nan, 11.0], order=2)
    array([ 1.,  4.,  8., 11.])
    """
    backend, nodes = spectrum_of(L).backend, L.graph.nodes
    tau = check_real("tau", tau, at_least=0)
    tol = check_real("tol", tol, above=0, below=1)
    order = check_integer("order", order, at_least=1, at_most=2)
    mask = np.ones(len(nodes), bool) if known is None else node_mask(known, nodes, "known", y)
    if mask.ndim == 1:
        smoother = Smoother(L, tol) if order == 1 else Unbender(L, tol)
        fill, is_complex = partial(_fill, smoother, tau, mask), smoother.makes_complex
        return map_signal(
            fill, y, backend, nodes, name="y", allow_nan=True, makes_complex=is_complex
        )

    given = matched_signal(y, backend, nodes, allow_nan=True)
    if mask.shape != given.values.shape:
        raise ValueError(
            f"known must have shape ({len(nodes)},) or y's shape {given.values.shape}, "
            f"got {mask.shape}."
        )
    with_gaps = combine(_nan_outside, given.values, mask, backend)
    return relabel(interpolate(L, with_gaps, tau=tau, order=order, tol=tol), given)


def _nan_outside(xp: Any, values: Array, mask: Array) -> Array:
    return xp.where(mask, values, np.nan)


def _fill(smoother: Smoother | Unbender, tau: float, rows: Mask, block: Array) -> Array:
    """NaN is unknown, and so is every row outside `rows`."""
    backend = smoother.backend
    known = backend.to_host(~backend.xp.isnan(block)) & rows[:, None]
    shared = (known == known[:, :1]).all()
    return smoother(block, np.array([[tau]]), known[:, :1] if shared else known)
