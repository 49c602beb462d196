import io

import numpy as np
import pytest
from matplotlib.figure import Figure

import spectralgcn as sg
from spectralgcn import compare, fourier_basis
from spectralgcn.kernels import Bank, Heat, LowPass
from spectralgcn.plotting import plot_comparison, plot_response, plot_spectrum

N = 20
L = sg.laplacian(sg.graphs.path(N))
EIGENVALUES = 2 - 2 * np.cos(np.pi * np.arange(N) / N)
THIRD_MODE = np.cos(3 * np.pi * (np.arange(N) + 0.5) / N) * np.sqrt(2 / N)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_a_cosine_is_one_stem():
    ax = Figure().add_subplot()
    assert plot_spectrum(fourier_basis(L), np.c_[3 * THIRD_MODE, 4 * THIRD_MODE], ax=ax) is ax
    np.testing.assert_allclose(ax.lines[0].get_xdata(), EIGENVALUES, atol=1e-12)
    np.testing.assert_allclose(ax.lines[0].get_ydata(), 5 * np.eye(N)[3], atol=1e-12)
    assert ax.get_ylim()[0] == pytest.approx(5e-6)


def test_without_a_basis_the_energy_lies_in_the_right_band():
    energies, edges, _ = plot_spectrum(L, THIRD_MODE).patches[0].get_data()
    assert energies.sum() == pytest.approx(1)
    assert edges[energies.argmax()] < EIGENVALUES[3] < edges[energies.argmax() + 1]


@pytest.mark.parametrize("source", [L, fourier_basis(L), sg.laplacian(np.eye(N))])
def test_without_a_signal_every_eigenvalue_is_counted(source):
    assert plot_spectrum(source).patches[0].get_data().values.sum() == pytest.approx(N)


def test_overlaid_spectra_keep_their_labels_as_text():
    ax = plot_spectrum(L, THIRD_MODE, label="_first")
    plot_spectrum(L, np.zeros(N), ax=ax, label=r"$\second$").figure.savefig(io.BytesIO())
    assert legend(ax) == ["_first", r"$\second$"]


def test_a_kernel_beside_its_approximation_and_the_eigenvalues():
    f = sg.chebyshev_filter(L, Heat(1.0), degree=2)
    ax = plot_response(Heat(1.0), f, eigenvalues=L)
    (lam, gains), (_, fitted) = (line.get_data() for line in ax.lines)
    assert (lam[0], lam[-1]) == (0, L.spectral_bound)
    np.testing.assert_allclose(gains, np.exp(-lam))
    np.testing.assert_allclose(fitted, f.response(lam))
    assert legend(ax) == ["Heat(t=1.0)", "degree 2", "eigenvalues"]


def test_a_bank_has_a_line_a_member():
    bank = Bank([LowPass(1.0), lambda lam: np.exp(1j * lam)])
    ax = plot_response(bank, {"$mine^$": sg.chebyshev_filter(L, bank, degree=5)})
    ax.figure.savefig(io.BytesIO())
    assert len(ax.lines) == 4
    np.testing.assert_allclose(ax.lines[1].get_ydata(), 1)
    assert legend(ax) == ["bank of 2", "$mine^$"]


def test_the_curves_stay_in_a_legend_that_the_caller_draws_again():
    ax = plot_response(Heat(1.0), {"$mine^$": sg.chebyshev_filter(L, Heat(1.0), degree=2)})
    ax.axhline(0.5, label="half")
    ax.legend()
    ax.figure.savefig(io.BytesIO())
    assert legend(ax) == ["Heat(t=1.0)", r"\$mine^\$", "half"]


def test_a_filter_is_drawn_by_its_response():
    lam, gains = plot_response(sg.gcn_filter(L.graph, hops=2)).lines[0].get_data()
    np.testing.assert_allclose(gains, (1 - lam) ** 2)


@pytest.mark.parametrize(
    ("make", "name"),
    [(sg.rational_filter, "rational, 1 solve"), (sg.exact_filter, "20 eigenpairs")],
)
def test_a_filter_that_works_very_near_zero_stays_visible(make, name):
    ax = plot_response(make(L, sg.kernels.Tikhonov(1e8)))
    lam, gains = ax.lines[0].get_data()
    np.testing.assert_allclose(gains, 1 / (1 + 1e8 * lam), atol=1e-8)
    assert abs(np.diff(gains)).max() < 0.05
    assert (ax.get_xscale(), legend(ax)) == ("symlog", [name])


