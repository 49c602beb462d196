"""A symmetric sparse matrix with its nodes in another order."""

from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numba import types
from scipy.sparse import csr_array

from spectralgcn._backends.cpu.native.jit import compile_loop, reads, writes
from spectralgcn._backends.cpu.native.lanes import item, prefetch
from spectralgcn._base.arrays import Floats, Integers
from spectralgcn._base.threads import for_row_ranges


class SparseRows(NamedTuple):
    """The arrays of a CSR matrix whose rows are not sorted."""

    indptr: Integers
    indices: Integers
    weights: Floats


def renumbered(links: csr_array | SparseRows, order: Integers) -> SparseRows:
    """Row i of the result is row order[i], and likewise for the columns."""
    source = (
        links
        if isinstance(links, SparseRows)
        else SparseRows(links.indptr, links.indices, links.data)
    )
    position = np.empty_like(order)
    position[order] = np.arange(len(order), dtype=np.int32)
    indptr = np.r_[0, np.diff(source.indptr)[order].cumsum()].astype(np.int32)
    target = SparseRows(indptr, np.empty(indptr[-1], np.int32), np.empty(indptr[-1]))
    copy = partial(_compile(), *source, *target, order, position)
    for_row_ranges(copy, len(order), len(target.indices))
    return target


@cache
def _compile() -> Any:
    def copy_rows(
        indptr: Any,
        indices: Any,
        weights: Any,
        new_indptr: Any,
        new_indices: Any,
        new_weights: Any,
        order: Any,
        position: Any,
        first: int,
        last: int,
    ) -> None:
        for row in range(first, last):
            prefetch(indptr, order[min(row + 16, last - 1)])
            upcoming = indptr[order[min(row + 8, last - 1)]]
            prefetch(indices, upcoming)
            prefetch(weights, upcoming)
            offset = np.int64(indptr[order[row]]) - new_indptr[row]
            for entry in range(new_indptr[row], new_indptr[row + 1]):
                new_indices[np.uint32(entry)] = item(position, item(indices, entry + offset))
                new_weights[np.uint32(entry)] = item(weights, entry + offset)

    integers = reads(np.int32)
    source = [integers, integers, reads(np.float64)]
    target = [integers, writes(np.int32), writes(np.float64)]
    return compile_loop(copy_rows, [*source, *target, integers, integers, types.int64, types.int64])
