"""Rows of readings that may have gaps, and the pairs of them that are most alike."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse, triu

from spectralgcn._base.arrays import Floats, row_of_each_entry
from spectralgcn._signals.containers import masked_as_nan
from spectralgcn._signals.matching import own_labels
from spectralgcn.graphs._assemble import undirected_pattern
from spectralgcn.graphs._search import nearest_others

_CHUNK = 2**20


def checked_histories(signals: Any) -> tuple[Floats, Sequence[Hashable] | None]:
    """An (n, T) copy between −1 and 1, with NaN where a value is unknown, and its rows' labels."""
    values, labels = own_labels(signals, "signals")
    given = np.asarray(masked_as_nan(values.toarray() if issparse(values) else values))
    if given.dtype.kind not in "biuf":
        raise TypeError(f"signals must hold real numbers, got {given.dtype}. Convert it to floats.")
    if given.ndim == 0 or given.size == 0:
        raise ValueError(f"signals must have shape (n, T), a row for each node, got {given.shape}.")
    rows = np.array(given.reshape(len(given), -1), np.float64, order="C")
    if np.isinf(rows).any():
        raise ValueError("signals holds an infinite value. Clip it, or mark it unknown with NaN.")
    known = ~np.isnan(rows)
    rows /= abs(rows).max(where=known, initial=0.0) or 1.0
    # A column's offset is in no difference, but would cost digits in the search.
    rows -= rows.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
    return rows / (abs(rows).max(where=known, initial=0.0) or 1.0), labels


def close_pairs(rows: Floats, count: int, nodes: Sequence[Hashable]) -> tuple[csr_array, Floats]:
    """The pairs i < j of a row and its `count` nearest, and their mean squared differences."""
    n = len(rows)
    if np.isnan(rows).any():
        sources, targets = _nearest_with_gaps(rows, count, nodes)
    else:
        sources, targets = np.arange(n).repeat(count), nearest_others(rows, count).ravel()
    pattern = csr_array(triu(undirected_pattern(n, sources, targets)))
    pairs = np.c_[row_of_each_entry(pattern), pattern.indices]
    chunks = np.array_split(pairs, 1 + len(pairs) * rows.shape[1] // _CHUNK)
    squares = [np.nanmean((rows[some[:, 0]] - rows[some[:, 1]]) ** 2, axis=1) for some in chunks]
    return pattern, np.concatenate(squares)


def _nearest_with_gaps(rows: Floats, count: int, nodes: Sequence[Hashable]) -> Any:
    """The sources and the targets of the arcs. Rows that share no column are not compared."""
    n, known, values = len(rows), 1.0 - np.isnan(rows), np.nan_to_num(rows)
    squares, arcs = values**2, []
    for some in np.array_split(np.arange(n), min(1 + n * n // _CHUNK, n)):
        shared = known[some] @ known.T
        shared[np.arange(len(some)), some] = 0
        if not shared.any(axis=1).all():
            raise ValueError(
                f"The row of node {nodes[some[shared.any(axis=1).argmin()]]!r} in signals has no "
                "known value in a column that another row has, so nothing says where it belongs. "
                "Drop that row."
            )
        sums = squares[some] @ known.T + known[some] @ squares.T - 2 * values[some] @ values.T
        distances = np.where(shared > 0, sums / np.maximum(shared, 1), np.inf)
        nearest = distances.argpartition(count - 1, axis=1)[:, :count]
        usable = np.take_along_axis(shared, nearest, axis=1) > 0
        arcs.append([some[usable.nonzero()[0]], nearest[usable]])
    return np.hstack(arcs)
