"""What is said of each session: one small function of its first view's fields for each key."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, get_args

import numpy as np

from smds_cli.config.settings import Channel, Site
from smds_cli.model import Array, Columns, Labels, Sessions
from smds_cli.pages.campaigns import campaign_of
from smds_cli.schema import FIELDS, HOST_MARK, NO_NUMBER, NOT_LOGGED
from smds_cli.visits.channels import UNKNOWN, Channels

ENTRY = "entry"
_DEVICES = {
    "tablet": re.compile(r"iPad|Tablet(?! PC)|Kindle|Silk/|PlayBook"),
    "mobile": re.compile(r"Mobi|iPhone|iPod|Windows Phone|Opera Mini|BlackBerry|Symbian|MIDP"),
    "desktop": re.compile(r"Windows(?! CE)|Macintosh|X11|CrOS"),
}
_TELEVISION = re.compile(r"TV|CrKey|\bAFT|Xbox|PlayStation")


class Attribute(NamedTuple):
    reads: tuple[str, ...]  # fields
    of: Callable[..., str | None]  # takes their words or numbers
    values: tuple[str, ...] = ()  # all that it can be, if they are few


def as_logged(value: str | int) -> str | None:
    """The reducer for a field that is its own attribute."""
    return None if value in (NOT_LOGGED, "", NO_NUMBER) else str(value)


def _device(agent: str) -> str:
    found = next((device for device, signs in _DEVICES.items() if signs.search(agent)), UNKNOWN)
    if found != "mobile" and _TELEVISION.search(agent):
        return UNKNOWN
    # Android's browsers say "Mobile" on phones, and nothing in its place on tablets.
    on_android = agent.startswith("Mozilla/") and "Android" in agent
    return "tablet" if on_android and found == UNKNOWN else found


def attributes(site: Site) -> dict[str, Attribute]:
    """A `referrer` here is one from outside: the site's own count as not sent."""
    channels, arrival = Channels(site), ("referrer", "campaign")
    return {
        "channel": Attribute(arrival, channels.channel, (*get_args(Channel), UNKNOWN)),
        "source": Attribute(arrival, channels.source),
        "campaign": Attribute(("campaign",), lambda word: as_logged(campaign_of(word).name)),
        "device": Attribute(("agent",), _device, (*_DEVICES, UNKNOWN)),
        "host": Attribute(("page",), lambda word: as_logged(word.rpartition(HOST_MARK)[0])),
    }


def label(
    sessions: Sessions, entries: Columns, site: Site, words: Callable[[str, Array], Iterable[str]]
) -> dict[str, Labels]:
    """`entries` are the first views' fields. `words` gives a field's words for ascending ids."""
    labels = {name: _labels(item, entries, words) for name, item in attributes(site).items()}
    return labels | {ENTRY: Labels(sessions.sequences.first_pages, sessions.pages)}


def _labels(
    attribute: Attribute, entries: Columns, words: Callable[[str, Array], Iterable[str]]
) -> Labels:
    """The reducer runs once for each distinct combination of its fields."""
    combinations = np.zeros(len(entries["page"]), np.int64)
    fields: list[tuple[list[Any], Array]] = []
    for field in attribute.reads:
        ids, which = np.unique(entries[field], return_inverse=True)
        values = list(words(field, ids)) if FIELDS[field].kind == "word" else ids.tolist()
        fields.append((values, which))
        _, firsts, combinations = np.unique(
            combinations * len(ids) + which, return_index=True, return_inverse=True
        )
    arguments = (map(values.__getitem__, which[firsts].tolist()) for values, which in fields)
    names: dict[str | None, int] = {}
    codes = [
        names.setdefault(name, len(names)) for name in map(attribute.of, *arguments, strict=True)
    ]
    return Labels(np.array(codes, np.int32)[combinations], list(names))
