"""What the designs share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from spectralgcn._base.arrays import Floats, Sampler
from spectralgcn._base.checks import check_integer, check_real
from spectralgcn.kernels import Bank, Kernel

MAX_FILTERS = 1000
PIECEWISE_TOL = 1e-2
"""The default tolerance of a kernel with corners, whose Chebyshev series converges slowly."""

Curve = Callable[[Floats], Floats]
Gains = Callable[[Floats, slice], Floats]
"""From a column of λ/lambda_max and a range of members, to a column for each of those members.

Pickles hold these as partials, so their names and their leading arguments must stay.
"""


@dataclass(frozen=True, repr=False, eq=False)
class _Design(Kernel):
    name: str
    gains: Gains
    size: int
    lambda_max: float
    marks: tuple[float, ...]
    piecewise: bool

    def _evaluate(self, lam: Floats) -> Floats:
        return self._at(lam)(slice(0, self.size))

    def _at(self, lam: Floats) -> Sampler:
        return partial(self.gains, lam[:, None] / self.lambda_max)

    @property
    def _n_members(self) -> int:
        return self.size

    @cached_property
    def _landmarks(self) -> tuple[float, ...]:
        return tuple(self.lambda_max * mark for mark in self.marks)

    @property
    def _default_tol(self) -> float:
        return PIECEWISE_TOL if self.piecewise else super()._default_tol

    @property
    def _design_end(self) -> float:
        return self.lambda_max

    @property
    def _covered_up_to(self) -> float:
        return self.lambda_max

    def __repr__(self) -> str:
        return f"{self.name}({self.size} filters on [0, {self.lambda_max:g}])"


def design(
    name: str, gains: Gains, lambda_max: float, marks: Iterable[float], *, piecewise: bool = True
) -> Bank:
    """A bank from its gains. `marks` are its peaks and corners, as fractions of `lambda_max`."""
    lambda_max = check_real("lambda_max", lambda_max, above=0)
    size = gains(np.zeros((1, 1)), slice(0, MAX_FILTERS)).shape[1]
    return Bank([_Design(name, gains, size, lambda_max, tuple(marks), piecewise)])


def check_size(n_filters: int, at_least: int = 2) -> int:
    return check_integer("n_filters", n_filters, at_least=at_least, at_most=MAX_FILTERS)


def crossfades(ramp: Curve, starts: Floats, ends: Floats, u: Floats, members: slice) -> Floats:
    """A tight bank, in which each member hands over to the next between a start and an end.

    The two are the cosine and the sine of an angle that `ramp` takes from 0 to a right one. The
    gains at u = 1 hold beyond it, so that the bank stays tight if `lambda_max` was too low.
    """
    first, stop, _ = members.indices(len(starts) + 1)
    # Member j rises in crossfade j − 1 and falls in crossfade j.
    fades = slice(max(first - 1, 0), stop)
    turned = ((np.minimum(u, 1) - starts[fades]) / (ends - starts)[fades]).clip(0, 1)
    turning = (turned > 0) & (turned < 1)
    turned[turning] = ramp(turned[turning])
    gains = np.ones((len(u), stop - first))
    rising, falling = turned[:, : stop - 1 - fades.start], turned[:, first - fades.start :]
    gains[:, gains.shape[1] - rising.shape[1] :] = np.sin(np.pi / 2 * rising)
    gains[:, : falling.shape[1]] *= np.sin(np.pi / 2 * (1 - falling))
    return gains
