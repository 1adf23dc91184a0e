"""Says of each line in a slice of time what it could be, and what is suspect about its sender."""

from typing import NamedTuple

import numpy as np

from smds_cli.config.clock import Span
from smds_cli.config.settings import Settings
from smds_cli.facts import complete
from smds_cli.model import Array, Columns, row_count, run_starts, take, within
from smds_cli.pages import rules
from smds_cli.schema import CDN, EVENT, FIELDS, GET, NOT_SENT_ID, POST
from smds_cli.visits import calls, crawlers, linking
from smds_cli.visits.bots import BEHAVIOUR, FAR, NEIGHBOURHOOD, Activity, polls, steady
from smds_cli.visits.call_evidence import LONGEST_PAUSE, POSTED
from smds_cli.visits.grouping import by_time, grouped, latest, mixed
from smds_cli.visits.headers import AHEAD, FETCHED, NAVIGATED, NO_PAGE
from smds_cli.visits.lines import is_answered, is_bare, is_get
from smds_cli.visits.outcome import BOT, Outcome
from smds_cli.visits.site import SiteModel
from smds_cli.visits.urls import FINDER, HANDS_BACK, ROOT, SITE, Urls
from smds_cli.visits.windows import days_of

REASONS = (
    "asset",
    "method",
    "excluded",
    "background",
    "redirect",
    "failed",
    "call",
    "reload",
    "prefetch",
)
"""Why a line goes if it does not become a view."""
OF_MARKS = ("visitor", "client", "network", "address_kind", "referrer")
OF_REQUESTS = (*OF_MARKS, "millis", "page", "method", "status", "campaign")
_KEPT = ("page", "referrer", "campaign", "agent", "method", "status")
TYPES = linking.GIVEN | {name: FIELDS[name].stored_as for name in _KEPT}
TYPES |= {"reason": "u1", "suspicion": "u1", "judged": "?"}
"""A `suspicion` has a bit for each rule of BEHAVIOUR."""
_NO_VIEWS = rules.BACKGROUND | rules.EXCLUDED | rules.OTHER_HOST
SIBLING_SECONDS = 1
ARRIVALS = 4
SECOND_TRY = 8
ABANDONED = 499
"""nginx's status where the browser did not wait for the answer, and so showed no error."""


class Context(NamedTuple):
    settings: Settings
    urls: Urls
    site: SiteModel

    @property
    def timeout(self) -> int:
        return round(60 * self.settings.sessions.timeout_minutes)


def cast(
    requests: Columns,
    files: Columns,
    marks: Columns,
    span: Span,
    context: Context,
    outcome: Outcome,
) -> Columns:
    """The rows to link, in order of time. `requests` reach beyond `span`, for the rules' sake."""
    parts = [
        _of_requests(requests, span, context, outcome),
        _of_files(files, context),
        _of_marks(marks, context),
    ]
    # Within a second, a page comes before its assets.
    millis = np.concatenate(
        [parts[0]["millis"], np.full(len(files["time"]) + len(marks["time"]), 0)]
    )
    order = by_time(np.concatenate([part["time"] for part in parts]), millis)

    def column(name: str, kind: str | None) -> Array:
        some = [part.get(name, np.broadcast_to(False, len(part["time"]))) for part in parts]
        return np.concatenate(some, dtype=kind, casting="unsafe").take(order)

    return {name: column(name, kind) for name, kind in TYPES.items()}


