"""Linear functions of arrays as torch operations, with derivatives of any order.

The derivative of a `LinearMap` is its adjoint. `WeightedSum` and `Moments` are each linear in both
of their tensors, and the derivatives of either can be written with these two alone.
"""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import repeat
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from spectralgcn._backends.protocol import Backend
from spectralgcn._base.arrays import Array, Floats
from spectralgcn.torch._tensors import call_on_arrays, in_working_precision

_COPIES = 6
"""About how many blocks of working memory a product needs, beside one for each bank member."""
_LEVELS = range(1, 64)
"""The depths to which torch's older vmap can be nested."""

Gradients = tuple[Tensor | None, Tensor | None, None]


@dataclass(frozen=True)
class LinearMap:
    """Two functions of (rows, width, *members) blocks on a backend, each the other's adjoint.

    `source` and `target` are each (rows, *members). A tensor may have any axes between those.
    """

    there: Callable[[Array], Array]
    back: Callable[[Array], Array]
    source: tuple[int, ...]
    target: tuple[int, ...]
    backend: Backend

    @property
    def adjoint(self) -> "LinearMap":
        return LinearMap(self.back, self.there, self.target, self.source, self.backend)

    def __call__(self, x: Tensor) -> Tensor:
        return in_working_precision(lambda signal: _Linear.apply(signal, self), x)

    def evaluate(self, x: Tensor) -> Tensor:
        """The image of a tensor in single or double precision, unseen by autograd."""
        (rows, *members), (rows_out, *members_out) = self.source, self.target
        inner = x.shape[1 : x.ndim - len(members)]
        shape = rows_out, *inner, *members_out
        if x.numel() == 0:
            return x.new_zeros(shape)
        copies = _COPIES + sum(members + members_out)

        def on_array(array: Array) -> Array:
            block = array.reshape(rows, math.prod(inner), *members)
            return self.backend.map_columns(self.there, block, copies).reshape(shape)

        return call_on_arrays(on_array, x)


class Family(Protocol):
    """Matrices B_k, such as the Chebyshev polynomials of a Laplacian."""

    def __len__(self) -> int: ...

    @property
    def transposed(self) -> "Family":
        """The adjoint of each."""

    def series(self, coefficients: Floats) -> LinearMap:
        """From x to Σ coefficients[k]·B_k·x."""

    def moments(self, x: Array, y: Array) -> Array:
        """Re ⟨y, B_k·x⟩ for each k."""


class _ArrayFunction(torch.autograd.Function):
    """Its `vmap` rule also serves the older vmap behind ``vectorize=True``, which skips it."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "forward" in vars(cls):  # Otherwise torch inspects it again on every call.
            vars(cls.forward)["__signature__"] = inspect.signature(cls.forward)

    @classmethod
    def apply(cls, *inputs: Any) -> Tensor:
        if not any(map(_is_batched, inputs)):
            return super().apply(*inputs) if _may_be_tracked(inputs) else cls.forward(*inputs)
        # Unwrap the batch axis of one level, apply the `vmap` rule, and wrap the result again.
        level = next(at for at in _LEVELS if any(_unbatch(each, at)[1] == 0 for each in inputs))
        plain, axes = zip(*(_unbatch(each, level) for each in inputs), strict=True)
        result, axis = cls.vmap(None, axes, *plain)
        return torch._add_batch_dim(result.movedim(axis, 0).contiguous(), 0, level)


def _may_be_tracked(inputs: tuple[Any, ...]) -> bool:
    """Whether torch must see the call, which on a small graph takes a third of a layer's time."""
    if torch.is_grad_enabled() or torch._C._are_functorch_transforms_active():
        return True
    if torch.jit.is_tracing():  # A call that the tracer does not see becomes a constant.
        return True
    return any(isinstance(x, Tensor) and unpack_dual(x).tangent is not None for x in inputs)


def _is_batched(value: Any) -> bool:
    return isinstance(value, Tensor) and torch._C._functorch.is_legacy_batchedtensor(value)


def _unbatch(value: Any, level: int) -> tuple[Any, int | None]:
    """The value with the batch axis of this level in front, and 0. With no such axis, None."""
    # Where there is none, torch adds one of the length that it is told.
    if _is_batched(value) and len(plain := torch._remove_batch_dim(value, level, 0, 0)):
        return plain, 0
    return value, None


class _Linear(_ArrayFunction):
    """It saves no tensor. Each derivative is this operation again, so derivatives can be nested."""

    @staticmethod
    def forward(x: Tensor, linear: LinearMap) -> Tensor:
        return linear.evaluate(x)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, LinearMap], output: Tensor) -> None:
        ctx.linear = inputs[1]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _Linear.apply(gradient, ctx.linear.adjoint), None

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor, _: None) -> Tensor:
        return _Linear.apply(tangent, ctx.linear)

    @staticmethod
    def vmap(_: Any, axes: tuple[int, None], x: Tensor, linear: LinearMap) -> tuple[Tensor, int]:
        return _Linear.apply(x.movedim(axes[0], 1), linear), 1


class _Bilinear(_ArrayFunction):
    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, Tensor, Family], output: Tensor) -> None:
        first, second, ctx.family = inputs
        ctx.save_for_backward(first, second)
        ctx.save_for_forward(first, second)

    @classmethod
    def jvp(cls, ctx: Any, d_first: Tensor, d_second: Tensor, _: None) -> Tensor:
        first, second = ctx.saved_tensors
        family = ctx.family
        return cls.apply(d_first, second, family) + cls.apply(first, d_second, family)

    @classmethod
    def vmap(cls, _: Any, axes: Any, a: Tensor, b: Tensor, family: Family) -> tuple[Tensor, int]:
        firsts = repeat(a) if axes[0] is None else a.unbind(axes[0])
        seconds = repeat(b) if axes[1] is None else b.unbind(axes[1])
        pairs = zip(firsts, seconds, strict=False)
        return torch.stack([cls.apply(*pair, family) for pair in pairs]), 0


class WeightedSum(_Bilinear):
    """Σ c_k·B_k·x, for a signal in single or double precision with its nodes first."""

    @staticmethod
    def forward(c: Tensor, x: Tensor, family: Family) -> Tensor:
        return family.series(c.double().numpy(force=True)).evaluate(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Gradients:
        (c, x), needed, family = ctx.saved_tensors, ctx.needs_input_grad, ctx.family
        return (
            Moments.apply(x, gradient, family) if needed[0] else None,
            WeightedSum.apply(c, gradient, family.transposed) if needed[1] else None,
            None,
        )


class Moments(_Bilinear):
    """Re ⟨y, B_k·x⟩ for each k."""

    @staticmethod
    def forward(x: Tensor, y: Tensor, family: Family) -> Tensor:
        if x.numel() == 0:
            return x.real.new_zeros(len(family))
        return call_on_arrays(family.moments, x, y)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Gradients:
        (x, y), needed, family = ctx.saved_tensors, ctx.needs_input_grad, ctx.family
        return (
            WeightedSum.apply(gradient, y, family.transposed) if needed[0] else None,
            WeightedSum.apply(gradient, x, family) if needed[1] else None,
            None,
        )
