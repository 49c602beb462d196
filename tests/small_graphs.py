"""Small graphs for the tests of the tasks."""

import numpy as np

import spectralgcn as sg

KINDS = ["combinatorial", "symmetric", "random_walk"]


def uneven(n=24, seed=0, isolated=0):
    """A connected graph with uneven weights, a hub and a self-loop, and then isolated nodes."""
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.random((n, n)) * (rng.random((n, n)) < 0.15), 1) + 0.3 * np.eye(n, k=1)
    upper[0, 1:] += 1
    adjacency = upper + upper.T
    adjacency[1, 1] = 0.7
    return sg.Graph(np.pad(adjacency, (0, isolated)))


def noise(*shape, seed=1):
    return np.random.default_rng(seed).standard_normal(shape)
