"""Opens a file, whatever its compression."""

import hashlib
import os
import re
import stat
import sys
import time
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any
lazy from bz2 import BZ2Decompressor
lazy from lzma import LZMADecompressor

lazy from isal import igzip_lib

from smds_cli.exceptions import InputError

STDIN = "-"
SAMPLE = 8192
WRITING_SECONDS = 600
_INPUT_STEP = 1 << 18
_ZSTD_FRAME = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # or a skippable one
_LONGEST_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
"""As `zstd --long=31` needs."""


class DamagedError(InputError):
    """The libraries' own words are left out, as they may quote the content."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"{name}: the archive is damaged, so only its sound parts were read. "
            "Restore it, or unpack what is left of it and name that."
        )
        self.name = name


def full_name(name: str) -> str:
    return name if name == STDIN else os.path.abspath(name)  # noqa: PTH100 (links may rotate)


def unreadable(name: str, error: OSError) -> InputError:
    denied = isinstance(error, PermissionError)
    remedy = (
        "Run smds as a user who may read it (often: group adm)." if denied else "Check the file."
    )
    return InputError(f"{name}: cannot read it: {error.strerror or error}. {remedy}")


class OpenFile:
    """One open log. `read_into` gives its decompressed bytes."""

    def __init__(self, name: str, file: Any, status: os.stat_result | None = None) -> None:
        self.name = "standard input" if name == STDIN else name
        self.path, self.cut_off = full_name(name), False
        self.size = status.st_size if status and stat.S_ISREG(status.st_mode) else None
        self.inode = status.st_ino if status else 0
        self.may_be_growing = not status or time.time() - status.st_mtime < WRITING_SECONDS
        self.sound_bytes = 0  # given out up to the last checksum that held
        self.limit: int | None = None  # on those
        self._file, self._inflated = file, 0
        self._decompressor: Any = None
        self._input = self._ahead = b""

    @cached_property
    def _new_decompressor(self) -> Callable[[], Any] | None:
        magic = self._file.read(6)
        found = _decompressor_for(magic)
        self._input, self._ahead = (magic, b"") if found else (b"", magic)
        return found

    @property
    def compressed(self) -> bool:
        return self._new_decompressor is not None

    @property
    def seekable(self) -> bool:
        return self.size is not None and not self.compressed

    @property
    def position(self) -> int:
        return self._file.tell() if self.size else 0

    def fingerprint(self, size: int) -> bytes:
        """A quick digest of the file's first `size` raw bytes: their start, middle and end."""
        digest = hashlib.sha256(b"%d" % size)
        for start in (0, size // 2, max(0, size - SAMPLE)):
            digest.update(self.read_at(start, min(SAMPLE, size - start)))
        return digest.digest()[:16]

    def whole_digest(self) -> bytes:
        """Of every raw byte. Damage, and so its repair, can lie outside a fingerprint's samples."""
        digest = hashlib.sha256()
        for start in range(0, self.size or 0, _INPUT_STEP):
            digest.update(self.read_at(start, _INPUT_STEP))
        return digest.digest()[:16]

    def read_at(self, start: int, size: int) -> bytes:
        return os.pread(self._file.fileno(), size, start)

    def seek(self, offset: int) -> None:
        self._ahead, self._new_decompressor = b"", None
        self._file.seek(offset)

    def read(self, size: int) -> bytes:
        buffer = bytearray(size)
        return bytes(buffer[: self.read_into(memoryview(buffer))])

    def copy_to(self, target: IO[bytes]) -> None:
        buffer = memoryview(bytearray(1 << 20))
        while count := self.read_into(buffer):
            target.write(buffer[:count])

    def peek(self, size: int) -> bytes:
        head = self.read(size)
        self._ahead = head + self._ahead
        return head

    def read_into(self, buffer: memoryview) -> int:
        """Fills the buffer unless the log ends first."""
        filled = 0
        while filled < len(buffer):
            if self.compressed or self._ahead:
                piece = self._ahead or self._inflate(min(len(buffer) - filled, 1 << 20))
                count = min(len(piece), len(buffer) - filled)
                buffer[filled : filled + count], self._ahead = piece[:count], piece[count:]
            else:
                count = self._file.readinto(buffer[filled:])
            if not count:
                break
            filled += count
        return filled

    def _inflate(self, most: int) -> bytes:
        # File objects such as xopen's drop their last buffer of good lines on a cut-off archive.
        assert self._new_decompressor
        while True:
            between_members = self._decompressor is None
            if between_members and self.sound_bytes == self.limit:
                self.cut_off = True
                return b""
            if between_members or self._decompressor.needs_input:
                self._input = self._input or self._file.read(_INPUT_STEP)
                if not self._input:
                    self.cut_off = not between_members
                    return b""
            if between_members:
                self._input = self._input.lstrip(b"\0")  # tape padding
                self._decompressor = self._new_decompressor() if self._input else None
                if self._decompressor is None:
                    continue
            try:
                piece: bytes = self._decompressor.decompress(self._input, most)
            except Exception:  # Each library has an error class of its own.
                raise DamagedError(self.name) from None
            self._input, self._inflated = b"", self._inflated + len(piece)
            if self._decompressor.eof:
                self._input, self._decompressor = self._decompressor.unused_data, None
                self.sound_bytes = self._inflated
            if piece:
                return piece


@contextmanager
def opened(name: str) -> Iterator[OpenFile]:
    """Any failure to read inside the block is reported against this file."""
    try:
        if name == STDIN:
            if sys.stdin is None:
                raise InputError("standard input is closed. Pipe a log in, or name a file.")
            yield OpenFile(name, sys.stdin.buffer)
        else:
            with Path(name).open("rb") as file:
                yield OpenFile(name, file, os.fstat(file.fileno()))
    except OSError as error:
        raise unreadable(name, error) from None


def _decompressor_for(magic: bytes) -> Callable[[], Any] | None:
    if magic.startswith(b"\x1f\x8b"):
        return lambda: igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)
    if magic.startswith(b"BZh") and magic[4:6] in (b"1A", b"\x17\x72"):
        return BZ2Decompressor
    if magic == b"\xfd7zXZ\0":
        return LZMADecompressor
    if _ZSTD_FRAME.match(magic):
        return lambda: zstd.ZstdDecompressor(options=_LONGEST_WINDOW)
    return None
