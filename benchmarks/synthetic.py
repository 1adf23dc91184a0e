"""A seeded generator of synthetic access logs, for a made-up tea shop.

It feeds the sample logs, the benchmarks and the tests, which know its planted truth.
`python -m benchmarks.synthetic` writes sample_logs/ anew.
"""

import gzip
import heapq
import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from benchmarks.log_lines import Request, render

START = 1_740_960_000  # Monday, 3 March 2025
DAY = 86400
TEAS = "sencha assam earl-grey oolong rooibos chamomile darjeeling matcha jasmine".split()
TOPICS = "water storage history harvest teaware tasting caffeine iced-tea".split()
PLANTED = {
    "buyer": ["/", "/shop", "/shop/sencha", "/cart", "/checkout", "/checkout/payment", "/thanks"],
    "learner": ["/guides", "/guides/brewing", "/guides/temperature", "/shop/teapots"],
    "customer": ["/account", "/account/orders", "/help/delivery"],
    "trade": ["/", "/about", "/wholesale", "/wholesale/prices", "/contact"],
    "campaign": ["/spring-sale", "/shop/first-flush", "/cart", "/checkout"],
    "gift": ["/gifts", "/gifts/winter-box", "/gifts/wrapping"],
}
SYSTEMS = (
    "Windows NT 10.0; Win64; x64",
    "Macintosh; Intel Mac OS X 10_15_7",
    "X11; Linux x86_64",
    "Linux; Android 14; K",
)
WAYS_IN = {  # by kind of visit: each referrer, with the query that its link adds
    "reader": [
        ("https://www.google.com/", ""),
        ("https://chatgpt.com/", ""),
        ("https://t.co/", ""),
    ],
    "browser": [("https://www.google.com/", ""), ("https://teaforum.example/threads/12", "")],
    "buyer": [("https://www.google.com/", "?gclid=Cj0KCQ"), ("https://duckduckgo.com/", "")],
    "learner": [("https://www.google.com/", ""), ("https://www.bing.com/", "")],
}
NEWSLETTER = "?utm_source=newsletter&utm_campaign=spring"
CRAWLERS = (
    "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
    "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)",
    "python-requests/2.32.3",
)
SCRAPER = f"Mozilla/5.0 ({SYSTEMS[1]}) AppleWebKit/605.1.15 (KHTML, like Gecko) Safari/605.1.15"
ORIGIN = "https://example.com"
APP = "/account"  # a single-page app: its further pages never reach the server
PROBES = ("/wp-login.php", "/.env", "/phpmyadmin/", "/.git/config")
BY_HOUR = list(
    accumulate([2, 1, 1, 1, 1, 2, 3, 5, 7, 8, 9, 9, 9, 9, 8, 8, 8, 8, 9, 10, 9, 7, 5, 3])
)


class Visit(NamedTuple):
    start: int
    kind: str
    pages: list[str]


