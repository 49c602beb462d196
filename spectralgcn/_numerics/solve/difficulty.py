"""How many steps conjugate gradients will take with the diagonal as their preconditioner."""

import math

import numpy as np
from scipy.sparse import csr_array

from spectralgcn._base.arrays import Floats, Mask
from spectralgcn._numerics.operator import SparseOperator
from spectralgcn._numerics.solve.conjugate_gradients import ConjugateGradients

MAX_STEPS = 200_000

_STEPS_PER_ROOT = 12
"""Eight digits take at most so many steps, times the root of the largest diagonal over shift."""
_PROBE_STEPS, _PROBE_STRIDE, _PROBE_TARGET = 32, 4, 3e-2
_HARD = 300
_LEVELS = 16


def most_steps(operator: SparseOperator, shift: Floats, free: Mask | None) -> float:
    """A bound from the diagonal alone. It holds where the diagonal dominates the operator."""
    rows = slice(None) if free is None else free
    with np.errstate(all="ignore"):
        share = float((shift / (operator.diagonal + shift))[rows].min(initial=1))
    return min(_STEPS_PER_ROOT / math.sqrt(share) if share > 0 else MAX_STEPS, MAX_STEPS)


def likely_steps(operator: SparseOperator, shift: Floats, free: Mask | None) -> float:
    """An estimate from the shape of the graph, or else from a short trial on a seeded vector."""
    is_free = np.ones(operator.n, bool) if free is None else free
    # A smooth vector feels the mean tie to the ground. A node that is not free ties its neighbours.
    diagonal = (operator.diagonal + shift) / operator.unit
    tie = np.where(is_free, shift / operator.unit, diagonal).sum() / diagonal[is_free].sum()
    smooth_steps = _STEPS_PER_ROOT / math.sqrt(max(tie, 1e-12))
    if smooth_steps < _HARD or not _is_long(operator.matrix.links):
        taken = _probe(operator, shift / operator.unit, diagonal, is_free)
        if taken is not None:
            return 4.0 * taken
    return min(max(smooth_steps, _HARD), most_steps(operator, shift, free))


def _is_long(links: csr_array) -> bool:
    """Whether a ball around a node grows slowly and keeps growing, as on a mesh or a road map."""
    n = links.shape[0]
    front, seen = np.diff(links.indptr).argmax(keepdims=True), np.zeros(n, bool)
    count = 0
    for _ in range(_LEVELS):
        seen[front], count = True, count + len(front)
        if count > n // 4 or len(front) == 0:
            return False
        around = links[front].indices
        front = np.unique(around[~seen[around]])
    return True


@np.errstate(all="ignore")
def _probe(operator: SparseOperator, shift: Floats, diagonal: Floats, free: Mask) -> int | None:
    """The steps that leave 3% at every node. A positive load shows each weakly tied part."""
    backend = operator.backend
    load = np.random.default_rng(0).random(operator.n) * diagonal * free
    pivots = np.where(diagonal > 0, diagonal, 1.0)
    load, shift, pivots, mask = (
        backend.to_device(column[:, None]) for column in (load, shift, pivots, free)
    )

    def product(x: Floats) -> Floats:
        return (operator.multiply(x, 1 / operator.unit) + shift * x) * mask

    def is_open() -> Mask:
        return ~(backend.column_maxima(abs(iteration.residual) / pivots) <= _PROBE_TARGET)

    load = load.astype(operator.dtype)
    iteration = ConjugateGradients(backend, product, load, lambda residual: residual / pivots)
    return iteration.n_steps if iteration.run(is_open, _PROBE_STEPS, _PROBE_STRIDE) else None
