"""`recover`, which tries several models and blends those that predict the signal best.

It checks the arguments and runs the stages in `gaps` and `noise`. They work on the host, on real
(n, T) arrays in double precision, and see the graph as a `Geometry`.
"""

import warnings
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spectralgcn._base.arrays import Floats, Integers, Mask, Rows
from spectralgcn._base.checks import check_integer, check_real
from spectralgcn._base.errors import warn
from spectralgcn._core.graph import GraphLike
from spectralgcn._core.laplacian import Laplacian, laplacian, spectrum_of
from spectralgcn._recovery.noise_level import series_noise, snapshot_noise
from spectralgcn._recovery.recover.blend import Blend
from spectralgcn._recovery.recover.field import FEW_COLUMNS
from spectralgcn._recovery.recover.gaps import fill_gaps, fill_unseen
from spectralgcn._recovery.recover.geometry import Geometry
from spectralgcn._recovery.recover.noise import remove_noise
from spectralgcn._recovery.smoothing import check_semidefinite
from spectralgcn._signals.containers import axes_of
from spectralgcn._signals.door import checked_signal
from spectralgcn._signals.matching import match_nodes
from spectralgcn._signals.results import relabel
from spectralgcn._stored import Stored

_NEGLIGIBLE_NOISE = 1e-10
_NOISE_IN_ROUGHNESS = 0.4
"""The share that is guessed where the columns are too few to tell the two apart."""
_JITTER = 0.15
"""Of a step. Months pass as even, and so do days across a change of the clocks."""
_MAX_GROWTH = 4


@dataclass(frozen=True, eq=False, repr=False)
class Recovery(Stored):
    """A recovered signal, how it was made, and how far off it is likely to be.

    Attributes
    ----------
    signal
        The signal without gaps, in the container, the precision and the unit that it came in.
    method
        The method with the largest weight.
    error_estimate
        The estimated root mean square error: of the filled values if `noise` is 0, and of all
        values otherwise.
    noise
        The standard deviation of the noise, as it was given or estimated.
    weights
        The weight of each method, for each stage that ran: ``"gaps"``, ``"noise"`` and
        ``"unobserved nodes"``.
    n_filled
        The number of values that were unknown.

    Examples
    --------
    >>> r = sg.recover(sg.graphs.path(5), [1, 2, np.nan, 4, 5], noise=0)
    >>> r.signal.round(1), r.method, r.n_filled
    (array([1., 2., 3., 4., 5.]), 'kriging', 1)
    """

    signal: Any
    method: str
    error_estimate: float
    noise: float
    weights: dict[str, dict[str, float]]
    n_filled: int
    _noise_source: str = "given"

    def __repr__(self) -> str:
        return f"Recovery(method={self.method!r}, error_estimate={self.error_estimate:.3g})"

    def __str__(self) -> str:
        scope = "all values" if self.noise else "the filled values"
        rows = {
            "method": self.method,
            "estimated error": f"{self.error_estimate:.3g} (root mean square, over {scope})",
            "noise level": f"{self.noise:.3g} ({self._noise_source})",
            "filled values": f"{self.n_filled:,}",
        }
        for stage, shares in self.weights.items():
            rows[f"for {stage}"] = ", ".join(f"{w:.0%} {name}" for name, w in shares.items())
        width = max(map(len, rows))
        return "\n".join(f"{name:<{width}}  {text}" for name, text in rows.items())


