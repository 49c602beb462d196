"""PyG's layers: three that propagate with the GCN rule, and the Chebyshev convolution."""

from typing import Any

import torch
from torch import Tensor, nn

from spectralgcn._base.checks import check_choice, check_integer, check_real
from spectralgcn.pyg._edges import (
    laplacian,
    normalized,
    read_edges,
    read_sparse,
    rescaled,
    with_one_loop_each,
)
from spectralgcn.pyg._layer import Layer, can_be_bypassed, linear, optional_bias
from spectralgcn.pyg._propagation import EdgeProduct, accumulate, runs_on_host
from spectralgcn.torch._tensors import dense, is_sparse


class _GcnRule(Layer):
    """A layer that propagates with D̃^-½·Ã·D̃^-½, and may cache that matrix."""

    normalize = True
    add_self_loops: bool
    cached: bool
    # It has PyG's name, because programs set it to None to drop the cached graph.
    _cached_edge_index: EdgeProduct | None = None

    def _propagation(self, x: Tensor, graph: Tensor, weight: Tensor | None) -> EdgeProduct:
        if self._cached_edge_index is None:
            propagate = self._read_graph(x, graph, weight)
            if self.cached and self.normalize:
                self._cached_edge_index = propagate
            return propagate
        n, kept = self._count_nodes(x), self._cached_edge_index.edges.n
        if kept != n:
            raise ValueError(
                f"x has {n} nodes, but with cached=True this layer keeps its first graph, which "
                f"has {kept}. For several graphs, pass cached=False."
            )
        return self._cached_edge_index

    def _read_graph(self, x: Tensor, graph: Tensor, weight: Tensor | None) -> EdgeProduct:
        n = self._count_nodes(x)
        adds_loops = self.normalize and self.add_self_loops
        loop = 2.0 if getattr(self, "improved", False) else 1.0  # Only GCNConv has that option.
        if isinstance(graph, Tensor) and is_sparse(graph):
            if self.flow != "source_to_target":
                raise ValueError(
                    f"flow={self.flow!r} does not go with a sparse edge_index, as in PyG. "
                    "Leave flow out, and pass the transposed matrix."
                )
            edges = read_sparse(graph, n)
            if adds_loops:  # For a sparse matrix PyG adds them on top of those that are there.
                edges = edges.with_loops(edges.weights.new_full((n,), loop))
        else:
            edges = self._directed(read_edges(graph, weight, n, x.dtype))
            if adds_loops:  # Without weights, PyG overlooks `improved`.
                edges = with_one_loop_each(edges, 1.0 if weight is None else loop)
        return EdgeProduct(normalized(edges) if self.normalize else edges)


