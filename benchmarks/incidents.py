"""Plants events and markers in a made-up shop, and counts how often smds tells them rightly.

python -m benchmarks.incidents [SEEDS] [SESSIONS_A_DAY]
"""

import random
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import smds_cli
from benchmarks import shop
from benchmarks.shop import DAY, MONDAY, Request, Visit

DAYS, GOAL = 35, "/thanks"
NEW_JOURNEYS = [
    [f"/{name}", f"/{name}-rules", f"/{name}-entry"] for name in ("quiz", "prize", "club")
]
EFFECTS = {"/reviews": 3, "/returns": 0.5}


def fewer_visitors(visits: list[Visit], day: int) -> list[Visit]:
    chance = random.Random(day)
    return [visit for visit in visits if visit.day < day or chance.random() < 0.4]


def search_lost(visits: list[Visit], day: int) -> list[Visit]:
    return [visit for visit in visits if visit.day < day or visit.channel != "search"]


def checkout_fails(visits: list[Visit], day: int) -> list[Visit]:
    for visit in visits:
        if visit.day >= day and "/checkout" in visit.pages:
            visit.requests[visit.pages.index("/checkout") :] = [Request("/checkout", 500)]
    return visits


INCIDENTS: dict[str, tuple[Callable[[list[Visit], int], list[Visit]], str]] = {
    "a 60% fall": (fewer_visitors, "Sessions fell"),
    "search lost": (search_lost, "Sessions from the search channel fell"),
    "checkout gives 500": (checkout_fails, "Visits with error 500 on /checkout rose"),
}


def new_journeys(each_day: int) -> list[Visit]:
    starts = range(MONDAY + (DAYS - 7) * DAY + 99, MONDAY + DAYS * DAY - 99, DAY // each_day)
    return [
        Visit(10**6 * kind + number, start, "direct", "desktop", list(map(Request, pages)))
        for kind, pages in enumerate(NEW_JOURNEYS, 1)
        for number, start in enumerate(starts)
    ]


def date_of(day: int) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(MONDAY + day * DAY))


def main(seeds: int = 100, a_day: int = 150) -> None:
    with tempfile.TemporaryDirectory() as folder:

        def log(visits: list[Visit]) -> Path:
            (path := Path(folder, "access.log")).write_text("".join(shop.lines(visits)))
            return path

        def score(name: str, trial: Callable[[int], bool]) -> None:
            missed = [seed for seed in range(seeds) if not trial(seed)]
            print(
                f"{name}: {seeds - len(missed)} of {seeds}", *(["- not", missed] if missed else [])
            )

        def is_quiet(seed: int) -> bool:
            found = smds_cli.changes(log(shop.visits(seed, a_day, DAYS)), goal=GOAL)
            return not (found.traffic or found.changes)

        def markers(seed: int, effects: dict[str, float]) -> list[list[list[list[str]]]]:
            found = smds_cli.goals(log(shop.visits(seed, 4 * a_day, DAYS, effects)), goal=GOAL)
            return [[row.steps for row in rows[:1]] for rows in (found.towards, found.away)]

        score("steady traffic gives no change", is_quiet)
        for name, (plant, start) in INCIDENTS.items():

            def is_first(seed: int, plant: Callable = plant, start: str = start) -> bool:
                day = DAYS - 7 + seed % 5
                visits = plant(shop.visits(seed, a_day, DAYS), day)
                visits += new_journeys(max(2, a_day // 40)) * (seed % 2)
                first = smds_cli.report(log(visits), goal=GOAL).findings[0]
                return first.text.startswith(start) and date_of(day) in first.text.split(". ")[0]

            score(f"{name} is the first finding, with its day", is_first)
        planted = [[[[page]]] for page in EFFECTS]
        score("planted pages lead their lists", lambda seed: markers(seed, EFFECTS) == planted)
        idle = dict.fromkeys(EFFECTS, 1.0)
        score("with none planted, none is listed", lambda seed: markers(seed, idle) == [[], []])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