def recover(
    L: Laplacian | GraphLike,
    y: Any,
    *,
    noise: float | None = None,
    time: bool = False,
    seed: int = 0,
) -> Recovery:
    """Fill the gaps in a signal and remove its noise, with the models that suit it best.

    Several models are tried, judged on held-out values or by Stein's unbiased risk estimate, and
    blended. Unlike `interpolate` and `denoise`, it learns from all columns together, and does not
    assume that the signal is smooth on the graph. Up to 1,200 nodes it learns dense covariances,
    and above that it needs only sparse products. It runs on the host, whatever the backend.

    Parameters
    ----------
    L
        A graph, or a real Laplacian with no negative eigenvalue. Its weights count, but not its
        normalization.
    y
        Real values of one quantity, of shape (n,) or (n, T). NaN and masked entries are unknown.
        Further axes hold separate series, which are recovered one by one.
    noise
        The standard deviation of the noise in the known values. With 0 they stay as they are, and
        if none is negative, neither is a filled value. The default estimates it, which with fewer
        than 8 columns is only a guess, and warns.
    time
        Whether the columns are successive instants. If their labels are dates or numbers, they
        may come in any order, and instants that are skipped count as gaps. Steps that fit no even
        grid are taken as even, with a warning.
    seed
        For the held-out values and the random probes.

    Returns
    -------
    Recovery
        With the `signal`, the `method` and an `error_estimate`. Print it for a summary.

    Examples
    --------
    >>> wave = np.sin(np.arange(12)[:, None] * np.pi / 6 + np.arange(100) / 5)
    >>> noisy = wave + 0.3 * np.random.default_rng(0).standard_normal(wave.shape)
    >>> r = sg.recover(sg.graphs.ring(12), noisy, time=True)
    >>> round(r.noise, 1), round(r.error_estimate, 1), round(float(np.std(r.signal - wave)), 1)
    (0.3, 0.1, 0.1)
    """
    L = L if isinstance(L, Laplacian) else laplacian(L, "combinatorial")
    spectrum, nodes = spectrum_of(L), L.graph.nodes
    noise = None if noise is None else check_real("noise", noise, at_least=0)
    rng = np.random.default_rng(check_integer("seed", seed))
    if not isinstance(time, bool | np.bool_):
        raise TypeError(
            f"time must be True or False, got {type(time).__name__}. To give the instants, make "
            "them the column labels of a DataFrame."
        )
    given = match_nodes(y, nodes, "y")
    signal = checked_signal(given.values, spectrum.backend, nodes, "y", allow_nan=True)
    if "c" in (spectrum.operator.dtype.kind, signal.dtype.kind):
        raise ValueError(
            "recover takes a real Laplacian and a real signal, but one of them is complex. Use "
            "interpolate or denoise, which take both."
        )
    check_semidefinite(spectrum)
    host = spectrum.backend.to_host(signal)
    series = host.reshape(len(nodes), *(host.shape[1:2] or [1]), -1 if host.size else 1)
    if not host.size or np.isnan(series).all(axis=(0, 1)).any():
        raise ValueError("y, or one of its series, has no known value. Give it at least one.")

    n_columns, labels = series.shape[1], (*axes_of(y), None, None)[1]
    time = bool(time) and n_columns > 1
    positions = grid_positions(labels if time else None, n_columns)
    present = np.isin(np.arange(positions.max() + 1), positions)
    source = "given" if noise is not None else "estimated"
    if noise is None and len(present) < FEW_COLUMNS:
        source = "a guess"
        warn(
            f"The noise level is a guess: with {n_columns} column(s), noise cannot be told from "
            "the signal's own roughness. So the signal is changed little, and error_estimate is a "
            "guess too. Pass noise=, the standard deviation, or noise=0 to keep the known values."
        )

    (geometry, order), outcomes = Geometry.of(L).in_local_order(), []
    result = np.empty(series.shape, host.dtype)
    for i in range(series.shape[2]):
        on_grid = np.full((len(nodes), len(present)), np.nan)
        on_grid[:, positions] = series[order, :, i]
        outcomes.append(_run_stages(geometry, on_grid, present, noise, time, rng))
        result[order, :, i] = outcomes[-1].values[:, positions]
    values = result.reshape(host.shape)
    values = values if isinstance(signal, np.ndarray) else spectrum.backend.to_device(values)
    return _summary(relabel(values, given), outcomes, np.isnan(series).sum(axis=(0, 1)), source)


def grid_positions(labels: Any, count: int) -> Rows:
    """The place of each column on an even grid, which may have instants that no column has."""
    times = _as_numbers(labels)
    if times is None or count < 2:
        return np.arange(count)
    order = times.argsort(kind="stable")
    steps = np.diff(times[order])
    if not (steps > 0).all():
        label = labels[order[1 + (steps > 0).argmin()]]
        raise ValueError(
            f"With time=True each column of y needs an instant of its own, but the label {label!r} "
            "is repeated or missing. Merge or drop those columns; if the clocks went back, use UTC."
        )
    usual = np.median(steps[steps < 1.5 * steps.min()])
    multiples = np.maximum(np.round(steps / usual), 1)
    is_on_grid = abs(steps / usual - multiples) <= _JITTER
    if not is_on_grid.all() or multiples.sum() >= _MAX_GROWTH * count:
        warn(
            f"The time steps of y are uneven: the longest is {steps.max() / steps.min():.3g} times "
            "the shortest. The columns are taken in order of time, as if evenly spaced. Resample y "
            "to even steps, with NaN where there is no reading, to have the distances count."
        )
        multiples = np.ones(count - 1)
    positions = np.empty(count, np.intp)
    positions[order] = np.r_[0, multiples.cumsum()]
    return positions


def _as_numbers(labels: Any) -> Floats | None:
    """Numbers, dates, durations and ISO dates in text say when. Other labels do not."""
    if labels is None or not len(labels):
        return None
    if hasattr(labels, "asi8") and labels.dtype.kind in "mMO" and labels.asi8 is not None:
        return np.where(labels.isna(), np.nan, labels.asi8 - labels.asi8[~labels.isna()][:1].sum())
    values = np.asarray(labels)
    if values.dtype.kind in "iuf":
        return (values - np.nanmin(values)).astype(np.float64)
    if not all(str(label)[4:5] == "-" for label in values):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # NumPy warns as it converts a zone to UTC.
            dates = values.astype(str).astype("datetime64")
    except ValueError:
        return None
    return (dates - dates.min()).astype(np.float64)


