"""The graph as the models see it: one real Laplacian on the host, whose typical degree is 1."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array

from spectralgcn._analysis.density.probes import SpectrumSampler
from spectralgcn._backends import get_backend
from spectralgcn._base.arrays import Floats, Mask, Rows, row_of_each_entry, slices, without_diagonal
from spectralgcn._core.graph import adopted_graph
from spectralgcn._core.graph.adjacency import canonical
from spectralgcn._core.laplacian import Laplacian, Spectrum, spectrum_of
from spectralgcn._core.laplacian.standard import standard_spectrum
from spectralgcn._numerics.moments import cumulative_table, point_at
from spectralgcn._recovery.smoothing import Smoother

MAX_DENSE_NODES = 1200

_LARGEST_DEGREE = 3.0
_TOL = 1e-3
"""Of the linear solves, relative to the signal's range. A model's own error is far larger."""


class Geometry:
    def __init__(self, links: csr_array, excess: Floats | None) -> None:
        """The Laplacian is diag(Σ|links| + excess) − links. With no excess, links are positive."""
        self.links, self._excess = links, excess
        self.n = links.shape[0]
        self.is_dense = self.n <= MAX_DENSE_NODES
        self._whole, self._rows = self, np.ones(self.n, bool)

    @classmethod
    def of(cls, L: Laplacian) -> "Geometry":
        """Only the weights count, since a normalization would distort a signal with an offset."""
        form, excess = spectrum_of(L).edge_form, None
        if form is None:
            matrix = csr_array(diags_array(L.mass) @ L.matrix)
            links = -without_diagonal(csr_array(matrix + matrix.T) / 2)
            degrees = matrix.diagonal()
            excess = degrees - abs(links).sum(axis=1)
        else:
            links = without_diagonal(form.links)
            degrees = links.sum(axis=1)
        typical = np.median(degrees[degrees > 0]) if (degrees > 0).any() else 1.0
        if excess is not None:
            return cls(links / typical, excess / typical)
        # A hub would stretch the spectrum, and leave a short polynomial nothing to resolve.
        limits = np.maximum(degrees / _LARGEST_DEGREE, typical)
        links.data /= np.maximum(limits[row_of_each_entry(links)], limits[links.indices])
        return cls(links, None)

    def in_local_order(self) -> tuple["Geometry", Rows]:
        """With neighbours close in memory, which speeds up the products of a large graph."""
        from scipy.sparse.csgraph import reverse_cuthill_mckee  # Slow to import.

        if self.is_dense:
            return self, np.arange(self.n)
        order = reverse_cuthill_mckee(self.links, symmetric_mode=True)
        excess = None if self._excess is None else self._excess[order]
        return Geometry(self.links[order][:, order], excess), order

    def part(self, rows: Mask) -> "Geometry":
        """The graph among some nodes. `interpolate` still reaches through the others."""
        if rows.all():
            return self
        excess = None if self._excess is None else self._excess[rows].clip(0)
        part = Geometry(self.links[rows][:, rows], excess)
        part._whole, part._rows = self, rows
        return part

    @cached_property
    def laplacian(self) -> Laplacian:
        if self._excess is None:
            graph, kind = adopted_graph(canonical(self.links)), "combinatorial"
            return Laplacian(graph, kind, standard_spectrum(graph, kind, get_backend("numpy")))
        diagonal = abs(self.links).sum(axis=1) + self._excess
        return Laplacian.from_matrix(diags_array(diagonal) - self.links)

    @property
    def spectrum(self) -> Spectrum:
        return spectrum_of(self.laplacian)

    @cached_property
    def modes(self) -> tuple[Floats, Floats]:
        """All eigenvalues and eigenvectors, for a dense geometry."""
        values, vectors = np.linalg.eigh(self.laplacian.matrix.toarray())
        return values.clip(0), vectors

    def kernel(self, gains: Floats) -> Floats:
        """U·diag(gains)·Uᵀ, for a dense geometry."""
        half = self.modes[1] * np.sqrt(gains)
        return half @ half.T

    @cached_property
    def tapers(self) -> list[Floats]:
        """Two correlations that fall with the distance on the graph, one fast and one slowly."""
        kernels = [self.kernel((1 + reach * self.modes[0]) ** -2.0) for reach in (3, 30)]
        return [K / np.sqrt(np.outer(K.diagonal(), K.diagonal())) for K in kernels]

    @cached_property
    def quantiles(self) -> Floats:
        """Eigenvalues that each stand for an equal share of them all, estimated sparsely."""
        sampler, cells = SpectrumSampler(self.spectrum), np.linspace(0, np.pi, 257)
        moments = sampler.trace_moments(64, max(2**16 // self.n, 1), 0).mean(axis=1, keepdims=True)
        counts = cumulative_table(moments, len(cells) - 1)[:, 0]
        counts += self.spectrum.null_space.dimension
        angles = np.interp((np.arange(64) + 0.5) / 64 * counts[-1], counts, cells)
        return point_at(angles, sampler.interval)

    def interpolate(self, values: Floats, known: Mask) -> Floats:
        """Harmonic interpolation. A component with no known value gets its column's mean."""
        whole = self._whole
        is_known = np.zeros((whole.n, known.shape[1]), bool)
        is_known[self._rows] = known
        means = known_mean(values, known, axis=0)
        departures = np.zeros((whole.n, values.shape[1]))
        departures[self._rows] = np.where(known, values - means, 0)
        is_known |= whole.spectrum.components.totals(is_known.astype(np.float64)) == 0
        solve = Smoother(whole.laplacian, _TOL)
        for some in slices(values.shape[1], max(2**21 // whole.n, 1)):
            mask = is_known if known.shape[1] == 1 else is_known[:, some]
            departures[:, some] = solve(departures[:, some], np.zeros((1, 1)), mask)
        return departures[self._rows] + means


def known_mean(values: Floats, known: Mask, axis: int) -> Floats:
    """The mean of the known values along an axis, which is kept. It is 0 where there are none."""
    totals = values.sum(axis=axis, where=known, keepdims=True)
    return totals / np.maximum(known.sum(axis=axis, keepdims=True), 1)
