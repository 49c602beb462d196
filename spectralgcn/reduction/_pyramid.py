"""A signal as a coarse version of itself, and the details that each finer graph adds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from spectralgcn._base.arrays import Mask, row_of_each_entry
from spectralgcn._base.checks import check_integer, check_real
from spectralgcn._core.graph import Graph, GraphLike, as_graph, without_loops
from spectralgcn._signals import as_signal
from spectralgcn._signals.containers import backend_of, on_host
from spectralgcn._signals.matching import match_nodes, with_columns_of, with_dimensions_of
from spectralgcn._signals.results import relabel
from spectralgcn._stored import Immutable
from spectralgcn.reduction._edges import edges_of, graph_on_rows
from spectralgcn.reduction._halving import kept_half, sparse_kron
from spectralgcn.reduction._transfer import transfer

_SWEEPS = 8


class _Step:
    """The maps between one graph and the next. Both are fixed sums, so they are exactly linear."""

    def __init__(self, graph: Graph, kept: Mask) -> None:
        links = without_loops(graph)
        degrees = links.sum(axis=1)
        shares = links.data / degrees[row_of_each_entry(links)]
        walk = csr_array((shares, links.indices, links.indptr), links.shape)
        self._kept, self._is_isolated = kept, degrees[kept] == 0
        self._around_kept = walk[kept]
        self._from_kept, self._from_removed = walk[~kept][:, kept], walk[~kept][:, ~kept]

    def down(self, block: NDArray[Any]) -> NDArray[Any]:
        """Half of a kept node's value, and half of the weighted mean of its neighbours."""
        own = block[self._kept]
        return np.where(self._is_isolated[:, None], own, own / 2 + self._around_kept @ block / 2)

    def up(self, block: NDArray[Any]) -> NDArray[Any]:
        """A removed node starts at the mean of its kept neighbours, and then averages all."""
        pull = self._from_kept @ block
        filled = pull / self._from_kept.sum(axis=1)[:, None]
        for _ in range(_SWEEPS):
            filled = pull + self._from_removed @ filled
        result = np.empty((len(self._kept), block.shape[1]), filled.dtype)
        result[self._kept], result[~self._kept] = block, filled
        return result

    def detail(self, block: NDArray[Any]) -> NDArray[Any]:
        # The coarse signal is rounded as it will be stored, so that the detail makes up for that.
        return block - self.up(self.down(block).astype(block.dtype))


