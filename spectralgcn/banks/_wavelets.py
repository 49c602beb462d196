"""Wavelets: a low-pass kernel, and then dilations of one band-pass kernel."""

import reprlib

import numpy as np
from numpy.typing import ArrayLike

from spectralgcn._base.arrays import Floats
from spectralgcn._base.checks import check_integer, check_real
from spectralgcn.banks._design import MAX_FILTERS, Curve, Gains, check_size, crossfades, design
from spectralgcn.kernels import Bank

MAX_OCTAVES = 50
"""Lower octaves would lie below the rounding of the largest eigenvalue."""


def mexican_hat(
    n_filters: int,
    lambda_max: float,
    *,
    span: float = 20.0,
    normalize: bool = False,
    scales: ArrayLike | None = None,
) -> Bank:
    """The wavelets sλ·exp(−sλ), which are smooth but not tight.

    With λ₀ = lambda_max/span, the scales s fall geometrically from 2/λ₀ to 1/lambda_max, and the
    low-pass kernel is (1.2/e)·exp(−(λ/0.4λ₀)⁴).

    Parameters
    ----------
    n_filters
        The number of members, the low-pass kernel included: from 2 to 1,000.
    lambda_max
        The end of the interval to cover, usually ``L.spectral_bound``.
    span
        The ratio of `lambda_max` to λ₀, below which the low-pass kernel takes over.
    normalize
        Whether to multiply each wavelet by √s.
    scales
        The n_filters − 1 scales s, in units of 1/λ, in place of the default ones.

    Returns
    -------
    Bank
        The low-pass kernel, and then a wavelet for each scale.

    Examples
    --------
    >>> sg.banks.mexican_hat(3, 2.0)([0.0, 2.0]).round(3)
    array([[0.441, 0.   , 0.   ],
           [0.   , 0.   , 0.368]])
    """
    factors = _log_scales(n_filters, lambda_max, span, scales)
    heights = np.sqrt(factors / lambda_max) if normalize else None
    gains = _dilations(lambda x: x * np.exp(-x), factors, 1.2 / np.e, 0.4 / span, heights)
    call = {"n_filters": n_filters, "lambda_max": lambda_max, "span": span, "scales": scales}
    return design("mexican_hat", gains, 1 / factors, call | {"normalize": normalize}, smooth=True)


def abspline(
    n_filters: int, lambda_max: float, *, span: float = 20.0, scales: ArrayLike | None = None
) -> Bank:
    """The spline wavelets g(sλ) of Hammond, Vandergheynst and Gribonval (2011). Not tight.

    g(x) is x² up to 1, 4/x² from 2, and the cubic that joins them smoothly in between. The scales
    are those of `mexican_hat`, and the low-pass kernel is max(g)·exp(−(λ/0.6λ₀)⁴).

    Parameters
    ----------
    n_filters, lambda_max, span, scales
        As in `mexican_hat`.

    Returns
    -------
    Bank

    Examples
    --------
    >>> sg.banks.abspline(3, 2.0)([0.0, 1.0]).round(3)
    array([[1.385, 0.   , 0.   ],
           [0.   , 0.01 , 0.25 ]])
    """
    factors = _log_scales(n_filters, lambda_max, span, scales)
    gains = _dilations(_spline, factors, 1 + 2 / 27**0.5, 0.6 / span)
    call = {"n_filters": n_filters, "lambda_max": lambda_max, "span": span, "scales": scales}
    return design("abspline", gains, np.r_[1 / factors, 2 / factors], call)


def meyer(n_filters: int, lambda_max: float, *, scales: ArrayLike | None = None) -> Bank:
    """Meyer's wavelets (Leonardi and Van De Ville, 2011), an octave apart, with Σ h² = 1.

    Across an octave, as t goes from 0 to 1, one member falls as cos(πν/2) and the next rises as
    sin(πν/2), with ν = t⁴·(35 − 84t + 70t² − 20t³). The last octave ends at `lambda_max`.

    Parameters
    ----------
    n_filters, lambda_max
        As in `mexican_hat`, but there are at most 50 filters.
    scales
        The n_filters − 1 scales s, in units of 1/λ, in place of the default ones. A wavelet peaks
        at λ = 4/(3s), and the low-pass kernel hands over to the first. The bank is tight only if
        each scale is half the one before.

    Returns
    -------
    Bank

    Examples
    --------
    >>> sg.banks.meyer(3, 2.0)([0.5, 1.5]).round(3)
    array([[1.   , 0.   , 0.   ],
           [0.   , 0.707, 0.707]])
    """
    return _octaves("meyer", _meyer_ramp, 4 / 3, n_filters, lambda_max, scales)


