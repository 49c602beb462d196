"""The spectrum without eigenvectors, by the kernel polynomial method (Weiße et al., 2006)."""

import math
import reprlib
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spectralgcn._analysis.density.estimate import SpectralDensity
from spectralgcn._analysis.density.probes import SpectrumSampler, spectral_range
from spectralgcn._base.arrays import Array, Floats
from spectralgcn._base.checks import check_integer
from spectralgcn._core.laplacian import Laplacian, Spectrum, spectrum_of
from spectralgcn._numerics.moments import angle_at, cumulative_energy, cumulative_table
from spectralgcn._numerics.series import MAX_DEGREE
from spectralgcn._signals import map_signal
from spectralgcn._signals.containers import plain_array
from spectralgcn._signals.door import declared_real

MAX_PROBES = 10_000

_PROBE_ENTRIES = 2**18
_CELLS_PER_DEGREE = 8


def spectral_density(
    L: Laplacian, *, degree: int | None = None, n_probes: int | None = None, seed: int = 0
) -> SpectralDensity:
    """Estimate how the eigenvalues are distributed, using only sparse matrix products.

    This is the kernel polynomial method (Weiße et al., 2006). Random probe vectors estimate the
    trace of each Chebyshev polynomial of L, and the series is summed with Jackson damping, so the
    density is never negative. A graph's zero eigenvalues are counted exactly.

    Parameters
    ----------
    L
        The Laplacian. The products run on its backend.
    degree
        The degree of the series, which costs degree/2 products. Each eigenvalue λ is blurred by
        about π·√(λ·(b − λ))/degree, where b is ``L.spectral_bound``. The default is 256, and rises
        to at most 8,192 if hubs stretch the spectrum.
    n_probes
        The number of probe vectors. A count c is off by up to about √(2c/n_probes). The default
        falls from 512 on small graphs to 8 on large ones. With n probes the traces are exact.
    seed
        Seeds the probe vectors.

    Returns
    -------
    SpectralDensity
        It gives the density, the count of eigenvalues below any λ, and the k-th eigenvalue.

    Examples
    --------
    >>> density = sg.spectral_density(sg.laplacian(sg.graphs.path(100)))
    >>> print(density.count(1.0).round(), density.eigenvalue(50).round(2))
    34.0 2.0
    """
    spectrum = spectrum_of(L)
    degree, n = _checked_degree(spectrum, degree), L.graph.n_nodes
    if n_probes is None:
        n_probes = max(8, _PROBE_ENTRIES // n)
    else:
        n_probes = check_integer("n_probes", n_probes, at_least=2, at_most=MAX_PROBES)
    n_probes = min(n_probes, n)
    sampler, nullity = SpectrumSampler(spectrum), spectrum.null_space.dimension
    moments = sampler.trace_moments(degree, n_probes, check_integer("seed", seed))
    moments *= (n - nullity) / (moments[0].mean() or 1.0)  # The total is known exactly.

    tabulate = partial(cumulative_table, n_cells=_CELLS_PER_DEGREE * degree)
    mean = moments.mean(axis=1, keepdims=True)
    variance = np.zeros(_CELLS_PER_DEGREE * degree + 1)
    if n_probes < n:
        # Each probe gives an independent estimate of the counts, so their spread is the error.
        deviations = moments - mean * (moments[0] / (mean[0] or 1.0))
        for column in deviations.T:
            variance += tabulate(column[:, None])[:, 0] ** 2 / (n_probes * (n_probes - 1))
    counts = tabulate(mean)[:, 0]
    return SpectralDensity(n, nullity, sampler.interval, degree, counts, np.sqrt(variance))


def spectral_energy(L: Laplacian, x: Any, edges: ArrayLike, *, degree: int | None = None) -> Any:
    """The energy Σ |x̂|² of a signal in each frequency band, computed without eigenvectors.

    Over bands that cover the spectrum, the energies add up to xᴴ·M·x, with M = `L.mass`. The
    method is that of `spectral_density`, with the signal in place of the random probes.

    Parameters
    ----------
    L
        The Laplacian. The products run on its backend.
    x
        The signal, of shape (n,) or (n, ...).
    edges
        The ascending values of λ at which the bands meet and end, as in a histogram. A band
        that starts at 0 includes it.
    degree
        Sets how sharp the edges are, as in `spectral_density`. Nothing here is random.

    Returns
    -------
    array
        It has a row for each band, and the other axes of `x`.

    Examples
    --------
    >>> L = sg.laplacian([[0, 1], [1, 0]])
    >>> sg.spectral_energy(L, [3.0, 1.0], [0.0, 1.0, 2.0]).round(4)
    array([8., 2.])
    """
    spectrum = spectrum_of(L)
    limits = plain_array(edges, "edges").astype(np.float64)
    if limits.ndim != 1 or len(limits) < 2 or not (limits[1:] > limits[:-1]).all():
        raise ValueError(
            f"edges must be two or more ascending values of λ, got {reprlib.repr(edges)}. "
            "For 20 equal bands, pass np.linspace(0, L.spectral_bound, 21)."
        )
    energies = partial(
        _band_energies, SpectrumSampler(spectrum), _checked_degree(spectrum, degree), limits
    )
    bands = list(zip(limits[:-1].tolist(), limits[1:].tolist(), strict=True))
    return declared_real(map_signal(energies, x, spectrum.backend, L.graph.nodes, rows_out=bands))


def _band_energies(sampler: SpectrumSampler, degree: int, edges: Floats, block: Array) -> Array:
    backend = sampler.backend
    # The null part is often most of the energy, and is known to lie at 0: it need not be blurred.
    whole = sampler.symmetric(block)
    varying = sampler.without_null_part(whole)
    moments = sampler.moments(varying, degree)
    below = cumulative_energy(moments, angle_at(edges, sampler.interval))
    whole -= varying
    below[edges > 0] += backend.to_host(backend.column_dots(whole, whole))
    energies = np.diff(below, axis=0).clip(0)
    return backend.to_device(energies.astype(np.finfo(block.dtype).dtype))


def _checked_degree(spectrum: Spectrum, degree: int | None) -> int:
    if degree is None:
        return math.ceil(min(max(256, 64 * math.sqrt(spectral_range(spectrum))), 8192))
    return check_integer("degree", degree, at_least=1, at_most=MAX_DEGREE)
