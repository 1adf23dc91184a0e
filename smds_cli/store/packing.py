"""Named columns of integers as bytes."""

from collections.abc import Mapping
from compression import zstd
from typing import Any

import msgspec
import numpy as np

from smds_cli.model import Array, Columns, distinct, row_count
from smds_cli.store.database import Store


class _Column(msgspec.Struct, array_like=True):
    """Each value less the lowest, in as few bytes as the highest then needs."""

    lowest: int
    width: int
    parts: list[memoryview]
    """In a lasting store one for each byte of the width, compressed: like bytes pack best."""
    table: _Column | None = None
    """The distinct values of a column of hashes that recur. Its own are then places in this."""


class PackedColumns:
    """Unpacks only the columns that are asked for."""

    def __init__(self, store: Store, data: bytes | memoryview) -> None:
        self.count, self._columns = store.unpack(data, tuple[int, dict[str, _Column]])
        self._compressed = store.lasting

    def names(self) -> list[str]:
        return list(self._columns)

    def columns(self, types: Mapping[str, Any]) -> Columns:
        return {name: self.column(name, kind) for name, kind in types.items()}

    def column(self, name: str, kind: str | None, default: int = 0) -> Array:
        return self._values(self._columns.get(name, _Column(default, 0, [])), kind)

    def _values(self, column: _Column, kind: str | None) -> Array:
        if not column.width:
            return np.full(self.count, column.lowest, kind)
        if self._compressed:
            planes = [np.frombuffer(zstd.decompress(part), np.uint8) for part in column.parts]
            stored = np.stack(planes, axis=1).view(f"<u{column.width}").ravel()
        else:
            stored = np.frombuffer(column.parts[0], f"<u{column.width}")
        if column.table:
            return self._values(column.table, kind).take(stored)
        values = stored.astype(kind)
        if column.lowest:
            values += column.lowest
        return values


def pack_columns(store: Store, columns: Columns) -> bytes:
    count = row_count(columns)
    packed = {name: _packed(values, store.lasting) for name, values in columns.items() if count}
    return store.pack((count, packed))


def _packed(values: Array, compress: bool) -> _Column:
    lowest, highest = int(values.min()), int(values.max())
    width = next(width for width in (0, 1, 2, 4, 8) if highest - lowest < 256**width)
    if not width:
        return _Column(lowest, 0, [])
    if compress and width == 8 and 2 * len(table := distinct(values)) <= len(values):
        places = _packed(table.searchsorted(values), compress)
        return msgspec.structs.replace(places, table=_packed(table, compress))
    lowest = 0 if lowest > 0 and highest < 256**width else lowest
    stored = (values - lowest if lowest else values).astype(f"<u{width}")
    if not compress:
        return _Column(lowest, width, [stored.view(np.uint8).data])
    planes = stored.view(np.uint8).reshape(-1, width).T
    return _Column(
        lowest, width, [memoryview(zstd.compress(plane.tobytes(), 1)) for plane in planes]
    )
