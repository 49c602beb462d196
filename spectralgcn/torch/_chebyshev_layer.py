"""Layers whose parameters mean a polynomial on one interval, for one kind of Laplacian."""

import torch
from torch import Tensor

from spectralgcn._base.checks import check_integer
from spectralgcn._base.errors import warn
from spectralgcn._core.filters.chebyshev import checked_interval
from spectralgcn._core.laplacian import Laplacian, spectrum_of
from spectralgcn._numerics.interval import Interval
from spectralgcn._numerics.lanczos import extreme_ritz_value
from spectralgcn.torch._layer import ConventionLayer, DeviceCopies, refuse_edge_index
from spectralgcn.torch._polynomials import Polynomials

MAX_DEGREE = 1_000

_LANCZOS_STEPS = 40
"""The steps, beyond the degree, that look for an eigenvalue below the layer's interval."""


class ChebyshevLayer(ConventionLayer):
    """A layer whose parameters weigh the Chebyshev polynomials on its interval."""

    def _use_laplacian(self, L: Laplacian, degree: int, lambda_max: float | None) -> None:
        interval = checked_interval(spectrum_of(L), lambda_max, degree)
        self._laplacian = DeviceCopies(L)
        self._degree = degree
        # With no edges L is 0 and any interval will do, but another graph may need a real one.
        self._interval = (
            interval if interval.width else Interval(interval.lower, interval.lower + 2)
        )

    @property
    def degree(self) -> int:
        """The degree of the polynomial, which is the number of hops that the layer reaches."""
        return self._degree

    @property
    def lambda_max(self) -> float:
        """The upper end of the interval that the parameters refer to."""
        return self._interval.upper

    @property
    def _basis_name(self) -> str:
        return "chebyshev"

    @property
    def _convention(self) -> str:
        return f"the {self._basis_name} basis on a {self._laplacian.value.kind} Laplacian"

    def get_extra_state(self) -> Tensor:
        """Save the interval, since the parameters would mean another filter on another one."""
        ends = self._interval if self._interval.lower else self._interval.upper
        return torch.tensor(ends, dtype=torch.float64, device="cpu")

    def set_extra_state(self, state: Tensor) -> None:
        """Restore a saved interval, which must cover the eigenvalues of the layer's Laplacian."""
        interval = Interval(*state.tolist()) if state.numel() == 2 else Interval(0.0, float(state))
        if interval != self._interval:
            _check_covers(interval, self._laplacian.value, self._degree)
            self._interval = interval

    def _polynomials(self, x: Tensor, L: Laplacian | None) -> Polynomials:
        resident = self._laplacian
        if L is not None and L is not resident.value:
            refuse_edge_index(L, 0, "laplacian(Graph.from_edge_index(edge_index), kind)")
            _check_covers(self._interval, L, self._degree)
            if L.kind != resident.value.kind:
                warn(
                    f"L is a {L.kind} Laplacian, but the layer's parameters are for a "
                    f"{resident.value.kind} one, so they mean another filter here. Pass a "
                    "Laplacian of the layer's kind."
                )
            resident = DeviceCopies(L)
        return Polynomials(
            spectrum_of(resident.on_device_of(x)).operator, self._interval, self._degree
        )


def check_degree(degree: int) -> int:
    return check_integer("degree", degree, at_most=MAX_DEGREE)


def _check_covers(interval: Interval, L: Laplacian, degree: int) -> None:
    spectrum = spectrum_of(L)
    problem = (
        f"The layer's parameters refer to the interval [{interval.lower:g}, {interval.upper:g}], "
        "but this Laplacian has eigenvalues beyond it, where a polynomial diverges."
    )
    if spectrum.interval.lower < interval.lower:
        # A Ritz value never lies below the smallest eigenvalue, so a refusal is always right.
        reached = extreme_ritz_value(spectrum.twin, 0, _LANCZOS_STEPS + degree)
        if reached < interval.lower - 1e-12 * interval.width:
            raise ValueError(
                f"{problem} One is at most {reached:g}. Make the layer on the Laplacian whose "
                "interval starts lowest."
            )
    try:
        checked_interval(spectrum, interval.upper, degree)
    except ValueError as error:
        raise ValueError(
            f"{problem} Use a normalized Laplacian, or train with a lambda_max= that covers every "
            f"graph ({L.spectral_bound:g} for this one)."
        ) from error
