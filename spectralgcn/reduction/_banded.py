"""Exact effective resistances, for a graph whose matrix fits in a narrow band.

Formulas such as L⁺_ii + L⁺_jj − 2·L⁺_ij cancel wherever a weak edge makes L⁺ large. Here the nodes
are removed one by one, with no subtraction, and put back in reverse. Node k, with the degree p and
the shares N_i = w_ki/p at its removal, is then at these resistances from the nodes that are back:

    R_kj = 1/p + Σ_i N_i·R_ij − ½·Σ_i Σ_l N_i·N_l·R_il

Since R_il ≤ 1/w_ki + 1/w_kl and R_kj ≥ 1/p, the last sum exceeds the result by at most the number
of neighbours. So weights of any range lose no digits.
"""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from spectralgcn._base.arrays import Floats, Integers
from spectralgcn._numerics.edge_form import EdgeList
from spectralgcn.reduction._edges import links_of

_MOST_NODES = 200_000
_MOST_ENTRIES = 3e7
_MOST_WORK = 1e10
"""Multiplications. It admits every graph of up to 3,000 nodes."""


def banded_resistances(edges: EdgeList, n: int, starts: Integers, ends: Integers) -> Floats | None:
    """Those of pairs that each lie within a component, or None if that would cost too much."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee  # Slow to import.

    if n > _MOST_NODES:
        return None
    position = np.argsort(reverse_cuthill_mckee(links_of(edges, n), symmetric_mode=True))
    rows, columns = np.sort(position[np.array([edges.starts, edges.ends])], axis=0)
    firsts, seconds = np.sort(position[np.array([starts, ends])], axis=0)
    fill, wanted = _reach(rows, columns, n), _reach(np.r_[rows, firsts], np.r_[columns, seconds], n)
    widths = wanted - np.arange(n)
    stride = min(2 * int(widths.max()), n)
    if n * stride > _MOST_ENTRIES or (fill - np.arange(n, dtype=float)) @ widths > _MOST_WORK:
        return None

    shares = _band(n, stride)
    shares[rows, columns] = edges.weights
    degrees = _remove_nodes(shares, fill)
    resistances = _band(n, stride)
    for k in np.flatnonzero(degrees)[::-1].tolist():
        near, far = slice(k + 1, fill[k]), slice(k + 1, wanted[k])
        means = shares[k, near] @ resistances[near, far]
        spread = shares[k, near] @ means[: fill[k] - k - 1] / 2
        resistances[k, far] = resistances[far, k] = 1 / degrees[k] + means - spread
    return resistances[firsts, seconds]


def _reach(rows: Integers, columns: Integers, n: int) -> Integers:
    """For each row, where the entries of it and of all earlier rows end."""
    ends = np.arange(1, n + 1)
    np.maximum.at(ends, rows, columns + 1)
    return np.maximum.accumulate(ends)


def _band(n: int, stride: int) -> Floats:
    """An n × n matrix of zeros, whose rows overlap so that only a band of this width is stored."""
    memory = np.zeros(n * (stride + 1))
    return as_strided(memory, (n, n), (stride * memory.itemsize, memory.itemsize))


def _remove_nodes(links: Floats, ends: Integers) -> Floats:
    """Turn each row above the diagonal into its node's shares, and return the nodes' degrees."""
    degrees = np.zeros(len(links))
    starts = np.searchsorted(ends, np.arange(len(links)), side="right")
    for k, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
        row = links[k, k + 1 : end]
        row += (degrees[start:k] * links[start:k, k]) @ links[start:k, k + 1 : end]
        degrees[k] = row.sum()
        row /= degrees[k] or 1.0  # The last node of a component has no neighbour left.
    return degrees
