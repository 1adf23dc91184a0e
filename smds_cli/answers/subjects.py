"""What `changes` watches beside journeys: all sessions, channels, entry pages, errors and goals."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from smds_cli.answers.failing import KINDS, failure_name, failures_of_people
from smds_cli.answers.suggestions import likely_pages, likely_posts
from smds_cli.config.clock import Span
from smds_cli.config.goal_settings import goals_of
from smds_cli.config.settings import Settings
from smds_cli.model import (
    FAILED_ASSET,
    Array,
    Columns,
    Sessions,
    commonest,
    commonest_by_name,
    ranks_of,
    run_starts,
    take,
    within,
)
from smds_cli.results.changes import What
from smds_cli.results.errors import RequestKind
from smds_cli.visits.lookup import POST, having_seen, page_in

MOST_OF_A_KIND, FEWEST, PAGES_NAMED = 40, 5, 3


@dataclass(frozen=True, eq=False)
class Subject:
    """Its rows are sessions, by their start, or each one's first failure of a kind."""

    what: What
    name: str | None
    rows: Columns  # `time`, `visitor` (a small number) and `session`, which may be -1
    pages: tuple[str, ...] = ()
    status: int | None = None
    request: RequestKind | None = None
    only_falls: bool = False  # a goal that nobody named matters only if it stops
    among: Subject | None = None  # what it should keep pace with, if not all sessions

    def served(self, sessions: Sessions, ignore_case: bool) -> Array:
        """For an error: a mask of the sessions in which its pages worked."""
        start = POST if self.request == "post" else ""
        return np.logical_or.reduce(
            [having_seen(sessions, start + page, ignore_case) for page in self.pages]
        )


class Subjects:
    def __init__(self, sessions: Sessions, baseline: Span, latest: Span) -> None:
        assert sessions.starts is not None
        self._sessions, self._spans = sessions, (baseline, latest)
        self._failures = failures_of_people(sessions)
        both = np.append(sessions.visitors, self._failures["visitor"])
        visitors, self._failures["visitor"] = np.split(ranks_of(both), [len(sessions)])
        self._rows = {
            "time": sessions.starts,
            "visitor": visitors,
            "session": np.arange(len(sessions)),
        }
        self.total = Subject("sessions", None, self._rows)

    def channels(self) -> Iterator[Subject]:
        codes, names = self._sessions.attributes["channel"]
        for code in self._leading(codes, self._rows["time"]):
            yield Subject("channel", names[code], take(self._rows, codes == code))

    def entries(self, level: Sessions, told: list[str]) -> Iterator[Subject]:
        """`level` has the sessions by page or by type. Names that are `told` are left out."""
        codes = level.sequences.first_pages
        for code in self._leading(codes, self._rows["time"]):
            if (name := level.pages[code]) not in told:
                yield Subject("entry", name, take(self._rows, codes == code), (name,))

    def goals(self, settings: Settings) -> Iterator[Subject]:
        def reaching(text: str) -> Subject:
            rows = take(self._rows, having_seen(self._sessions, text, settings.pages.ignore_case))
            return Subject("goal", text, rows, (page_in(text),))

        if given := goals_of(settings):
            yield from (reaching(goal.text) for goal in given)
            return
        for text in likely_posts(self._sessions, settings):
            yield replace(reaching(text), only_falls=True)
        # If the page before falls too, a whole journey has gone, and is told as that.
        for page, before in likely_pages(self._sessions, settings).items():
            yield replace(reaching(page), only_falls=True, among=reaching(before))

    def errors(self) -> Iterator[Subject]:
        failures, keys = self._failures, self._failures["page"].astype(np.int64)
        keys = (keys << 1 | failures["variant"]) << 2 | failures["kind"]
        _, firsts, codes = np.unique(
            keys << 16 | failures["status"], return_index=True, return_inverse=True
        )
        for code in self._leading(codes, failures["time"]):
            first = {name: column[firsts[code]] for name, column in failures.items()}
            name = failure_name(self._sessions.pages[first["page"]], first["variant"])
            rows = self._once_each(codes == code)
            yield Subject("error", name, rows, (name,), int(first["status"]), KINDS[first["kind"]])

    def pooled_errors(self, status_class: int, without: list[Subject]) -> Subject | None:
        """All failed pages and POSTs with such a status, as when a whole site or section breaks."""
        failures, names = self._failures, self._sessions.pages
        wanted = (failures["status"] // 100 == status_class) & (failures["kind"] != FAILED_ASSET)
        wanted &= ~failures["variant"]
        for subject in without:
            if subject.name in names:
                wanted &= failures["page"] != names.index(subject.name)
        if wanted.sum() < FEWEST:
            return None
        lately = wanted & within(failures["time"], self._spans[1])
        named = lately if lately.any() else wanted
        pages = commonest_by_name(np.bincount(failures["page"][named]), names, PAGES_NAMED)
        status = int(np.bincount(failures["status"][named]).argmax())
        return Subject("error", None, self._once_each(wanted), tuple(pages), status)

    def _once_each(self, wanted: Array) -> Columns:
        rows = take({name: self._failures[name] for name in self._rows}, wanted)
        rows = take(rows, np.argsort(rows["session"], kind="stable"))
        return take(rows, run_starts(rows["session"]) | (rows["session"] < 0))

    def _leading(self, codes: Array, times: Array) -> list[int]:
        """The commonest in either period."""
        counts = (np.bincount(codes[within(times, span)]) for span in self._spans)
        leading = (commonest(some * (some >= FEWEST), MOST_OF_A_KIND) for some in counts)
        return sorted({code for some in leading for code in some.tolist()})
