"""The result of `smds errors`."""

from typing import Literal

import msgspec

from smds_cli.results.common import Result

RequestKind = Literal["page", "asset", "post"]
FEWEST_VISITORS = 3
WORKED, NEVER = 10, 0.1


class Toll(msgspec.Struct):
    requests: int
    visitors: int
    left: int  # visitors who saw no page afterwards
    first: str
    last: str


class Spell(Toll):
    """The latest stretch in which over a fifth of the requests failed."""

    served: int  # successful requests within it
    served_before: int


class Failure(Toll):
    page: str
    status: int
    kind: RequestKind
    recent_visitors: int  # in the last seven days
    sessions: int  # an arrival that failed, with nothing after it, is in none
    linked_from: dict[str, int]  # own pages and files, and outside hosts
    seen_last: dict[str, int]  # the page before, of the requests with no referrer
    current: bool
    spell: Spell | None  # None for an asset, and for a page that fails only now and then

    @property
    def is_server_error(self) -> bool:
        return not 200 <= self.status < 500

    @property
    def is_breakdown(self) -> bool:
        """Several people lately met a server error, or any error at what had worked until then."""
        spell = self.spell
        if spell is None or min(spell.visitors, self.recent_visitors) < FEWEST_VISITORS:
            return False
        has_stopped = spell.served_before >= WORKED and spell.served <= NEVER * spell.requests
        return self.is_server_error or has_stopped


class SlowPage(msgspec.Struct):
    page: str  # or a type
    views: int  # that have a duration
    median_ms: float
    slow: int  # views
    left_after_slow: int
    left_after_fast: int
    first: str  # of the slow views
    last: str
    current: bool  # whether it was often slow in the last seven days
    drives_away: bool = False  # whether people clearly leave more often after its slow views


class ErrorsResult(Result, kw_only=True):
    requests: int = 0
    errors: list[Failure] = []
    unproven: int = 0  # failed requests with no sign of a person
    abandoned: int = 0  # requests that the browser gave up
    slow: list[SlowPage] | None = None  # None if no durations are logged
    note: str | None = None
