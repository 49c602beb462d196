"""Each model in `recover` has a signal that comes out worse without it, as a rule by 2%."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import mmread

import spectralgcn as sg
from tests.recovery.series import COUNTS, POINTS, L, hidden, rms, series
from tests.small_graphs import noise

PATH = sg.graphs.path(1300)
SIGNALS = {
    "field": (L, series(60)),
    "short field": (L, series(6)),
    "counts": (L, COUNTS[:, :120]),
    "rare events": (L, np.random.default_rng(0).poisson(0.1, (30, 40)).astype(float)),
    "planes": (L, POINTS @ noise(2, 3)),
    "planes with offsets": (L, POINTS @ noise(2, 6) + 3 * noise(30, 1)),
    "own levels": (L, 3 * noise(30, 1, seed=5) + noise(30, 4)),
    "own trends": (L, np.outer(noise(30), np.arange(6.0)) / 3 + 5 * noise(30, 1, seed=5)),
    "three days": (
        L,
        3 * noise(30, 1, seed=5) + np.outer(noise(30), np.arange(3.0)) + np.arange(3),
    ),
    "short wave": (L, np.sin(3 * POINTS[:, :1] + np.arange(12) / 3)),
    "own sizes": (L, np.exp(noise(30, 1, seed=5)) * noise(30, 40)),
    "own bursts": (L, 4 * (noise(30, 8, seed=5) > 0.8).repeat(16, axis=1) * noise(30, 128)),
    "recurring states": (L, np.tile(noise(30, 20), 3)),
    "ties off the graph": (L, noise(30, 2) @ noise(2, 60, seed=5)),
    "long steps": (PATH, np.repeat([0.0, 20, -10, 10], 325)),
    "short steps": (PATH, 10 * noise(325).repeat(4)),
}


@pytest.mark.parametrize(
    ("model", "signal", "size", "time"),
    [
        ("node mean", "own levels", "dense", False),
        ("linear in time", "own trends", "dense", True),
        ("regression on neighbours", "planes with offsets", "dense", False),
        ("graph interpolation", "planes", "dense", False),
        ("similar columns", "recurring states", "dense", False),
        ("mean over the cycle", "counts", "sparse", True),
        ("learned covariance", "field", "dense", False),
        ("learned covariance by octave", "field", "dense", True),
        ("graph spectrum", "field", "sparse", False),
        ("graph spectrum by octave", "field", "sparse", True),
    ],
    indirect=["size"],
)
def test_a_model_for_gaps_is_needed(model, signal, size, time, leave_out):
    graph, x = SIGNALS[signal]
    full = sg.recover(graph, hidden(x), noise=0, time=time)
    leave_out(model)
    lacking = sg.recover(graph, hidden(x), noise=0, time=time)
    assert rms(lacking.signal - x) > 1.02 * rms(full.signal - x)


@pytest.mark.parametrize(
    ("model", "signal", "level", "size", "time"),
    [
        ("Gaussian in time", "own trends", 1.0, "dense", True),
        ("Gaussian in time:narrow", "three days", 1.0, "dense", True),
        ("Wiener on the graph and in time", "short wave", 0.3, "dense", True),
        ("Wiener at each node", "own sizes", 1.0, "sparse", False),
        ("Wiener in a sliding window", "own bursts", 1.0, "sparse", True),
        ("Wiener on the graph", "field", 0.5, "sparse", False),
        ("Wiener on the graph", "field", 0.5, "dense", True),
        ("Wiener on the graph", "short field", 0.5, "dense", True),
        ("keeping spikes", "rare events", 0.25, "dense", False),
        ("mean over the cycle", "counts", 0.5, "sparse", True),
        ("learned covariance", "ties off the graph", 1.0, "dense", False),
        ("total variation:1.5", "short steps", 1.0, "sparse", False),
        ("total variation:4.0", "long steps", 1.0, "sparse", False),
    ],
    indirect=["size"],
)
def test_a_model_for_noise_is_needed(model, signal, level, size, time, leave_out):
    graph, x = SIGNALS[signal]
    y = x + level * noise(*x.shape, seed=3)
    full = sg.recover(graph, y, noise=level, time=time)
    leave_out(model)
    lacking = sg.recover(graph, y, noise=level, time=time)
    assert rms(lacking.signal - x) > 1.02 * rms(full.signal - x)


def test_road_speeds_need_a_share_that_is_left_unchanged(data, leave_out):
    roads = sg.Graph(mmread(data / "metr_la/edges.mtx.gz"), symmetrize="max").without_self_loops()
    x = pd.read_csv(data / "metr_la/speed_mph.csv.gz").interpolate().to_numpy().T[:, 90:95]
    y = x + 5 * noise(*x.shape)
    full = sg.recover(roads, y, noise=5)
    leave_out("unchanged")
    assert rms(sg.recover(roads, y, noise=5).signal - x) > 1.02 * rms(full.signal - x)


def test_hourly_temperatures_gain_a_little_from_the_covariance_in_a_window(data, leave_out):
    """The gain is only 1%, but it is on a case of the benchmark."""
    stations = pd.read_csv(data / "molene/stations.csv")
    graph = sg.graphs.knn(stations[["longitude", "latitude"]], 5, metric="haversine")
    x = pd.read_csv(data / "molene/temperature_k.csv", index_col=0)
    x = x.interpolate(limit_direction="both").to_numpy().T
    y = x + 0.5 * noise(*x.shape)
    full = sg.recover(graph, y, time=True)
    leave_out("learned covariance in a sliding window")
    assert rms(sg.recover(graph, y, time=True).signal - x) > 1.005 * rms(full.signal - x)


def test_a_node_that_stands_far_out_of_a_snapshot_is_believed():
    x = np.where(np.arange(200) % 50 == 25, 10.0, 0.0)
    cleaned = sg.recover(sg.graphs.path(200), x + noise(200), noise=1).signal
    # Its spectrum is flat, with twice the power of the noise, so a filter would leave about 0.8.
    assert rms(cleaned - x) < 0.6


def test_unseen_nodes_get_the_column_mean_where_the_graph_tells_nothing(size):
    x = noise(30, 40)
    y = np.where(np.arange(30)[:, None] % 4 == 0, np.nan, x)
    result = sg.recover(L, y, noise=0)
    assert result.method == "column mean"
    assert rms(sg.interpolate(L, y) - x) > 1.05 * rms(result.signal - x)
