"""A graph with fewer edges and nearly the same Laplacian."""

import math

import numpy as np

from spectralgcn._base.arrays import Floats
from spectralgcn._base.checks import check_real
from spectralgcn._core.graph import Graph, GraphLike, as_graph
from spectralgcn._numerics.edge_form import EdgeList
from spectralgcn._numerics.lanczos import Lanczos
from spectralgcn.reduction._circuit import Circuit
from spectralgcn.reduction._edges import edges_of, graph_on_rows
from spectralgcn.reduction._sampling import (
    N_PROJECTIONS,
    least_leverages,
    leverages,
    sampled_factors,
    scaled,
    tame_parts,
)

_FIRST_RATE = 2.5
"""Over ε², this times its leverage is an edge's first chance to be kept."""
_MOST_TRIES = 10
_SLACK = 0.05
"""The share by which the measured error may fall short of the true one."""
_FAILURE = 1e-9
"""The chance that a single measurement falls short by more."""
_RESIDUAL = 1e-8


def sparsify(
    graph: GraphLike, epsilon: float, *, seed: int | np.random.Generator | None = 0
) -> Graph:
    """Drop edges and reweight the rest, so that every xᵀLx changes by a factor within 1 ± ε.

    Edges are drawn by their weight times their effective resistance (Spielman and Srivastava,
    2011). The error of the sample is then measured, and a larger one is drawn until it meets ε. The
    chance that this check passes a wrong graph is below one in a million.

    Parameters
    ----------
    graph
        A `Graph`, or anything that `Graph` accepts. Self-loops are dropped.
    epsilon
        Between 0 and 1. The result has a mean degree of about 6/ε², or more on a large graph, so a
        graph that is already that sparse comes back with nearly all its edges.
    seed
        What `numpy.random.default_rng` takes.

    Returns
    -------
    Graph
        With the same nodes, labels, coordinates and connected components.

    Examples
    --------
    >>> sg.reduction.sparsify(sg.graphs.complete(60), 0.7).n_edges < 60 * 59 / 4
    True
    """
    graph = as_graph(graph)
    epsilon = check_real("epsilon", epsilon, above=0, below=1)
    rng = np.random.default_rng(seed)
    edges = edges_of(graph.adjacency)
    factors = np.empty(len(edges.weights))
    for positions, part, size in tame_parts(edges, graph.n_nodes):
        factors[positions] = _checked_sample(part, size, epsilon, rng)
    return graph_on_rows(graph, np.arange(graph.n_nodes), scaled(edges, factors))


def _checked_sample(edges: EdgeList, n: int, epsilon: float, rng: np.random.Generator) -> Floats:
    """The factor of each weight. They are all 1 if no sample meets ε."""
    unchanged = np.ones(len(edges.weights))
    if _FIRST_RATE * least_leverages(edges, n).min() >= epsilon**2:
        return unchanged
    circuit = Circuit(edges, n, N_PROJECTIONS + 2 * _n_steps(n))
    scores, rate = leverages(circuit, rng), _FIRST_RATE / max(epsilon, 1e-100) ** 2
    for _ in range(_MOST_TRIES):
        factors = sampled_factors(edges, n, np.minimum(rate * scores, 1), rng)
        error = _error_bound(circuit, factors, epsilon, rng)
        if error <= epsilon:
            return factors
        rate *= min(1.15 * (error / epsilon) ** 2, 2)  # The error falls as the root of the rate.
    return unchanged


def _error_bound(
    circuit: Circuit, factors: Floats, limit: float, rng: np.random.Generator
) -> float:
    """A bound on |xᵀL'x/xᵀLx − 1|, or some value above `limit` as soon as the error passes that.

    On the gradients Gx, that quotient is the Rayleigh quotient of diag(factors − 1).
    """
    changes = (factors - 1)[:, None]
    start = circuit.project(rng.standard_normal(changes.shape), _RESIDUAL)
    lanczos = Lanczos(
        lambda flow: circuit.project(changes * flow, _RESIDUAL), start, _n_steps(circuit.n)
    )
    error = 0.0
    for step, _ in enumerate(lanczos, 1):
        error = max(-lanczos.ritz_pair(0)[0], lanczos.ritz_pair(-1)[0]) / (1 - _SLACK)
        # A few steps more show how far off a failed sample is. A tiny β means that all is found.
        if (error > limit and step >= 12) or lanczos.betas[-1] <= _RESIDUAL * error:
            break
    return error


def _n_steps(n: int) -> int:
    """The steps that `_SLACK` and `_FAILURE` need.

    After k steps from a random start, Lanczos misses an end of the spectrum by more than δ of its
    width with a chance below 1.648·√n·exp(−√δ·(2k − 1)) (Kuczyński and Woźniakowski, 1992).
    """
    return math.ceil((math.log(2 * 1.648 * n**0.5 / _FAILURE) / (_SLACK / 2) ** 0.5 + 1) / 2)
