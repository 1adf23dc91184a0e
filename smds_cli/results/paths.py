"""The result of `smds paths`, and the report's overview of how people move."""

import msgspec

from smds_cli.results.common import Result


class PageCount(msgspec.Struct):
    page: str
    count: int


class Ranking(msgspec.Struct):
    """The commonest pages. `total` includes those that are not listed."""

    total: int
    pages: list[PageCount]
    types: list[PageCount]  # the same by page type


class FailedRequest(msgspec.Struct):
    came_from: str | None  # None where the request opened a visit
    page: str
    status: int
    count: int


class Failed(msgspec.Struct):
    """The commonest failed requests. `total` includes those that are not listed."""

    total: int
    requests: list[FailedRequest]


class Neighbours(msgspec.Struct):
    """What comes right before and right after the views of a page."""

    page: str
    sessions: int
    views: int
    entries: int
    exits: int
    before: Ranking
    after: Ranking
    linked_from: Ranking  # by the referrer, which after Back is not the page before
    failed_from: Failed  # requests made from this page
    failed_for: Failed  # requests for this page


class FunnelStep(msgspec.Struct):
    page: str
    sessions: int
    median_seconds: float | None  # since the step before
    left: int  # sessions that reach no further step of the funnel; 0 at the last one
    exits: int  # those of them that ended here
    went_to: Ranking  # the next page of the others
    failed_from: Failed


class PathsResult(Result, kw_only=True):
    """One page gives `page`, several give `funnel`."""

    page: Neighbours | None = None
    funnel: list[FunnelStep] = msgspec.field(default_factory=list)
    note: str | None = None
    unviewed: dict[str, dict[str, int]] = {}  # for a page with no views: its lines, by reason


class MatrixRow(msgspec.Struct):
    page: str
    sessions: list[int]  # by step


class StepMatrix(msgspec.Struct):
    """Where sessions are at each of their first steps. Every column adds up to all sessions."""

    rows: list[MatrixRow]
    elsewhere: list[int]
    ended: list[int]


class FlowNode(msgspec.Struct):
    page: str | None  # None stands for all other pages
    sessions: int
    exits: int
    onward: list[int]  # sessions that go on to each node of the next step


class Overview(msgspec.Struct):
    main_pages: list[Neighbours]
    matrix: StepMatrix
    flow: list[list[FlowNode]]  # the first steps of the sessions that have several
    failed_inside: Failed  # requests made from a page of the site
    failed_on_arrival: Failed
