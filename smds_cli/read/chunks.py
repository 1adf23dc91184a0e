"""Cuts a log into chunks of whole lines."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from smds_cli.exceptions import InputError, SmdsError
from smds_cli.model import Array
from smds_cli.read.containers import whole_records_end
from smds_cli.read.files import OpenFile, opened
from smds_cli.read.scan.lines import MAX_LINE, Lines
from smds_cli.read.scan.machine import PADDING, padded

_TAIL = 1 << 12
_FIELDS = re.compile(rb"#Fields:[^\r\n]*")
FURTHER_CELLS = b'""'
"""In an event table's text, a cell that no other can equal. A row is known by those before it."""
_FURTHER = re.compile(b"\t" + FURTHER_CELLS + b".*")


class TableCells(NamedTuple):
    """What an event table's text holds."""

    columns: tuple[tuple[str, str], ...]  # each cell's field, and its name in the table
    kind: str  # as in table_columns.py
    time_pattern: bytes  # empty for the usual spellings

    @staticmethod
    def blank_rows_mark(count: int) -> str:
        """Ends the row that follows them. Lines of their own would make it another log."""
        return f"\t{FURTHER_CELLS.decode()}\t+{count}"

    @staticmethod
    def blank_rows(text: bytes) -> int:
        return sum(map(int, re.findall(rb"\t%b\t\+(\d+)$" % FURTHER_CELLS, text, re.MULTILINE)))


@dataclass(frozen=True)
class Chunk:
    data: Array  # padded
    header: str = ""  # the W3C #Fields line in force at its start
    table: TableCells | None = None  # if this is an event table's text

    @property
    def size(self) -> int:
        return len(self.data) - PADDING

    def head(self, size: int) -> bytes:
        return self.data[: min(size, self.size)].tobytes()

    def identity(self) -> bytes:
        """The text by which its lines are known. Reading more of a table must not change it."""
        text = self.head(self.size)
        return _FURTHER.sub(b"", text) if self.table else text

    def lines(self) -> Lines:
        lines = Lines.of(self.data)
        if self.table:
            return replace(lines, hashes=Lines.of(padded(self.identity())).hashes)
        return lines

    def after(self, start: int) -> Chunk:
        header = _last_header(self.head(start)) or self.header
        return replace(self, data=self.data[start:], header=header)


@dataclass(frozen=True)
class FileSpan:
    """Whole lines of a plain file, left for the worker to read."""

    path: str
    inode: int
    start: int
    size: int

    def load(self) -> Chunk:
        data = np.empty(self.size + PADDING, np.uint8)
        with suppress(InputError), opened(self.path) as file:
            file.seek(self.start)
            if file.inode == self.inode and file.read_into(data[: self.size].data) == self.size:
                return Chunk(data)
        # Not an InputError: the run cannot go on with a hole in the log.
        raise SmdsError(f"{self.path}: it was rotated while being read. Run smds again.")


class Chunker:
    def __init__(self, file: OpenFile, table: TableCells | None = None) -> None:
        self.offset = 0  # just after the last whole line given out
        self.header = ""
        self._file, self._table = file, table
        self._carry, self._consumed, self._ended = b"", 0, False
        self._may_have_headers = b"#Fields:" in file.peek(1 << 14)

    def resume(self, offset: int, header: str) -> None:
        self._file.seek(offset)
        self.offset = self._consumed = offset
        self.header, self._carry, self._ended = header, b"", False

    @property
    def ended(self) -> bool:
        return self._ended

    @property
    def resumable(self) -> bool:
        return self._file.seekable

    def next_span(self, size: int) -> FileSpan | None:
        """The next chunk without reading it, where that is possible."""
        file, tail = self._file, self.offset + size - _TAIL
        if not file.seekable or self._may_have_headers or self.offset + size >= (file.size or 0):
            return None
        cut = _clean_cut(file.read_at(tail, _TAIL)) if size > _TAIL else 0
        if not cut:
            return None
        span = FileSpan(file.path, file.inode, self.offset, tail + cut - self.offset)
        self.resume(tail + cut, self.header)
        return span

    def next(self, size: int) -> Chunk | None:
        while not self._ended:
            if self._file.seekable and self._file.size:
                size = min(size, max(self._file.size - self._consumed + 1, _TAIL))
            held = len(self._carry)
            data = np.empty(held + size + PADDING, np.uint8)
            data[:held] = np.frombuffer(self._carry, np.uint8)
            count = self._file.read_into(data[held : held + size].data)
            self._consumed, self._ended = self._consumed + count, count < size
            cut = _cut(data, held + count)
            self._carry = _bounded(data[cut : held + count].tobytes())
            if cut:
                self.offset = self._consumed - (held + count - cut)
                chunk = Chunk(data[: cut + PADDING], self.header, self._table)
                if self._may_have_headers:
                    self.header = _last_header(chunk.head(cut)) or self.header
                return chunk
        return None

    def unfinished(self) -> Chunk | None:
        """What follows the last whole line, once the log has ended. A cut-off archive has none."""
        if self._file.cut_off or not self._carry.strip(b"\0\x1a\r\n "):
            return None
        return Chunk(padded(self._carry), self.header, self._table)


def _clean_cut(tail: bytes) -> int:
    """Where the tail's last whole line ends, or 0 if the tail alone cannot tell."""
    end = tail.rfind(b"\n") + 1
    return end if tail.find(b"\n") + 1 < end == whole_records_end(tail[:end]) else 0


def _cut(data: Array, size: int) -> int:
    """Looks at the tail first, as copying a whole chunk costs as much as reading it."""
    start = max(0, size - _TAIL)
    if cut := _clean_cut(data[start:size].tobytes()):
        return start + cut
    text = data[:size].tobytes()
    end = text.rfind(b"\n") + 1
    whole = whole_records_end(text[:end])
    return whole if size - whole <= 2 * MAX_LINE else end


def _bounded(carry: bytes) -> bytes:
    """Keeps enough of an endless line for the scanner to see that it is too long."""
    if len(carry) <= MAX_LINE or b"\n" in carry:
        return carry
    return carry[carry.rfind(b"\0") + 1 :][: MAX_LINE + PADDING]


def _last_header(text: bytes) -> str:
    start = text.rfind(b"\n#Fields:") + 1
    found = _FIELDS.match(text, start or (3 if text.startswith(b"\xef\xbb\xbf") else 0))
    return found[0].decode(errors="replace") if found else ""
