"""Where the store's traffic ends, which a stamp from a wrong clock must not decide."""

from collections import Counter
from datetime import datetime, tzinfo

import numpy as np

from smds_cli.config.clock import HOUR
from smds_cli.model import Array
from smds_cli.store import blocks
from smds_cli.store.database import Store

LONG_SILENCE_DAYS, DAYS_AFTER_SILENCE = 7, 3
COMPARED = 14
SHARE, SHARE_AFTER_GAP = 0.1, 0.5


def requests_by_hour(times: Array) -> dict[int, int]:
    hours, counts = np.unique(times // HOUR, return_counts=True)
    return dict(zip(hours.tolist(), counts.tolist(), strict=True))


def last_sustained_hour(store: Store, zone: tzinfo) -> int | None:
    """The start of the last hour of sustained traffic, on the last day of it."""
    # What was forgotten still shows what is usual, so erasing never changes the answer.
    by_hour = Counter(dict(store.sql.execute("select hour, requests from forgotten")))
    for block in blocks.index(store).ids.tolist():
        by_hour.update(requests_by_hour(blocks.read(store, block, "requests", ["time"])["time"]))
    if not by_hour:
        return None
    hours, counts = np.array(sorted(by_hour.items())).T
    dates = np.array(
        [datetime.fromtimestamp(hour * HOUR, zone).toordinal() for hour in hours.tolist()]
    )
    days, which = np.unique(dates, return_inverse=True)
    daily = np.bincount(which, counts)
    stretches = np.split(
        np.arange(len(days)), np.flatnonzero(np.diff(days) > LONG_SILENCE_DAYS) + 1
    )
    lasting = [stretch for stretch in stretches if len(stretch) >= DAYS_AFTER_SILENCE]
    last = lasting[-1] if lasting else max(stretches, key=lambda stretch: daily[stretch].sum())
    on_that_day = dates == _last_sustained(days[last], daily[last])
    return HOUR * _last_sustained(hours[on_that_day], counts[on_that_day])


def _last_sustained(units: Array, counts: Array) -> int:
    """The last day or hour that holds a fair share of what those before it usually do."""
    for at in range(len(units) - 1, 0, -1):
        usual = float(np.median(counts[max(0, at - COMPARED) : at]))
        share = SHARE if units[at] == units[at - 1] + 1 else SHARE_AFTER_GAP
        if counts[at] >= max(share * usual, min(2, usual)):
            return int(units[at])
    return int(units[0])
