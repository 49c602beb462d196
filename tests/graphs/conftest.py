import pytest

from spectralgcn.graphs import _metrics, _search


@pytest.fixture
def no_tree(monkeypatch):
    """Search all pairs, in several batches, wherever the points have many dimensions."""
    monkeypatch.setattr(_search, "_TREE_SHARE", -1)
    monkeypatch.setattr(_search, "_tree", None)
    monkeypatch.setattr(_search, "_SCORES", 2**16)


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(_metrics, "_CHUNK", 16)
    monkeypatch.setattr(_search, "_CHUNK", 16)
