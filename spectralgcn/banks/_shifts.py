"""A kernel moved along the λ axis, and banks of such copies."""

import math
import reprlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spectralgcn._base.arrays import Floats, Sampler
from spectralgcn._numerics.interval import Interval
from spectralgcn.kernels import Bank, Kernel
from spectralgcn.kernels._kernel import KernelLike, as_kernel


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
    if window._n_members:
        raise ValueError("kernel must be one window, got a bank. Pick a member, as bank[0].")
    shifts = np.asarray(centers)
    is_numeric = shifts.dtype.kind in "iuf" and np.isfinite(shifts).all()
    if not is_numeric or shifts.ndim != 1 or shifts.size == 0:
        raise ValueError(
            f"centers must list finite frequencies, got {reprlib.repr(centers)}. For 20 equal "
            "steps, pass np.linspace(0, L.spectral_bound, 20)."
        )
    return Bank(Shifted(window, float(shift)) for shift in shifts)


@dataclass(frozen=True, repr=False)
class Shifted(Kernel):
    """h(λ − shift)."""

    kernel: Kernel
    shift: float

    def _evaluate(self, lam: Floats) -> NDArray[Any]:
        return self.kernel._evaluate(lam - self.shift)

    def _at(self, lam: Floats) -> Sampler:
        return self.kernel._at(lam - self.shift)

    def _pole_in(self, interval: Interval) -> float | None:
        moved = Interval(interval.lower - self.shift, interval.upper - self.shift)
        pole = self.kernel._pole_in(moved)
        return None if pole is None else pole + self.shift

    @property
    def _parts(self) -> tuple[Kernel, ...]:
        return (self.kernel,)

    @property
    def _breakpoints(self) -> tuple[float, ...]:
        return tuple(point + self.shift for point in self.kernel._breakpoints)

    @property
    def _landmarks(self) -> tuple[float, ...]:
        return tuple(point + self.shift for point in (0.0, *self.kernel._landmarks))

    @property
    def _design_end(self) -> float:
        end = self.kernel._design_end
        return end + self.shift if end else 0.0

    @property
    def _covered_up_to(self) -> float:
        return math.inf  # Whoever shifts a design has chosen where it lies.

    @property
    def _n_members(self) -> int | None:
        return self.kernel._n_members

    def __repr__(self) -> str:
        return f"{self.kernel!r} shifted by {self.shift:g}"
