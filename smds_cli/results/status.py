"""The results of `smds status`, `smds forget` and `smds sessions --explain`."""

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


class Explanation(Result, kw_only=True):
    sources: list[LogStatus]
    examples: dict[str, list[Example]]
    own_hosts: list[str]
