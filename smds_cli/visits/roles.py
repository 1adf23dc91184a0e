"""Says of each line in a slice of time what it could be, and what is suspect about its sender."""

import numpy as np

from smds_cli.config.clock import Span
from smds_cli.facts import complete
from smds_cli.model import Array, Columns, row_count, take, within
from smds_cli.pages import rules
from smds_cli.schema import ABANDONED, EVENT, FIELDS, GET, NOT_SENT_ID, POST
from smds_cli.visits import calls, neighbours, rows
from smds_cli.visits.bots import BEHAVIOUR, NEIGHBOURHOOD, Activity, polls
from smds_cli.visits.call_evidence import POSTED
from smds_cli.visits.grouping import by_time, grouped
from smds_cli.visits.headers import AHEAD, FETCHED, NAVIGATED, NO_PAGE, UNSEEN
from smds_cli.visits.lines import is_answered, is_get
from smds_cli.visits.outcome import Outcome
from smds_cli.visits.told import NO_VIEWS, Context, Told, bits
from smds_cli.visits.urls import FINDER, SITE

REASONS = "asset method excluded background redirect failed call reload prefetch".split()
"""Why a line goes if it does not become a view. The first that holds is given."""
OF_MARKS = ("visitor", "client", "network", "address_kind", "referrer")
OF_REQUESTS = (
    *OF_MARKS,
    "millis",
    "page",
    "method",
    "status",
    "campaign",
    "duration",
    "lost_query",
)
_KEPT = ("page", "referrer", "campaign", "agent", "method", "status", "lost_query")
TYPES = rows.GIVEN | {name: FIELDS[name].stored_as for name in _KEPT}
TYPES |= {"reason": "u1", "suspicion": "u1", "judged": "?", "duration": "<i4"}
"""A `suspicion` has a bit for each rule of BEHAVIOUR."""


def cast(tables: list[Columns], span: Span, context: Context, outcome: Outcome) -> Columns:
    """The rows to link. Of the store's tables, the requests reach beyond `span`, for the rules."""
    requests, files, marks = tables
    # In this order, within a second, a page comes before its assets.
    parts = [
        _of_requests(requests, span, context, outcome),
        _of_files(files, context),
        _of_marks(marks, context),
    ]

    def column(name: str, kind: str | None) -> Array:
        some = [part.get(name, np.broadcast_to(False, row_count(part))) for part in parts]
        return np.concatenate(some, dtype=kind, casting="unsafe")

    order = by_time(column("time", "<u4"), column("millis", "<u2"))
    found = {name: column(name, kind).take(order) for name, kind in TYPES.items()}
    if any("order" in table for table in tables):
        tables_in_turn = np.repeat(np.arange(len(parts)), list(map(row_count, parts)))
        ties = column("millis", "<i8") << 53 | tables_in_turn << 51 | column("order", "<i8")
        found["order"] = ties.take(order)
    return found


def _of_marks(marks: Columns, context: Context) -> Columns:
    count = row_count(marks)
    told = Told(marks | complete({}, ["method"], count), context)
    return told.columns() | {
        "role": np.full(count, rows.ASSET, np.uint8),
        "status": np.full(count, 200, np.uint16),
        # No browser sends another site's referrer with a page's assets.
        "loads": marks["loads"] * (told.way < SITE),
    }


def _of_files(files: Columns, context: Context) -> Columns:
    """A file that ends like a script may be a page about one."""
    told, urls, gets = Told(files, context), context.urls, files["method"] == GET
    kinds, place = urls.page_kinds.values[files["page"]], urls.of_pages("place", files["page"])
    script = (kinds & (rules.SCRIPT | NO_VIEWS) == rules.SCRIPT) & ~told.plain
    script &= gets & is_answered(files["status"]) & (files["headers"] & NO_PAGE == 0)
    is_read = context.site.paths.of(place, told.days, script) & calls.READ > 0
    opened = (told.way == FINDER) | (files["referrer"] == NOT_SENT_ID) & ~told.blind
    role = np.select(
        [script & (files["headers"] & NAVIGATED > 0), script & (is_read | opened), gets],
        [rows.PAGE, rows.MAYBE, rows.ASSET],
        rows.SENT,
    )
    loads = (told.way < SITE) & (role == rows.ASSET)
    found = told.columns() | {"role": role, "place": place, "loads": loads}
    return take(found, kinds & rules.OTHER_HOST == 0)


def _of_requests(requests: Columns, span: Span, context: Context, outcome: Outcome) -> Columns:
    elsewhere = context.urls.page_kinds.values[requests["page"]] & rules.OTHER_HOST > 0
    outcome.drop("other_host", requests["page"], elsewhere & within(requests["time"], span))
    order = by_time(requests["time"], requests["millis"])
    judged = _Requests(take(requests, order[~elsewhere[order]]), context)
    found, inside = judged.columns(), within(judged.lines["time"], span)
    polled = judged.polled(found) & inside
    outcome.blame("poller", found, polled)
    return take(found, inside & ~polled)


