"""Where the store's traffic ends, which a stamp from a wrong clock must not decide."""

from collections import Counter
from datetime import datetime, tzinfo

import numpy as np

from smds_cli.config.clock import END_OF_TIME, HOUR
from smds_cli.model import Array
from smds_cli.store import blocks
from smds_cli.store.database import Store

LONG_SILENCE_DAYS, DAYS_AFTER_SILENCE = 7, 3
COMPARED = 14
SHARE, SHARE_AFTER_GAP = 0.1, 0.5
HANDFUL, SHARE_OF_PEAK = 20, 0.01


def requests_by_hour(times: Array) -> dict[int, int]:
    hours, counts = np.unique(times // HOUR, return_counts=True)
    return dict(zip(hours.tolist(), counts.tolist(), strict=True))


def last_sustained_hour(store: Store, zone: tzinfo, before: int = END_OF_TIME) -> int | None:
    """The start of the last hour of sustained traffic, on the last day of it."""
    # What was forgotten still shows what is usual, so erasing never changes the answer.
    by_hour = Counter(dict(store.sql.execute("select hour, requests from forgotten")))
    for block in blocks.index(store).ids.tolist():
        by_hour.update(requests_by_hour(blocks.read(store, block, "requests", ["time"])["time"]))
    if not (found := sorted(item for item in by_hour.items() if item[0] * HOUR < before)):
        return None
    hours, counts = np.array(found).T
    dates = np.array(
        [datetime.fromtimestamp(hour * HOUR, zone).toordinal() for hour in hours.tolist()]
    )
    days, which = np.unique(dates, return_inverse=True)
    daily = np.bincount(which, counts)
    stretches = np.cumsum(np.diff(days, prepend=days[0]) > LONG_SILENCE_DAYS)
    lasting = np.bincount(stretches) >= DAYS_AFTER_SILENCE
    main = (np.bincount(stretches, daily) * np.where(lasting, 1, SHARE)).argmax()
    believed = (stretches == main) | ((stretches > main) & lasting[stretches])
    day = _last_sustained(days, daily, np.flatnonzero(believed))
    hours, counts = hours[dates == day], counts[dates == day]
    return HOUR * _last_sustained(hours, counts, np.arange(len(hours)))


def _last_sustained(units: Array, counts: Array, places: Array) -> int:
    """Of the days or hours at `places`, the last with a fair share of the usual, else the first."""
    for at in places[:0:-1].tolist():
        earlier = counts[max(0, at - COMPARED) : at]
        usual = float(np.median(earlier))
        share = SHARE if units[at] == units[at - 1] + 1 else SHARE_AFTER_GAP
        # In a young store, a few strays would be the median.
        fewest = max(min(2, usual), min(HANDFUL, SHARE_OF_PEAK * earlier.max()))
        if counts[at] >= max(share * usual, fewest):
            return int(units[at])
    return int(units[places[0]])