class _Told:
    """What the lines' senders and referrers say, in the light of the site model."""

    def __init__(self, rows: Columns, context: Context) -> None:
        settings, urls, site = context
        self.rows, self.days = rows, days_of(rows["time"])
        # Such lines go by their visitor alone, and all of them count.
        self.plain = is_bare(rows) | settings.bots.keep_bots
        self.way, self.named = (
            urls.of_referrers(part, rows["referrer"]) for part in ("way", "place")
        )
        self.own = site.is_own(rows["referrer"], rows["time"]) & ~self.plain
        self.is_root, self.vague = self.named == ROOT, self.own & ~site.names_pages(self.days)
        self.blind = ~site.sends_referrers(self.days)
        agents = urls.agent_kinds.values[rows["agent"]]
        self.judged = (
            (rows["method"] != EVENT) & (agents != crawlers.EXEMPT) & (not settings.bots.keep_bots)
        )
        by_key = settings.reading.visitor_field is not None
        self.alone = self.plain | (agents >= crawlers.SILENT) | by_key
        # With no referrers, nothing could tell those on a shared address apart.
        self.shared = (
            site.is_shared(rows) & ~self.alone & (~self.blind | (rows["address_kind"] == CDN))
        )
        self._context = context

    def columns(self, opens: Array | bool = False) -> Columns:
        rows, (settings, urls, site) = self.rows, self._context
        kinds = urls.referrer_kinds.values[rows["referrer"]]
        verdicts = site.paths.of(self.named, self.days, self.own)
        about_a_script = (kinds & rules.SCRIPT > 0) & (verdicts & calls.READ > 0)
        is_page = (kinds & _NO_VIEWS == 0) & ((kinds & rules.ASSET == 0) | about_a_script)
        is_page &= (verdicts & calls.FRAME == 0) | (kinds & rules.ALLOWED > 0)
        # Another origin of the same site is told the root, whatever the page.
        tells = (
            self.own & ~self.vague & is_page & (~self.is_root | opens) & settings.site.infer_views
        )
        flags = _bits(
            (linking.OWN, self.own),
            (linking.HANDED_BACK, self.way == HANDS_BACK),
            (linking.SHARED, self.shared),
            (linking.EDGE, rows["address_kind"] == CDN),
            (linking.ALONE, self.alone),
            (linking.TELLS, tells),
            (linking.OPENS, opens),
            (linking.VAGUE, self.vague),
            (linking.BLIND, self.blind),
            (linking.BARE, self.plain),
        )
        browsers = urls.agents.values[rows["agent"]]
        if "loads" in rows:  # a browser sends no other site's referrer with a page's assets
            rows = rows | {"loads": rows["loads"] * (self.way < SITE)}
        return rows | {
            "named": self.named,
            "browser": browsers,
            "flags": flags,
            "judged": self.judged,
        }


def _bits(*masks: tuple[int, Array | bool]) -> Array:
    bits = np.zeros(len(np.atleast_1d(masks[0][1])), np.uint16)
    for bit, mask in masks:
        bits |= np.uint16(bit) * mask
    return bits


def _of_marks(marks: Columns, context: Context) -> Columns:
    count = row_count(marks)
    rows = _Told(marks | complete({}, ["method"], count), context).columns()
    return rows | {
        "role": np.full(count, linking.ASSET, np.uint8),
        "status": np.full(count, 200, np.uint16),
    }


def _of_files(files: Columns, context: Context) -> Columns:
    """A file that ends like a script may be a page about one."""
    told, urls = _Told(files, context), context.urls
    kinds, place = urls.page_kinds.values[files["page"]], urls.of_pages("place", files["page"])
    script = (
        (kinds & rules.SCRIPT > 0) & (kinds & _NO_VIEWS == 0) & (files["headers"] & NO_PAGE == 0)
    )
    script &= (files["method"] == GET) & is_answered(files["status"])
    is_read = context.site.paths.of(place, told.days, script) & calls.READ > 0
    opened = (told.way == FINDER) | (files["referrer"] == NOT_SENT_ID) & ~told.blind
    role = np.select(
        [script & (files["headers"] & NAVIGATED > 0), script & (is_read | opened)],
        [linking.PAGE, linking.MAYBE],
        np.where(files["method"] == GET, linking.ASSET, linking.POSTING),
    )
    rows = told.columns() | {
        "role": role,
        "place": place,
        "loads": (told.way < SITE) & (role == linking.ASSET),
    }
    return take(rows, kinds & rules.OTHER_HOST == 0)


