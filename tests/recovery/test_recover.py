import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter1d

import spectralgcn as sg
from tests.core.laplacian.cases import CASES
from tests.recovery.series import COUNTS, COVARIANCE, MEMORY, RATES, L, hidden, rms, series
from tests.small_graphs import KINDS, noise, uneven


def in_time(count):
    return MEMORY ** abs(np.subtract.outer(np.arange(count), np.arange(count)))


def assert_honest(result, error):
    assert error / 1.5 < result.error_estimate < error * 1.5


@pytest.mark.parametrize(
    ("size", "shape"),
    [("dense", "outages"), ("sparse", "scattered")],
    indirect=["size"],
)
def test_gaps_are_filled_nearly_as_well_as_with_the_true_covariance(size, shape):
    x = series(200)
    mask = np.isnan(hidden(x) if shape == "scattered" else hidden(x[:, :10], 0.15).repeat(20, 1))
    in_space, over_time = np.linalg.inv(COVARIANCE), np.linalg.inv(in_time(200))
    rows, columns = mask.nonzero()
    among_gaps = in_space[np.ix_(rows, rows)] * over_time[np.ix_(columns, columns)]
    best = np.linalg.solve(among_gaps, -(in_space @ (x * ~mask) @ over_time)[mask])

    result = sg.recover(L, np.where(mask, np.nan, x), noise=0, time=True)
    error = rms((result.signal - x)[mask])
    assert error < {"dense": 1.15, "sparse": 1.25}[size] * rms(best - x[mask])
    assert_honest(result, error)
    assert_array_equal(result.signal[~mask], x[~mask])
    assert result.n_filled == mask.sum()


@pytest.mark.parametrize(
    ("size", "given_noise"), [("dense", None), ("sparse", 0.5)], indirect=["size"]
)
def test_noise_is_removed_nearly_as_well_as_by_the_true_wiener_filter(size, given_noise):
    x = series(200)
    y = x + 0.5 * noise(30, 200, seed=3)
    (a, U), (b, V) = np.linalg.eigh(COVARIANCE), np.linalg.eigh(in_time(200))
    best = U @ (U.T @ y @ V * np.outer(a, b) / (np.outer(a, b) + 0.25)) @ V.T

    result = sg.recover(L, y, noise=given_noise, time=True)
    assert rms(result.signal - x) < 1.1 * rms(best - x)
    assert_honest(result, rms(result.signal - x))
    assert result.noise == pytest.approx(0.5, rel=0.15)


def test_gaps_noise_and_a_lost_node_together(size):
    x, time = series(100), size == "dense"
    y = hidden(x + 0.4 * noise(30, 100, seed=3))
    y[7] = np.nan
    result = sg.recover(L, y, noise=0.4, time=time)
    assert rms(result.signal - x) < 0.85 * 0.4
    assert_honest(result, rms(result.signal - x))
    assert list(result.weights) == ["noise", "gaps", "unobserved nodes"]
    assert result.method in result.weights["noise"]


def test_gaps_that_nothing_can_predict_are_known_as_such():
    """A short signal gets several trials. A model that had seen their answers would seem good."""
    estimates, errors = [], []
    for seed in range(6):
        x = noise(30, 8, seed=seed)
        y = hidden(x, seed=seed + 9)
        result = sg.recover(L, y, noise=0, seed=seed)
        estimates.append(result.error_estimate)
        errors.append(rms((result.signal - x)[np.isnan(y)]))
    assert rms(errors) < 1.1
    assert rms(estimates) == pytest.approx(rms(errors), rel=0.08)


@pytest.mark.parametrize("level", [0.5, 1.0])
def test_the_error_estimate_counts_what_the_gaps_take_from_denoising(level):
    x = series(100)
    result = sg.recover(L, hidden(x + level * noise(30, 100, seed=3), 0.5), noise=level, time=True)
    assert result.error_estimate == pytest.approx(rms(result.signal - x), rel=0.15)


def test_sparse_counts_with_a_cycle_beat_smoothing_and_stay_positive():
    x = COUNTS
    y, mask = hidden(x), np.isnan(hidden(x))
    result = sg.recover(L, y, noise=0, time=True)
    assert result.signal.min() >= 0
    assert rms((result.signal - x)[mask]) < 1.15 * rms((RATES - x)[mask])
    noisy = x + 0.5 * noise(30, 240)
    smoothed = min(rms(gaussian_filter1d(noisy, width) - x) for width in (0.3, 0.4, 0.5, 1))
    assert rms(sg.recover(L, noisy, noise=0.5, time=True).signal - x) < 0.8 * smoothed


