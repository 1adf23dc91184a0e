"""A layout: one log format, as the small table of steps that the scanner runs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from smds_cli.model import Array
from smds_cli.read.dialect import Dialect
from smds_cli.read.scan import operations
from smds_cli.read.scan.machine import padded
from smds_cli.read.scan.stamps import USUAL_PATTERNS

ROLE_SLOTS = {
    "visitor": operations.CLIENT,
    "forwarded": operations.FORWARDED,
    "key": operations.KEY,
    "agent": operations.AGENT,
    "host": operations.HOST,
    "query": operations.QUERY,
    "page": operations.TARGET,
    "method": operations.METHOD,
    "request": operations.REQUEST_LINE,
    "status": operations.STATUS,
    "time": operations.TIME,
}


class Step(NamedTuple):
    operation: int
    slot: int = operations.SKIP
    text: bytes = b""


@dataclass(frozen=True)
class Layout:
    name: str
    steps: Array
    text: Array
    dialect: Dialect

    @classmethod
    def of(cls, name: str, steps: Iterable[Step], dialect: Dialect) -> "Layout":
        text, rows = bytearray(USUAL_PATTERNS), []
        for step in steps:
            rows.append((step.operation, step.slot, len(text), len(text) + len(step.text)))
            text += step.text
        return cls(name, np.array(rows, np.int64), padded(text), dialect)


def missing_roles(slots: Iterable[int]) -> list[str]:
    """Of visitor, time and page, those that no slot gives."""
    needs = {
        "visitor": {operations.CLIENT, operations.KEY},
        "time": {operations.TIME},
        "page": {operations.TARGET, operations.REQUEST_LINE},
    }
    present = set(slots)
    return [role for role, either in needs.items() if not either & present]
