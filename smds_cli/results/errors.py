"""The result of `smds errors`."""

from typing import Literal

import msgspec

from smds_cli.results.common import Result

RequestKind = Literal["page", "asset", "post"]
OFTEN, FEWEST_VISITORS = 0.2, 3


class Failure(msgspec.Struct):
    page: str
    status: int
    kind: RequestKind
    requests: int
    visitors: int
    recent_visitors: int  # in the last seven days
    sessions: int  # an arrival that failed, with nothing after it, is in none
    left: int  # visitors who saw no page afterwards
    served: int | None  # successful requests from the first failure to the last; None for assets
    linked_from: dict[str, int]  # own pages and files, and outside hosts
    seen_last: dict[str, int]  # the page before, of the requests with no referrer
    first: str
    last: str
    current: bool

    @property
    def mostly_works(self) -> bool:
        """Such a page is flaky, not broken."""
        return self.requests < OFTEN * (self.requests + (self.served or 0))

    @property
    def is_breakdown(self) -> bool:
        """A server error that several people met lately, at a page or a form that often fails."""
        is_noticed = self.recent_visitors >= FEWEST_VISITORS and self.kind != "asset"
        return self.status >= 500 and is_noticed and not self.mostly_works


class SlowPage(msgspec.Struct):
    page: str  # or a type
    views: int  # that have a duration
    median_ms: float
    slow: int  # views
    left_after_slow: int
    left_after_fast: int
    drives_away: bool  # whether people clearly leave more often after its slow views


class ErrorsResult(Result, kw_only=True):
    requests: int = 0
    errors: list[Failure] = []
    unproven: int = 0  # failed requests with no sign of a person
    abandoned: int = 0  # requests that the browser gave up
    slow: list[SlowPage] | None = None  # None if no durations are logged
    note: str | None = None
