"""Which columns of an edge list are the ends and the weights."""

import re
from numbers import Integral
from typing import NamedTuple

from spectralgcn.io._cells import (
    as_integer,
    is_word,
    name_key,
    shorten,
)
from spectralgcn.io._text.dialect import Dialect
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
