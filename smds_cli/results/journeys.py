"""The result of `smds mine`."""

from typing import Literal

import msgspec

from smds_cli.results.common import Result, Steps, Timeline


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


class Explained(msgspec.Struct):
    """How much of the multi-page sessions the main list accounts for."""

    multi_page_sessions: int
    sessions: int
    share_of_views: float


class TreeNode(msgspec.Struct):
    """Where no pattern ends, `steps`, `k`, `support` and `windows` are unknown."""

    id: int
    parent: int | None
    page: str
    edge: str
    steps: Steps | None = None
    k: int | None = None
    support: int | None = None
    windows: list[int | None] | None = None


class BatchSpan(msgspec.Struct):
    first_batch: int
    last_batch: int


class Tree(msgspec.Struct):
    batches: int
    windows: list[BatchSpan]
    nodes: list[TreeNode]
    evicted_patterns: int
    schema: int = 1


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


class JourneysResult(Result, kw_only=True):
    """What journeys.json holds."""

    explained: Explained
    journeys: list[Journey]
    long_journeys: list[Journey]
    timeline: Timeline | None


class MineResult(JourneysResult, kw_only=True):
    tree: Tree
    batches: list[Batch]
