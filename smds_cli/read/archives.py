"""The files inside zip and tar archives."""

import io
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import IO, Any
lazy import tarfile
lazy import zipfile

from smds_cli.exceptions import InputError, NoLogError, SmdsError
from smds_cli.read.files import DamagedError, OpenFile
from smds_cli.read.finding import is_ignored

Members = Iterator[tuple[str, IO[bytes]]]
_OFFICE_FILES = {"[Content_Types].xml", "mimetype"}


def members(archive: OpenFile, head: bytes) -> Members | None:
    """Each file's name and content, to be read before the next. None if it is no archive."""
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        found = _of_zip(archive)
    elif head[257:263] in (b"ustar\0", b"ustar "):
        found = _of_tar(archive)
    else:
        return None
    return (
        (name, io.BufferedReader(_Member(name, start)))
        for inner, start in found
        if not any(map(is_ignored, inner.split("/")))
        for name in [f"{archive.name}/{inner.removeprefix('./')}"]
    )


def _of_zip(archive: OpenFile) -> Iterator[tuple[str, Callable[[], Any]]]:
    with ExitStack() as exits:
        source: Any = archive.path
        if not archive.seekable:  # the list of its files stands at its end
            archive.copy_to(source := exits.enter_context(tempfile.TemporaryFile()))
        try:
            folder = exits.enter_context(zipfile.ZipFile(source))
        except zipfile.BadZipFile, NotImplementedError, ValueError:
            raise DamagedError(archive.name) from None
        if _OFFICE_FILES.intersection(folder.namelist()):
            raise NoLogError(f"{archive.name}: a spreadsheet or document. Save a table as CSV.")
        for item in folder.infolist():
            if item.flag_bits & 1:
                raise InputError(f"{archive.name}: the archive has a password. Unpack it first.")
            if item.file_size:
                yield item.filename, partial(folder.open, item)


def _of_tar(archive: OpenFile) -> Iterator[tuple[str, Callable[[], Any]]]:
    try:
        with tarfile.open(fileobj=archive, mode="r|") as tape:  # type: ignore[call-overload]
            for item in tape:
                if item.isfile() and item.size:
                    yield item.name, partial(tape.extractfile, item)
        # tarfile takes a bad header for the end, and a checksum comes only after the end.
        while rest := archive.read(1 << 16):
            if rest.strip(b"\0"):
                raise tarfile.ReadError("a bad header")
    except tarfile.TarError:
        # The files before it are sound, unless a checksum around them says otherwise.
        while archive.read(1 << 20):
            pass
        raise InputError(str(DamagedError(archive.name))) from None


class _Member(io.RawIOBase):
    def __init__(self, name: str, start: Callable[[], Any]) -> None:
        self._name, self._start = name, start
        self._stream: Any = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            self._stream = self._stream or self._start()
            return int(self._stream.readinto(buffer))
        except SmdsError:
            raise
        except Exception:  # Each way of packing has error classes of its own.
            raise DamagedError(self._name) from None
