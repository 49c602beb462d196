"""One part's share of a panel, which each step hands to the next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spectralgcn._backends.protocol import CURRENT, Steps
from spectralgcn._base.arrays import Floats
from spectralgcn.distributed._part import Part
from spectralgcn.distributed._rules import Rule, Scaling
from spectralgcn.distributed._spares import Spares
from spectralgcn.distributed._tasks import Offer

Block = NDArray[Any]


class Shape(NamedTuple):
    width: int
    dtype: np.dtype
    n_terms: int
    n_blocks: int
    """The iterates and the terms, with a spare for each that a step writes."""

    @classmethod
    def of(cls, steps: Steps, width: int, dtype: np.dtype) -> "Shape":
        read, written = (0 if w is None else w.shape[1] for w in (steps.gather, steps.scatter))
        return cls(width, dtype, read + written, 2 + int(steps.carry.any()) + read + 2 * written)


@dataclass(frozen=True, eq=False)
class State(Offer):
    """`values` is the newest iterate. A block that will not be read has no rows."""

    previous: Block
    terms: Block
    """Of shape (count, rows, width)."""
    scaling: Scaling
    spares: Spares
    n_bytes: int

    def __sizeof__(self) -> int:
        return self.n_bytes


def reserve(rule: Rule, shape: Shape, part: Part, halo_degrees: Floats) -> State:
    """A state with no signal yet, which already counts with the size that it will have.

    Dask runs a task where most of its input is. This one runs beside the part, and then the signal
    comes to the state. Otherwise the part would go wherever the signal happened to be read.
    """
    scaling = rule.scaling(part, halo_degrees)
    nothing = np.empty((0, shape.width), shape.dtype)
    n_bytes = shape.n_blocks * part.n_rows * shape.width * shape.dtype.itemsize
    n_bytes += sum(vector.nbytes for vector in scaling) + part.outlets.rows.nbytes
    terms = np.empty((shape.n_terms, *nothing.shape), shape.dtype)
    return State(nothing, part.outlets, nothing, terms, scaling, Spares(), n_bytes)


def load(state: State, current: Block | None, terms: Sequence[Block]) -> State:
    """Terms that are not given are zero."""
    if current is not None:
        state = replace(state, values=plain(current))
    if len(terms) == 1:
        stacked = terms[0][None]
    elif terms:
        stacked = np.stack(terms)
    else:
        stacked = np.zeros((len(state.terms), *state.values.shape), state.values.dtype)
    return replace(state, terms=plain(stacked))


def stored(slot: int, state: State) -> Block:
    return state.values if slot == CURRENT else state.terms[slot]


def plain(array: Block) -> Block:
    """Row-major and aligned, which an array that came over the network or from disk may not be."""
    return np.require(array, requirements=["C", "A"])
