import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

from spectralgcn._backends.cpu import backend as cpu


@pytest.fixture(autouse=True)
def no_compiled_step(monkeypatch):
    """Compiling it takes longer than all the examples do, and it has tests of its own."""
    monkeypatch.setattr(cpu, "COMPILED_FROM", float("inf"))


@pytest.fixture
def saved(monkeypatch):
    """The axes of each figure that is saved, by its path. Rendering is slow, so it is left out."""
    axes = {}
    monkeypatch.setattr(Figure, "savefig", lambda self, path, **_: axes.update({path: self.axes}))
    pyplot.switch_backend("Agg")
    yield axes
    pyplot.close("all")
