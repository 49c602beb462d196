"""Any filter, applied to a tensor."""

import reprlib
from typing import Any

import torch
from torch import Tensor

from spectralgcn._core.filters.base import Filter
from spectralgcn._core.graph.partitioned import refuse_partitioned
from spectralgcn._signals.door import check_rows
from spectralgcn.torch._exchange import as_complex, check_tensor
from spectralgcn.torch._features import dense
from spectralgcn.torch._linear import LinearMap, Side


@torch.compiler.disable
def apply_filter(f: Filter, x: Tensor, *, adjoint: bool = False) -> Tensor:
    """Apply a filter to a tensor, with derivatives of any order.

    The result is ``f(x)``, and the backward pass applies ``f.adjoint``. Only `x` gets a gradient:
    the edge weights and the kernel are constants. To learn a kernel, use `ChebyshevResponse`.

    Parameters
    ----------
    f
        Any filter or filter bank. For a CUDA tensor it must be on the ``"cupy"`` backend.
    x
        A signal of shape (n,) or (n, ...), with the nodes first as for ``f(x)``. As elsewhere in
        torch, a NaN is not an error and spreads to the result.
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
    _check_filter(f)
    check_tensor(x)
    check_rows(tuple(x.shape), len(f._nodes), "x")
    if x.is_cuda and f.backend == "numpy":
        raise TypeError(
            'x is on a GPU, but the filter uses the numpy backend. Pass f.to("cupy"), or x.cpu().'
        )
    if adjoint and f._n_members and x.shape[1:][-1:] != (f._n_members,):
        raise ValueError(
            f"x must have a last axis of {f._n_members}, one entry for each member of the bank, "
            f"got shape {tuple(x.shape)}. The adjoint takes what the bank returned."
        )
    x = as_complex(dense(x)) if f._is_complex else dense(x)
    linear = as_linear_map(f)
    return (linear.adjoint if adjoint else linear)(x)


def as_linear_map(f: Filter) -> LinearMap:
    n = len(f._nodes)
    target = Side(n, (f._n_members,) if f._n_members else ())
    return LinearMap(f._apply, f._apply_adjoint, Side(n), target, f._backend)


def _check_filter(f: Any) -> None:
    refuse_partitioned(f)
    if not isinstance(f, Filter):
        raise TypeError(
            f"f must be a Filter, got {reprlib.repr(f)}. Make one with chebyshev_filter, "
            "exact_filter or gcn_filter."
        )
