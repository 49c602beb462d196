"""Spreading the classes of a few nodes to all the others."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spectralgcn._core.laplacian import Laplacian, spectrum_of
from spectralgcn._recovery.interpolate import interpolate
from spectralgcn._signals.containers import is_data_array, is_mapping, is_table
from spectralgcn._signals.results import relabel
from spectralgcn._signals.selection import encode_classes, node_mask
from spectralgcn._stored import stored_tuple


@stored_tuple
class Propagation(NamedTuple):
    """What `propagate_labels` returns."""

    labels: Any
    probabilities: Any
    classes: NDArray[Any]


def propagate_labels(
    L: Laplacian, labels: Any, known: Any = None, *, tau: float = 0.0
) -> Propagation:
    """Classify all nodes from the classes of a few (Zhu, Ghahramani and Lafferty, 2003).

    It interpolates the indicator of each class. With the combinatorial or random-walk Laplacian and
    τ = 0, a class's probability is the chance that a random walk from the node meets that class
    first. With the symmetric Laplacian, each node's scores are divided by their sum.

    Parameters
    ----------
    L
        The Laplacian.
    labels
        Each node's class: numbers, strings or any other hashable values. None, NaN or a masked
        entry is unknown, and a dict or Series may leave the unknown nodes out.
    known
        Where `labels` is to be used, if not wherever it has a class: a boolean mask or a list of
        nodes. For scikit-learn's convention, pass ``labels != -1``.
    tau
        0 keeps the given classes. More lets a node's neighbours overrule a wrong one.

    Returns
    -------
    labels
        The likeliest class of each node, in the container of `labels`, on the host.
    probabilities
        Of shape (n, n_classes), with rows that add up to 1. In a connected component with no known
        class they are NaN and the label is None, with a warning.
    classes
        The class of each column.

    Examples
    --------
    >>> L = sg.laplacian(sg.graphs.path(4))
    >>> result = sg.propagate_labels(L, ["cat", None, None, "dog"])
    >>> result.labels.tolist(), result.probabilities[1].round(3)
    (['cat', 'cat', 'dog', 'dog'], array([0.667, 0.333]))
    """
    if spectrum_of(L).edge_form is None:
        raise ValueError(
            f"L, of kind {L.kind!r}, is no sum over edges of positive weight, so its scores would "
            "not be probabilities. Use spectralgcn.laplacian(L.graph), or interpolate."
        )
    nodes = L.graph.nodes
    names, given = encode_classes(labels, nodes, "labels")
    is_known = ~np.isnan(given.values)
    if known is not None:
        mask = node_mask(known, nodes, "known", given.source)
        if mask.ndim != 1:
            raise ValueError(f"known must mark each node once, got a mask of shape {mask.shape}.")
        is_known &= mask
    elif is_known.all() and -1 in names:
        raise ValueError(
            "labels gives every node a class, and −1 counts as one. If it stands for unknown, pass "
            "known=labels != -1. If it is a class, pass known=L.graph.nodes."
        )
    if not is_known.any():
        raise ValueError("labels has no known class. Give at least one node a class.")

    present = np.unique(given.values[is_known])
    classes = _as_array([names[int(code)] for code in present])
    scores = interpolate(L, given.values[:, None] == present, is_known, tau=tau).clip(0)
    probabilities = scores / scores.sum(axis=1, keepdims=True)
    likeliest = classes[probabilities.argmax(axis=1)]
    if (unreached := np.isnan(probabilities[:, 0])).any():
        likeliest = likeliest.astype(object)
        likeliest[unreached] = None

    table = relabel(probabilities, given, members_out=len(classes))
    if is_table(table):
        table.columns = classes
    elif is_data_array(table):
        table = table.assign_coords({table.dims[-1]: classes})
    elif is_mapping(table):
        likeliest = likeliest.astype(object)  # Plain Python values, as in the caller's dict.
    return Propagation(relabel(likeliest, given), table, classes)


def _as_array(classes: list[Any]) -> NDArray[Any]:
    """NumPy would turn mixed classes into strings, and tuples into rows."""
    is_plain = len(set(map(type, classes))) == 1 and np.isscalar(classes[0])
    return np.array(classes) if is_plain else np.fromiter(classes, object)
