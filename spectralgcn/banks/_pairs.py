"""Two-channel banks: the low-pass cos(πν/2) and the high-pass sin(πν/2), as ν goes from 0 to 1."""

from functools import partial

import numpy as np

from spectralgcn._base.arrays import Floats
from spectralgcn._base.checks import check_integer, check_real
from spectralgcn.banks._design import Curve, crossfades, design
from spectralgcn.kernels import Bank


def held(lambda_max: float, *, edge: float = 1 / 3) -> Bank:
    """Held's tight pair: cos and sin of π/2·(3t² − 2t³).

    t goes from 0 at λ = edge·lambda_max to 1 at twice that.

    Parameters
    ----------
    lambda_max
        The end of the interval to cover, usually ``L.spectral_bound``.
    edge
        Where the low-pass kernel starts to fall, as a fraction of `lambda_max`.

    Returns
    -------
    Bank
        The low-pass kernel, and then the high-pass one.

    Examples
    --------
    >>> sg.banks.held(2.0)(1.0).round(3)
    array([0.707, 0.707])
    """
    return _pair("held", _smoothstep, lambda_max, edge, 2)


def simoncelli(lambda_max: float, *, edge: float = 1 / 3) -> Bank:
    """Simoncelli's tight pair: cos and sin of π/2·log₂(1 + t), with t as in `held`.

    Parameters
    ----------
    lambda_max
        The end of the interval to cover, usually ``L.spectral_bound``.
    edge
        Where the low-pass kernel starts to fall, as a fraction of `lambda_max`.

    Returns
    -------
    Bank
        The low-pass kernel, and then the high-pass one.

    Examples
    --------
    >>> sg.banks.simoncelli(2.0)(1.0).round(3)
    array([0.607, 0.795])
    """
    return _pair("simoncelli", _logarithm, lambda_max, edge, 2)


def papadakis(lambda_max: float, *, edge: float = 3 / 8) -> Bank:
    """Papadakis's tight pair: cos and sin of πt/2.

    t goes from 0 at λ = edge·lambda_max to 1 at 5/3 of that.

    Parameters
    ----------
    lambda_max
        The end of the interval to cover, usually ``L.spectral_bound``.
    edge
        Where the low-pass kernel starts to fall, as a fraction of `lambda_max`.

    Returns
    -------
    Bank
        The low-pass kernel, and then the high-pass one.

    Examples
    --------
    >>> sg.banks.papadakis(2.0)(1.0).round(3)
    array([0.707, 0.707])
    """
    return _pair("papadakis", np.positive, lambda_max, edge, 5 / 3)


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
        The low-pass kernel, and then the high-pass one.

    Examples
    --------
    >>> sg.banks.regular(2.0)([0.0, 1.0]).round(3)
    array([[1.   , 0.   ],
           [0.707, 0.707]])
    """
    steepness = check_integer("steepness", steepness, at_most=100)
    return design("regular", partial(_regular, steepness), lambda_max, [0.5], piecewise=False)


def _pair(name: str, ramp: Curve, lambda_max: float, edge: float, ratio: float) -> Bank:
    ends = check_real("edge", edge, above=0, below=1) * np.array([1, ratio])
    return design(name, partial(crossfades, ramp, ends[:1], ends[1:]), lambda_max, ends)


def _smoothstep(t: Floats) -> Floats:
    return t**2 * (3 - 2 * t)


def _logarithm(t: Floats) -> Floats:
    return np.log2(1 + t)


def _regular(steepness: int, u: Floats, members: slice) -> Floats:
    s = 2 * u - 1
    for _ in range(steepness):
        s = np.sin(np.pi / 2 * s)
    return np.sin(np.pi / 4 * np.hstack([1 - s, 1 + s])[:, members])
