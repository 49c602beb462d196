"""Which nodes to measure."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._base.arrays import Floats
from spectralgcn._base.checks import check_integer
from spectralgcn._core.laplacian import Laplacian, spectrum_of
from spectralgcn._recovery.smoothing import Smoother

_EXACT_UP_TO = 512
_LEAST_RANK = 64
_MAX_ENTRIES = 5 * 10**7
_NUGGET = 0.01
"""The share of a node's variance that no other node can tell."""
_TOL = 1e-6


def choose_nodes(L: Laplacian, m: int, *, seed: int = 0) -> list[Hashable]:
    """The m best nodes at which to measure a smooth signal, the most useful one first.

    The signal is modelled as a Gaussian field with the covariance (I + τL)⁻², scaled to the same
    variance at every node. Each node in turn is the one whose value removes the most variance from
    the whole graph, with the nodes weighted by their mass (a greedy A-optimal design).

    Parameters
    ----------
    L
        A Laplacian with no negative eigenvalue. Its linear solves run on its backend.
    m
        How many nodes to choose. The product of m and the number of nodes may be at most 25
        million.
    seed
        Above 512 nodes, the covariance is approximated from max(64, 2m) random vectors.

    Returns
    -------
    list
        The nodes' labels, which `interpolate` takes as `known`.

    Examples
    --------
    >>> L = sg.laplacian(sg.graphs.path(21))
    >>> sorted(sg.choose_nodes(L, 3))
    [3, 10, 17]
    """
    n = spectrum_of(L).operator.n
    m = check_integer("m", m, at_most=n)
    rng = np.random.default_rng(check_integer("seed", seed))
    rank = n if n <= _EXACT_UP_TO else min(max(_LEAST_RANK, 2 * m), n)
    if 2 * n * m > _MAX_ENTRIES:
        raise ValueError(
            f"m={m:,} is too many for {n:,} nodes: the limit is {_MAX_ENTRIES // (2 * n):,}. "
            "Choose fewer, or split the graph and choose in each part."
        )
    chosen = _greedy(_features(L, rank, rng), L.mass / L.mass.max(), m)
    return [L.graph.nodes[position] for position in chosen]


def _features(L: Laplacian, rank: int, rng: np.random.Generator) -> NDArray[Any]:
    """F, with `rank` columns, for which F·Fᴴ is about the field's correlation."""
    spectrum, smoother = spectrum_of(L), Smoother(L, _TOL)
    backend, n = spectrum.backend, spectrum.operator.n
    roots = np.sqrt(L.mass / L.mass.max())[:, None]
    # On a planar graph, values are then correlated over about a third of its width.
    tau = np.array([[n / (8 * spectrum.typical_eigenvalue)]])

    def smooth(block: NDArray[Any]) -> NDArray[Any]:
        """The Hermitian twin of (I + τL)⁻¹."""
        solved = smoother(backend.to_device(block / roots), tau)
        return roots * backend.to_host(solved)

    sketch = smooth(np.eye(n) if rank == n else rng.standard_normal((n, rank)) / rank**0.5)
    deviations = np.linalg.norm(sketch, axis=1, keepdims=True)
    if rank == n:
        return sketch / deviations
    # The randomized range finder (Halko, Martinsson and Tropp, 2011).
    basis = np.linalg.qr(smooth(rng.standard_normal((n, rank)) / deviations))[0]
    features = smooth(np.ascontiguousarray(basis)) / deviations
    # The deviations are rough. A short row is a node that the sketch has mostly missed.
    return features / np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 0.7)


def _greedy(features: NDArray[Any], mass: Floats, count: int) -> list[int]:
    """The field is F·z plus a part of each node's own. A choice updates the covariance of z."""
    gram = features.conj().T @ (mass[:, None] * features)
    shared = np.square(abs(features)).sum(axis=1)
    own = 1 + _NUGGET - shared
    # Each node's squared covariance with all nodes, which its variance divides to give its gain.
    reach = np.einsum("ij,ij->i", features @ gram, features.conj()).real
    covariance = np.eye(features.shape[1], dtype=features.dtype)
    chosen: list[int] = []
    for _ in range(count):
        gains = (reach + mass * own * (own + 2 * shared)) / (shared + own)
        gains[chosen] = -np.inf
        # Of nodes that tie but for rounding, the first is taken.
        node = int((gains >= gains.max() - 1e-5 * abs(gains.max())).argmax())
        chosen.append(node)
        step = covariance @ features[node].conj() / np.sqrt(shared[node] + own[node])
        weighted = gram @ step
        told, pulled = features @ step, features @ (covariance @ weighted)
        reach += abs(told) ** 2 * np.vdot(step, weighted).real - 2 * (told.conj() * pulled).real
        shared -= abs(told) ** 2
        covariance -= np.outer(step, step.conj())
    return chosen
