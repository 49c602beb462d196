"""Chebyshev series of functions on [0, upper], cut at a degree or at a tolerance.

Coefficients have a row for each degree and a column for each member of a bank. Only they are held
for all members at once. The samples behind them are taken for one batch of members at a time.
"""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebval, chebvander
from numpy.typing import NDArray

from spectralgcn._base.arrays import Floats, Mask, Sampler, batches, with_columns
from spectralgcn._base.errors import ConvergenceError
from spectralgcn._numerics.target import (
    CHECKS_PER_DEGREE,
    CheckGrid,
    Miss,
    Target,
    at_even_angles,
    check_size,
    power_of_two,
    worse,
)

MAX_DEGREE = 100_000

_FIRST_SAMPLES = 2**12
_ROUGH_SAMPLES = 2**16
"""Samples of a function that they never resolve, such as a step, when the degree is given."""
_OVERSAMPLING = 4
"""Samples for each degree kept, so that aliasing does not reach the coefficients in use."""
_FEW_MEMBERS = 16
"""Beyond this many, one matrix product with the polynomials' values beats Clenshaw's recurrence."""


class Series(NamedTuple):
    coefficients: NDArray[Any]
    error: float
    """max |h − p| over the interval, relative to max |h|."""
    peaks: Floats
    """max |h| over the interval, for each member."""