class Pyramid(Immutable):
    """Ever smaller graphs and the transform of signals across them, as `pyramid` returns them."""

    def __init__(self, graphs: Sequence[Graph], kept: Sequence[Mask]) -> None:
        self._graphs = tuple(graphs)
        self._kept = tuple(kept)
        self._steps = tuple(map(_Step, graphs, kept))

    @property
    def graphs(self) -> list[Graph]:
        """The original graph, and then one for each level, on some nodes of the one before."""
        return list(self._graphs)

    def analyze(self, x: Any) -> list[Any]:
        """Split a signal into the details at each level and a coarse remainder.

        Each level smooths the signal and keeps its values on the next graph. The detail is the
        signal less the interpolation of those values, so it is small where the signal is smooth.

        Parameters
        ----------
        x
            A signal on the original graph, of shape (n,) or (n, ...).

        Returns
        -------
        list
            One signal for each of `graphs`, in the container and precision of `x`: the details,
            the finest first, and last the coarse signal.

        Examples
        --------
        >>> sg.reduction.pyramid(sg.graphs.ring(4), 1).analyze([3.0, 1.0, 3.0, 1.0])
        [array([ 1., -1.,  1., -1.]), array([2., 2.])]
        """
        coefficients = []
        for step, fine, coarse in zip(self._steps, self._graphs, self._graphs[1:], strict=False):
            coefficients.append(transfer(step.detail, x, fine.nodes))
            x = transfer(step.down, x, fine.nodes, coarse.nodes)
        return [*coefficients, x]

    def synthesize(self, coefficients: Sequence[Any]) -> Any:
        """Put a signal together again. It undoes `analyze` to rounding.

        Parameters
        ----------
        coefficients
            One signal for each of `graphs`, as from `analyze`. They may have been edited.

        Returns
        -------
        array
            The signal on the original graph, in the container of the first of them.

        Examples
        --------
        >>> sg.reduction.pyramid(sg.graphs.ring(4), 1).synthesize([[1, -1, 1, -1], [2, 2]])
        array([3., 1., 3., 1.])
        """
        if not isinstance(coefficients, Sequence) or len(coefficients) != len(self._graphs):
            raise ValueError(
                f"coefficients must be a list of {len(self._graphs)} signals, one for each of the "
                "pyramid's graphs. Pass the list that analyze returned."
            )
        parts = [self._checked(coefficients, level) for level in range(len(self._graphs))]
        for level, part in enumerate(parts):
            if part.shape[1:] != parts[0].shape[1:]:
                raise ValueError(
                    f"coefficients[{level}] has shape {part.shape} and coefficients[0] has "
                    f"{parts[0].shape}, but they must have the same columns."
                )
        *details, x = (on_host(part).reshape(len(part), -1) for part in parts)
        dtype = np.result_type(*(part.dtype for part in parts))
        for step, detail in zip(self._steps[::-1], details[::-1], strict=True):
            x = (detail + step.up(x)).astype(dtype, copy=False)
        result = backend_of(parts[0]).to_device(x.reshape(parts[0].shape))
        return relabel(
            result, match_nodes(coefficients[0], self._graphs[0].nodes, "coefficients[0]")
        )

    def _checked(self, coefficients: Sequence[Any], level: int) -> Any:
        """One level's values, with its columns in the order of the first level's."""
        name, given = (
            f"coefficients[{level}]",
            with_dimensions_of(coefficients[0], coefficients[level]),
        )
        values = as_signal(given, None, self._graphs[level].nodes, name=name)
        return with_columns_of(coefficients[0], values, given, name)

    def __repr__(self) -> str:
        return f"Pyramid({' → '.join(f'{graph.n_nodes:,}' for graph in self._graphs)} nodes)"


def pyramid(
    graph: GraphLike,
    levels: int,
    *,
    mean_degree: float = 12.0,
    seed: int | np.random.Generator | None = 0,
) -> Pyramid:
    """A multiscale transform, on graphs that each have half the nodes of the one before.

    It follows Shuman, Faraji and Vandergheynst (2016). Each level keeps half of every connected
    component, rounded up, so that the other nodes are strongly tied to the kept ones. Their graph
    is a sparse random approximation of the Kron reduction, with the same connected components.

    Parameters
    ----------
    graph
        A `Graph`, or anything that `Graph` accepts. Self-loops are ignored.
    levels
        How many times to halve it, at least 1.
    mean_degree
        About the most neighbours that the nodes of a coarse graph have on average, at least 4. A
        larger number follows the Kron reduction more closely.
    seed
        What `numpy.random.default_rng` takes.

    Returns
    -------
    Pyramid
        The nodes of each graph keep their labels, coordinates and order.

    Examples
    --------
    >>> p = sg.reduction.pyramid(sg.graphs.path(9), 2)
    >>> p, p.graphs[2].nodes
    (Pyramid(9 → 5 → 3 nodes), (0, 4, 8))
    """
    graphs, masks = [as_graph(graph)], []
    levels = check_integer("levels", levels, at_least=1)
    mean_degree = check_real("mean_degree", mean_degree, at_least=4)
    rng = np.random.default_rng(seed)
    for level in range(levels):
        fine = graphs[-1]
        edges = edges_of(fine.adjacency)
        if len(edges.weights) == 0:
            raise ValueError(
                f"levels={levels:,} is too many: after {level} of them each connected component is "
                "a single node. Pass fewer, or a graph with more edges."
            )
        kept = kept_half(edges, fine.n_nodes, rng)
        masks.append(kept)
        coarse = sparse_kron(edges, kept, mean_degree, rng)
        graphs.append(graph_on_rows(fine, np.flatnonzero(kept), coarse))
    return Pyramid(graphs, masks)
