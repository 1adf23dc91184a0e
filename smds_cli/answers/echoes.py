"""One event shows in many counts. Of a change in traffic and its journeys, keeps what says more."""

from collections.abc import Sequence

import numpy as np

from smds_cli.answers.journey_changes import Moved
from smds_cli.answers.periods import Periods
from smds_cli.answers.statistics import ratio
from smds_cli.answers.swings import Swing, Swings, mask_of_sessions
from smds_cli.model import Array, Sessions

NEARLY_ALL = 0.8


class Echoes:
    def __init__(self, sessions: Sessions, periods: Periods, ignore_case: bool) -> None:
        self._sessions, self._periods, self._ignore_case = sessions, periods, ignore_case
        self._leanings = self._leanings_within(np.zeros(len(sessions), np.bool_))

    def told_once(self, swings: Swings, journeys: list[Moved]) -> tuple[list[Swing], list[Moved]]:
        incidents, found = swings.incidents, swings.parts
        for swing in incidents:
            if swing.subject.what == "error" or swing.step.direction < 0:
                journeys = self._apart_from(swing, journeys)
        parts = [part for part in found if not any(self._is_just(part, item) for item in journeys)]
        for part in parts:
            leanings = self._leanings_within(self._mask([part])[:-1])
            journeys = [item for item in journeys if _keeps_half(item, leanings, self._leanings)]
        rising = self._mask([], [item for item in journeys if item.direction > 0])
        if rising.any():
            parts = [
                part
                for part in parts
                if part.step.direction < 0 or swings.still_shows(part, rising)
            ]
        return [*incidents, *parts, *swings.total(self._mask(found, journeys))], journeys

    def _leanings_within(self, group: Array) -> Array:
        """What each session adds to the latest period, beyond the others on its side of a mask."""
        numbers, is_latest = self._periods.sessions, self._periods.is_latest
        sides, found = group[numbers].astype(np.int64), np.zeros(len(group) + 1)
        found[numbers] = is_latest - ratio(np.bincount(sides, is_latest), np.bincount(sides))[sides]
        return found

    def _mask(self, swings: list[Swing], journeys: Sequence[Moved] = ()) -> Array:
        mask = mask_of_sessions(swings, len(self._sessions))
        for journey in journeys:
            mask[journey.holders] = True
        return mask

    def _apart_from(self, swing: Swing, journeys: list[Moved]) -> list[Moved]:
        """Less those whose change is no larger, and lies in the sessions that it touched."""
        subject, touched = swing.subject, self._mask([swing])
        if subject.what == "error":
            touched[:-1] |= subject.served(self._sessions, self._ignore_case)
        size = abs(self._leanings[subject.rows["session"]].sum())
        return [
            item
            for item in journeys
            if abs(self._leanings[item.holders].sum()) > 2 * size
            or _keeps_half(item, self._leanings * ~touched, self._leanings)
        ]

    def _is_just(self, part: Swing, journey: Moved) -> bool:
        """An entry page whose visitors all take one journey is told as that journey."""
        own = self._leanings * self._mask([part]) * part.step.direction
        return (
            part.subject.what == "entry"
            and 0 < NEARLY_ALL * own.sum() <= own[journey.holders].sum()
        )


def _keeps_half(journey: Moved, leanings: Array, all_leanings: Array) -> bool:
    kept, whole = (
        journey.direction * some[journey.holders].sum() for some in (leanings, all_leanings)
    )
    return bool(2 * kept >= whole)
