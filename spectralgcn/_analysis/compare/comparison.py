"""What `compare` returns."""

from dataclasses import dataclass
from typing import Any

from spectralgcn._analysis.compare.result import ComparisonRow, Measurements, Responses

__all__ = ["Comparison", "ComparisonRow", "Responses"]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Measurements):
    """The errors and times that `compare` measured. It prints as a table.

    Attributes
    ----------
    title
        The kernel and the signal, and on a second line the Laplacian.
    rows
        A `ComparisonRow` for each filter. ``pandas.DataFrame(rows)`` makes a table of them.
    reference
        What the errors were measured against: ``"exact"``, ``"chebyshev"`` or ``"given"``, or
        None where nothing could serve.
    notes
        The sentences under the table.
    """

    def plot(self, *, ax: Any = None) -> Any:
        """Draw the responses, and the error against the degree and the time, on three axes.

        This is `spectralgcn.plotting.plot_comparison`, and needs matplotlib.

        Parameters
        ----------
        ax
            Three axes to draw on. The default is a new figure.

        Returns
        -------
        array of Axes
            The three axes.

        Examples
        --------
        >>> L = sg.laplacian(sg.graphs.path(9))
        >>> len(sg.compare(L, sg.kernels.Heat(1.0), degrees=[2], ks=[]).plot())
        3
        """
        from spectralgcn.plotting import plot_comparison

        return plot_comparison(self, ax=ax)
