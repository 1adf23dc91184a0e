"""Turns the many journeys that show one change into one shift: the longest that shows it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smds_cli.answers.evidence import Judge
from smds_cli.mining.journeys import counting
from smds_cli.model import Array, Pattern, Sequences, distinct, steps_of
from smds_cli.results.common import Steps

AT_ONCE = 64
KEPT_PER_STEP = 0.7
"""A further step must keep this much of the change,"""
KEPT_BY_OWN_PAGE, OWN_PAGE_LIFT = 0.45, 3
"""or this much, if its page is so many times commoner in the shift's sessions than in others,"""
KEPT_IN_ALL = 0.25
"""and all further steps together this much."""
PAGES_TRIED, GROWN_ON = 8, 4000


@dataclass(frozen=True)
class Shift:
    pattern: Pattern
    steps: Steps
    direction: int
    statistic: float
    size: float  # how far its sessions lean in its direction
    fragment: Array  # the bitmap of the fragment that it grew from
    holders: Array  # and its own


def told_once(
    judge: Judge, journeys: list[Shift], routes: Sequence[Shift] = ()
) -> tuple[list[Shift], list[Shift]]:
    """Where a route and some journeys show one change, keeps the side that says more."""

    def mostly_in(shift: Shift, others: Sequence[Shift]) -> bool:
        rest = shift.holders.copy()
        for other in others:
            rest &= ~other.holders if other.direction == shift.direction else rest
        return 2 * shift.direction * judge.excess(rest) < shift.size

    kept = []
    for route in routes:
        parts = [journey for journey in journeys if mostly_in(journey, [route])]
        adds_steps = bool(parts) and all(_is_part(part.steps, route.steps) for part in parts)
        if adds_steps or not mostly_in(route, journeys):
            kept.append(route)
            journeys = [item for item in journeys if all(item is not part for part in parts)]
    return journeys, kept


class ShiftFinder:
    def __init__(
        self,
        sessions: Sequences,
        names: list[str],
        judge: Judge,
        max_length: int,
        allowed: Callable[[Pattern], bool],
    ) -> None:
        self._sessions, self._names, self._judge = sessions, names, judge
        self._max_length, self._allowed = max_length, allowed

    def shifts(self, suspects: Sequence[tuple[Pattern, int]], most: int) -> list[Shift]:
        """`suspects` are journeys with their directions, the clearest first."""
        shifts: list[Shift] = []
        shown = {direction: np.zeros_like(self._judge.latest) for direction in (1, -1)}
        for (pattern, direction), bitmap in zip(suspects, self._bitmaps(suspects), strict=True):
            rest = bitmap & ~shown[direction]
            if self._is_echo(pattern, direction, bitmap, rest, shifts):
                continue
            holders = counting.members(rest)
            if not self._judge.statistic(holders, direction):
                continue
            longer = self._grown(pattern, holders, direction)
            for whole, found in zip(longer, counting.matches(self._sessions, longer), strict=True):
                statistic = self._judge.statistic(self._members(found), direction)
                if statistic and all(shift.pattern != whole for shift in shifts):
                    size = direction * self._judge.excess(found)
                    steps = steps_of(whole, self._names)
                    shifts.append(Shift(whole, steps, direction, statistic, size, bitmap, found))
                    shown[direction] |= found
                    break
            if len(shifts) == most:
                break
        return sorted(shifts, key=lambda shift: (-round(shift.statistic, 6), shift.pattern))

    def _bitmaps(self, suspects: Sequence[tuple[Pattern, int]]) -> Iterator[Array]:
        for first in range(0, len(suspects), AT_ONCE):
            patterns = [pattern for pattern, _ in suspects[first : first + AT_ONCE]]
            yield from np.ascontiguousarray(counting.matches(self._sessions, patterns))

    @staticmethod
    def _members(bitmap: Array) -> Array:
        return counting.members(np.ascontiguousarray(bitmap))

    def _is_echo(
        self, pattern: Pattern, direction: int, bitmap: Array, rest: Array, shifts: list[Shift]
    ) -> bool:
        """True for a fragment of a known shift, its sessions again, or a small branch of it."""
        unexplained = direction * self._judge.excess(rest)
        if 2 * unexplained < direction * self._judge.excess(bitmap):
            return True
        return any(
            _is_part(pattern, shift.pattern)
            or (
                2 * unexplained < shift.size
                and 2 * direction * self._judge.excess(rest & shift.fragment) > unexplained
            )
            for shift in shifts
            if shift.direction == direction
        )

    def _grown(self, pattern: Pattern, holders: Array, direction: int) -> list[Pattern]:
        """The pattern with ever more steps put in that keep its change, the longest first."""
        holders = holders[:: -(-len(holders) // GROWN_ON)]
        sample, lean = self._sessions.take(holders), direction * self._judge.lean(holders)
        sessions, pages = _visits(sample)
        common = np.argsort(-np.bincount(pages, lean[sessions]).round(6), kind="stable")
        common = common[: len(pattern) + 2 * self._max_length]
        presence = np.bincount(pages)[common]
        others = (self._presence[common] - presence) / max(1, len(self._sessions) - len(holders))
        is_own = presence / len(holders) >= OWN_PAGE_LIFT * others
        kept = dict(
            zip(common.tolist(), np.where(is_own, KEPT_BY_OWN_PAGE, KEPT_PER_STEP), strict=True)
        )
        grown, size = [pattern], lean.sum()
        while len(pattern) < self._max_length and size > 0:
            unused = [page for page in kept if 2 * page not in pattern][:PAGES_TRIED]
            options = [
                ((*pattern[:at], 2 * page, *pattern[at:]), kept.get(page, KEPT_PER_STEP))
                for page in (*unused, *sorted({token >> 1 for token in pattern}))
                for at in range(len(pattern) + 1)
            ]
            options = [option for option in options if self._allowed(option[0])]
            if not options:
                break
            found = counting.matches(sample, [option for option, _ in options])
            bits = np.unpackbits(
                np.ascontiguousarray(found).view(np.uint8), 1, len(sample), "little"
            )
            sizes = np.einsum("ij,j->i", bits, lean).round(6)
            least = np.maximum([share * size for _, share in options], KEPT_IN_ALL * lean.sum())
            if not (sizes >= least).any():
                break
            best = int(np.argmax(np.where(sizes >= least, sizes, 0)))
            pattern, size = options[best][0], sizes[best]
            grown.append(pattern)
        return grown[::-1]

    @cached_property
    def _presence(self) -> Array:
        """How many sessions hold each page."""
        return np.bincount(_visits(self._sessions)[1])


def _visits(sessions: Sequences) -> tuple[Array, Array]:
    """The distinct pairs of a session and a page."""
    pairs = distinct(sessions.owners.astype(np.int64) << 32 | sessions.tokens >> 1)
    return pairs >> 32, pairs & 0xFFFFFFFF


def _is_part[Step](part: Sequence[Step], whole: Sequence[Step]) -> bool:
    rest = iter(whole)
    return all(step in rest for step in part)
