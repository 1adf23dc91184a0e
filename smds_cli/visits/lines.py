"""Reads the store's lines for one stretch of time, less repeats and named bots."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from smds_cli.config.clock import DAY, HOUR, Span
from smds_cli.config.settings import Settings
from smds_cli.facts import Table, complete, joined
from smds_cli.model import Array, Columns, distinct, run_starts, take, within
from smds_cli.schema import ADDRESS_NOT_LOGGED, EVENT, GET
from smds_cli.store import blocks
from smds_cli.store.database import Store
from smds_cli.visits import crawlers
from smds_cli.visits.surplus import Surplus
from smds_cli.visits.urls import Urls

Share = tuple[int, int]
"""One of so many parts of the visitors. Its lines have an `order`, by which the parts merge."""
WHOLE = (0, 1)
FEW_AGENTS = 4


def is_answered(statuses: Array) -> Array:
    return ((statuses >= 200) & (statuses < 300)) | (statuses == 304)


def is_get(methods: Array) -> Array:
    return (methods == GET) | (methods == EVENT)


def is_bare(rows: Columns) -> Array:
    """An event table's rows and those of store format 1, which came without any assets."""
    return (rows["method"] == EVENT) | (rows["address_kind"] == ADDRESS_NOT_LOGGED)


class Lines:
    def __init__(self, store: Store, urls: Urls, settings: Settings, surplus: Surplus) -> None:
        self.index, self._surplus = blocks.index(store), surplus
        self._urls, self._keep_bots = urls, settings.bots.keep_bots

    def read(
        self, table: Table, names: tuple[str, ...], span: Span, share: Share = WHOLE
    ) -> tuple[Columns, Columns]:
        """The rows, with their words learnt; and the time, agent and page of those left out."""
        names, urls = tuple(dict.fromkeys(("time", "agent", *names))), self._urls
        of_named = [name for name in names if name in ("time", "agent", "page")]
        parts, named = [complete({}, names, 0)], [complete({}, of_named, 0)]
        for place in self.index.touching(*span).tolist():
            rows = self._surplus.read(int(self.index.ids[place]), table, names)
            wanted = within(rows["time"], span)
            if share != WHOLE:
                wanted &= rows["visitor"] % share[1] == share[0]
                rows["order"] = place << 32 | np.arange(len(wanted))
            machines = wanted & (urls.agent_kinds.of(rows["agent"]) == crawlers.NAMED)
            if not self._keep_bots:
                named.append(take({name: rows[name] for name in of_named}, machines))
                wanted &= ~machines
            parts.append(take(rows, wanted))
        rows = joined(parts[1:] or parts)
        urls.learn(rows)
        return rows, joined(named)

    def repeats_in(self, span: Span) -> bytes:
        """Changes whenever the repeats of this time do."""
        return self._surplus.key_for(self.index.ids[self.index.touching(*span)])

    def day_starts(self, span: Span, most: int) -> list[Span]:
        """The span of whole days, less what follows each day's first `most` requests."""
        if self.index.counts[self.index.touching(*span)].sum() <= most:
            return [span]
        by_day = Counter[int]()
        for times in self._times(span):
            days, counts = np.unique(times // DAY, return_counts=True)
            by_day.update(dict(zip(days.tolist(), counts.tolist(), strict=True)))
        spans, first = [], span[0]
        for day in sorted(day for day, count in by_day.items() if count > most):
            counts = np.zeros(DAY, np.int64)
            for times in self._times((day * DAY, day * DAY + DAY)):
                counts += np.bincount(times % DAY, minlength=DAY)
            spans.append((first, day * DAY + int(np.cumsum(counts).searchsorted(most))))
            first = day * DAY + DAY
        return [*spans, (first, span[1])]

    def _times(self, span: Span) -> Iterator[Array]:
        for block in self.index.ids[self.index.touching(*span)].tolist():
            times = self._surplus.read(block, "requests", ("time",))["time"]
            yield times[within(times, span)]

    def hours_with_agents(self, span: Span) -> Array:
        hours = [np.empty(0, np.int64)]
        for block in self.index.ids[self.index.touching(*span)].tolist():
            rows = self._surplus.read(block, "requests", ("time", "agent"))
            some = rows["time"][self._urls.agent_kinds.of(rows["agent"]) < crawlers.SILENT] // HOUR
            hours.append(some[run_starts(some)])
        return distinct(np.concatenate(hours))

    @property
    def have_no_agents(self) -> bool:
        """Only the words for "not logged" and "not sent" can be in such a store."""
        kinds = self._urls.agent_kinds
        return (
            len(kinds.values) <= FEW_AGENTS
            and bool(self.index.counts.any())
            and bool((kinds.of(np.arange(len(kinds.values))) >= crawlers.SILENT).all())
        )
