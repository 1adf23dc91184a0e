"""What is known of the sites and tags that send visitors, from outside.toml."""

import re
from functools import cache, lru_cache
from pathlib import Path

import msgspec

_COUNTRY = re.compile(r"(?:\.com?|\.org|\.net)?\.[a-z]{2,3}$")


class Outside(msgspec.Struct, forbid_unknown_fields=True):
    handing_back: list[str]
    hosts: dict[str, list[str]]
    sources: dict[str, list[str]]
    mediums: dict[str, str]
    click_ids: dict[str, str]
    assistants: dict[str, list[str]]


@cache
def outside() -> Outside:
    text = Path(__file__).with_name("outside.toml").read_bytes()
    return msgspec.toml.decode(text, type=Outside)


@cache
def _channels() -> dict[str, str]:
    return {host: channel for channel, hosts in outside().hosts.items() for host in hosts}


@lru_cache(1 << 14)
def channel_of_host(host: str) -> str | None:
    name, _, site = host.partition(".")
    hands_back = name in outside().handing_back and "." in site
    return "direct" if hands_back else listed_channel(host, _channels())


def listed_channel(host: str, channels: dict[str, str]) -> str | None:
    """The longest entry wins. One that ends with `.*` stands for any country's domain."""
    labels = host.split(".")
    for first in range(len(labels)):
        name = ".".join(labels[first:])
        if channel := channels.get(name) or channels.get(_COUNTRY.sub(".*", name)):
            return channel
    return None