class _Requests:
    """Requests in order of time."""

    def __init__(self, lines: Columns, context: Context) -> None:
        settings, urls, site = self._context = context
        self.lines, self._told = lines, (told := Told(lines, context))
        self._kinds = kinds = urls.page_kinds.values[lines["page"]]
        self._place = urls.of_pages("place", lines["page"])
        self._headers = headers = lines["headers"] * ~told.plain
        self._in_doubt = ~told.plain & (kinds & rules.ALLOWED == 0) & (headers & NAVIGATED == 0)
        asked_for = self._place + POSTED * (lines["method"] == POST)
        self._verdicts = verdicts = site.paths.of(asked_for, told.days, self._in_doubt)
        is_call = (verdicts & calls.CALL > 0) & (told.way != FINDER) & (kinds & rules.DOCUMENT == 0)
        is_call |= (verdicts & calls.FRAME > 0) & (told.own | told.blind)
        is_call |= self._in_doubt & (headers & NO_PAGE > 0)
        self._is_call = is_call & (kinds & rules.ROUTE == 0)
        self._no_body = (lines["status"] == 101) | (lines["status"] == 204)
        self._background = (kinds & rules.BACKGROUND > 0) & (lines["method"] != EVENT)
        self._background &= not settings.bots.keep_bots
        self._by_visitor = order = grouped(lines["visitor"])
        linked = told.own & ~told.is_root & (told.named != self._place) | self._is_call
        self._activity = Activity(
            {name: lines[name][order] for name in ("visitor", "time", "page", "method", "status")},
            np.where(self._is_call, rules.CALL, kinds)[order],
            linked[order],
            told.blind[order],
        )

    def _in_time(self, values: Array) -> Array:
        result = np.empty_like(values)
        result[self._by_visitor] = values
        return result

    def columns(self) -> Columns:
        told, (_, urls, site) = self._told, self._context
        reason = self._reasons()
        role = self._roles(reason)
        pages, opens = role <= rows.MAYBE, self._is_call & (self._verdicts & calls.OPENS > 0)
        found = told.columns(opens & ~neighbours.at_a_beat(told, opens))
        before, after = self._activity.gaps_to(pages[self._by_visitor])
        found["flags"] |= bits(
            (rows.KNOWN, self._in_time(before <= NEIGHBOURHOOD)),
            (rows.GOES_ON, self._in_time(after <= self._context.timeout)),
            (rows.FETCHES_LATE, urls.fetch_late.values[self.lines["agent"]]),
            (rows.FORWARDED, self._verdicts & calls.FORWARD > 0),
            (rows.PRERENDERED, self._headers & UNSEEN > 0),
        )
        # Only a call or a form tells of the page that it came from.
        found["flags"] &= ~bits((rows.TELLS, (role == rows.SENT) & (found["method"] != POST)))
        return found | {
            "place": self._place * (role != rows.REDIRECT),
            "role": role,
            "reason": reason,
            "patience": site.crowds.patience(found["network"], told.days),
            "suspicion": self._suspicions(),
        }

    def _reasons(self) -> Array:
        statuses, answered = self.lines["status"], is_answered(self.lines["status"])
        # A document read in ranges is one view, even when other pages come between the ranges.
        if (ranges := statuses == 206).any():
            ranges &= self._in_time(self._activity.since_same_page <= self._context.timeout)
        causes = {
            "method": ~is_get(self.lines["method"]),
            "excluded": self._kinds & rules.EXCLUDED > 0,
            "background": self._background | self._no_body,
            "redirect": (statuses // 100 == 3) & ~answered,
            "failed": ~answered,
            "call": self._is_call,
            "reload": ranges,
        }
        codes = [np.uint8(REASONS.index(name)) for name in (*causes, "prefetch")]
        return np.select(list(causes.values()), codes[:-1], codes[-1])

    def _roles(self, reason: Array) -> Array:
        told, kinds, headers, statuses = (
            self._told,
            self._kinds,
            self._headers,
            self.lines["status"],
        )
        gets, pages = is_get(self.lines["method"]), reason == REASONS.index("prefetch")
        ahead = neighbours.fetched_ahead(told, pages, kinds & rules.ROUTE > 0)
        ahead |= (headers & AHEAD > 0) | self._in_doubt & (headers & FETCHED > 0)
        # Whatever scripts do with a path, someone may open it.
        opened = (reason == REASONS.index("call")) & ~told.own & ~told.blind
        fetched = (
            self._is_call | self._no_body | self._background & (kinds & rules.BACK_OFFICE == 0)
        )
        # Crawlers fetch feeds and frames too.
        is_frame = self._verdicts & calls.FRAME > 0
        by_a_page = told.own & (kinds & (rules.FEED | rules.FOR_CRAWLERS) == 0)
        no_page = (
            fetched | ~gets & (statuses < 400) & (statuses // 100 != 3) | (statuses == ABANDONED)
        )
        roles = {
            rows.MAYBE: pages & ahead | opened & (headers & NO_PAGE == 0),
            rows.PAGE: pages,
            rows.CALL: fetched
            & gets
            & ~is_frame
            & (by_a_page | self._is_call & is_answered(statuses)),
            rows.SENT: no_page | (reason == REASONS.index("reload")),
            rows.REDIRECT: (statuses // 100 == 3) & (statuses != 304),
        }
        return np.select(list(roles.values()), list(map(np.uint8, roles)), np.uint8(rows.BARRED))

    def _suspicions(self) -> Array:
        skipped, judged = self._context.settings.bots.skip_rules, self._told.judged
        found = np.zeros(len(judged), np.uint8)
        for bit, rule in enumerate(BEHAVIOUR if judged.any() else ()):
            if rule.name not in skipped:
                found |= np.uint8(1 << bit) * rule.applies_to(self._activity)
        return self._in_time(found) * judged

    def polled(self, found: Columns) -> Array:
        """A page's own calls may repeat as they like, and a crowd may keep a beat by chance."""
        suspect = found["judged"] & (found["suspicion"] == 0) & (found["role"] != rows.CALL)
        if "poller" in self._context.settings.bots.skip_rules or not suspect.any():
            return np.zeros_like(suspect)
        return self._in_time(polls(self._activity)) & suspect & ~self._is_call & ~self._told.shared
