"""Pictures of signals, spectra and filters, with matplotlib (the ``plot`` extra).

Each function draws on the axes `ax`, or on a new figure, and returns the axes. None calls `show`.
"""

from spectralgcn._base.errors import needs_extra
from spectralgcn._stored import publish as _publish

with needs_extra("plot"):
    from spectralgcn.plotting._layout import spectral_layout
    from spectralgcn.plotting._response import plot_comparison, plot_response
    from spectralgcn.plotting._signal import plot_signal
    from spectralgcn.plotting._spectrum import plot_spectrogram, plot_spectrum

__all__ = [
    "plot_comparison",
    "plot_response",
    "plot_signal",
    "plot_spectrogram",
    "plot_spectrum",
    "spectral_layout",
]

_publish(__name__)
