"""Pairing a container's labels with those that are wanted."""

import sys
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spectralgcn._base.arrays import Rows
from spectralgcn._signals import containers
from spectralgcn._signals.containers import Contents, is_data_array, is_mapping, is_table, unpack


def rows_of(
    labels: Any,
    wanted: Sequence[Hashable],
    name: str,
    what: str = "node",
    *,
    extra: bool = False,
    entry: str = "row",
) -> Rows:
    """The row of each wanted label. It must have just one, and only `extra` allows other rows.

    `labels` is a pandas Index or a list, and errors call a wanted label `what` and its row `entry`.
    """
    if not _are_distinct(labels):
        if list(labels) == list(wanted):
            return np.arange(len(wanted))
        repeated = Counter(_listed(labels)).most_common(1)[0][0]
        raise ValueError(
            f"{name} has several rows for {what} {repeated!r}. Keep one row for each {what}."
        )
    rows = _lookup(labels, wanted)
    if (rows < 0).any():
        raise _missing(labels, _listed(wanted)[int(rows.argmin())], name, what, entry)
    unused = np.bincount(rows, minlength=len(labels)) == 0
    if unused.any() and not extra:
        unknown = _listed(labels)[int(unused.argmax())]
        raise ValueError(f"{name} has a row {unknown!r}, which is no {what}. Drop that row.")
    return rows


def count_found(labels: Any, wanted: Sequence[Hashable]) -> int:
    """How many of the wanted labels are among `labels`."""
    return int((_lookup(labels.unique() if _is_index(labels) else labels, wanted) >= 0).sum())


def shares_labels(labels: Any, wanted: Sequence[Hashable] | None) -> bool:
    """Whether an axis is labelled by what is wanted, if only in part."""
    if labels is None or wanted is None or not len(wanted):
        return False
    found = count_found(labels, wanted)
    # Positions or eigenvalues along an axis may hit a few numbered nodes, but do not name them.
    is_measured = _is_index(labels) and labels.dtype.kind == "f"
    return found == len(wanted) if is_measured and not isinstance(wanted[0], float) else found > 0


def as_index(labels: Sequence[Hashable]) -> Any:
    """The labels as a pandas Index, in which a tuple stays one label."""
    if _is_index(labels):
        return labels
    listed = labels if isinstance(labels, range) else list(labels)
    return sys.modules["pandas"].Index(listed, tupleize_cols=False)


def _is_index(labels: Any) -> bool:
    return hasattr(labels, "get_indexer")


def _listed(labels: Any) -> list[Hashable]:
    return labels.tolist() if _is_index(labels) else list(labels)


def _are_distinct(labels: Any) -> bool:
    return labels.is_unique if _is_index(labels) else len(set(labels)) == len(labels)


def _lookup(labels: Any, wanted: Sequence[Hashable]) -> Rows:
    """The position of each wanted label, or −1."""
    if _is_index(labels):
        return labels.get_indexer(as_index(wanted))
    position = {label: row for row, label in enumerate(labels)}
    return np.fromiter((position.get(label, -1) for label in wanted), np.intp, len(wanted))


def _missing(labels: Any, missing: Hashable, name: str, what: str, entry: str) -> ValueError:
    listed = _listed(labels)
    if not _is_index(labels):
        return ValueError(
            f"{name} has no {entry} for {what} {missing!r}; its labels start {listed[:3]}. "
            f"Give it one for each {what}."
        )
    spelled_alike = [label for label in listed if str(label) == str(missing)]
    if spelled_alike:
        return ValueError(
            f"{name} has the label {spelled_alike[0]!r} where the {what} is {missing!r}, of "
            f"another type. Convert its index, as with .rename(index={type(missing).__name__})."
        )
    remedy = (
        "Index it by graph.nodes (.T if the nodes are its columns)"
        if what == "node"
        else f"Label it by each {what}"
    )
    return ValueError(
        f"{name} has no {entry} for {what} {missing!r}; its index starts {listed[:3]}. {remedy}, "
        "or pass a plain array, as from .to_numpy(), to match by position."
    )


class Matched(NamedTuple):
    values: Any
    """In the order of the nodes, and otherwise as `Contents.values`."""
    source: Any = None
    """The container, if it was matched by label. A result goes back into one like it."""
    rows: Rows | None = None
    """The row that each node has in `source`."""


