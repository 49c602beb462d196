"""A linear function of arrays as a torch operation, whose derivative is its adjoint."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from spectralgcn._backends.protocol import Backend
from spectralgcn._base.arrays import Array
from spectralgcn.torch._exchange import call_on_arrays, in_working_precision
from spectralgcn.torch._function import Function

_COPIES = 6
"""About how many blocks of working memory a product needs, beside one for each bank member."""


@dataclass(frozen=True)
class Side:
    """The input or the output of a linear map: tensors of shape (rows, ..., *members)."""

    rows: int
    members: tuple[int, ...] = ()


@dataclass(frozen=True)
class LinearMap:
    """Two functions of (rows, width, *members) blocks on a backend, each the other's adjoint."""

    function: Callable[[Array], Array]
    adjoint_function: Callable[[Array], Array]
    source: Side
    target: Side
    backend: Backend

    @property
    def adjoint(self) -> "LinearMap":
        return LinearMap(
            self.adjoint_function, self.function, self.target, self.source, self.backend
        )

    def __call__(self, x: Tensor) -> Tensor:
        return in_working_precision(lambda signal: _Linear.apply(signal, self), x)

    def evaluate(self, x: Tensor) -> Tensor:
        """The image of a tensor in single or double precision, unseen by autograd."""
        inner = x.shape[1 : x.ndim - len(self.source.members)]
        shape = self.target.rows, *inner, *self.target.members
        if x.numel() == 0:
            return x.new_zeros(shape)
        copies = _COPIES + sum(self.source.members + self.target.members)

        def on_array(array: Array) -> Array:
            block = array.reshape(self.source.rows, math.prod(inner), *self.source.members)
            return self.backend.map_columns(self.function, block, copies).reshape(shape)

        return call_on_arrays(on_array, x)


class _Linear(Function):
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
