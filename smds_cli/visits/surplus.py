"""The stored lines that repeat those of another log, by block."""

from collections import Counter, defaultdict
from compression import zstd

import msgspec
import numpy as np

from smds_cli.facts import Table
from smds_cli.model import Array, Columns, run_starts, take
from smds_cli.store import blocks, cache
from smds_cli.store.database import Store
from smds_cli.visits.outcome import MOST_EXAMPLES


class Found(msgspec.Struct):
    """The repeats in one stretch of time."""

    requests: int = 0
    assets: int = 0
    pages: dict[int, int] = {}  # the commonest
    blocks: list[tuple[int, Table, bytes]] = []  # for each row, how many of its lines repeat

    def add(self, table: Table, lines: Columns) -> None:
        """The lines stand by block."""
        if table == "requests":
            self.requests += len(lines["row"])
            pages, counts = np.unique(lines["page"], return_counts=True)
            both = Counter(self.pages) + Counter(
                dict(zip(pages.tolist(), counts.tolist(), strict=True))
            )
            self.pages = dict(both.most_common(MOST_EXAMPLES))
        else:
            self.assets += len(lines["row"])
        firsts = np.flatnonzero(run_starts(lines["block"]))
        for block, rows in zip(
            lines["block"][firsts].tolist(), np.split(lines["row"], firsts[1:]), strict=False
        ):
            self.blocks.append(
                (block, table, zstd.compress(np.bincount(rows).astype("<u4").data, 1))
            )


class Surplus:
    def __init__(self, store: Store, found: list[Found]) -> None:
        self._store, self.found = store, found
        self.requests = sum(some.requests for some in found)
        self.assets = sum(some.assets for some in found)
        self.pages = sum((Counter(some.pages) for some in found), Counter[int]())
        self._packed: dict[int, list[tuple[Table, bytes]]] = defaultdict(list)
        for some in found:
            for block, table, data in some.blocks:
                self._packed[block].append((table, data))

    def read(self, block: int, table: Table, names: tuple[str, ...]) -> Columns:
        """Like `blocks.read`, but without the repeats."""
        rows = blocks.read(self._store, block, table, names)
        parts = [data for of_table, data in self._packed.get(block, ()) if of_table == table]
        if not parts:
            return rows
        loads = np.maximum(blocks.read(self._store, block, table, ["loads"])["loads"], 1)
        left = loads.copy()
        for data in parts:
            repeats = np.frombuffer(zstd.decompress(data), "<u4")
            left[: len(repeats)] -= repeats
        if "bytes" in rows:  # a mark's loads are taken to be of one size
            rows["bytes"] = rows["bytes"] * left // loads
        return take(rows | {"loads": left} if "loads" in rows else rows, left > 0)

    def key_for(self, ids: Array) -> bytes:
        return cache.key_of([(at, self._packed[at]) for at in ids.tolist() if at in self._packed])
