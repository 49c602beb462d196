"""Nodes that were never observed, which only the graph can tell anything about."""

from itertools import product

import numpy as np

from spectralgcn._base.arrays import Floats, Mask
from spectralgcn._recovery.recover.bands import thinned
from spectralgcn._recovery.recover.blend import Estimate, best_shares, named
from spectralgcn._recovery.recover.geometry import Geometry

_TAUS = {"graph interpolation": 0.0, "graph smoothing": 1.0}


def fill_unseen(
    geometry: Geometry, values: Floats, seen: Mask, rng: np.random.Generator
) -> Estimate:
    """The rows outside `seen`, from `values`, which are the complete rows inside it."""
    if len(values) == 1:
        guess = np.repeat(values, (~seen).sum(), axis=0)
        return Estimate(guess, {"column mean": 1.0}, float(values.var()))
    if geometry.is_dense:
        return _kriged(geometry, values, seen)
    return _interpolated(geometry, values, seen, rng)


def _kriged(geometry: Geometry, values: Floats, seen: Mask) -> Estimate:
    """Kriging with the covariances (L + ε·I)⁻ᵖ, a nugget and an unknown constant."""
    n_seen, means = len(values), values.mean(axis=0)
    centred = values - means
    # The errors are linear in the rows, so a long signal can be replaced by its triangular factor.
    sample = np.transpose(np.linalg.qr(centred.T, mode="r"))
    maps, errors = [np.zeros((geometry.n - n_seen, n_seen))], [sample * n_seen / (n_seen - 1)]
    for exponent, shift in product((1, 2), (0.003, 0.1)):
        K = geometry.kernel((geometry.modes[0] + shift) ** -exponent)
        K /= np.median(K.diagonal())
        for nugget in (1e-6, 0.05):
            system = np.pad(K[seen][:, seen] + nugget * np.eye(n_seen), (0, 1), constant_values=1)
            system[-1, -1] = 0
            inverse = np.linalg.inv(system)[:, :-1]
            # The error at a node that is left out has this closed form (Dubrule, 1983).
            errors.append(inverse[:-1] @ sample / inverse.diagonal()[:, None])
            maps.append(K[~seen][:, seen] @ inverse[:-1] + inverse[-1])
    pooled = np.reshape(errors, (len(errors), -1))
    weights = best_shares(pooled)
    shares = named(["column mean", "kriging"], np.array([weights[0], weights[1:].sum()]))
    squared_error = float(np.square(weights @ pooled).sum() / values.size)
    return Estimate(np.tensordot(weights, maps, 1) @ centred + means, shares, squared_error)


def _interpolated(
    geometry: Geometry, values: Floats, seen: Mask, rng: np.random.Generator
) -> Estimate:
    whole = np.zeros((geometry.n, values.shape[1]))
    whole[seen] = values

    def guesses(name: str, block: Floats, known: Mask, rows: Mask) -> Floats:
        if name == "column mean":
            return np.tile(block[known].mean(axis=0), (rows.sum(), 1))
        return geometry.smooth(block, known[:, None], _TAUS[name])[rows]

    names, errors = ["column mean", *_TAUS], []
    sample, order = (
        thinned(whole, min(16 * geometry.n, 2**18)),
        rng.permutation(np.flatnonzero(seen)),
    )
    for fold in np.array_split(order, min(10, len(order)))[: 1 + 3000 // len(order)]:
        held_out = np.isin(np.arange(geometry.n), fold)
        found = [guesses(name, sample, seen & ~held_out, held_out) for name in names]
        errors.append((np.array(found) - sample[held_out]).reshape(len(names), -1))
    pooled = np.hstack(errors)
    weights = best_shares(pooled)
    shares = named(names, weights)
    filled = sum(share * guesses(name, whole, seen, ~seen) for name, share in shares.items())
    return Estimate(np.asarray(filled), shares, float(np.mean((weights @ pooled) ** 2)))
