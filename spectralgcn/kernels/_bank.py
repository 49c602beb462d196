"""Several kernels that are applied together."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._base.arrays import Floats, Sampler, batches, with_columns
from spectralgcn._numerics.interval import Interval
from spectralgcn.kernels._kernel import Kernel, KernelLike, as_kernel, first_pole


class Bank(Kernel):
    """Kernels applied together. Its filter adds a last axis, with one entry for each member.

    A bank among `kernels` contributes all its members. ``len``, indexing, slicing and iteration
    give the members back.

    Parameters
    ----------
    kernels
        Any kernels, functions of λ and other banks.

    Examples
    --------
    >>> bank = sg.kernels.Bank([sg.kernels.LowPass(1.0), sg.kernels.HighPass(1.0)])
    >>> bank([0.5, 1.5])
    array([[1., 0.],
           [0., 1.]])
    """

    def __init__(self, kernels: Iterable[KernelLike]) -> None:
        if isinstance(kernels, Kernel) and kernels._n_members:
            kernels = [kernels]
        if not isinstance(kernels, Iterable):
            raise TypeError(
                f"kernels must be a list of kernels, got {kernels!r}. Put it in a list."
            )
        self._members = tuple(map(as_kernel, kernels))
        if not self._members:
            raise ValueError("kernels is empty; a Bank needs at least one kernel.")

    def _evaluate(self, lam: Floats) -> NDArray[Any]:
        sample, values = self._at(lam), np.empty((len(lam), len(self)))
        for members in batches(len(self), len(lam), at_least=8):
            values = with_columns(values, members, sample(members))
        return values

    def _at(self, lam: Floats) -> Sampler:
        starts = self._starts
        # Consecutive members that come from one bank share its sampler, which is made only once.
        last: dict[int, Sampler] = {}

        def sample_part(index: int, members: slice) -> NDArray[Any]:
            source, offset = _origin(self._members[index])
            if id(source) not in last:
                last.clear()
                last[id(source)] = source._at(lam)
            first, stop = max(members.start, starts[index]), min(members.stop, starts[index + 1])
            offset -= starts[index]
            return last[id(source)](slice(first + offset, stop + offset))

        def sample(members: slice) -> NDArray[Any]:
            met = range(bisect_right(starts, members.start) - 1, bisect_left(starts, members.stop))
            return np.hstack([sample_part(index, members) for index in met])

        return sample

    def _pole_in(self, interval: Interval) -> float | None:
        sources = (_origin(part)[0] for part in self._members)
        return first_pole({id(source): source for source in sources}.values(), interval)

    def _like(self, result: Kernel) -> Kernel:
        return Bank([result])

    @property
    def _parts(self) -> tuple[Kernel, ...]:
        return self._members

    @cached_property
    def _starts(self) -> list[int]:
        """The first column of each part, and then the number of columns."""
        return [0, *accumulate(part._n_members or 1 for part in self._members)]

    @cached_property
    def _singles(self) -> list[Kernel]:
        singles: list[Kernel] = []
        for part in self._members:
            if isinstance(part, Bank):
                singles.extend(part)
            elif part._n_members:
                singles.extend(_Member(part, index) for index in range(part._n_members))
            else:
                singles.append(part)
        return singles

    @property
    def _n_members(self) -> int:
        return self._starts[-1]

    def __len__(self) -> int:
        return self._n_members

    def __iter__(self) -> Iterator[Kernel]:
        return iter(self._singles)

    def __getitem__(self, index: int | slice) -> Kernel:
        return Bank(self._singles[index]) if isinstance(index, slice) else self._singles[index]

    def __getstate__(self) -> dict[str, Any]:
        return {"_members": self._members}

    def __repr__(self) -> str:
        return f"Bank({list(self._members)!r})"


@dataclass(frozen=True, repr=False)
class _Member(Kernel):
    """One member of a kernel that computes all its members together."""

    bank: Kernel
    index: int

    def _evaluate(self, lam: Floats) -> NDArray[Any]:
        return self.bank._at(lam)(slice(self.index, self.index + 1))[:, 0]

    @property
    def _parts(self) -> tuple[Kernel, ...]:
        return (self.bank,)

    def __repr__(self) -> str:
        return f"{self.bank!r}[{self.index}]"


def _origin(part: Kernel) -> tuple[Kernel, int]:
    """The kernel that computes a part's columns, and where among its own they begin."""
    return (part.bank, part.index) if isinstance(part, _Member) else (part, 0)
