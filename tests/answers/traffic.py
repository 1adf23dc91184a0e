"""Made-up visits, each (visitor, start, pages), and the log that they leave."""

import random
import time
from itertools import groupby
from urllib.parse import quote

from tests.naive.answers import PAUSE

MONDAY, DAY, WEEK = 1_740_960_000, 86400, 7 * 86400
PAGES = ["/", *(f"/{folder}/{name}" for folder in ("docs", "shop") for name in "abcdefgh")]
WEIGHTS = [1 / rank for rank in range(1, len(PAGES) + 1)]
AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:135.0) Gecko/20100101 Firefox/135.0"


def steady(seed, count, days):
    """Weekends have a journey of their own."""
    chance, visits = random.Random(seed), []
    for number in range(count):
        second = number * (days * DAY - 100) // count
        pages = chance.choices(PAGES, WEIGHTS, k=chance.choice([1, 1, 2, 3, 4, 6]))
        if second // DAY % 7 >= 5 and chance.random() < 0.3:
            pages = ["/weekend", "/weekend/walks"]
        visits.append((number, MONDAY + second, [page for page, _ in groupby(pages)]))
    return visits


def planted(pages, count, first_day, days, visitor=None):
    start, gap = MONDAY + first_day * DAY, days * DAY // count
    return [(visitor or 10**6 + n, start + n * gap + 7, pages) for n in range(count)]


def write_log(path, visits, failing=0):
    """Every `failing`th visit ends in an error. Returns those errors."""
    lines, failures = [], []
    for number, (visitor, start, pages) in enumerate(visits):
        requests = [(page, 200) for page in pages]
        if failing and number % failing == 0:
            requests.append((f"/docs/old{number % 3}", 404 if number % 2 else 500))
            failures.append((pages[-1], *requests[-1]))
        for step, (page, status) in enumerate(requests):
            stamp = time.strftime("%d/%b/%Y:%H:%M:%S", time.gmtime(start + PAUSE * step))
            client = f"2001:db8:{visitor >> 16:x}:{visitor & 65535:x}::1"
            request = f'"GET {quote(page)} HTTP/1.1" {status} 5 "-" "{AGENT}"'
            lines.append(f"{client} - - [{stamp} +0000] {request}\n")
    path.write_text("".join(lines))
    return failures
