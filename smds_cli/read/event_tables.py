"""CSV, TSV and Parquet event tables. DuckDB turns them into plain text for the scanner."""

import csv
import re
import tempfile
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from smds_cli.errors import InputError
from smds_cli.pages.campaigns import TAGS
from smds_cli.read.chunks import FURTHER_CELLS, TableCells
from smds_cli.read.dialect import Dialect
from smds_cli.read.files import OpenFile, opened
from smds_cli.read.formats.presets import fields_among, plain, scale_of
from smds_cli.read.scan import operations
from smds_cli.read.scan.layout import Layout, Step, missing_fields

TABLE = "event table"
TITLE_ROWS = 20
_OWN_EXPORT = ["session", "visitor", "step", "time", "page", "referring_page"]
_IDENTIFYING = "visitor forwarded time page request query method status agent host".split()
"""Stores know a row by these cells, in this order. Changing them needs a new store format."""
DELIMITERS = ",\t;|"
_HEADER_CELL = re.compile(r"[^\W\d][\w .()/-]{0,60}")
_MISSING = r"^(null|none|nan|#?n/a|undefined|\\N|-)$"
_CLOCKS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M %p")
# Only one of these readings may fit a table; the scanner itself reads ISO 8601 and epoch times.
_DATES = (
    ("%d.%m.%y", "%d.%m.%Y"),
    ("%d/%m/%y", "%d/%m/%Y", "%d-%m-%Y"),
    ("%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y"),
    ("%d %b %Y", "%d %B %Y", "%d-%b-%y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y"),
)


@dataclass(frozen=True)
class Table:
    """Where a table's header is, or that it is Parquet and has no lines."""

    names: list[str]
    delimiter: str = ""
    skip: int = 0


def find_table(head: bytes, chosen: Mapping[str, str]) -> Table | None:
    if head.startswith(b"PAR1"):
        return Table([])
    for skip, names, delimiter in header_rows(head):
        if not missing_fields(_columns(names, chosen)):
            return Table(names, delimiter, skip)
    return None


def header_rows(head: bytes) -> Iterator[tuple[int, list[str], str]]:
    """The first lines that could be a table's header."""
    lines = re.split(r"\r\n|\r|\n", head[:4096].decode("utf-8-sig", "replace"), maxsplit=TITLE_ROWS)
    for skip, line in enumerate(lines[:TITLE_ROWS]):
        if line.startswith(("{", "#Fields:")) or '] "' in line:
            return
        for delimiter in (mark for mark in DELIMITERS if mark in line):
            names = [name.strip() for name in next(csv.reader([line], delimiter=delimiter))]
            plausible = sum(bool(_HEADER_CELL.fullmatch(name)) for name in names)
            if plausible >= min(3, len(names)):
                yield skip, names, delimiter


@cache
def table_layout(cells: TableCells, pattern: bytes) -> Layout:
    columns = cells.columns
    by_id = {"agent", "key"}.isdisjoint(field for field, _ in columns)
    steps = [
        Step(
            operations.CELL,
            "key" if by_id and field == "visitor" else field,
            pattern if field == "time" else b"",
            scale_of(field, "json", name),
        )
        for field, name in columns
    ]
    dialect = Dialect("none", events=True, final_names=cells.is_own_export)
    # A first cell of its own keeps a visitor such as "#17" from looking like a comment.
    return Layout.of(TABLE, [Step(operations.CELL), *steps], dialect)


@contextmanager
def as_text(
    opened_file: OpenFile,
    table: Table,
    chosen: Mapping[str, str],
    own_time_format: bool,
    memory_mb: int,
) -> Iterator[tuple[OpenFile, TableCells]]:
    """The table as a temporary log of tab-separated lines, and the fields of its columns."""
    import duckdb

    from smds_cli.duck import connect

    with tempfile.TemporaryDirectory(prefix="smds-") as folder:
        copy, text = Path(folder, "table"), Path(folder, "text")
        ends_whole = _copy(opened_file, copy) in b"\r\n" or not table.delimiter
        try:
            with connect(folder, memory_mb) as database:
                names = _define_rows(database, copy, table)
                columns = _columns(names, chosen)
                _check_columns(opened_file.name, names, columns, chosen)
                cells = {field: _cell(names.index(name)) for field, name in columns.items()}
                for field in cells.keys() & {"visitor", "referrer"}:
                    cells[field] = _present(cells[field])
                if not own_time_format:
                    cells["time"] = _time(database, opened_file.name, names, columns["time"])
                if tags := _tags(names):
                    cells["campaign"] = f"{_query(cells)} || {tags}"  # the URL's own tags win
                known_by = _identifying(cells, chosen)
                further = [field for field in cells if field not in known_by]
                fields = [*known_by, *([""] if further else []), *further]
                cells[""] = f"'{FURTHER_CELLS.decode()}'"
                line = " || chr(9) || ".join(["'e'", *(cells[field] for field in fields)])
                filled = " || ".join(cells[field] for field in known_by)
                database.execute(
                    f"copy (select {line} from rows where {filled} != '') "
                    "to ? (format csv, header false, quote '', escape '')",
                    [str(text)],
                )
        except duckdb.Error as error:
            raise _unreadable(opened_file.name, str(error)) from None
        if not ends_whole and (size := text.stat().st_size):
            with text.open("r+b") as file:  # its writer may be in the middle of the last row
                file.truncate(size - 1)
        with opened(str(text)) as converted:
            converted.name, converted.size = opened_file.name, None
            converted.cut_off = opened_file.cut_off
            named = tuple((field, columns.get(field, "")) for field in fields)
            yield converted, TableCells(named, names[: len(_OWN_EXPORT)] == _OWN_EXPORT)


