"""PyG's list of edges, checked, and the matrices that PyG makes of it.

All of this is written in torch's operations, so gradients reach the edge weights.
"""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from spectralgcn._stored import stored_tuple


@stored_tuple
class EdgeTensors(NamedTuple):
    """The matrix that has weights[e] in row targets[e] and column sources[e]. Repeats add up."""

    sources: Tensor
    targets: Tensor
    weights: Tensor
    n: int

    def reversed(self) -> "EdgeTensors":
        return EdgeTensors(self.targets, self.sources, self.weights, self.n)

    def select(self, chosen: Tensor) -> "EdgeTensors":
        parts = self.sources, self.targets, self.weights
        sources, targets, weights = (part.masked_select(chosen) for part in parts)
        return EdgeTensors(sources, targets, weights, self.n)

    def without_loops(self) -> "EdgeTensors":
        links = self.sources != self.targets
        return self if links.all() else self.select(links)

    def with_loops(self, weights: Tensor) -> "EdgeTensors":
        """One more edge from each node to itself, after all the others."""
        nodes = torch.arange(self.n, dtype=self.sources.dtype, device=self.sources.device)
        sources, targets = torch.cat([self.sources, nodes]), torch.cat([self.targets, nodes])
        return EdgeTensors(sources, targets, torch.cat([self.weights, weights]), self.n)

    def sums_at(self, ends: Tensor) -> Tensor:
        return self.weights.new_zeros(self.n).scatter_add(0, ends.long(), self.weights)

    def scaled(self, factors: Tensor) -> "EdgeTensors":
        """Each weight multiplied by the factors at both of its ends."""
        first, second = (factors.index_select(0, ends) for ends in (self.sources, self.targets))
        return self._replace(weights=first * self.weights * second)


def read_edges(
    edge_index: Any, edge_weight: Tensor | None, n: int, dtype: torch.dtype
) -> EdgeTensors:
    """The edges of a (2, E) tensor. They weigh 1, in `dtype`, unless weights are given."""
    if hasattr(edge_index, "as_tensor"):  # PyG's EdgeIndex.
        edge_index = edge_index.as_tensor()
    if not isinstance(edge_index, Tensor) or edge_index.layout != torch.strided:
        raise TypeError(
            f"edge_index must be a tensor of shape (2, E), got {_describe(edge_index)}. "
            "Convert a sparse matrix with torch_geometric.utils.to_edge_index."
        )
    if edge_index.shape[:-1] != (2,) or edge_index.dtype not in (torch.int64, torch.int32):
        raise ValueError(
            f"edge_index must hold integers in shape (2, E), got {_describe(edge_index)}. "
            "Its first row has the source of each edge, and its second row the target."
        )
    count = edge_index.shape[1]
    if count and edge_index.is_cpu:  # A GPU checks its indices itself, without making us wait.
        least, greatest = map(int, edge_index.aminmax())
        if least < 0 or greatest >= n:
            raise IndexError(
                f"edge_index names node {least if least < 0 else greatest}, but there are {n} "
                "nodes, numbered from 0. Check that it belongs to these features."
            )
    if edge_weight is None:
        edge_weight = torch.ones(count, dtype=dtype, device=edge_index.device)
    elif not isinstance(edge_weight, Tensor) or edge_weight.shape not in [(count,), (count, 1)]:
        raise ValueError(
            f"edge_weight must be a tensor with one number for each of {count} edges, got "
            f"{_describe(edge_weight)}."
        )
    elif edge_weight.is_complex():
        raise TypeError(f"edge_weight must be real, got {edge_weight.dtype}.")
    weights = edge_weight if edge_weight.is_floating_point() else edge_weight.to(dtype)
    return EdgeTensors(edge_index[0], edge_index[1], weights.reshape(count), n)


def read_sparse(adj_t: Tensor, n: int) -> EdgeTensors:
    """The edges of a sparse tensor with a row for each target, as PyG's ``adj_t`` has."""
    if adj_t.shape != (n, n) or adj_t.dense_dim():
        raise ValueError(
            f"A sparse edge_index must have shape ({n}, {n}), with a row and a column for each "
            f"row of x, got {tuple(adj_t.shape)}."
        )
    entries = adj_t.to_sparse_coo().coalesce()
    return read_edges(entries.indices(), entries.values(), n, torch.get_default_dtype()).reversed()


def with_one_loop_each(edges: EdgeTensors, default: float) -> EdgeTensors:
    """A node keeps the last of its self-loops, and gets one of weight `default` if it has none."""
    links, weights = edges.without_loops(), edges.weights.new_full((edges.n,), default)
    if links is not edges:
        loops = edges.select(edges.sources == edges.targets)
        weights = weights.index_put((loops.sources,), loops.weights)
    return links.with_loops(weights)


def normalized(edges: EdgeTensors) -> EdgeTensors:
    """D^-½·A·D^-½, with the degrees summed at the targets."""
    return edges.scaled(_power(edges.sums_at(edges.targets), -0.5))


def laplacian(edges: EdgeTensors, normalization: str | None) -> EdgeTensors:
    """PyG's Laplacian, with its diagonal last. Degrees are summed at the sources, without loops."""
    links = edges.without_loops()
    degrees = links.sums_at(links.sources)
    if normalization == "sym":
        links = links.scaled(_power(degrees, -0.5))
    elif normalization == "rw":
        shares = _power(degrees, -1).index_select(0, links.sources)
        links = links._replace(weights=shares * links.weights)
    diagonal = degrees if normalization is None else torch.ones_like(degrees)
    return links._replace(weights=-links.weights).with_loops(diagonal)


def rescaled(
    L: EdgeTensors, lambda_max: Any, batch: Tensor | None, dtype: torch.dtype
) -> EdgeTensors:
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


def _power(degrees: Tensor, exponent: float) -> Tensor:
    """A degree of 0 gives 0, and its gradient is 0 too."""
    empty = degrees == 0
    return degrees.masked_fill(empty, 1).pow(exponent).masked_fill(empty, 0)


def _describe(value: Any) -> str:
    if isinstance(value, Tensor):
        kind = "" if value.layout == torch.strided else "sparse "
        return f"{kind}{value.dtype} of shape {tuple(value.shape)}"
    return type(value).__name__
