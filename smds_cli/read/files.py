"""Finds the files that the user named, and opens them whatever their compression."""

import glob
import hashlib
import io
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from smds_cli.errors import InputError

STDIN = "-"
SAMPLE = 8192
_INPUT_STEP = 1 << 18
_NOT_A_LOG = re.compile(
    r"^\.|^readme|^(?!.*access).*(?<![a-z])errors?[._-]?(?:log|\d|$)", re.IGNORECASE
)


def expand(names: Sequence[str], own_folders: Sequence[Path] = ()) -> list[str]:
    """Files, folders and globs as a list of files, each named once."""
    skipped = [folder.resolve() for folder in own_folders]
    found: dict[str, str] = {}
    for name in names:
        path = os.path.expanduser(name)  # noqa: PTH111 (keeps the name as it was typed)
        literal = name == STDIN or os.path.lexists(path)
        matches = [path] if literal else sorted(glob.glob(path, recursive=True))  # noqa: PTH207
        files = [file for match in matches for file in _files_in(match, skipped)]
        if not files:
            what = "holds no log files" if matches else "no such file"
            raise InputError(f"{name}: {what}. Check the name, or the folder that smds runs in.")
        for file in files:
            found.setdefault(full_name(file), file)
    return list(found.values())


def full_name(name: str) -> str:
    return name if name == STDIN else os.path.abspath(name)  # noqa: PTH100 (links may rotate)


def _files_in(name: str, skipped: list[Path]) -> Iterator[str]:
    if name == STDIN or not os.path.isdir(name):  # noqa: PTH112 (never raises)
        yield name
        return

    def fail(error: OSError) -> None:
        raise unreadable(error.filename, error)

    for folder, inner, files in os.walk(name, onerror=fail):
        inner[:] = sorted(
            item for item in inner if item[0] != "." and Path(folder, item).resolve() not in skipped
        )
        wanted = (file for file in files if not _NOT_A_LOG.search(file))
        yield from (str(Path(folder, file)) for file in sorted(wanted))


def unreadable(name: str, error: OSError) -> InputError:
    denied = isinstance(error, PermissionError)
    remedy = (
        "Run smds as a user who may read it (often: group adm)." if denied else "Check the file."
    )
    return InputError(f"{name}: cannot read it: {error.strerror or error}. {remedy}")


class OpenFile:
    """One open log. `read_into` gives its decompressed bytes."""

    def __init__(self, name: str, file: io.BufferedReader) -> None:
        self.name = "standard input" if name == STDIN else name
        self.path, self.cut_off = full_name(name), False
        self._file = file
        status = os.fstat(file.fileno()) if name != STDIN else None
        self.size = status.st_size if status and stat.S_ISREG(status.st_mode) else None
        self.inode = status.st_ino if status else 0
        self._input = file.read(6)
        self._new_decompressor = _decompressor_for(self._input)
        self._decompressor: Any = None
        self._ahead = b""
        if self._new_decompressor is None:
            self._ahead, self._input = self._input, b""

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

    def read_at(self, start: int, size: int) -> bytes:
        return os.pread(self._file.fileno(), size, start)

    def seek(self, offset: int) -> None:
        self._ahead, self._new_decompressor = b"", None
        self._file.seek(offset)

    def peek(self, size: int) -> bytes:
        buffer = bytearray(size)
        head = bytes(buffer[: self.read_into(memoryview(buffer))])
        self._ahead = head + self._ahead
        return head

    def read_into(self, buffer: memoryview) -> int:
        """Fills the buffer unless the log ends first."""
        filled = 0
        while filled < len(buffer):
            if self._ahead or self.compressed:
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
            except Exception as error:  # Each library has an error class of its own.
                raise InputError(
                    f"{self.name}: the archive is damaged ({error}). Restore it or leave it out."
                ) from None
            self._input = b""
            if self._decompressor.eof:
                self._input, self._decompressor = self._decompressor.unused_data, None
            if piece:
                return piece


@contextmanager
def opened(name: str) -> Iterator[OpenFile]:
    """Any failure to read inside the block is reported against this file."""
    try:
        if name == STDIN:
            if sys.stdin is None:
                raise InputError("standard input is closed. Pipe a log in, or name a file.")
            yield OpenFile(name, sys.stdin.buffer)  # type: ignore[arg-type]
        else:
            with Path(name).open("rb") as file:
                yield OpenFile(name, file)
    except OSError as error:
        raise unreadable(name, error) from None


def _decompressor_for(magic: bytes) -> Callable[[], Any] | None:
    if magic.startswith(b"\x1f\x8b"):
        from isal import igzip_lib

        return lambda: igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)
    if magic.startswith(b"BZh") and magic[4:6] in (b"1A", b"\x17\x72"):
        from bz2 import BZ2Decompressor

        return BZ2Decompressor
    if magic == b"\xfd7zXZ\0":
        from lzma import LZMADecompressor

        return LZMADecompressor
    if magic.startswith(b"\x28\xb5\x2f\xfd"):
        from smds_cli.zstd import ZstdDecompressor

        return ZstdDecompressor
    return None
