"""Gives every stored request of one slice of time its fate: a person's page view, or a reason."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from smds_cli.config.settings import Bots
from smds_cli.model import Array
from smds_cli.pages.rules import BACKGROUND, EXCLUDED, OTHER_HOST
from smds_cli.schema import EVENT, Requests
from smds_cli.visits import crawlers
from smds_cli.visits.bots import BEHAVIOUR, Activity
from smds_cli.visits.grouping import by_time, grouped

BOT = "bot."
"""Starts every reason that blames a machine; the rule's name follows."""
NAMED_BOT = BOT + "named"
"""The one reason whose examples are agents rather than pages."""
MOST_EXAMPLES = 200


class Views(NamedTuple):
    """Each visitor's views stand together, in order of time."""

    visitors: Array
    seconds: Array
    pages: Array


class Failed(NamedTuple):
    seconds: Array
    pages: Array
    statuses: Array
    came_from: Array  # -1 where the request opens a visit


VIEW_TYPES, FAILED_TYPES = ("<u8", "<u4", "<u4"), ("<u4", "<u4", "<u2", "<i8")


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


def within(seconds: Array, span: tuple[int, int]) -> Array:
    return (seconds >= span[0]) & (seconds < span[1])


def clean(
    requests: Requests,
    page_kinds: Array,
    agent_kinds: Array,
    span: tuple[int, int],
    bots: Bots,
    timeout: int,
    outcome: Outcome,
) -> tuple[Views, Failed]:
    """`requests` reach beyond `span` on both sides, so that the rules see each neighbourhood."""
    order = by_time(requests.seconds, requests.millis)
    requests = requests.take(order[grouped(requests.visitors[order])])
    activity = Activity(requests, page_kinds.take(requests.pages))
    inside = within(requests.seconds, span)
    left = np.ones(len(inside), np.bool_)

    def drop(reason: str, rows: Array) -> Array:
        rows = rows & left
        outcome.drop(reason, requests.pages, rows & inside)
        left[rows] = False
        return rows

    from_log = requests.methods != EVENT
    drop("other_host", activity.has(OTHER_HOST))
    if not bots.keep_bots:
        judged = from_log & (agent_kinds.take(requests.agents) != crawlers.EXEMPT)
        for rule, applies_to in BEHAVIOUR.items():
            if rule not in bots.skip_rules:
                drop(BOT + rule, applies_to(activity) & judged)
    drop("method", ~activity.is_get)
    drop("excluded", activity.has(EXCLUDED))
    background = activity.has(BACKGROUND) & from_log & (not bots.keep_bots)
    drop("background", background | (requests.statuses == 101) | (requests.statuses == 204))
    drop("redirect", (requests.statuses // 100 == 3) & ~activity.answered)
    failed = np.flatnonzero(drop("failed", ~activity.answered) & inside)
    if (partial := requests.statuses == 206).any():
        drop("reload", partial & _fetched_lately(activity, left, timeout))
    kept = np.flatnonzero(left)
    came_from = np.full(len(failed), -1, np.int64)
    if len(kept):
        before = kept[np.maximum(kept.searchsorted(failed) - 1, 0)]
        in_visit = (before < failed) & (activity.clock[failed] - activity.clock[before] <= timeout)
        came_from[in_visit] = requests.pages[before[in_visit]]
    kept = kept[inside[kept]]
    return (
        Views(requests.visitors[kept], requests.seconds[kept], requests.pages[kept]),
        Failed(
            requests.seconds[failed], requests.pages[failed], requests.statuses[failed], came_from
        ),
    )


def _fetched_lately(activity: Activity, views: Array, timeout: int) -> Array:
    """A document read in ranges is one view, even when other pages come between the ranges."""
    rows = activity.by_page[views[activity.by_page]]
    gaps, pages = np.diff(activity.clock[rows]), activity.requests.pages[rows]
    mask = np.zeros(len(views), np.bool_)
    mask[rows[1:][(pages[1:] == pages[:-1]) & (gaps <= timeout)]] = True
    return mask
