import numpy as np
import pytest

pytest.importorskip("torch")

import scipy.linalg
import torch
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.autograd.functional import hessian, jacobian

import spectralgcn as sg
from spectralgcn.torch import apply_filter
from tests.torch.graphs import (
    IGNORE_JIT_NOTICE,
    N,
    assert_close,
    dense_laplacian,
    random,
    weights,
)

pytestmark = pytest.mark.filterwarnings(IGNORE_JIT_NOTICE)

BANK = sg.kernels.Bank([sg.kernels.Heat(0.3), sg.kernels.Polynomial([0, 1])])
FILTERS = {
    "chebyshev": lambda L: sg.chebyshev_filter(L, sg.kernels.Heat(0.5), degree=4),
    "bank": lambda L: sg.chebyshev_filter(L, BANK, degree=3),
    "complex": lambda L: sg.chebyshev_filter(L, lambda lam: np.exp(-1j * lam), degree=3),
    "exact": lambda L: sg.exact_filter(L, sg.kernels.Heat(0.5)),
    "exact-bank": lambda L: sg.exact_filter(L, BANK),
    "rational": lambda L: sg.rational_filter(L, sg.kernels.Tikhonov(2.0), tol=1e-10),
    "gcn": lambda L: sg.gcn_filter(L.graph, hops=3, normalization="row", backend=L.backend),
}


def make(name="chebyshev", kind="random_walk", backend="numpy"):
    return FILTERS[name](sg.laplacian(weights(), kind, backend=backend))


def test_heat_and_its_gradient_are_the_matrix_exponential_and_its_transpose(backend):
    L = sg.laplacian(weights(), "random_walk", backend=backend)
    heat = torch.tensor(scipy.linalg.expm(-dense_laplacian(weights(), "random_walk")))
    x, cotangent = random(N, 2).requires_grad_(), random(N, 2, seed=2)
    y = apply_filter(sg.chebyshev_filter(L, sg.kernels.Heat(1.0), tol=1e-13), x)
    y.backward(cotangent)
    assert_close(y, heat @ x)
    assert_close(x.grad, heat.T @ cotangent)


@pytest.mark.parametrize("name", FILTERS)
def test_values_are_those_for_arrays(name):
    f = make(name)
    for x in (random(N), random(N, 2, 3), random(N, 0)):
        y = apply_filter(f, x)
        assert_close(y, torch.tensor(f(x.numpy()), dtype=y.dtype))
        assert_close(apply_filter(f, y, adjoint=True), torch.tensor(f.adjoint(y.numpy())))


def test_a_bank_is_the_same_on_every_backend(backend):
    f, x = make("bank", backend=backend), random(N, 2, 3)
    y = apply_filter(f, x)
    assert_close(y, apply_filter(make("bank"), x))
    assert_close(apply_filter(f, y, adjoint=True), apply_filter(make("bank"), y, adjoint=True))


@pytest.mark.parametrize("channels", [(), (2,)])
def test_a_joint_filter_and_its_gradient(channels):
    """λ·exp(−iω) multiplies by L and delays by one step, so its adjoint advances by one."""
    L = sg.laplacian(weights(), "random_walk")
    f = sg.joint_filter(L, lambda lam, w: lam * np.exp(-1j * w), 5, boundary="periodic")
    matrix = torch.tensor(dense_laplacian(weights(), "random_walk"))
    x, cotangent = random(N, 5, *channels).requires_grad_(), random(N, 5, *channels, seed=2)
    y = apply_filter(f, x)
    y.backward(cotangent)
    assert_close(y, torch.tensordot(matrix, x.roll(1, dims=1), 1))
    assert_close(x.grad, torch.tensordot(matrix.T, cotangent.roll(-1, dims=1), 1))
    assert_close(apply_filter(f, cotangent, adjoint=True), x.grad)
    with pytest.raises(ValueError, match=r"shape \(7, 5\), a column for each instant"):
        apply_filter(f, x[:, :4])


# Only on the random walk does a real filter differ from its adjoint, so every filter gets it.
@pytest.mark.parametrize(
    ("name", "kind", "dtype"),
    [
        *[(name, "random_walk", torch.float64) for name in FILTERS],
        ("complex", "random_walk", torch.complex128),
        ("bank", "symmetric", torch.complex128),
        ("exact", "combinatorial", torch.complex128),
    ],
)
def test_first_and_second_derivatives(name, kind, dtype):
    f, x = make(name, kind), random(N, dtype=dtype).requires_grad_()
    assert gradcheck(lambda x: apply_filter(f, x), x, check_forward_ad=True, fast_mode=True)
    assert gradgradcheck(lambda x: apply_filter(f, x) ** 2, x, fast_mode=True)


def test_the_adjoint_of_a_bank_has_gradients():
    f, y = make("bank"), random(N, 2, 2).requires_grad_()
    assert gradcheck(lambda y: apply_filter(f, y, adjoint=True), y)


