"""Reading and writing edge lists: SNAP, KONECT, Network Repository, NetworkX's, and CSV."""

import re
import unicodedata
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._base.arrays import Floats
from spectralgcn._core.graph import DiGraph, Graph
from spectralgcn._core.graph.edges import Edges, number_nodes
from spectralgcn.io._cells import as_cell, compact, is_number, name_key, typed
from spectralgcn.io._files import check_claim, note
from spectralgcn.io._listing import listed_entries, mixed_edges
from spectralgcn.io._text.dialect import Dialect, TextOptions, with_corner
from spectralgcn.io._text.edge_columns import (
    Columns,
    check_ends_come_first,
    check_single_header,
    check_title,
    column_comment,
    end_columns,
    has_header,
    may_have_row_names,
    weight_column,
)
from spectralgcn.io._text.table import Table, check_widths
from spectralgcn.io._weights import TIMES, WEIGHTS

_DIGITS = re.compile("-?[0-9]+")
# Integers with their thousands parted, or in the digits of another script.
_FORMATTED = re.compile(r"\d{1,3}([.,'\s]\d{3})+|\d+")
# NetworkX's "1 2 {'weight': 3}", and one entry of such a dict.
_WITH_DICT = re.compile(rb"^(.*?)([ \t,;])\{(.*)\}[ \t]*$", re.MULTILINE)
_ENTRY = re.compile(rb"""['"]([^'"]*)['"]: ?(?:\{[^}]*\}|np\.\w+\(|['"])?([^,)}\s'"]*)""")


def read_edge_list(dialect: Dialect, options: TextOptions, asked: Columns, directed: bool) -> Edges:
    if options.header:
        dialect = with_corner(dialect, may_have_row_names)
    header = has_header(dialect, asked) if options.header is None else options.header
    names = dialect.sample[0].cells if header else column_comment(dialect)
    sample = [row.cells for row in dialect.sample[header:]] or [names]
    if header:
        check_widths(dialect.sample, len(names), dialect.separator)
        if options.header is None:
            check_single_header(dialect)
    else:
        check_title(dialect)
    konect, claimed = _read_comments(dialect.comments)
    if not names and not konect and asked.source is None and type(asked.weight) is not int:
        check_ends_come_first(sample, asked)
    columns = end_columns(names, sample, asked)
    table = Table(dialect, header, columns, options.decimal)
    weight = weight_column(table, names, columns, asked, konect)
    ends, nodes = _number_ends(table, columns, bool(names), asked.source is not None)
    if not names and options.header is None and options.skip_rows is None:
        _check_first_row_is_no_count(table, ends, nodes)
    if len(table) < claimed:
        note(f"The file announces {claimed:,} edges but holds {len(table):,}. Is it cut short?")
    weights = None if weight is None else _weights(table, weight)
    if weights is not None and asked.weight is None and not names and not konect:
        _check_not_times(weights, weight)
    if directed:  # The rows are arcs, unless the file says otherwise as KONECT, SNAP and Gephi do.
        if re.search(r"^% *sym |^# Undirected graph", "\n".join(dialect.comments), re.MULTILINE):
            return Edges(ends, weights, nodes, directed=False)
        if "type" in (keys := [name_key(name) for name in names]):
            are_arcs = [text.lower() != "undirected" for text in table.texts(keys.index("type"))]
            return mixed_edges(ends, weights, are_arcs, nodes)
    return Edges(ends, weights, nodes)


def _weights(table: Table, column: int) -> Floats:
    weights = table.numbers(column, "Correct it, or pass weight=False to ignore the weights.")
    if (is_gap := np.isnan(weights)).any():
        raise ValueError(
            f"Line {table.line(int(is_gap.argmax()))} has no weight in {table.title(column)}. Fill "
            "it in, or pass skip_rows= if it is a title, or weight=False to ignore the weights if "
            "each row is one edge, and no list of neighbours."
        )
    return weights


def spread_attribute_dicts(data: bytes) -> tuple[bytes, list[str]]:
    """NetworkX's ``1 2 {'weight': 3}`` as ``1 2 3``, and the names of the columns if it was so."""
    first = re.match(rb"(?:#.*\n|\s)*+(.*)", data[:10_000])
    if not (first and _WITH_DICT.fullmatch(first[1])):
        return data, []
    keys = {
        key: None
        for key, value in (entry.groups() for entry in _ENTRY.finditer(data))
        if value.lstrip(b"-")[:1].isdigit() or key.decode().lower() in WEIGHTS
    }

    def spread(line: re.Match[bytes]) -> bytes:
        entries = dict(_ENTRY.findall(line[3]))
        return line[2].join([line[1], *(entries.get(key, b"1") for key in keys)])

    return _WITH_DICT.sub(spread, data), ["source", "target", *map(bytes.decode, keys)]


def _read_comments(comments: list[str]) -> tuple[bool, int]:
    """Whether the file is KONECT's, and the number of edges that its comments announce."""
    text = "\n".join(comments)
    konect = re.match(r"% *(sym|asym|bip) +\w+.*(?:\n% *(\d+) +(\d+))?", text)
    snap = re.search(r"Nodes: *(?P<n>\d+)\s+Edges: *(?P<m>\d+)", text)
    if konect and konect[1] == "bip":
        raise ValueError(
            "This KONECT graph is bipartite: both sides count from 1, so equal numbers are "
            "different nodes. Give each side its own labels, and pass them to Graph.from_edges."
        )
    n, m = konect.group(3, 2) if konect else snap.group("n", "m") if snap else (0, 0)
    check_claim(int(n or 0), int(m or 0))
    return konect is not None, int(m or 0)


