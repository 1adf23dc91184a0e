"""Named temporary files and folders, which must go even when the process leaves at once."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_in_use: set[Path] = set()


@contextmanager
def removed_after(path: Path) -> Iterator[Path]:
    _in_use.add(path)
    try:
        yield path
    finally:
        _remove(path)
        _in_use.discard(path)


@contextmanager
def private_folder() -> Iterator[str]:
    with removed_after(Path(tempfile.mkdtemp(prefix="smds-"))) as path:
        yield str(path)


def remove_all() -> None:
    for path in list(_in_use):
        _remove(path)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
