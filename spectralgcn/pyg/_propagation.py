"""The product of a list of edges with node features, differentiable in both."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import coo_array
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from spectralgcn._backends import get_backend
from spectralgcn._backends.edge_list import listed_product
from spectralgcn._backends.matrix import ScaledAdjacency
from spectralgcn._base.arrays import Array, slices
from spectralgcn._base.threads import for_each
from spectralgcn._numerics.interval import Interval
from spectralgcn._numerics.operator import SparseOperator, real_columns
from spectralgcn._stored import Stored
from spectralgcn.pyg._edges import EdgeTensors
from spectralgcn.torch._autograd import LinearMap, WeightedSum
from spectralgcn.torch._operations import Polynomials
from spectralgcn.torch._tensors import in_working_precision

_HOST = get_backend("numpy")
_VALUES_IN_A_TASK = 2**17


class EdgeProduct(Stored):
    """x ↦ scale·M·x for features of shape (..., n, channels), in the wider of their dtypes."""

    def __init__(self, edges: EdgeTensors) -> None:
        self.edges = edges

    def __call__(self, x: Tensor, scale: float = 1.0) -> Tensor:
        weights = self.edges.weights
        x = x.to(torch.promote_types(x.dtype, weights.dtype))
        if not runs_on_host(x):
            return self._in_torch(x, scale)
        if x.ndim == 2:  # With no view in between, callers can update the result in place cheaply.
            return self._on_host(x, scale)
        return self._on_host(x.movedim(-2, 0), scale).movedim(0, -2)

    def _on_host(self, signal: Tensor, scale: float) -> Tensor:
        if self.is_constant:
            return self._pattern.series(self._weights, scale)(signal)
        weights = scale * self.edges.weights
        return in_working_precision(lambda z: WeightedSum.apply(weights, z, self._pattern), signal)

    def _in_torch(self, x: Tensor, scale: float) -> Tensor:
        sources, targets, weights, _ = self.edges
        messages = scale * weights[:, None] * x.index_select(-2, sources)
        return torch.zeros_like(x).index_add(-2, targets, messages)

    @property
    def is_constant(self) -> bool:
        """Whether no derivative with respect to the weights is being taken."""
        weights = self.edges.weights
        is_tracked = weights.requires_grad and torch.is_grad_enabled()
        return not is_tracked and unpack_dual(weights).tangent is None

    def polynomials(self, degree: int) -> Polynomials:
        """The Chebyshev polynomials of M, on the host. They give the weights no gradient."""
        return Polynomials(self._pattern.operator(self._weights), Interval(-1.0, 1.0), degree)

    @cached_property
    def _weights(self) -> NDArray[Any]:
        weights = self.edges.weights.detach()
        # A copy, since the caller may change the tensor in place before the backward pass.
        return weights.to(torch.promote_types(weights.dtype, torch.float32), copy=True).numpy()

    @cached_property
    def _pattern(self) -> "_Pattern":
        sources, targets, _, n = self.edges
        return _Pattern(sources.numpy().astype(np.int32), targets.numpy().astype(np.int32), n)

    def chebyshev_terms(self, x: Tensor, degree: int) -> Iterator[Tensor]:
        """T_0 = x, T_1 = M·x and T_k = 2·M·T_(k−1) − T_(k−2), up to T_degree."""
        previous = current = x
        yield current
        for k in range(1, degree + 1):
            following = self(x) if k == 1 else self(current, scale=2).sub_(previous)
            previous, current = current, following
            yield current


def runs_on_host(x: Tensor) -> bool:
    """Whether the library's product serves. On a GPU and inside `torch.func`, torch's does."""
    return x.is_cpu and not torch._C._are_functorch_transforms_active()


def accumulate(total: Tensor, term: Tensor | None) -> Tensor:
    """total + term, into the caller's own `total` where possible, since new memory is slow."""
    if term is None:
        return total.contiguous()
    in_place = total.dtype == term.dtype and runs_on_host(total)
    return (total.add_(term) if in_place else total + term).contiguous()


@dataclass(frozen=True, eq=False)
class _Pattern:
    """One matrix for each edge, with a single 1. Their weighted sum is the graph's matrix.

    Written in this way it is a `Family` whose coefficients are the edge weights, so the autograd
    functions of a Chebyshev series also give the gradient for those weights.
    """

    sources: NDArray[np.int32]
    targets: NDArray[np.int32]
    n: int

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def transposed(self) -> "_Pattern":
        return _Pattern(self.targets, self.sources, self.n)

    def series(self, coefficients: NDArray[Any], scale: float = 1.0) -> LinearMap:
        there, back = (
            partial(each._product, coefficients, scale) for each in (self, self.transposed)
        )
        return LinearMap(there, back, (self.n,), (self.n,), _HOST)

    def moments(self, x: Array, y: Array) -> Array:
        """Re ⟨y[target], x[source]⟩ for each edge, with only a few edges' rows in memory."""
        x, y = (
            real_columns(np.ascontiguousarray(each.reshape(self.n, -1)), _HOST) for each in (x, y)
        )
        dots, step = np.empty(len(self), x.dtype), _VALUES_IN_A_TASK // x.shape[1] + 1

        def fill(some: slice) -> None:
            rows = x.take(self.sources[some], axis=0), y.take(self.targets[some], axis=0)
            np.einsum("ec,ec->e", *rows, out=dots[some])

        for_each(fill, slices(len(self), step))
        return dots

    def operator(self, weights: NDArray[Any]) -> SparseOperator:
        """The matrix in the form that the library's recurrences take."""
        sources, targets, n = self.sources, self.targets, self.n
        weights, loops = weights.astype(np.float64, copy=False), sources == targets
        diagonal = np.bincount(sources[loops], weights[loops], n).astype(np.float64, copy=False)
        links = coo_array((weights[~loops], (targets[~loops], sources[~loops])), (n, n)).tocsr()
        matrix = ScaledAdjacency(links, diagonal, np.ones(n), np.ones(n), symmetric_links=False)
        return SparseOperator(matrix, _HOST, symmetric=False)

    def _product(self, weights: NDArray[Any], scale: float, block: Array) -> Array:
        signal = real_columns(block, _HOST)
        return listed_product(self.sources, self.targets, weights, signal, scale).view(block.dtype)
