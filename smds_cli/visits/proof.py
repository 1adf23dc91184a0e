"""Person or machine? Holds each visit to the proof that the site's people show in those weeks."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from smds_cli.config.settings import Proof, Settings
from smds_cli.model import Array, Columns, take
from smds_cli.visits.grouping import mixed
from smds_cli.visits.urls import FINDER, SITE
from smds_cli.visits.windows import Windows, days_of

SIGNS = {
    "time": "<u4",
    "length": "<u4",  # in views
    "visitor": "<u8",
    "browser": "<u8",
    "place": "<u8",  # of the first view
    "source": "<u8",  # the host of an outside referrer
    "way": "u1",
    "held": "?",  # its lines came with their assets, and no setting exempts it
    "shared": "?",
    "blind": "?",
    "resumed": "?",  # from a page of the site
    "loaded": "?",  # assets or calls, for any page
    "entry_loaded": "?",
    "revalidated": "?",  # a page that it had in its cache
    "followed": "?",  # a link, after a pause
    "pages": "<u4",  # that could load assets, as a download cannot
    "moves": "<u4",
    "linked": "<u4",  # moves with an own referrer
    "onward": "<u4",  # moves from the page before
    "pauses": "<u4",
}
RULES = ("fleet", "unproven")
"""A verdict is a rule's place here, counted from 1."""

HABIT = 0.6
"""The share of people who must show a proof before anyone is asked for it."""
FEWEST_PEOPLE = 5
BORNE_OUT = 0.4
"""The share of proven visits that vouches for the rest of a cohort."""
TOUR = 3
"""Moves."""
PAGES_OF_A_CRAWL = 6
_ONE = 1024  # weights are whole numbers, so that their sums do not depend on any order


class Judgement(NamedTuple):
    verdicts: Array  # 0 for a person
    asked_for: list[Proof]  # on any day


def judge(visits: Columns, settings: Settings) -> Judgement:
    verdicts, held = np.zeros(len(visits["held"]), np.uint8), visits["held"]
    if not held.any():
        return Judgement(verdicts, [])
    crowd = _Crowd(take(visits, held), settings.site.proof)
    rules = [
        applies_to(crowd) & (rule not in settings.bots.skip_rules)
        for rule, applies_to in zip(RULES, (_in_a_fleet, _is_unproven), strict=True)
    ]
    verdicts[held] = np.select(rules, [1, 2])
    asked: dict[Proof, Array] = {"assets": crowd.loads_assets, "links": crowd.follows_links}
    return Judgement(verdicts, [name for name, mask in asked.items() if mask.any()])


class _Crowd:
    """Each figure is given for every visit: that of its cohort, in the days around it."""

    def __init__(self, visits: Columns, given: tuple[Proof, ...] | None) -> None:
        self.visits, self._given, self._days = visits, given, days_of(visits["time"])
        self.proven = visits["loaded"] | visits["followed"]
        self.could_prove = (visits["pages"] > 0) | self.proven
        self.site, self.agent, self.visitor = map(
            self.cohorts, (visits["blind"], visits["browser"], visits["visitor"])
        )
        # The owner's hundred visits say no more of the site than a stranger's one.
        self.weights = _ONE // np.minimum(self.visitor.sum(np.ones_like(self.proven)), _ONE)
        self.weights[visits["shared"]] = _ONE

    def cohorts(self, keys: Array) -> Windows:
        return Windows(keys, self._days)

    def weight(self, cohorts: Windows, mask: Array) -> Array:
        return cohorts.sum(self.weights * mask) / _ONE

    @cached_property
    def likely_people(self) -> Array:
        """Known as such without a look at their assets, so that they show what people load."""
        visits = self.visits
        found = (visits["way"] == FINDER) & (self.agent.sum(self.proven) > 0)
        moved_on = np.where(visits["blind"], visits["pauses"] > 0, visits["followed"])
        return (found | moved_on) & ~visits["resumed"] & (visits["pages"] > 0)

    @cached_property
    def loads_assets(self) -> Array:
        if self._given is not None:
            return np.full(len(self.proven), "assets" in self._given)
        loaded = self.visits["entry_loaded"]
        # On a site of one page nobody moves on, so a few who load assets make a start.
        start = np.minimum(self.weight(self.site, loaded & ~self.likely_people), FEWEST_PEOPLE)
        people = self.weight(self.site, self.likely_people) + start
        loaders = self.weight(self.site, self.likely_people & loaded) + start
        return (loaders >= FEWEST_PEOPLE) & (loaders >= HABIT * people)

    @cached_property
    def page_loads_assets(self) -> Array:
        """A cache in front may hide the assets of some pages only."""
        possible = self.loads_assets & (self.visits["pages"] > 0)
        if self._given is not None:
            return possible
        pages = self.cohorts(self.visits["place"])
        people = self.weight(pages, self.likely_people)
        loaders = self.weight(pages, self.visits["entry_loaded"])
        return possible & ((people < 3) | (3 * loaders >= people))

    @cached_property
    def follows_links(self) -> Array:
        visits = self.visits
        if self._given is not None:
            return ~visits["blind"] & ("links" in self._given)
        moved = self.proven & (visits["moves"] > 0)
        linked = self.weight(self.site, moved & (visits["linked"] > 0))
        return (
            ~visits["blind"]
            & (linked >= FEWEST_PEOPLE)
            & (linked >= HABIT * self.weight(self.site, moved))
        )

    @cached_property
    def returning(self) -> Array:
        """Those whose visitor has shown proof on other visits, and so has a warm cache."""
        proven = self.visitor.sum(self.proven) - self.proven
        return (
            ~self.visits["shared"]
            & (proven > 0)
            & (4 * proven >= self.visitor.sum(self.could_prove))
        )

    @cached_property
    def arrivals(self) -> Windows:
        """An agent's visits through search engines and the like, and apart from them its others."""
        return self.cohorts(mixed(self.visits["browser"], self.visits["way"] == FINDER))

    @cached_property
    def sources(self) -> Windows:
        return self.cohorts(self.visits["source"])

    def never_proven(self, cohorts: Windows) -> Array:
        """Where people would have shown proof five times or more, and hardly any is shown."""
        # With no assets to go by, one visit in ten is taken to follow a link.
        rate = np.where(self.loads_assets, HABIT, 0.1 * self.follows_links)
        expected = self.weight(cohorts, self.could_prove) * rate
        return (expected >= FEWEST_PEOPLE) & (20 * self.weight(cohorts, self.proven) <= expected)

    def share_proven(self, cohorts: Windows, usual: Array | float) -> Array:
        """A small cohort is taken to be much like the `usual` one."""
        return (cohorts.sum(self.proven) + 2 * usual) / (cohorts.sum(self.could_prove) + 2)


