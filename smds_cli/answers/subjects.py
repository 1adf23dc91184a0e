"""What `changes` watches beside journeys: all sessions, channels, entry pages, errors and goals."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from smds_cli.answers.failing import failure_name, failures_of_people
from smds_cli.answers.suggestions import likely_posts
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
    run_starts,
    take,
    within,
)
from smds_cli.results.changes import What
from smds_cli.visits.lookup import POST, having_seen, is_post

MOST_OF_A_KIND, FEWEST, PAGES_NAMED = 40, 5, 3


@dataclass(frozen=True, eq=False)
class Subject:
    """Its rows are sessions, by their start, or each one's first failure of a kind."""

    what: What
    name: str | None
    rows: Columns  # `time`, `visitor` (a small number) and `session`, which may be -1
    pages: tuple[str, ...] = ()
    status: int | None = None
    is_asset: bool = False
    only_falls: bool = False  # a goal that nobody named matters only if it stops


class Subjects:
    def __init__(self, sessions: Sessions, baseline: Span, latest: Span) -> None:
        assert sessions.starts is not None
        self._sessions, self._spans = sessions, (baseline, latest)
        self._failures = failures_of_people(sessions)
        both = np.append(sessions.visitors, self._failures["visitor"])
        visitors, self._failures["visitor"] = np.split(
            np.unique(both, return_inverse=True)[1], [len(sessions)]
        )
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
        codes = level.sequences.tokens[level.sequences.offsets[:-1]] >> 1
        for code in self._leading(codes, self._rows["time"]):
            if (name := level.pages[code]) not in told:
                yield Subject("entry", name, take(self._rows, codes == code), (name,))

    def goals(self, settings: Settings) -> Iterator[Subject]:
        given = [goal.text for goal in goals_of(settings)]
        for text in given or likely_posts(self._sessions, settings):
            rows = take(self._rows, having_seen(self._sessions, text, settings.pages.ignore_case))
            page = text[len(POST) :].strip() if is_post(text) else text
            yield Subject("goal", text, rows, (page,), only_falls=not given)

    def errors(self) -> Iterator[Subject]:
        failures = self._failures
        keys = (failures["page"].astype(np.int64) << 1 | failures["variant"]) << 16 | failures[
            "status"
        ]
        _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
        for code in self._leading(codes, failures["time"]):
            page, variant, status, kind = (
                int(failures[name][firsts[code]]) for name in ("page", "variant", "status", "kind")
            )
            name = failure_name(self._sessions.pages[page], bool(variant))
            yield Subject(
                "error", name, self._once_each(codes == code), (name,), status, kind == FAILED_ASSET
            )

    def pooled_errors(self, status_class: int, without: list[Subject]) -> Subject | None:
        """All failed pages and POSTs with such a status, as when a whole site or section breaks."""
        failures, names = self._failures, self._sessions.pages
        wanted = (failures["status"] // 100 == status_class) & (failures["kind"] != FAILED_ASSET)
        wanted &= ~failures["variant"]
        for name in {subject.name for subject in without} & {*names} if without else ():
            wanted &= failures["page"] != names.index(str(name))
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
        return sorted(
            {
                code
                for some in counts
                for code in commonest(some * (some >= FEWEST), MOST_OF_A_KIND).tolist()
            }
        )
