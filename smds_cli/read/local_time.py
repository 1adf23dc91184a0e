"""Turns stamps that name no zone into UTC, also in the hour that an autumn night has twice."""

from datetime import UTC, datetime, tzinfo

import numpy as np

from smds_cli.facts import Table
from smds_cli.model import Array, Columns

_QUARTER_HOUR = 900
LATE = 300
"""A slow request's stamp may step back this far. A longer step is the clock's."""


def shift_to_utc(tables: dict[Table, Columns], zone: tzinfo, recent: list[int]) -> list[int]:
    """Shifts the `time` of the `zoneless` rows. Each table is in the order of its `line`.

    Takes the times of the log's last two requests before these, and returns the new two.
    """
    requests = tables["requests"]
    before = recent or [0, 0]
    for table, rows in sorted(tables.items(), key=lambda item: item[0] != "requests"):
        early, late = _readings(rows["time"], rows["zoneless"], zone)
        rows["time"] = early.copy()
        times = np.concatenate([before, requests["time"]])
        for row in np.flatnonzero(early != late).tolist():
            at = int(requests["line"].searchsorted(rows["line"][row]))
            second_last, last = times[at : at + 2]
            # A table may run from its newest row to its oldest.
            is_in_order = "millis" not in rows or 0 < second_last <= last
            if is_in_order and _is_second_time(early[row], late[row], second_last, last):
                rows["time"][row] = late[row]
                if table == "requests":
                    times[at + 2] = late[row]
    return [*before, *requests["time"][-2:].tolist()][-2:]


def _is_second_time(early: int, late: int, second_last: int, last: int) -> bool:
    """One very slow request must not move those after it, so the last two are heard."""
    steps_back = early < last - LATE and abs(early - second_last) > LATE
    return steps_back and last - late < late - early


def _readings(seconds: Array, zoneless: Array, zone: tzinfo) -> tuple[Array, Array]:
    """The earlier and the later moment for which each stamp can stand."""
    quarters, which = np.unique(seconds // _QUARTER_HOUR, return_inverse=True)
    starts = [datetime.fromtimestamp(at, UTC) for at in (quarters * _QUARTER_HOUR).tolist()]
    first, second = (
        np.array([start.replace(tzinfo=zone, fold=fold).timestamp() for start in starts], np.int64)
        for fold in (0, 1)
    )
    early, late = (
        np.where(zoneless, np.maximum(some[which] + seconds % _QUARTER_HOUR, 0), seconds)
        for some in (first, np.maximum(first, second))
    )
    return early, late