def test_function_transforms_give_the_matrix_and_its_hessian():
    f, x = make("bank"), random(N)
    matrix = torch.tensor(f(np.eye(N))).mT
    assert_close(torch.func.jacrev(lambda x: apply_filter(f, x))(x), matrix)
    assert_close(torch.func.jacfwd(lambda x: apply_filter(f, x))(x), matrix)
    found = torch.func.hessian(lambda x: apply_filter(f, x).square().sum() / 2)(x)
    assert_close(found, matrix.flatten(0, 1).T @ matrix.flatten(0, 1))


def test_vectorized_derivatives_give_the_matrix_and_its_hessian():
    f, x = make("bank"), random(N)
    matrix = torch.tensor(f(np.eye(N))).mT
    for strategy in ("reverse-mode", "forward-mode"):
        found = jacobian(lambda x: apply_filter(f, x), x, vectorize=True, strategy=strategy)
        assert_close(found, matrix)
        options = {"vectorize": True, "outer_jacobian_strategy": strategy}
        found = hessian(lambda x: apply_filter(f, x).square().sum() / 2, x, **options)
        assert_close(found, matrix.flatten(0, 1).T @ matrix.flatten(0, 1))


@torch.no_grad()
def test_forward_mode_and_vmap_need_no_grad_mode():
    f, x, tangent = make(), random(N, 3), random(N, 3, seed=2)
    with forward_ad.dual_level():
        y = apply_filter(f, forward_ad.make_dual(x, tangent))
        assert_close(forward_ad.unpack_dual(y).tangent, apply_filter(f, tangent))
    assert_close(torch.vmap(lambda x: apply_filter(f, x), 1, 1)(x), apply_filter(f, x))


@pytest.mark.parametrize("transposed", [False, True])
def test_neither_the_signal_nor_the_result_is_copied(transposed, monkeypatch):
    f, seen = make(), []
    original = f._apply

    def spy(block):
        seen.extend([block, original(block)])
        return seen[-1]

    monkeypatch.setattr(f, "_apply", spy)
    x = random(4, N).T if transposed else random(N, 4)
    y = apply_filter(f, x.requires_grad_())
    assert [array.ctypes.data for array in seen] == [x.data_ptr(), y.data_ptr()]


def test_the_result_of_an_identity_is_new_and_may_be_changed_in_place():
    x = random(N).requires_grad_()
    apply_filter(sg.gcn_filter(weights(), hops=0), x).relu_().sum().backward()
    assert_close(x, random(N))
    assert_close(x.grad, (x > 0).double())


def test_lazy_and_sparse_tensors_are_read_by_value():
    f, z = make(), random(N, 2, dtype=torch.complex128)
    expected = apply_filter(f, z)
    assert_close(apply_filter(f, z.conj()), expected.conj())
    assert_close(apply_filter(f, z.conj().imag), -expected.imag)
    assert_close(apply_filter(f, z[:, :1].expand(N, 2)), expected[:, :1].expand(N, 2))
    assert_close(apply_filter(f, z.to_sparse()), expected)


@pytest.mark.parametrize(
    ("given", "real", "complex_"),
    [
        (torch.float32, torch.float32, torch.complex64),
        (torch.float16, torch.float16, torch.complex64),
        (torch.bfloat16, torch.bfloat16, torch.complex64),
        (torch.complex64, torch.complex64, torch.complex64),
        (torch.int32, torch.float64, torch.complex128),
        (torch.bool, torch.float64, torch.complex128),
    ],
)
def test_the_dtype_follows_the_signal(given, real, complex_):
    x = torch.ones(N, dtype=given)
    assert_close(apply_filter(make("gcn"), x), torch.ones(N, dtype=real), 1e-6)
    assert apply_filter(make("complex"), x).dtype == complex_


def test_an_overflow_spreads_silently_as_a_gradient_scaler_needs(backend):
    x = random(N, 2).requires_grad_()
    apply_filter(make(backend=backend), x).backward(torch.tensor([[np.nan, np.inf]] * N))
    assert not x.grad.isfinite().any()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: apply_filter(sg.kernels.Heat(1), random(N)), TypeError, "must be a Filter"),
        (lambda: apply_filter(make(), np.ones(N)), TypeError, "torch.as_tensor"),
        (lambda: apply_filter(make(), random(2, N)), ValueError, "Transpose it"),
        (lambda: apply_filter(make(), random()), ValueError, r"shape \(7,\)"),
        (lambda: apply_filter(make(), random(N).to("meta")), ValueError, "'meta'"),
        (lambda: apply_filter(make("bank"), random(N), adjoint=True), ValueError, "last axis of 2"),
        (lambda: make()(random(N).requires_grad_()), TypeError, r"torch\.apply_filter"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
