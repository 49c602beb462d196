"""The best mixture of several estimates."""

from typing import NamedTuple

import numpy as np

from spectralgcn._base.arrays import Floats

_LEAST_SHARE = 0.01


class Blend(NamedTuple):
    """What a stage of `recover` returns."""

    values: Floats
    shares: dict[str, float]
    """The weight of each method that took part. They add up to 1."""
    squared_error: float
    """The estimated mean over the values that were estimated."""


def best_shares(errors: Floats, penalties: Floats | None = None) -> Floats:
    """Weights w ≥ 0 with a sum of 1 that minimize mean((w @ errors)²) + w @ penalties."""
    from scipy.optimize import minimize  # Slow to import.

    gram = errors @ errors.T / errors.shape[1]
    linear = np.zeros(len(errors)) if penalties is None else penalties
    alone = gram.diagonal() + linear
    start = np.eye(len(errors))[alone.argmin()]
    if alone.min() <= 1e-24:
        return start
    # Each weight is measured in its method's own error, or a poor method would stall the search.
    sizes = np.sqrt(np.maximum(alone, gram.diagonal()) / alone.min())
    gram, linear = gram / np.outer(sizes, sizes) / alone.min(), linear / sizes / alone.min()
    found = minimize(
        lambda w: (w @ gram @ w + linear @ w, 2 * gram @ w + linear),
        start * sizes,
        jac=True,
        method="SLSQP",
        bounds=[(0, None)] * len(errors),
        constraints={
            "type": "eq",
            "fun": lambda w: w @ (1 / sizes) - 1,
            "jac": lambda _: 1 / sizes,
        },
        options={"ftol": 1e-12},
    )
    weights = np.where(found.x / sizes >= _LEAST_SHARE, found.x / sizes, 0.0)
    return weights / weights.sum() if found.fun <= 1 and weights.any() else start


def named(names: list[str], weights: Floats) -> dict[str, float]:
    return {name: float(w) for name, w in zip(names, weights, strict=True) if w > 0}
