"""A layout: one log format, as the small table of steps that the scanner runs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from smds_cli.logs import fields
from smds_cli.logs.machine import padded
from smds_cli.logs.stamps import USUAL_PATTERNS
from smds_cli.model import Array

Escapes = Literal["backslash", "json", "haproxy", "w3c", "cloudfront", "none"]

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


class Spelling(NamedTuple):
    """What it takes to turn a layout's raw values into visitors, pages and times."""

    escapes: Escapes = "backslash"
    loose_prefix: bool = False  # the client slot holds everything before the time
    decoded_path: bool = False  # the server has already undone percent-encoding
    host_in_url: bool = False
    client_has_port: bool = False  # always, even after an IPv6 address without brackets
    utc: bool = False  # stamps without a zone are UTC by the format's definition
    events: bool = False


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
