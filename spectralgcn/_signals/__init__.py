"""The one way in for every argument that has a value for each node, and the way back for results.

`containers` takes any container apart into values and labels, and `matching` pairs labels up.
`door` joins the two, `blocks` checks a signal and runs a function on it, and `results` puts the
labels back.
"""

from spectralgcn._signals.door import as_signal, map_signal
from spectralgcn._signals.matching import host_values

__all__ = ["as_signal", "host_values", "map_signal"]
