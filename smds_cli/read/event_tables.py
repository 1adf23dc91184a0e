"""CSV, TSV and Parquet tables, turned into plain text for the scanner."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy import duckdb

from smds_cli.exceptions import InputError
from smds_cli.read.chunks import FURTHER_CELLS, TableCells
from smds_cli.read.files import OpenFile, opened
from smds_cli.read.formats.likely_keys import fields_advice, likely_keys
from smds_cli.read.formats.presets import not_found
from smds_cli.read.scan.layout import missing_fields
from smds_cli.read.table_columns import CLOUDFRONT, EVENTS, Columns, columns_among
from smds_cli.read.table_layouts import FIRST_CELL, OVERFULL_MARK, whole_time_pattern
from smds_cli.read.table_rows import (
    EMPTY_LINE,
    FIRST_ROWS,
    OVERFULL,
    WHOLE,
    Rows,
    Table,
    header_rows,
    rows_below,
)
from smds_cli.read.table_times import Times
from smds_cli.scratch import private_folder
lazy from smds_cli.duck import connect

_MISSING = r"^(null|none|nan|#?n/a|undefined|\\N|-)$"
_OF_HTTP = {
    "method": re.compile(r"\s*(?:GET|POST|HEAD|PUT|DELETE|PATCH|OPTIONS)\b", re.IGNORECASE),
    "status": re.compile(r"\s*\d{3}"),
}
_ROWS_AT_ONCE = 4096
_LONGEST_ROW = 1 << 23

Samples = dict[str, list[str]]
"""The first cells of each column."""


def find_table(head: bytes, chosen: Mapping[str, str]) -> Table | None:
    if head.startswith(b"PAR1"):
        return Table([])
    for skip, names, delimiter in header_rows(head):
        if not missing_fields(columns_among(names, chosen).fields):
            return Table(names, delimiter, skip, rows_below(head, skip, delimiter))
    return None


@contextmanager
def as_text(
    opened_file: OpenFile,
    table: Table,
    chosen: Mapping[str, str],
    time_patterns: list[bytes],
    memory_mb: int,
) -> Iterator[tuple[OpenFile, TableCells]]:
    """The table as a temporary log of tab-separated lines, and the fields of its columns."""
    name = opened_file.name
    with private_folder() as folder:
        copy, text = Path(folder, "table"), Path(folder, "text")
        try:
            with connect(folder, memory_mb) as database:
                database.execute("set threads = 1")  # more would hold rows to keep their order
                define_rows = _define_csv if table.delimiter else _define_parquet
                columns, ends_whole = define_rows(database, opened_file, table, chosen, copy)
                query, cells = _lines(database, name, columns, time_patterns)
                _write(database.execute(query), text, ends_whole)
        except duckdb.Error as error:
            raise _unreadable(name, str(error)) from None
        copy.unlink()
        with opened(str(text)) as converted:
            converted.name, converted.size = name, None
            converted.cut_off = opened_file.cut_off
            yield converted, cells


def _define_csv(
    database: Any, file: OpenFile, table: Table, chosen: Mapping[str, str], copy: Path
) -> tuple[Columns, bool]:
    """Makes the view `rows`, with columns c0, c1, ..., so that no name of the user's enters SQL."""
    samples = _by_column(table.names, table.first_rows)
    columns = _of_requests(columns_among(table.names, chosen), samples, chosen)
    rows = Rows(file, table, columns)
    rows.write(copy)
    # Only now, as after a stray quote the names hold rows.
    _check_columns(file.name, samples, columns, chosen)
    names = [*(f"c{at}" for at in range(len(columns.names))), "state"]
    database.read_csv(
        str(copy),
        columns=dict.fromkeys(names, "varchar"),
        auto_detect=False,
        header=False,
        delimiter=",",
        quotechar='"',
        escapechar='"',
        max_line_size=_LONGEST_ROW,
        buffer_size=2 * _LONGEST_ROW,
    ).create_view("rows")
    return columns, rows.ends_whole


def _define_parquet(
    database: Any, file: OpenFile, _: Table, chosen: Mapping[str, str], copy: Path
) -> tuple[Columns, bool]:
    """The same view as for CSV."""
    with copy.open("wb") as decompressed:
        file.copy_to(decompressed)
    database.execute("set timezone = 'UTC'")
    rows = database.read_parquet(str(copy))
    names = list(rows.columns)
    first_rows = rows.project("coalesce(columns(*)::varchar, '')").limit(FIRST_ROWS).fetchall()
    samples = _by_column(names, first_rows)
    columns = _of_requests(columns_among(names, chosen), samples, chosen)
    _check_columns(file.name, samples, columns, chosen)
    picked = (
        f"#{names.index(name) + 1}::varchar as c{at}" for at, name in enumerate(columns.names)
    )
    rows.project(f"{', '.join(picked)}, '{WHOLE}' as state").create_view("rows")
    return columns, True


def _by_column(names: list[str], rows: list[list[str]]) -> Samples:
    return {name: [row[at] for row in rows if at < len(row)] for at, name in enumerate(names)}


def _of_requests(columns: Columns, samples: Samples, chosen: Mapping[str, str]) -> Columns:
    """An application's `method` may be that of a login, and its `status` an order's."""
    fields = dict(columns.fields)
    for field, pattern in _OF_HTTP.items():
        cells = samples[fields[field]] if field in fields else []
        cells = list(filter(None, cells)) if field == "status" else cells  # may mark only errors
        if cells and field not in chosen and not any(map(pattern.match, cells)):
            del fields[field]
    return columns._replace(fields=fields)