class GCNConv(_GcnRule):
    """PyG's GCNConv, the graph convolution of Kipf and Welling (2017, equation 8).

    It computes D̃^-½·Ã·D̃^-½·X·W + b, where Ã is the adjacency matrix with self-loops and D̃ holds
    its degrees.

    Parameters
    ----------
    in_channels, out_channels
        The number of features of each node in the input and in the output. If `in_channels` is -1,
        it is taken from the first input.
    improved
        Whether the added self-loops weigh 2 instead of 1. As in PyG, this has no effect on a list
        of edges that comes without weights.
    cached
        Whether to keep the first graph and ignore the graph of every later call.
    add_self_loops
        Whether to give a self-loop to each node that has none. The default is `normalize`.
    normalize
        Whether to divide by the degrees. If False, the weights are used as they are.
    bias
        Whether to learn b.
    **kwargs
        The options of PyG's MessagePassing, such as ``flow``. An ``aggr`` other than a sum is
        refused.

    Examples
    --------
    >>> import torch
    >>> from spectralgcn.pyg import GCNConv
    >>> GCNConv(4, 2)(torch.ones(3, 4), torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])).shape
    torch.Size([3, 2])
    """

    bias: nn.Parameter | None

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        improved: bool = False,
        cached: bool = False,
        add_self_loops: bool | None = None,
        normalize: bool = True,
        bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if add_self_loops and not normalize:
            raise ValueError(
                "add_self_loops=True needs normalize=True, as in PyG. Leave it out, and put the "
                "self-loops into edge_index."
            )
        self.in_channels, self.out_channels = in_channels, out_channels
        self.improved, self.cached, self.normalize = improved, cached, normalize
        self.add_self_loops = normalize if add_self_loops is None else add_self_loops
        self.lin = linear(in_channels, out_channels, bias=False, glorot=True)
        self.register_parameter("bias", optional_bias(out_channels, bias))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw new weights, zero the bias, and forget the cached graph."""
        self.lin.reset_parameters()
        if self.bias is not None:
            nn.init.zeros_(self.bias)
        self._cached_edge_index = None

    @torch.compiler.disable
    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        """Map x, of shape (..., n, in_channels), to (..., n, out_channels).

        `edge_index` holds the sources and targets in shape (2, E), or is a sparse (n, n) tensor
        with one row per target. `edge_weight` has the shape (E,), and is 1 by default.
        """
        propagate = self._propagation(x, edge_index, edge_weight)
        # The side with fewer channels is propagated. If they are equal and x needs no gradient,
        # propagating x first saves the sparse product of the backward pass.
        width, out = x.shape[-1], self.out_channels
        is_narrower = width < out if x.requires_grad else width <= out
        propagates_first = is_narrower and not is_sparse(x) and _keeps_dtype(propagate, x)
        y = self.lin(propagate(x)) if propagates_first else propagate(self.lin(x))
        return accumulate(y, self.bias)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.in_channels}, {self.out_channels})"


class SGConv(_GcnRule):
    """PyG's SGConv, the simple graph convolution of Wu et al. (2019).

    It computes (D̃^-½·Ã·D̃^-½)^K·X·W + b, with Ã and D̃ as in `GCNConv`.

    Parameters
    ----------
    K
        The number of hops.
    cached
        Whether to keep the first propagated features, and ignore the features and the graph of
        every later call.
    in_channels, out_channels, add_self_loops, bias, **kwargs
        As in `GCNConv`.

    Examples
    --------
    >>> from spectralgcn.pyg import SGConv
    >>> list(SGConv(4, 2, K=3).state_dict())
    ['lin.weight', 'lin.bias']
    """

    _cached_x: Tensor | None

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        K: int = 1,
        cached: bool = False,
        add_self_loops: bool = True,
        bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.in_channels, self.out_channels = in_channels, out_channels
        self.K = check_integer("K", K)
        self.cached, self.add_self_loops = cached, add_self_loops
        self.lin = linear(in_channels, out_channels, bias=bias, glorot=False)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw new parameters, and forget the cached features."""
        self.lin.reset_parameters()
        self._cached_x = None

    @torch.compiler.disable
    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        """Propagate over K hops and mix the channels. The arguments are as in `GCNConv`."""
        if self._cached_x is not None:
            return self.lin(self._cached_x)
        propagate = self._read_graph(x, edge_index, edge_weight)
        # The product with W commutes with the hops, so it goes first where it drops columns.
        narrows = self.out_channels < self.lin.in_features and can_be_bypassed(self.lin)
        mixes_first = narrows and not self.cached and _keeps_dtype(propagate, x)
        y = nn.functional.linear(x, self.lin.weight) if mixes_first else dense(x)
        for _ in range(self.K):
            y = propagate(y)
        if mixes_first:
            return accumulate(y, self.lin.bias)
        if self.cached and self.K:
            self._cached_x = y.detach()
        return self.lin(y)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.in_channels}, {self.out_channels}, K={self.K})"


