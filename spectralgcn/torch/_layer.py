"""What the layers share: a graph that follows the features' device, and weights."""

import math
from typing import Any, Generic, Protocol, Self, TypeVar

import torch
from torch import Tensor, nn

from spectralgcn._base.checks import check_integer
from spectralgcn._base.errors import warn
from spectralgcn._stored import StoredLayer


class _Movable(Protocol):
    @property
    def backend(self) -> str: ...

    def to(self, backend: str) -> Self: ...


Value = TypeVar("Value", bound=_Movable)


class DeviceCopies(Generic[Value]):
    """A filter or a basis, which is copied to a GPU when the first features arrive there."""

    def __init__(self, value: Value) -> None:
        self.value = value
        self._gpu_copies: dict[torch.device, Value] = {}

    def on_device_of(self, x: Tensor) -> Value:
        if not x.is_cuda or self.value.backend == "cupy":
            return self.value
        if x.device not in self._gpu_copies:
            self._gpu_copies[x.device] = self.value.to("cupy")
        return self._gpu_copies[x.device]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """The value is immutable, so copies of a model share it and its prepared matrix."""
        return self


class MixingLayer(StoredLayer, nn.Module):
    """A layer whose weight is a stack of (in_channels, out_channels) matrices, with a bias."""

    def __init__(
        self,
        stack: tuple[int, ...],
        in_channels: int,
        out_channels: int,
        bias: bool,
        device: torch.device | str | None,
        dtype: torch.dtype | None,
    ) -> None:
        super().__init__()
        self.in_channels = check_integer("in_channels", in_channels, at_least=1)
        self.out_channels = check_integer("out_channels", out_channels, at_least=1)
        shape = (*stack, self.in_channels, self.out_channels)
        self.weight = nn.Parameter(torch.empty(shape, device=device, dtype=dtype))
        self.bias = nn.Parameter(self.weight.new_empty(self.out_channels)) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw each matrix of weights as Glorot and Bengio (2010) do, and zero the bias."""
        bound = math.sqrt(6 / (self.in_channels + self.out_channels))
        nn.init.uniform_(self.weight, -bound, bound)
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    def _finish(self, y: Tensor) -> Tensor:
        """Move the nodes from the first axis back behind the batch axes, and add the bias."""
        y = y.movedim(0, -2).contiguous()
        return y if self.bias is None else y + self.bias.to(y.dtype)

    def extra_repr(self) -> str:
        return f"{self.in_channels}, {self.out_channels}, bias={self.bias is not None}"


def refuse_edge_index(graph: Any, n_nodes: int, remedy: str) -> None:
    """PyG's second argument is a list of edges, which must not pass for a matrix of two nodes."""
    is_index = isinstance(graph, Tensor) and graph.dtype in (torch.int32, torch.int64)
    if not is_index or graph.shape[:-1] != (2,) or graph.layout != torch.strided:
        return
    # On two nodes, one edge reads the same both ways, and a number above 1 must be a weight.
    is_square = graph.shape[1] == n_nodes == 2
    if is_square and (graph.tolist() == [[0, 1], [1, 0]] or graph.max() > 1):
        return
    raise ValueError(
        f"The graph is a tensor of integers in shape {tuple(graph.shape)}, like PyG's edge_index. "
        f"Pass {remedy}, or use the layers of spectralgcn.pyg, which take an edge_index. If it is "
        "the adjacency of two nodes, pass it as floats."
    )


class ConventionLayer(StoredLayer, nn.Module):
    """A layer whose parameters mean something only for one basis and one kind of Laplacian."""

    @property
    def _convention(self) -> str:
        raise NotImplementedError

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        # In the metadata it adds no key, so the entries stay those of release 0.1.0.
        getattr(destination, "_metadata", {}).get(prefix[:-1], {})["convention"] = self._convention

    def _load_from_state_dict(self, state: Any, prefix: str, metadata: Any, *others: Any) -> None:
        if (saved := metadata.get("convention", self._convention)) != self._convention:
            warn(
                f"The parameters {prefix}* were saved for {saved}, but this layer has "
                f"{self._convention}, where they mean another filter. Make the layer as it was "
                "made for training."
            )
        super()._load_from_state_dict(state, prefix, metadata, *others)
