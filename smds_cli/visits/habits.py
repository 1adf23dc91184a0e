"""What the site's browsers put in their referrers, which its `Referrer-Policy` decides.

Visitors are counted rather than lines, as one crawler that ignores the policy can outdo them all.
"""

from typing import Literal

import numpy as np

from smds_cli.facts import joined
from smds_cli.model import Array, Columns, take
from smds_cli.visits.call_evidence import AT_ONCE, LONGEST_PAUSE
from smds_cli.visits.grouping import among, mixed, previous
from smds_cli.visits.urls import ROOT, SITE, Urls
from smds_cli.visits.windows import Windows, days_of, tallied

FEWEST_LOADERS = 5
COUNTS = (
    "loaders",  # of a page and of assets
    "movers",  # with a pause between two requests
    "namers",  # of a page other than the root
)
TYPES = {"day": "<i8", "host": "<u8"} | dict.fromkeys(COUNTS, "<u4")
"""Those who named the `host` in a referrer or, under host 0, all of them."""


class Habits:
    def __init__(self, evidence: Columns, own: Array) -> None:
        counts = {name: evidence[name] * (evidence["host"] == 0) for name in COUNTS}
        counts |= {f"own {name}": evidence[name] * own for name in COUNTS}
        daily = tallied(evidence["day"], {"day": evidence["day"]}, counts)
        around = Windows(0 * daily["day"], daily["day"])
        sums = {name: around.sum(daily[name]) for name in counts}
        # With no assets to go by, most who seem to move on may be crawlers.
        sends = np.where(
            sums["loaders"] >= FEWEST_LOADERS,
            3 * sums["own loaders"] >= sums["loaders"],
            10 * (sums["own movers"] + sums["own loaders"]) > sums["movers"],
        )
        names = sends & (3 * sums["own namers"] >= sums["own movers"])
        self.days = {"day": daily["day"], "sends": sends, "names": names}
        self._sending, self._naming = daily["day"][sends], daily["day"][names]

    @property
    def summary(self) -> Literal["pages", "origin", "none"]:
        return "pages" if len(self._naming) else "origin" if len(self._sending) else "none"

    def sends_referrers(self, days: Array) -> Array:
        """Whether browsers tell the site that they come from it."""
        return among(days, self._sending)

    def names_pages(self, days: Array) -> Array:
        """Whether they tell the page too. Under the policy `origin` it is always the root."""
        return among(days, self._naming)


def gather(requests: Columns, assets: Columns, urls: Urls) -> Columns:
    """The requests are in order of time."""
    days, times = days_of(requests["time"]), requests["time"].astype(np.int64)
    parties = mixed(requests["party"], days)
    before = previous(parties)
    waited = times - times[before]
    movers = parties[(before >= 0) & (waited > AT_ONCE) & (waited <= LONGEST_PAUSE)]
    loaders = mixed(assets["party"], days_of(assets["time"]))
    everyone = take({"day": days, "party": parties, "host": 0 * parties}, before < 0)
    everyone["inner"] = np.zeros(len(everyone["day"]), np.bool_)
    rows = joined([everyone, _naming(requests, parties, urls), _naming(assets, loaders, urls)])
    rows = tallied(mixed(rows["party"], rows["host"]), rows, {"inner": rows["inner"]})
    counts = {"loaders": among(rows["party"], loaders) & among(rows["party"], everyone["party"])}
    counts["movers"] = among(rows["party"], movers)
    counts["namers"] = rows["inner"] > 0
    labels = {name: rows[name] for name in ("day", "host")}
    return tallied(mixed(rows["host"], rows["day"]), labels, counts)


def _naming(lines: Columns, parties: Array, urls: Urls) -> Columns:
    rows = np.flatnonzero(urls.of_referrers("way", lines["referrer"]) == SITE)
    referrers = lines["referrer"][rows]
    # A style sheet's own requests name it, whatever a page's policy.
    inner = (urls.of_referrers("place", referrers) != ROOT) & ~urls.of_referrers("style", referrers)
    hosts = urls.of_referrers("host", referrers)
    new = previous(mixed(parties[rows], hosts + inner)) < 0
    rows, hosts, inner = rows[new], hosts[new], inner[new]
    return {
        "day": days_of(lines["time"][rows]),
        "party": parties[rows],
        "host": hosts,
        "inner": inner,
    }
