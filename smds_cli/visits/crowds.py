"""Which addresses many people share, and how thick they come. Each day stands alone."""

import numpy as np

from smds_cli.model import Array, Columns, take
from smds_cli.schema import CDN, GET
from smds_cli.visits.grouping import among, mixed, places_in, previous
from smds_cli.visits.lines import is_answered
from smds_cli.visits.urls import SITE, Urls
from smds_cli.visits.windows import days_of, tallied

AGENTS_OF_A_CROWD = 5
SECOND_TRY, MOST_PATIENCE = 12, 900
"""In seconds."""
ADDRESS_TYPES = {"day": "<i8", "client": "<u8"}
NETWORK_TYPES = {"day": "<i8", "network": "<u8", "patience": "<u2"}


class Crowds:
    def __init__(self, addresses: Columns, networks: Columns) -> None:
        self.addresses, self.networks = addresses, networks
        self._addresses = mixed(addresses["client"], addresses["day"])
        self._networks = mixed(networks["network"], networks["day"])

    def is_shared(self, lines: Columns, days: Array) -> Array:
        return _is_shared(lines, days, self._addresses)

    def patience(self, networks: Array, days: Array) -> Array:
        """For so long, someone who arrives with the same agent is likelier back than new."""
        at = places_in(mixed(networks, days), self._networks)
        return np.append(self.networks["patience"], np.uint16(MOST_PATIENCE))[at]


def gather(requests: Columns, urls: Urls) -> Crowds:
    """The requests are in order of time."""
    lines = take(requests, (requests["method"] == GET) & is_answered(requests["status"]))
    days = days_of(lines["time"])
    keys = mixed(lines["client"], days)
    new = previous(mixed(keys, urls.agents.values[lines["agent"]])) < 0
    labels = take({"day": days, "client": lines["client"]}, new)
    addresses = tallied(keys[new], labels, {"agents": new[new]})
    addresses = take(addresses, addresses.pop("agents") >= AGENTS_OF_A_CROWD)
    arrives = _is_shared(lines, days, mixed(addresses["client"], addresses["day"]))
    arrives &= urls.of_referrers("way", lines["referrer"]) != SITE
    lines = take({"day": days, "network": lines["network"], "time": lines["time"]}, arrives)
    keys, times = mixed(lines["network"], lines["day"]), lines.pop("time").astype(np.int64)
    before = previous(keys)
    counts = {"gaps": before >= 0, "seconds": (times - times[before]) * (before >= 0)}
    networks = tallied(keys, lines, counts)
    usual_gap = networks.pop("seconds") // np.maximum(networks.pop("gaps"), 1)
    # About one arrival in ten has a given agent, and about one visit in a hundred goes on with a
    # second arrival after about so long.
    patience = np.clip(usual_gap // 8, SECOND_TRY, MOST_PATIENCE).astype(np.uint16)
    return Crowds(addresses, networks | {"patience": patience})


def _is_shared(lines: Columns, days: Array, shared: Array) -> Array:
    return (lines["address_kind"] == CDN) | among(mixed(lines["client"], days), shared)
