"""The Laplacian of a partitioned graph."""

from typing import Any, NoReturn, Self

from spectralgcn._core.graph.partitioned import Partitioned, cannot_run
from spectralgcn._core.laplacian import Laplacian
from spectralgcn.distributed._filters import check_backend
from spectralgcn.distributed._signals import map_parts
from spectralgcn.distributed._spectrum import PartitionedSpectrum


class PartitionedLaplacian(Partitioned, Laplacian):
    """``L @ x`` takes and returns a Dask array. Whatever needs the whole matrix is refused."""

    _spectrum: Any

    def __init__(self, graph: Any, kind: str) -> None:
        self._graph, self._kind, self._spectrum = graph, kind, PartitionedSpectrum(graph, kind)

    @property
    def matrix(self) -> NoReturn:
        raise cannot_run("L.matrix")

    @property
    def mass(self) -> NoReturn:
        raise cannot_run("L.mass")

    def as_linear_operator(self) -> NoReturn:
        raise cannot_run("as_linear_operator")

    def to(self, backend: str) -> Self:
        check_backend(backend)
        return self

    def __matmul__(self, x: Any) -> Any:
        operator = self._spectrum.operator
        return map_parts(operator.multiply, x, operator.layout.chunks)
