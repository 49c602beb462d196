"""The backends, and the choice among them."""

from collections.abc import Callable

from spectralgcn._backends.cpu.backend import NumpyBackend
from spectralgcn._backends.cuda.backend import CupyBackend
from spectralgcn._backends.cuda.runtime import DeviceConstants, load_cupy, why_unusable
from spectralgcn._backends.protocol import Backend
from spectralgcn._base.arrays import Array
from spectralgcn._base.checks import check_choice


def get_backend(name: str) -> Backend:
    """The backend that `backend=` names. Only "auto" falls back to the CPU."""
    check_choice("backend", name, ["numpy", "cupy", "auto"])
    if name == "numpy" or (name == "auto" and why_unusable()):
        return NumpyBackend()
    load_cupy()  # Fail here, and not at the first signal.
    return CupyBackend()


def keep_on(backend: Backend, purpose: str, *arrays: Array) -> Callable[[], tuple[Array, ...]]:
    """A way to cache constant host arrays on a backend: call the result at each use.

    A plain cache of `to_device` would belong to one GPU, and be unsafe from a second stream.
    """
    return DeviceConstants(purpose, *arrays) if isinstance(backend, CupyBackend) else lambda: arrays
