"""Requests as columns: what reading a log gives, and what the store keeps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from smds_cli.model import Array

GET, POST, OTHER_METHOD, EVENT = range(4)
"""An EVENT is a row of an event table: the application has already called it a view."""

TABLE = "event table"
AGENT_NOT_LOGGED, AGENT_NOT_SENT = "\x00", ""
HOST_MARK = "\t"
"""A stored page is its path, after its host and this mark if the log names hosts."""


class Requests(NamedTuple):
    seconds: Array
    millis: Array  # zero except in event tables: a log's own order rules within a second
    visitors: Array
    pages: Array
    agents: Array
    methods: Array
    statuses: Array

    def take(self, rows: Array | slice) -> "Requests":
        return Requests(*(column[rows] for column in self))


REQUEST_TYPES = ("<u4", "<u2", "<u8", "<u4", "<u4", "u1", "<u2")


def joined(parts: Sequence[Requests]) -> Requests:
    if len(parts) == 1:
        return parts[0]
    empty = [np.empty(0, kind) for kind in REQUEST_TYPES]
    return Requests(*(np.concatenate(column) for column in zip(empty, *parts, strict=True)))
