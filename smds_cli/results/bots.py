"""The result of `smds bots`."""

import msgspec

from smds_cli.results.common import Result, Timeline

UNNAMED, UNLISTED, AI, CMS = "unnamed", "other", "ai-crawler", "cms"


class Bot(msgspec.Struct):
    name: str  # of the rule that found it, if its kind is UNNAMED
    kind: str
    requests: int
    assets: int  # among the requests
    bytes: int | None  # None if the log has no sizes
    pages: dict[str, int]
    first: str
    last: str
    timeline: list[int]


class BotKind(msgspec.Struct):
    kind: str
    bots: int
    requests: int
    bytes: int | None


class Assistant(msgspec.Struct):
    """What one company's AI crawlers took, and the people whom its assistant sent."""

    name: str
    crawlers: list[str]
    requests: int
    bytes: int | None
    sessions: int
    converted: int | None
    entries: dict[str, int]


class BotsResult(Result, kw_only=True):
    requests: int = 0
    kinds: list[BotKind] = []
    bots: list[Bot] = []
    assistants: list[Assistant] = []
    timeline: Timeline | None = None
    note: str | None = None
