"""The tags that a marketer's link carries in its query."""

import re
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from smds_cli.pages.masking import masked_value, printable
from smds_cli.pages.outside import outside
from smds_cli.pages.spelling import query_pairs
from smds_cli.schema import NOT_LOGGED, NOT_SENT

TAGS = (b"utm_source", b"utm_medium", b"utm_campaign")
_JOIN = "\t"


class Campaign(NamedTuple):
    source: str = ""
    medium: str = ""
    name: str = ""
    click: str = ""  # the key of a click id, such as gclid; never its value


def campaign_word(query: bytes) -> str:
    """The stored form of a query's tags."""
    if not _any_tag().search(query.lower()):
        return NOT_SENT
    values = {key.lower(): raw for key, raw in reversed(query_pairs(query)) if raw}
    click = next((key for key in outside().click_ids if key.encode() in values), "")
    if not click and values.keys().isdisjoint(TAGS):
        return NOT_SENT
    return _JOIN.join([*(_label(values.get(tag, b"")) for tag in TAGS), click])


@cache
def _any_tag() -> re.Pattern[bytes]:
    return re.compile("|".join(["utm_", *outside().click_ids]).encode())


def _label(raw: bytes) -> str:
    return masked_value(printable(unquote_to_bytes(raw.replace(b"+", b" ")))).strip()


def campaign_of(word: str) -> Campaign:
    return Campaign() if word == NOT_LOGGED else Campaign(*word.split(_JOIN))
