"""From a Dask DataFrame of edges to a graph whose rows are spread over the workers."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np

from spectralgcn._base.arrays import Integers
from spectralgcn._base.checks import check_choice, check_integer
from spectralgcn._core.graph.adjacency import SYMMETRIZERS
from spectralgcn.distributed._cluster import (
    MAX_PART_SIZE,
    MAX_PARTS,
    choose_homes,
    current_workers,
    default_part_count,
)
from spectralgcn.distributed._edges import Survey, balanced_cuts, deal, owners, survey
from spectralgcn.distributed._graph import PartitionedGraph
from spectralgcn.distributed._layout import Layout
from spectralgcn.distributed._part import Part, build_part, summarize
from spectralgcn.distributed._tasks import Key, Tasks, as_array, new_names, persist


def partition(
    edges: Any,
    *,
    n_nodes: int | None = None,
    n_parts: int | None = None,
    symmetrize: str | None = None,
    duplicates: str | None = None,
) -> PartitionedGraph:
    """Split an undirected graph by rows over Dask's workers, so that none has to hold all of it.

    Each part is a range of consecutive nodes, and the parts have about equally many entries.
    The edges are read twice, and the parts are built before this returns. They stay on the
    workers of the current ``distributed.Client``, or in this process if there is none.

    `laplacian` and `gcn_filter` take the result, and `chebyshev_filter` takes its Laplacian. These
    filters take Dask arrays of shape (n_nodes, ...), and return lazy ones with the same chunks.

    Parameters
    ----------
    edges
        A Dask DataFrame with the integer columns ``source`` and ``target``, and optionally
        ``weight``. A node's id is its row in the signals. Each edge is listed once; a pair that is
        repeated, in either direction, with the same weight counts once.
    n_nodes
        The number of nodes. The default is the largest id plus 1.
    n_parts
        The number of parts, at most 4,096. There are fewer if some would have no row. The default
        follows from the size of the graph and from the workers' threads and memory limits.
    symmetrize, duplicates
        As in `Graph.from_edges`.

    Returns
    -------
    PartitionedGraph
        It has ``n_nodes``, ``n_edges``, ``nodes`` and lazy ``degrees``, as a `Graph` does. It also
        has ``n_parts``, the rows and the entries of each part as ``part_rows`` and
        ``part_entries``, and ``exchanged_rows``, the rows of a signal that one degree sends.

    Examples
    --------
    >>> import dask.array as da, dask.dataframe as dd
    >>> from spectralgcn.distributed import partition
    >>> edges = dd.from_dict({"source": [0, 1, 2], "target": [1, 2, 3]}, npartitions=2)
    >>> graph = partition(edges, n_parts=2)
    >>> graph
    PartitionedGraph(4 nodes, 3 edges, 2 parts)
    >>> (sg.laplacian(graph) @ da.arange(4.0, chunks=3)).compute()
    array([-1.,  0.,  0.,  1.])
    """
    if n_nodes is not None:
        n_nodes = check_integer("n_nodes", n_nodes, at_least=1)
    if n_parts is not None:
        n_parts = check_integer("n_parts", n_parts, at_least=1, at_most=MAX_PARTS)
    check_choice("symmetrize", symmetrize, [None, *SYMMETRIZERS])
    check_choice("duplicates", duplicates, [None, "sum", "mean", "max", "min"])

    tables = _checked_table(edges).to_delayed()
    surveys = dask.compute(*map(dask.delayed(survey), tables))
    n_nodes = _checked_count(surveys, n_nodes)
    n_entries = sum(each.n_entries for each in surveys)
    workers = current_workers()
    n_parts = n_parts or default_part_count(n_entries + n_nodes, workers)
    _check_part_size(n_nodes, n_entries, n_parts)
    cuts = balanced_cuts(surveys, n_nodes, n_parts)
    homes = choose_homes(len(cuts) - 1, workers)

    build = partial(build_part, cuts, symmetrize, duplicates)
    parts = persist(_lazy_parts(tables, surveys, cuts, build, homes))
    summaries = dask.compute(*map(dask.delayed(summarize), parts.to_delayed()))
    return PartitionedGraph(Layout(parts, tuple(np.diff(cuts).tolist()), summaries, homes))


def _lazy_parts(
    tables: Sequence[Any],
    surveys: Sequence[Survey],
    cuts: Integers,
    build: Callable[..., Part],
    homes: Sequence[str],
) -> Any:
    """Unlike Dask's shuffle, this keeps the edges in order, so repeats add up as in memory."""
    dealt, picked, built = new_names("deal", "pick", "build")
    shuffle: Tasks = {}
    batches: list[list[Key]] = [[] for _ in cuts[1:]]
    for number, (table, found) in enumerate(zip(tables, surveys, strict=True)):
        shuffle[dealt, number] = partial(deal, cuts, found[:3]), table.key
        for part in range(owners(cuts, found.least), owners(cuts, found.most) + 1):
            shuffle[picked, number, part] = operator.itemgetter(part), (dealt, number)
            batches[part].append((picked, number, part))
    shuffled = as_array(shuffle, dealt, tables, ((1,) * len(tables),), object)
    tasks: Tasks = {(built, p): (partial(build, p), keys) for p, keys in enumerate(batches)}
    return as_array(tasks, built, [shuffled], ((1,) * len(batches),), object, homes)


def _checked_table(edges: Any) -> Any:
    if not isinstance(edges, dd.DataFrame):
        raise TypeError(
            f"edges must be a Dask DataFrame, got {type(edges).__module__.partition('.')[0]}'s "
            f"{type(edges).__name__}. Make one with dask.dataframe.read_parquet or from_pandas."
        )
    columns = list(edges.columns)
    if columns.count("source") != 1 or columns.count("target") != 1:
        raise ValueError(
            f"edges must have one column 'source' and one 'target', but it has {columns}. Name "
            "them with edges.rename(columns=...)."
        )
    return edges[[name for name in ("source", "target", "weight") if name in columns]]


def _checked_count(surveys: Sequence[Survey], n_nodes: int | None) -> int:
    most = max(each.most for each in surveys)
    if n_nodes is None and most < 0:
        raise ValueError("edges is empty. Pass n_nodes= to make a graph that has no edges.")
    if n_nodes is not None and most >= n_nodes:
        raise ValueError(
            f"edges holds the id {most:,}, but the nodes are 0 to {n_nodes - 1:,}. Correct the "
            "edges or n_nodes=."
        )
    return n_nodes or most + 1


def _check_part_size(n_nodes: int, n_entries: int, n_parts: int) -> None:
    needed = -(-(n_nodes + n_entries) // MAX_PART_SIZE)
    if needed > n_parts:
        remedy = f"Pass n_parts={needed} or more."
        if needed > MAX_PARTS:
            remedy = "If the ids have gaps, number the nodes 0, 1, … first."
        raise ValueError(
            f"{n_nodes:,} nodes and {n_entries:,} entries (two an edge) do not fit in "
            f"{n_parts:,} parts, each of which holds at most {MAX_PART_SIZE:,} of both. {remedy}"
        )
