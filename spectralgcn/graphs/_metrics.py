"""Distances between points. Each metric orders pairs as the straight line does in some space."""

import math
import re
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from spectralgcn._base.arrays import EPS, Floats
from spectralgcn._core.graph.points import checked_points
from spectralgcn._signals.containers import axes_of, is_data_array, is_mapping, record_labels
from spectralgcn.graphs._assemble import undirected_pattern
from spectralgcn.graphs._search import nearest_others, pairs_within

EARTH_RADIUS = 6371.0
"""The mean radius, in kilometres."""

_CHUNK = 2**18
"""Coordinates handled at once, which keeps temporary arrays small beside the graph."""
_TINY = 1e-100
_SLACK = 1 + 8 * EPS
"""So that rounding on the way to the sphere loses no pair that is exactly r apart."""


class Euclidean:
    """Points, searched as they are. A subclass maps them to another space for the search."""

    def __init__(self, points: Any) -> None:
        self.coords, self.nodes = checked_points(points, "points")
        self.n = len(self.coords)
        # Squares of tiny coordinates would underflow to 0. A power of two rescales them exactly.
        largest = max(self.coords.max(), -self.coords.min())
        self._zoom = 2.0**600 if largest < _TINY else 1.0
        self._space = self.coords * self._zoom if largest < _TINY else self.coords

    def nearest(self, k: int) -> csr_array:
        """The sorted pattern with an arc from each point to each of its k nearest others."""
        targets = np.sort(nearest_others(self._space, k)).ravel()
        starts = np.arange(0, len(targets) + 1, k, dtype=np.int32)
        return csr_array((np.ones(len(targets), dtype=bool), targets, starts), (self.n, self.n))

    def within(self, r: float) -> csr_array:
        """The symmetric pattern of the pairs that are at most r apart."""
        return undirected_pattern(self.n, *pairs_within(self._space, self._search_radius(r)))

    def lengths(self, pattern: csr_array) -> Floats:
        """The distance at each entry of a pattern."""
        lengths, space = np.empty(pattern.nnz), self._space
        n_rows = max(1, _CHUNK * self.n // max(1, pattern.nnz * space.shape[1]))
        for row in range(0, self.n, n_rows):
            bounds = pattern.indptr[row : row + n_rows + 1]
            entries = slice(bounds[0], bounds[-1])
            sources = np.repeat(space[row : row + n_rows], np.diff(bounds), axis=0)
            lengths[entries] = self._distances(
                sources, space.take(pattern.indices[entries], axis=0)
            )
        return lengths

    def least_positive(self) -> Floats:
        """The distance from each point to the nearest that lies elsewhere, or 0 if none does."""
        places, place_of_point = np.unique(self._space, axis=0, return_inverse=True)
        if len(places) == 1:
            return np.zeros(self.n)
        others = places[nearest_others(places, 1).ravel()]
        return self._distances(places, others)[place_of_point.ravel()]

    def _distances(self, a: Floats, b: Floats) -> Floats:
        return np.sqrt(_squares(a - b)) / self._zoom

    def _search_radius(self, r: float) -> float:
        """The straight line in the search space between points that are r apart."""
        return r * self._zoom


class Cosine(Euclidean):
    """1 − cos, computed without cancellation as half the squared chord between unit vectors."""

    def __init__(self, points: Any) -> None:
        super().__init__(points)
        largest = abs(self.coords).max(axis=1, keepdims=True)
        if not largest.all():
            raise ValueError(
                f'points[{largest.argmin()}] is zero, so it has no direction for metric="cosine". '
                "Drop that point."
            )
        self._space = self.coords / largest  # Squares of tiny coordinates would underflow.
        self._space /= np.sqrt(_squares(self._space))[:, None]

    def _distances(self, a: Floats, b: Floats) -> Floats:
        return _squares(a - b) / 2

    def _search_radius(self, r: float) -> float:
        return math.sqrt(2 * min(r, 2)) * _SLACK


class Haversine(Euclidean):
    """Places as unit vectors, among which there is no date line and no pole."""

    def __init__(self, points: Any) -> None:
        from scipy.special import cosdg, sindg  # Exact at right angles, so 180° meets −180°.

        super().__init__(_longitude_first(points))
        _check_degrees(self.coords)
        longitude, latitude = self.coords.T
        self._space = np.c_[cosdg(longitude), sindg(longitude), sindg(latitude)]
        self._space[:, :2] *= cosdg(latitude)[:, None]

    def _distances(self, a: Floats, b: Floats) -> Floats:
        # Unlike the arcsine of half the chord, this is accurate at the antipodes too.
        return 2 * EARTH_RADIUS * np.arctan2(np.sqrt(_squares(a - b)), np.sqrt(_squares(a + b)))

    def _search_radius(self, r: float) -> float:
        return 2 * math.sin(min(r / EARTH_RADIUS, math.pi) / 2) * _SLACK


def _squares(vectors: Floats) -> Floats:
    return np.einsum("ij,ij->i", vectors, vectors)


def _longitude_first(points: Any) -> Any:
    """The two columns that are named like a longitude and a latitude, where there are names."""
    _, names, *_ = *axes_of(points), None, None
    records = record_labels(points)
    names = records or names
    if names is None:
        return points
    longitudes, latitudes = (
        [column for column, name in enumerate(names) if re.search(pattern, _words(name))]
        for pattern in (r"\b(lon|lng|long|longitude)s?\b", r"\b(lat|latitude)s?\b")
    )
    if len(longitudes) == len(latitudes) == 1:
        order = longitudes + latitudes
    elif len(names) == 2 and (latitudes == [0] or longitudes == [1]):
        order = [1, 0]
    else:
        return points
    if records:
        rows = points.values() if is_mapping(points) else points
        places = [[row[records[column]] for column in order] for row in rows]
        return dict(zip(points, places, strict=True)) if is_mapping(points) else places
    return points[:, order] if is_data_array(points) else points.iloc[:, order]


def _words(name: Any) -> str:
    """A name such as "decimalLatitude" or "LAT_DEG" as words in lower case."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_\d]", " ", str(name)).lower()


def _check_degrees(places: Floats) -> None:
    if places.shape[1] != 2:
        raise ValueError(
            'With metric="haversine", points must have two columns, longitude and latitude, got '
            f"shape {places.shape}. Pick these two."
        )
    is_outside = (abs(places) > [360, 90]).any(axis=1)
    if is_outside.any():
        row = is_outside.argmax()
        raise ValueError(
            f'points[{row}] is {places[row]}, but metric="haversine" takes a longitude within '
            "±360° and then a latitude within ±90°. Swap the columns if the latitude is first."
        )
