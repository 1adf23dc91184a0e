"""Made-up shops, blogs, forums and job boards with thousands of URLs, each with a planted route."""

import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, groupby
from string import Formatter
from typing import NamedTuple

from benchmarks.log_lines import Request, render
from benchmarks.synthetic import DAY, START, SYSTEMS

ITEMS, OWNERS = 3000, 150
FIXED = ("/about", "/contact", "/faq", "/terms", "/privacy-policy", "/login")


class Scheme(NamedTuple):
    """How a site spells its kinds of page, and the kinds that its planted route leads over."""

    section: str
    item: str
    steps: tuple[str, ...]  # the pages after an item; `owner` is a brand, author or company
    owner: str = ""
    sections: int = 12
    home: str = "/"


CART = ("/cart", "/checkout")
SCHEMES = {
    "shop": Scheme("/category/{section}", "/product/{slug}", CART, "/brand/{owner}"),
    "shop by ids": Scheme("/c/{s}", "/p/{id}", CART, sections=30),
    "shop in one folder": Scheme(
        "/shop/{section}", "/shop/{section}/{slug}", ("/shop/cart", "/shop/checkout")
    ),
    "shop of departments": Scheme("/{section}", "/{section}/{slug}", CART, "/brands/{owner}"),
    "shop with marks": Scheme("/{section}-c-{s}.html", "/{slug}-p-{id}.html", CART),
    "flat shop": Scheme("/{section}", "/{slug}", CART, sections=16),
    "shop by collection": Scheme(
        "/collections/{section}", "/collections/{section}/products/{slug}", CART, sections=6
    ),
    "shop in languages": Scheme(
        "/{lang}/c/{section}", "/{lang}/{slug}/dp/B0{id}", ("/{lang}/cart",), home="/{lang}/"
    ),
    "shop by query": Scheme(
        "/index.php?route=product/category&path={s}",
        "/index.php?route=product/product&product_id={id}",
        ("/index.php?route=checkout/cart", "/index.php?route=checkout/checkout"),
    ),
    "blog": Scheme(
        "/category/{section}/", "/{year}/{month}/{slug}/", ("/subscribe/",), "/author/{owner}/"
    ),
    "flat blog": Scheme("/tag/{section}/", "/{slug}/", ("/subscribe/", "/thank-you/"), sections=80),
    "blog by query": Scheme("/?cat={s}", "/?p={id}", ("/?page_id=2",), sections=8),
    "forum": Scheme(
        "/viewforum.php?f={s}", "/viewtopic.php?t={id}", ("/ucp.php", "/posting.php"), sections=5
    ),
    "forum in one script": Scheme(
        "/index.php?board={s}.0",
        "/index.php?topic={id}.0",
        ("/index.php?action=login", "/index.php?action=post"),
        "/index.php?action=profile&id={o}",
        home="/index.php",
    ),
    "job board": Scheme(
        "/jobs/{section}",
        "/jobs/{id}-{slug}",
        ("/jobs/{id}-{slug}/apply", "/applied"),
        "/co/{owner}",
    ),
    "job board by company": Scheme(
        "/search/{section}", "/{owner}/jobs/{id}", ("/{owner}/jobs/{id}/apply",), "/{owner}"
    ),
}


@dataclass(frozen=True)
class Traffic:
    visits: list[list[str]]
    planted: list[list[str]]  # those of the visits that take the route, less their detours
    fixed: list[str]  # pages that must stay themselves

    def route(self, records: Iterable[dict]) -> list[str]:
        """The planted route by the types in these sessions, if nine in ten of its visits agree."""
        types = {}
        for record in records:
            types |= zip(record["pages"], record["types"], strict=True)
        routes = Counter(tuple(map(types.get, pages)) for pages in self.planted)
        [(route, count)] = routes.most_common(1)
        return list(route) if count >= 0.9 * len(self.planted) else []

    def lines(self, days: int = 14) -> list[str]:
        agent = f"Mozilla/5.0 ({SYSTEMS[0]}) Gecko/20100101 Firefox/135.0"
        requests = (
            Request(
                START + number * days * DAY // len(self.visits) + 20 * step,
                f"198.18.{number >> 8 & 255}.{number & 255}",
                agent,
                page,
            )
            for number, visit in enumerate(self.visits)
            for step, page in enumerate(visit)
        )
        return list(render(sorted(requests), "combined"))


def traffic(scheme: Scheme, count: int, seed: int = 0, share: float = 0.1) -> Traffic:
    """Most visitors wander by their page's links, with Zipf's law for the items."""
    rng = random.Random(seed)

    def words(most: int, fewest: int = 1) -> str:
        return "-".join(
            "".join(rng.choice("bdfgklmnprstv") + rng.choice("aeiou") for _ in range(3))
            for _ in range(rng.randint(fewest, most))
        )

    sections = [{"section": words(2), "s": n + 1} for n in range(scheme.sections)]
    owners = [{"owner": words(2), "o": n + 1} for n in range(OWNERS)]
    items = [
        {"slug": words(5, 2), "id": 100 + n, "year": rng.randint(2019, 2024)}
        | {"month": f"{rng.randint(1, 12):02}"}
        | rng.choice(owners)
        | sections[min(rng.randrange(len(sections)), rng.randrange(len(sections)))]
        for n in range(ITEMS)
    ]
    rng.shuffle(items)
    popularity = list(accumulate(1 / rank for rank in range(2, ITEMS + 2)))

    def any_item(near: dict | None = None) -> dict:
        drawn = rng.choices(items, cum_weights=popularity, k=8 if near else 1)
        return next((item for item in drawn if near and item["s"] == near["s"]), drawn[0])

    first, *later = scheme.steps
    links = {
        scheme.home: {scheme.section: 5, scheme.item: 2, FIXED: 1, None: 4},
        scheme.section: {scheme.item: 6, scheme.section: 1, scheme.home: 1, None: 2},
        scheme.item: {scheme.item: 3, scheme.section: 2, scheme.owner: 1, first: 0.4, None: 5},
        scheme.owner: {scheme.item: 1, None: 1},
        FIXED: {scheme.home: 1, FIXED: 1, None: 2},
        first: {scheme.item: 1, None: 2} | dict.fromkeys(later[:1], 1),
    }

    def wander(lang: str) -> list[str]:
        [kind] = rng.choices([scheme.home, scheme.section, scheme.item, FIXED], [30, 15, 50, 5])
        item, pages = any_item(), []
        while kind is not None:
            if kind in (scheme.item, scheme.section):
                item = any_item(item if pages and rng.random() < 0.8 else None)
            pages += [(rng.choice(FIXED) if kind is FIXED else kind).format(**item, lang=lang)]
            onward = links.get(kind, {None: 1})
            [kind] = rng.choices(list(onward), list(onward.values()))
        return list(filter(None, pages))

    visits, planted = [], []
    for _ in range(count):
        lang = rng.choice(("en", "de", "fr"))
        if rng.random() < share:
            item = any_item()
            kinds = (scheme.home, scheme.section, scheme.item, *scheme.steps)
            planted.append([kind.format(**item, lang=lang) for kind in kinds])
            pages = []
            for page in planted[-1]:
                pages += [page, *wander(lang)[: rng.random() < 0.1]]
        else:
            pages = wander(lang)
        visits.append([page for page, _ in groupby(pages)])
    steps = [step for step in scheme.steps if not any(part[1] for part in Formatter().parse(step))]
    return Traffic(visits, planted, [*FIXED, *steps])
