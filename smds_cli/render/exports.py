"""Sessions as JSON lines, CSV, Parquet or SPMF."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import numpy as np
lazy import duckdb

from smds_cli.exceptions import InputError
from smds_cli.model import POSTED, Array, Columns, Sessions, row_count, steps_of, take
from smds_cli.render.documents import csv_rows
from smds_cli.scratch import private_folder
lazy from smds_cli.duck import connect

AT_ONCE = 20_000
_VIEW_TYPES = {
    "session": "bigint",
    "visitor": "bigint",
    "step": "integer",
    "time": "timestamptz",
    "page": "varchar",
    "referring_page": "varchar",
}


def records(sessions: Sessions) -> Iterator[dict[str, Any]]:
    """Each session as `smds sessions --json` writes it."""
    actions, typed = sessions.actions, sessions.by_type
    if actions is not None:
        actions = take(actions, np.argsort(actions["session"], kind="stable"))
    for first in range(0, len(sessions), AT_ONCE):
        part = sessions.sequences.between(first, stop := first + AT_ONCE)
        pages = _names(sessions, part.tokens >> 1)
        types = _names(typed, typed.sequences.between(first, stop).tokens >> 1)
        referring = _referring_pages(sessions, first, len(part.tokens))
        offsets, numbers = part.offsets.tolist(), slice(first, first + len(part))
        rows: list[dict[str, Any]] = [
            {"start": start, "pages": pages[offsets[at] : offsets[at + 1]]}
            for at, start in enumerate(_stamps(sessions.starts, first, len(part)))
        ]
        for name, labels in sessions.attributes.items():
            for row, value in zip(rows, labels.of(numbers), strict=True):
                row[name] = value
        for at, row in enumerate(rows):
            row["types"] = types[offsets[at] : offsets[at + 1]]
            row["referring_pages"] = referring[offsets[at] : offsets[at + 1]]
            row["posts"], row["failures"] = [], []
            if sessions.times is None:
                row["steps"] = steps_of(part.pattern(at), sessions.pages)
        if actions is not None:
            some = take(actions, slice(*actions["session"].searchsorted([first, numbers.stop])))
            for number, kind, action in _actions(sessions, some):
                rows[number - first]["posts" if kind == POSTED else "failures"].append(action)
        yield from rows


def _actions(sessions: Sessions, actions: Columns) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """Each one's session, its kind, and its record."""
    columns = {
        "time": _stamps(actions["time"], 0, row_count(actions)),
        "page": _names(sessions, actions["page"]),
        "status": actions["status"].tolist(),
        "referring_page": _names(sessions, actions["referring_page"]),
    }
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return zip(actions["session"].tolist(), actions["kind"].tolist(), rows, strict=True)


def _names(sessions: Sessions, pages: Array) -> list[str | None]:
    return [sessions.pages[page] if page >= 0 else None for page in pages.tolist()]


def _referring_pages(sessions: Sessions, first_session: int, count: int) -> list[str | None]:
    if sessions.referring_pages is None:
        return [None] * count
    return _names(
        sessions, sessions.referring_pages[sessions.sequences.offsets[first_session] :][:count]
    )


def _stamps(times: Array | None, first: int, count: int) -> list[str | None]:
    if times is None:
        return [None] * count
    moments = times[first : first + count].astype("datetime64[s]")
    return list(np.datetime_as_string(moments, timezone="UTC").tolist())


def export(sessions: Sessions, form: str, file: BinaryIO) -> None:
    {"jsonl": _json_lines, "csv": _csv, "spmf": _spmf, "parquet": _parquet}[form](sessions, file)


def _json_lines(sessions: Sessions, file: BinaryIO) -> None:
    encode = msgspec.json.Encoder().encode
    file.writelines(encode(record) + b"\n" for record in records(sessions))


def _spmf(sessions: Sessions, file: BinaryIO) -> None:
    sequences, used = sessions.sequences.renumbered()
    file.write(b"@CONVERTED_FROM_TEXT\n")
    for item, page in enumerate(used.tolist(), 1):
        file.write(f"@ITEM={item}={sessions.pages[page]}\n".encode())
    words = [f"{'' if token & 1 else '-1 '}{token // 2 + 1} " for token in range(2 * len(used))]
    for number in range(len(sequences)):
        text = "".join(map(words.__getitem__, sequences.pattern(number)))
        file.write(f"{text[3:]}-1 -2\n".encode())


def _views(sessions: Sessions) -> Iterator[list[tuple[Any, ...]]]:
    """One row per page view. Visitors are numbered as they appear, never by their hash."""
    _, firsts, which = np.unique(sessions.visitors, return_index=True, return_inverse=True)
    visitors = np.argsort(np.argsort(firsts))[which] + 1
    for first in range(0, len(sessions), AT_ONCE):
        part = sessions.sequences.between(first, first + AT_ONCE)
        numbers = np.repeat(np.arange(first, first + len(part)), part.lengths)
        steps = np.cumsum(part.tokens & 1 == 0)
        steps -= np.repeat(steps[part.offsets[:-1]] - 1, part.lengths)
        times = _stamps(sessions.times, sessions.sequences.offsets[first], len(part.tokens))
        pages = _names(sessions, part.tokens >> 1)
        referring = _referring_pages(sessions, first, len(part.tokens))
        attributes = (labels.of(numbers) for labels in sessions.attributes.values())
        columns = (column.tolist() for column in (numbers + 1, visitors[numbers], steps))
        yield list(zip(*columns, times, pages, referring, *attributes, strict=True))


def _csv(sessions: Sessions, file: BinaryIO) -> None:
    file.write(csv_rows([[*_VIEW_TYPES, *sessions.attributes]]))
    file.writelines(map(csv_rows, _views(sessions)))


def _parquet(sessions: Sessions, file: BinaryIO) -> None:
    types = _VIEW_TYPES | dict.fromkeys(sessions.attributes, "varchar")
    casts = (
        f'(json ->> {at})::{kind} as "{name}"' for at, (name, kind) in enumerate(types.items())
    )
    with private_folder() as folder:
        rows, table = Path(folder, "rows"), Path(folder, "table")
        with rows.open("wb") as lines:
            lines.writelines(map(msgspec.json.Encoder().encode_lines, _views(sessions)))
        try:
            with connect(folder, 1024) as database:
                query = f"select {', '.join(casts)} from read_ndjson_objects(?)"
                database.sql(query, params=[str(rows)]).write_parquet(str(table))
        except duckdb.Error as error:
            raise InputError(f"cannot write Parquet: {error}") from None
        with table.open("rb") as written:
            shutil.copyfileobj(written, file)
