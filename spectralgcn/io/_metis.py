"""METIS graphs: a line of counts, and then a line of neighbours for each node."""

import re

import numpy as np

from spectralgcn._core.graph.edges import Edges
from spectralgcn.io._files import check_claim, parsing

_COUNTS = re.compile(rb"\s*(\d+)\s+(\d+)(?:\s+([01]{1,3})(?:\s+(\d+))?)?\s*")


def read_metis(data: bytes, *, weighted: bool) -> Edges:
    text = re.sub(rb"(?m)^[ \t]*%.*\n?", b"", data).strip()
    first, *lines = text.split(b"\n")  # An empty line is an isolated node.
    if (counts := _COUNTS.fullmatch(first)) is None:
        raise ValueError(
            "METIS starts with the numbers of nodes and edges, but this file does not. Pass "
            'format="edges" if it is an edge list.'
        )
    n, m = int(counts[1]), int(counts[2])
    check_claim(n, m)
    has_sizes, has_node_weights, has_weights = map(int, (counts[3] or b"").decode().zfill(3))
    skipped, step = has_sizes + has_node_weights * int(counts[4] or 1), 1 + has_weights
    with parsing("METIS"):
        rows = [np.array(line.split()[skipped:], dtype=np.float64) for line in lines]
    values, lengths = np.concatenate([[], *rows]), np.array([len(row) for row in rows], dtype=int)
    if len(rows) > n or len(values) != 2 * m * step or (lengths % step).any():
        raise ValueError(
            f"The METIS header announces {n:,} nodes and {m:,} edges, each listed at both ends, "
            f"but {len(rows):,} lines with {len(values) // step:,} neighbours follow. Check that "
            'the file is complete, or pass format="edges" if it is an edge list with no such line.'
        )
    targets = values[::step]
    if (odd := (targets < 1) | (targets > n) | (targets != targets.round())).any():
        raise ValueError(f"It has the neighbour {targets[odd][0]:g}, but the nodes are 1 to {n:,}.")
    sources = np.repeat(np.arange(len(rows)), lengths // step)
    ends = np.column_stack([sources, targets.astype(np.int64) - 1])
    return Edges(ends, values[1::2] if has_weights and weighted else None, range(n), True)
