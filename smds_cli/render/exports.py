"""Sessions as JSON lines, CSV, Parquet or SPMF."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import numpy as np

from smds_cli.errors import InputError
from smds_cli.model import Array, Sessions, steps_of
from smds_cli.render.documents import csv_rows

AT_ONCE = 20_000
_COLUMNS = "session visitor step time page"


def records(sessions: Sessions) -> Iterator[dict[str, Any]]:
    """Each session as `smds sessions --json` writes it."""
    for first in range(0, len(sessions), AT_ONCE):
        part = sessions.sequences.between(first, first + AT_ONCE)
        pages = [sessions.pages[page] for page in (part.tokens >> 1).tolist()]
        offsets, count = part.offsets.tolist(), len(part)
        starts = _stamps(sessions.starts, first, count)
        for at in range(count):
            record = {"start": starts[at], "pages": pages[offsets[at] : offsets[at + 1]]}
            if sessions.times is None:
                record["steps"] = steps_of(part.pattern(at), sessions.pages)
            yield record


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
        pages = [sessions.pages[page] for page in (part.tokens >> 1).tolist()]
        columns = (column.tolist() for column in (numbers + 1, visitors[numbers], steps))
        yield list(zip(*columns, times, pages, strict=True))


def _csv(sessions: Sessions, file: BinaryIO) -> None:
    file.write(csv_rows([_COLUMNS.split()]))
    file.writelines(map(csv_rows, _views(sessions)))


def _parquet(sessions: Sessions, file: BinaryIO) -> None:
    import shutil

    import duckdb

    from smds_cli.duck import connect

    types = ("bigint", "bigint", "integer", "timestamptz", "varchar")
    casts = (
        f"(json ->> {at})::{kind} as {name}"
        for at, (name, kind) in enumerate(zip(_COLUMNS.split(), types, strict=True))
    )
    with tempfile.TemporaryDirectory(prefix="smds-") as folder:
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
