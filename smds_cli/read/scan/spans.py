"""A line's spans: where each field starts and ends."""

from smds_cli.jit import helper
from smds_cli.model import Array
from smds_cli.read.scan.machine import byte_at, find
from smds_cli.schema import FIELDS

SLOT = {name: slot for slot, name in enumerate(FIELDS)}
"""Each field's place among a line's spans."""
SKIP, SLOTS = len(SLOT), len(SLOT) + 1
CLIENT, FORWARDED, KEY, AGENT = SLOT["visitor"], SLOT["forwarded"], SLOT["key"], SLOT["agent"]
TARGET, METHOD, REQUEST_LINE = SLOT["page"], SLOT["method"], SLOT["request"]
STATUS, TIME, REFERRER = SLOT["status"], SLOT["time"], SLOT["referrer"]
BYTES, DURATION = SLOT["bytes"], SLOT["duration"]
ABSENT = -1
"""As the start of a span: the format has no such field."""
SPACE, TAB, QUOTE, BACKSLASH = b' \t"\\'


@helper
def put(spans: Array, slot: int, start: int, end: int) -> None:
    spans[2 * slot], spans[2 * slot + 1] = start, end


@helper
def next_quote(data: Array, position: int, end: int) -> int:
    position = find(data, position, end, QUOTE, BACKSLASH)
    while position < end and byte_at(data, position) == BACKSLASH:
        position = find(data, position + 2, end, QUOTE, BACKSLASH)
    return position


@helper
def closing_quote(data: Array, position: int, end: int) -> int:
    """Some servers do not escape quotes, so one closes a field only before a gap."""
    position = next_quote(data, position, end)
    while position + 1 < end and byte_at(data, position + 1) not in (SPACE, TAB):
        position = next_quote(data, position + 1, end)
    return position
