"""The Chebyshev polynomials of a Laplacian, as the linear maps that layers are made of."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from torch import Tensor

from spectralgcn._base.arrays import Array, Floats
from spectralgcn._numerics.interval import Interval
from spectralgcn._numerics.operator import Operator, real_columns
from spectralgcn._numerics.recurrences import clenshaw, walk_terms
from spectralgcn.torch._exchange import as_complex
from spectralgcn.torch._features import mix
from spectralgcn.torch._linear import LinearMap, Side


@dataclass(frozen=True)
class Polynomials:
    """T_0(L̃) … T_degree(L̃), where L̃ is L with its interval mapped to [−1, 1]."""

    operator: Operator
    interval: Interval
    degree: int

    def __len__(self) -> int:
        return self.degree + 1

    @property
    def transposed(self) -> "Polynomials":
        return replace(self, operator=self.operator.adjoint)

    def cast(self, x: Tensor) -> Tensor:
        """A signal as the operator needs it: complex, if the operator is."""
        return as_complex(x) if self.operator.dtype.kind == "c" else x

    @property
    def terms(self) -> LinearMap:
        """From x to T_k·x, with k on a new last axis."""
        n, backend = self.operator.n, self.operator.backend
        stacked = Side(n, (self.degree + 1,))
        return LinearMap(self._terms, self.transposed._sum, Side(n), stacked, backend)

    @property
    def sum(self) -> LinearMap:
        """From z to Σ T_k·z[..., k]."""
        return self.transposed.terms.adjoint

    def series(self, coefficients: Floats) -> LinearMap:
        """From x to Σ coefficients[k]·T_k·x."""
        there, back = (partial(each._series, coefficients) for each in (self, self.transposed))
        side = Side(self.operator.n)
        return LinearMap(there, back, side, side, self.operator.backend)

    def moments(self, x: Array, y: Array) -> Array:
        """Re ⟨y, T_k·x⟩ for each k, where `x` lives, with one term in memory at a time."""
        backend = self.operator.backend
        signal, other = (
            real_columns(backend.to_device(array.reshape(len(array), -1)), backend)
            for array in (x, y)
        )
        term = backend.xp.empty((1, *signal.shape), signal.dtype)
        moments = backend.xp.zeros(self.degree + 1, signal.dtype)
        for k, columns in walk_terms(self.operator, self.interval, self.degree, signal, term):
            product = term[0, :, columns]
            product *= other[:, columns]
            moments[k] += product.sum()
        return backend.to_host(moments) if isinstance(x, np.ndarray) else moments

    def _terms(self, block: Array) -> Array:
        signal = real_columns(block, self.operator.backend)
        n, width = signal.shape
        # With a node's terms side by side, one dense product mixes them all.
        terms = self.operator.backend.xp.empty((n, self.degree + 1, width), signal.dtype)
        for _ in walk_terms(
            self.operator, self.interval, self.degree, signal, terms.swapaxes(0, 1)
        ):
            pass
        return terms.view(block.dtype).swapaxes(1, 2)

    def _sum(self, block: Array) -> Array:
        # With the identity as its coefficients, Clenshaw's recurrence gives block k to T_k alone.
        blocks = [block[..., k] for k in range(self.degree + 1)]
        return clenshaw(self.operator, self.interval, np.eye(len(blocks)), blocks)

    def _series(self, coefficients: Floats, block: Array) -> Array:
        return clenshaw(self.operator, self.interval, coefficients[:, None], [block])


def mix_and_sum(polynomials: Polynomials, x: Tensor, weights: Tensor) -> Tensor:
    """Σ T_k·x·weights[k], with the nodes first, by Clenshaw's sum. Autograd keeps only x."""
    side_by_side = weights.transpose(0, 1).flatten(1)
    mixed = mix(x, side_by_side).unflatten(-1, (len(weights), weights.shape[-1]))
    return polynomials.sum(polynomials.cast(mixed).movedim(-3, 0).mT)