def _identifying(fields: Container[str], chosen: Iterable[str]) -> list[str]:
    """The user's choices come first, and the page last."""
    own = [field for field in chosen if field in (*_IDENTIFYING, "key")]
    present = (field for field in dict.fromkeys([*own, *_IDENTIFYING]) if field in fields)
    return sorted(present, key=lambda field: field == "page")


def _tags(names: list[str]) -> str:
    """The SQL for a query that holds the table's columns of campaign tags, if it has any."""
    places = {plain(name): at for at, name in enumerate(names)}
    return " || ".join(
        f"'&{tag}=' || url_encode({_present(_cell(places[plain(tag)]))})"
        for tag in map(bytes.decode, TAGS)
        if plain(tag) in places
    )


def _query(cells: Mapping[str, str]) -> str:
    target, query = cells.get("page") or cells["request"], cells.get("query", "''")
    return f"regexp_extract({target}, '\\?([^# ]*)', 1) || '&' || ltrim({query}, '?')"


def _present(cell: str) -> str:
    """Exports have many ways to spell a missing value."""
    return f"regexp_replace({cell}, '{_MISSING}', '', 'i')"


def _copy(opened_file: OpenFile, path: Path) -> bytes:
    """Decompresses the table, with one kind of line end for DuckDB. Returns its last byte."""
    buffer, last, is_text = bytearray(1 << 22), b"\n", opened_file.peek(4) != b"PAR1"
    with path.open("wb") as file:
        while count := opened_file.read_into(memoryview(buffer)):
            piece = bytes(buffer[:count])
            if is_text and b"\r" in piece:
                piece = piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            file.write(piece)
            last = piece[-1:]
    return last


def _columns(names: list[str], chosen: Mapping[str, str]) -> dict[str, str]:
    if names[: len(_OWN_EXPORT)] == _OWN_EXPORT:
        # The `host` of our own export is the session's, and its pages bring theirs.
        return fields_among(_OWN_EXPORT, "json", chosen)
    found = fields_among(names, "json", chosen)
    return {
        field: name for field, name in found.items() if field != "request" or "page" not in found
    }


def _check_columns(
    name: str, names: list[str], columns: dict[str, str], chosen: Mapping[str, str]
) -> None:
    missing = [*missing_fields(columns), *(set(chosen) - set(columns))]
    if missing:
        raise InputError(f"{name}: {columns_advice(names, missing)}")


def columns_advice(names: list[str], missing: list[str]) -> str:
    return (
        f"found no {' or '.join(missing)} among {', '.join(names[:30])}. Name them in a config: "
        "`fields: {visitor: ..., time: ..., page: ...}`."
    )


def _define_rows(database: Any, path: Path, table: Table) -> list[str]:
    """Makes the view `rows`, with columns c0, c1, ..., so that no name of the user's enters SQL."""
    if table.delimiter:
        names = table.names
        rows = database.read_csv(
            str(path),
            columns={f"c{number}": "varchar" for number in range(len(names))},
            auto_detect=False,
            header=True,
            skiprows=table.skip,
            parallel=False,
            delimiter=table.delimiter,
            quotechar='"',
            escapechar='"',
            null_padding=True,
            strict_mode=False,
        )
    else:
        database.execute("set timezone = 'UTC'")
        rows = database.read_parquet(str(path))
        names = list(rows.columns)
        rows = rows.project(", ".join(f"#{at + 1} as c{at}" for at in range(len(names))))
    rows.create_view("rows")
    return names


def _cell(number: int) -> str:
    spaces = "chr(9) || chr(10) || chr(13) || chr(0) || '\"'"
    return f"trim(translate(coalesce(c{number}::varchar, ''), {spaces}, '    '''), ' ' || chr(160))"


def _time(database: Any, name: str, names: list[str], column: str) -> str:
    """The SQL for a time that the scanner can read."""
    cell, lowered = _cell(names.index(column)), [name.lower() for name in names]
    sample = "select * from (select {} as t from rows) where t similar to '.*[0-9].*'"
    first = database.execute(sample.format(cell) + " limit 1").fetchone()
    if first and re.match(r"\d\d?:\d\d", first[0]) and "date" in lowered:
        cell = f"{_cell(lowered.index('date'))} || ' ' || {cell}"
        first = database.execute(sample.format(cell) + " limit 1").fetchone()
    if not first or re.match(r"\d{4}[-/.]\d|\d{9}|\[?\d+/[A-Za-z]{3}/\d{4}", first[0]):
        return cell
    spellings = ([" ".join(pair) for pair in product(days, _CLOCKS)] for days in _DATES)
    readings = [f"try_strptime(t, {formats})" for formats in spellings]
    counts = ", ".join(f"count({reading})" for reading in readings)
    fits = database.execute(f"select {counts} from ({sample.format(cell)})").fetchone()
    if max(fits) == 0 or fits.count(max(fits)) > 1:
        problem = "could be day first or month first" if max(fits) else "is not a date and time"
        raise InputError(
            f"{name}: the time `{first[0][:40]}` {problem}. Say how to read it in a config, "
            "such as `time_format: '%d/%m/%Y %H:%M:%S'`."
        )
    reading = readings[fits.index(max(fits))].replace("(t, ", f"({cell}, ", 1)
    return f"coalesce({reading}::varchar, {cell})"


def _unreadable(name: str, error: str) -> InputError:
    line = re.search(r"Line: (\d+)", error)
    place = f"{name}, line {line[1]}" if line else name
    if "unicode" in error.lower():
        return InputError(f"{place}: wrong encoding. Save the table as UTF-8.")
    cause = re.sub(r"'[^']*smds-[^']*'", "it", error.splitlines()[0])
    return InputError(f"{place}: cannot read the table ({cause}). Export it again.")
