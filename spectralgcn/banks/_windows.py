"""Banks of windows: tight pairs, and one window that is shifted along the spectrum.

A pair is the low-pass cos(πν/2) and the high-pass sin(πν/2), as ν goes from 0 to 1.
"""

import reprlib
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from spectralgcn._base.arrays import Floats
from spectralgcn._base.checks import check_integer, check_real
from spectralgcn.banks._design import Curve, Gains, check_size, crossfades, design
from spectralgcn.kernels import Bank
from spectralgcn.kernels._composite import Shifted
from spectralgcn.kernels._kernel import KernelLike, as_kernel, traits_of


def held(lambda_max: float, *, edge: float = 1 / 3) -> Bank:
    """Held's tight pair: cos and sin of π/2·(3t² − 2t³), where t goes from 0 to 1 across a band.

    Parameters
    ----------
    lambda_max
        The end of the interval to cover, usually ``L.spectral_bound``.
    edge
        Where the band starts, as a fraction of `lambda_max`. It ends at twice that.

    Returns
    -------
    Bank
        The low-pass kernel, and then the high-pass one.

    Examples
    --------
    >>> sg.banks.held(2.0)(1.0).round(3)
    array([0.707, 0.707])
    """
    return _pair("held", lambda t: t**2 * (3 - 2 * t), lambda_max, edge, 2)


def simoncelli(lambda_max: float, *, edge: float = 1 / 3) -> Bank:
    """Simoncelli's tight pair: cos and sin of π/2·log₂(1 + t), with t as in `held`.

    Parameters
    ----------
    lambda_max, edge
        As in `held`.

    Returns
    -------
    Bank

    Examples
    --------
    >>> sg.banks.simoncelli(2.0)(1.0).round(3)
    array([0.607, 0.795])
    """
    return _pair("simoncelli", lambda t: np.log2(1 + t), lambda_max, edge, 2)


def papadakis(lambda_max: float, *, edge: float = 3 / 8) -> Bank:
    """Papadakis's tight pair: cos and sin of πt/2, as t goes from 0 to 1 across a band.

    Parameters
    ----------
    lambda_max, edge
        As in `held`, but the band ends at 5/3 of its start.

    Returns
    -------
    Bank

    Examples
    --------
    >>> sg.banks.papadakis(2.0)(1.0).round(3)
    array([0.707, 0.707])
    """
    return _pair("papadakis", lambda t: t, lambda_max, edge, 5 / 3)


def regular(lambda_max: float, *, steepness: int = 2) -> Bank:
    """The smooth tight pair cos and sin of π/4·(1 + s).

    s is 2λ/lambda_max − 1, replaced `steepness` times by sin(πs/2).

    Parameters
    ----------
    lambda_max
        The end of the interval to cover, usually ``L.spectral_bound``.
    steepness
        From 0 to 100. A larger one makes the crossing at lambda_max/2 sharper.

    Returns
    -------
    Bank

    Examples
    --------
    >>> sg.banks.regular(2.0)([0.0, 1.0]).round(3)
    array([[1.   , 0.   ],
           [0.707, 0.707]])
    """
    steepness = check_integer("steepness", steepness, at_most=100)
    call = {"lambda_max": lambda_max, "steepness": steepness}
    return design("regular", partial(_regular, steepness), [0.5], call, smooth=True)


def _pair(name: str, ramp: Curve, lambda_max: float, edge: float, ratio: float) -> Bank:
    ends = check_real("edge", edge, above=0, below=1) * np.array([1, ratio])
    gains = crossfades(ramp, rises=np.array([ends, ends]), falls=np.array([ends, [1, 2]]))
    return design(name, gains, ends, {"lambda_max": lambda_max, "edge": edge})


def _regular(steepness: int, u: Floats, members: slice) -> Floats:
    s = 2 * u - 1
    for _ in range(steepness):
        s = np.sin(np.pi / 2 * s)
    return np.sin(np.pi / 4 * np.hstack([1 - s, 1 + s])[:, members])


