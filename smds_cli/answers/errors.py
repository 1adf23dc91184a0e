"""What is broken for people, and whether it still is."""

from collections.abc import Sequence

import numpy as np

from smds_cli.answers.failing import failure_name, failures_of_people, has_failed
from smds_cli.answers.scope import Scope
from smds_cli.answers.slowness import slow_pages
from smds_cli.config.clock import DAY, iso
from smds_cli.model import (
    FAILED_ASSET,
    FAILED_PAGE,
    POSTED,
    Array,
    Columns,
    Sessions,
    commonest_in_groups,
    distinct_counts,
    row_count,
    run_starts,
    summed,
    take,
)
from smds_cli.results.errors import ErrorsResult, Failure, RequestKind
from smds_cli.schema import ABANDONED
from smds_cli.visits.calendar import span
from smds_cli.visits.lookup import sent_with_success, view_of

KINDS: dict[int, RequestKind] = {FAILED_PAGE: "page", FAILED_ASSET: "asset", POSTED: "post"}
RECENT = 7 * DAY
UNLIKELY = 0.01
"""An error is over once more requests in a row have succeeded than luck would give,"""
MISSED_VISITORS = 8
"""or after a quiet day, in which it would have struck so many. To miss a live one is worse."""
MOST_LINKS = 20


def errors(scope: Scope) -> ErrorsResult:
    sessions, actions = scope.sessions, scope.sessions.actions
    if actions is None:
        return ErrorsResult(**scope.header, note="This input does not record failed requests.")
    failures = failures_of_people(sessions)
    rows = _rows(sessions, failures) if row_count(failures) else []
    rows.sort(key=lambda row: (not row.current, not row.is_breakdown, -row.visitors, -row.requests))
    return ErrorsResult(
        **scope.header,
        requests=row_count(failures),
        errors=rows,
        unproven=int(has_failed(actions).sum()) - row_count(failures),
        abandoned=int((actions["status"] == ABANDONED).sum()),
        slow=slow_pages(sessions),
    )


def _rows(sessions: Sessions, failures: Columns) -> list[Failure]:
    keys = [failures[name] for name in ("kind", "status", "variant", "page")]
    order = np.lexsort(keys)
    failures, opens = (
        take(failures, order),
        np.logical_or.reduce([run_starts(key[order]) for key in keys]),
    )
    groups, firsts, lasts = (
        np.cumsum(opens) - 1,
        take(failures, opens),
        take(failures, np.roll(opens, -1)),
    )
    count, inside = row_count(firsts), failures["session"] >= 0

    def different(column: str, rows: Array | slice = slice(None)) -> Array:
        return distinct_counts(groups[rows], failures[column][rows], count)

    assert sessions.starts is not None
    # Where all pages fail there are no sessions, so the failures too show how far the log goes.
    visits = np.sort(np.concatenate([sessions.starts, failures["time"][~inside]]))
    end, requests, visitors = span(visits)[1], np.bincount(groups), different("visitor")
    served, served_since = _served(sessions, firsts, lasts["time"])
    works_again = ((served + 1) / (requests + served + 1)) ** served_since <= UNLIKELY
    is_over = works_again | _has_died_down(visits, firsts["time"], lasts["time"], visitors)
    columns = {
        "status": firsts["status"],
        "requests": requests,
        "visitors": visitors,
        "recent_visitors": different("visitor", failures["time"] > end - RECENT),
        "sessions": different("session", inside),
        "left": different("visitor", _is_last_seen(sessions, failures)),
        "current": ~is_over,
    }
    linked = _commonest(groups, failures["link"], sessions.links)
    seen = _commonest(
        groups, np.where(failures["link"] < 0, failures["came_from"], -1), sessions.pages
    )
    named = zip(
        *(firsts[name].tolist() for name in ("page", "variant", "kind", "time")), strict=True
    )
    figures = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [
        Failure(
            page=failure_name(sessions.pages[page], variant),
            kind=KINDS[kind],
            served=None if kind == FAILED_ASSET else int(served[at]),
            linked_from=linked.get(at, {}),
            seen_last=seen.get(at, {}),
            first=iso(first),
            last=iso(int(lasts["time"][at])),
            **dict(zip(columns, values, strict=True)),
        )
        for at, ((page, variant, kind, first), values) in enumerate(
            zip(named, figures, strict=True)
        )
    ]


def _has_died_down(visits: Array, firsts: Array, lasts: Array, visitors: Array) -> Array:
    start, end = span(visits)
    a_day = len(visits) * min(1, DAY / max(1, end - start))
    until_last = visits.searchsorted(lasts, "right")
    pace = visitors / np.maximum(until_last - visits.searchsorted(firsts), a_day)
    missed, quiet = (
        pace * (visits.searchsorted(end, "right") - until_last),
        end - lasts.astype(np.int64),
    )
    return (quiet >= RECENT) | (quiet >= min(DAY, (end - start) / 4)) & (missed >= MISSED_VISITORS)


def _served(sessions: Sessions, firsts: Columns, last_times: Array) -> tuple[Array, Array]:
    """The same page's views, or successful POSTs: from the first failure to the last, and since."""
    actions, times, pages = sessions.actions, sessions.times, sessions.sequences.tokens >> 1
    assert actions is not None and times is not None

    def clock(pages: Array, posted: Array | bool, times: Array | int) -> Array:
        return (2 * pages.astype(np.int64) + posted) << 32 | times

    failed = np.bincount(firsts["page"], minlength=len(sessions.pages))[pages] > 0
    posts, posted = take(actions, sent_with_success(actions)), firsts["kind"] == POSTED
    successes = np.sort(
        np.append(
            clock(pages[failed], False, times[failed]), clock(posts["page"], True, posts["time"])
        )
    )
    bounds = (firsts["time"] - 1, last_times, 0xFFFFFFFF)
    ranks = [successes.searchsorted(clock(firsts["page"], posted, at), "right") for at in bounds]
    during, since = np.diff(ranks, axis=0) * ~firsts["variant"]
    return during, since


def _is_last_seen(sessions: Sessions, failures: Columns) -> Array:
    """A mask of the failures after which their visitor saw no page within the visit."""
    inside, found = failures["session"] >= 0, np.ones(row_count(failures), np.bool_)
    some = take(failures, inside)
    found[inside] = view_of(sessions, some) + 1 == sessions.sequences.offsets[some["session"] + 1]
    found[~inside] = ~failures["goes_on"][~inside]
    return found


def _commonest(groups: Array, values: Array, names: Sequence[str]) -> dict[int, dict[str, int]]:
    return commonest_in_groups(*summed((groups << 32 | values)[values >= 0]), names, MOST_LINKS)
