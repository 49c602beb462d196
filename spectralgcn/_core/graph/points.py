"""A caller's points, checked, with their labels, and the columns that place them on the Earth."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from spectralgcn._base.arrays import Floats
from spectralgcn._base.errors import warn
from spectralgcn._core.graph.adjacency import warn_of_lost_gradient
from spectralgcn._signals.containers import labels_along, masked_as_nan, rectangular
from spectralgcn._signals.matching import own_labels

_LARGEST_COORDINATE = 1e150
"""Beyond this, squared distances overflow."""
_LONGITUDE = r"\b(decimal ?)?(lon|lng|long|longitude)s?\b"
_LATITUDE = r"\b(decimal ?)?(lat|latitude)s?\b"


def checked_points(points: Any, name: str) -> tuple[Floats, Sequence[Hashable] | None]:
    """Finite (n, d) coordinates, which may be the caller's own, and the labels of their rows."""
    warn_of_lost_gradient(points, name)
    values, labels = own_labels(points, name)
    if sparse.issparse(values):
        raise TypeError(
            f"{name} must be a dense array, got {type(points).__name__}. Pass {name}.toarray() for "
            'coordinates; knn and radius take sparse distances with metric="precomputed".'
        )
    given = rectangular(masked_as_nan(values), name)
    if given.dtype.kind not in "biuf":
        raise TypeError(
            f"{name} must be a dense array of real numbers, got {type(points).__name__} holding "
            f"{given.dtype}. Convert it, and drop any column that is no coordinate."
        )
    if given.ndim not in (1, 2) or given.size == 0:
        raise ValueError(f"{name} must have shape (n, d), a row per point, got {given.shape}.")
    positions = np.ascontiguousarray(given.reshape(len(given), -1), dtype=np.float64)
    if not (-_LARGEST_COORDINATE <= positions.min() <= positions.max() <= _LARGEST_COORDINATE):
        row = (abs(positions) <= _LARGEST_COORDINATE).all(axis=1).argmin()
        raise ValueError(
            f"{name}[{row}] is {positions[row]}, but coordinates must be finite and at most "
            f"{_LARGEST_COORDINATE:g} in size. Drop that point, or rescale."
        )
    return positions, labels


def warn_if_distances(points: Any, positions: Floats) -> None:
    """Warn of n points in n dimensions that are symmetric, not negative and 0 on the diagonal."""
    n = len(positions)
    if n < 3 or positions.shape[1] != n:
        return
    rows, columns = labels_along(points, 0), labels_along(points, 1)
    if rows is not None and columns is not None and columns.is_unique and set(rows) == set(columns):
        positions = positions[:, columns.get_indexer(rows)]
    rounding = 1e-5 * positions.max()
    if positions.diagonal().max() >= rounding or positions.min() < -rounding:
        return
    if abs(positions - positions.T).max() <= rounding:
        warn(
            f"points looks like a matrix of distances, but is taken as {n:,} points in {n:,} "
            'dimensions. Pass metric="precomputed" for distances, or metric="euclidean" for points.'
        )


def degree_columns(names: Sequence[Hashable]) -> list[int]:
    """The positions of the longitude and the latitude among names of columns, or none.

    Each must begin just one name, or else be a word of just one, as in "lon", "LAT_DEG" or
    "stationLatitude". Of only two columns, one name is enough to show that the latitude is first.
    """
    words = [re.sub(r"(?<=[a-z])(?=[A-Z])|[_\d]", " ", str(name)).lower() for name in names]
    for find in re.match, re.search:
        longitudes = [column for column, name in enumerate(words) if find(_LONGITUDE, name)]
        latitudes = [column for column, name in enumerate(words) if find(_LATITUDE, name)]
        if len(longitudes) == len(latitudes) == 1 and longitudes != latitudes:
            return longitudes + latitudes
    return [1, 0] if len(names) == 2 and (latitudes == [0] or longitudes == [1]) else []
