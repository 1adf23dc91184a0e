"""The layout by which the scanner reads a table's text."""

import re
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from smds_cli.exceptions import InputError
from smds_cli.read.chunks import FURTHER_CELLS, TableCells
from smds_cli.read.dialect import Dialect
from smds_cli.read.formats.presets import scale_of
from smds_cli.read.formats.time_advice import unclear_zone, zone_advice
from smds_cli.read.scan import operations, scanner
from smds_cli.read.scan.assets import asset_table
from smds_cli.read.scan.layout import Layout, Step
from smds_cli.read.scan.lines import Lines
from smds_cli.read.scan.machine import padded
from smds_cli.read.table_columns import CLOUDFRONT, OWN_EXPORT

TABLE = "event table"
_OF_NAMES = re.compile(r"^(?!.*(?:url|uri|path)).*(?:event|screen|action|title)", re.IGNORECASE)
FIRST_CELL = "e"
"""Keeps a visitor such as "#17" from looking like a comment."""
OVERFULL_MARK = f"\t{FURTHER_CELLS.decode()}\toverfull"
"""Ends a row that had more cells than the header, which no layout then reads."""


@lru_cache(64)
def table_layout(cells: TableCells) -> Layout:
    if cells.kind == CLOUDFRONT:
        steps = _steps(cells, CLOUDFRONT, "visitor")
        return Layout.of(CLOUDFRONT, steps, Dialect("cloudfront", utc=True))
    by_id = {"agent", "key"}.isdisjoint(field for field, _ in cells.columns)
    steps = _steps(cells, "json", "key" if by_id else "visitor")
    named = any(field == "page" and _OF_NAMES.search(name) for field, name in cells.columns)
    dialect = Dialect("none", events=True, event_names=named, final_names=cells.kind == OWN_EXPORT)
    return Layout.of(TABLE, steps, dialect)


def why_unread(cells: TableCells, row: bytes, stopped_at: int | None) -> str:
    """Goes on from "the row has". `stopped_at` is None if each cell could be read by itself."""
    if OVERFULL_MARK.encode() in row:
        return "more cells than the header. Quote the cells that hold its delimiter"
    fields = [field for field, _ in cells.columns]
    names, texts = dict(cells.columns), dict(zip(fields, row.split(b"\t")[1:], strict=False))
    place = row.count(b"\t", 0, stopped_at or 0) - 1
    if fields[place : place + 1] == ["status"]:
        return (
            f"no status in `{names['status']}`. If it holds none, write `fields: {{status: none}}`"
        )
    if stopped_at is None and not (texts.get("visitor") or texts.get("key")):
        column = names.get("key") or names["visitor"]
        return f"no visitor in `{column}`. Name a fuller column: `fields: {{visitor: ...}}`"
    if zone := unclear_zone(texts.get("time", b"").decode(errors="replace")):
        advice = zone_advice(zone, "a `time_format`").removesuffix(".")
        return f"no clear time in `{names['time']}`: {advice}"
    return f"no readable time in `{names['time']}`. Check `time_format`"


def _steps(cells: TableCells, log_format: str, visitor: str) -> Iterator[Step]:
    yield Step(operations.CELL)
    for field, name in cells.columns:
        if field == "time" and cells.time_pattern:
            yield from _time_steps(cells.time_pattern)
        else:
            scale = scale_of(field, log_format, name)
            yield Step(operations.CELL, visitor if field == "visitor" else field, scale=scale)
    # Only a count of blank rows may follow.
    yield Step(operations.MAY_END)
    yield Step(operations.LITERAL, text=cells.blank_rows_mark(0)[1:-1].encode())


def _time_steps(pattern: bytes) -> list[Step]:
    return [Step(operations.STAMP, "time", pattern), Step(operations.LITERAL, text=b"\t")]


def whole_time_pattern(name: str, times: tuple[str, ...], patterns: list[bytes]) -> bytes:
    """Of the readings' patterns, the first that fits. One that reads only a part is refused."""
    for pattern in patterns:
        if not pattern:
            return b""
        whole, misfits = _completed(pattern, times), []
        for time in times:
            before, text = f"{FIRST_CELL}\t".encode(), time.encode()
            layout = Layout.of(TABLE, [Step(operations.CELL), *_time_steps(whole)], Dialect())
            lines = Lines.of(padded(before, text, b"\t"))
            stop = scanner.scan(lines, np.arange(1), layout, asset_table(())).stops[0]
            if stop > len(before):
                advice = _advice(pattern, text[stop - len(before) :].decode(errors="replace"))
                raise InputError(f"{name}: `time_format` leaves {advice}")
            misfits.append(stop >= 0)
        if not all(misfits):
            return whole
    return _completed(patterns[0], times)


def _completed(pattern: bytes, times: tuple[str, ...]) -> bytes:
    """A last fraction and a zone read in only one way, so a format need not name them."""
    pattern += b"f" * pattern.endswith(b"S") + b"z" * (not pattern.endswith(b"z"))
    in_brackets = times and times[0].startswith("[") and not pattern.startswith(b"[")
    return b"[%b]" % pattern if in_brackets else pattern


def _advice(pattern: bytes, rest: str) -> str:
    parts = re.fullmatch(r"(:\d\d)?([.,]\d+)?(?:(\s?)([AP]M)\b.{0,9})?", rest, re.IGNORECASE)
    if not parts:
        return "the end of a time unread. Make it cover the whole cell, or try without it."
    seconds, fraction, gap, noon = parts.groups()
    better = re.sub(r"\\(.)|([A-Za-z])", _directive, pattern.decode()) + (":%S" if seconds else "")
    better += f"{fraction[0]}%f" if fraction else ""
    better = f"{better.replace('%H', '%I')}{gap}%p" if noon else better
    return f"`{rest.strip()}` of a time unread. Use `time_format: '{better}'`."


def _directive(letter: re.Match[str]) -> str:
    """Undoes `time_pattern`."""
    return letter[1] or "%" + letter[2].replace("F", "f")
