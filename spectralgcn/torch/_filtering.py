"""Any filter, applied to a tensor."""

import torch
from torch import Tensor

from spectralgcn._core.filters.base import Action, Filter, action_of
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
    action = action_of(f)
    check_tensor(x)
    check_rows(tuple(x.shape), len(action.nodes), "x")
    if x.is_cuda and f.backend == "numpy":
        raise TypeError(
            'x is on a GPU, but the filter uses the numpy backend. Pass f.to("cupy"), or x.cpu().'
        )
    if adjoint and action.n_members and x.shape[1:][-1:] != (action.n_members,):
        raise ValueError(
            f"x must have a last axis of {action.n_members}, one entry for each member of the "
            f"bank, got shape {tuple(x.shape)}. The adjoint takes what the bank returned."
        )
    if action.n_times and x.shape[:2] != action.shape:
        raise ValueError(
            f"x must have shape {action.shape}, a column for each instant, got {tuple(x.shape)}. "
            "Make a filter with the n_times that it has."
        )
    x = as_complex(dense(x)) if action.is_complex else dense(x)
    linear = as_linear_map(action).adjoint if adjoint else as_linear_map(action)
    return linear(x.flatten(0, 1)).unflatten(0, action.shape) if action.n_times else linear(x)


def as_linear_map(action: Action) -> LinearMap:
    source = Side(action.n_rows)
    target = Side(action.n_rows, (action.n_members,) if action.n_members else ())
    return LinearMap(action.apply, action.apply_adjoint, source, target, action.backend)
