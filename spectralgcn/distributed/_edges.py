"""From a table of edges to ranges of rows with equal work, and the edges that each range needs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spectralgcn._base.arrays import Floats, Integers

_SAMPLES = 4096
"""A sample stands for at most one in so many of a table's entries, and for at most so many."""


class EdgeBatch(NamedTuple):
    ends: NDArray[np.integer]
    """Node ids, of shape (m, 2)."""
    weights: Floats | None


class Survey(NamedTuple):
    """What the client learns about one partition of the table."""

    n_entries: int
    """Two for each edge."""
    least: int
    most: int
    samples: Integers
    """Evenly spaced quantiles of the ids."""


def survey(table: Any) -> Survey:
    ids = np.sort(_checked_ends(table), axis=None)
    if len(ids) == 0:
        return Survey(0, 0, -1, ids)
    stride = min(max(len(ids) // _SAMPLES, 1), _SAMPLES)
    return Survey(len(ids), int(ids[0]), int(ids[-1]), ids[stride // 2 :: stride].copy())


def balanced_cuts(surveys: Sequence[Survey], n_nodes: int, n_parts: int) -> Integers:
    """The first row of each part, and n_nodes. The diagonal counts as one more entry in each row.

    A row is never divided, so a hub or a lack of rows can leave fewer than `n_parts` parts.
    """
    samples = np.concatenate([each.samples for each in surveys])
    shares = [each.n_entries / max(len(each.samples), 1) for each in surveys]
    rows, which = np.unique(samples, return_inverse=True)
    entries = np.bincount(which, np.repeat(shares, [len(each.samples) for each in surveys]))
    through = np.cumsum(entries)
    # The work that lies before a row: a step at each sampled row, and a slope of 1 elsewhere.
    places = np.r_[0, np.column_stack([rows, rows + 1]).ravel(), n_nodes]
    work = places + np.r_[0, np.column_stack([through - entries, through]).ravel(), entries.sum()]
    cuts = np.interp(np.linspace(0, work[-1], n_parts + 1), work, places)
    return np.unique(cuts.round().astype(np.int64))


def owners(cuts: Integers, ids: Any) -> Integers:
    """The part that holds the row of each id."""
    return np.searchsorted(cuts, ids, side="right") - 1


def deal(cuts: Integers, expected: tuple[int, ...], table: Any) -> list[EdgeBatch]:
    """For each part, the edges that have an end in it, in the order of the table.

    `expected` is the count and the range of the ids that `survey` found.
    """
    ends, m = _checked_ends(table), len(table)
    if (2 * m, ends.min(initial=cuts[-1]), ends.max(initial=-1)) != expected:
        raise ValueError(
            "edges gave other rows when it was read a second time. Write it to Parquet first, or "
            "pass edges.persist()."
        )
    weights = _weights(table)
    first, second = owners(cuts, ends[:, 0]), owners(cuts, ends[:, 1])
    crossing = np.flatnonzero(first != second)
    keys = np.concatenate([first * m + np.arange(m), second[crossing] * m + crossing])
    keys.sort()
    ends = ends.astype(np.int32) if cuts[-1] < 2**31 else ends
    batches = []
    for part, chosen in enumerate(
        np.split(keys, np.searchsorted(keys, m * np.arange(1, len(cuts) - 1)))
    ):
        chosen = chosen - part * m
        batches.append(
            EdgeBatch(ends.take(chosen, axis=0), None if weights is None else weights[chosen])
        )
    return batches


def _checked_ends(table: Any) -> Integers:
    ends = np.empty((len(table), 2), np.int64)
    if len(table) == 0:
        return ends
    for side, name in enumerate(["source", "target"]):
        column = table[name]
        if column.hasnans:
            pair = tuple(table.loc[column.isna().to_numpy(), ["source", "target"]].iloc[0].tolist())
            raise ValueError(f"The edge {pair!r} lacks an end. Drop the edges with missing values.")
        if column.dtype.kind not in "iu":
            raise TypeError(
                f"edges[{name!r}] must hold integers, got {column.dtype}. Number the nodes 0, 1, … "
                'first, or convert whole numbers with .astype("int64").'
            )
        ids = column.to_numpy()
        least, most = int(ids.min()), int(ids.max())
        if least < 0 or most >= 2**63:
            raise ValueError(
                f"edges[{name!r}] holds {least if least < 0 else most:,}, but a node's id is its "
                "row in the signals. Number the nodes 0, 1, … first."
            )
        ends[:, side] = ids
    return ends


def _weights(table: Any) -> Floats | None:
    """A missing weight becomes NaN, which is refused as it is in memory."""
    if "weight" not in table.columns:
        return None
    column = table["weight"]
    if column.dtype.kind not in "biuf":
        raise TypeError(
            f"edges['weight'] must hold real numbers, got {column.dtype}. Convert it first."
        )
    return column.to_numpy(np.float64, na_value=np.nan)
