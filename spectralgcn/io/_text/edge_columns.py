"""An edge list's first rows: whether there is a header, and which columns are ends and weights."""

import re
from numbers import Integral
from typing import NamedTuple

from spectralgcn.io._cells import (
    are_positions,
    as_integer,
    first_repeat,
    is_number,
    is_value,
    is_word,
    name_key,
    shorten,
)
from spectralgcn.io._text.dialect import Dialect, with_corner
from spectralgcn.io._text.table import Table
from spectralgcn.io._weights import WEIGHTS, default_weight

_ENDS = [
    ("source", "target"),
    ("source", "destination"),
    ("from", "to"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("origin", "destination"),
    ("origin", "dest"),
    ("pre", "post"),
    ("head", "tail"),
    ("row", "col"),
    ("row", "column"),
    ("u", "v"),
    ("i", "j"),
]
_NUMBERED = re.compile(r"(node|vertex|id|user|gene|protein)(id)?[ab12]")
_NO_ENDS = re.compile(r"|id|index|key|label|type|ts?|.*(time|date|year).*")


class Columns(NamedTuple):
    """A column's name or position, or None where the file is to decide. False is no weight."""

    source: str | int | None = None
    target: str | int | None = None
    weight: str | int | bool | None = None


def column_comment(dialect: Dialect) -> list[str]:
    """The names in a last comment such as ``# FromNodeId ToNodeId``, or none."""
    if dialect.names:
        return list(dialect.names)
    names = re.split(r"[\s,;|]+", "".join(dialect.comments[-1:]).lstrip("#% \t"))
    return names if len(names) == len(dialect.sample[0].cells) and names_ends(names) else []


def end_columns(names: list[str], sample: list[list[str]], asked: Columns) -> tuple[int, int]:
    width = max(map(len, [names, *sample]))
    if width < 2:
        raise ValueError(
            f"An edge needs two columns, but the first row is {sample[0]}. Pass separator=."
        )
    if asked.source is not None and asked.target is not None:
        source = find_column("source", asked.source, names, width)
        target = find_column("target", asked.target, names, width)
        if source == target:
            raise ValueError(f"source= and target= are both {asked.source!r}; name two columns.")
        return source, target
    if asked.source is not None or asked.target is not None:
        raise ValueError("source= and target= go together; pass both.")
    if not names:
        return 0, 1
    if pair := names_ends(names):
        return pair
    weight = asked.weight
    taken = [name_key(weight)] if isinstance(weight, str) else WEIGHTS
    left = [column for column, name in enumerate(names) if name and name_key(name) not in taken]
    if len(left) > 2:
        left = [c for c in left if any(is_word(row[c]) for row in sample if c < len(row))]
    if len(left) == 2 and not any(_NO_ENDS.fullmatch(name_key(names[c])) for c in left):
        return left[0], left[1]
    raise ValueError(
        f"The header {shorten(names)} does not tell which columns hold the ends of the edges. Name "
        'them with source= and target=, or pass format="adjacency" for a matrix.'
    )


def weight_column(
    table: Table, names: list[str], ends: tuple[int, int], asked: Columns, konect: bool
) -> int | None:
    width = max(len(names), table.width)
    if asked.weight is False:
        return None
    if asked.weight is not None:
        column = find_column("weight", asked.weight, names, width)
        if column in ends:
            raise ValueError(f"weight={asked.weight!r} holds an end. Columns count from 0.")
        return column
    left = [column for column in range(width) if column not in ends]
    if not names:
        if len(left) > 1 and not konect:
            raise ValueError(
                f"There are {width} columns and no header, as in {shorten(table.sample[0])}. Pass "
                f"the position of the weights, such as weight={left[0]!r}, or weight=False, or "
                "skip_rows= if that line is a title."
            )
        return left[0] if left else None
    values: dict[str, list[str]] = {}
    for column in (column for column in left if column < min(len(names), table.width)):
        # A first column with no name is a DataFrame's index. Others go by their position.
        name = names[column] or str(column or "")
        values.setdefault(name, []).extend(table.examples(column))
    chosen = default_weight(values, "column")
    return None if chosen is None else find_column("weight", chosen, names, width)


def find_column(option: str, wanted: str | int, names: list[str], width: int) -> int:
    """A column by position, by its exact name, or by its name in any case."""
    if isinstance(wanted, Integral) and not isinstance(wanted, bool):
        found = [int(wanted)] if wanted in range(width) else []
    elif isinstance(wanted, str):
        found = [column for column, name in enumerate(names) if name == wanted.strip()] or [
            column for column, name in enumerate(names) if name.lower() == wanted.strip().lower()
        ]
        if not found and as_integer(wanted) in range(width):
            found = [int(wanted)]
    else:
        raise TypeError(f"{option} must be a column's name or position, got {wanted!r}.")
    if len(found) != 1:
        header = f"one of {shorten(names)}, or " if any(names) else ""
        several = " Give several one by one, not joined by commas." * (
            option == "columns" and "," in str(wanted)
        )
        raise ValueError(
            f"{option}={wanted!r} fits {len(found)} columns. "
            f"Pass {header}a position from 0 to {width - 1}.{several}"
        )
    return found[0]


def names_ends(names: list[str]) -> tuple[int, int] | None:
    """The columns named like source and target, from_id and to_id, or node1 and node2."""
    keys = [name_key(name) for name in names]
    bare = [re.sub(r"(?<=\w\w)(node|vertex|station)?(id|name|label)?$", "", key) for key in keys]
    for spelling in (keys, bare):
        for source, target in _ENDS:
            if source in spelling and target in spelling:
                return spelling.index(source), spelling.index(target)
    numbered = [column for column, key in enumerate(keys) if _NUMBERED.fullmatch(key)]
    return (numbered[0], numbered[1]) if len(numbered) == 2 else None


def has_header(dialect: Dialect, asked: Columns) -> bool:
    first, *below = (row.cells for row in dialect.sample)
    if dialect.names:
        return False
    named = [name for name in asked if isinstance(name, str)]
    if named:
        return all(name_key(name) in map(name_key, first) for name in named) or not column_comment(
            dialect
        )
    if not first[0] and len(first) > 2:  # The corner above a DataFrame's index.
        return True
    ends = [end if isinstance(end, int) else default for default, end in enumerate(asked[:2])]
    own = [first[end] for end in ends if 0 <= end < len(first)]
    others = {row[end] for row in below if row != first for end in ends if 0 <= end < len(row)}
    recurs = not others.isdisjoint(own)
    if any(map(is_number, first)):
        if not (below and _stands_out(first, below, own, others)):
            return False
    elif others and not recurs and not any(map(is_word, others)):
        return True
    elif pair := names_ends(first):
        if not recurs or len(first) > 2 or name_key(first[pair[0]]) == "source":
            return True
    elif len(first) > 2 and any(is_number(cell) for row in below for cell in row[2 : len(first)]):
        if not recurs:
            return True
    elif recurs or len(first) < 2:
        return False
    raise ValueError(
        f"Line {dialect.sample[0].line + 1}, {first}, could be a header or an edge. Pass "
        "header=True or header=False, or skip_rows= if it is a title."
    )


def _stands_out(first: list[str], below: list[list[str]], own: list[str], others: set[str]) -> bool:
    """Whether a first row with numbers may be no edge. `own` and `others` are the rows' ends."""
    if are_positions(first):
        columns = zip(*below, strict=False)
        return any(all("." in cell or is_word(cell) for cell in column) for column in columns)
    words = set(filter(is_word, own))
    if not words or not others.isdisjoint(words):
        return False
    kinds = {tuple(map(is_number, row)) for row in below}
    return names_ends(first) is not None or tuple(map(is_number, first)) not in kinds


def may_have_row_names(dialect: Dialect) -> bool:
    """Whether a header that is one name short stands above R's row names and two ends."""
    top, *below = (row.cells for row in dialect.sample)
    numbers = [cells[0] for cells in below]
    if len(top) < 3 or not all(map(str.isdigit, numbers)) or first_repeat(numbers) is not None:
        return False
    has_ends = len(top) > 3 or not any("." in cell for cells in below for cell in cells[2:3])
    return are_positions(numbers, 1) or (has_ends and not top[1].startswith(("#", "%")))


def check_title(dialect: Dialect) -> None:
    """Refuse to skip what may be a header that lacks a name, as R's do, or a mistyped edge."""
    if not dialect.titles:
        return
    (line, cells), sample = dialect.titles[-1], [row.cells for row in dialect.sample]
    fact = f"Line {line + 1}, {cells}, has {len(cells)} of the table's {len(sample[0])} cells."
    is_comment = cells[0].startswith(("#", "%"))
    if not is_comment and with_corner(dialect, may_have_row_names) is not dialect:
        raise ValueError(
            f"{fact} Pass header=True if the first column holds row names, as R writes them. "
            "Otherwise complete that line, or remove it if it is a title."
        )
    is_header = names_ends(cells) and len(cells) <= len(sample[0]) + 1 and not is_comment
    if is_header or set(" ".join(cells).split()) <= {cell for row in sample for cell in row[:2]}:
        raise ValueError(f"{fact} Complete it, or pass skip_rows={line + 1} if it is a title.")


def check_ends_come_first(sample: list[list[str]], asked: Columns) -> None:
    """Refuse the layouts with no header whose first two columns are not the ends of an edge."""
    lengths = [len(row) for row in sample]
    # pandas adds a row of column numbers, and the weights may be a third row.
    if len(sample) in (2, 3) and lengths[0] == lengths[1] > len(sample) + 1:
        is_long = len(sample) == 2 and (lengths[0] > 4 or sorted(sample[0]) == sorted(sample[1]))
        if None not in map(as_integer, sample[0] + sample[1]) and (is_long or asked.weight is None):
            raise ValueError(
                "It has two rows of integers, like the sources and the targets of an edge_index. "
                "Transpose it, so that each edge is a row. If each row is one edge, name "
                "the columns of their ends."
            )
    untitled = lengths[not all(map(is_number, sample[0])) :]
    if asked.weight is None and len(set(untitled)) > 1 and max(untitled) > 3:
        raise ValueError(
            f"Its rows have {min(lengths)} to {max(lengths)} cells, like lists of neighbours "
            "(METIS), SIF or a triangle of a matrix. Save the edges as a table with the columns "
            "source and target."
        )
    triples = [row[:3] for row in sample if len(row) > 2]
    if not triples or any(is_value(row[2]) or not is_word(row[1]) for row in triples):
        return
    first, second, third = map(set, zip(*triples, strict=True))
    is_fewer = asked.weight is None and len(second) < len(third)
    if second.isdisjoint(first | third) and (is_fewer or not first.isdisjoint(third)):
        raise ValueError(
            f"Its rows, such as {triples[0]}, look like SIF: a node, a relation and other nodes. "
            "Save the edges as a table with the columns source and target."
        )


def check_single_header(dialect: Dialect) -> None:
    """Refuse a header that may be group headings, with the columns' names in the row below."""
    first, *below = dialect.sample
    if not below or names_ends(first.cells):
        return
    line, cells = below[0]
    under_merged_cell = any(
        cell and not name for name, cell in zip(first.cells[1:], cells[1:], strict=False)
    )
    if not any(map(is_number, cells)) and (names_ends(cells) or under_merged_cell):
        raise ValueError(
            f"Line {line + 1}, {shorten(cells)}, could be a second header or an edge. Pass "
            f"skip_rows={line} if it names the columns, or else header=True."
        )
