"""Cleans the store one slice of time after another, and only where no finished slice stands."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from functools import partial

import msgspec
import numpy as np

from smds_cli.config.settings import Settings
from smds_cli.model import Array, distinct, run_starts
from smds_cli.pages.rules import PageRules
from smds_cli.schema import Requests, joined
from smds_cli.store import blocks, cache
from smds_cli.store.database import Store
from smds_cli.tasks import Queue
from smds_cli.visits import crawlers
from smds_cli.visits.bots import NEIGHBOURHOOD
from smds_cli.visits.calendar import HOUR
from smds_cli.visits.cleaning import BOT, NAMED_BOT, Failed, Outcome, Views, clean, within

Span = tuple[int, int]
ROWS_PER_MB = 700
UNJUDGED = 2**16 - 1


class Summary(msgspec.Struct):
    dropped: dict[str, int]
    viewed_pages: bytes
    views: bytes  # of each of those
    failed_pages: bytes


def timeout_of(settings: Settings) -> int:
    return round(60 * settings.sessions.timeout_minutes)


class Judged:
    """A verdict for each word of the store, given when it is first needed."""

    def __init__(self, store: Store, kind: blocks.Kind, judge: Callable[[str], int]) -> None:
        self._store, self._kind, self._judge = store, kind, judge
        self.verdicts = np.full(blocks.word_count(store, kind), UNJUDGED, np.uint16)

    def of(self, ids: Array) -> Array:
        verdicts = self.verdicts.take(ids)
        if len(ids) and verdicts.max() == UNJUDGED:
            new = distinct(ids[verdicts == UNJUDGED])
            self.verdicts[new] = list(map(self._judge, blocks.words(self._store, self._kind, new)))
            verdicts = self.verdicts.take(ids)
        return verdicts


class Cleaner:
    def __init__(self, store: Store, settings: Settings, outcome: Outcome) -> None:
        """Examples go to `outcome` at once; counts are kept with their slices."""
        self._store, self._settings, self._outcome = store, settings, outcome
        self._timeout = timeout_of(settings)
        self._margin = NEIGHBOURHOOD + HOUR + 2 * self._timeout
        self._rows = ROWS_PER_MB * min(settings.memory_mb, 1024)
        self._index = blocks.index(store)
        self._pages = Judged(store, "page", PageRules(settings.pages).kind)
        self._agents = Judged(store, "agent", crawlers.AgentJudge(settings.bots))

    @property
    def saw_no_agents(self) -> bool:
        """Only the words for "not logged" and "not sent" can be in such a store."""
        count = len(self._agents.verdicts)
        silent = (crawlers.NOT_SENT, crawlers.NOT_LOGGED)
        return 0 < count <= 2 and bool(np.isin(self._agents.of(np.arange(count)), silent).all())

    def run(self, threads: Executor) -> None:
        settings, store = self._settings, self._store
        key = cache.key_of(settings.pages, settings.bots, self._timeout) if store.lasting else b""
        if self._outcome.explain:  # examples are not stored
            cache.use_slices_for(store, b"none")
        cache.use_slices_for(store, key)
        queue = Queue(threads, ahead=1)
        for span in self._missing_spans():
            reach = (span[0] - self._margin, span[1] + self._margin)
            touching = self._index.touching(*reach)
            # No rule looks across visitors, so a slice too big for memory is cleaned in shares.
            shares = 1 + int(self._index.counts[touching].sum()) // (4 * self._rows)
            parts: list[tuple[Views, Failed]] = []
            outcomes = [Outcome(self._outcome.explain) for _ in range(shares)]
            for share, outcome in enumerate(outcomes):
                requests = self._load(touching, span, reach, share, shares, outcome)
                self._pages.of(requests.pages)
                kinds = (self._pages.verdicts, self._agents.verdicts)
                rules = (span, settings.bots, self._timeout)
                queue.submit(parts.append, clean, requests, *kinds, *rules, outcome)
            queue.afterwards(partial(self._save, span, parts, outcomes))
        queue.finish()

    def _save(self, span: Span, parts: list[tuple[Views, Failed]], outcomes: list[Outcome]) -> None:
        dropped: Counter[str] = Counter()
        for outcome in outcomes:
            dropped += outcome.dropped
            self._outcome.add_examples(outcome)
        pieces = zip(*((*views, *failed) for views, failed in parts), strict=True)
        columns = [np.concatenate(column) if len(column) > 1 else column[0] for column in pieces]
        views, failed = Views(*columns[:3]), Failed(*columns[3:])
        elsewhere = np.append(
            failed.pages, failed.came_from[failed.came_from >= 0].astype(np.uint32)
        )
        counts = np.bincount(views.pages)
        viewed = np.flatnonzero(counts)
        summary = Summary(
            dropped, *(a.tobytes() for a in (viewed, counts[viewed], distinct(elsewhere)))
        )
        data = blocks.pack_columns(self._store, columns)
        cache.add_slice(self._store, span, self._margin, summary, data)

    def _missing_spans(self) -> Iterator[Span]:
        index, done = self._index, cache.slice_spans(self._store)
        for first, stop in zip(
            [0, *(s for _, s in done)], [*(f for f, _ in done), 2**32], strict=True
        ):
            touching = index.touching(first, stop)
            if first >= stop or not len(touching):
                continue
            first = max(first, int(index.firsts[touching].min()))
            stop = min(stop, int(index.lasts[touching].max()) + 1)
            rows = 0
            for block in touching[np.argsort(index.lasts[touching])].tolist():
                rows, cut = rows + int(index.counts[block]), int(index.lasts[block]) + 1
                if rows >= self._rows and first + 2 * self._margin <= cut < stop:
                    yield first, cut
                    first, rows = cut, 0
            # The next run's lines will outdate the newest slice, so a large one is kept short.
            recent = stop - self._margin - HOUR
            if self._store.lasting and 4 * rows > self._rows and first < recent:
                yield first, recent
                first = recent
            yield first, stop

    def _load(
        self, touching: Array, span: Span, reach: Span, share: int, shares: int, outcome: Outcome
    ) -> Requests:
        """The requests within reach, less those whose agent already gives them away."""
        parts, hours_with_agents, bots = [], [], self._settings.bots
        for block in touching.tolist():
            requests = blocks.read(self._store, self._index.ids[block])
            kinds, seconds = self._agents.of(requests.agents), requests.seconds
            hours = (seconds // HOUR)[kinds < crawlers.NOT_SENT]
            hours_with_agents.append(hours[run_starts(hours)])
            wanted = within(seconds, reach)
            if shares > 1:
                wanted &= requests.visitors % shares == share
            if not bots.keep_bots:
                named = wanted & (kinds == crawlers.NAMED)
                outcome.drop(NAMED_BOT, requests.agents, named & within(seconds, span))
                wanted &= ~named
            parts.append(requests if wanted.all() else requests.take(np.flatnonzero(wanted)))
        requests = joined(parts)
        if bots.keep_bots or "no_agent" in bots.skip_rules:
            return requests
        silent = self._agents.of(requests.agents) == crawlers.NOT_SENT
        if not silent.any():
            return requests
        # Sending no agent says nothing where the server logs nobody's.
        known = distinct(np.concatenate(hours_with_agents)).astype(np.int64)
        hours, around = requests.seconds[silent].astype(np.int64) // HOUR, NEIGHBOURHOOD // HOUR
        earliest = known.searchsorted(hours - around)
        silent[silent] = earliest < known.searchsorted(hours + around, "right")
        outcome.drop(BOT + "no_agent", requests.pages, silent & within(requests.seconds, span))
        return requests.take(np.flatnonzero(~silent))
