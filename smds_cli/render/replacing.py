"""Replaces files by renaming, so that a reader never sees half of one."""

import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from smds_cli.exceptions import InputError
from smds_cli.scratch import removed_after

DRAFT = ".smds-draft-"
STALE_SECONDS = 3600


def replace_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """No file is replaced until all are written."""
    with ExitStack() as renames:
        for name, content in files.items():
            renames.enter_context(replacing(folder.expanduser() / name)).write_bytes(content)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write, which then takes the place and the permissions of `path`."""
    if path.is_fifo() or path.is_char_device():  # such as /dev/stdout, which must stay what it is
        yield path
        return
    path = path.resolve() if path.is_symlink() else path
    draft = path.parent / (DRAFT + secrets.token_hex(6))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for left_behind in path.parent.glob(DRAFT + "*"):
            with suppress(OSError):
                if time.time() - left_behind.stat().st_mtime > STALE_SECONDS:
                    left_behind.unlink()
        with removed_after(draft):
            yield draft
            if path.exists():
                draft.chmod(path.stat().st_mode & 0o777)
            draft.replace(path)
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{path}: cannot write it: {cause}. Earlier results were kept.") from None