def test_the_noise_level_is_found_in_a_signal_that_is_white_but_mostly_zero():
    rain = 10 * (noise(30, 200) - 0.5).clip(0)
    assert sg.recover(L, rain + noise(30, 200, seed=2)).noise == pytest.approx(1, rel=0.25)
    rounded = (series(1) + noise(30, 200, seed=2)).round()
    assert sg.recover(L, rounded).noise == pytest.approx(1, rel=0.1)


def test_a_long_column_keeps_its_jumps():
    x = np.repeat([0.0, 2, -1, 1], 325)
    result = sg.recover(sg.laplacian(sg.graphs.path(1300)), x + 0.1 * noise(1300), noise=0.1)
    assert result.method == "total variation"
    assert rms(result.signal - x) < 0.03


def test_nodes_that_were_never_seen_do_as_well_as_with_interpolate(size):
    x = series(60)
    y = x.copy()
    y[::4] = np.nan
    result = sg.recover(L, y, noise=0)
    error = rms((result.signal - x)[::4])
    assert error < 1.03 * rms((sg.interpolate(L, y) - x)[::4])
    assert_honest(result, error)


def test_one_column_beats_doing_nothing_and_says_when_it_guesses(size):
    x = series(50)[:, ::10]
    y = x + 0.5 * noise(30, 5, seed=4)
    cleaned = np.transpose([sg.recover(L, column, noise=0.5).signal for column in y.T])
    assert rms(cleaned - x) < 0.85 * rms(y - x)
    with pytest.warns(UserWarning, match="noise level is a guess"):
        result = sg.recover(L, y[:, 0])
    assert "a guess" in str(result)


def test_the_noise_level_is_guessed_low_on_seven_columns_and_measured_on_eight():
    ring, y = sg.graphs.ring(200), 2 * noise(200, 8)
    assert sg.recover(ring, y).noise == pytest.approx(2, rel=0.25)
    with pytest.warns(UserWarning, match="noise level is a guess"):
        assert sg.recover(ring, hidden(y[:, :7], 0.02)).noise == pytest.approx(0.8, rel=0.1)


def test_units(size):
    y, unit = hidden(series(16) + 0.3 * noise(30, 16)), {"dense": 1e-12, "sparse": 1e12}[size]
    y[3] = np.nan
    plain = sg.recover(L, y, time=True)
    scaled = sg.recover(sg.laplacian(L.graph.adjacency / unit), y * unit, time=True)
    assert_allclose(scaled.signal / unit, plain.signal, atol=1e-5)
    assert scaled.error_estimate / unit == pytest.approx(plain.error_estimate, rel=1e-5)


@settings(max_examples=12)
@given(st.integers(1, 9), st.integers(1, 12), st.sampled_from([0, 0.3, 0.9]), st.integers(0, 99))
def test_any_small_signal_comes_back_finite(size, n, count, share, seed):
    rng = np.random.default_rng(seed)
    links = np.triu(rng.random((n, n)) < 0.3, 1) * 1.0
    y = hidden(rng.poisson(0.7, (n, count)).astype(float), share)
    y[0, 0] = 1
    level = [0, 0.3, None][seed % 3 if count >= 8 else seed % 2]
    result = sg.recover(sg.laplacian(links + links.T), y, noise=level, time=seed % 5 < 3)
    assert np.isfinite(result.signal).all()
    assert 0 <= result.error_estimate < 10
    if level == 0:
        assert_array_equal(result.signal[y == y], y[y == y])


def test_containers_keep_their_labels_and_precision():
    xr, da = pytest.importorskip("xarray"), pytest.importorskip("dask.array")
    y = hidden(series(24)).astype(np.float32)
    expected = sg.recover(L, y, noise=0, time=True).signal
    assert expected.dtype == np.float32
    hours = pd.date_range("2024-03-31", periods=24, freq="h", tz="Europe/Paris")
    table = pd.DataFrame(y, columns=hours).iloc[::-1, ::-1]
    result = sg.recover(L, table, noise=0, time=True).signal
    pd.testing.assert_frame_equal(result, pd.DataFrame(expected, columns=hours).iloc[::-1, ::-1])

    array = xr.DataArray(y, {"node": range(30), "t": np.arange(24) / 10}, attrs={"units": "K"})
    result = sg.recover(L, array, noise=0, time=True).signal
    xr.testing.assert_identical(result, array.copy(data=expected))
    masked = np.ma.array(np.nan_to_num(y, nan=99), mask=np.isnan(y))
    for other in (masked, da.from_array(y, (30, 5))):
        assert_array_equal(sg.recover(L, other, noise=0, time=True).signal, expected)


