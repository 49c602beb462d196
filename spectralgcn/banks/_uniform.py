"""Tight banks of one window, shifted in equal steps."""

from functools import partial

import numpy as np

from spectralgcn._base.arrays import Floats
from spectralgcn._base.checks import check_integer
from spectralgcn.banks._design import Curve, check_size, design
from spectralgcn.kernels import Bank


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
        Bands of equal width, from low frequencies to high ones.

    Examples
    --------
    >>> sg.banks.itersine(3, 2.0)([0.5, 1.0]).round(3)
    array([[0.707, 0.707, 0.   ],
           [0.   , 1.   , 0.   ]])
    """
    overlap = check_integer("overlap", overlap, at_least=2)
    if overlap % 2:
        raise ValueError(f"overlap must be even for the bank to be tight, got {overlap}.")
    return _shifts("itersine", partial(_itersine, overlap), overlap, n_filters, lambda_max)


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
        Bands of equal width, from low frequencies to high ones.

    Examples
    --------
    >>> sg.banks.half_cosine(3, 2.0)(1.0).round(3)
    array([0.25, 1.  , 0.25])
    """
    return _shifts("half_cosine", _hann, 3, n_filters, lambda_max)


def _shifts(name: str, window: Curve, overlap: int, n_filters: int, lambda_max: float) -> Bank:
    n_steps = check_size(n_filters, at_least=overlap) - overlap + 1
    gains = partial(_shifted, window, overlap, n_steps)
    return design(name, gains, lambda_max, np.linspace(0, 1, 2 * n_steps + 1))


def _shifted(window: Curve, overlap: int, n_steps: int, u: Floats, members: slice) -> Floats:
    """The gains at both ends hold beyond them, so that the bank is tight at every λ."""
    starts = np.arange(1 - overlap, n_steps)[members]
    t = (u.clip(0, 1) * n_steps - starts) / overlap
    inside = ~((t <= 0) | (t >= 1))
    gains, t = np.zeros_like(t), t[inside]
    # The window is symmetric. Evaluating only its first half makes it end at exactly 0.
    gains[inside] = window(np.minimum(t, 1 - t))
    return gains


def _hann(t: Floats) -> Floats:
    return np.sin(np.pi * t) ** 2


def _itersine(overlap: int, t: Floats) -> Floats:
    return (2 / overlap) ** 0.5 * np.sin(np.pi / 2 * _hann(t))
