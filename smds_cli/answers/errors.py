"""What is broken for people, and whether it still is."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from smds_cli.answers.failing import KINDS, failure_name, failures_of_people, has_failed
from smds_cli.answers.scope import Scope
from smds_cli.answers.slowness import slow_pages
from smds_cli.answers.spells import RECENT, find_spells, has_died_down
from smds_cli.config.clock import iso
from smds_cli.model import (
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
from smds_cli.results.errors import ErrorsResult, Failure, Spell
from smds_cli.schema import ABANDONED
from smds_cli.visits.calendar import span
from smds_cli.visits.lookup import view_of

MOST_LINKS = 20


def errors(scope: Scope) -> ErrorsResult:
    sessions, actions = scope.sessions, scope.sessions.actions
    if actions is None:
        return ErrorsResult(**scope.header, note="This input does not record failed requests.")
    rows = failure_rows(sessions)
    rows.sort(key=lambda row: (not row.current, not row.is_breakdown, -row.visitors, -row.requests))
    requests = sum(row.requests for row in rows)
    return ErrorsResult(
        **scope.header,
        requests=requests,
        errors=rows,
        unproven=int(has_failed(actions).sum()) - requests,
        abandoned=int((actions["status"] == ABANDONED).sum()),
        slow=slow_pages(sessions),
    )


def failure_rows(sessions: Sessions) -> list[Failure]:
    failures = failures_of_people(sessions)
    if not row_count(failures):
        return []
    keys = ("kind", "status", "variant", "page")
    failures = take(failures, np.lexsort([failures[key] for key in keys]))
    opens = np.logical_or.reduce([run_starts(failures[key]) for key in keys])
    groups, firsts = np.cumsum(opens) - 1, take(failures, opens)
    failures |= {"group": groups, "is_last_seen": _is_last_seen(sessions, failures)}
    inside, spells = failures["session"] >= 0, find_spells(sessions, failures, groups)
    whole, latest = _tolls(failures), _tolls(take(failures, spells.inside))
    assert sessions.starts is not None
    # Where all pages fail there are no sessions, so the failures too show how far the log goes.
    arrivals = np.sort(np.concatenate([sessions.starts, failures["time"][~inside]]))
    recent = failures["time"] > span(arrivals)[1] - RECENT
    died_down = has_died_down(arrivals, latest["first"], latest["last"], latest["visitors"])
    whole |= {
        "status": firsts["status"],
        "recent_visitors": _different(failures, "visitor", recent),
        "sessions": _different(failures, "session", inside),
        "current": ~(spells.works_again | died_down),
    }
    latest |= {"served": spells.served, "served_before": spells.served_before}
    linked = _commonest(groups, failures["link"], sessions.links)
    unlinked = np.where(failures["link"] < 0, failures["came_from"], -1)
    seen = _commonest(groups, unlinked, sessions.pages)
    return [
        Failure(
            **fields,
            page=failure_name(sessions.pages[firsts["page"][at]], firsts["variant"][at]),
            kind=KINDS[firsts["kind"][at]],
            linked_from=linked.get(at, {}),
            seen_last=seen.get(at, {}),
            spell=Spell(**of_spell) if spells.exists[at] else None,
        )
        for at, (fields, of_spell) in enumerate(zip(_records(whole), _records(latest), strict=True))
    ]


def _tolls(failures: Columns) -> Columns:
    opens = run_starts(failures["group"])
    return {
        "requests": np.bincount(failures["group"]),
        "visitors": _different(failures, "visitor", slice(None)),
        "left": _different(failures, "visitor", failures["is_last_seen"]),
        "first": failures["time"][opens],
        "last": failures["time"][np.roll(opens, -1)],
    }


def _different(failures: Columns, column: str, rows: Array | slice) -> Array:
    groups = failures["group"]
    return distinct_counts(groups[rows], failures[column][rows], int(groups[-1]) + 1)


def _records(columns: Columns) -> list[dict[str, Any]]:
    values = {name: column.tolist() for name, column in columns.items()}
    values |= {name: list(map(iso, values[name])) for name in ("first", "last")}
    return [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]


def _is_last_seen(sessions: Sessions, failures: Columns) -> Array:
    """A mask of the failures after which their visitor saw no page within the visit."""
    inside, found = failures["session"] >= 0, ~failures["goes_on"]
    some = take(failures, inside)
    found[inside] = view_of(sessions, some) + 1 == sessions.sequences.offsets[some["session"] + 1]
    return found


def _commonest(groups: Array, values: Array, names: Sequence[str]) -> dict[int, dict[str, int]]:
    return commonest_in_groups(*summed((groups << 32 | values)[values >= 0]), names, MOST_LINKS)
