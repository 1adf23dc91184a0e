"""Turns the many journeys that show one change into one shift: the longest that shows it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smds_cli.answers.evidence import Judge
from smds_cli.mining.journeys import counting
from smds_cli.model import Array, Pattern, Sequences, distinct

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
    direction: int
    statistic: float
    size: float  # how far its sessions lean in its direction
    fragment: Array  # the bitmap of the fragment that it grew from


class ShiftFinder:
    def __init__(self, sessions: Sequences, judge: Judge, max_length: int) -> None:
        self._sessions, self._judge, self._max_length = sessions, judge, max_length
        self._latest = counting.bitmap_of(judge.is_latest)

    def shifts(self, suspects: Sequence[tuple[Pattern, int]], most: int) -> list[Shift]:
        """`suspects` are journeys with their directions, the clearest first."""
        shifts: list[Shift] = []
        shown = {direction: np.zeros_like(self._latest) for direction in (1, -1)}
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
                    size = direction * self._excess(found)
                    shifts.append(Shift(whole, direction, statistic, size, bitmap))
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

    def _excess(self, bitmap: Array) -> float:
        expected = self._judge.latest_share * counting.counts(bitmap)
        return float(counting.counts(bitmap & self._latest) - expected)

    def _is_echo(
        self, pattern: Pattern, direction: int, bitmap: Array, rest: Array, shifts: list[Shift]
    ) -> bool:
        """True for a fragment of a known shift, its sessions again, or a small branch of it."""
        unexplained = direction * self._excess(rest)
        if 2 * unexplained < direction * self._excess(bitmap):
            return True
        return any(
            _is_part(pattern, shift.pattern)
            or (
                2 * unexplained < shift.size
                and 2 * direction * self._excess(rest & shift.fragment) > unexplained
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
    numbers = np.repeat(np.arange(len(sessions)), sessions.lengths)
    pairs = distinct(numbers << 32 | sessions.tokens >> 1)
    return pairs >> 32, pairs & 0xFFFFFFFF


def _is_part(part: Pattern, whole: Pattern) -> bool:
    rest = iter(whole)
    return all(token in rest for token in part)
