"""The Chebyshev convolution with PyG's conventions."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from spectralgcn._base.checks import check_choice, check_integer
from spectralgcn.pyg._edges import Edges, laplacian, read_edges
from spectralgcn.pyg._layer import Layer, linear, optional_bias
from spectralgcn.pyg._propagation import UNIT_INTERVAL, Propagation, accumulate, runs_on_host
from spectralgcn.torch._features import dense
from spectralgcn.torch._polynomials import Polynomials, mix_and_sum


class ChebConv(Layer):
    """PyG's ChebConv, the Chebyshev convolution of Defferrard, Bresson and Vandergheynst (2016).

    It computes Σ T_k(2L/lambda_max − I)·X·W_k + b over k = 0 … K − 1, where T_k is a Chebyshev
    polynomial.

    Parameters
    ----------
    in_channels, out_channels
        The number of features of each node in the input and in the output. If `in_channels` is -1,
        it is taken from the first input.
    K
        The number of terms, which is one more than the degree.
    normalization
        ``"sym"`` for L = I − D^-½·A·D^-½, ``"rw"`` for I − D⁻¹·A, or None for D − A. As in PyG,
        self-loops are dropped, and the default ``flow`` multiplies by the transpose of L.
    bias
        Whether to learn b.
    **kwargs
        The options of PyG's MessagePassing, such as ``flow``. An ``aggr`` other than a sum is
        refused.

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
        """Convolve the node features.

        Parameters
        ----------
        x
            The node features, of shape (..., n, in_channels).
        edge_index
            The sources and targets of the edges, of shape (2, E).
        edge_weight
            The weights of the edges, of shape (E,). The default is 1 for each.
        batch
            The graph that each node belongs to, of shape (n,).
        lambda_max
            One number, or one per graph if `batch` is given. The default is PyG's: twice the
            largest entry of L, taken over all the graphs of a batch.

        Returns
        -------
        Tensor
            The new features, of shape (..., n, out_channels).

        Examples
        --------
        >>> import torch
        >>> from spectralgcn.pyg import ChebConv
        >>> ChebConv(4, 2, K=3)(torch.ones(2, 4), torch.tensor([[0, 1], [1, 0]])).shape
        torch.Size([2, 2])
        """
        n = self._count_nodes(x)
        L = laplacian(read_edges(edge_index, edge_weight, n, x.dtype), self.normalization)
        propagate = Propagation(self._directed(_rescaled(L, lambda_max, batch, x.dtype)))
        degree = len(self.lins) - 1
        # With far fewer output channels it pays to multiply by the weights first, and to add the
        # terms up by Clenshaw's recurrence. That path gives the edge weights no gradient.
        narrows = degree and 2 * self.out_channels <= self.lins[0].in_features
        if narrows and runs_on_host(x) and propagate.is_constant:
            polynomials = Polynomials(propagate.as_operator(), UNIT_INTERVAL, degree)
            weights = torch.stack([lin.weight.T for lin in self.lins])
            y = mix_and_sum(polynomials, x, weights).movedim(0, -2)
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


def _add_product(total: Tensor, term: Tensor, lin: nn.Linear) -> Tensor:
    """total + lin(term), where possible with no tensor in between."""
    is_plain = term.ndim == 2 and lin.in_features and term.dtype == total.dtype == lin.weight.dtype
    if is_plain and runs_on_host(term):
        return total.addmm_(term, lin.weight.T)
    return accumulate(total, lin(term))


def _rescaled(L: Edges, lambda_max: Any, batch: Tensor | None, dtype: torch.dtype) -> Edges:
    """2L/lambda_max − I, for a Laplacian whose diagonal comes last."""
    if L.n == 0:
        return L
    if lambda_max is None:
        lambda_max = 2 * L.weights.max()
    elif not isinstance(lambda_max, Tensor):
        lambda_max = torch.tensor(lambda_max, dtype=dtype, device=L.weights.device)
    if lambda_max.numel() > 1:
        if batch is None or batch.shape != (L.n,):
            raise ValueError(
                f"lambda_max has {lambda_max.numel()} values, so batch must give the graph of each "
                f"of the {L.n} nodes, got {batch if batch is None else tuple(batch.shape)}."
            )
        lambda_max = lambda_max[batch].index_select(0, L.sources)
    weights = (2 * L.weights / lambda_max).reshape(-1)
    weights = weights.masked_fill(weights == math.inf, 0)  # As PyG does for lambda_max = 0.
    weights[-L.n :] -= 1
    return L._replace(weights=weights)
