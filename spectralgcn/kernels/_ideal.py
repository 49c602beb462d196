"""Ideal kernels, which jump between 0 and 1.

No polynomial comes close to a jump, so `chebyshev_filter` needs ``degree=`` for them.
"""

from dataclasses import dataclass

import numpy as np

from spectralgcn._base.arrays import Floats
from spectralgcn.kernels._kernel import Kernel
from spectralgcn.kernels._smooth import keep_real


@dataclass(frozen=True)
class _Cutoff(Kernel):
    c: float

    def __post_init__(self) -> None:
        keep_real(self, "c")

    @property
    def _breakpoints(self) -> tuple[float, ...]:
        return (self.c,)


class LowPass(_Cutoff):
    """1 where λ ≤ c, and 0 elsewhere.

    Parameters
    ----------
    c
        The cutoff frequency, which is passed.

    Examples
    --------
    >>> sg.kernels.LowPass(1.0)([0.5, 1.0, 1.5])
    array([1., 1., 0.])
    """

    def _evaluate(self, lam: Floats) -> Floats:
        return (lam <= self.c).astype(np.float64)


class HighPass(_Cutoff):
    """1 where λ > c, and 0 elsewhere.

    Parameters
    ----------
    c
        The cutoff frequency, which is removed.

    Examples
    --------
    >>> sg.kernels.HighPass(1.0)([0.5, 1.0, 1.5])
    array([0., 0., 1.])
    """

    def _evaluate(self, lam: Floats) -> Floats:
        return (lam > self.c).astype(np.float64)


@dataclass(frozen=True)
class BandPass(Kernel):
    """1 where lo < λ ≤ hi, and 0 elsewhere.

    Parameters
    ----------
    lo, hi
        The ends of the band. Only `hi` belongs to it, so adjoining bands do not overlap.

    Examples
    --------
    >>> sg.kernels.BandPass(1.0, 2.0)([1.0, 2.0, 3.0])
    array([0., 1., 0.])
    """

    lo: float
    hi: float

    def __post_init__(self) -> None:
        keep_real(self, "lo")
        keep_real(self, "hi", above=self.lo)

    def _evaluate(self, lam: Floats) -> Floats:
        return ((self.lo < lam) & (lam <= self.hi)).astype(np.float64)

    @property
    def _breakpoints(self) -> tuple[float, ...]:
        return self.lo, self.hi
