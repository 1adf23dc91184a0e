"""Lets the people and the crawlers loose on the sites."""

import asyncio
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from benchmarks.bed.browser import chromium, visit
from benchmarks.bed.crawlers import crawl
from benchmarks.bed.people import Person, cast
from benchmarks.bed.server import POLICIES, serving


class Size(NamedTuple):
    people: int
    on_every_site: int  # the others visit only the one with the default policy
    most_wandering: int  # steps after the errand
    at_once: int
    crawl_seconds: float


QUICK, FULL = Size(18, 9, 0, 18, 20), Size(54, 54, 6, 14, 120)


def record(folder: Path, size: Size, seed: int = 0, silent_back: bool = False) -> None:
    """Leaves in `folder` two logs for each policy, and the script's reports in seen.txt."""
    with serving(folder, silent_back) as port:
        asyncio.run(_traffic(port, size, seed))


async def _traffic(port: int, size: Size, seed: int) -> None:
    room, door = asyncio.Semaphore(size.at_once), asyncio.Semaphore(2)
    async with chromium(port) as browser:

        async def admit(number: int, person: Person) -> None:
            policies = POLICIES if number < size.on_every_site else POLICIES[:1]
            async with room:
                await visit(browser, person, policies, door)

        await asyncio.gather(
            *starmap(admit, enumerate(cast(size.people, size.most_wandering, seed))),
            *(crawl(policy, port, size.crawl_seconds) for policy in POLICIES),
        )
