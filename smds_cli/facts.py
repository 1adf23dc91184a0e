"""What a stretch of a log says, as named columns: what reading gives and the store keeps."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from smds_cli.model import Array, Columns, distinct, offsets_of, row_count, take
from smds_cli.schema import FIELDS

Table = Literal["requests", "asset_requests", "marks"]
TABLES: tuple[Table, ...] = ("requests", "asset_requests", "marks")


@dataclass(frozen=True)
class Facts:
    """Each table's rows have a `time` and name their `sender`. A missing column was not logged.

    `requests` are all but those for assets. `asset_requests` are the few of those that keep a row:
    failures, other methods than GET, and scripts that may be pages. `marks` stand for the rest:
    a sender's `loads` and `bytes` for one referrer in one second. Where a log was cut within that
    second there are several such marks, and they add up.
    """

    senders: Columns
    tables: dict[Table, Columns]

    def times(self) -> Array:
        return np.concatenate([rows["time"] for rows in self.tables.values()])

    def line_count(self) -> int:
        loads = int(self.tables["marks"]["loads"].sum())
        return loads + row_count(self.tables["requests"]) + row_count(self.tables["asset_requests"])

    def part(self, rows: dict[Table, Array]) -> Facts:
        """These rows, with their own senders only."""
        tables = {table: take(self.tables[table], rows[table]) for table in TABLES}
        used = distinct(np.concatenate([some["sender"] for some in tables.values()]))
        numbers = np.zeros(row_count(self.senders), np.uint32)
        numbers[used] = np.arange(len(used))
        for some in tables.values():
            some["sender"] = numbers[some["sender"]]
        return Facts(take(self.senders, used), tables)


def complete(columns: Columns, names: Iterable[str], count: int) -> Columns:
    """These columns, with the default of any field that is missing."""
    return {
        name: columns[name]
        if name in columns
        else np.full(count, FIELDS[name].default, FIELDS[name].stored_as)
        for name in names
    }


def joined(parts: Sequence[Columns]) -> Columns:
    """The rows of one or more parts, end to end."""
    if len(parts) == 1:
        return parts[0]
    names = dict.fromkeys(name for part in parts for name in part)
    parts = [complete(part, names, row_count(part)) for part in parts]
    return {name: np.concatenate([part[name] for part in parts]) for name in names}


def joined_facts(parts: Sequence[Facts]) -> Facts:
    firsts = offsets_of([row_count(part.senders) for part in parts]).tolist()
    tables = {
        table: joined(
            [
                part.tables[table] | {"sender": part.tables[table]["sender"] + first}
                for part, first in zip(parts, firsts, strict=False)
            ]
        )
        for table in TABLES
    }
    return Facts(joined([part.senders for part in parts]), tables)
