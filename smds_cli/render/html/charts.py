"""The geometry of the report's small charts. The templates turn it into SVG."""

import math
from collections.abc import Sequence
from typing import NamedTuple

MOST_BARS = 64
HEIGHT = 100
HEAT_LEVELS = 8


class Bar(NamedTuple):
    first: int  # the buckets that it pools
    last: int
    total: int
    height: float


def bars(
    counts: Sequence[int], totals: Sequence[int] | None = None, most: int = MOST_BARS
) -> list[Bar]:
    """Counts per bucket or, given `totals`, shares. Neighbours are pooled until they fit."""
    step = max(1, math.ceil(len(counts) / most))
    spans = [(max(0, stop - step), stop) for stop in range(len(counts), 0, -step)][::-1]
    sums = [sum(counts[first:stop]) for first, stop in spans]
    values = [
        total / max(1, sum(totals[first:stop]) if totals else stop - first)
        for total, (first, stop) in zip(sums, spans, strict=True)
    ]
    highest = max(values, default=0)
    return [
        Bar(first, stop - 1, total, max(2, round(HEIGHT * value / highest, 1)) if total else 0)
        for (first, stop), total, value in zip(spans, sums, values, strict=True)
    ]


def outline(some: Sequence[Bar], wanted: Sequence[bool] | None = None) -> str:
    """One SVG path for the bars whose last bucket is wanted. Each bar has a slot of width 1."""
    return "".join(
        f"M{number}.1 {HEIGHT}v-{bar.height}h.8V{HEIGHT}z"
        for number, bar in enumerate(some)
        if bar.total and (wanted is None or wanted[bar.last])
    )


def heat(count: int, total: int) -> int:
    """A shade for a share. The square root keeps small shares apart."""
    return math.ceil(HEAT_LEVELS * math.sqrt(count / total)) if count else 0
