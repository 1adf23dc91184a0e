"""Looks inside a store."""

import sqlite3
from compression import zstd
from contextlib import closing, suppress

from smds_cli.model import distinct
from smds_cli.schema import FIELDS
from smds_cli.store import blocks, words
from smds_cli.store.connecting import open_store


def stored(state, table, *fields):
    """Each row's values, with words spelled out."""
    rows = []
    with open_store(state, 64, create=False) as store:
        for block in blocks.index(store).ids:
            found, columns = blocks.read(store, block, table, fields), []
            for field in fields:
                values = found[field].tolist()
                if FIELDS[field].kind == "word":
                    ids = distinct(found[field])
                    texts = dict(zip(ids.tolist(), words.words(store, field, ids), strict=True))
                    values = [texts[value] for value in values]
                columns.append(values)
            rows += zip(*columns, strict=True)
    return rows


def all_bytes(state):
    """The folder's files, and every value in the store with all its compression undone."""
    pieces = [path.read_bytes() for path in state.iterdir()]
    with closing(sqlite3.connect(state / "store.sqlite")) as connection:
        assert connection.execute("pragma integrity_check").fetchall() == [("ok",)]
        for (table,) in connection.execute("select name from sqlite_master where type = 'table'"):
            rows = connection.execute(f"select * from {table}")
            pieces += [value for row in rows for value in row if isinstance(value, bytes)]
    magic = b"\x28\xb5\x2f\xfd"
    for piece in pieces:  # grows, as frames may hold frames
        for frame in piece.split(magic)[1:]:
            with suppress(zstd.ZstdError):  # in the raw file, one that spans pages
                pieces.append(zstd.ZstdDecompressor().decompress(magic + frame))
        if piece.startswith(b"z" + magic):
            pieces.append(zstd.decompress(piece[1:]))
    return b"\n".join(pieces)
