"""The layer of a graph convolutional network."""

import torch
from torch import Tensor

from spectralgcn._base.errors import warn
from spectralgcn._core.filters.base import Filter, action_of
from spectralgcn._core.filters.gcn import gcn_filter, is_default_rule
from spectralgcn._core.graph import GraphLike
from spectralgcn._core.laplacian import Laplacian
from spectralgcn.torch._exchange import check_tensor
from spectralgcn.torch._features import check_shape, is_sparse, mix
from spectralgcn.torch._filtering import as_linear_map
from spectralgcn.torch._layer import DeviceCopies, MixingLayer, refuse_edge_index


class GCNConv(MixingLayer):
    """The layer of a graph convolutional network (Kipf and Welling, 2017, equation 8).

    It computes f(X)·W + b. By default the filter f is D̃^-½·Ã·D̃^-½, where Ã = A + I is the
    adjacency matrix with self-loops and D̃ holds its row sums.

    Parameters
    ----------
    graph
        A graph, which stands for ``gcn_filter(graph)``, or any real filter to propagate with.
        Layers that are given the same filter share one copy of its matrix.
    in_channels, out_channels
        The number of features of each node in the input and in the output.
    bias
        Whether to learn b.
    device, dtype
        The device and the dtype of the parameters, as for `torch.nn.Linear`.

    Attributes
    ----------
    weight
        The matrix W, of shape (in_channels, out_channels).
    bias
        The vector b, of shape (out_channels,), or None.

    Examples
    --------
    >>> from spectralgcn.torch import GCNConv
    >>> GCNConv(sg.graphs.ring(10), 4, 2).weight.shape
    torch.Size([4, 2])
    """

    def __init__(
        self,
        graph: GraphLike | Filter,
        in_channels: int,
        out_channels: int,
        *,
        bias: bool = True,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__((), in_channels, out_channels, bias, device, dtype)
        self._filter = DeviceCopies(_propagation(graph, 2))
        self._was_given_a_graph = not isinstance(graph, Filter)

    @torch.compiler.disable
    def forward(self, x: Tensor, graph: GraphLike | Filter | None = None) -> Tensor:
        """Propagate the node features over the graph, and mix their channels.

        Parameters
        ----------
        x
            The node features, dense or sparse, of shape (..., n, in_channels).
        graph
            A graph or a filter to use in this call in place of the layer's own. A graph stands
            for ``gcn_filter(graph)``, with a warning if the layer was made with another rule.

        Returns
        -------
        Tensor
            The new features, dense, of shape (..., n, out_channels).

        Examples
        --------
        >>> import torch
        >>> from spectralgcn.torch import GCNConv
        >>> GCNConv(sg.graphs.ring(10), 4, 2)(torch.ones(32, 10, 4)).shape
        torch.Size([32, 10, 2])
        """
        check_tensor(x)
        resident = self._filter if graph is None else self._filter_for_call(graph, x)
        action = action_of(resident.on_device_of(x))
        check_shape(x, action.n_rows, self.in_channels)
        propagate = as_linear_map(action)
        # f(X)·W equals f(X·W), so the side with fewer channels is filtered.
        if is_sparse(x) or self.out_channels < self.in_channels:
            return self._finish(propagate(mix(x, self.weight).movedim(-2, 0)))
        return self._finish(mix(propagate(x.movedim(-2, 0)), self.weight))

    def _filter_for_call(self, graph: GraphLike | Filter, x: Tensor) -> DeviceCopies[Filter]:
        f, own = _propagation(graph, x.shape[-2] if x.ndim > 1 else 0), self._filter.value
        if not (isinstance(graph, Filter) or self._was_given_a_graph or is_default_rule(own)):
            warn(
                "graph is a plain graph, so this call propagates with gcn_filter(graph), but the "
                f"layer was made with another rule, {own!r}. Pass a filter on the new graph, "
                "made in the same way as that one."
            )
        return DeviceCopies(f)

    def extra_repr(self) -> str:
        return f"{self._filter.value!r}, {super().extra_repr()}"


def _propagation(graph: GraphLike | Filter, n_nodes: int) -> Filter:
    refuse_edge_index(graph, n_nodes, "Graph.from_edge_index(edge_index)")
    if isinstance(graph, Laplacian):
        raise TypeError(
            "graph must be a graph or a filter, got a Laplacian. Pass L.graph, or use ChebConv."
        )
    if not isinstance(graph, Filter):
        graph = gcn_filter(graph)
    action = action_of(graph)
    if not action.is_single or action.is_complex:
        raise TypeError(
            f"GCNConv propagates with one real filter, got {graph!r}. "
            "A bank or a complex filter works with apply_filter."
        )
    return graph
