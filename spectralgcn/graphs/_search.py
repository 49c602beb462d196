"""Exact neighbours by straight-line distance: by a k-d tree, or where that is slow by all pairs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spectralgcn._base.arrays import Floats, Rows
from spectralgcn._base.threads import for_each
from spectralgcn._core.graph.adjacency import check_size
from spectralgcn.graphs import _all_pairs

_FEW_DIMENSIONS = 6
_SMALL_JOB = 10**7
"""Up to these dimensions, or this n²·d, the tree is always fast enough."""
_SAMPLES = 16
_TREE_SHARE = 1 / 3
"""The tree wins if at most this share, over d, of the points lies within twice the reach."""
_CHUNK = 2**17
"""Neighbours × dimensions in one call of the tree, so that Ctrl-C takes effect quickly."""


def nearest_others(points: Floats, k: int) -> NDArray[np.int32]:
    """The (n, k) nearest others of each point."""
    surplus = _surplus_copies(points, k + 1)
    candidates = np.delete(np.arange(len(points), dtype=np.int32), surplus)
    if _tree_finds_nearest_faster(points, k):
        # In the tree's own order, points that are close in space are close in memory too.
        candidates = candidates[_tree(points[candidates]).indices]
        found = _nearest_by_tree(points, np.r_[candidates, surplus], points[candidates], k + 1)
    else:
        found = _all_pairs.nearest(points, points[candidates] if len(surplus) else points, k + 1)
    found = candidates[found]
    itself = found == np.arange(len(points))[:, None]
    itself[:, -1] |= ~itself.any(axis=1)  # Its copies can push a point out of its own list.
    return found[~itself].reshape(-1, k)


def pairs_within(points: Floats, r: float) -> tuple[NDArray[Any], NDArray[Any]]:
    """The ends i < j of each pair that is at most r apart."""
    n = len(points)
    if not _is_small_job(points):
        distances = _sample_distances(points)
        if (distances <= 2 * r).mean() > _TREE_SHARE / points.shape[1]:
            # Refuse at once what the sample shows to be far too large.
            check_size(n, n * int(np.median((distances <= r).sum(axis=1)) - 1) // 2)
            return _all_pairs.within(points, r)
    tree = _tree(points)
    check_size(n, int(tree.count_neighbors(tree, r)) - n)
    sources, targets = tree.query_pairs(r, output_type="ndarray").T
    return sources, targets


def _is_small_job(points: Floats) -> bool:
    return points.shape[1] <= _FEW_DIMENSIONS or len(points) * points.size <= _SMALL_JOB


def _tree_finds_nearest_faster(points: Floats, k: int) -> bool:
    """What counts is how many dimensions the points fill, and not how many they are given in."""
    if _is_small_job(points):
        return True
    distances = _sample_distances(points)
    reach = np.partition(distances, k, axis=1)[:, k, None]
    return bool((distances < 2 * reach).mean() <= _TREE_SHARE / points.shape[1])


def _sample_distances(points: Floats) -> Floats:
    from scipy.spatial.distance import cdist  # Slow to import.

    sample = points[np.random.default_rng(0).integers(len(points), size=_SAMPLES)]
    return np.concatenate([cdist(point[None], points) for point in sample])


def _nearest_by_tree(
    points: Floats, order: NDArray[Any], candidates: Floats, count: int
) -> NDArray[np.int32]:
    tree = _tree(candidates)
    found = np.empty((len(points), count), dtype=np.int32)

    def search(chunk: Rows) -> None:
        found[chunk] = tree.query(points[chunk], count)[1]

    for_each(search, np.array_split(order, min(len(order), 1 + points.size * count // _CHUNK)))
    return found


def _surplus_copies(points: Floats, keep: int) -> Rows:
    """The copies of any point beyond the first `keep`, which would make the search quadratic."""
    first = np.sort(points[:, 0])
    if not (first[keep:] == first[:-keep]).any():
        return np.empty(0, dtype=np.intp)
    # As bytes a row compares in one step, however many dimensions it has. Adding 0 turns −0 to 0.
    rows = (points + 0.0).view(f"V{points.itemsize * points.shape[1]}").ravel()
    order = np.argsort(rows, kind="stable")
    return order[keep:][rows[order[keep:]] == rows[order[:-keep]]]


def _tree(points: Floats) -> Any:
    from scipy.spatial import KDTree  # Slow to import.

    return KDTree(points, balanced_tree=False)