class _Recovered(NamedTuple):
    """One (n, T) array."""

    values: Floats
    noise: float
    error: float
    weights: dict[str, dict[str, float]]
    """For each stage, beginning with the one that estimated the most values."""


def _run_stages(
    geometry: Geometry,
    y: Floats,
    present: Mask,
    noise: float | None,
    time: bool,
    rng: np.random.Generator,
) -> _Recovered:
    """NaN is unknown. Only the columns that are `present` count toward the error."""
    known = ~np.isnan(y)
    lowest, highest = float(np.nanmin(y)), float(np.nanmax(y))
    # On values between −1 and 1 no result depends on the unit, and no square overflows.
    centre, unit = lowest / 2 + highest / 2, highest / 2 - lowest / 2
    if unit == 0:
        return _Recovered(np.full(y.shape, lowest), noise or 0.0, 0.0, {})
    seen = np.asarray(known.any(axis=1))
    x, known = np.where(known, (y - centre) / unit, 0.0)[seen], known[seen]
    observed, sigma = geometry.part(seen), None if noise is None else noise / unit
    x, sigma, stages = _at_seen_nodes(observed, x, known, present, sigma, time, rng)
    if not seen.all():
        unseen = fill_unseen(geometry, x, seen, rng)
        stages["unobserved nodes"] = (int((~seen).sum() * present.sum()), unseen)
        x, of_seen = np.empty(y.shape), x
        x[seen], x[~seen] = of_seen, unseen.values

    values = x * unit + centre
    if sigma == 0:
        if lowest >= 0:  # Counts, speeds and concentrations stay possible.
            values = values.clip(0)
        np.copyto(values, y, where=~np.isnan(y))
    total = sum(count * stage.squared_error for count, stage in stages.values())
    error = np.sqrt(total / max(sum(count for count, _ in stages.values()), 1))
    ranked = sorted(stages, key=lambda name: -stages[name][0])
    weights = {name: stages[name][1].shares for name in ranked}
    return _Recovered(
        values, sigma * unit if noise is None else noise, float(error * unit), weights
    )


def _at_seen_nodes(
    geometry: Geometry,
    x: Floats,
    known: Mask,
    present: Mask,
    sigma: float | None,
    time: bool,
    rng: np.random.Generator,
) -> tuple[Floats, float, dict[str, tuple[int, Blend]]]:
    """The values, the noise level, and each stage with the number of values that it answers for."""
    stages, draw, wanted = {}, x, ~known & present
    if not known.all() and (wanted.any() or sigma != 0):
        gaps, draw = fill_gaps(geometry, x, known, wanted, time, rng)
        x, stages["gaps"] = gaps.values, (int(wanted.sum()), gaps)
    if sigma is None and x.shape[1] < FEW_COLUMNS:
        sigma = _NOISE_IN_ROUGHNESS * float(snapshot_noise(geometry.laplacian.matrix, x, known))
    elif sigma is None:
        modes = geometry.modes[1] if geometry.is_dense else None
        sigma = series_noise(geometry.laplacian.matrix, modes, draw, known, time)
    if sigma < _NEGLIGIBLE_NOISE:
        return x, 0.0, stages

    clean = remove_noise(geometry, x, draw, sigma, time, rng)
    stages["noise"] = (int(known.sum()), clean)
    if "gaps" in stages:
        # The held-out values were noisy readings, and their noise is no error of the filling.
        error = max(gaps.squared_error - sigma**2, clean.squared_error)
        stages["gaps"] = (int(wanted.sum()), gaps._replace(squared_error=error))
    return clean.values, sigma, stages


def _summary(signal: Any, outcomes: list[_Recovered], n_filled: Integers, source: str) -> Recovery:
    stages: dict[str, Counter[str]] = {}
    for outcome in outcomes:
        for stage, shares in outcome.weights.items():
            for name, share in shares.items():
                stages.setdefault(stage, Counter()).update({name.partition(":")[0]: share})
    weights = {
        stage: {name: share / shares.total() for name, share in shares.most_common()}
        for stage, shares in stages.items()
    }
    method = next((name for shares in weights.values() for name in shares), "unchanged")
    noise = _root_mean_square([outcome.noise for outcome in outcomes], np.ones(len(outcomes)))
    counts = np.ones(len(outcomes)) if noise or not n_filled.any() else n_filled
    error = _root_mean_square([outcome.error for outcome in outcomes], counts)
    return Recovery(signal, method, error, noise, weights, int(n_filled.sum()), source)


def _root_mean_square(values: list[float], counts: Floats | Integers) -> float:
    largest = max(values) or 1.0
    return largest * float(np.average((np.array(values) / largest) ** 2, weights=counts)) ** 0.5
