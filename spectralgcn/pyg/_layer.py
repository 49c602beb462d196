"""What PyG's layers get from its MessagePassing and its Linear."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from spectralgcn._base.checks import check_choice, check_integer
from spectralgcn._stored import StoredLayer
from spectralgcn.pyg._edges import EdgeTensors


class Layer(StoredLayer, nn.Module):
    """A layer that sums weighted messages along the edges."""

    def __init__(
        self,
        aggr: Any = "add",
        *,
        aggr_kwargs: dict[str, Any] | None = None,
        flow: str = "source_to_target",
        node_dim: int = -2,
        decomposed_layers: int = 1,
    ) -> None:
        super().__init__()
        if aggr not in ("add", "sum") or aggr_kwargs:
            given = f"aggr_kwargs={aggr_kwargs!r}" if aggr_kwargs else f"aggr={aggr!r}"
            raise NotImplementedError(
                f'{given} is not supported: these layers sum their messages, as aggr="add" does. '
                "Use PyG's own layer for another aggregation."
            )
        check_choice("flow", flow, ["source_to_target", "target_to_source"])
        self.aggr = aggr
        self.flow = flow
        self.node_dim = node_dim
        self.decomposed_layers = decomposed_layers  # It saves memory in PyG, and changes no result.

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run `forward`, as any module does."""
        # PyG's tracer records the call and never enters `forward`. It would take any layer that is
        # not a MessagePassing for one that gives a result per edge type, and say nothing.
        if any(map(_is_traced_by_pyg, (*args, *kwargs.values()))):
            raise NotImplementedError(
                f"to_hetero cannot convert spectralgcn.pyg.{type(self).__name__}, because it does "
                "not derive from PyG's MessagePassing. Use torch_geometric.nn.HeteroConv with one "
                "such layer per edge type, or keep PyG's own layer in this model."
            )
        return super().__call__(*args, **kwargs)

    def _count_nodes(self, x: Any) -> int:
        """The number of nodes, after checking that the layer can run on these features."""
        if torch.jit.is_tracing():
            raise NotImplementedError(
                f"torch.jit.trace cannot follow spectralgcn.pyg.{type(self).__name__}, and would "
                "record this graph as a constant. Use torch.compile, or load the state_dict into "
                "PyG's own layer and trace that."
            )
        if not isinstance(x, Tensor) or x.ndim < 2:
            given = f"shape {tuple(x.shape)}" if isinstance(x, Tensor) else type(x).__name__
            raise ValueError(
                f"x must be a tensor of shape (..., nodes, channels), got {given}. "
                "As in PyG, this layer takes no pair of features of a bipartite graph."
            )
        if self.node_dim not in (-2, x.ndim - 2):
            raise NotImplementedError(
                f"node_dim={self.node_dim} is not supported for x of shape {tuple(x.shape)}. "
                "Move the nodes to the axis before the channels, and leave node_dim out."
            )
        return x.shape[-2]

    def _directed(self, edges: EdgeTensors) -> EdgeTensors:
        return edges if self.flow == "source_to_target" else edges.reversed()


def _is_traced_by_pyg(value: Any) -> bool:
    is_traced = isinstance(value, torch.fx.Proxy)
    return is_traced and type(value.tracer).__module__.startswith("torch_geometric")


class GlorotLinear(StoredLayer, nn.Linear):
    """A linear map whose weights start as Glorot and Bengio (2010) propose, as in PyG."""

    def reset_parameters(self) -> None:
        if self.in_features and not nn.parameter.is_lazy(self.weight):
            bound = math.sqrt(6 / sum(self.weight.shape))
            nn.init.uniform_(self.weight, -bound, bound)


class LazyLinear(StoredLayer, nn.LazyLinear):
    """It also learns its input size from a checkpoint. Until it has one, torch skips a reset."""

    def _load_from_state_dict(self, *arguments: Any) -> None:
        super()._load_from_state_dict(*arguments)
        if not nn.parameter.is_lazy(self.weight):
            self.in_features = self.weight.shape[1]


class LazyGlorotLinear(LazyLinear, GlorotLinear):
    cls_to_become = GlorotLinear


def linear(in_channels: int, out_channels: int, *, bias: bool, glorot: bool) -> nn.Linear:
    """With `in_channels` of -1 it takes that size from its first input, as in PyG."""
    out_channels = check_integer("out_channels", out_channels, at_least=1)
    if check_integer("in_channels", in_channels, at_least=-1) > 0:
        return (GlorotLinear if glorot else nn.Linear)(in_channels, out_channels, bias)
    return (LazyGlorotLinear if glorot else LazyLinear)(out_channels, bias)


def can_be_bypassed(lin: nn.Linear) -> bool:
    """Whether its weight is ready without a call. A lazy or pruned one sets it in a hook."""
    return not lin._forward_pre_hooks


def optional_bias(out_channels: int, bias: bool) -> nn.Parameter | None:
    return nn.Parameter(torch.zeros(out_channels)) if bias else None