def _in_a_fleet(crowd: _Crowd) -> Array:
    visits = crowd.visits
    referred = (visits["way"] >= SITE) & (visits["way"] != FINDER)
    fleet = crowd.never_proven(crowd.arrivals) | referred & crowd.never_proven(crowd.sources)
    # All who come by one link may want just that page, so only a lack of assets tells against them.
    fleet &= ~referred | crowd.loads_assets
    # A person may look at one page every day, but does not jump into many and never go on.
    jumps = ~crowd.proven & (visits["way"] != FINDER) & (visits["pages"] > 0)
    same_page = crowd.cohorts(mixed(visits["visitor"], visits["place"]))
    pages = crowd.visitor.sum(jumps * _ONE // np.maximum(same_page.sum(jumps), 1))
    fleet |= crowd.follows_links & ~visits["shared"] & (pages > (PAGES_OF_A_CRAWL - 1) * _ONE)
    fleet &= ~crowd.proven & ~crowd.returning & ~(visits["blind"] & (visits["pauses"] > 0))
    # Some crawlers send referrers and wait, but no browser goes without assets time after time.
    without_assets = (crowd.agent.sum(visits["loaded"]) == 0) & (visits["pages"] > 0)
    without_assets &= crowd.loads_assets & ~visits["blind"]
    return fleet | without_assets & (crowd.agent.sum(crowd.could_prove) >= 2 * FEWEST_PEOPLE)


def _is_unproven(crowd: _Crowd) -> Array:
    visits, found = crowd.visits, crowd.visits["way"] == FINDER
    direct = visits["way"] < SITE
    usual = crowd.site.sum(crowd.proven & ~found) / np.maximum(
        crowd.site.sum(crowd.could_prove & ~found), 1
    )
    share = crowd.share_proven(crowd.arrivals, np.where(found, 1, usual))
    share = np.where(direct | found, share, crowd.share_proven(crowd.sources, share))
    no_assets = crowd.page_loads_assets & (share < BORNE_OUT)
    tours = visits["moves"] >= TOUR
    no_links = crowd.follows_links & tours & (visits["linked"] == 0) & ~found
    # With no referrers, it takes two signs.
    rushed = crowd.page_loads_assets & tours & (4 * visits["pauses"] <= visits["moves"])
    unproven = np.where(visits["blind"], rushed, no_assets | no_links) & ~crowd.proven
    return (unproven | _crawls_politely(crowd)) & ~crowd.returning


def _crawls_politely(crowd: _Crowd) -> Array:
    """It follows links and waits, but loads nothing where nearly every long visit does."""
    visits = crowd.visits
    works_through_lists = 2 * visits["onward"] < visits["moves"]
    suspect = visits["pages"] >= np.where(works_through_lists, 1, 2) * PAGES_OF_A_CRAWL
    suspect &= ~(visits["loaded"] | visits["revalidated"] | visits["blind"])
    long = crowd.likely_people & (visits["pages"] > TOUR) & ~suspect
    loaders, others = (
        crowd.weight(crowd.site, long & (visits["loaded"] == x)) for x in (True, False)
    )
    return suspect & crowd.loads_assets & (loaders >= FEWEST_PEOPLE) & (loaders >= 19 * others)
