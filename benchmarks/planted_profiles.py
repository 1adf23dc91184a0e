"""Sessions drawn from known profiles, and the measures that compare found profiles with them."""

from dataclasses import dataclass, replace
from datetime import UTC

import numpy as np

from smds_cli.answers.profiles import describe
from smds_cli.config.dynaweb_settings import DynaWebSettings
from smds_cli.config.settings import Pages
from smds_cli.mining.dynaweb.companions import traits
from smds_cli.mining.dynaweb.miner import DynaWeb
from smds_cli.model import Sequences, Sessions
from smds_cli.pages.types import learn_types
from smds_cli.visits.calendar import DAY, Calendar

FOUND_COSINE = 0.8
MONDAY = 1_704_067_200
HUBS = 4


@dataclass
class Site:
    """Trends shaped like the paper's Table 1: 33 to 177 sessions, a few pages of falling relevance.

    They overlap: half pass through a hub page, and half share a page with the trend before.
    Noise sessions, and the stray page in three sessions of ten, follow Zipf's law over the site.
    """

    trends: list[dict[int, float]]
    shares: np.ndarray
    by_popularity: np.ndarray
    popularity: np.ndarray

    @classmethod
    def random(cls, rng, urls=369, count=20):
        by_popularity = rng.permutation(urls)
        unused = iter(rng.permutation(by_popularity[HUBS:]).tolist())
        trends = []
        for _ in range(count):
            relevance = np.sort(rng.uniform(0.25, 1, rng.integers(3, 8)))[::-1]
            trend = {next(unused): weight for weight in relevance}
            if rng.random() < 0.5:
                trend[int(by_popularity[rng.integers(HUBS)])] = rng.uniform(0.5, 1)
            if trends and rng.random() < 0.5:
                trend[next(iter(trends[-1]))] = rng.uniform(0.5, 1)
            trends.append(trend)
        sizes = np.exp(rng.uniform(np.log(33), np.log(177), count))
        zipf = np.cumsum(1 / (np.arange(urls) + 10))
        return cls(trends, sizes / sizes.sum(), by_popularity, zipf / zipf[-1])

    def visits(self, rng, count, noise=0.1, shares=None):
        """`count` sessions, each a list of pages."""
        shares = self.shares if shares is None else np.asarray(shares) / np.sum(shares)
        visits = []
        for kind in rng.choice(len(shares), count, p=shares):
            if rng.random() < noise:
                visits.append(self._any_pages(rng, rng.integers(1, 9)))
                continue
            trend = self.trends[kind]
            pages = [page for page, weight in trend.items() if rng.random() < weight]
            strays = self._any_pages(rng, 1) if rng.random() < 0.3 else []
            visits.append((pages or [next(iter(trend))]) + strays)
        return visits

    def _any_pages(self, rng, count):
        return self.by_popularity[np.searchsorted(self.popularity, rng.random(count))].tolist()


def sequences_of(visits):
    return Sequences.of([[2 * page for page in visit] for visit in visits])


def page_names(count):
    return [f"/{page:07}" for page in range(count)]


def sessions_of(visits, pages, starts=None):
    sequences = sequences_of(visits)
    times = None if starts is None else np.repeat(starts, sequences.lengths).astype(np.uint32)
    return Sessions(pages, sequences, np.arange(len(visits), dtype=np.uint64), times, starts)


def daily_sessions(site, rng, daily_shares, per_day):
    """Sessions from a Monday on, with a row of the trends' shares for each day."""
    visits = [visit for shares in daily_shares for visit in site.visits(rng, per_day, 0.1, shares)]
    starts = MONDAY + np.arange(len(visits)) * DAY // per_day
    return sessions_of(visits, page_names(len(site.by_popularity)), starts)


def mined(sessions, settings=None, seed=0, batch_size=1500):
    miner = DynaWeb(settings or DynaWebSettings(), seed)
    for number in range(sessions.batch_count(batch_size)):
        miner.learn(number, sessions.batch(number, batch_size))
    return miner


def report(sessions, top=1000, **mining):
    calendar = None if sessions.starts is None else Calendar.of(sessions.starts, UTC)
    return describe(mined(sessions, **mining), sessions, calendar, top)


def with_types(sessions):
    return replace(sessions, types=learn_types(sessions.pages, sessions.sequences, Pages()))


def report_by_type(visits, urls, seed=0):
    """As `smds dynaweb` would, for a site whose pages are siblings in one folder."""
    seen = traits(with_types(sessions_of(visits, [f"/docs{page}" for page in page_names(urls)])))
    return describe(mined(seen.to_learn, seed=seed), seen.to_count, None, 1000)


def vector(profile):
    """A reported profile of a planted site, by page number. A type is no planted page."""
    pages = profile.pages.items()
    return {-1 if "{" in page else int(page[-7:]): weight for page, weight in pages}


def cosine(left, right):
    product = sum(weight * right.get(page, 0) for page, weight in left.items())
    squares = sum(w * w for w in left.values()) * sum(w * w for w in right.values())
    return product / squares**0.5 if product else 0.0


def profile_of(trend, profiles):
    """The reported profile that stands for a planted trend, if any does."""
    best = max(profiles, key=lambda profile: cosine(trend, vector(profile)))
    return best if cosine(trend, vector(best)) >= FOUND_COSINE else None


def f1(found, trends):
    """Each trend may be claimed by one found profile, so duplicates count against precision."""
    left = list(trends)
    for profile in found:
        best = max(left, key=lambda trend: cosine(profile, trend), default=None)
        if best and cosine(profile, best) >= FOUND_COSINE:
            left.remove(best)
    return 2 * (len(trends) - len(left)) / (len(found) + len(trends))
