"""Fixtures that send a small graph down the paths of a large one."""

import numpy as np
import pytest

from spectralgcn.reduction import _kron, _resistance, _sparsify


@pytest.fixture
def by_solves(monkeypatch):
    monkeypatch.setattr(_resistance, "_MOST_NODES", 0)


@pytest.fixture
def by_rough_solves(by_solves, monkeypatch):
    """Each solve leaves all the residual that it may, as an iteration does."""
    exact, rng = _resistance.Circuit.potentials, np.random.default_rng(0)

    def potentials(circuit, currents, tol):
        residual = rng.standard_normal(currents.shape)
        residual *= tol * np.linalg.norm(currents, axis=0) / np.linalg.norm(residual, axis=0)
        return exact(circuit, currents + residual, tol)

    monkeypatch.setattr(_resistance.Circuit, "potentials", potentials)


@pytest.fixture
def any_range_is_tried(monkeypatch):
    monkeypatch.setattr(_resistance, "_WIDEST_RANGE", np.inf)


@pytest.fixture
def narrow_blocks(monkeypatch):
    monkeypatch.setattr(_kron, "_BLOCK_ENTRIES", 1000)


@pytest.fixture
def small_first_sample(monkeypatch):
    monkeypatch.setattr(_sparsify, "_FIRST_RATE", 0.3)
