"""The result of `smds goals`."""

import msgspec

from smds_cli.results.common import Result, Steps, Timeline


class Way(msgspec.Struct):
    """The sessions that took these steps before any goal, and those of them that converted."""

    steps: Steps
    sessions: int
    converted: int


class Marker(Way):
    lift: float  # `converted` over `expected`
    expected: float  # at the rates of all sessions of like length
    p_value: float  # corrected for the number of tests


class Stop(msgspec.Struct):
    """A page or a type on the usual way to the goal."""

    page: str
    sessions: int
    converted: int
    gave_up: int  # got no further than this, and never converted
    exits: int  # those of them whose session ended here
    failed: int  # those of them who then met an error
    went_to: dict[str, int]  # the commonest next types of those who stayed on the site


class GoalCount(msgspec.Struct):
    goal: str
    name: str | None
    converted: int
    rate: float


class GoalsResult(Result, kw_only=True):
    goal: str | None = None
    name: str | None = None
    converted: int = 0
    rate: float = 0
    timeline: Timeline | None = None
    conversions: list[int] = []  # by the timeline's periods
    routes: list[Way] = []
    funnel: list[Stop] = []
    required: list[Way] = []
    towards: list[Marker] = []
    away: list[Marker] = []
    tested: int = 0
    other_goals: list[GoalCount] = []
    suggested: list[GoalCount] = []  # if no goal is given
    note: str | None = None