@dataclass(frozen=True)
class Site:
    days: int = 35
    visits_per_day: int = 130
    articles: int = 40
    machines_per_visit: float = 1.0
    assets_per_page: int = 1
    scripted: bool = True  # with calls, a frame and a single-page app, which only referrers show
    seed: int = 1

    def visits(self) -> Iterator[Visit]:
        """The truth: every person's visit, in order of its start."""
        rng = random.Random(self.seed)
        popularity = list(accumulate(1 / rank for rank in range(1, self.articles + 1)))
        for day in range(self.days):
            count = round(
                self.visits_per_day * rng.uniform(0.92, 1.08) * (0.7 if day % 7 > 4 else 1)
            )
            hours = rng.choices(range(24), cum_weights=BY_HOUR, k=count)
            mix = self._mix(day)
            for start in sorted(START + day * DAY + 3600 * h + rng.randrange(3600) for h in hours):
                [kind] = rng.choices(list(mix), list(mix.values()))
                yield Visit(start, kind, _pages(kind, popularity, rng))

    def _mix(self, day: int) -> dict[str, float]:
        """A campaign opens in the last week, while gift shopping dies away."""
        left = self.days - day
        return {
            "reader": 36,
            "browser": 24,
            "buyer": 12,
            "learner": 10,
            "customer": 7,
            "trade": 2,
            "campaign": 14 if left <= 7 else 0,
            "gift": 9 * min(1, max(0, left - 7) / 7),
        }

    def requests(self) -> Iterator[Request]:
        """People's and machines' requests, in order of time."""
        rng = random.Random(self.seed + 1)
        waiting: list[tuple[int, int, Request]] = []
        order = 0
        for number, visit in enumerate(self.visits()):
            while waiting and waiting[0][0] < visit.start:
                yield heapq.heappop(waiting)[2]
            for request in (*self._person(number, visit, rng), *self._machines(visit, rng)):
                heapq.heappush(waiting, (request.second, order := order + 1, request))
        yield from (request for *_, request in sorted(waiting))

    def lines(self, log_format: str = "combined") -> Iterator[str]:
        return render(self.requests(), log_format)

    def _person(self, number: int, visit: Visit, rng: random.Random) -> Iterator[Request]:
        client = f"198.{18 + (number >> 16 & 1)}.{number >> 8 & 255}.{number & 255}"
        system = rng.choice(SYSTEMS)
        agent = (
            f"Mozilla/5.0 ({system}) AppleWebKit/537.36 (KHTML, like Gecko) "
            f"Chrome/{130 + (number >> 17)}.0.0.0 {'Mobile ' * ('Android' in system)}Safari/537.36"
        )
        ways_in = [("-", ""), *WAYS_IN.get(visit.kind, [])]
        now, (referrer, query) = visit.start, ways_in[number % len(ways_in)]
        for step, page in enumerate(visit.pages):
            tracked = NEWSLETTER if page == "/spring-sale" else "" if step else query
            if (
                self.scripted
                and step
                and page.startswith(APP)
                and visit.pages[step - 1].startswith(APP)
            ):
                yield Request(now, client, agent, "/api/account", referrer=ORIGIN + page)
            else:
                yield Request(now, client, agent, page + tracked, referrer=referrer)
            referrer = ORIGIN + page
            images = [f"/img/{rng.randrange(300)}.webp" for _ in range(self.assets_per_page)]
            for asset in images if step or number % 7 == 0 else ["/static/site.css?v=7", *images]:
                yield Request(now + 1, client, agent, asset, referrer=referrer)
            for seconds, target, named in _by_itself(page, number) if self.scripted else ():
                yield Request(now + seconds, client, agent, target, referrer=ORIGIN + named)
            if page == "/cart" and rng.random() < 0.2:
                yield Request(now + 2, client, agent, "/cart/items", 303, "POST", referrer)
            if page == "/guides/brewing" and rng.random() < 0.15:
                yield Request(now + 4, client, agent, "/guides/old-chart", 404, referrer=referrer)
            if page == "/checkout" and rng.random() < 0.05:
                yield Request(now + 5, client, agent, "/checkout/voucher", 500, referrer=referrer)
            now += 8 + min(600, int(rng.expovariate(1 / 45)))

    def _machines(self, visit: Visit, rng: random.Random) -> Iterator[Request]:
        for _ in range(int(self.machines_per_visit + rng.random())):
            now, which = visit.start + rng.randrange(600), rng.randrange(len(CRAWLERS) + 2)
            if which < len(CRAWLERS):
                page = rng.choice([*visit.pages, "/robots.txt", "/feed/"])
                yield Request(now, f"203.0.113.{rng.randrange(20)}", CRAWLERS[which], page)
            elif which == len(CRAWLERS):  # a browser's agent, and a new address for each request
                client = f"2001:db8:{rng.randrange(1, 1 << 16):x}::1"
                yield Request(now, client, SCRAPER, rng.choice(visit.pages))
            else:
                agent = f"Mozilla/5.0 ({SYSTEMS[0]}) Gecko/20100101 Firefox/95.0"
                yield Request(now, f"192.0.2.{rng.randrange(250)}", agent, rng.choice(PROBES), 404)


def _by_itself(page: str, number: int) -> Iterator[tuple[int, str, str]]:
    """What a page fetches unasked: after how many seconds, and with which page as referrer."""
    if page.startswith("/shop/"):
        yield 1, "/api/stock" + page.removeprefix("/shop"), page
    if page == "/contact":
        yield from ((1, "/map-frame", page), (2, "/img/map.webp", "/map-frame"))
    if page == "/guides/temperature":
        yield 1, "/about", page  # prefetched, and never read
    if page == "/cart" and number % 10 == 0:  # left open in a tab
        yield from ((60 * minutes, "/api/cart-total", page) for minutes in range(1, 41, 2))


def _pages(kind: str, popularity: list[float], rng: random.Random) -> list[str]:
    def article() -> str:
        [number] = rng.choices(range(len(popularity)), cum_weights=popularity)
        return f"/blog/{TOPICS[number % len(TOPICS)]}-{number // len(TOPICS) + 1}"

    def tea() -> str:
        return "/shop/" + TEAS[min(rng.randrange(len(TEAS)), rng.randrange(len(TEAS)))]

    if kind == "reader":
        pages = [article() for _ in range(1 + min(40, int(rng.expovariate(0.8))))]
    elif kind == "browser":
        pages = ["/", "/shop", tea(), tea(), tea()][: rng.choice((1, 1, 2, 3, 3, 4, 5))]
    else:
        pages = []
        for page in PLANTED[kind]:
            pages += [page, tea()] if rng.random() < 0.07 else [page]
            if rng.random() < (0.3 if page == "/checkout" else 0.07):
                break
    return [page for page, before in zip(pages, [None, *pages], strict=False) if page != before]


def write_samples(folder: Path) -> None:
    """As logrotate would leave them: the last day plain, the rest compressed."""
    site = Site()
    last_day = START + (site.days - 1) * DAY
    requests = list(site.requests())
    old = "".join(render((item for item in requests if item.second < last_day), "combined"))
    new = "".join(render((item for item in requests if item.second >= last_day), "combined"))
    (folder / "synthetic.log.1.gz").write_bytes(gzip.compress(old.encode(), mtime=0))
    (folder / "synthetic.log").write_text(new)


if __name__ == "__main__":
    write_samples(Path(__file__).parent.parent / "sample_logs")