def _of_requests(requests: Columns, span: Span, context: Context, outcome: Outcome) -> Columns:
    settings, urls, site = context
    kinds = urls.page_kinds.values[requests["page"]]
    elsewhere = kinds & rules.OTHER_HOST > 0
    outcome.drop("other_host", requests["page"], elsewhere & within(requests["time"], span))
    order = by_time(requests["time"], requests["millis"])
    order = order[~elsewhere[order]]
    requests, kinds = take(requests, order), kinds[order]
    told, statuses, headers = _Told(requests, context), requests["status"], requests["headers"]
    place, posts = urls.of_pages("place", requests["page"]), requests["method"] == POST
    headers = headers * ~told.plain
    open_to_doubt = ~told.plain & (kinds & rules.ALLOWED == 0) & (headers & NAVIGATED == 0)
    verdicts = site.paths.of(place + POSTED * posts, told.days, open_to_doubt)
    is_call = (
        (verdicts & calls.CALL > 0)
        & (told.way != FINDER)
        & (kinds & (rules.DOCUMENT | rules.ROUTE) == 0)
    )
    is_call |= (verdicts & calls.FRAME > 0) & (told.own | told.blind) & (kinds & rules.ROUTE == 0)
    is_call |= open_to_doubt & (headers & NO_PAGE > 0) & (kinds & rules.ROUTE == 0)
    kinds = np.where(is_call, kinds & rules.EXCLUDED | rules.CALL, kinds)
    given = urls.page_kinds.values[requests["page"]]
    background = (
        (given & rules.BACKGROUND > 0)
        & (requests["method"] != EVENT)
        & (not settings.bots.keep_bots)
    )
    gets, answered = is_get(requests["method"]), is_answered(statuses)
    by_visitor = grouped(requests["visitor"])
    activity = Activity(
        take(
            {name: requests[name] for name in ("visitor", "time", "page", "method", "status")},
            by_visitor,
        ),
        kinds[by_visitor],
        (told.own & ~told.is_root & (told.named != place) | is_call)[by_visitor],
        told.blind[by_visitor],
    )

    def in_time(values: Array) -> Array:
        result = np.empty_like(values)
        result[by_visitor] = values
        return result

    redirects = (statuses // 100 == 3) & ~answered
    ranges = statuses == 206
    ranges = (
        ranges & in_time(activity.since_same_page <= context.timeout) if ranges.any() else ranges
    )
    causes = {
        "method": ~gets,
        "excluded": kinds & rules.EXCLUDED > 0,
        "background": background | (statuses == 101) | (statuses == 204),
        "redirect": redirects,
        "failed": ~answered,
        "call": is_call,
        "reload": ranges,
    }
    reason = np.select(
        list(causes.values()),
        [np.uint8(REASONS.index(name)) for name in causes],
        np.uint8(REASONS.index("prefetch")),
    )
    is_page = reason == REASONS.index("prefetch")
    fetched = (
        is_call
        | background & (given & rules.BACK_OFFICE == 0)
        | (statuses == 101)
        | (statuses == 204)
    )
    # A feed, or robots.txt, is no sign of a browser.
    proves = gets & (
        told.own & (given & (rules.FEED | rules.FOR_CRAWLERS) == 0) | is_call & answered
    )
    ahead = (
        _fetched_ahead(requests, told, kinds, is_page)
        | (headers & (AHEAD | FETCHED) > 0) & open_to_doubt
    )
    ahead |= headers & AHEAD > 0
    # Whatever scripts do with a path, someone may open it.
    opened = (reason == REASONS.index("call")) & ~told.own & ~told.blind & (headers & NO_PAGE == 0)
    role = np.select(
        [
            is_page & ahead | opened,
            is_page,
            fetched & proves,
            fetched | ~gets & answered | ranges | (statuses == ABANDONED),
            redirects,
        ],
        [linking.MAYBE, linking.PAGE, linking.CALL, linking.POSTING, linking.REDIRECT],
        linking.BARRED,
    )
    rows = told.columns(_at_no_beat(requests, told, is_call & (verdicts & calls.OPENS > 0)))
    rows["patience"] = _patience(requests, told.shared, is_page & ~told.own)
    is_page_by_visitor = is_page[by_visitor]
    before, after = activity.gaps_to(is_page_by_visitor)
    rows["flags"] |= _bits(
        (linking.KNOWN, in_time(before <= NEIGHBOURHOOD)),
        (linking.GOES_ON, in_time(after <= context.timeout)),
        (linking.FETCHES_LATE, urls.fetch_late.values[requests["agent"]]),
        (linking.DECLARED, headers & AHEAD > 0),
    )
    # Only a call or a form can tell of the page that it came from.
    rows["flags"] &= ~(np.uint16(linking.TELLS) * ((role == linking.POSTING) & ~posts))
    inside, skipped = within(requests["time"], span), settings.bots.skip_rules
    suspicion = np.zeros(len(place), np.uint8)
    if told.judged.any():
        for bit, rule in enumerate(BEHAVIOUR):
            if rule.name not in skipped:
                suspicion |= np.uint8(1 << bit) * rule.applies_to(activity)
        suspicion = in_time(suspicion) * told.judged
        if "poller" not in skipped:
            polled = (
                in_time(polls(activity))
                & told.judged
                & (suspicion == 0)
                & ~(is_call | fetched & proves)
            )
            outcome.drop(BOT + "poller", requests["page"], polled & inside)
            inside &= ~polled
    return take(
        rows
        | {"place": place * ~redirects, "role": role, "reason": reason, "suspicion": suspicion},
        inside,
    )


def _fetched_ahead(requests: Columns, told: _Told, kinds: Array, is_page: Array) -> Array:
    """A burst of pages that one page links to, or a route that the visitor did not move on to."""
    ahead, rows = np.zeros(len(kinds), np.bool_), np.flatnonzero(is_page & told.own)
    keys, times = mixed(requests["visitor"][rows], told.named[rows]), requests["time"][rows]
    sibling = latest(keys, keys, np.ones(len(rows), np.bool_))
    later = np.flatnonzero(sibling >= 0)
    earlier = sibling[later]
    close = np.zeros(len(rows), np.bool_)
    close[later] = (times[later] - times[earlier] <= SIBLING_SECONDS) & (
        requests["page"][rows[later]] != requests["page"][rows[earlier]]
    )
    thirds = later[close[later] & close[earlier]]
    ahead[rows[np.concatenate([thirds, sibling[thirds], sibling[sibling[thirds]]])]] = True
    routes = kinds[rows] & rules.ROUTE > 0
    stayed = np.zeros(len(rows), np.bool_)
    stayed[earlier[times[later] - times[earlier] <= LONGEST_PAUSE]] = True
    ahead[rows[routes & (close | stayed & ~told.vague[rows])]] = True
    return ahead


def _at_no_beat(requests: Columns, told: _Told, calls: Array) -> Array:
    """The mask less the calls that a page repeats at a steady beat, as a tab that polls does."""
    rows = np.flatnonzero(calls)
    keys = mixed(mixed(requests["visitor"][rows], requests["page"][rows]), told.named[rows])
    order = grouped(keys)
    gaps = np.diff(requests["time"][rows[order]].astype(np.int64), prepend=0)
    gaps[run_starts(keys[order])] = 0
    polled = steady(gaps)
    polled[:-1] |= polled[1:]  # the first gap is known as a beat only by the second
    calls = calls.copy()
    calls[rows[order[polled]]] = False
    return calls


def _patience(requests: Columns, shared: Array, arrivals: Array) -> Array:
    """An eighth of the usual time between arrivals from the same network, just before or just after."""
    rows = np.flatnonzero(shared)
    rows = rows[grouped(requests["network"][rows])]
    clock = np.cumsum(run_starts(requests["network"][rows])) * FAR + requests["time"][rows]
    times = np.pad(clock[arrivals[rows]], ARRIVALS, constant_values=(-FAR, FAR * (len(rows) + 2)))
    passed = np.cumsum(arrivals[rows])
    span = np.minimum(
        clock - times[passed - arrivals[rows]], times[passed + 2 * ARRIVALS - 1] - clock
    )
    patience = np.zeros(len(arrivals), np.uint16)
    patience[rows] = np.clip(span // (8 * ARRIVALS), SECOND_TRY, LONGEST_PAUSE)
    return patience
