"""The product of a list of edges with node features, differentiable in both."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from spectralgcn._backends.protocol import Steps
from spectralgcn._numerics.interval import Interval
from spectralgcn._numerics.operator import SparseOperator
from spectralgcn._numerics.recurrences import walk_terms
from spectralgcn._stored import Stored
from spectralgcn.pyg._edges import Edges
from spectralgcn.pyg._host import Pattern
from spectralgcn.torch._exchange import in_working_precision
from spectralgcn.torch._series import Series

UNIT_INTERVAL = Interval(-1.0, 1.0)


class Propagation(Stored):
    """x ↦ scale·M·x for features of shape (..., n, channels), in the wider of their dtypes."""

    def __init__(self, edges: Edges) -> None:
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
        return in_working_precision(lambda z: Series.apply(weights, z, self._pattern), signal)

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

    def as_operator(self) -> SparseOperator:
        return self._pattern.operator(self._weights)

    @cached_property
    def _weights(self) -> NDArray[Any]:
        weights = self.edges.weights.detach()
        # A copy, since the caller may change the tensor in place before the backward pass.
        return weights.to(torch.promote_types(weights.dtype, torch.float32), copy=True).numpy()

    @cached_property
    def _pattern(self) -> Pattern:
        sources, targets, _, n = self.edges
        return Pattern(sources.numpy().astype(np.int32), targets.numpy().astype(np.int32), n)

    def chebyshev_terms(self, x: Tensor, degree: int) -> Iterator[Tensor]:
        """T_0(M)·x … T_degree(M)·x, from the library's recurrence run on tensors."""
        panel: Any = _TensorPanel(self)
        for _ in walk_terms(panel, UNIT_INTERVAL, degree, x, [None]):
            yield panel.current


def runs_on_host(x: Tensor) -> bool:
    """Whether the library's product serves. On a GPU and inside `torch.func`, torch's does."""
    return x.is_cpu and not torch._C._are_functorch_transforms_active()


def accumulate(total: Tensor, term: Tensor | None) -> Tensor:
    """total + term, into the caller's own `total` where possible, since new memory is slow."""
    if term is None:
        return total.contiguous()
    in_place = total.dtype == term.dtype and runs_on_host(total)
    return (total.add_(term) if in_place else total + term).contiguous()


class _TensorPanel:
    """The operator and the panel that `walk_terms` needs, on tensors that autograd follows."""

    unit = 1.0
    columns = slice(None)

    def __init__(self, propagate: Propagation) -> None:
        self._propagate = propagate

    def panels(self, *_: Any) -> Iterator["_TensorPanel"]:
        yield self

    def load(self, _: int, signal: Tensor) -> None:
        self._previous = self.current = signal

    def store(self, *_: Any) -> None:
        """The caller takes `current` itself, which saves a copy."""

    def run(self, steps: Steps) -> None:
        # The interval is centred on 0, so no step has a shift.
        for scale, carry in zip(steps.scale.tolist(), steps.carry.tolist(), strict=True):
            new = self._propagate(self.current, scale)
            new = new.add_(self._previous, alpha=carry) if carry else new
            self._previous, self.current = self.current, new
