"""Everything that exists for pickles. They name `load` in this module, so its path never changes.

A public value is pickled as a record: a tag, a version, and fields that are numbers, arrays and
other public values. `records` and `layers` define the records. `released` and `old_names` open
the pickles of 0.1.0 and 0.2.0, which named private classes and attributes instead.

Any layer may import this module, since it imports the others only when they are needed.
"""

from typing import Any, Self


class Stored:
    """A value that is pickled as its record."""

    __slots__ = ()


class Immutable(Stored):
    """A stored value that never changes, so that copies of a model can share it."""

    __slots__ = ()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self
