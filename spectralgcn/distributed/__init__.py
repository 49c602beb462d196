"""Filters on a graph that is split by rows over the workers of a Dask cluster."""

from spectralgcn._base.errors import needs_extra
from spectralgcn._stored import publish as _publish

with needs_extra("dask"):
    from spectralgcn.distributed._partition import partition

__all__ = ["partition"]

_publish(__name__)
