"""What every kernel shares: evaluation, declared features and pointwise arithmetic."""

import math
import operator
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from numbers import Number
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spectralgcn._base.arrays import Floats, Sampler
from spectralgcn._base.checks import check_real
from spectralgcn._numerics.interval import Interval
from spectralgcn._numerics.series import Target
from spectralgcn.kernels._zeros import find_zero

KernelLike: TypeAlias = Callable[[Any], Any]

_OPERATIONS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": operator.pow,
}


class Kernel(ABC):
    """The type of the built-in kernels. For one of your own, write a plain function of λ.

    Examples
    --------
    >>> band = sg.kernels.Heat(1.0) * (lambda lam: lam)
    >>> isinstance(band, sg.kernels.Kernel)
    True
    """

    __array_ufunc__ = None  # So that a NumPy scalar on the left defers to our operators.

    def __call__(self, lam: ArrayLike) -> NDArray[Any]:
        """The gain h(λ).

        Parameters
        ----------
        lam
            A value of λ, or an array of them.

        Returns
        -------
        array
            In the shape of `lam`. A bank adds a last axis.

        Examples
        --------
        >>> sg.kernels.Tikhonov(1.0)([0.0, 3.0])
        array([1.  , 0.25])
        """
        points = np.asarray(lam, dtype=np.float64)
        values = self._evaluate(points.ravel())
        return values.reshape(points.shape + values.shape[1:])[()]

    @abstractmethod
    def _evaluate(self, lam: Floats) -> NDArray[Any]:
        """h at a vector of points: a vector, or for a bank a column for each member."""

    def _at(self, lam: Floats) -> Sampler:
        """h at these points, for any range of members. A bank computes only those asked for."""
        values = self._evaluate(lam).reshape(len(lam), self._n_members or 1)
        return lambda members: values[:, members] if self._n_members else values

    @property
    def _parts(self) -> tuple["Kernel", ...]:
        """The kernels that this one is made of, whose declared features it inherits."""
        return ()

    @property
    def _breakpoints(self) -> tuple[float, ...]:
        """Where h jumps."""
        return _distinct(part._breakpoints for part in self._parts)

    @property
    def _landmarks(self) -> tuple[float, ...]:
        """Where h has a peak or a corner that sampling might miss."""
        return _distinct(part._landmarks for part in self._parts)

    @property
    def _default_tol(self) -> float:
        return max((part._default_tol for part in self._parts), default=1e-8)

    def _checked_tol(self, tol: float | None) -> float:
        return self._default_tol if tol is None else check_real("tol", tol, above=0, below=1)

    @property
    def _design_end(self) -> float:
        """The end of the interval that it was designed for, or 0 if there is none."""
        return max((part._design_end for part in self._parts), default=0.0)

    @property
    def _covered_up_to(self) -> float:
        """The λ above which a design in it was not meant to work. Without one it is infinite."""
        return min((part._covered_up_to for part in self._parts), default=math.inf)

    @property
    def _n_members(self) -> int | None:
        """The size of a bank, or None for a single kernel."""
        return None

    @property
    def _is_opaque(self) -> bool:
        """Whether it holds a caller's function, whose features are unknown."""
        return any(part._is_opaque for part in self._parts)

    def _pole_in(self, interval: Interval) -> float | None:
        """A λ in the interval where h, or a part of it, divides by zero."""
        return first_pole(self._parts, interval)

    def _check_poles(self, interval: Interval) -> None:
        with np.errstate(all="ignore"):
            pole = self._pole_in(interval)
        if pole is not None:
            raise ValueError(
                f"The kernel {self!r} divides by zero at λ = {pole:.6g}, inside the interval "
                f"{interval} that holds the eigenvalues, so no approximation can follow it. Choose "
                "parameters that move this pole out of the interval, or use exact_filter, which "
                "needs the kernel only at the eigenvalues."
            )

    def _sample(self, lam: Floats) -> NDArray[Any]:
        """Finite values at a vector of points, always with a column for each member."""
        with np.errstate(all="ignore"):
            return self._finite(lam, self._evaluate(lam).reshape(len(lam), self._n_members or 1))

    def _sampler(self, lam: Floats) -> Sampler:
        """As `_sample`, for one range of members at a time."""
        with np.errstate(all="ignore"):
            unchecked = self._at(lam)

        def sample(members: slice) -> NDArray[Any]:
            with np.errstate(all="ignore"):
                return self._finite(lam, unchecked(members))

        return sample

    def _finite(self, lam: Floats, values: NDArray[Any]) -> NDArray[Any]:
        if not np.isfinite(values).all():
            point, member = np.argwhere(~np.isfinite(values))[0]
            raise ValueError(
                f"The kernel {self!r} is {values[point, member]} at λ = {lam[point]:g}, but must "
                "be finite on the spectrum. Give it a value there, with np.where for example."
            )
        return values

    def _target(self, interval: Interval) -> Target:
        """This kernel as a function to approximate. A series measures λ from the lower end."""
        self._check_poles(interval)
        lower, count = interval.lower, self._n_members or 1
        marks = tuple(mark - lower for mark in self._landmarks + self._breakpoints)
        return Target(lambda offsets: self._sampler(lower + offsets), interval.width, marks, count)

    def _like(self, result: "Kernel") -> "Kernel":
        """The result of arithmetic with this kernel, which a Bank turns into a Bank."""
        return result

    def __add__(self, other: KernelLike | complex) -> "Kernel":
        return _combine(self, "+", other)

    def __radd__(self, other: KernelLike | complex) -> "Kernel":
        return _combine(other, "+", self)

    def __sub__(self, other: KernelLike | complex) -> "Kernel":
        return _combine(self, "-", other)

    def __rsub__(self, other: KernelLike | complex) -> "Kernel":
        return _combine(other, "-", self)

    def __mul__(self, other: KernelLike | complex) -> "Kernel":
        return _combine(self, "*", other)

    def __rmul__(self, other: KernelLike | complex) -> "Kernel":
        return _combine(other, "*", self)

    def __truediv__(self, other: KernelLike | complex) -> "Kernel":
        return _combine(self, "/", other)

    def __rtruediv__(self, other: KernelLike | complex) -> "Kernel":
        return _combine(other, "/", self)

    def __pow__(self, other: KernelLike | complex) -> "Kernel":
        return _combine(self, "**", other)

    def __rpow__(self, other: KernelLike | complex) -> "Kernel":
        return _combine(other, "**", self)

    def __neg__(self) -> "Kernel":
        return _combine(-1, "*", self)


