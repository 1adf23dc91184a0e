"""Adds to the sessions their attributes and links, and tells which failures are people's."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from smds_cli.config.settings import Settings
from smds_cli.model import FAILED_PAGE, Array, Columns, Sessions, distinct, distinct_counts
from smds_cli.pages.rules import EXCLUDED
from smds_cli.pages.spelling import without_www
from smds_cli.schema import HOST_MARK, NOT_FOUND
from smds_cli.store import words
from smds_cli.store.database import Store
from smds_cli.visits.actions import SIGNS_OF_A_PERSON
from smds_cli.visits.assembly import Assembled
from smds_cli.visits.attributes import label
from smds_cli.visits.site import SiteModel
from smds_cli.visits.urls import FINDER, ROOT, SITE, UNSAID, Urls
from smds_cli.visits.windows import days_of

FEW_LOADERS = 0.25
REFUSED = (401, 403)
"""As servers answer referrer spam."""


def with_details(
    assembled: Assembled, store: Store, urls: Urls, site: SiteModel, settings: Settings
) -> Sessions:
    sessions, names, entries, steps, *_ = assembled

    def words_of(field: str, ids: Array) -> Iterable[str]:
        return names.stored(store, ids) if field == "page" else words.words(store, field, ids)

    referrers, actions = _Referrers(assembled, store, urls, site), dict(sessions.actions or {})
    actions["referring_page"] = referrers.pages(actions, actions["came_from"])
    actions["link"], links = referrers.links(actions)
    last_views = np.zeros(len(sessions.pages), np.uint32)
    np.maximum.at(last_views, sessions.sequences.tokens >> 1, steps["time"])
    actions["variant"] = _is_variant(actions, last_views)
    actions["by_person"] = referrers.by_person(actions, last_views)
    for name in ("referrer", *SIGNS_OF_A_PERSON):
        del actions[name]
    entries = entries | {"referrer": site.from_outside(entries["referrer"], entries["time"])}
    return replace(
        sessions,
        actions=actions,
        attributes=label(sessions, entries, settings.site, words_of),
        referring_pages=referrers.pages(steps, np.roll(sessions.sequences.tokens >> 1, 1)),
        links=links,
    )


def _is_variant(actions: Columns, last_views: Array) -> Array:
    """The requests that were not found with some query, for a page that exists without it."""
    pages, last_missed = actions["page"], np.zeros_like(last_views)
    not_found = np.isin(actions["status"], NOT_FOUND)
    missed = not_found & ~actions["lost_query"]
    np.maximum.at(last_missed, pages[missed], actions["time"][missed])
    exists = last_views[pages] > np.minimum(last_missed[pages], actions["time"])
    return actions["lost_query"] & exists & not_found & (actions["kind"] == FAILED_PAGE)


class _Referrers:
    def __init__(self, assembled: Assembled, store: Store, urls: Urls, site: SiteModel) -> None:
        self._sessions, self._names = assembled.sessions, assembled.names
        self._loaders = assembled.loaders
        self._store, self._urls, self._site = store, urls, site
        self._viewed = np.zeros(len(self._sessions.pages) + 1, np.bool_)  # one spare, for page -1
        self._viewed[self._sessions.sequences.tokens >> 1] = True
        self._places = words.PerWord(store, "referrer", self._names.place_of_url, np.int32)

    def pages(self, rows: Columns, seen_last: Array) -> Array:
        """Only pages that people viewed, so that a wrong guess at a host can leak no path."""
        referrers, days = rows["referrer"], days_of(rows["time"])
        self._urls.referrers.learn(referrers)
        found, own = np.full(len(referrers), -1, np.int32), self._site.is_own(referrers, days)
        found[own] = self._places.of(referrers[own])
        sure = (found == seen_last) | ~self._is_vague(referrers, days)
        return np.where(self._viewed[found] & sure, found, np.int32(-1))

    def _is_vague(self, referrers: Array, days: Array) -> Array:
        """With `Referrer-Policy: origin`, every page gives the root."""
        vague = self._urls.of_referrers("place", referrers) == ROOT
        vague[vague] = ~self._site.habits.names_pages(days[vague])
        return vague

    def links(self, actions: Columns) -> tuple[Array, tuple[str, ...]]:
        """Each action's place among the names, or -1. Of another site, only the host is told."""
        referrers, days = actions["referrer"], days_of(actions["time"])
        own = self._site.is_surely_own(referrers, days) & ~self._is_vague(referrers, days)
        own[own] = self._urls.referrer_kinds.of(referrers[own]) & EXCLUDED == 0
        own |= actions["referring_page"] >= 0
        outside = self._urls.of_referrers("way", referrers) >= SITE
        outside &= ~self._site.is_own(referrers, days)
        keys = np.where(own | outside, 2 * referrers.astype(np.int64) + own, -1)
        used = distinct(keys[keys >= 0])
        found = [
            self._names.name_of_url(word) if key & 1 else without_www(word.partition(HOST_MARK)[0])
            for key, word in zip(
                used.tolist(), words.words(self._store, "referrer", used >> 1), strict=True
            )
        ]
        numbers = {name: number for number, name in enumerate(sorted(set(found)))}
        places = np.array([-1, *map(numbers.__getitem__, found)], np.int32)
        return places[used.searchsorted(keys, "right")], tuple(numbers)

    def by_person(self, actions: Columns, last_views: Array) -> Array:
        """A scanner's guess follows no link, and loads nothing."""
        referrers, days, pages = actions["referrer"], days_of(actions["time"]), actions["page"]
        in_session, way = actions["session"] >= 0, self._urls.of_referrers("way", referrers)
        statuses, is_real = actions["status"], last_views[pages] > 0
        # Scanners name the site's root, or the very page that they try.
        is_guess = actions["names_itself"] & ~is_real & (actions["kind"] == FAILED_PAGE)
        linked = (actions["referring_page"] >= 0) & (actions["referring_page"] != pages)
        linked &= in_session | (self._urls.of_referrers("place", referrers) != ROOT)
        # They name Google too, but a real link brings more than one visitor.
        outside = (way >= SITE) & ~self._site.is_own(referrers, days)
        sent = distinct_counts(pages[outside], actions["visitor"][outside], len(last_views))
        is_credible = np.where(is_real, ~actions["lost_query"] | (way == FINDER), sent[pages] > 1)
        outside &= in_session | is_credible & ~np.isin(statuses, REFUSED)
        gone = np.isin(statuses, NOT_FOUND) & (actions["time"] > last_views[pages])
        broke = is_real & ~actions["lost_query"] & (gone | (statuses >= 500))
        # Where few load assets, a session has passed all tests that there are.
        untestable = (way <= UNSAID) | (self._loaders <= in_session * FEW_LOADERS)
        plausible = (outside | broke | untestable) & (in_session | ~actions["guessable"])
        return (actions["proven"] | linked | plausible) & ~is_guess
