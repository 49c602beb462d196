"""What `recover` returns."""

from dataclasses import dataclass
from typing import Any

from spectralgcn._stored import Stored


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
    >>> r = sg.recover(sg.laplacian(sg.graphs.path(5)), [1, 2, np.nan, 4, 5], noise=0)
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