@pytest.mark.parametrize(
    ("make", "start"), [(sg.rational_filter, 50), (sg.chebyshev_filter, 50), (sg.exact_filter, 0)]
)
def test_a_series_is_not_drawn_below_its_interval(make, start):
    shifted = sg.Laplacian.from_matrix(L.matrix + 50 * np.eye(N))
    lam, gains = plot_response(make(shifted, lambda lam: np.exp(-lam / 50))).lines[0].get_data()
    assert lam[0] == pytest.approx(start, abs=0.1)
    np.testing.assert_allclose(gains, np.exp(-lam / 50), atol=1e-8)


def test_a_joint_filter_is_drawn_at_a_few_frequencies_in_time():
    f = sg.joint_filter(L, lambda lam, omega: np.exp(-lam - omega - 1j * lam), 100)
    ax = plot_response(f)
    assert legend(ax) == [f"frequency {k} in time" for k in (0, 33, 66, 99)]
    lam, gains = ax.lines[1].get_data()
    np.testing.assert_allclose(gains, np.exp(-lam - 0.33 * np.pi), atol=1e-8)
    ax = plot_response(Heat(1.0), f)
    assert (len(ax.lines), legend(ax)[1], ax.get_ylabel()) == (5, "joint filter", "|gain|")


def test_a_density_sets_the_axis():
    assert plot_response(Heat(1.0), eigenvalues=sg.spectral_density(L)).get_xlim() == L.interval


def test_a_narrow_kernel_on_a_long_interval_stays_visible():
    ax = plot_response(sg.kernels.Gaussian(1.0, 0.01), lambda_max=18_255)
    assert ax.lines[0].get_ydata().max() == 1
    assert ax.get_xscale() == "symlog"
    assert plot_response(Heat(1.0)).get_xscale() == "linear"


def test_a_comparison_draws_its_own_numbers():
    result = compare(sg.laplacian(L.graph, "symmetric"), Heat(2.0), degrees=[2, 6])
    given = Figure().subplots(1, 3)
    responses, by_degree, by_time = axes = result.plot(ax=given)
    assert list(axes) == list(given)
    series = [row for row in result.rows if row.method == "chebyshev"]
    estimates, errors, *_ = (line.get_xydata().tolist() for line in by_degree.lines)
    assert estimates == [[row.degree, row.estimate] for row in series]
    assert errors == [[row.degree, row.error] for row in series]
    timed = [[row.setup_seconds + row.apply_seconds, row.error] for row in series]
    assert timed in [line.get_xydata().tolist() for line in by_time.lines]
    (rational,) = (row for row in result.rows if row.method == "rational")
    assert rational.label not in legend(by_degree)
    lam, gcn = responses.lines[-1].get_data()
    np.testing.assert_allclose(gcn, result.rows[-1].weights[0] * (1 - lam), atol=1e-14)
    assert legend(by_time) == [
        "exact",
        "partial basis",
        "Chebyshev",
        rational.label,
        "first order",
        "GCN rule",
    ]


@pytest.mark.parametrize(
    ("kernel", "options", "ylabel"),
    [
        (LowPass(1.0), {"exact": False, "degrees": [0, 9]}, "no error was measured"),
        (Bank([Heat(1.0), Heat(2.0)]), {"degrees": []}, "relative error"),
    ],
)
def test_unusual_comparisons_are_drawn(kernel, options, ylabel):
    axes = compare(L, kernel, **options).plot()
    axes[0].figure.set_layout_engine("none")  # It takes most of the time.
    axes[0].figure.savefig(io.BytesIO(), dpi=20)
    assert ylabel in axes[2].get_ylabel()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: plot_spectrum(L.graph), TypeError, "spectralgcn.laplacian"),
        (lambda: plot_response(Heat(1.0), Heat(2.0)), TypeError, "must be filters"),
        (lambda: plot_response(Heat(1.0), eigenvalues=[1]), TypeError, "eigenvalues must be"),
        (lambda: plot_response(Heat(1.0), lambda_max=0), ValueError, "lambda_max"),
        (lambda: plot_comparison(L), TypeError, "what compare returns"),
        (lambda: compare(L, Heat(1.0)).plot(ax=Figure().add_subplot()), ValueError, "three axes"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
