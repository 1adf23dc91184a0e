"""Which addresses many people share, and how thick they come. Each day stands alone."""

import numpy as np

from smds_cli.model import Array, Columns, take
from smds_cli.schema import CDN, GET
from smds_cli.visits.call_evidence import LONGEST_PAUSE
from smds_cli.visits.grouping import among, latest, mixed, places_in, previous
from smds_cli.visits.lines import is_answered
from smds_cli.visits.urls import ROOT, SITE, Urls
from smds_cli.visits.windows import days_of, tallied

AGENTS_OF_A_CROWD, ARRIVALS_OF_A_CROWD = 5, 30
"""On one address, in a day. An office may have one browser for all."""
FEWEST_SCATTERED = 10
SECOND_TRY, MOST_PATIENCE = 12, 900
"""In seconds."""
ADDRESS_TYPES = {"day": "<i8", "client": "<u8"}
EDGE_TYPES = {"day": "<i8", "network": "<u8"}
PATIENCE_TYPES = EDGE_TYPES | {"patience": "<u2"}
TYPES = (ADDRESS_TYPES, EDGE_TYPES, PATIENCE_TYPES)


class Crowds:
    def __init__(self, addresses: Columns, edges: Columns, patiences: Columns) -> None:
        self.tables = self.addresses, _, self._patiences = addresses, edges, patiences
        self._addresses = mixed(addresses["client"], addresses["day"])
        self._edges, self._networks = (mixed(t["network"], t["day"]) for t in (edges, patiences))

    def is_edge(self, lines: Columns, days: Array) -> Array:
        return (lines["address_kind"] == CDN) | _on_day(lines["network"], days, self._edges)

    def is_shared(self, lines: Columns, days: Array) -> Array:
        return self.is_edge(lines, days) | _on_day(lines["client"], days, self._addresses)

    def patience(self, networks: Array, days: Array) -> Array:
        """For so long, someone who arrives with the same agent is likelier back than new."""
        at = places_in(mixed(networks, days), self._networks)
        return np.append(self._patiences["patience"], np.uint16(MOST_PATIENCE))[at]


def _on_day(values: Array, days: Array, keys: Array) -> Array:
    return among(mixed(values, days), keys) if len(keys) else np.zeros(len(days), np.bool_)


def gather(requests: Columns, urls: Urls) -> Crowds:
    """The requests are in order of time."""
    lines = take(requests, (requests["method"] == GET) & is_answered(requests["status"]))
    lines |= {"day": days_of(lines["time"]), "browser": urls.agents.values[lines["agent"]]}
    arrives = urls.of_referrers("way", lines["referrer"]) != SITE
    tables = _addresses(lines, arrives), _edges(lines, ~arrives, urls)
    unknown = {name: np.empty(0, kind) for name, kind in PATIENCE_TYPES.items()}
    arrives &= Crowds(*tables, unknown).is_shared(lines, lines["day"])
    return Crowds(*tables, _patiences(take(lines, arrives)))


def _addresses(lines: Columns, arrives: Array) -> Columns:
    keys = mixed(lines["client"], lines["day"])
    counts = {
        "agents": previous(mixed(keys, lines["browser"])) < 0,
        "arrivals": arrives,
        "links": ~arrives,
    }
    found = tallied(keys, {name: lines[name] for name in ADDRESS_TYPES}, counts)
    agents, arrivals, links = map(found.pop, counts)
    # A crawler arrives again and again too, but follows no links.
    busy = (arrivals >= ARRIVALS_OF_A_CROWD) & (2 * links >= arrivals)
    return take(found, busy | (agents >= AGENTS_OF_A_CROWD))


def _edges(lines: Columns, linked: Array, urls: Urls) -> Columns:
    """The networks of a CDN that no list knows: a page goes to one address, its links to others."""
    place = urls.of_pages("place", lines["page"])
    named, times = urls.of_referrers("place", lines["referrer"]), lines["time"].astype(np.int64)
    linked = linked & (named != ROOT) & (named != place)  # those are also sent on arrival

    def given(field: str) -> Array:
        """The line that gave the page named to the same visitor or agent, or -1."""
        who = mixed(lines[field], lines["day"])
        page = latest(mixed(who, named), mixed(who, place), np.ones_like(linked))
        return np.where(linked & (times - times[page] <= LONGEST_PAUSE), page, -1)

    on_this_address = given("visitor") >= 0
    if not (linked & ~on_this_address).any():
        return {name: np.empty(0, kind) for name, kind in EDGE_TYPES.items()}
    elsewhere = np.where(on_this_address, -1, given("browser"))
    counts = {"scattered": (elsewhere >= 0) & (previous(elsewhere) < 0), "links": linked}
    keys = mixed(lines["network"], lines["day"])
    counts["addresses"] = previous(mixed(lines["client"], lines["day"])) < 0
    found = tallied(keys, {name: lines[name] for name in EDGE_TYPES}, counts)
    scattered, links, addresses = map(found.pop, counts)
    return take(
        found, (np.minimum(scattered, addresses) >= FEWEST_SCATTERED) & (3 * scattered > links)
    )


def _patiences(arrivals: Columns) -> Columns:
    keys, times = mixed(arrivals["network"], arrivals["day"]), arrivals["time"].astype(np.int64)
    before = previous(keys)
    counts = {"gaps": before >= 0, "seconds": (times - times[before]) * (before >= 0)}
    found = tallied(keys, {name: arrivals[name] for name in EDGE_TYPES}, counts)
    usual_gap = found.pop("seconds") // np.maximum(found.pop("gaps"), 1)
    # About one arrival in ten has a given agent, and about one visit in a hundred goes on with a
    # second arrival after about so long.
    return found | {
        "patience": np.clip(usual_gap // 8, SECOND_TRY, MOST_PATIENCE).astype(np.uint16)
    }
