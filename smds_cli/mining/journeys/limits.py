"""Which journeys and routes may be listed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from smds_cli.config.settings import Settings
from smds_cli.mining.journeys.candidates import repeated
from smds_cli.mining.journeys.counting import MOST_TOKENS
from smds_cli.model import Array, Pattern, Sessions
from smds_cli.visits.lookup import holding, pages_matching

MOST_OF_A_TYPE = 4
"""Nine posts in a row are no other route than four."""


@dataclass(frozen=True)
class Limits:
    sessions: Array | None  # a mask of those that could hold a wanted journey
    wanted: list[tuple[set[int], slice]]  # pages, and the steps among which one must be
    repeatable: Array  # a mask of the pages that may stand twice in a row
    most_of_one: int  # steps at one page

    @classmethod
    def on_journeys(cls, sessions: Sessions, settings: Settings) -> Self:
        """In a log, `/ > /` says only that a visitor came back from somewhere."""
        repeatable = np.full(len(sessions.pages), sessions.times is None)
        return cls._of(sessions, sessions, settings, lambda pages: pages, repeatable, MOST_TOKENS)

    @classmethod
    def on_routes(cls, sessions: Sessions, settings: Settings) -> Self:
        """A filter takes a type if it matches all of its pages."""
        typed, types = sessions.by_type, sessions.types

        def whole_types(pages: Array) -> Array:
            if types is None or typed is sessions:
                return pages
            return np.bincount(types.codes[~pages] + 1, minlength=len(typed.pages) + 1)[1:] == 0

        most = max(MOST_OF_A_TYPE, settings.journeys.min_length)
        return cls._of(sessions, typed, settings, whole_types, stand_for_several(sessions), most)

    @classmethod
    def _of(
        cls,
        sessions: Sessions,
        mined: Sessions,
        settings: Settings,
        as_mined: Callable[[Array], Array],
        repeatable: Array,
        most_of_one: int,
    ) -> Self:
        limits, holders, wanted = settings.journeys, None, []
        for text, place in (
            (limits.starts_at, slice(1)),
            (limits.through, slice(None)),
            (limits.ends_at, slice(-1, None)),
        ):
            if text is not None and len(sessions):
                mask = as_mined(pages_matching(sessions, text, settings.pages.ignore_case))
                holders = holding(mined, mask) & (True if holders is None else holders)
                wanted.append((set(np.flatnonzero(mask).tolist()), place))
        return cls(holders, wanted, repeatable, most_of_one)

    def allow(self, pattern: Pattern) -> bool:
        if len(pattern) > self.most_of_one and max(map(pattern.count, pattern)) > self.most_of_one:
            return False
        return all(self.repeatable[page] for page in repeated(pattern)) and all(
            any(token >> 1 in pages for token in pattern[place]) for pages, place in self.wanted
        )


def stand_for_several(sessions: Sessions) -> Array:
    """A mask over `sessions.by_type.pages`: the learnt types and the user's groups."""
    types = sessions.types
    if types is None:
        return np.zeros(len(sessions.pages), np.bool_)
    if sessions.by_type is sessions:
        return np.append(types.is_shared, False)[types.codes]
    return types.is_shared
