"""Quotients of kernels, and the poles that no approximation can follow."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import spectralgcn as sg
from spectralgcn._numerics.interval import Interval
from spectralgcn._numerics.series import evaluate, fit_to_tolerance
from spectralgcn.kernels import Bank, Gaussian, Heat, LowPass, PageRank, Polynomial, Tikhonov
from spectralgcn.kernels._kernel import target_of

LAM = np.linspace(0, 2, 5)


def test_kernels_numbers_and_banks_divide():
    heat, bank = Heat(1), Bank([Heat(2), Heat(3)])
    assert_allclose((heat / 2)(LAM), np.exp(-LAM) / 2)
    assert_allclose((np.float64(2) / heat)(LAM), 2 * np.exp(LAM))
    assert_allclose((heat / Tikhonov(1))(LAM), np.exp(-LAM) * (1 + LAM))
    assert_allclose((bank / heat)[1](LAM), np.exp(-2 * LAM))
    assert_allclose((heat / bank)[1](LAM), np.exp(2 * LAM))
    assert_allclose((bank / bank)(LAM), 1)
    assert repr(heat / 2) == "(Heat(t=1.0) / 2)"


@pytest.mark.parametrize("zero", [0, 0.0, 0j, np.float32(0)])
def test_division_by_the_number_zero(zero):
    with pytest.raises(ZeroDivisionError, match=r"Heat.* is divided by 0"):
        Heat(1) / zero


@pytest.mark.parametrize(
    ("kernel", "pole"),
    [
        (Tikhonov(3), "-0.333333"),
        (PageRank(0.2), "-0.25"),
        (Bank([Heat(1), 2 * Tikhonov(1) + Heat(1)]), "-1"),
        ((Bank([Heat(1), Heat(2)]) * Tikhonov(4))[1], "-0.25"),
        (sg.banks.complement(Tikhonov(4), 2), "-0.25"),
        (1 / (Heat(1) - 0.5), "0.693147"),
        (Heat(1) / Bank([Heat(1), np.cos]), "1.5708"),
        (1 / LowPass(-2), "-1"),
        (Polynomial([-0.3, 1]) ** -2, "0.3"),
        (1 / Polynomial([0.49, -1.4, 1]), "0.7"),
        (1 / Polynomial([-0.7j, 1j]), "0.7"),
        (1 / (1 - 2 * Gaussian(0.7, 1e-6)), "0.699999"),
    ],
)
def test_a_pole_in_the_interval_is_refused(kernel, pole):
    with pytest.raises(ValueError, match=rf"divides by zero at λ = {pole}, .*\[-1, 2\]"):
        target_of(kernel, Interval(-1.0, 2.0))


@given(st.floats(0.001, 1.999), st.sampled_from([1e-12, 1, 1e12]), st.sampled_from([1, 2, 3]))
def test_a_zero_of_any_order_is_found_in_any_unit(root, unit, order):
    kernel = 1 / Polynomial([-root * unit, 1]) ** order
    with pytest.raises(ValueError, match="divides by zero"):
        target_of(kernel, Interval(0.0, 2 * unit))


@pytest.mark.parametrize(
    "kernel",
    [
        1 / Heat(100),
        1 / Polynomial([1e-12, 1]),
        1 / (2 * LowPass(1) - 1),
        1 / (LowPass(1) + 1e-9),
        1 / Polynomial([-1 + 1e-3j, 1]),
        Heat(0) / (lambda lam: 1.001 + np.cos(50 * lam)),
    ],
)
def test_a_small_divisor_or_one_that_jumps_over_zero_is_no_pole(kernel):
    assert_allclose(target_of(kernel, Interval(0.0, 2.0)).function(LAM)[:, 0], kernel(LAM))


def test_a_pole_below_the_interval_does_no_harm():
    series = fit_to_tolerance(target_of(Tikhonov(0.5), Interval(-1.0, 1.0)), 1e-10)
    assert_allclose(evaluate(series.coefficients, 2, LAM)[:, 0], 1 / (1 + (LAM - 1) / 2))
