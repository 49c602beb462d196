"""What depends on the workers: how many parts to make, and where to build them."""

import math
import sys
from typing import Any

from spectralgcn._base.threads import thread_count

MAX_PARTS = 4096
MAX_PART_SIZE = 2**29
"""Entries and rows in one part. Twice as many, for the graph that touches it, still fit 32 bits."""

_ENTRIES_PER_PAIR = 2**22
"""Each pair of parts may cost a task per degree. With so many entries for each, that is cheap."""
_BYTES_PER_ENTRY = 400
"""Of the memory limit of a worker's thread, so that building a part takes a fraction of it."""

Workers = dict[str, dict[str, Any]]


def current_workers() -> Workers:
    """What the current client knows about each worker, by its address."""
    try:
        client = sys.modules["distributed"].default_client()
    except (KeyError, ValueError):
        return {}
    return dict(client.scheduler_info(n_workers=-1)["workers"])


def default_part_count(size: int, workers: Workers) -> int:
    """Equally many parts for each thread, small enough for its memory, but otherwise few."""
    threads = sum(each["nthreads"] for each in workers.values()) or thread_count()
    limits = [
        each["memory_limit"] / each["nthreads"] for each in workers.values() if each["memory_limit"]
    ]
    largest = min([MAX_PART_SIZE, *(limit / _BYTES_PER_ENTRY for limit in limits)])
    wanted = max(math.sqrt(size / _ENTRIES_PER_PAIR), size / largest)
    return min(threads * math.ceil(wanted / threads), MAX_PARTS)


def choose_homes(n_parts: int, workers: Workers) -> tuple[str, ...]:
    """A worker for each part, in proportion to its threads. Consecutive parts share one."""
    threads = [address for address, each in workers.items() for _ in range(each["nthreads"])]
    return tuple(threads[part * len(threads) // n_parts] for part in range(n_parts) if threads)
