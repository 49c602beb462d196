"""The operations that layers are made of: filters, Chebyshev polynomials and weights."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from scipy.sparse import coo_array, csr_array
from torch import Tensor

from spectralgcn._backends import get_backend
from spectralgcn._base.arrays import Array, Floats
from spectralgcn._core.filters.base import Action, Filter, action_of
from spectralgcn._numerics.interval import Interval
from spectralgcn._numerics.operator import Operator, real_columns
from spectralgcn._numerics.recurrences import clenshaw, walk_terms
from spectralgcn._signals.door import check_rows, column_shape
from spectralgcn.torch._autograd import LinearMap
from spectralgcn.torch._tensors import as_complex, check_tensor, dense, is_sparse


@torch.compiler.disable
def apply_filter(f: Filter, x: Tensor, *, adjoint: bool = False) -> Tensor:
    """Apply a filter to a tensor, with derivatives of any order.

    The result is ``f(x)``, and the backward pass applies ``f.adjoint``. Only `x` gets a gradient:
    the edge weights and the kernel are constants. To learn a kernel, use `PolynomialResponse`.

    Parameters
    ----------
    f
        Any filter or filter bank. For a CUDA tensor it must be on the ``"cupy"`` backend.
    x
        A signal with the nodes first, shaped as for ``f(x)``. As elsewhere in torch, a NaN is not
        an error and spreads to the result.
    adjoint
        Whether to apply ``f.adjoint`` instead of `f`.

    Returns
    -------
    Tensor
        The filtered signal, with the shape of `x` and on its device. A filter bank adds a last
        axis with one entry per member, and its adjoint removes that axis.

    Examples
    --------
    >>> import torch
    >>> from spectralgcn.torch import apply_filter
    >>> x = torch.tensor([1.0, 0.0], requires_grad=True)
    >>> y = apply_filter(sg.gcn_filter([[0, 1], [1, 0]], self_loops=3), x)
    >>> y[0].backward()
    >>> x.grad
    tensor([0.7500, 0.2500])
    """
    action = action_of(f)
    check_tensor(x)
    check_rows(tuple(x.shape), len(action.nodes), "x")
    if x.is_cuda and f.backend == "numpy":
        raise TypeError(
            'x is on a GPU, but the filter uses the numpy backend. Pass f.to("cupy"), or x.cpu().'
        )
    if adjoint:
        column_shape(tuple(x.shape), action.n_members, "x")
    if action.n_times and x.shape[:2] != action.shape:
        raise ValueError(
            f"x must have shape {action.shape}, a column for each instant, got {tuple(x.shape)}. "
            "Make a filter with the n_times that it has."
        )
    x = as_complex(dense(x)) if action.is_complex else dense(x)
    linear = as_linear_map(action).adjoint if adjoint else as_linear_map(action)
    return linear(x.flatten(0, 1)).unflatten(0, action.shape) if action.n_times else linear(x)


def as_linear_map(action: Action) -> LinearMap:
    source = (action.n_rows,)
    target = (*source, action.n_members) if action.n_members else source
    return LinearMap(action.apply, action.apply_adjoint, source, target, action.backend)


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
        return LinearMap(self._terms, self.transposed._sum, (n,), (n, len(self)), backend)

    def mixed_sum(self, x: Tensor, weights: Tensor) -> Tensor:
        """Σ T_k·x·weights[k], with the nodes first, by Clenshaw's sum. Autograd keeps only x."""
        side_by_side = weights.transpose(0, 1).flatten(1)
        mixed = mix(x, side_by_side).unflatten(-1, (len(weights), weights.shape[-1]))
        return self.transposed.terms.adjoint(self.cast(mixed).movedim(-3, 0).mT)

    def series(self, coefficients: Floats) -> LinearMap:
        """From x to Σ coefficients[k]·T_k·x."""
        there, back = (partial(each._series, coefficients) for each in (self, self.transposed))
        return LinearMap(there, back, (self.operator.n,), (self.operator.n,), self.operator.backend)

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
        by_degree = terms.swapaxes(0, 1)
        for _ in walk_terms(self.operator, self.interval, self.degree, signal, by_degree):
            pass
        return terms.view(block.dtype).swapaxes(1, 2)

    def _sum(self, block: Array) -> Array:
        # With the identity as its coefficients, Clenshaw's recurrence gives block k to T_k alone.
        blocks = [block[..., k] for k in range(self.degree + 1)]
        return clenshaw(self.operator, self.interval, np.eye(len(blocks)), blocks)

    def _series(self, coefficients: Floats, block: Array) -> Array:
        return clenshaw(self.operator, self.interval, coefficients[:, None], [block])


def mix(x: Tensor, weight: Tensor) -> Tensor:
    """x·weight, dense, for a matrix of weights. Real weights serve complex features too."""
    if x.is_complex():
        weight = as_complex(weight)
    if not is_sparse(x):
        return x @ weight
    if x.dense_dim() or x.numel() == 0:
        return x.to_dense() @ weight
    if x.layout != torch.sparse_csr or x.ndim > 2:
        x = x.to_sparse_coo()
    if x.ndim > 2:
        return torch.stack([mix(part, weight) for part in x.unbind()])
    if x.requires_grad or not (x.is_cpu and weight.is_cpu and x.is_floating_point()):
        return torch.sparse.mm(x, weight)
    # To get the weights' gradient torch sorts the entries, which takes several times as long as
    # SciPy's whole product with the transpose.
    matrix = _scipy_copy(x.to(torch.promote_types(x.dtype, torch.float32)))
    host = get_backend("numpy")
    return LinearMap(matrix.dot, matrix.T.dot, x.shape[1:], x.shape[:1], host)(weight)


def _scipy_copy(x: Tensor) -> csr_array:
    """It avoids `to_sparse_csr`, which would warn a user of COO tensors that CSR is in beta."""
    if x.layout == torch.sparse_csr:
        parts = x.values().numpy(), x.col_indices().numpy(), x.crow_indices().numpy()
        return csr_array(parts, shape=x.shape, copy=True)
    x = x.coalesce()
    return coo_array((x.values().numpy(), x.indices().numpy()), shape=x.shape).tocsr()
