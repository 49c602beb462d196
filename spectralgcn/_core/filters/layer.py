"""One layer of a graph convolutional network, on arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from spectralgcn._base.arrays import Array
from spectralgcn._core.filters.base import Action, Filter, action_of
from spectralgcn._signals.containers import accepted, axes_of, is_data_array, unpack
from spectralgcn._signals.door import check_fits, check_rows, checked_signal, working_dtype
from spectralgcn._signals.matching import match_axes, match_nodes, shares_labels
from spectralgcn._signals.results import relabel_rows


def relu(values: Array) -> Array:
    if values.dtype.kind == "c":
        raise TypeError(
            f"The default activation max(0, ·) needs real values, got {values.dtype}. "
            "Pass activation=None, or a function of complex numbers."
        )
    return values.clip(0, None)


def gcn_layer(
    f: Filter, features: Any, weights: Any, activation: Callable[[Any], Any] | None = relu
) -> Any:
    """Apply one layer σ(f(H)·W) of a graph convolutional network (Kipf and Welling, 2017).

    The filter is applied to whichever of H and H·W has fewer columns. Nothing is trained here:
    for that, use the layers of `spectralgcn.torch`.

    Parameters
    ----------
    f
        A single filter, usually from `gcn_filter`.
    features
        The features H, of shape (n, inputs), as a dense array or a SciPy sparse matrix.
    weights
        The weights W, of shape (inputs, outputs). If both arguments are labelled, the rows of W
        are matched to the columns of H.
    activation
        The function σ. The default is max(0, ·), and None is the identity.

    Returns
    -------
    array
        Of shape (n, outputs), in the precision of `features`. If the features are labelled, the
        result has their rows and numbered columns.

    Examples
    --------
    >>> f = sg.gcn_filter([[0, 1], [1, 0]])
    >>> sg.gcn_layer(f, [[1.0], [3.0]], [[1.0, -1.0]])
    array([[2., 0.],
           [2., 0.]])
    """
    action = action_of(f)
    if not action.is_single:
        raise TypeError(f"f must be a single filter, such as gcn_filter(graph), got {f!r}.")
    if activation is not None and not callable(activation):
        raise TypeError(f"activation must be a function, such as np.tanh, or None: {activation!r}.")
    given = match_nodes(features, action.nodes, "features")
    if sparse.issparse(features):
        inputs = _checked_sparse_features(action, features)
    else:
        inputs = checked_signal(given.values, action.backend, action.nodes, "features")
    mixing = _checked_weights(action, _aligned_weights(weights, features), inputs)
    if mixing.shape[1] < mixing.shape[0]:
        result = f(_times_weights(action, inputs, mixing))
    else:
        result = _times_weights(action, f(inputs), mixing)
    return relabel_rows(result if activation is None else activation(result), given)


def _times_weights(action: Action, inputs: Any, mixing: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        product = inputs @ mixing
    check_fits(product, action.backend, "features", "Make the entries of weights smaller.")
    return product


def _aligned_weights(weights: Any, features: Any) -> Any:
    """The weights with their rows in the order of the features' columns, if both are labelled."""
    inputs, contents = axes_of(features)[1:], unpack(weights, "weights")
    # xarray multiplies along the dimension that two arrays share, wherever it stands.
    if is_data_array(weights) and is_data_array(features) and weights.ndim == features.ndim == 2:
        in_rows, in_columns = (shares_labels(labels, inputs[0]) for labels in contents.axes)
        if in_columns and not in_rows and weights.dims[1] == features.dims[1]:
            contents = unpack(weights.T, "weights")
    return match_axes(contents, inputs, "weights", "feature")


def _checked_sparse_features(action: Action, features: Any) -> sparse.coo_array:
    check_rows(features.shape, len(action.nodes), "features")
    given = sparse.coo_array(features)
    values = given.data.astype(working_dtype(given.dtype, "features"), copy=False)
    if not np.isfinite(values).all():
        entry = np.isfinite(values).argmin()
        index = [int(axis[entry]) for axis in given.coords]
        raise ValueError(
            f"features{index}, at node {action.nodes[index[0]]!r}, is {values[entry]}. Every value "
            "must be finite; spectralgcn.interpolate fills unknown ones."
        )
    return sparse.coo_array((values, given.coords), shape=given.shape)


def _checked_weights(action: Action, weights: Any, inputs: Any) -> Array:
    """The weights where the features live, in their precision."""
    backend = action.backend
    mixing = accepted(
        weights.toarray() if sparse.issparse(weights) else weights, backend, "weights"
    )
    if inputs.ndim != 2 or mixing.ndim != 2 or mixing.shape[0] != inputs.shape[1]:
        raise ValueError(
            "features must have shape (n, inputs) and weights (inputs, outputs), "
            f"got {inputs.shape} and {mixing.shape}."
        )
    is_complex = working_dtype(mixing.dtype, "weights").kind == "c"
    if not backend.all_finite(mixing):
        raise ValueError("weights holds NaN or infinity; every weight must be finite.")
    with np.errstate(over="ignore"):  # The product is checked.
        mixing = mixing.astype(np.promote_types(inputs.dtype, np.complex64 if is_complex else bool))
    on_host = isinstance(inputs, np.ndarray) or sparse.issparse(inputs)
    return backend.to_host(mixing) if on_host else backend.to_device(mixing)
