"""How evenly a bank covers the spectrum, and the kernel that evens it out."""

import numpy as np

from spectralgcn._base.arrays import Floats
from spectralgcn._base.checks import check_real
from spectralgcn._numerics.interval import Interval
from spectralgcn.kernels._composite import Complement, total_power
from spectralgcn.kernels._kernel import Kernel, KernelLike, as_kernel, check_poles, traits_of

_SAMPLES = 2**13
_ZOOMS = 7


def frame_bounds(kernel: KernelLike, lambda_max: float) -> tuple[float, float]:
    """A and B, the least and the greatest Σ_j |h_j(λ)|² on [0, lambda_max], found by sampling.

    A·‖x‖² ≤ ‖h(L)·x‖² ≤ B·‖x‖² for a symmetric L. The bank can be inverted if A > 0, and is tight
    if A = B.

    Parameters
    ----------
    kernel
        A bank, or any function of λ.
    lambda_max
        The end of the interval to cover, usually ``L.spectral_bound``.

    Returns
    -------
    tuple of float

    Examples
    --------
    >>> np.round(sg.banks.frame_bounds(sg.banks.mexican_hat(6, 2.0), 2.0), 3)
    array([0.177, 0.27 ])
    """
    h = as_kernel(kernel)
    upper = check_real("lambda_max", lambda_max, at_least=0)
    check_poles(h, Interval(0.0, upper))
    marks = np.array(traits_of(h).marks)
    fractions = np.r_[np.linspace(0, 1, _SAMPLES + 1), np.geomspace(1e-16, 1, _SAMPLES)]
    points = np.unique(np.r_[upper * fractions, marks, np.nextafter(marks, np.inf)].clip(0, upper))
    power = total_power(h, points)
    return _extreme(h, points, power, 1), _extreme(h, points, power, -1)


def complement(kernel: KernelLike, lambda_max: float, *, bound: float | None = None) -> Kernel:
    """√(bound − Σ_j |h_j|²): the kernel that makes a bank tight when it joins it.

    With the default bound it has a corner where it touches 0, so its default tolerance is 1e-2.
    With a larger bound it is as smooth as the bank, and a tighter ``tol=`` is cheap.

    Parameters
    ----------
    kernel, lambda_max
        As in `frame_bounds`.
    bound
        The frame bound of the joined bank: at least the default, the upper one of `kernel`.

    Returns
    -------
    Kernel

    Examples
    --------
    >>> hats = sg.banks.mexican_hat(6, 2.0)
    >>> tight = sg.kernels.Bank([hats, sg.banks.complement(hats, 2.0)])
    >>> np.round(sg.banks.frame_bounds(tight, 2.0), 3)
    array([0.27, 0.27])
    """
    _, greatest = frame_bounds(kernel, lambda_max)
    bound = greatest if bound is None else check_real("bound", bound)
    if bound < greatest * (1 - 1e-12):
        raise ValueError(
            f"bound={bound!r} is below the kernel's upper frame bound. Pass at least {greatest!r}, "
            "or leave it out."
        )
    return Complement(as_kernel(kernel), bound)


def _extreme(h: Kernel, points: Floats, power: Floats, sign: int) -> float:
    """The least power for sign 1 and the greatest for −1, by closing in on the best sample."""
    for _ in range(_ZOOMS):
        best = int((sign * power).argmin())
        left, right = points[max(best - 1, 0)], points[min(best + 1, len(points) - 1)]
        points = np.unique(np.r_[np.linspace(left, right, 64), points[best]])
        power = total_power(h, points)
    return sign * float((sign * power).min())
