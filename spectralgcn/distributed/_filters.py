"""The polynomial filters, with their own recurrences, on a partitioned operator."""

from collections.abc import Callable
from typing import Any, NoReturn, Self

from spectralgcn._base.checks import check_choice
from spectralgcn._core.filters.gcn import GcnFilter
from spectralgcn._core.filters.series import PolynomialFilter, polynomial_filter
from spectralgcn._core.graph.partitioned import Partitioned, cannot_run
from spectralgcn.distributed._operator import PartitionedOperator, Result
from spectralgcn.distributed._signals import map_parts


def check_backend(backend: str) -> None:
    check_choice("backend", backend, ["numpy", "cupy", "auto"])
    if backend == "cupy":
        raise ValueError(
            'backend="cupy" cannot run on a partitioned graph, whose parts run on the CPU. Use '
            'backend="numpy".'
        )


class PartitionedFilter(Partitioned, PolynomialFilter):
    """A Chebyshev filter on a partitioned graph. It takes and returns Dask arrays."""

    _operator: Any

    def _map(self, function: Callable[[Any], Any], signal: Any, **options: Any) -> Any:
        def lazily(block: Any) -> Any:
            result = function(block)
            return result.lazy() if isinstance(result, Result) else result

        options |= {"makes_complex": self._is_complex, "overflow_hint": self._overflow_hint}
        return map_parts(lazily, signal, self._operator.layout.chunks, **options)

    def to(self, backend: str) -> Self:
        check_backend(backend)
        return self

    def _action(self) -> NoReturn:
        raise cannot_run("This function")

    def __repr__(self) -> str:
        n_parts = len(self._operator.layout.chunks)
        return f"{super().__repr__()[:-1]}, {n_parts:,} part{'s' * (n_parts != 1)})"


class PartitionedGcnFilter(PartitionedFilter, GcnFilter):
    """The GCN rule on a partitioned graph."""

    _is_directed = False


polynomial_filter.register(PartitionedOperator, PartitionedFilter)
