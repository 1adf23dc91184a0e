"""Kinds of visitors, as they are reported."""

from typing import Literal

import msgspec

from smds_cli.results.common import LineCounts

Trend = Literal[
    "emerging", "growing", "stable", "fading", "dormant", "returning", "too little data"
]


class Profile(msgspec.Struct, frozen=True):
    id: str
    name: str
    sessions: int
    share: float  # of all sessions
    pages: dict[str, float]  # the share of its sessions that see each page or type, highest first
    entry: str  # the commonest first one
    depth: int  # the median number of page views
    channel: str  # the commonest, like the device
    channel_share: float
    device: str
    device_share: float
    converted: int | None  # sessions that reached the goal, if there is one
    conversion: float | None
    trend: Trend | None
    timeline: list[int]  # sessions in each calendar bucket


class ProfileSet(msgspec.Struct, frozen=True):
    """`sessions` is the sum of the listed profiles' sessions, `unlisted` and `unmatched`."""

    profiles: list[Profile] = []
    sessions: int = 0
    found: int = 0  # profiles, listed or not
    unlisted: int = 0  # sessions of the profiles that are not listed
    unmatched: int = 0  # sessions that fit no profile
    unmatched_share: float = 0.0
    unit: str | None = None  # of the calendar buckets
    labels: list[str] = []
    totals: list[int] = []  # all sessions in each bucket
    complete: list[bool] = []  # False where the log covers only part of a bucket
    goal: str | None = None
    note: str | None = None  # why there are no trends


class ProfilesResult(ProfileSet, frozen=True, kw_only=True):
    """The result of `smds dynaweb`."""

    schema: int = 1
    lines: LineCounts
    start: str | None
    end: str | None
    timezone: str
