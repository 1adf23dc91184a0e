"""Which column of a table holds each field, and by which cells a store knows a row."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from smds_cli.pages.campaigns import TAGS
from smds_cli.read.formats.presets import fields_among, plain
from smds_cli.read.scan.layout import missing_fields

EVENTS, OWN_EXPORT, CLOUDFRONT = "events", "own export", "cloudfront"
"""The kinds of tables."""
_EXPORTED = ["session", "visitor", "step", "time", "page", "referring_page"]
_EDGE_COLUMNS = {"xedgelocation", "xedgerequestid", "xedgeresulttype"}
_IDENTIFYING = {
    "visitor": "visitor visitor_id remote_addr client_ip remote_ip ip client c-ip source.ip "
    "httpRequest.remoteIp ip_address user_id user client_id anonymous_id distinct_id "
    "user_pseudo_id session_id session uid",
    "forwarded": "http_x_forwarded_for x_forwarded_for forwarded_for xff",
    "time": "time_iso8601 time_local timestamp datetime time ts msec event_time event_timestamp "
    "created_at date t",
    "page": "page request_uri request_path path uri url url.original url.path "
    "httpRequest.requestUrl page_path page_url page_location screen screen_name event event_name",
    "request": "request req request_line",
    "query": "args query_string request_query query url.query",
    "method": "request_method method http_method verb http.request.method "
    "httpRequest.requestMethod",
    "status": "status status_code response_status http_status http.response.status_code "
    "httpRequest.status",
    "agent": "http_user_agent user_agent agent ua user_agent.original httpRequest.userAgent",
    "host": "http_host vhost host server_name url.domain",
}
"""Stores know a row by these cells, in this order. Changing them needs a new store format.

The names are those of format 1, so that schema.py may learn more of them.
"""
_DAYS, _CLOCKS = ("date", "day"), ("time", "timeofday", "clock", "hour")


class Columns(NamedTuple):
    kind: str
    fields: dict[str, str]  # the column of each field
    identifying: dict[str, str]  # the same, for the cells that a row is known by
    other_half: str | None  # may hold the day of a time, or the time of a day
    tags: dict[str, str]  # the column of each campaign tag

    @property
    def of_time(self) -> list[str]:
        return [self.fields["time"], *filter(None, [self.other_half])]

    @property
    def needed(self) -> list[str]:
        """Those that no row can do without."""
        essential = (self.fields.get(field) for field in ("visitor", "key", "page", "request"))
        return [*self.of_time, *filter(None, essential)]

    @property
    def names(self) -> list[str]:
        """All that are read."""
        named = [*self.fields.values(), *self.identifying.values(), *self.tags.values()]
        return list(dict.fromkeys([*named, *self.of_time]))


def columns_among(names: list[str], chosen: Mapping[str, str]) -> Columns:
    present = {plain(name): name for name in reversed(names)}
    tags = {tag: present[plain(tag)] for tag in map(bytes.decode, TAGS) if plain(tag) in present}
    day, _, clock = chosen.get("time", "").partition("+")
    named_half = present.get(plain(day)) if clock and plain(day + clock) not in present else None
    chosen = {**chosen, "time": clock} if named_half else chosen
    kind = EVENTS
    if names[: len(_EXPORTED)] == _EXPORTED:
        # The `host` of our own export is the session's, and its pages bring theirs.
        kind, names = OWN_EXPORT, _EXPORTED
    elif "page" not in chosen and _is_cloudfront(present):
        kind = CLOUDFRONT
    if kind == CLOUDFRONT:
        fields = fields_among(names, "w3c", {"time": "time", **chosen})
    else:
        fields = _one_target(fields_among(names, "json", chosen))
    if "time" not in fields and "time" not in chosen:
        paired = [name for name in names if _other_half(name, present) and _stem(name, _CLOCKS)]
        fields |= {"time": paired[0]} if len(paired) == 1 else {}
    half = named_half or _other_half(fields.get("time", ""), present)
    return Columns(kind, fields, _identifying(names, fields, chosen), half, tags)


def _is_cloudfront(present: Mapping[str, str]) -> bool:
    """Its users choose the columns, so no single one of its own is sure to be there."""
    return "csuristem" in present and not _EDGE_COLUMNS.isdisjoint(present)


def _one_target(fields: dict[str, str]) -> dict[str, str]:
    return {
        field: name for field, name in fields.items() if field != "request" or "page" not in fields
    }


def _stem(name: str, endings: tuple[str, ...]) -> re.Match[str] | None:
    return re.fullmatch(f"(.*?)(?:{'|'.join(endings)})(utc|local|)", plain(name))


def _other_half(name: str, present: Mapping[str, str]) -> str | None:
    """Goes by names such as `event_date` and `event_time`: a `signup_date` is no event's day."""
    if not name:
        return None
    day = _stem(name, _DAYS)
    stem, endings = (day, _CLOCKS) if day else (_stem(name, _CLOCKS), _DAYS)
    before, after = stem.groups() if stem else ("", "")
    wanted = (
        start + ending + end for ending in endings for start in ("", before) for end in ("", after)
    )
    return next((present[key] for key in wanted if key in present), None)


def _identifying(
    names: list[str], fields: Mapping[str, str], chosen: Mapping[str, str]
) -> dict[str, str]:
    """The user's choices come first, and the page last."""
    present = set(map(plain, names))
    wanted = {field: name for field, name in chosen.items() if field in (*_IDENTIFYING, "key")}
    order = list(dict.fromkeys([*wanted, *_IDENTIFYING]))
    for field, usual in _IDENTIFYING.items():
        if name := next((name for name in usual.split() if plain(name) in present), None):
            wanted.setdefault(field, name)
    found = _one_target(fields_among(names, "", wanted))
    if missing_fields(found):  # no store of format 1 holds such a table
        found = dict(fields)
    order.sort(key=lambda field: field == "page")
    return {field: found[field] for field in order if field in found}
