"""Removing noise from a signal."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from spectralgcn._backends.protocol import Backend
from spectralgcn._base.arrays import Array, Floats
from spectralgcn._base.checks import check_choice, check_integer, check_real
from spectralgcn._base.errors import warn
from spectralgcn._core.laplacian import Laplacian, spectrum_of
from spectralgcn._recovery.cross_validation import CrossValidation
from spectralgcn._recovery.power import PowerEstimator, columns_of
from spectralgcn._recovery.smoothing import Smoother, check_semidefinite
from spectralgcn._recovery.total_variation import TotalVariation
from spectralgcn._recovery.wavelets import WaveletShrinkage
from spectralgcn._signals import map_signal
from spectralgcn._signals.containers import plain_array
from spectralgcn._signals.door import combine, matched_signal, reduce_columns
from spectralgcn._signals.matching import for_columns_of
from spectralgcn._signals.results import relabel
from spectralgcn.kernels._kernel import KernelLike

_OWNERS = {"tau": ("tikhonov", "tv"), "bank": ("wavelet",), "threshold": ("wavelet",)}

WithTaus = Callable[[Array, Floats], Array]
"""From a block, and a row on the host with one τ or one for each column, to the clean block."""


def denoise(
    L: Laplacian,
    y: Any,
    tau: Any = None,
    *,
    method: str = "tikhonov",
    bank: KernelLike | None = None,
    noise: float | None = None,
    threshold: float | None = None,
    tol: float = 1e-8,
    seed: int = 0,
) -> Any:
    """Remove noise that is independent from node to node, by one method of your choice.

    Each method assumes something of the signal on the graph, and none uses the order of the
    columns. For readings from sensors use `recover`, which finds out what suits them.

    Parameters
    ----------
    L
        A Laplacian with no negative eigenvalue. The work runs on its backend, except for total
        variation, which runs on the host and needs edges of positive weight.
    y
        The noisy signal, of shape (n,) or (n, ...).
    tau
        How much Tikhonov's method or total variation smooths: one number, or one for each column.
        For the first the default is ``choose_tau(L, y)``. For the second it is the value that
        minimizes Stein's unbiased risk estimate.
    method
        ``"tikhonov"`` is (I + τL)⁻¹·y, which minimizes ‖x − y‖² + τ·xᵀLx. ``"wavelet"`` shrinks
        wavelet coefficients, which keeps jumps sharper. ``"tv"`` minimizes
        ½‖x − y‖² + τ·Σ w_ij·|x_i − x_j| over the edges, however L is normalized, which suits a
        signal that is constant in pieces. These treat each column on its own. ``"wiener"`` is the
        filter max(0, 1 − σ²/p(λ)), where p is the `power_spectrum` of all columns together.
    bank
        For wavelets: a bank with its low-pass kernel first. The default is `banks.meyer`.
    noise
        The standard deviation σ of the noise. A method that needs it estimates it by default.
        Tikhonov's result does not depend on it. With any method, a warning says if so much was
        removed that the result is further from the truth than `y` was.
    threshold
        For wavelets: a coefficient c becomes c·max(0, 1 − t²/|c|²), where t is this many
        standard deviations of the noise in c. The default is 2.5.
    tol
        The error allowed in the linear solve, relative to the signal. For total variation it is
        the duality gap, relative to the objective.
    seed
        For the random probes behind Tikhonov's τ, the wavelets' norms and the power spectrum.

    Returns
    -------
    array
        In the shape, the precision and the container of `y`. It is complex if L is.

    Examples
    --------
    >>> L = sg.laplacian([[0, 1], [1, 0]])
    >>> sg.denoise(L, [0.0, 3.0], tau=1.0)
    array([1., 2.])
    >>> sg.denoise(sg.laplacian(sg.graphs.path(4)), [0.1, -0.1, 2.1, 1.9], 0.4, method="tv")
    array([0.2, 0.2, 1.8, 1.8])
    """
    spectrum = spectrum_of(L)
    backend, nodes = spectrum.backend, L.graph.nodes
    check_choice("method", method, ["tikhonov", "wavelet", "wiener", "tv"])
    _refuse_options(method, tau=tau, bank=bank, threshold=threshold)
    noise = None if noise is None else check_real("noise", noise, at_least=0)
    tol = check_real("tol", tol, above=0, below=1)
    seed = check_integer("seed", seed)

    def apply(clean: Any, signal: Any, is_complex: bool = False, members: int | None = None) -> Any:
        if noise is not None:
            clean = partial(_watched, clean, backend, noise, tol)
        is_complex |= spectrum.operator.dtype.kind == "c"
        return map_signal(
            clean, signal, backend, nodes, name="y", members_in=members, makes_complex=is_complex
        )

    if method == "wavelet":
        threshold = 2.5 if threshold is None else check_real("threshold", threshold, at_least=0)
        shrink = WaveletShrinkage(L, bank, noise, threshold, tol, seed)
        return apply(shrink, y, shrink.makes_complex)
    if method == "wiener":
        check_semidefinite(spectrum)
        guide = columns_of(L, y, "y")
        return apply(PowerEstimator(spectrum, None, seed).wiener(guide, noise), y)

    solve: WithTaus
    if method == "tv":
        solve = TotalVariation(L, noise, tol)
        if tau is None:
            return apply(solve, y)
    else:
        solve = partial(_tikhonov, Smoother(L, tol))
        if tau is None:
            return apply(partial(_with_chosen_tau, solve, backend, CrossValidation(L, seed)), y)
    taus = _checked_taus(tau, y)
    if taus.ndim == 0:
        return apply(partial(_with_tau, solve, taus.reshape(1, 1)), y)
    given = matched_signal(y, backend, nodes)
    if taus.shape != given.values.shape[1:]:
        raise ValueError(
            "tau must be one number, or one for each column of y in shape "
            f"{given.values.shape[1:]}, got shape {taus.shape}."
        )
    # Each value goes beside its column's number, which so survives any split by columns.
    numbers = np.arange(taus.size).reshape(1, *taus.shape)
    pairs = combine(_side_by_side, given.values, numbers, backend, last_axis=2)
    result = apply(partial(_with_own_tau, solve, backend, taus.ravel()), pairs, members=2)
    return relabel(result, given)


def choose_tau(L: Laplacian, y: Any, *, seed: int = 0) -> Any:
    """The τ that Tikhonov's method in `denoise` uses by default, for each column of `y`.

    With H = (I + τL)⁻¹ it minimizes the generalized cross-validation score
    ‖y − H·y‖² / trace(I − H)², on a grid of steps of 7%. The trace comes from seeded random
    probes, and is exact up to 256 nodes. A signal that no τ would change gets 0. On the
    random-walk Laplacian, the norm and the trace weight each node by its degree.

    Parameters
    ----------
    L
        A Laplacian with no negative eigenvalue. The work runs on its backend.
    y
        The noisy signal, of shape (n,) or (n, ...).
    seed
        For the probes.

    Returns
    -------
    float or array
        In the shape of `y` without its first axis. Pass it to `denoise` as `tau`.

    Examples
    --------
    >>> L = sg.laplacian(np.eye(200, k=1) + np.eye(200, k=-1))
    >>> wave = np.sin(np.arange(200) / 15)
    >>> noise = np.random.default_rng(0).standard_normal(200)
    >>> sg.choose_tau(L, np.c_[wave + 0.1 * noise, wave + 0.5 * noise]).round(1)
    array([ 3.3, 13.1])
    """
    backend = spectrum_of(L).backend
    choose = CrossValidation(L, check_integer("seed", seed))
    return reduce_columns(choose, y, backend, L.graph.nodes, "y").astype(np.float64)


def _refuse_options(method: str, **options: Any) -> None:
    for name, value in options.items():
        if value is not None and method not in _OWNERS[name]:
            owners = " or ".join(f'method="{owner}"' for owner in _OWNERS[name])
            raise ValueError(f"{name}= belongs to {owners}. Pass that, or leave {name} out.")


def _watched(
    clean: Callable[[Array], Array], backend: Backend, noise: float, tol: float, block: Array
) -> Array:
    """Warn if the result is worse than the input, which it is once it removes √2 times the noise.

    By Stein's identity, a smoother that removes r leaves a squared error of at least r² − σ².
    """
    result, y = clean(block), block[..., 0] if block.ndim == 3 else block
    largest = float(abs(y).max()) or 1.0
    removed = largest * float((abs((result - y) / largest) ** 2).mean()) ** 0.5
    by_chance = 4 * (2 / y.size) ** 0.5
    rounding = 100 * max(tol, float(np.finfo(y.dtype).eps)) * largest
    if removed > max(noise * (2 + by_chance) ** 0.5, rounding):
        warn(
            f"denoise removed {removed:.3g} from y (root mean square), far more than "
            f"noise={noise:g}, so the result is probably further from the truth than y was. The "
            "signal is less smooth on this graph than the method assumes. Use recover, or smooth "
            "less."
        )
    return result


def _checked_taus(tau: Any, y: Any) -> Array:
    given = plain_array(for_columns_of(y, tau, "tau"), "tau")
    checked = [check_real("tau", value, at_least=0) for value in given.ravel().tolist()]
    return np.reshape(checked, given.shape)


def _side_by_side(xp: Any, values: Array, numbers: Array) -> Array:
    return xp.stack([values, xp.broadcast_to(numbers.astype(values.dtype), values.shape)], axis=-1)


def _tikhonov(smoother: Smoother, block: Array, taus: Floats) -> Array:
    return smoother(block, taus, np.ones((len(block), 1), bool))


def _with_tau(solve: WithTaus, taus: Floats, block: Array) -> Array:
    return solve(block, taus)


def _with_chosen_tau(
    solve: WithTaus, backend: Backend, choose: CrossValidation, block: Array
) -> Array:
    return solve(block, backend.to_host(choose(block)))


def _with_own_tau(solve: WithTaus, backend: Backend, taus: Floats, pairs: Array) -> Array:
    numbers = backend.to_host(pairs[:1, :, 1]).real.astype(np.intp)
    return solve(pairs[..., 0], taus[numbers])
