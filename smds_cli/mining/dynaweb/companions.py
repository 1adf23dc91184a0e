"""What DynaWeb sees of a session: its page types, or its very pages if they belong together.

"Reads one post and leaves" is one kind of visitor, whichever the post. But those who read three
pages on billing differ from those who read three on setup, though all are /docs/{name}.
"""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from smds_cli.model import Array, PageTypes, Sequences, Sessions, commonest, distinct

STRETCH = 1500  # sessions
FEWEST_TOGETHER, MIN_LIFT = 8, 1.3
MIN_COSINE, MIN_COSINE_ACROSS_TYPES = 0.35, 0.55  # a list goes with its best seller, too
MOST_COMPARED = 500
MOSTLY_TOPICS = 0.4
"""Where this share of a type's sessions hold companions, its other pages are not pooled either."""
_LAST_NAME = re.compile(r"(?<=[/=])[^/=]+/?$")


class Traits(NamedTuple):
    """The same sessions twice, over one list of pages and types."""

    to_learn: Sessions  # each by what was known in its stretch, so that the past stands
    to_count: Sessions  # all by what is known in the end


def traits(sessions: Sessions) -> Traits:
    types = sessions.types
    if types is None or sessions.by_type is sessions:
        return Traits(sessions, sessions)
    type_of = _with_hubs(types, sessions.pages)
    stretches = [
        sessions.sequences.between(first, first + STRETCH)
        for first in range(0, len(sessions), STRETCH)
    ]
    pairs, holders, seen = np.empty(0, np.int64), [], np.zeros((2, len(types.names)), np.int64)
    topical = []
    for stretch in stretches:
        visits = _Visits(stretch, type_of)
        pairs = distinct(np.append(pairs, visits.companions(sessions.pages)))
        holders.append(visits.holding(pairs))
        seen += visits.by_type(holders[-1], len(types.names))
        topical.append(seen[1] >= MOSTLY_TOPICS * seen[0])
    names = sorted({*sessions.pages, *types.names})
    tokens = dict(zip(names, range(0, 2 * len(names), 2), strict=True))
    as_page = np.array([tokens[name] for name in sessions.pages], np.int32)
    as_type = np.array([tokens[name] for name in types.names], np.int32)

    def renamed(stretch: Sequences, holding: Array, is_topical: Array) -> Array:
        pages = stretch.tokens >> 1
        kinds = types.codes[pages]
        stays = np.repeat(holding, stretch.lengths) | is_topical[kinds]
        return np.where(stays, as_page[pages], as_type[kinds])

    def joined(parts: map[Array]) -> Sessions:
        sequences = Sequences(np.concatenate(list(parts)), sessions.sequences.offsets)
        return replace(sessions, pages=names, sequences=sequences, types=None, actions=None)

    def with_later_pairs(stretch: Sequences, holding: Array) -> Array:
        others, found = np.flatnonzero(~holding & (stretch.lengths > 1)), holding.copy()
        found[others] = _Visits(stretch.take(others), type_of).holding(pairs)
        return found

    in_the_end = map(with_later_pairs, stretches, holders, strict=True)
    return Traits(
        joined(map(renamed, stretches, holders, topical, strict=True)),
        joined(map(renamed, stretches, in_the_end, [topical[-1]] * len(stretches), strict=True)),
    )


def _with_hubs(types: PageTypes, pages: list[str]) -> Array:
    """Each page's learnt type, or else that of its siblings, or -1."""
    codes = np.where(types.typed_pages, types.codes, -1).tolist()
    folders = [_LAST_NAME.sub("*", page) for page in pages]
    of_folder = {folder: code for folder, code in zip(folders, codes, strict=True) if code >= 0}
    rows = zip(codes, folders, strict=True)
    return np.array([code if code >= 0 else of_folder.get(folder, -1) for code, folder in rows])


class _Visits:
    """Which sessions of a stretch saw which pages of a type. A pair is `one << 32 | other`."""

    def __init__(self, stretch: Sequences, type_of: Array) -> None:
        self._count, self._type_of = len(stretch), type_of
        pages = stretch.tokens >> 1
        keys = np.repeat(np.arange(len(stretch)), stretch.lengths) << 32 | pages
        keys = distinct(keys[type_of[pages] >= 0])
        self._sessions = keys >> 32
        self._pages, self._places, self._totals = np.unique(
            keys & 0xFFFFFFFF, return_inverse=True, return_counts=True
        )

    def companions(self, names: list[str]) -> Array:
        """The pairs that are mostly seen together, by enough sessions for a profile."""
        chosen = commonest(self._totals * (self._totals >= FEWEST_TOGETHER), MOST_COMPARED)
        table, totals = self._table(chosen), self._totals[chosen]
        together, product = np.triu(table.T @ table, 1), np.outer(totals, totals)
        kinds = self._type_of[self._pages[chosen]]
        cosines = np.where(kinds[:, None] == kinds, MIN_COSINE, MIN_COSINE_ACROSS_TYPES)
        least = np.maximum(cosines * np.sqrt(product), MIN_LIFT * product / self._count)
        pairs = np.sort(self._pages[chosen][np.argwhere(together >= least.clip(FEWEST_TOGETHER))])
        # /jobs/7/apply goes with /jobs/7 as any job's form does with its job.
        keys = [
            one << 32 | other
            for one, other in pairs.tolist()
            if not names[other].startswith(names[one].removesuffix("/") + "/")
        ]
        return np.array(keys, np.int64)

    def holding(self, pairs: Array) -> Array:
        """A mask of the sessions that hold any of these pairs."""
        ends = np.stack([pairs >> 32, pairs & 0xFFFFFFFF])
        ends = ends[:, np.isin(ends, self._pages).all(axis=0)]
        pages = distinct(ends.ravel())
        table = self._table(self._pages.searchsorted(pages))
        linked = np.zeros((len(pages), len(pages)), np.float32)
        linked[*pages.searchsorted(ends)] = 1
        return (table @ linked * table).any(axis=1)

    def by_type(self, holding: Array, type_count: int) -> Array:
        """For each type its sessions, and those of them that are in the mask."""
        keys = distinct(self._sessions << 32 | self._type_of[self._pages][self._places])
        kinds = keys & 0xFFFFFFFF
        parts = (kinds, kinds[holding[keys >> 32]])
        return np.stack([np.bincount(part, minlength=type_count) for part in parts])

    def _table(self, places: Array) -> Array:
        """A row for each session, and a column for each of these pages."""
        columns = np.full(len(self._pages), len(places))
        columns[places] = np.arange(len(places))
        table = np.zeros((self._count, len(places) + 1), np.float32)
        table[self._sessions, columns[self._places]] = 1
        return table[:, :-1]
