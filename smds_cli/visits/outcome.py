"""The account of the lines that were dropped."""

from collections import Counter
from dataclasses import dataclass, field
from typing import get_args

import numpy as np

from smds_cli.config.settings import BotRule
from smds_cli.facts import joined
from smds_cli.model import Array, Columns, row_count, take

BOT = "bot."
"""Starts every reason that blames a machine; the rule's name follows."""
NAMED_BOT = BOT + "named"
"""The one reason whose examples are agents rather than pages."""
MOST_EXAMPLES = 200
BOT_RULES: tuple[str, ...] = get_args(BotRule)
MACHINE_TYPES = {"time": "<u4", "visitor": "<u8", "page": "<u4", "rule": "u1"}
"""A request by a machine with no name. Its `rule` is a place in BOT_RULES."""


@dataclass
class Outcome:
    """What was dropped and, if asked for, the commonest page or agent ids for each reason."""

    explain: bool
    watched: Array | None = None  # the ids of pages whose lines are also counted apart
    dropped: Counter[str] = field(default_factory=Counter)
    of_watched: Counter[str] = field(default_factory=Counter)
    views_lost: Counter[str] = field(default_factory=Counter)  # by the rule that blamed the visit
    assets_as_views: int = 0
    examples: dict[str, Counter[int]] = field(default_factory=dict)
    machines: list[Columns] = field(default_factory=list)

    def drop(self, reason: str, pages: Array, rows: Array, examples: Array | None = None) -> None:
        self.dropped[reason] += int(np.count_nonzero(rows))
        if self.watched is not None:
            self.of_watched[reason] += int(np.isin(pages[rows], self.watched).sum())
        if self.explain and rows.any():
            ids = pages if examples is None else examples
            values, counts = np.unique(ids[rows], return_counts=True)
            top = np.argsort(-counts, kind="stable")[:MOST_EXAMPLES]
            found = dict(zip(values[top].tolist(), counts[top].tolist(), strict=True))
            self.examples.setdefault(reason, Counter()).update(found)

    def drop_named(self, lines: Columns) -> None:
        self.drop(NAMED_BOT, lines["page"], np.ones(row_count(lines), np.bool_), lines["agent"])

    def blame(self, rule: str, lines: Columns, rows: Array) -> None:
        """Drops the lines of this mask as a machine's."""
        self.drop(BOT + rule, lines["page"], rows)
        found = take({name: lines[name] for name in ("time", "visitor", "page")}, rows)
        self.machines.append(found | {"rule": np.full(row_count(found), BOT_RULES.index(rule))})

    def machine_lines(self) -> Columns:
        """Hands over those that were blamed since the last call."""
        none = {name: np.empty(0, kind) for name, kind in MACHINE_TYPES.items()}
        lines, self.machines = joined([none, *self.machines]), []
        return {name: lines[name].astype(kind, copy=False) for name, kind in MACHINE_TYPES.items()}

    def add_examples(self, other: Outcome) -> None:
        self.of_watched += other.of_watched
        for reason, examples in other.examples.items():
            self.examples.setdefault(reason, Counter()).update(examples)
