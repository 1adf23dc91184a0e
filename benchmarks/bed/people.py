"""Who visits, and what each one means to do."""

import random
from typing import NamedTuple

AGENTS = tuple(
    f"Mozilla/5.0 ({system}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{version}.0.0.0 "
    "Safari/537.36"
    for version in (140, 141)
    for system in ("Windows NT 10.0; Win64; x64", "Macintosh; Intel Mac OS X 10_15_7")
)
SEARCH = "https://www.google.com/"  # only ever sent as a referrer

Step = tuple[str, str]
"""An action, and the CSS selector of the things that it may be done to."""
BACK, CLOSE = ("back", ""), ("close", "")
ANY = ("click", "main a")


def _to(path: str) -> Step:
    return "click", f'a[href^="{path}"]'


TEA, NEXT, ROUTE = _to("/tea/"), ("click", "a.next"), ("click", "a.route")
REVIEWS = ("click", "button[data-call]")
ERRANDS: tuple[tuple[str, tuple[Step, ...]], ...] = (
    ("/shop", (_to("/shop/"), TEA, REVIEWS, BACK, TEA)),
    ("/blog/water", (NEXT, NEXT, _to("/shop/"), TEA, REVIEWS)),
    ("/", (_to("/account"), ROUTE, ROUTE, BACK, ROUTE)),
    ("/stores", (_to("/contact"), ("submit", "form button"), _to("/stores"))),
    ("/track", (("tab", 'a[href="/blog"]'), _to("/blog/"), NEXT, _to("/stores"))),
    ("/shop/black", (("tab", 'a[href^="/tea/"]'), REVIEWS, CLOSE, TEA, REVIEWS)),
    ("/", (_to("/help"), _to("/help/"), _to("/account"), ROUTE, ROUTE)),
    ("/tea/matcha", (REVIEWS, TEA, _to("/stores"), _to("/track"))),
    ("/account", (ROUTE, ROUTE, _to("/track"), _to("/stores"))),
)
"""Where a person lands, and what they came to do."""


class Person(NamedTuple):
    address: str
    agent: str
    referrer: str
    returning: bool
    entry: str
    steps: list[Step]
    seed: int


def _wandering(chance: random.Random, count: int) -> list[Step]:
    steps: list[Step] = []
    for _ in range(count):
        # Back is about one in seven of a browser's moves.
        may_go_back = bool(steps) and steps[-1] != BACK
        options = [ANY, ("click", "nav a"), BACK]
        steps += chance.choices(options, [6, 2, 2 * may_go_back])
    return steps


def cast(count: int, most_wandering: int, seed: int) -> list[Person]:
    chance, people = random.Random(seed), []
    for number in range(count):
        entry, errand = ERRANDS[number % len(ERRANDS)]
        steps = [*errand, *_wandering(chance, chance.randint(0, most_wandering))]
        bounces = number >= len(ERRANDS) and chance.random() < 0.25
        person = Person(
            address=f"198.18.{number}.7",
            agent=chance.choice(AGENTS),
            referrer=chance.choice((SEARCH, "")),
            returning=number % 4 == 2,
            entry=entry,
            steps=[] if bounces else steps,
            seed=chance.getrandbits(32),
        )
        people.append(person)
    return people