class APPNP(_GcnRule):
    """PyG's APPNP, the propagation by personalized PageRank of Gasteiger et al. (2019).

    Starting from Z = X, it takes K steps of Z ← (1 − α)·D̃^-½·Ã·D̃^-½·Z + α·X, with Ã and D̃ as in
    `GCNConv`. It has no parameters to learn.

    Parameters
    ----------
    K
        The number of steps.
    alpha
        The probability α of a restart.
    dropout
        The probability of dropping an edge at each step of training. As in PyG, an edge that has
        been dropped stays out for the remaining steps.
    cached, add_self_loops, normalize, **kwargs
        As in `GCNConv`, but `add_self_loops` is ignored without `normalize`.

    Examples
    --------
    >>> import torch
    >>> from spectralgcn.pyg import APPNP
    >>> APPNP(K=10, alpha=0.2)(torch.tensor([[1.0], [0.0]]), torch.tensor([[0, 1], [1, 0]])).T
    tensor([[0.6000, 0.4000]])
    """

    def __init__(
        self,
        K: int,
        alpha: float,
        dropout: float = 0.0,
        cached: bool = False,
        add_self_loops: bool = True,
        normalize: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.K, self.alpha = check_integer("K", K), alpha
        self.dropout = check_real("dropout", dropout, at_least=0, at_most=1)
        self.cached, self.add_self_loops, self.normalize = cached, add_self_loops, normalize

    def reset_parameters(self) -> None:
        """Forget the cached graph. The layer has no parameters."""
        self._cached_edge_index = None

    @torch.compiler.disable
    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        """Take K steps, which keep the shape of `x`. The arguments are as in `GCNConv`."""
        propagate = self._propagation(x, edge_index, edge_weight)
        y = dense(x)
        restart = self.alpha * y
        for _ in range(self.K):
            if self.dropout and self.training:
                weights = nn.functional.dropout(propagate.edges.weights, self.dropout)
                propagate = EdgeProduct(propagate.edges._replace(weights=weights))
            y = accumulate((1 - self.alpha) * propagate(y), restart)
        return y.contiguous()

    def __repr__(self) -> str:
        return f"{type(self).__name__}(K={self.K}, alpha={self.alpha})"


class ChebConv(Layer):
    """PyG's ChebConv, the Chebyshev convolution of Defferrard, Bresson and Vandergheynst (2016).

    It computes Σ T_k(2L/lambda_max − I)·X·W_k + b over k = 0 … K − 1, where T_k is a Chebyshev
    polynomial.

    Parameters
    ----------
    K
        The number of terms, which is one more than the degree.
    normalization
        ``"sym"`` for L = I − D^-½·A·D^-½, ``"rw"`` for I − D⁻¹·A, or None for D − A. As in PyG,
        self-loops are dropped, and the default ``flow`` multiplies by the transpose of L.
    in_channels, out_channels, bias, **kwargs
        As in `GCNConv`.

    Examples
    --------
    >>> from spectralgcn.pyg import ChebConv
    >>> list(ChebConv(4, 2, K=2).state_dict())
    ['bias', 'lins.0.weight', 'lins.1.weight']
    """

    bias: nn.Parameter | None

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        K: int,
        normalization: str | None = "sym",
        bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_choice("normalization", normalization, [None, "sym", "rw"])
        self.in_channels, self.out_channels = in_channels, out_channels
        self.normalization = normalization
        self.lins: Any = nn.ModuleList(
            linear(in_channels, out_channels, bias=False, glorot=True)
            for _ in range(check_integer("K", K, at_least=1))
        )
        self.register_parameter("bias", optional_bias(out_channels, bias))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw new weights, and zero the bias."""
        for lin in self.lins:
            lin.reset_parameters()
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    @torch.compiler.disable
    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        edge_weight: Tensor | None = None,
        batch: Tensor | None = None,
        lambda_max: Tensor | float | None = None,
    ) -> Tensor:
        """Map x, of shape (..., n, in_channels), to (..., n, out_channels).

        The edges are as in `GCNConv`, but cannot be a sparse tensor. `lambda_max` is one number, or
        one per graph if `batch` gives the graph of each node. Its default is PyG's: twice the
        largest entry of L, taken over all the graphs of a batch.
        """
        n = self._count_nodes(x)
        L = laplacian(read_edges(edge_index, edge_weight, n, x.dtype), self.normalization)
        propagate = EdgeProduct(self._directed(rescaled(L, lambda_max, batch, x.dtype)))
        degree = len(self.lins) - 1
        # With far fewer output channels it pays to multiply by the weights first, and to add the
        # terms up by Clenshaw's recurrence. That path gives the edge weights no gradient.
        narrows = degree > 0 and 2 * self.out_channels <= self.lins[0].in_features
        are_plain = all(map(can_be_bypassed, self.lins))
        if narrows and are_plain and runs_on_host(x) and propagate.is_constant:
            weights = torch.stack([lin.weight.T for lin in self.lins])
            y = propagate.polynomials(degree).mixed_sum(x, weights).movedim(0, -2)
        else:
            terms = propagate.chebyshev_terms(dense(x), degree)
            y = self.lins[0](next(terms))
            for lin, term in zip(self.lins[1:], terms, strict=True):
                y = _add_product(y, term, lin)
        return accumulate(y, self.bias)

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}({self.in_channels}, {self.out_channels}, K={len(self.lins)}, "
            f"normalization={self.normalization})"
        )


def _keeps_dtype(propagate: EdgeProduct, x: Tensor) -> bool:
    """Whether the products with the graph and with W give the same dtype in either order."""
    is_autocast = torch.is_autocast_enabled("cuda" if x.is_cuda else "cpu")
    return x.dtype == propagate.edges.weights.dtype and not is_autocast


def _add_product(total: Tensor, term: Tensor, lin: nn.Linear) -> Tensor:
    """total + lin(term), where possible with no tensor in between."""
    fits = term.ndim == 2 and term.dtype == total.dtype == lin.weight.dtype
    if fits and can_be_bypassed(lin) and runs_on_host(term):
        return total.addmm_(term, lin.weight.T)
    return accumulate(total, lin(term))
