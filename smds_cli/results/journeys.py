"""The result of `smds mine`."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import msgspec

from smds_cli.results.common import Result, Steps, Timeline
from smds_cli.results.tree import Tree

CLEARLY_MORE = 1.05


class Column(msgspec.Struct):
    sessions: int
    pages: dict[str, int]


class Alignment(msgspec.Struct):
    sessions: int
    columns: list[Column]


class Journey(msgspec.Struct):
    id: str
    steps: Steps
    sessions: int
    share: float
    visitors: int
    reached: list[int]
    direct: int
    origin: Literal["cluster", "part_of_cluster", "frequent"]
    alignment: Alignment
    timeline: list[int]


class Detour(msgspec.Struct):
    """What the sessions of a route saw between one step and the next."""

    sessions: int  # that saw anything
    types: dict[str, int]  # the commonest, each with its sessions


class Route(Journey):
    """A journey over page types."""

    pages: list[dict[str, int]]  # for each step, the commonest pages behind it and their sessions
    detours: list[Detour]  # after each step but the last
    has_types: bool  # whether any step stands for several pages


class Explained(msgspec.Struct):
    """How much of the multi-page sessions the main list accounts for."""

    multi_page_sessions: int
    sessions: int
    share_of_views: float


class Batch(msgspec.Struct):
    batch: int
    provisional: bool
    end: str | None
    sessions: int
    multi_page_sessions: int
    clusters: int
    refreshes: int
    limit_hits: int
    diameter: float
    ad: float
    da: float


class ReadingOrder(NamedTuple):
    """The lists as people are shown them, with no row twice."""

    routes_lead: bool  # as they explain clearly more than the journeys
    routes: list[Route]
    journeys: list[Journey]
    long_journeys: list[Journey]


class JourneysResult(Result, kw_only=True):
    """What journeys.json holds."""

    explained: Explained
    journeys: list[Journey]
    long_journeys: list[Journey]
    routes: list[Route]
    explained_by_routes: Explained
    timeline: Timeline | None

    def in_reading_order(self) -> ReadingOrder:
        share = self.explained_by_routes.share_of_views
        typed = [route for route in self.routes if route.has_types]
        # On a site of one type, "a story, then a story" explains all and says nothing.
        varied = [route for route in self.routes if len(set(map(tuple, route.steps))) > 1]
        lead = (
            bool(typed)
            and share >= CLEARLY_MORE * self.explained.share_of_views
            and 2 * _busiest(varied) >= _busiest(self.journeys)
        )
        routes = self.routes if lead else _without(typed, self.journeys)
        journeys = _without(self.journeys, routes)
        return ReadingOrder(lead, routes, journeys, _without(self.long_journeys, routes))


def _busiest(rows: Sequence[Journey]) -> int:
    return max((row.sessions for row in rows), default=0)


def _without[Row: Journey](rows: list[Row], shown: Sequence[Journey]) -> list[Row]:
    ids = {row.id for row in shown}
    return [row for row in rows if row.id not in ids]


class MineResult(JourneysResult, kw_only=True):
    tree: Tree
    batches: list[Batch]
