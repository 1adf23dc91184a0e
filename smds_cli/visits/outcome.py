"""The account of the lines that were dropped."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from smds_cli.model import Array

BOT = "bot."
"""Starts every reason that blames a machine; the rule's name follows."""
NAMED_BOT = BOT + "named"
"""The one reason whose examples are agents rather than pages."""
MOST_EXAMPLES = 200


@dataclass
class Outcome:
    """What was dropped and, if asked for, the commonest page or agent ids for each reason."""

    explain: bool
    dropped: Counter[str] = field(default_factory=Counter)
    views_lost: Counter[str] = field(default_factory=Counter)  # by the rule that blamed the visit
    assets_as_views: int = 0
    examples: dict[str, Counter[int]] = field(default_factory=dict)

    def drop(self, reason: str, ids: Array, rows: Array) -> None:
        self.dropped[reason] += int(np.count_nonzero(rows))
        if self.explain and rows.any():
            values, counts = np.unique(ids[rows], return_counts=True)
            top = np.argsort(-counts, kind="stable")[:MOST_EXAMPLES]
            found = dict(zip(values[top].tolist(), counts[top].tolist(), strict=True))
            self.examples.setdefault(reason, Counter()).update(found)

    def add_examples(self, other: Outcome) -> None:
        for reason, examples in other.examples.items():
            self.examples.setdefault(reason, Counter()).update(examples)
