"""The result of `smds changes`."""

from typing import Literal

import msgspec

from smds_cli.results.common import Result, Steps, Timeline

Kind = Literal["new", "rising", "falling", "gone"]


class Period(msgspec.Struct):
    """The sessions that start at or after `start` and before `end`, both in UTC."""

    start: str
    end: str
    label: str  # in the site's zone
    sessions: int


class Change(msgspec.Struct):
    id: str
    change: Kind
    steps: Steps
    before: int  # sessions in the baseline
    after: int  # sessions in the latest period
    share_before: float
    share_after: float
    visitors_before: int
    visitors_after: int
    p_value: float  # corrected for the number of journeys tested
    timeline: list[int]


class ChangesResult(Result, kw_only=True):
    period: str | None = None  # the latest period's length, such as 7d
    latest: Period | None = None
    baseline: Period | None = None
    tested: int = 0
    changes: list[Change] = msgspec.field(default_factory=list)
    note: str | None = None  # why nothing was compared, or a caution
    timeline: Timeline | None = None
