import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose

import spectralgcn as sg
from spectralgcn.kernels import Bank, Heat, Tikhonov

LAM = np.linspace(0, 2, 5)


def test_a_bank_adds_a_last_axis_even_with_one_member():
    assert Bank([Heat(1)])(LAM).shape == (5, 1)
    assert Bank([Heat(1), np.cos])(0.5).shape == (2,)
    assert Bank([Heat(1), np.cos])(np.ones((3, 4))).shape == (3, 4, 2)


def test_nested_banks_are_flattened():
    bank = Bank([Heat(1), Bank([Heat(2), Heat(3)]), Bank([Heat(1), Heat(2)]) * Heat(3)])
    expected = np.exp(-np.outer(LAM, [1, 2, 3, 4, 5]))
    assert len(bank) == 5
    assert bank[2] == Heat(3)
    assert_allclose(bank(LAM), expected)
    assert_allclose(np.transpose([member(LAM) for member in bank]), expected)
    assert_allclose((2 * bank)[::-2](LAM), 2 * expected[:, ::-2])


def test_arithmetic_acts_member_by_member():
    bank = Bank([Heat(1), Tikhonov(1)])
    assert_allclose((np.float64(1) - bank * bank)(LAM), 1 - bank(LAM) ** 2)
    with pytest.raises(ValueError, match="2 and 1 members"):
        bank + Bank([Heat(1)])


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "pow"])
def test_each_operator_keeps_the_order_of_its_operands(name):
    apply, gains = getattr(operator, name), np.exp(-LAM)
    assert_allclose(apply(-Heat(1), 3)(LAM), apply(-gains, 3))
    assert_allclose(apply(3, Heat(1))(LAM), apply(3, gains))


def test_a_bank_takes_the_loosest_default_tolerance():
    L = sg.laplacian([[0, 1], [1, 0]])
    assert 1e-3 < sg.chebyshev_filter(L, Bank([Heat(1), sg.banks.held(2)])).error_estimate <= 1e-2


def test_bad_arguments():
    with pytest.raises(ValueError, match="empty"):
        Bank([])
    with pytest.raises(TypeError, match="Put it in a list"):
        Bank(Heat(1))
    with pytest.raises(IndexError):
        Bank([Heat(1)])[1]
