"""Judges every stored request of one slice of time: a person's page view, or a reason."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from smds_cli.config.clock import Span
from smds_cli.config.settings import Bots
from smds_cli.facts import joined
from smds_cli.model import FAILED_ASSET, FAILED_PAGE, POSTED, Array, Columns, take, within
from smds_cli.pages.rules import BACKGROUND, EXCLUDED, OTHER_HOST
from smds_cli.schema import EVENT, GET, NOT_SENT_ID, POST
from smds_cli.visits import crawlers
from smds_cli.visits.bots import BEHAVIOUR, Activity
from smds_cli.visits.grouping import by_visitor, latest_of

BOT = "bot."
"""Starts every reason that blames a machine; the rule's name follows."""
NAMED_BOT = BOT + "named"
"""The one reason whose examples are agents rather than pages."""
MOST_EXAMPLES = 200
REDIRECT_SECONDS, MOST_REDIRECTS = 10, 3

VIEW_FIELDS = ("visitor", "time", "page")
JUDGED_BY = (*VIEW_FIELDS, "millis", "agent", "method", "status")
ACTION_FIELDS = (*VIEW_FIELDS, "status", "referrer")


class Cleaned(NamedTuple):
    views: Columns  # each visitor's stand together, in order of time
    actions: Columns  # ACTION_FIELDS, `kind`, and the page seen last (`came_from`) or -1


class Rules(NamedTuple):
    page_kinds: Array  # by id
    agent_kinds: Array
    bots: Bots
    timeout: int
    details: tuple[str, ...]  # further fields that views keep


@dataclass
class Outcome:
    """What was dropped and, if asked for, the commonest page or agent ids for each reason."""

    explain: bool
    dropped: Counter[str] = field(default_factory=Counter)
    examples: dict[str, Counter[int]] = field(default_factory=dict)

    def drop(self, reason: str, ids: Array, rows: Array) -> None:
        self.dropped[reason] += int(np.count_nonzero(rows))
        if self.explain and rows.any():
            values, counts = np.unique(ids[rows], return_counts=True)
            top = np.argsort(-counts, kind="stable")[:MOST_EXAMPLES]
            found = dict(zip(values[top].tolist(), counts[top].tolist(), strict=True))
            self.examples.setdefault(reason, Counter()).update(found)

    def add_examples(self, other: "Outcome") -> None:
        for reason, examples in other.examples.items():
            self.examples.setdefault(reason, Counter()).update(examples)


def clean(stored: Columns, assets: Columns, span: Span, rules: Rules, outcome: Outcome) -> Cleaned:
    """`stored` requests reach beyond `span`, so that the rules see each one's neighbourhood."""
    order = by_visitor(stored["visitor"], stored["time"], stored["millis"])
    requests = {name: stored[name].take(order) for name in JUDGED_BY if name != "millis"}
    activity = Activity(requests, rules.page_kinds.take(requests["page"]))
    inside, statuses, bots = within(requests["time"], span), requests["status"], rules.bots
    left = np.ones(len(inside), np.bool_)

    def drop(reason: str, rows: Array) -> Array:
        rows = rows & left
        outcome.drop(reason, requests["page"], rows & inside)
        left[rows] = False
        return rows

    from_log = requests["method"] != EVENT
    drop("other_host", activity.has(OTHER_HOST))
    if not bots.keep_bots:
        judged = from_log & (rules.agent_kinds.take(requests["agent"]) != crawlers.EXEMPT)
        for rule, applies_to in BEHAVIOUR.items():
            if rule not in bots.skip_rules:
                drop(BOT + rule, applies_to(activity) & judged)
    posts = drop("method", ~activity.is_get) & (requests["method"] == POST)
    drop("excluded", activity.has(EXCLUDED))
    background = activity.has(BACKGROUND) & from_log & (not bots.keep_bots)
    drop("background", background | (statuses == 101) | (statuses == 204))
    redirects = drop("redirect", (statuses // 100 == 3) & ~activity.answered)
    failed = drop("failed", ~activity.answered)
    if (partial := statuses == 206).any():
        drop("reload", partial & _fetched_lately(activity, left, rules.timeout))
    kept = np.flatnonzero(left)
    viewed = {name: requests[name].take(kept) for name in VIEW_FIELDS}
    acted = np.flatnonzero((failed | (posts & ~activity.has(EXCLUDED))) & inside)
    actions = {name: stored[name][order[acted]] for name in ACTION_FIELDS} | {
        "kind": np.where(failed[acted], FAILED_PAGE, POSTED),
        "came_from": kept.searchsorted(acted) - 1,
    }
    actions = _in_visits(
        joined([actions, _of_assets(assets, viewed, rules)]), viewed, rules.timeout
    )
    views, kept = take(viewed, inside[kept]), kept[inside[kept]]
    views |= {name: stored[name][order[kept]] for name in rules.details}
    if "campaign" in views:
        views["campaign"] = _past_redirects(stored["campaign"][order], redirects, activity)[kept]
    return Cleaned(views, actions)


def _of_assets(assets: Columns, viewed: Columns, rules: Rules) -> Columns:
    """The failed and posted ones. They are no evidence against anyone, so no rule has seen them."""
    posted = assets["method"] == POST
    failed = (assets["method"] == GET) & ((assets["status"] >= 400) | (assets["status"] < 200))
    wanted = (posted | failed) & (rules.page_kinds.take(assets["page"]) & OTHER_HOST == 0)
    actions = take({name: assets[name] for name in ACTION_FIELDS}, wanted)
    kinds = np.where(posted[wanted], POSTED, FAILED_ASSET)
    return actions | {"kind": kinds, "came_from": latest_of(viewed, actions)}


def _in_visits(actions: Columns, viewed: Columns, timeout: int) -> Columns:
    """Turns `came_from` from a row of `viewed` into its page. Only a failed page needs no visit."""
    pages = np.full(len(actions["time"]), -1, np.int64)
    if len(viewed["time"]):
        before = take(viewed, np.maximum(actions["came_from"], 0))
        in_visit = (actions["came_from"] >= 0) & (before["visitor"] == actions["visitor"])
        in_visit &= actions["time"] - before["time"] <= timeout
        pages[in_visit] = before["page"][in_visit]
    return take(actions | {"came_from": pages}, (pages >= 0) | (actions["kind"] == FAILED_PAGE))


def _past_redirects(campaigns: Array, redirects: Array, activity: Activity) -> Array:
    """An advertisement's link often leads through a redirect that loses its tags."""
    rows = np.flatnonzero(redirects[:-1])
    rows = rows[activity.clock[rows + 1] - activity.clock[rows] <= REDIRECT_SECONDS]
    for _ in range(MOST_REDIRECTS):
        lost = rows[(campaigns[rows] > NOT_SENT_ID) & (campaigns[rows + 1] == NOT_SENT_ID)]
        campaigns[lost + 1] = campaigns[lost]
    return campaigns


def _fetched_lately(activity: Activity, views: Array, timeout: int) -> Array:
    """A document read in ranges is one view, even when other pages come between the ranges."""
    rows = activity.by_page[views[activity.by_page]]
    gaps, pages = np.diff(activity.clock[rows]), activity.requests["page"][rows]
    mask = np.zeros(len(views), np.bool_)
    mask[rows[1:][(pages[1:] == pages[:-1]) & (gaps <= timeout)]] = True
    return mask
