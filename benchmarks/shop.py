"""A made-up shop whose truth is known: its visits, and the log that they leave."""

import math
import random
import time
from dataclasses import dataclass, field
from itertools import groupby

MONDAY, HOUR, DAY = 1_740_960_000, 3600, 86400
SITE, PAUSE = "https://shop.example", 10
PRODUCTS = [f"/item/{number}" for number in range(1, 31)]
PAGES = ["/", "/about", "/faq", "/offers", "/brands", "/stores", *PRODUCTS]
WEIGHTS = [12, 2, 2, 3, 2, 1, *(6 / (3 + rank) for rank in range(len(PRODUCTS)))]
FUNNEL = ["/cart", "/checkout", "/thanks"]
SOURCES = {
    "search": "https://www.google.com/",
    "direct": "-",
    "social": "https://t.co/x",
    "referral": "https://partner.example/links",
    "ai": "https://chatgpt.com/",
}
AGENTS = {
    "desktop": "Mozilla/5.0 (X11; Linux x86_64; rv:135.0) Gecko/20100101 Chrome/133.0",
    "mobile": "Mozilla/5.0 (iPhone; CPU iPhone OS 18_3 like Mac OS X) Mobile/15E148 Safari/604.1",
}


@dataclass
class Request:
    page: str
    status: int = 200
    method: str = "GET"
    ms: int = 80


@dataclass
class Visit:
    visitor: int
    start: int
    channel: str
    device: str
    requests: list[Request] = field(default_factory=list)

    @property
    def pages(self) -> list[str]:
        return [r.page for r in self.requests if r.method == "GET" and r.status == 200]

    @property
    def day(self) -> int:
        return (self.start - MONDAY) // DAY


def browsing(chance: random.Random, effects: dict[str, float]) -> list[str]:
    """Longer visits buy more often. Each page of `effects` multiplies the chance."""
    count = min(14, 1 + int(chance.expovariate(1 / 2.5)))
    pages = [page for page, _ in groupby(chance.choices(PAGES, WEIGHTS, k=count))]
    buys = 0.03 * len(pages) ** 0.8
    for page, factor in effects.items():
        if chance.random() < 0.15:
            pages.insert(chance.randint(0, len(pages)), page)
            buys *= factor
    if chance.random() < min(1, 2 * buys):
        pages += FUNNEL[: chance.choice([1, 2, 3, 3])]
    return pages


def visits(
    seed: int, a_day: int, days: int, effects: dict[str, float] | None = None, swing: float = 0.08
) -> list[Visit]:
    """Weekends and nights are quieter, and each day is busier or calmer by about `swing`."""
    chance, found = random.Random(seed), list[Visit]()
    hours = [1.2 - math.cos((hour - 3) * math.tau / 24) for hour in range(24)]
    for day in range(days):
        mean = a_day * (0.7 if day % 7 >= 5 else 1.12) * chance.lognormvariate(0, swing)
        for hour in chance.choices(range(24), hours, k=round(chance.gauss(mean, mean**0.5))):
            start = MONDAY + day * DAY + hour * HOUR + chance.randrange(HOUR - 20 * PAUSE)
            [channel] = chance.choices(list(SOURCES), [40, 30, 15, 10, 5])
            requests = [Request(page) for page in browsing(chance, effects or {})]
            found.append(Visit(len(found), start, channel, chance.choice(list(AGENTS)), requests))
    return found


def lines(some: list[Visit], assets: bool = True) -> list[str]:
    """In the combined format, with a duration at the end."""
    rows = []
    for visit in some:
        client = f"2001:db8:{visit.visitor >> 16:x}:{visit.visitor & 65535:x}::1"
        referrer = SOURCES[visit.channel]
        for step, request in enumerate(visit.requests):
            made = [(request, referrer)]
            if request.method == "GET" and request.status == 200:
                referrer = SITE + request.page
                made += [(Request("/site.css"), referrer)] * assets
            for item, came_from in made:
                second = visit.start + PAUSE * step
                stamp = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(second))
                asked = f'"{item.method} {item.page} HTTP/1.1" {item.status} 500'
                told = f'"{came_from}" "{AGENTS[visit.device]}" {item.ms / 1000:.3f}'
                rows.append((second, f"{client} - - [{stamp}] {asked} {told}\n"))
    return [line for _, line in sorted(rows, key=lambda row: row[0])]