def fit_to_tolerance(target: Target, tol: float, max_degree: int = MAX_DEGREE) -> Series:
    """The series of the least degree whose error is at most `tol`."""
    if target.upper == 0:
        return fit_to_degree(target, 0)
    n_samples = _FIRST_SAMPLES
    while True:
        highest = min(n_samples // _OVERSAMPLING, max_degree)
        series = _least_cut(target, n_samples, highest, tol)
        if series:
            return series
        if highest == max_degree:
            raise ConvergenceError(
                f"No polynomial of degree up to {max_degree:,} is within tol={tol:g} of the kernel "
                f"on [0, {target.upper:g}]: it jumps or is too sharp, or the tolerance is below "
                "rounding. Use spectral_filter, which has other methods for such kernels. To keep "
                'a polynomial, pass a larger tol=, or choose degree= (with damping="jackson" for a '
                "jump). A function must take each λ on its own: write L.spectral_bound for "
                "lam.max()."
            )
        n_samples *= 2 if highest * 4 > max_degree else 4


def _least_cut(target: Target, n_samples: int, highest: int, tol: float) -> Series | None:
    """Try the least degree not yet ruled out; its worst point then rules out many more."""
    grid, interpolant = CheckGrid(target, 0), target.interpolant(n_samples)
    queue = batches(target.n_members, n_samples)
    possible, queue = _screen(interpolant, queue, float(grid.peaks.max()), highest, tol)
    while possible.any():
        degree = int(possible.argmax())
        if grid.size < check_size(degree):
            grid = CheckGrid(target, degree)
        kept, worst = np.empty((degree + 1, target.n_members)), Miss(-1.0, 0, 0.0, 0.0)
        for members in queue:
            cut = interpolant(members)[: degree + 1]
            worst = worse(worst, grid.worst(members, cut))
            if grid.relative(worst.distance) > tol:
                break
            kept = with_columns(kept, members, cut)
        else:
            worst = grid.close_in(kept, worst)
            if (error := grid.relative(worst.distance)) <= tol:
                return Series(kept, error, grid.peaks)
        del kept
        # The batch that failed is the likeliest to fail again, so it is tried first.
        queue.sort(key=lambda members: not members.start <= worst.member < members.stop)
        series = interpolant(queue[0])[: highest + 1, worst.member - queue[0].start]
        possible &= grid.relative(worst.by_degree(series)) <= tol
        possible[degree] = False
    return None


def _screen(
    interpolant: Sampler, queue: list[slice], peak: float, highest: int, tol: float
) -> tuple[Mask, list[slice]]:
    """The degrees that may meet `tol`, and the batches with the hardest first.

    The dropped coefficients give the error's root mean square, which its maximum exceeds.
    """
    greatest, difficulty = np.zeros(highest + 1), {}
    for members in queue:
        sizes = abs(interpolant(members))
        # No coefficient is above twice the peak, even if the samples have missed the peak.
        peak = max(peak, sizes.max() / 2)
        dropped = np.cumsum((sizes[:0:-1] / (peak or 1.0)) ** 2, axis=0)[::-1]
        errors = peak * np.sqrt(dropped[: highest + 1].max(axis=1) / 2)
        difficulty[members.start] = np.count_nonzero(errors > tol * peak)
        greatest = np.maximum(greatest, errors)
    hardest_first = sorted(queue, key=lambda members: -difficulty[members.start])
    return greatest / (peak or 1.0) <= tol, hardest_first


def fit_to_degree(target: Target, degree: int, *, jackson: bool = False) -> Series:
    """The series cut at `degree`, damped if asked, with its error."""
    if target.upper == 0:
        at_zero = target.function(np.zeros(1))
        return Series(np.pad(at_zero, [(0, degree), (0, 0)]), 0.0, abs(at_zero[0]))
    n_samples = max(_FIRST_SAMPLES, power_of_two(_OVERSAMPLING * degree))
    coefficients, unresolved = _cut(target, n_samples, degree)
    if unresolved and n_samples < _ROUGH_SAMPLES:
        coefficients, _ = _cut(target, _ROUGH_SAMPLES, degree)
    if jackson:
        coefficients *= jackson_factors(degree)[:, None]
    grid = CheckGrid(target, degree + (_ROUGH_SAMPLES // CHECKS_PER_DEGREE if unresolved else 0))
    misses = (
        grid.worst(members, coefficients[:, members])
        for members in batches(target.n_members, grid.size // 2)
    )
    worst = grid.close_in(coefficients, reduce(worse, misses))
    return Series(coefficients, grid.relative(worst.distance), grid.peaks)


def _cut(target: Target, n_samples: int, degree: int) -> tuple[NDArray[Any], bool]:
    """The interpolant's first coefficients, and whether its last ones are still above rounding."""
    interpolant = target.interpolant(n_samples)
    kept, largest, tail = np.empty((degree + 1, target.n_members)), 0.0, 0.0
    for members in batches(target.n_members, n_samples):
        coefficients = interpolant(members)
        kept = with_columns(kept, members, coefficients[: degree + 1])
        largest = max(largest, abs(coefficients).max())
        tail = max(tail, abs(coefficients[n_samples // 2 :]).max())
    return kept, tail >= 1e-14 * largest


def jackson_factors(degree: int) -> Floats:
    """The damping that keeps a series between its function's least and greatest values."""
    k = np.arange(degree + 1)
    angle = np.pi / (degree + 2)
    return ((degree + 2 - k) * np.cos(k * angle) + np.sin(k * angle) / np.tan(angle)) / (degree + 2)


def evaluate(coefficients: NDArray[Any], upper: float, points: Floats) -> NDArray[Any]:
    """The series at the given λ, with its members on a new last axis."""
    mapped = 2 * (points / upper) - 1 if upper else np.full_like(points, -1)
    n_terms, n_members = coefficients.shape
    flat = np.ravel(mapped)
    values = np.empty((len(flat), n_members), np.result_type(coefficients, flat))
    if n_members <= _FEW_MEMBERS:
        for some in batches(len(flat), n_members):
            values[some] = chebval(flat[some], coefficients).T
    else:
        for some in batches(len(flat), n_terms, at_least=max(128, n_members // 4)):
            values[some] = chebvander(flat[some], n_terms - 1) @ coefficients
    return values.reshape(*np.shape(points), n_members)


def steepness(coefficients: NDArray[Any]) -> float:
    """upper·max |p′| / max |p|: how many times a relative rounding of L is magnified in p(L)."""
    size = power_of_two(_OVERSAMPLING * len(coefficients))
    peak = slope = 0.0
    for members in batches(coefficients.shape[1], size):
        series = coefficients[:, members]
        peak = max(peak, abs(at_even_angles(series, size)).max())
        slope = max(slope, abs(at_even_angles(_derivative(series), size)).max())
    return float(2 * slope / (peak or 1.0))


def _derivative(coefficients: NDArray[Any]) -> NDArray[Any]:
    """NumPy's chebder without its Python loop: d_k = Σ 2j·c_j over j = k + 1, k + 3, …"""
    weighted = 2 * np.arange(1, len(coefficients))[:, None] * coefficients[1:]
    for parity in (0, 1):
        weighted[parity::2] = weighted[parity::2][::-1].cumsum(axis=0)[::-1]
    weighted[:1] /= 2
    return weighted


_POINTS_PER_DEGREE = 32
_LEAST_POINTS = 2**14


def series_frame_bounds(coefficients: NDArray[Any]) -> tuple[float, float]:
    """Bounds on Σ_j |p_j|² over the interval, which allow for what lies between the samples."""
    from scipy.fft import dct  # Slow to import.

    cells = max(_LEAST_POINTS, 1 << (_POINTS_PER_DEGREE * len(coefficients)).bit_length())
    power = np.zeros(cells + 1)
    for member in coefficients.T:
        power += abs(dct(np.r_[member[0], member[1:] / 2], type=1, n=cells + 1)) ** 2
    # An extremum is at most half a cell from a sample, so an eighth of the second difference from
    # its value. Twice that covers the change of curvature, and never lets a zero pass as positive.
    slack = np.diff(np.pad(power, 1, mode="reflect"), 2) / 4
    least = (power - slack.clip(0, None)).min()
    greatest = (power - slack.clip(None, 0)).max()
    return max(float(least), 0.0), float(greatest)
