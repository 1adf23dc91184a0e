"""A layout: one log format, as the small table of steps that the scanner runs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from smds_cli.logs import fields
from smds_cli.logs.machine import padded
from smds_cli.logs.spelling import Spelling
from smds_cli.logs.stamps import USUAL_PATTERNS
from smds_cli.model import Array

ROLE_SLOTS = {
    "visitor": fields.CLIENT,
    "forwarded": fields.FORWARDED,
    "key": fields.KEY,
    "agent": fields.AGENT,
    "host": fields.HOST,
    "query": fields.QUERY,
    "page": fields.TARGET,
    "method": fields.METHOD,
    "request": fields.REQUEST_LINE,
    "status": fields.STATUS,
    "time": fields.TIME,
}


class Step(NamedTuple):
    operation: int
    slot: int = fields.SKIP
    text: bytes = b""


@dataclass(frozen=True)
class Layout:
    name: str
    steps: Array
    text: Array
    spelling: Spelling

    @classmethod
    def of(cls, name: str, steps: Iterable[Step], spelling: Spelling) -> "Layout":
        text, rows = bytearray(USUAL_PATTERNS), []
        for step in steps:
            rows.append((step.operation, step.slot, len(text), len(text) + len(step.text)))
            text += step.text
        return cls(name, np.array(rows, np.int64), padded(text), spelling)


def missing_roles(slots: Iterable[int]) -> list[str]:
    """Of visitor, time and page, those that no slot gives."""
    needs = {
        "visitor": {fields.CLIENT, fields.KEY},
        "time": {fields.TIME},
        "page": {fields.TARGET, fields.REQUEST_LINE},
    }
    present = set(slots)
    return [role for role, either in needs.items() if not either & present]
