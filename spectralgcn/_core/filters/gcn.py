"""The first-order filter, and the GCN rule that renormalizes it."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
from numpy.polynomial.chebyshev import chebpow
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from spectralgcn._backends import get_backend
from spectralgcn._backends.matrix import ScaledAdjacency
from spectralgcn._base.arrays import Array, Mask
from spectralgcn._base.checks import check_choice, check_integer, check_real
from spectralgcn._core.filters.base import Filter
from spectralgcn._core.filters.inverse import least_squares
from spectralgcn._core.filters.series import PolynomialFilter
from spectralgcn._core.graph import (
    DiGraph,
    GraphLike,
    as_graph,
    is_directed,
    loop_weights,
    out_degrees,
    without_loops,
)
from spectralgcn._core.graph.partitioned import GraphInParts
from spectralgcn._core.laplacian import degree_divisors
from spectralgcn._numerics.interval import Interval
from spectralgcn._numerics.operator import SparseOperator
from spectralgcn._numerics.recurrences import power

MAX_HOPS = 10_000

_NORMALIZED = Interval(0.0, 2.0)
POWERS = {"symmetric": (0.5, 0.5), "row": (1, 0), "column": (0, 1), "none": (0, 0)}
"""The powers a and b in D̃⁻ᵃ·Ã·D̃⁻ᵇ."""


def first_order_filter(
    graph: GraphLike, theta0: float = 1.0, theta1: float = -1.0, *, backend: str = "numpy"
) -> PolynomialFilter:
    """θ0·x − θ1·D^-½·A·D^-½·x: the Chebyshev filter of degree 1 on the symmetric Laplacian.

    Its response is θ0 + θ1·(λ − 1). An isolated node gets θ0·x, as the formula says. This is the
    step before the renormalization in Kipf and Welling (2017).

    Parameters
    ----------
    graph
        A `Graph`, or anything that `Graph` accepts.
    theta0, theta1
        The weights θ0 and θ1.
    backend
        As in `laplacian`.

    Returns
    -------
    PolynomialFilter
        Call it on a signal of shape (n,) or (n, ...).

    Examples
    --------
    >>> sg.first_order_filter([[0, 1], [1, 0]])([1.0, 0.0])
    array([1., 1.])
    """
    coefficients = np.array([check_real("theta0", theta0), check_real("theta1", theta1)])
    device = get_backend(backend)
    graph = as_graph(graph)
    degrees, roots = degree_divisors(graph.degrees, 1, 0.5)
    matrix = ScaledAdjacency(without_loops(graph), 1 - loop_weights(graph) / degrees, -roots, roots)
    operator = SparseOperator(matrix, device, symmetric=True)
    return PolynomialFilter(operator, graph.nodes, _NORMALIZED, coefficients, method="first-order")


def gcn_filter(
    graph: GraphLike,
    *,
    hops: int = 1,
    self_loops: float = 1.0,
    normalization: str = "symmetric",
    backend: str = "numpy",
) -> PolynomialFilter:
    """The propagation rule of a graph convolutional network (Kipf and Welling, 2017).

    With Ã = A + self_loops·I and D̃ its degrees, this is (D̃^-½·Ã·D̃^-½)^hops. Its response is
    (1 − λ)^hops at an eigenvalue λ of the normalized Laplacian of Ã.

    Parameters
    ----------
    graph
        A `Graph`, or anything that `Graph` accepts; or a `DiGraph` with no negative weight. There
        D̃ holds the row sums of Ã, each node gathers from the nodes that its arcs lead to, and the
        filter has no response. The result of `distributed.partition` gives a filter of Dask arrays.
    hops
        How often to propagate, at most 10,000.
    self_loops
        The weight added to each node's self-loop, on top of any that it has.
    normalization
        ``"symmetric"`` is D̃^-½·Ã·D̃^-½, ``"row"`` is D̃⁻¹·Ã, ``"column"`` is Ã·D̃⁻¹, and
        ``"none"`` is Ã, which has no response.
    backend
        As in `laplacian`.

    Returns
    -------
    PolynomialFilter
        Call it on a signal of shape (n,) or (n, ...).

    Examples
    --------
    >>> sg.gcn_filter([[0, 1], [1, 0]])([1.0, 0.0])
    array([0.5, 0.5])
    """
    hops = check_integer("hops", hops, at_most=MAX_HOPS)
    self_loops = check_real("self_loops", self_loops, at_least=0)
    check_choice("normalization", normalization, POWERS)
    if isinstance(graph, GraphInParts):
        return graph.gcn_filter(hops, self_loops, normalization, backend)
    device = get_backend(backend)
    graph = graph if isinstance(graph, DiGraph) and is_directed(graph) else as_graph(graph)
    has_arcs = isinstance(graph, DiGraph)
    row_power, column_power = POWERS[normalization]
    links = without_loops(graph)
    degrees = (out_degrees(graph) if has_arcs else graph.degrees) + self_loops
    if has_arcs and column_power and not degrees.all():
        links = _without_arcs_into(links, degrees == 0)
    rows, columns, both = degree_divisors(
        degrees, row_power, column_power, row_power + column_power
    )
    diagonal = (loop_weights(graph) + self_loops) / both
    matrix = ScaledAdjacency(links, diagonal, rows, columns, symmetric_links=not has_arcs)
    symmetric = row_power == column_power and not has_arcs
    operator = SparseOperator(matrix, device, symmetric=symmetric)
    return GcnFilter(operator, graph.nodes, hops, normalization)


def _without_arcs_into(links: csr_array, ends: Mask) -> csr_array:
    """A node that no arc leaves has no degree to divide by, so its column is 0, as in PyG."""
    kept = links.copy()
    kept.data[ends[kept.indices]] = 0
    kept.eliminate_zeros()
    return kept


class GcnFilter(PolynomialFilter):
    """A power of the propagation matrix P = I − L, applied as such: plain products round less."""

    def __init__(
        self, operator: SparseOperator, nodes: Sequence[Hashable], hops: int, normalization: str
    ) -> None:
        series = np.zeros(hops + 1)
        expanded = chebpow([0, -1], hops, maxpower=MAX_HOPS)  # 1 − λ is −T_1 on [0, 2].
        series[: len(expanded)] = expanded
        super().__init__(operator, nodes, _NORMALIZED, series, method="gcn")
        self._normalization = normalization

    @property
    def coefficients(self) -> NDArray[Any]:
        self._check_spectral("coefficients")
        return super().coefficients

    @property
    def frame_bounds(self) -> tuple[float, float]:
        self._check_spectral("frame bounds")
        return super().frame_bounds

    def response(self, lam: ArrayLike) -> NDArray[Any]:
        self._check_spectral("response")
        return (1 - np.asarray(lam, dtype=np.float64)) ** self.degree

    def to(self, backend: str) -> Self:
        operator = self._operator.to(get_backend(backend))
        return type(self)(operator, self._nodes, self.degree, self._normalization)

    @property
    def _is_directed(self) -> bool:
        return not self._operator.matrix.symmetric_links

    def _check_spectral(self, wanted: str) -> None:
        if self._is_directed:
            raise ValueError(
                f"The graph is directed, so this filter has complex eigenvalues and no {wanted}. "
                "For a spectrum, use magnetic_laplacian(graph) or graph.symmetrized(how)."
            )
        if self._normalization == "none":
            raise ValueError(
                f'With normalization="none" the filter is no function of a Laplacian, so it has no '
                f'{wanted}. Use "symmetric", "row" or "column".'
            )

    @property
    def _overflow_hint(self) -> str:
        bounded = ', or normalization="row"' * (self._normalization != "row")
        return f"The signal grows too much in hops={self.degree}: use fewer hops{bounded}."

    def _apply(self, block: Array) -> Array:
        return power(self._operator, self.degree, block)

    def _apply_adjoint(self, block: Array) -> Array:
        return power(self._operator.adjoint, self.degree, block)

    def _invert(self, tol: float, block: Array) -> Array:
        if not self._is_directed:
            return super()._invert(tol, block)
        # FᴴF is symmetric whatever F is. A lower bound of 0 has its true bounds measured.
        return least_squares(self._action(), (0.0, 1.0), None, tol, block)

    def __repr__(self) -> str:
        details = f"hops={self.degree}, normalization={self._normalization!r}"
        return self._describe("GcnFilter", details)


def is_default_rule(f: Filter) -> bool:
    """Whether it is ``gcn_filter(graph)`` with no options."""
    if not isinstance(f, GcnFilter) or (f.degree, f._normalization) != (1, "symmetric"):
        return False
    # The smallest self-loop of Ã belongs to a node that had none, so it is the weight added.
    matrix = f._operator.matrix
    return bool(np.isclose((matrix.diagonal * matrix.row_divisors**2).min(), 1, rtol=1e-9))