def test_further_axes_are_separate_series():
    y = np.stack([series(20), 1000 * series(20)], axis=-1)
    y[5] = np.nan
    result, first = sg.recover(L, y, noise=0), sg.recover(L, y[..., 0], noise=0)
    assert_allclose(result.signal, first.signal[..., None] * [1, 1000], rtol=1e-6)
    assert result.error_estimate == pytest.approx(first.error_estimate * np.sqrt(500000.5))


@pytest.mark.parametrize(
    "as_labels", [pd.Index, lambda d: d.strftime("%F"), pd.DatetimeIndex.to_period]
)
def test_skipped_instants_are_gaps(as_labels):
    days = as_labels(pd.date_range("2024-01-01", periods=20))
    kept = np.r_[:5, 12:20]
    x = np.outer(noise(30), np.arange(20.0))
    table = pd.DataFrame(x, columns=days).iloc[:, kept]
    table.iloc[:, 4] = np.nan
    result = sg.recover(L, table, noise=0, time=True)
    assert_allclose(result.signal, x[:, kept], atol=0.3)  # As even steps, it would be off by 3.5·x.
    assert result.n_filled == 30


def test_uneven_steps_warn_but_months_do_not():
    y = series(10)
    sg.recover(L, pd.DataFrame(y, columns=pd.date_range("2023", periods=10, freq="MS")), time=True)
    with pytest.warns(UserWarning, match="steps of y are uneven"):
        sg.recover(L, pd.DataFrame(y, columns=np.arange(1, 11) ** 1.5), time=True)
    with pytest.raises(ValueError, match="repeated or missing"):
        sg.recover(L, pd.DataFrame(y, columns=[*range(9), 3]), time=True)


def test_the_result_lives_where_the_signal_does(cupy):
    y = hidden(series(4))
    result = sg.recover(L.to("cupy"), cupy.asarray(y), noise=0)
    assert_array_equal(result.signal.get(), sg.recover(L, y, noise=0).signal)


def test_a_graph_stands_for_its_laplacian():
    y = pd.DataFrame(hidden(series(3)), index=[f"s{i}" for i in range(30)])
    expected = sg.recover(L, y.to_numpy(), noise=0).signal
    assert_array_equal(sg.recover(L.graph.adjacency, y.to_numpy(), noise=0).signal, expected)
    named = sg.Graph(L.graph.adjacency, nodes=y.index)
    assert_array_equal(sg.recover(named, y[::-1], noise=0).signal, expected[::-1])


def test_the_normalization_does_not_matter_and_an_isolated_node_is_filled():
    y = 280 + hidden(noise(25, 3))
    y[-1] = np.nan
    results = [sg.recover(sg.laplacian(uneven(isolated=1), kind), y, noise=0) for kind in KINDS]
    assert abs(results[0].signal[-1] - 280).max() < 1
    for result in results[1:]:
        assert_allclose(result.signal, results[0].signal)


@pytest.mark.parametrize("name", ["mesh", "signed-walk", "magnetic", "matrix"])
def test_other_operators(size, name):
    case = CASES[name]("numpy")
    if name in ("mesh", "signed-walk"):
        x = np.linalg.solve(case.S + 0.1 * np.eye(40), noise(40, 12))
        y = x + x.std() / 2 * noise(40, 12, seed=2)
        assert rms(sg.recover(case.L, hidden(y, 0.02), noise=x.std() / 2).signal - x) < rms(y - x)
    else:
        with pytest.raises(ValueError, match=r"complex|negative eigenvalue"):
            sg.recover(case.L, noise(40), noise=0)


def test_the_result_prints_and_pickles():
    result = pickle.loads(pickle.dumps(sg.recover(L, hidden(series(3)), noise=0)))
    assert result.method in str(result)
    assert f"{result.error_estimate:.3g}" in str(result)
    assert sg.recover(L, series(3), noise=0).error_estimate == 0


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.full(30, np.nan), {}, "no known value"),
        (np.ones((30, 0)), {}, "no known value"),
        (np.ones((5, 30)), {}, "Transpose"),
        (np.ones(30), {"noise": -1}, "noise must be at least 0"),
        (np.ones(30), {"time": np.arange(3)}, "time must be True or False"),
        (np.ones(30) * 1j, {}, "complex"),
    ],
)
def test_mistakes(y, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sg.recover(L, y, **options)


def test_the_estimate_weighs_an_unobserved_node_by_all_of_its_values():
    """The gaps of a slow series are easy, so nearly all of the error is at the unobserved nodes."""
    x = gaussian_filter1d(series(200), 5.0, axis=1)
    y = hidden(x, 0.1)
    y[::6] = np.nan
    result = sg.recover(L, y, noise=0, time=True)
    assert_honest(result, rms((result.signal - x)[np.isnan(y)]))
