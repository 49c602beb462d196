"""Which column or attribute of the edges is their weight, judged by names and first values."""

import re
from collections.abc import Mapping, Sequence

from spectralgcn.io._cells import is_number, name_key
from spectralgcn.io._files import note

WEIGHTS = ["weight", "weights", "w", "value", "strength", "similarity", "count", "synapses"]

_NO_WEIGHT = re.compile(r".*timestamp.*|.*colou?r|alpha|opacity|(pen|line)width")
# These name ids, times and colours, unless they hold fractions: r may be a correlation.
_COUNTERS = re.compile(
    r"|(edge|link|su|uu)?id|index|(networkx)?key|label|type|name|selected|unnamed\d+"
    r"|ts?|(unix|date)time|date|year|[rgb]"
)
_ID = re.compile(r".*([\W_](?i:id)|[a-z]I[dD])")
_FRACTION = re.compile(r"[+-]?\d{0,7}[.,]0*[1-9]\d*([eE]-\d+)?")
# The whole numbers that clocks and calendars write, by the range that they lie in.
TIMES = {"years": (1900, 2100), "dates": (19000101, 21001231), "timestamps": (1e8, float("inf"))}


def default_weight(values: Mapping[str, Sequence[str]], noun: str) -> str | None:
    """The name that means a weight, with a note of other numbers that could be the weights."""
    chosen = next((name for key in WEIGHTS for name in values if name_key(name) == key), None)
    unused = [name for name in values if name != chosen and _may_be_weights(name, values[name])]
    # That name settles it, though not as the column of ones that Gephi gives to every graph.
    if chosen and name_key(chosen) in WEIGHTS[:2] and not all(map(_is_one, values[chosen])):
        unused = [name for name in unused if name_key(name) in WEIGHTS[:2]]
    if unused:
        # A 0 would remove its edge, and a combined score tends to come after its parts.
        best = max(reversed(unused), key=lambda name: sum(map(_is_not_zero, values[name])))
        fact = f"The weights come from {chosen!r}" if chosen else "Every edge gets the weight 1"
        note(
            f"{fact}, and the {noun}{'s' * (len(unused) > 1)} of numbers "
            f"{', '.join(map(repr, unused))} {'are' if unused[1:] else 'is'} not used. Pass "
            f"weight={best!r} to use that one, or weight={chosen or False!r} to confirm."
        )
    return chosen


def _may_be_weights(name: str, values: Sequence[str]) -> bool:
    numbers = [value for value in values if is_number(value)]
    if not numbers or _NO_WEIGHT.fullmatch(name_key(name)) or _ID.fullmatch(name):
        return False
    if _COUNTERS.fullmatch(name_key(name)) and not any(map(_FRACTION.fullmatch, numbers)):
        return False
    # A start_year is a point in time, but a contact_time of 40 is an amount.
    return not (re.search("time|date|year", name.lower()) and all(map(_is_time, numbers)))


def _is_time(number: str) -> bool:
    if re.fullmatch(r"\d+(\.\d*)?([eE][+-]?\d+)?", number) is None:
        return number.count(".") == 2  # 31.01.2024
    return any(low <= float(number) <= high for low, high in TIMES.values())


def _is_one(value: str) -> bool:
    return re.fullmatch(r"1([.,]0*)?", value) is not None


def _is_not_zero(value: str) -> bool:
    return value.strip("0.,") != ""
