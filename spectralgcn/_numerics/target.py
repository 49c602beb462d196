"""A function to approximate by a Chebyshev series, and where such a series is furthest from it.

A point is named by its angle θ, with λ = upper·cos²(θ/2), so that T_k is cos(kθ) there.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spectralgcn._base.arrays import Floats, Sampler, batches

CHECKS_PER_DEGREE = 16

_LEAST_CHECKS = 2**13
_MARGIN = 1.01
"""At 16 points a degree, a peak of the error between two points is under 1% above them."""
_TOWARDS_ZERO = np.geomspace(1e-16, 1e-3, 53)
_CLOSER = np.linspace(-1, 1, 17)
_STENCIL = np.arange(-7, 9)
"""At 16 points a degree, the 16 nearest ones give a series between them to within rounding."""
_BARYCENTRIC_WEIGHTS = np.array([(-1.0) ** j * math.comb(15, j) for j in range(16)])


@dataclass(frozen=True)
class Target:
    """A function on [0, upper], with the points where its narrow features lie."""

    at: Callable[[Floats], Sampler]
    upper: float
    landmarks: tuple[float, ...] = ()
    n_members: int = 1

    def function(self, lam: Floats) -> NDArray[Any]:
        """Its values at a vector of λ, with a column for each member of a bank."""
        return self.at(lam)(slice(0, self.n_members))

    def interpolant(self, n_samples: int) -> Sampler:
        """The coefficients of the interpolant at the roots of T_n_samples."""
        sample = self.at(self.points((np.arange(n_samples) + 0.5) / n_samples))

        def coefficients(members: slice) -> NDArray[Any]:
            transformed = _dct(sample(members), 2) / n_samples
            transformed[0] /= 2
            return transformed

        return _keeping_the_last(coefficients)

    def points(self, fractions: Floats) -> Floats:
        """λ at θ = π·fractions, as a sine so as to stay accurate near λ = 0."""
        return self.upper * np.sin(np.pi / 2 * (1 - fractions)) ** 2


class Miss(NamedTuple):
    """How far one member's series is from its `value` at one angle."""

    distance: float
    member: int
    angle: float
    value: complex

    def by_degree(self, coefficients: NDArray[Any]) -> Floats:
        """The distance there if this member's series is cut at each degree."""
        cosines = np.cos(self.angle * np.arange(len(coefficients)))
        return abs((cosines * coefficients).cumsum() - self.value)


class CheckGrid:
    """Points that the fit never saw: evenly spaced angles, and more where those are too coarse."""

    def __init__(self, target: Target, degree: int) -> None:
        self._target = target
        self.size = check_size(degree)
        fractions = np.linspace(0, 1, self.size + 1)
        marks = np.array(target.landmarks)
        extra = np.concatenate([target.upper * _TOWARDS_ZERO, marks, np.nextafter(marks, np.inf)])
        extra = extra[(extra >= 0) & (extra <= target.upper)]
        extra_angles = 2 * np.arctan2(np.sqrt(target.upper - extra), np.sqrt(extra))
        self._angles = np.concatenate([np.pi * fractions, extra_angles])
        self._points = np.concatenate([target.points(fractions), extra])
        self._peaks = np.full(target.n_members, np.nan)
        self._closer: list[Floats] = []
        self._prepare()

    def _prepare(self) -> None:
        self._sample = _keeping_the_last(self._target.at(self._points))
        positions = self._angles[self.size + 1 :] * (self.size / np.pi)
        nearest = positions.astype(np.intp)[:, None] + _STENCIL
        offsets = positions[:, None] - nearest
        weights = _BARYCENTRIC_WEIGHTS / np.where(offsets == 0, 1e-100, offsets)
        self._weights = weights / weights.sum(axis=1, keepdims=True)
        # A series of cosines is mirrored at both 0 and π.
        self._nearest = self.size - abs(self.size - abs(nearest))

    def _values(self, members: slice) -> NDArray[Any]:
        values = self._sample(members)
        if np.isnan(self._peaks[members]).any():
            self._peaks[members] = abs(values).max(axis=0)
        return values

    @property
    def peaks(self) -> Floats:
        """max |h| for each member."""
        if np.isnan(self._peaks).any():
            for members in batches(len(self._peaks), self.size // 2):
                self._values(members)
        return self._peaks

    def relative(self, distance: Any) -> Any:
        """A distance as a share of the largest member's peak, with the margin."""
        return _MARGIN * distance / (float(self.peaks.max()) or 1.0)

    def worst(self, members: slice, coefficients: NDArray[Any]) -> Miss:
        """The greatest miss of these members, whose series are the columns of `coefficients`."""
        if self._closer:
            added, self._closer = np.concatenate(self._closer), []
            self._angles = np.concatenate([self._angles, added])
            self._points = np.concatenate([self._points, self._target.points(added / np.pi)])
            self._prepare()
        even = at_even_angles(coefficients, self.size)
        between = np.einsum("ps,psm->pm", self._weights, even[self._nearest])
        fitted = np.concatenate([even, between])
        return _greatest_miss(fitted, self._values(members), self._angles, members.start)

    def close_in(self, coefficients: NDArray[Any], worst: Miss) -> Miss:
        """Look for a greater miss of any member around the worst one, and keep those points.

        At a corner of h the error has a cusp, which can stand far above the points beside it.
        """
        for zoom in (1, 8, 64):
            angles = (worst.angle + np.pi / self.size / zoom * _CLOSER).clip(0, np.pi)
            cosines = np.cos(np.outer(angles, np.arange(len(coefficients))))
            fitted = np.einsum("pk,km->pm", cosines, coefficients)
            values = self._target.function(self._target.points(angles / np.pi))
            worst = worse(worst, _greatest_miss(fitted, values, angles, 0))
            self._closer.append(angles)
        return worst


def worse(first: Miss, second: Miss) -> Miss:
    return first if first.distance >= second.distance else second


def at_even_angles(coefficients: NDArray[Any], size: int) -> NDArray[Any]:
    """The series at θ = π·j/size for j = 0 … size, which must exceed its degree."""
    padded = np.zeros((size + 1, coefficients.shape[1]), coefficients.dtype)
    padded[: len(coefficients)] = coefficients
    padded[1 : len(coefficients)] /= 2
    return _dct(padded, 1)


def check_size(degree: int) -> int:
    return max(_LEAST_CHECKS, power_of_two(CHECKS_PER_DEGREE * (degree + 1)))


def power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()


def _greatest_miss(
    fitted: NDArray[Any], values: NDArray[Any], angles: Floats, first_member: int
) -> Miss:
    distances = abs(fitted - values)
    point, column = divmod(int(distances.argmax()), distances.shape[1])
    distance = float(distances[point, column])
    return Miss(distance, first_member + column, angles[point], values[point, column])


def _keeping_the_last(sample: Sampler) -> Sampler:
    """One kernel, or a small bank, is a single batch, and so is sampled only once."""
    kept: dict[tuple[int, int], NDArray[Any]] = {}

    def remembering(members: slice) -> NDArray[Any]:
        key = members.start, members.stop
        if key not in kept:
            kept.clear()
            kept[key] = sample(members)
        return kept[key]

    return remembering


def _dct(values: NDArray[Any], kind: int) -> NDArray[Any]:
    from scipy.fft import dct  # Importing it takes as long as the rest of the package.

    return dct(values, type=kind, axis=0)
