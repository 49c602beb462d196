"""Drawing edges at random by their importance, with new weights that make up for the rest.

`sparsify` promises the error of its sample, and `thinned` the size.
"""

import math
from collections.abc import Iterator

import numpy as np

from spectralgcn._base.arrays import Floats, Integers
from spectralgcn._base.checks import check_real
from spectralgcn._core.graph import Graph, GraphLike, as_graph
from spectralgcn._numerics.edge_form import EdgeList
from spectralgcn._numerics.lanczos import Lanczos
from spectralgcn.reduction._edges import edges_of, node_sums, select, spanning_forest, with_edges
from spectralgcn.reduction._resistance import Circuit, heavy_components

_N_PROJECTIONS = 32
"""They give each resistance to about a quarter, which is enough to sample by."""
_BALANCING_STEPS = 8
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
    for positions, part, size in _tame_parts(edges, graph.n_nodes):
        factors[positions] = _checked_sample(part, size, epsilon, rng)
    return with_edges(graph, np.arange(graph.n_nodes), _scaled(edges, factors))


def _checked_sample(edges: EdgeList, n: int, epsilon: float, rng: np.random.Generator) -> Floats:
    """The factor of each weight. They are all 1 if no sample meets ε."""
    unchanged = np.ones(len(edges.weights))
    if _FIRST_RATE * _least_leverages(edges, n).min() >= epsilon**2:
        return unchanged
    circuit = Circuit(edges, n, _N_PROJECTIONS + 2 * _n_steps(n))
    scores, rate = _leverages(circuit, rng), _FIRST_RATE / max(epsilon, 1e-100) ** 2
    for _ in range(_MOST_TRIES):
        factors = _sampled_factors(edges, n, np.minimum(rate * scores, 1), rng)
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

    def project(flows: Floats) -> Floats:
        """G·L⁺·Gᵀ·flows: the nearest flows that are gradients."""
        return circuit.gradient @ circuit.potentials(circuit.gradient.T @ flows, _RESIDUAL)

    start = project(circuit.noise(1, rng))
    lanczos = Lanczos(lambda flow: project(changes * flow), start, _n_steps(circuit.n))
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


def thinned(edges: EdgeList, n: int, n_edges: float, rng: np.random.Generator) -> EdgeList:
    """A sample of about `n_edges` edges, at least 2n, with the same connected components."""
    if len(edges.weights) <= n_edges:
        return edges
    scores = np.empty(len(edges.weights))
    for positions, part, size in _tame_parts(edges, n):
        scores[positions] = _leverages(Circuit(part, size, _N_PROJECTIONS), rng)
    is_needed = spanning_forest(edges, n, rng)
    rate = n_edges / scores.sum()
    for _ in range(10):  # A chance cannot pass 1, so look for the rate that gives the right total.
        chances = np.where(is_needed, 1.0, np.minimum(rate * scores, 1))
        rate *= n_edges / chances.sum()
    return _scaled(edges, _sampled_factors(edges, n, chances, rng))


def _tame_parts(edges: EdgeList, n: int) -> Iterator[tuple[Integers, EdgeList, int]]:
    """Split the edges into graphs that are each held together by weights of a modest range.

    Most graphs are one part. Each comes as its edges' positions, those edges on renumbered nodes,
    and its number of nodes. The Laplacians add up, so what holds for each part holds for the whole.
    """
    left = np.arange(len(edges.weights))
    while len(left):
        rest = select(edges, left)
        numbers = heavy_components(rest, n)
        is_inside = numbers[rest.starts] == numbers[rest.ends]
        starts, ends, weights = select(rest, is_inside)
        is_used = np.bincount(np.r_[starts, ends], minlength=n) > 0
        rows = np.cumsum(is_used, dtype=np.int32) - 1
        part = EdgeList(rows[starts], rows[ends], weights / weights.max())
        yield left[is_inside], part, int(is_used.sum())
        left = left[~is_inside]


def _leverages(circuit: Circuit, rng: np.random.Generator) -> Floats:
    """Roughly each edge's weight times its effective resistance. It is 1 for a bridge."""
    starts, ends, weights = circuit.edges
    resistances = circuit.estimate(starts, ends, _N_PROJECTIONS, 1e-6, rng)
    return (weights * resistances).clip(_least_leverages(circuit.edges, circuit.n), 1)


def _least_leverages(edges: EdgeList, n: int) -> Floats:
    """A lower bound: the resistance of an edge is at least that of all edges at one of its ends."""
    degrees = node_sums(edges, edges.weights, n)
    return edges.weights / np.minimum(degrees[edges.starts], degrees[edges.ends])


def _sampled_factors(edges: EdgeList, n: int, chances: Floats, rng: np.random.Generator) -> Floats:
    """What each weight is multiplied by: 0, or about 1/chance. A chance of 1 keeps it as it is."""
    is_open = chances < 1
    factors = np.where(is_open, 0.0, 1.0)
    drawn = np.flatnonzero(is_open & (rng.random(len(chances)) < chances))
    # Most of the error of a sample is in the degrees, so scale the drawn edges to restore them.
    wanted, sample = node_sums(edges, np.where(is_open, edges.weights, 0), n), select(edges, drawn)
    gains = np.ones(len(drawn))
    for _ in range(_BALANCING_STEPS):
        degrees = node_sums(sample, sample.weights * gains / chances[drawn], n)
        ratios = np.sqrt(wanted / np.where(degrees > 0, degrees, 1.0))
        gains = (gains * ratios[sample.starts] * ratios[sample.ends]).clip(0.5, 2)
    factors[drawn] = gains / chances[drawn]
    return factors


def _scaled(edges: EdgeList, factors: Floats) -> EdgeList:
    return select(edges._replace(weights=edges.weights * factors), factors > 0)
