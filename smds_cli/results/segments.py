"""The result of `smds segments`."""

import msgspec

from smds_cli.results.common import Result, Steps


class TypicalRoute(msgspec.Struct):
    steps: Steps
    sessions: int  # in the segment
    share: float
    sessions_elsewhere: int
    share_elsewhere: float


class Segment(msgspec.Struct):
    name: str | None  # None for the sessions with no value
    sessions: int
    share: float
    visitors: int
    one_page: int
    one_page_share: float
    depth: float  # the mean number of views
    converted: int | None  # None with no goal
    conversion: float | None
    route: TypicalRoute | None = None


class SegmentsResult(Result, kw_only=True):
    by: str
    goal: str | None
    segments: list[Segment]
    note: str | None = None
