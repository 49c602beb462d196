import pytest

from spectralgcn._backends import edge_list
from spectralgcn._backends.cpu import backend as cpu


@pytest.fixture(params=["scipy", "compiled", "torch"])
def path(request, monkeypatch, one_panel_width):
    """Each way to multiply. The last is the one that CUDA tensors take."""
    if request.param == "compiled":
        monkeypatch.setattr(cpu, "COMPILED_FROM", 0)
        monkeypatch.setattr(edge_list, "COMPILED_FROM", 0)
        monkeypatch.setattr(edge_list, "_WORK_PER_THREAD", 1)
    if request.param == "torch":
        for module in ("_propagation", "_convolutions"):
            monkeypatch.setattr(f"spectralgcn.pyg.{module}.runs_on_host", lambda _: False)