def match_nodes(
    container: Any, nodes: Sequence[Hashable], name: str, *, extra: bool = False, entry: str = "row"
) -> Matched:
    """Match by label whatever has labels. `extra` allows labels that are no nodes.

    A pandas table or a dict must have every node. Another container is taken by position if none
    of its labels is a node. `entry` is an error's word for what a node lacks.
    """
    if type(container) is np.ndarray:
        return Matched(container)
    needs_labels = is_table(container) or is_mapping(container)
    if containers.is_lazy_table(container):
        container = container.compute()
    contents = unpack(container, name)
    if not contents.axes:
        return Matched(contents.values)
    labels = contents.axes[0] if needs_labels else _node_labels(container, contents, nodes)
    if labels is None:
        _refuse_transposed(container, contents, nodes, name, may_be_chance=True)
        return Matched(containers.computed(contents.values))
    try:
        rows = rows_of(labels, nodes, name, extra=extra, entry=entry)
    except ValueError:
        _refuse_transposed(container, contents, nodes, name, may_be_chance=False)
        raise
    return Matched(take_rows(contents.values, rows), container, rows)


def host_values(
    container: Any, nodes: Sequence[Hashable], name: str, *, extra: bool = False
) -> NDArray[Any]:
    """A NumPy array in the order of the nodes, with NaN where it was masked. It is not checked."""
    values = containers.on_host(match_nodes(container, nodes, name, extra=extra).values)
    return np.asarray(containers.masked_as_nan(values))


def own_labels(container: Any, name: str) -> tuple[Any, Sequence[Hashable] | None]:
    """The host values of an argument whose rows become the nodes, and the labels that it has."""
    contents = unpack(container, name)
    values, labels = containers.on_host(contents.values), contents.labels(0)
    listed = [] if labels is None else list(labels)
    if len(set(listed)) == len(listed):
        return values, None if _is_default_index(listed) else tuple(listed)
    if is_table(container):
        raise ValueError(
            f"{name} has several rows labelled {labels[labels.duplicated()].tolist()[0]!r}. "
            "Give each its own label, or pass .to_numpy() to number them."
        )
    return values, None


def match_axes(
    contents: Contents,
    wanted: Sequence[Sequence[Hashable] | None],
    name: str,
    what: str,
    *,
    extra: bool = False,
    strict: bool = False,
) -> Any:
    """The values with each axis in the order of its wanted labels.

    This is for what belongs to edges, eigenvalues or a signal's columns, and not to nodes. Unless
    `strict`, an axis that has none of these labels is taken by position. A dict never is: its keys
    are numbers where no labels are wanted.
    """
    values = contents.values
    for axis, (labels, order) in enumerate(zip(contents.axes, [*wanted, None], strict=False)):
        is_dict = isinstance(labels, list)
        order = range(len(labels)) if is_dict and order is None else order
        if order is not None and (strict or is_dict or _is_labelled_by(labels, order)):
            values = take_rows(values, rows_of(labels, order, name, what, extra=extra), axis)
    return values


def _is_labelled_by(labels: Any, wanted: Sequence[Hashable]) -> bool:
    """Whether it has some wanted labels. pandas' default 0, 1, … count only as a whole."""
    return shares_labels(labels, wanted) and (
        not _is_default_index(labels) or set(labels) == set(wanted)
    )


def _is_default_index(labels: Any) -> bool:
    return list(labels) == list(range(len(labels)))


def take_rows(values: Any, rows: Rows, axis: int = 0) -> Any:
    """The values at these positions along an axis. They are not copied if nothing moves."""
    if np.array_equal(rows, np.arange(values.shape[axis])):
        return values
    return values[(slice(None),) * axis + (rows,)]


def _node_labels(container: Any, contents: Contents, nodes: Sequence[Hashable]) -> Any:
    """The labels of the first axis if they name nodes, and otherwise None."""
    if shares_labels(contents.axes[0], nodes):
        return contents.axes[0]
    if not is_data_array(container):
        return None
    # Names may also stand in a coordinate that is not the index. Numbers there could be anything.
    for coordinate in container.coords.values():
        if coordinate.dims == container.dims[:1] and coordinate.dtype.kind in "OUT":
            names = coordinate.to_index()
            if count_found(names, nodes) == len(nodes):
                return names
    return None


def _refuse_transposed(
    container: Any, contents: Contents, nodes: Sequence[Hashable], name: str, may_be_chance: bool
) -> None:
    """Raise if the nodes label a later axis. Steps counted 0, 1, … may do that by chance."""
    n, shape = len(nodes), contents.values.shape
    for axis, labels in enumerate(contents.axes[1:], start=1):
        if labels is None or count_found(labels, nodes) < n:
            continue
        if _is_default_index(labels) and (len(labels) > n or (may_be_chance and shape[0] == n)):
            continue
        if is_data_array(container):
            dimension = container.dims[axis]
            raise ValueError(
                f"{name} has the nodes along {dimension!r}, but they must come first. "
                f"Pass {name}.transpose({dimension!r}, ...)."
            ) from None
        raise ValueError(
            f"The columns of {name} are labelled as the nodes and its {shape[0]:,} rows are not, "
            f"but each node needs a row. Pass {name}.T if the nodes are its columns."
        ) from None
