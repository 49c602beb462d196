"""One step of a recurrence on one part, as a task that leaves its inputs as they are."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from spectralgcn._backends.cpu.backend import is_for_numba
from spectralgcn._backends.edge_list import compiled_step, scipy_product
from spectralgcn._backends.matrix import ScaledAdjacency
from spectralgcn._backends.protocol import Steps
from spectralgcn._base.threads import for_row_ranges
from spectralgcn._signals.door import share_of_cores
from spectralgcn.distributed._part import Part
from spectralgcn.distributed._state import Block, State, plain


class Factors(NamedTuple):
    """One row of `Steps`."""

    scale: float
    shift: float
    carry: float
    gather: tuple[float, ...]
    scatter: tuple[float, ...]
    keeps_previous: bool
    """Whether the next step will read the iterate before the new one."""

    @classmethod
    def of(cls, steps: Steps, k: int) -> "Factors":
        weights = [() if w is None else tuple(w[k].tolist()) for w in (steps.gather, steps.scatter)]
        scale, shift, carry = (float(each[k]) for each in (steps.scale, steps.shift, steps.carry))
        return cls(
            scale, shift, carry, weights[0], weights[1], bool(steps.carry[k + 1 : k + 2].any())
        )


class Job(NamedTuple):
    """The size of the whole call, so that all its tasks choose alike."""

    multiplications: int
    n_tasks: int
    """How many could run at the same time."""


def advance(
    factors: Factors, job: Job, part: Part, state: State, received: Sequence[Block]
) -> State:
    nothing = np.empty((0, state.terms.shape[2]), state.terms.dtype)
    halo = np.concatenate([nothing, *received])
    step = _compiled_step if is_for_numba(job.multiplications) else _scipy_step
    # The whole result is checked for overflow.
    with share_of_cores(job.n_tasks), np.errstate(over="ignore", invalid="ignore"):
        new, terms = step(factors, part, state, halo)
    previous = state.values if factors.keeps_previous else nothing
    return replace(state, values=new, previous=previous, terms=terms)


def _compiled_step(factors: Factors, part: Part, state: State, halo: Block) -> tuple[Block, Block]:
    _, n_rows, width = state.terms.shape
    new = state.spares.empty((n_rows, width), halo.dtype)
    new_terms = state.spares.empty((len(factors.scatter), n_rows, width), halo.dtype)
    weights = np.empty(0) if part.weights is None else part.weights
    matrix: list[Block] = [part.columns, weights, *state.scaling]
    step = partial(
        compiled_step(halo.dtype, width),
        tuple(map(plain, matrix)),
        tuple(map(np.array, (factors[:3], factors.gather, factors.scatter))),
        tuple(map(plain, (state.values, halo, state.previous, state.terms))),
        (new, new_terms),
    )
    for_row_ranges(step, n_rows, (len(part.columns) + n_rows) * width)
    return new, new_terms if factors.scatter else state.terms


def _scipy_step(factors: Factors, part: Part, state: State, halo: Block) -> tuple[Block, Block]:
    """The path of small jobs, and the reference for the compiled step."""
    current, terms = state.values, state.terms
    new = np.zeros(terms.shape[1:], halo.dtype)
    if factors.scale:
        links = part.links()
        matrix = ScaledAdjacency(links, *state.scaling[1:])
        links.data = matrix.off_diagonal()
        beside = scipy_product(links, np.concatenate([current, halo]))
        new += factors.scale * (beside + matrix.diagonal[:, None] * current)
    weights = factors.shift, factors.carry, *factors.gather
    for weight, operand in zip(weights, [current, state.previous, *terms], strict=False):
        if weight:
            new += weight * operand
    if factors.scatter:
        terms = terms + np.array(factors.scatter, new.dtype)[:, None, None] * new
    return new, terms
