"""A layout: one log format, as the small table of steps that the scanner runs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from smds_cli.model import Array
from smds_cli.read.dialect import Dialect
from smds_cli.read.scan import operations
from smds_cli.read.scan.machine import padded
from smds_cli.read.scan.spans import SKIP, SLOT
from smds_cli.read.scan.stamps import USUAL_PATTERNS
from smds_cli.schema import FIELDS

_IN_LOOSE_TAIL = {"bytes": 1.0, "duration": 1000.0}


class Step(NamedTuple):
    operation: int
    field: str = ""  # that takes the text found, if any does
    text: bytes = b""
    scale: float = 1.0  # for a number


@dataclass(frozen=True)
class Layout:
    name: str
    steps: Array
    text: Array
    dialect: Dialect
    numbers: dict[str, float]  # the number fields that it has, each with its scale
    words: list[str]  # the word fields that it has, but for those that every scan numbers

    @classmethod
    def of(cls, name: str, steps: Iterable[Step], dialect: Dialect) -> Layout:
        text, rows, scales = bytearray(USUAL_PATTERNS), [], dict[str, float]()
        for step in steps:
            slot = SLOT.get(step.field, SKIP)
            rows.append((step.operation, slot, len(text), len(text) + len(step.text)))
            text += step.text
            scales |= {step.field: step.scale} if step.field else {}
            scales |= _IN_LOOSE_TAIL if step.operation == operations.LOOSE_TAIL else {}
        numbers = {
            field: scale for field, scale in scales.items() if FIELDS[field].kind == "number"
        }
        words = [field for field in scales if FIELDS[field].normaliser or field == "campaign"]
        return cls(name, np.array(rows, np.int64), padded(text), dialect, numbers, words)


def missing_fields(fields: Iterable[str]) -> list[str]:
    """Of visitor, time and page, those that none of these fields gives."""
    needs = {"visitor": {"visitor", "key"}, "time": {"time"}, "page": {"page", "request"}}
    present = set(fields)
    return [name for name, either in needs.items() if not either & present]
