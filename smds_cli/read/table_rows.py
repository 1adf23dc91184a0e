"""Splits a CSV or TSV table into rows, and sees that a stray quote swallows none."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path
from typing import Any

from smds_cli.exceptions import InputError
from smds_cli.read.files import OpenFile
from smds_cli.read.scan.lines import MAX_LINE
from smds_cli.read.table_columns import Columns

WHOLE, EMPTY_LINE, OVERFULL, UNFINISHED = "weou"
"""What a row can be. An overfull one has more cells than the header."""
TITLE_ROWS, FIRST_ROWS = 20, 100
DELIMITERS = ",\t;|"
_HEADER_CELL = re.compile(r"[^\W\d][\w .()/-]{0,60}")
_PART_OF_A_TIME = re.compile(r"\d:\d\d|^\d{8}|^(?:\d{5}|0)[.,]\d|\d[./-]\w+[./-]\d")
_LONGEST_CELL = 2 * MAX_LINE


@dataclass(frozen=True)
class Table:
    """Where a table's header is, or that it is Parquet and has no lines."""

    names: list[str]
    delimiter: str = ""
    skip: int = 0
    first_rows: list[list[str]] = field(default_factory=list)


def header_rows(head: bytes) -> Iterator[tuple[int, list[str], str]]:
    """The first lines that could start a table's header."""
    lines = _lines_of(head)
    for skip, line in enumerate(lines[:TITLE_ROWS]):
        if line.startswith(("{", "#Fields:")) or '] "' in line:
            return
        for delimiter in DELIMITERS:
            names = [" ".join(name.split()) for name in next(_reader(lines[skip:], delimiter))]
            plausible = sum(bool(_HEADER_CELL.fullmatch(name)) for name in names)
            if len(names) > 1 and plausible >= min(3, len(names)):
                yield skip, names, delimiter


def rows_below(head: bytes, skip: int, delimiter: str) -> list[list[str]]:
    return list(_reader(_lines_of(head)[skip:], delimiter))[1 : 1 + FIRST_ROWS]


def _lines_of(head: bytes) -> list[str]:
    return io.StringIO(head.decode("utf-8-sig", "replace"), newline=None).readlines()


def _reader(lines: Iterable[str], delimiter: str, quoted: bool = True) -> Iterator[list[str]]:
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, quoting=quoting)


class Rows:
    """The rows below a table's header. DuckDB's own reader drops and joins rows in silence."""

    def __init__(self, file: OpenFile, table: Table, columns: Columns) -> None:
        self.ends_whole = True
        self._file, self._table = file, table
        self._places = list(map(table.names.index, columns.names))
        self._time_places = list(map(table.names.index, columns.of_time))
        self._last_needed = max(map(table.names.index, columns.needed))
        self._lines: list[str] = []  # of the current row
        self._line_number = 1  # of its start
        self._ended = False

    def write(self, path: Path) -> None:
        """Writes regular CSV: for each row, the cells that are read and what it is."""
        try:
            with path.open("w", encoding="utf-8", newline="") as file, _long_cells():
                csv.writer(file, lineterminator="\n").writerows(self._rows())
        except csv.Error:  # an endless cell
            raise self._stray_quote() from None
        except UnicodeEncodeError:
            raise self._error("wrong encoding. Save the table as UTF-8.") from None

    def _fed(self) -> Iterator[str]:
        # Bytes that are no UTF-8 matter only in the cells that are read, and fail when written.
        text = io.TextIOWrapper(io.BufferedReader(_Raw(self._file)), "utf-8-sig", "surrogateescape")
        for _ in range(self._table.skip):
            text.readline()
            self._line_number += 1
        for line in text:
            self._lines.append(line)
            yield line
        self._ended = True

    def _rows(self) -> Iterator[tuple[str, ...]]:
        rows, lines = _reader(self._fed(), self._table.delimiter), self._lines
        width = most = len(next(rows))
        if any(map(self._could_be_row, lines[1:])):
            raise self._stray_quote()
        pick, is_first = itemgetter(*self._places, -1), True
        self._move_on()
        for row in rows:
            if len(lines) > 1 and sum(map(self._could_be_row, lines)) > 1:
                raise self._stray_quote()
            state = WHOLE if row else EMPTY_LINE
            if is_first and row:  # some programs end every row with a delimiter
                most, is_first = width if any(row[width:]) else len(row), False
            if len(row) < width:
                row += [""] * (width - len(row))
            elif len(row) > width and (len(row) > most or any(map(str.strip, row[width:]))):
                state = OVERFULL
            if self._ended or lines[-1][-1] != "\n":  # its writer may be within any character
                row = [cell.encode(errors="ignore").decode() for cell in row]
                state, self.ends_whole = UNFINISHED if state == WHOLE else state, False
            row.append(state)
            yield pick(row)
            self._move_on()

    def _move_on(self) -> None:
        self._line_number += len(self._lines)
        self._lines.clear()

    def _could_be_row(self, line: str) -> bool:
        """Of a row's lines only one can, however many line breaks its cells have."""
        readings = (
            next(_reader([line], self._table.delimiter, quoted)) for quoted in (True, False)
        )
        return any(
            _PART_OF_A_TIME.search(cells[place])
            for cells in readings
            if len(cells) > self._last_needed
            for place in self._time_places
        )

    def _stray_quote(self) -> InputError:
        return self._error(
            "a cell opens with a quote that its row does not close, so it would swallow the next "
            'rows. Remove the quote, or quote the whole cell and double the quotes in it: """a b".'
        )

    def _error(self, cause: str) -> InputError:
        return InputError(f"{self._file.name}, line {self._line_number}: {cause}")


class _Raw(io.RawIOBase):
    def __init__(self, file: OpenFile) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._file.read_into(memoryview(buffer))


@contextmanager
def _long_cells() -> Iterator[None]:
    usual = csv.field_size_limit(_LONGEST_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(usual)
