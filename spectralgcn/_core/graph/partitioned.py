"""How the library recognizes what `spectralgcn.distributed` makes, without importing Dask."""

from abc import ABC, abstractmethod
from typing import Any, NoReturn

WHAT_RUNS = (
    "What runs on one is laplacian(graph), L @ x, chebyshev_filter(L, kernel), gcn_filter(graph), "
    "and these filters and their adjoints on Dask arrays. For anything else, load the edges into "
    "memory with Graph.from_edges."
)


class Partitioned:
    """A graph that is split over Dask workers, or its Laplacian, or one of its filters."""

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise cannot_run("This function")


class GraphInParts(Partitioned, ABC):
    """What `laplacian` and `gcn_filter` ask of such a graph, once they have checked the rest."""

    @abstractmethod
    def laplacian(self, kind: str, backend: str) -> Any: ...

    @abstractmethod
    def gcn_filter(self, hops: int, self_loops: float, normalization: str, backend: str) -> Any: ...


def cannot_run(what: str) -> TypeError:
    return TypeError(f"{what} cannot run on a partitioned graph. {WHAT_RUNS}")


def refuse_partitioned(value: Any) -> None:
    if isinstance(value, Partitioned):
        raise cannot_run("This function")
