"""A weighted sum of matrices times a signal, differentiable in the weights and in the signal.

`Series` and `Moments` are each linear in both of their tensors, and the derivatives of either can
be written with these two alone. That gives derivatives of any order.
"""

from typing import Any, Protocol

import torch
from torch import Tensor

from spectralgcn._base.arrays import Array, Floats
from spectralgcn.torch._exchange import call_on_arrays
from spectralgcn.torch._function import Function
from spectralgcn.torch._linear import LinearMap

Gradients = tuple[Tensor | None, Tensor | None, None]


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


class _Bilinear(Function):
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
    def vmap(
        cls, info: Any, axes: Any, first: Tensor, second: Tensor, family: Family
    ) -> tuple[Tensor, int]:
        firsts, seconds = (
            [tensor] * info.batch_size if axis is None else tensor.unbind(axis)
            for tensor, axis in [(first, axes[0]), (second, axes[1])]
        )
        pairs = zip(firsts, seconds, strict=True)
        return torch.stack([cls.apply(*pair, family) for pair in pairs]), 0


class Series(_Bilinear):
    """Σ c_k·B_k·x, for a signal in single or double precision with its nodes first."""

    @staticmethod
    def forward(c: Tensor, x: Tensor, family: Family) -> Tensor:
        return family.series(c.double().numpy(force=True)).evaluate(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Gradients:
        (c, x), needed, family = ctx.saved_tensors, ctx.needs_input_grad, ctx.family
        return (
            Moments.apply(x, gradient, family) if needed[0] else None,
            Series.apply(c, gradient, family.transposed) if needed[1] else None,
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
            Series.apply(gradient, y, family.transposed) if needed[0] else None,
            Series.apply(gradient, x, family) if needed[1] else None,
            None,
        )
