"""Pajek's .net files. NetworkX would drop an *Edgeslist, and merge nodes that share a label."""

import re

import numpy as np

from spectralgcn._core.graph import DiGraph, Graph
from spectralgcn._core.graph.edges import Edges
from spectralgcn.io._cells import first_repeat, is_number
from spectralgcn.io._files import check_claim, note, parsing
from spectralgcn.io._listing import first_distinct, listed_entries, mixed_edges, positions

_HEADING = re.compile(r"^[ \t]*\*(\w+)(.*)", re.MULTILINE)
_OTHER_OBJECTS = (
    "network",
    "vertices",
    "partition",
    "vector",
    "permutation",
    "cluster",
    "hierarchy",
)
# What follows the ends may be a drawing attribute such as "c Blue", or a time such as [1-4].
_WEIGHT = re.compile(r"[-+.,\d]|nan?$|inf", re.IGNORECASE)
_WORD = re.compile(r'"[^"]*"|\S+')


def read_pajek(data: bytes, *, weighted: bool) -> Edges:
    _, *parts = _HEADING.split(data.decode())
    names = [name.lower() for name in parts[::3]]
    # A project file goes on with partitions and vectors, each with its own *Vertices.
    start = names.index("vertices") if "vertices" in names else len(names)
    counts = parts[3 * start + 1].split() if start < len(names) else []
    if not counts or not all(map(str.isdecimal, counts)):
        raise ValueError("Pajek starts with a line such as '*Vertices 4', but this file has none.")
    n, n_first_mode = int(counts[0]), int(counts[1]) if counts[1:] else 0
    check_claim(n, 0)
    links, n_networks = [], names.count("network")
    with parsing("Pajek"):
        listed = _rows(parts[3 * start + 2])
        if repeated := first_repeat(row[0] for row in listed):
            raise ValueError(f"the vertex {repeated} is listed twice")
        vertices = {int(row[0]): row[1:] for row in listed}
        for name, text in zip(names[start + 1 :], parts[3 * start + 5 :: 3], strict=True):
            if name in _OTHER_OBJECTS:
                n_networks = max(n_networks, 2 * (name == "vertices"))
                break
            links += _links(name, _rows(text), n, n_first_mode)
        for number in [*vertices, *(end for link in links for end in link[:2])]:
            if not 1 <= number <= n:
                raise ValueError(f"it names the vertex {number}, but they are 1 to {n:,}")
    if n_networks > 1:
        note(f"The file holds {n_networks} networks, and only the first is read.")
    table = np.array(links).reshape(-1, 4)
    rows = [vertices.get(number) or [str(number)] for number in range(1, n + 1)] if listed else []
    labels = first_distinct([[row[0].strip('"') for row in rows]]) or range(1, n + 1)
    coords = positions([[word for word in row[1:3] if is_number(word)] for row in rows])
    coords = coords if coords is not None and np.ptp(coords, axis=0).any() else None
    weights = table[:, 2] if weighted else None
    return mixed_edges(table[:, :2] - 1, weights, table[:, 3], labels, coords)


def _rows(text: str) -> list[list[str]]:
    return [row for row in map(_WORD.findall, text.split("\n")) if row and row[0][0] != "%"]


def _links(
    section: str, rows: list[list[str]], n: int, n_first_mode: int
) -> list[tuple[int, int, float, bool]]:
    """The source, target and weight of each link, and whether it is an arc."""
    if section not in ("arcs", "edges", "arcslist", "edgeslist", "matrix"):
        raise ValueError(f"*{section} is no section of a network")
    is_arc = section.startswith("arcs")
    if section == "matrix":
        cells = np.array([cell for row in rows for cell in row], dtype=np.float64)
        matrix = cells.reshape(n_first_mode or n, n - n_first_mode)
        entries = np.argwhere(matrix).tolist()
        return [(i + 1, n_first_mode + j + 1, matrix[i, j], not n_first_mode) for i, j in entries]
    if section.endswith("list"):
        return [(int(row[0]), int(target), 1, is_arc) for row in rows for target in row[1:]]
    if short := [row for row in rows if len(row) < 2]:
        raise ValueError(f"the line {short[0][0]!r} lacks an end of its edge")
    weights = [float(row[2]) if row[2:] and _WEIGHT.match(row[2]) else 1 for row in rows]
    return [(int(r[0]), int(r[1]), weight, is_arc) for r, weight in zip(rows, weights, strict=True)]


def write_pajek(graph: Graph | DiGraph) -> bytes:
    labels = (str(node).replace('"', "'") for node in graph.nodes)
    ends, weights = listed_entries(graph)
    lines = [
        f"*Vertices {graph.n_nodes}",
        *(f'{number} "{label}"' for number, label in enumerate(labels, 1)),
        "*Arcs" if isinstance(graph, DiGraph) else "*Edges",
        *map("{} {} {!r}".format, *(ends + 1).T.tolist(), weights.tolist()),
    ]
    return "\n".join([*lines, ""]).encode()