def first_pole(kernels: Iterable[Kernel], interval: Interval) -> float | None:
    poles = (kernel._pole_in(interval) for kernel in kernels)
    return next((pole for pole in poles if pole is not None), None)


def _distinct(groups: Iterable[tuple[float, ...]]) -> tuple[float, ...]:
    """Each point once, since all the members of a design declare the same ones."""
    return tuple(dict.fromkeys(chain.from_iterable(groups)))


def as_kernel(kernel: KernelLike) -> Kernel:
    if isinstance(kernel, Kernel):
        return kernel
    if isinstance(kernel, type) and issubclass(kernel, Kernel):
        raise TypeError(f"kernel is the class {kernel.__name__}; call it with its parameters.")
    if not callable(kernel):
        raise TypeError(
            f"kernel must be a function of λ, such as kernels.Heat(1.0), got "
            f"{reprlib.repr(kernel)}. Several kernels go in a kernels.Bank."
        )
    return _Function(kernel)


@dataclass(frozen=True, repr=False)
class _Function(Kernel):
    function: KernelLike

    def _evaluate(self, lam: Floats) -> NDArray[Any]:
        try:
            values = np.asarray(self.function(lam.copy()))
        except (TypeError, ValueError):  # It may take only one number, as math.exp does.
            values = np.asarray(0)
        if values.ndim == 0:  # It gave no array, so call it for each λ in turn.
            values = np.array([self.function(point) for point in lam])
        if values.shape != lam.shape or values.dtype.kind not in "biufc":
            raise ValueError(
                f"The kernel {self!r} must give one number for each λ, but gave {values.dtype} of "
                f"shape {values.shape} for {lam.shape}. Several kernels go in a kernels.Bank."
            )
        return values.astype(np.complex128 if values.dtype.kind == "c" else np.float64)

    @property
    def _is_opaque(self) -> bool:
        return True

    def __repr__(self) -> str:
        return getattr(self.function, "__name__", None) or repr(self.function)


@dataclass(frozen=True, repr=False)
class _Constant(Kernel):
    value: complex

    def _evaluate(self, lam: Floats) -> NDArray[Any]:
        return np.zeros_like(lam) + self.value

    def __repr__(self) -> str:
        return f"{self.value:g}"


@dataclass(frozen=True, repr=False)
class _Combination(Kernel):
    left: Kernel
    sign: str
    right: Kernel

    def _evaluate(self, lam: Floats) -> NDArray[Any]:
        # With λ on the last axis, a single kernel broadcasts over a bank's members.
        return _OPERATIONS[self.sign](self.left._evaluate(lam).T, self.right._evaluate(lam).T).T

    def _at(self, lam: Floats) -> Sampler:
        left, right = self.left._at(lam), self.right._at(lam)
        return lambda members: _OPERATIONS[self.sign](left(members), right(members))

    def _pole_in(self, interval: Interval) -> float | None:
        pole, divisor = super()._pole_in(interval), self._divisor
        if pole is not None or divisor is None or isinstance(divisor, _Constant):
            return pole
        marks = divisor._landmarks + divisor._breakpoints
        return find_zero(divisor._at, divisor._n_members or 1, interval, marks)

    @property
    def _divisor(self) -> Kernel | None:
        if self.sign == "**" and isinstance(self.right, _Constant) and self.right.value.real < 0:
            return self.left
        return self.right if self.sign == "/" else None

    @property
    def _parts(self) -> tuple[Kernel, ...]:
        return self.left, self.right

    @property
    def _n_members(self) -> int | None:
        return self.left._n_members or self.right._n_members

    def __repr__(self) -> str:
        return f"({self.left!r} {self.sign} {self.right!r})"


def _combine(left: Any, sign: str, right: Any) -> Kernel:
    first, second = _operand(left), _operand(right)
    if first._n_members and second._n_members and first._n_members != second._n_members:
        raise ValueError(
            f"{sign} acts member by member, but the banks have {first._n_members} and "
            f"{second._n_members} members. To join them, use kernels.Bank([first, second])."
        )
    if sign == "/" and isinstance(second, _Constant) and second.value == 0:
        raise ZeroDivisionError(f"The kernel {first!r} is divided by 0. Divide by another number.")
    return (first if first._n_members else second)._like(_Combination(first, sign, second))


def _operand(value: Any) -> Kernel:
    if isinstance(value, Number):
        number: Any = value
        return _Constant(complex(number) if np.iscomplexobj(number) else float(number))
    return as_kernel(value)