def _number_ends(
    table: Table, columns: tuple[int, int], named: bool, chosen: bool
) -> tuple[NDArray[np.integer], Sequence[Hashable]]:
    if (integers := table.integers(columns)) is not None:
        return number_nodes(integers, None)
    codes, texts = table.labels(columns)

    def line(text: str) -> int:
        return table.line(int((codes == texts.index(text)).any(axis=1).argmax()))

    if "" in texts:
        raise ValueError(
            f"Line {line('')} lacks an end of its edge. Remove it if it is a total or a note, or "
            "pass skip_rows= if it is a title, or separator= if it is split wrongly."
        )
    labels = typed(texts)
    if isinstance(labels[0], int):
        positions, nodes = number_nodes(np.repeat(labels, 2).reshape(-1, 2), None)
        return positions[:, 0][codes], nodes
    names = [table.names[column] for column in columns]
    if set(names) <= set(texts):
        repeats = (codes == [texts.index(name) for name in names]).all(axis=1)
        if repeats.any():
            row = int(repeats.argmax())
            note(f"Line {table.line(row)} repeats the header, and is read as an edge. Remove it?")
    odd = [text for text in texts if not _DIGITS.fullmatch(text)]
    suspect = _FORMATTED.fullmatch if named else is_number
    if odd and not chosen and all(map(suspect, odd)) and not (named and len(odd) == len(texts)):
        raise ValueError(
            f"Line {line(odd[0])} has the number {odd[0]!r} as a node. Write it as a plain "
            "integer, or pass source= and target= to take those columns as they are spelled."
        )
    if odd and len(texts) >= 5 * len(odd):
        note(f"Line {line(odd[0])} has {odd[0]!r} among numbered nodes, so all labels are text.")
    if text := next((text for text in odd if "\n" in text), None):
        note(f"Line {line(text)} has a label that runs over several lines. Is a quote left open?")
    _note_near_twins(texts)
    return codes, tuple(texts)


def _note_near_twins(texts: list[str]) -> None:
    seen: dict[str, str] = {}
    for text in texts:
        key = unicodedata.normalize("NFKC", text).casefold().strip(".:,;()[]")
        twin = seen.setdefault(key, text)
        if twin != text and len(twin + text) > 2:
            note(f"{twin!r} and {text!r} are read as two nodes. Spell them alike if they are one.")
            return


def _check_first_row_is_no_count(table: Table, ends: NDArray[np.integer], nodes: Any) -> None:
    """Many lists start with ``n m`` or, cut out of a Matrix Market file, with ``n n m``."""
    n, second = nodes[ends[0, 0]], nodes[ends[0, 1]]
    m = len(ends) - 1
    if not isinstance(n, int) or m < 2 or second not in (m, n):
        return
    if second != m and (table.width < 3 or table.texts(2)[0].removesuffix(".0") != str(m)):
        return
    if n >= nodes[ends[1:].max()]:
        raise ValueError(
            f"Line {table.line(0)} could be an edge, or the counts of {n:,} nodes and {m:,} edges. "
            f"Pass skip_rows={table.line(0)} to skip it, or header=False if it is an edge."
        )


def _check_not_times(weights: Floats, column: int | None) -> None:
    least, most = weights.min(), weights.max()
    kinds = [kind for kind, (low, high) in TIMES.items() if low <= least and most <= high]
    head = weights[:10_000]
    whole = (head == np.round(head)).all()
    if whole and len(np.unique(head)) >= 20 and (np.diff(head) >= 0).all():
        kinds.append("times, as it only rises")
    if kinds and (whole or least >= 1e8):
        raise ValueError(
            f"Column {column} has no name, and runs from {least:.0f} to {most:.0f} like "
            f"{kinds[0]}. Pass weight=False to ignore it, or weight={column!r} if it holds weights."
        )


def keeps_node_order(graph: Graph | DiGraph) -> bool:
    """Whether the reader's order of the nodes that have edges is the graph's."""
    used, first = np.unique(listed_entries(graph)[0].ravel(), return_index=True)
    if not any(isinstance(node, str) for node in graph.nodes):
        labels: Any = compact([graph.nodes[position] for position in used])
        are_integers = all(isinstance(label, int | np.integer) for label in labels)
        return are_integers and list(labels) == sorted(labels)
    return bool((np.diff(first) > 0).all())


def write_edge_list(graph: Graph | DiGraph, separator: str) -> bytes:
    ends, weights = listed_entries(graph)
    labels = np.array([as_cell(node, separator) for node in graph.nodes], dtype=object)
    names, columns = ["source", "target"], [labels[ends[:, 0]], labels[ends[:, 1]]]
    fields: list[Any] = [column.tolist() for column in columns]
    if (weights != 1).any():
        names.append("weight")
        fields.append(map(repr, weights.tolist()))
    # Outside CSV the names are a comment, which is what other readers of edge lists expect.
    commented = separator == " " and isinstance(graph.nodes[0], int | np.integer)
    lines = map(separator.join, zip(*fields, strict=True))
    return "\n".join(["# " * commented + separator.join(names), *lines, ""]).encode()
