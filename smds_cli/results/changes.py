"""The result of `smds changes`."""

from typing import Literal

import msgspec

from smds_cli.results.common import Result, Steps, Timeline
from smds_cli.results.errors import Failure, RequestKind

Kind = Literal["new", "rising", "falling", "gone"]
What = Literal["sessions", "entry", "channel", "error", "goal"]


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
    p_value: float  # corrected for the number of tests
    timeline: list[int]
    began: str | None = None  # the day or hour, in the site's zone


class TrafficChange(msgspec.Struct, kw_only=True):
    what: What
    name: str | None  # None for all sessions, and for the errors of many pages
    change: Kind
    before: int  # sessions in the baseline
    after: int  # sessions in the latest period
    pages: list[str]
    status: int | None = None  # of an error
    request: RequestKind | None = None  # that failed
    began: str | None = None  # the day or hour, in the site's zone
    ended: str | None = None  # its last day or hour, if it is over
    usual: float | None = None  # sessions a day, or an hour, if nothing had changed
    since: float | None = None  # and as they were, from `began` on
    segment: str | None = None  # that explains it, as a condition for `where`
    cause: int | None = None  # the place in this list of the error that it came with
    p_value: float
    timeline: list[int]

    @property
    def rose(self) -> bool:
        return self.change in ("new", "rising")

    def covers(self, failure: Failure) -> bool:
        if self.what != "error" or failure.status != self.status:
            return False
        return failure.page == self.name if self.name else failure.kind != "asset"


class ChangesQuestion(msgspec.Struct, frozen=True):
    at: str | None = None
    vs: str | None = None


class ChangesResult(Result, kw_only=True):
    period: str | None = None  # the latest period's length, such as 7d
    latest: Period | None = None
    baseline: Period | None = None
    vs: str | None = None  # the segment that stands for the latest period
    at: str | None = None
    traffic: list[TrafficChange] = []
    tested: int = 0
    changes: list[Change] = msgspec.field(default_factory=list)
    note: str | None = None  # why nothing was compared, or a caution
    timeline: Timeline | None = None
