"""The results of `smds status`, `smds forget` and `smds sessions --explain`."""

from typing import Literal

import msgspec

from smds_cli.results.common import Result


class LogStatus(msgspec.Struct):
    name: str
    formats: list[str]
    lines: int
    start: str | None


class LastRun(msgspec.Struct):
    at: str
    command: str
    new_lines: int
    notes: list[str]


class MissedInput(msgspec.Struct):
    file: str
    what: str
    at: str  # when a run last met it


class Status(msgspec.Struct):
    format_version: int
    bytes: int
    lines: int
    requests: int
    start: str | None
    end: str | None
    last_run: LastRun | None
    sources: list[LogStatus]
    vanished: list[str]
    missed: list[MissedInput]
    forgotten_before: str | None
    schema: int = 1


class Forgotten(msgspec.Struct):
    before: str | None  # in UTC; the store keeps nothing older, whatever is read later
    lines: int  # erased by this call
    bytes: int  # that the store now takes
    schema: int = 1


class Example(msgspec.Struct):
    text: str
    lines: int


class Learnt(msgspec.Struct):
    """What the log showed of the site, on any of its days."""

    referrers: Literal["pages", "origin", "none"] = "none"  # what its browsers send
    proof: list[str] = []  # that visits were held to
    calls: list[Example] = []
    shared_addresses: int = 0
    inferred_views: int = 0


class Explanation(Result, kw_only=True):
    sources: list[LogStatus]
    examples: dict[str, list[Example]]
    own_hosts: list[str]
    site: Learnt
