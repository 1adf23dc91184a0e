"""Opens, creates and locks the store's one SQLite file."""

import secrets
import sqlite3
import tempfile
from collections.abc import Iterator
from compression import zstd
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec

from smds_cli.exceptions import BusyError, StateError
from smds_cli.store.database import FILE_NAME, Store
from smds_cli.store.migrations import FORMAT_VERSION, migrate

APPLICATION_ID = int.from_bytes(b"smds", "big")
LOCK_WAIT_SECONDS = 2.0
CHECKED_UP_TO_BYTES = 1 << 26


@contextmanager
def open_store(folder: Path | None, memory_mb: int, create: bool = True) -> Iterator[Store]:
    """Holds the lock until the block ends. What was not committed by then is rolled back."""
    try:
        with closing(_lasting(folder, create) if folder else _temporary(memory_mb)) as connection:
            store = Store(connection, folder)
            migrate(store)
            yield store
    except (sqlite3.Error, zstd.ZstdError, msgspec.DecodeError) as error:
        raise _explained(folder, error) from None


def _temporary(memory_mb: int) -> sqlite3.Connection:
    # With no name, SQLite keeps the store in memory, then in a file that no other process can see.
    connection = sqlite3.connect("", isolation_level=None)
    connection.executescript(
        "pragma page_size = 65536; pragma journal_mode = off;"
        f"pragma cache_size = {-memory_mb * 1024 // 4}"
    )
    _lay_out(connection)
    connection.execute("begin")
    return connection


def _lay_out(connection: sqlite3.Connection) -> None:
    connection.executescript(
        f"begin; pragma application_id = {APPLICATION_ID}; pragma user_version = {FORMAT_VERSION};"
        + Path(__file__).with_name("tables.sql").read_text()
    )
    Store(connection, None).set_meta("secret", secrets.token_bytes(32))
    connection.execute("commit")


def _lasting(folder: Path, create: bool) -> sqlite3.Connection:
    path = folder / FILE_NAME
    try:
        if not path.exists():
            if not create:
                raise StateError(f"{folder}: holds no store. Name the logs to read into it.")
            _create(path)
        size = path.stat().st_size
    except OSError as error:
        raise StateError(f"{folder}: cannot keep a store there: {error.strerror}.") from None
    connection = sqlite3.connect(path, timeout=LOCK_WAIT_SECONDS, isolation_level=None)
    try:
        # An empty file would pass for a new database, and history would silently start again.
        if not size:
            raise sqlite3.DatabaseError("the file is empty")
        connection.execute("begin exclusive")
        connection.execute("pragma locking_mode = exclusive")
        _check(connection, folder, size)
    except BaseException:
        connection.close()
        raise
    return connection


def _create(path: Path) -> None:
    """The store appears whole or not at all, and two first runs cannot both make it."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not any(path.parent.iterdir()):
        with suppress(PermissionError):
            path.parent.chmod(0o700)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".new-") as draft:
        with closing(sqlite3.connect(draft.name, isolation_level=None)) as connection:
            _lay_out(connection)
        with suppress(FileExistsError):
            path.hardlink_to(draft.name)


def _check(connection: sqlite3.Connection, folder: Path, size: int) -> None:
    [[application]] = connection.execute("pragma application_id")
    [[version]] = connection.execute("pragma user_version")
    if application != APPLICATION_ID or version < 1:
        raise sqlite3.DatabaseError("it is not a store of smds")
    if version > FORMAT_VERSION:
        raise StateError(
            f"{folder}: the store has format {version}, newer than this smds reads "
            f"({FORMAT_VERSION}). Upgrade smds. The store was left untouched."
        )
    # Beyond this size the check would cost more than the run. Every block has a checksum besides.
    if size <= CHECKED_UP_TO_BYTES:
        [[verdict]] = connection.execute("pragma quick_check(1)")
        if verdict != "ok":
            raise sqlite3.DatabaseError(verdict.splitlines()[-1])


def _explained(folder: Path | None, error: Exception) -> Exception:
    place = str(folder) if folder else "the temporary folder"
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_BUSY:
        return BusyError(f"{place}: another run holds the lock. Try again when it has finished.")
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return StateError(f"{place}: cannot write ({error}). Free some disk space and run again.")
    if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM):
        return StateError(f"{place}: no permission to use the store. Run smds as its owner.")
    return StateError(
        f"{place}: the store is damaged ({error}) and was left untouched. "
        "Restore a backup, or start a new store in another folder."
    )