def simple_tight(n_filters: int, lambda_max: float, *, scales: ArrayLike | None = None) -> Bank:
    """Wavelets on the octaves of `meyer`, with Σ h² = 1, that rise as sin²(πt/2).

    Parameters
    ----------
    n_filters, lambda_max, scales
        As in `meyer`, but a wavelet peaks at λ = 1/(2s).

    Returns
    -------
    Bank

    Examples
    --------
    >>> sg.banks.simple_tight(2, 2.0)(1.5).round(3)
    array([0.866, 0.5  ])
    """
    return _octaves("simple_tight", _simple_ramp, 1 / 2, n_filters, lambda_max, scales)


def _log_scales(n_filters: int, lambda_max: float, span: float, scales: ArrayLike | None) -> Floats:
    """The scales times `lambda_max`, which apply to λ/lambda_max."""
    span = check_real("span", span, at_least=1, at_most=2.0**MAX_OCTAVES)
    if scales is not None:
        return _given_scales(n_filters, lambda_max, scales)
    check_real("lambda_max", lambda_max, above=0)
    return np.geomspace(2 * span, 1, check_size(n_filters) - 1)


def _given_scales(n_filters: int, lambda_max: float, scales: ArrayLike) -> Floats:
    count, given = check_size(n_filters) - 1, np.asarray(scales)
    if given.shape != (count,):
        raise ValueError(
            f"scales must list {count:,} numbers, one for each filter but the low-pass, got "
            f"{reprlib.repr(scales)}. Pass n_filters=len(scales) + 1."
        )
    lambda_max = check_real("lambda_max", lambda_max, above=0)
    return lambda_max * np.array([check_real("Each of scales", scale, above=0) for scale in given])


def _dilations(
    wavelet: Curve, scales: Floats, peak: float, width: float, heights: Floats | None = None
) -> Gains:
    """A low-pass kernel of this peak and width, and then the wavelet at each scale."""

    def gains(u: Floats, members: slice) -> Floats:
        u, chosen = _folded(u, width), slice(max(members.start - 1, 0), members.stop - 1)
        wavelets = wavelet(scales[chosen] * u)
        if heights is not None:
            wavelets *= heights[chosen]
        if members.start:
            return wavelets
        return np.hstack([peak * np.exp(-((u / width) ** 4)), wavelets])

    return gains


def _folded(u: Floats, width: float) -> Floats:
    """u, but bent back towards 0 where it is negative, since the wavelets grow without limit there.

    Every derivative is continuous at 0, so a smooth design keeps a series that converges quickly.
    """
    if not (u < 0).any():
        return u
    return np.where(u < 0, -u * np.expm1(-((width / np.minimum(u, -width / 10)) ** 2)), u)


def _spline(x: Floats) -> Floats:
    cubic = 1 + (x - 1) * (x - 2) * (x - 3)
    return np.select([x < 1, x < 2], [x**2, cubic], 4 / np.maximum(x, 2) ** 2)


def _octaves(
    name: str, ramp: Curve, peak: float, n_filters: int, lambda_max: float, scales: ArrayLike | None
) -> Bank:
    """The wavelet of scale s peaks at λ = peak/s, and spans the octaves on both sides of that."""
    if scales is None:
        peaks = marks = _octave_edges(name, n_filters)
        top = 1.0
    else:
        peaks = peak / _given_scales(n_filters, lambda_max, scales)
        marks, top = np.r_[peaks / 2, peaks, 2 * peaks], np.inf
        peaks = np.r_[peaks[0] / 2, peaks]  # The low-pass kernel falls as the first one rises.
    gains = crossfades(ramp, np.c_[peaks / 2, peaks], np.c_[peaks, 2 * peaks], top)
    call = {"n_filters": n_filters, "lambda_max": lambda_max, "scales": scales}
    return design(name, gains, marks, call)


def _octave_edges(name: str, n_filters: int) -> Floats:
    if check_integer("n_filters", n_filters, at_least=2) > MAX_OCTAVES:
        raise ValueError(
            f"n_filters must be at most {MAX_OCTAVES}, got {n_filters:,}. Each filter of {name} "
            "lies an octave below the next, and lower ones would be lost in the rounding of the "
            f"eigenvalues. For up to {MAX_FILTERS:,} filters use itersine, which is tight too, or "
            "mexican_hat."
        )
    return np.exp2(np.arange(1 - int(n_filters), 1))


def _meyer_ramp(t: Floats) -> Floats:
    return t**4 * (35 - 84 * t + 70 * t**2 - 20 * t**3)


def _simple_ramp(t: Floats) -> Floats:
    rising = np.sin(np.pi / 2 * t) ** 2
    # √(1 − rising²), in a form that keeps its digits as t nears 1.
    falling = np.sin(np.pi / 2 * (1 - t)) * np.sqrt(1 + rising)
    return np.arctan2(rising, falling) / (np.pi / 2)