def itersine(n_filters: int, lambda_max: float, *, overlap: int = 2) -> Bank:
    """Shifts of the window √(2/overlap)·sin(π/2·sin²(πt)), for t from 0 to 1, with Σ h² = 1.

    Parameters
    ----------
    n_filters
        The number of bands, from `overlap` to 1,000.
    lambda_max
        The end of the interval to cover, usually ``L.spectral_bound``.
    overlap
        How many windows cover each λ. It must be even, or the bank would not be tight.

    Returns
    -------
    Bank

    Examples
    --------
    >>> sg.banks.itersine(3, 2.0)([0.5, 1.0]).round(3)
    array([[0.707, 0.707, 0.   ],
           [0.   , 1.   , 0.   ]])
    """
    overlap = check_integer("overlap", overlap, at_least=2)
    if overlap % 2:
        raise ValueError(f"overlap must be even for the bank to be tight, got {overlap}.")
    height = (2 / overlap) ** 0.5
    gains, marks = _shifts(lambda t: height * np.sin(np.pi / 2 * _hann(t)), overlap, n_filters)
    call = {"n_filters": n_filters, "lambda_max": lambda_max, "overlap": overlap}
    return design("itersine", gains, marks, call)


def half_cosine(n_filters: int, lambda_max: float) -> Bank:
    """Shifts of Hann's window sin²(πt), three to each λ, with Σ h² = 9/8 (Shuman et al., 2015).

    Parameters
    ----------
    n_filters
        The number of bands, from 3 to 1,000.
    lambda_max
        The end of the interval to cover, usually ``L.spectral_bound``.

    Returns
    -------
    Bank

    Examples
    --------
    >>> sg.banks.half_cosine(3, 2.0)(1.0).round(3)
    array([0.25, 1.  , 0.25])
    """
    gains, marks = _shifts(_hann, 3, n_filters)
    return design("half_cosine", gains, marks, {"n_filters": n_filters, "lambda_max": lambda_max})


def _shifts(window: Curve, overlap: int, n_filters: int) -> tuple[Gains, Floats]:
    """The gains at both ends hold beyond them, so that the bank is tight at every λ."""
    n_steps = check_size(n_filters, at_least=overlap) - overlap + 1
    starts = np.arange(1 - overlap, n_steps)

    def gains(u: Floats, members: slice) -> Floats:
        t = (u.clip(0, 1) * n_steps - starts[members]) / overlap
        inside = ~((t <= 0) | (t >= 1))
        values, t = np.zeros_like(t), t[inside]
        # The window is symmetric. Evaluating only its first half makes it end at exactly 0.
        values[inside] = window(np.minimum(t, 1 - t))
        return values

    return gains, np.linspace(0, 1, 2 * n_steps + 1)


def _hann(t: Floats) -> Floats:
    return np.sin(np.pi * t) ** 2


def gabor(kernel: KernelLike, centers: ArrayLike) -> Bank:
    """Copies g(λ − c) of one window, centred on each of the frequencies c.

    With ``basis.eigenvalues`` as the centres, its filter is the graph Gabor transform.

    Parameters
    ----------
    kernel
        The window g, which should peak at 0 and fall off on both sides of it, as
        ``kernels.Gaussian(0, width)`` does.
    centers
        The frequencies, one for each member.

    Returns
    -------
    Bank

    Examples
    --------
    >>> sg.banks.gabor(sg.kernels.Gaussian(0, 1.0), [0, 1, 2])(1.0).round(3)
    array([0.607, 1.   , 0.607])
    """
    window = as_kernel(kernel)
    if traits_of(window).n_members:
        raise ValueError("kernel must be one window, got a bank. Pick a member, as bank[0].")
    shifts = np.asarray(centers)
    is_numeric = shifts.dtype.kind in "iuf" and np.isfinite(shifts).all()
    if not is_numeric or shifts.ndim != 1 or shifts.size == 0:
        raise ValueError(
            f"centers must list finite frequencies, got {reprlib.repr(centers)}. For 20 equal "
            "steps, pass np.linspace(0, L.spectral_bound, 20)."
        )
    return Bank(Shifted(window, float(shift)) for shift in shifts)
