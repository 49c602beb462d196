"""What the designs share."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from spectralgcn._base.arrays import Floats, Sampler
from spectralgcn._base.checks import check_integer, check_real
from spectralgcn.kernels import Bank, Kernel
from spectralgcn.kernels._kernel import PIECEWISE_TOL, Traits

MAX_FILTERS = 1000

Curve = Callable[[Floats], Floats]
Gains = Callable[[Floats, slice], Floats]
"""From a column of λ/lambda_max and a range of members, to a column for each of those members."""


class Shape(NamedTuple):
    """A design on [0, 1]."""

    gains: Gains
    marks: Iterable[float]
    """Its peaks and corners."""
    is_piecewise: bool = True


class Design(Kernel):
    """A shape stretched to [0, lambda_max], with the call that made it."""

    def __init__(self, name: str, arguments: dict[str, Any], shape: Shape) -> None:
        self.name, self.arguments = name, arguments
        self._shape = shape
        self._end = check_real("lambda_max", arguments["lambda_max"], above=0)
        self._size = shape.gains(np.zeros((1, 1)), slice(0, MAX_FILTERS)).shape[1]

    def _evaluate(self, lam: Floats) -> Floats:
        return self._at(lam)(slice(0, self._size))

    def _at(self, lam: Floats) -> Sampler:
        return partial(self._shape.gains, lam[:, None] / self._end)

    @cached_property
    def _traits(self) -> Traits:
        marks = tuple(self._end * mark for mark in self._shape.marks)
        smooth = Traits(self._size, landmarks=marks, design_end=self._end, covered_up_to=self._end)
        return replace(smooth, default_tol=PIECEWISE_TOL) if self._shape.is_piecewise else smooth

    def __repr__(self) -> str:
        return f"{self.name}({self._size} filters on [0, {self._end:g}])"


def design(name: str, shape: Shape, **arguments: Any) -> Bank:
    """The bank that the public function `name` makes of these arguments, which a pickle holds."""
    plain = {key: np.asarray(value).tolist() for key, value in arguments.items()}
    return Bank([Design(name, plain, shape)])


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
