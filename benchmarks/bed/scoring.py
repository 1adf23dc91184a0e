"""Compares the visits that smds finds in a log with those that the site's script reported."""

import re
from collections import Counter, defaultdict
from datetime import datetime
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import smds_cli
from benchmarks.bed.crawlers import crawler_at
from benchmarks.bed.server import WITH_HEADERS, origin

Trails = dict[str, list[list[str]]]
"""The pages of each visit, by address."""
_LINE = re.compile(r'(\S+) - - \[(.+?)\] "\S+ (\S+) \S+" \d+ \d+ "(.*?)"')


class Score(NamedTuple):
    seen: Trails
    found: Trails

    @property
    def missed(self) -> Counter[tuple[str, str, str]]:
        return _moves(self.seen) - _moves(self.found)

    @property
    def invented(self) -> Counter[tuple[str, str, str]]:
        """Crawlers are scored apart."""
        return _moves({a: self.found.get(a, []) for a in self.seen}) - _moves(self.seen)

    @property
    def moves(self) -> int:
        return _moves(self.seen).total()

    @property
    def f1(self) -> float:
        right = self.moves - self.missed.total()
        return 2 * right / (right + self.moves + self.invented.total())

    @property
    def people_dropped(self) -> list[str]:
        return sorted(self.seen.keys() - self.found.keys())

    @property
    def crawlers_kept(self) -> list[str]:
        return sorted({name for address in self.found if (name := crawler_at(address))})


def _moves(trails: Trails) -> Counter[tuple[str, str, str]]:
    return Counter(
        (address, *move)
        for address, visits in trails.items()
        for pages in visits
        for move in pairwise(page for page, _ in groupby(pages))
    )


def reports(folder: Path, policy: str) -> list[tuple[str, str, str]]:
    """The address, the manner and the page of each true view, in order."""
    rows = (line.split() for line in (folder / "seen.txt").read_text().splitlines())
    return [(a, how, page) for host, a, _, how, page in rows if origin(policy) == f"http://{host}"]


def _witnesses(log: Path) -> dict[tuple[int, str], set[str]]:
    """Who asked for a page, or named it, in each second."""
    found = defaultdict(set)
    for address, stamp, target, referrer in _LINE.findall(log.read_text()):
        second = int(datetime.strptime(stamp, "%d/%b/%Y:%H:%M:%S %z").timestamp())
        for page in (target, urlsplit(referrer).path):
            found[second, page].add(address)
    return found


def _found(log: Path, log_format: str | None) -> Trails:
    """smds keeps no address, so a visitor is the one whose lines fit most of its views."""
    sessions = smds_cli.load_sessions(log, log_format=log_format)
    assert sessions.times is not None
    witnesses, times = _witnesses(log), iter(sessions.times.tolist())
    visits: dict[int, list[list[str]]] = defaultdict(list)
    votes: dict[int, Counter[str]] = defaultdict(Counter)
    for visitor, row in zip(sessions.visitors.tolist(), smds_cli.records(sessions), strict=True):
        visits[visitor].append(row["pages"])
        for page in row["pages"]:
            votes[visitor].update(witnesses[next(times), page])
    found: Trails = {}
    # The clearest cases choose first. In a tie, it is taken that no address is two visitors.
    for visitor in sorted(visits, key=lambda visitor: -max(votes[visitor].values())):
        ranks = [
            (count, a not in found, not crawler_at(a), a) for a, count in votes[visitor].items()
        ]
        found.setdefault(max(ranks)[-1], []).extend(visits[visitor])
    return found


def score(folder: Path, policy: str, with_headers: bool = False) -> Score:
    seen: Trails = {}
    for address, _, page in reports(folder, policy):
        seen.setdefault(address, [[]])[0].append(page)
    if with_headers:
        return Score(seen, _found(folder / f"{policy}.headers.log", WITH_HEADERS))
    return Score(seen, _found(folder / f"{policy}.log", None))
