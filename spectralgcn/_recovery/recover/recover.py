"""The one call that fills gaps and removes noise."""

from collections import Counter
from typing import Any

import numpy as np

from spectralgcn._base.checks import check_integer, check_real
from spectralgcn._base.errors import warn
from spectralgcn._core.laplacian import Laplacian, spectrum_of
from spectralgcn._recovery.recover.bands import FEW_COLUMNS
from spectralgcn._recovery.recover.geometry import Geometry
from spectralgcn._recovery.recover.instants import grid_positions
from spectralgcn._recovery.recover.result import Recovery
from spectralgcn._recovery.recover.stages import Outcome, run_stages
from spectralgcn._recovery.smoothing import check_semidefinite
from spectralgcn._signals.containers import axes_of
from spectralgcn._signals.door import checked_signal
from spectralgcn._signals.matching import match_nodes
from spectralgcn._signals.results import relabel


def recover(
    L: Laplacian, y: Any, *, noise: float | None = None, time: bool = False, seed: int = 0
) -> Recovery:
    """Fill the gaps in a signal and remove its noise, with the models that suit it best.

    Several models are tried, judged on held-out values or by Stein's unbiased risk estimate, and
    blended. Unlike `interpolate` and `denoise`, it learns from all columns together, and does not
    assume that the signal is smooth on the graph. Up to 1,200 nodes it learns dense covariances,
    and above that it needs only sparse products. It runs on the host, whatever the backend.

    Parameters
    ----------
    L
        A real Laplacian with no negative eigenvalue. Its weights count, but not its normalization.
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
    >>> L = sg.laplacian(sg.graphs.ring(12))
    >>> wave = np.sin(np.arange(12)[:, None] * np.pi / 6 + np.arange(100) / 5)
    >>> noisy = wave + 0.3 * np.random.default_rng(0).standard_normal(wave.shape)
    >>> r = sg.recover(L, noisy, time=True)
    >>> round(r.noise, 1), round(r.error_estimate, 1), round(float(np.std(r.signal - wave)), 1)
    (0.3, 0.1, 0.1)
    """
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
        outcomes.append(run_stages(geometry, on_grid, present, noise, time, rng))
        result[order, :, i] = outcomes[-1].values[:, positions]
    values = result.reshape(host.shape)
    values = values if isinstance(signal, np.ndarray) else spectrum.backend.to_device(values)
    return _summary(relabel(values, given), outcomes, np.isnan(series).sum(axis=(0, 1)), source)


def _summary(signal: Any, outcomes: list[Outcome], n_filled: np.ndarray, source: str) -> Recovery:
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


def _root_mean_square(values: list[float], counts: np.ndarray) -> float:
    largest = max(values) or 1.0
    return largest * float(np.average((np.array(values) / largest) ** 2, weights=counts)) ** 0.5
