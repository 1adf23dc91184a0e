"""Tells how a visitor came, from the first view's outside referrer and campaign."""

import re

from smds_cli.config.settings import Site
from smds_cli.pages.campaigns import campaign_of
from smds_cli.pages.outside import channel_of_host, listed_channel, outside
from smds_cli.pages.spelling import host_name, without_www
from smds_cli.schema import HOST_MARK, NOT_LOGGED

UNKNOWN = "unknown"


def typed_host(text: str) -> str:
    """A host in its one spelling, also from a pasted URL."""
    authority = text.rpartition("://")[2].partition("/")[0]
    return without_www(host_name(authority.encode(errors="replace")) or text)


class Channels:
    def __init__(self, settings: Site) -> None:
        self._added: dict[str, str] = {
            typed_host(host): channel
            for channel, hosts in settings.channels.items()
            for host in hosts
        }
        known = outside()
        self._sources = {
            name: channel for channel, names in known.sources.items() for name in names
        }
        self._mediums = {channel: re.compile(text) for channel, text in known.mediums.items()}

    def channel(self, referrer: str, campaign: str) -> str:
        """What the link's maker said of it outweighs where it was clicked."""
        tags, host = campaign_of(campaign), self._host(referrer)
        source, medium = tags.source.lower(), tags.medium.lower()
        click = outside().click_ids.get(tags.click)
        return (
            ("paid" if click == "paid" else None)
            or next(
                (name for name, words in self._mediums.items() if words.fullmatch(medium)), None
            )
            or self._sources.get(source)
            or self.of_host(source)
            or self.of_host(host)
            or click
            or ("referral" if host or source or medium else None)
            or (UNKNOWN if referrer == NOT_LOGGED else "direct")
        )

    def source(self, referrer: str, campaign: str) -> str | None:
        return campaign_of(campaign).source or self._host(referrer) or None

    def _host(self, referrer: str) -> str:
        host = without_www(referrer.rpartition(HOST_MARK)[0])
        return "" if self.of_host(host) == "direct" else host

    def of_host(self, host: str) -> str | None:
        return (listed_channel(host, self._added) if self._added else None) or channel_of_host(host)
