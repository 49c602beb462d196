"""The CuPy backend: dense algebra by CuPy, and sparse products by a fused CUDA step."""

from spectralgcn._backends.cuda.backend import CupyBackend
from spectralgcn._backends.cuda.runtime import (
    DeviceConstants,
    describe_device,
    load_cupy,
    why_unusable,
)

__all__ = ["CupyBackend", "DeviceConstants", "describe_device", "load_cupy", "why_unusable"]
