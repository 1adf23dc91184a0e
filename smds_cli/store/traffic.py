"""Where the store's traffic ends, which a stamp from a wrong clock must not decide."""

from collections import Counter
from datetime import datetime, tzinfo
from itertools import pairwise
from statistics import fmean, median

import numpy as np

from smds_cli.config.clock import END_OF_TIME, HOUR
from smds_cli.model import Array
from smds_cli.store import blocks
from smds_cli.store.database import Store

LONG_SILENCE_DAYS, HOURS_OF_A_DAY = 7, 25
COMPARED, LASTING, HANDFUL = 14, 3, 20
SHARE, SHARE_AFTER_GAP, OVERWHELMING = 0.1, 0.5, 10


def requests_by_hour(times: Array) -> dict[int, int]:
    hours, counts = np.unique(times // HOUR, return_counts=True)
    return dict(zip(hours.tolist(), counts.tolist(), strict=True))


def last_sustained_hour(store: Store, zone: tzinfo, before: float = END_OF_TIME) -> int | None:
    """The start of the last hour of sustained traffic, on the last day of it."""
    # What was forgotten still shows what is usual, so erasing never changes the answer.
    by_hour = Counter(dict(store.sql.execute("select hour, requests from forgotten")))
    for block in blocks.index(store).ids.tolist():
        by_hour.update(requests_by_hour(blocks.read(store, block, "requests", ["time"])["time"]))
    days: dict[int, dict[int, int]] = {}
    for hour, count in by_hour.items():
        if hour * HOUR < before:
            day = datetime.fromtimestamp(hour * HOUR, zone).toordinal()
            days.setdefault(day, {})[hour] = count
    if not days:
        return None
    daily = {day: sum(hours.values()) for day, hours in days.items()}
    return HOUR * _last_sustained(days[_last_sustained(daily, LONG_SILENCE_DAYS)], HOURS_OF_A_DAY)


def _last_sustained(counts: dict[int, int], long_silence: int) -> int:
    """Judges each day or hour by those believed so far, so that strays never become the norm."""
    first, *later = sorted(counts)
    believed, doubted, stretch = [first], list[int](), list[int]()
    total = counts[first]
    for unit in later:
        recent = believed[-COMPARED:]
        usual, mean = (average([counts[at] for at in recent]) for average in (median, fmean))
        # A site that is visited once a fortnight is not silent after a week.
        silence = max(long_silence, 2 * median([b - a for a, b in pairwise(recent)] or [0]))
        doubted.append(unit)
        stretch = [*stretch, unit] if stretch and unit - stretch[-1] <= silence else [unit]
        count, together = counts[unit], sum(counts[at] for at in stretch)
        share = SHARE if unit == recent[-1] + 1 else SHARE_AFTER_GAP
        full = SHARE_AFTER_GAP * mean
        if stretch[0] - recent[-1] <= silence:
            sustained = count >= max(share * usual, min(2, usual))
            enough = max(SHARE * usual, HANDFUL)
        else:
            sustained = count >= full and sum(counts[at] >= full for at in doubted) >= LASTING
            enough = LASTING * full
        lasts = len(stretch) >= LASTING and together >= enough
        if together >= OVERWHELMING * total or (lasts and not sustained):
            believed = stretch  # a new level of traffic
        elif sustained:
            believed += doubted
        else:
            continue
        total += sum(counts[at] for at in doubted)
        doubted, stretch = [], []
    return believed[-1]
