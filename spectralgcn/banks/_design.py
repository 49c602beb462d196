"""What the designs share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from spectralgcn._base.arrays import Floats, Sampler
from spectralgcn._base.checks import check_integer, check_real
from spectralgcn.kernels import Bank
from spectralgcn.kernels._kernel import PIECEWISE_TOL, Batched, Traits

MAX_FILTERS = 1000

Curve = Callable[[Floats], Floats]
Gains = Callable[[Floats, slice], Floats]
"""From a column of λ/lambda_max and a range of members, to a column for each of those members."""


@dataclass(frozen=True, eq=False, repr=False)
class Design(Batched):
    """Gains on [0, 1], stretched to [0, lambda_max], with the call that made them."""

    name: str
    arguments: dict[str, Any]
    gains: Gains
    _traits: Traits

    def _at(self, lam: Floats) -> Sampler:
        return partial(self.gains, lam[:, None] / self._traits.design_end)

    def __repr__(self) -> str:
        return f"{self.name}({self._traits.n_members} filters on [0, {self._traits.design_end:g}])"


def design(
    name: str, gains: Gains, marks: Iterable[float], call: dict[str, Any], *, smooth: bool = False
) -> Bank:
    """A bank whose peaks and corners are `marks`. A pickle holds only `name` and its `call`."""
    plain = {key: np.asarray(value).tolist() for key, value in call.items()}
    end = check_real("lambda_max", plain["lambda_max"], above=0)
    traits = Traits(
        plain.get("n_filters", 2),  # A design without it is a pair.
        landmarks=tuple(end * mark for mark in marks),
        default_tol=Traits.default_tol if smooth else PIECEWISE_TOL,
        design_end=end,
        covered_up_to=end,
    )
    return Bank([Design(name, plain, gains, traits)])


def check_size(n_filters: int, at_least: int = 2) -> int:
    return check_integer("n_filters", n_filters, at_least=at_least, at_most=MAX_FILTERS)


def crossfades(ramp: Curve, rises: Floats, falls: Floats, top: float = 1.0) -> Gains:
    """Members that rise as the sine of an angle, and fall as its cosine, while `ramp` turns it.

    `rises` and `falls` have a row (start, end) for each member, but the first only falls. The
    gains at `top` hold beyond it, so that a bank stays tight if `lambda_max` was too low.
    """

    def turned(u: Floats, spans: Floats) -> Floats:
        starts, ends = spans.T
        shares = ((np.minimum(u, top) - starts) / (ends - starts)).clip(0, 1)
        turning = (shares > 0) & (shares < 1)
        shares[turning] = ramp(shares[turning])
        return shares

    def gains(u: Floats, members: slice) -> Floats:
        rising, falling = turned(u, rises[members]), turned(u, falls[members])
        if members.start == 0:
            rising[:, 0] = 1
        return np.sin(np.pi / 2 * np.minimum(rising, 1 - falling))

    return gains