def _check_columns(
    name: str, samples: Samples, columns: Columns, chosen: Mapping[str, str]
) -> None:
    missing = dict.fromkeys([*missing_fields(columns.fields), *not_found(chosen, columns.fields)])
    likely = likely_keys(samples, columns.fields, chosen) if columns.kind == EVENTS else {}
    if missing or likely:
        raise InputError(f"{name}: {fields_advice(list(samples), list(missing), likely)}")
    for column, cells in samples.items():
        if cells and column not in columns.names and set(map(str.upper, cells)) <= {"AM", "PM"}:
            raise InputError(f"{name}: `{column}` holds AM and PM. Join it to the time's column.")


def _lines(
    database: Any, name: str, columns: Columns, time_patterns: list[bytes]
) -> tuple[str, TableCells]:
    """The SQL for each row's line, which is null for a blank row, and what the lines hold."""
    text = {column: _text(at) for at, column in enumerate(columns.names)}
    time_column = columns.fields["time"]
    half = text[columns.other_half] if columns.other_half else None
    times = Times(database, name, text[time_column], half)
    pattern = b""
    if any(time_patterns) and columns.kind != CLOUDFRONT:
        pattern = whole_time_pattern(name, times.examples(), time_patterns)

    def cell(field: str, column: str, time: str) -> str:
        if (field, column) == ("time", time_column):
            return time
        return _TIDIED.get(field, str)(text[column])

    filled = " || ".join(cell(*pair, times.cell) for pair in columns.identifying.items())
    time = times.cell if pattern else times.readable()
    cells = [
        (field if columns.fields.get(field) == column else "", column, cell(field, column, time))
        for field, column in columns.identifying.items()
    ]
    further = [
        (field, column, cell(field, column, time))
        for field, column in columns.fields.items()
        if columns.identifying.get(field) != column
    ]
    if columns.tags:
        further.append(("campaign", "", _campaign(columns, text)))
    if further or cells[-1][0] == "time":  # a layout looks for a tab after the time
        cells += [("", "", f"'{FURTHER_CELLS.decode()}'"), *further]
    line = f"concat_ws(chr(9), '{FIRST_CELL}', {', '.join(sql for _, _, sql in cells)})"
    line += f" || if(state = '{OVERFULL}', '{OVERFULL_MARK}', '')"
    named = tuple((field, column) for field, column, _ in cells)
    return (
        f"select if(state != '{EMPTY_LINE}' and {filled} != '', {line}, null) from rows",
        TableCells(named, columns.kind, pattern),
    )


def _text(number: int) -> str:
    """The SQL for a cell with no tab, line break or double quote."""
    cell = f"coalesce(c{number}, '')"
    spaces = "chr(9) || chr(10) || chr(13) || chr(0) || '\"'"
    cleaned = f"trim(translate({cell}, {spaces}, '    '''), ' ' || chr(160))"
    # Looking is several times quicker than cleaning.
    return f"if(regexp_matches({cell}, '[\\x00-\\r\"\\xa0]|^ | $'), {cleaned}, {cell})"


def _present(cell: str) -> str:
    """Exports have many ways to spell a missing value."""
    return f"regexp_replace({cell}, '{_MISSING}', '', 'i')"


def _ungrouped(cell: str) -> str:
    """1,512 or 1.512 bytes, as spreadsheets show them."""
    grouped = f"regexp_matches({cell}, '^\\d{{1,3}}(\\D\\d{{3}})+$')"
    return f"if({grouped}, regexp_replace({cell}, '\\D', '', 'g'), {cell})"


def _with_decimal_point(cell: str) -> str:
    """1,250 may be either, and then counts as not logged."""
    clear = f"regexp_replace({cell}, '^[1-9]\\d?\\d?(,\\d{{3}})+(\\.\\d+)?$', '')"
    return f"replace({clear}, ',', '.')"


_TIDIED: dict[str, Callable[[str], str]] = {
    "visitor": _present,
    "referrer": _present,
    "bytes": _ungrouped,
    "duration": _with_decimal_point,
}


def _campaign(columns: Columns, text: Mapping[str, str]) -> str:
    """The SQL for a query with the tags of the URL, which win, and then those of the columns."""
    target = text[columns.fields.get("page") or columns.fields["request"]]
    query = text[columns.fields["query"]] if "query" in columns.fields else "''"
    tags = (
        f"'&{tag}=' || url_encode({_present(text[column])})" for tag, column in columns.tags.items()
    )
    own = f"regexp_extract({target}, '\\?([^# ]*)', 1) || '&' || ltrim({query}, '?')"
    return " || ".join([own, *tags])


def _write(lines: Any, path: Path, ends_whole: bool) -> None:
    blank_rows = 0
    with path.open("wb") as file:
        while rows := lines.fetchmany(_ROWS_AT_ONCE):
            kept = []
            for (line,) in rows:
                if line is None:
                    blank_rows += 1
                else:
                    kept.append(
                        line + TableCells.blank_rows_mark(blank_rows) if blank_rows else line
                    )
                    blank_rows = 0
            file.write("\n".join([*kept, ""]).encode())
        if not ends_whole and not blank_rows and file.tell():
            file.truncate(file.tell() - 1)  # its writer may be in the middle of the last row


def _unreadable(name: str, error: str) -> InputError:
    if re.search("unicode|utf-?8", error, re.IGNORECASE):  # DuckDB's own words quote the cell
        return InputError(f"{name}: wrong encoding. Export the table as UTF-8.")
    cause = re.sub(r"""(['"])[^'"]*smds-[^'"]*\1""", "it", error.splitlines()[0])
    return InputError(f"{name}: cannot read the table ({cause}). Export it again.")
