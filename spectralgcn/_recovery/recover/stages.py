"""The stages of `recover` in their order, for one (n, T) array."""

from typing import NamedTuple

import numpy as np

from spectralgcn._base.arrays import Floats, Mask
from spectralgcn._recovery.recover.bands import FEW_COLUMNS
from spectralgcn._recovery.recover.blend import Estimate
from spectralgcn._recovery.recover.gaps import GapFiller
from spectralgcn._recovery.recover.geometry import Geometry
from spectralgcn._recovery.recover.noise import remove_noise
from spectralgcn._recovery.recover.noise_level import estimate_noise, guess_noise
from spectralgcn._recovery.recover.unseen import fill_unseen

_NEGLIGIBLE_NOISE = 1e-10


class Outcome(NamedTuple):
    values: Floats
    noise: float
    error: float
    weights: dict[str, dict[str, float]]
    """For each stage, beginning with the one that estimated the most values."""


def run_stages(
    geometry: Geometry,
    y: Floats,
    present: Mask,
    noise: float | None,
    time: bool,
    rng: np.random.Generator,
) -> Outcome:
    """NaN is unknown. Only the columns that are `present` count toward the error."""
    known = ~np.isnan(y)
    lowest, highest = float(np.nanmin(y)), float(np.nanmax(y))
    # On values between −1 and 1 no result depends on the unit, and no square overflows.
    centre, unit = lowest / 2 + highest / 2, highest / 2 - lowest / 2
    if unit == 0:
        return Outcome(np.full(y.shape, lowest), noise or 0.0, 0.0, {})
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
    if lowest >= 0 and sigma == 0:  # Counts, speeds and concentrations stay possible.
        values = values.clip(0)
    if sigma == 0:
        np.copyto(values, y, where=~np.isnan(y))
    total = sum(count * stage.squared_error for count, stage in stages.values())
    error = np.sqrt(total / max(sum(count for count, _ in stages.values()), 1))
    ranked = sorted(stages, key=lambda name: -stages[name][0])
    weights = {name: stages[name][1].shares for name in ranked}
    return Outcome(values, sigma * unit if noise is None else noise, float(error * unit), weights)


def _at_seen_nodes(
    geometry: Geometry,
    x: Floats,
    known: Mask,
    present: Mask,
    sigma: float | None,
    time: bool,
    rng: np.random.Generator,
) -> tuple[Floats, float, dict[str, tuple[int, Estimate]]]:
    """The values, the noise level, and each stage with the number of values that it answers for."""
    stages, draw, wanted = {}, x, ~known & present
    if not known.all() and (wanted.any() or sigma != 0):
        filler = GapFiller(geometry, time, rng)
        gaps = filler(x, known, wanted)
        x, draw = gaps.values, filler.draw(gaps.values, known)
        stages["gaps"] = (int(wanted.sum()), gaps)
        del filler
    if sigma is None:
        is_short = x.shape[1] < FEW_COLUMNS
        sigma = (
            guess_noise(geometry, x, known)
            if is_short
            else estimate_noise(geometry, draw, known, time)
        )
    if sigma < _NEGLIGIBLE_NOISE:
        return x, 0.0, stages

    clean = remove_noise(geometry, x, draw, sigma, time, rng)
    stages["noise"] = (int(known.sum()), clean)
    if "gaps" in stages:
        # The held-out values were noisy readings, and their noise is no error of the filling.
        error = max(gaps.squared_error - sigma**2, clean.squared_error)
        stages["gaps"] = (int(wanted.sum()), gaps._replace(squared_error=error))
    return clean.values, sigma, stages
