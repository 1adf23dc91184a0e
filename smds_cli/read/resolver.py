"""Turns a scan's raw values into visitors, pages and agents, once per distinct value."""

import hashlib
import struct
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime, tzinfo
from functools import partial
from urllib.parse import unquote_to_bytes

import numpy as np

from smds_cli.config.settings import Reading
from smds_cli.model import Array, distinct
from smds_cli.pages.spelling import PageNamer, host_name, masked, printable, unescaped
from smds_cli.read.clients import Networks, client_of, read_prefix
from smds_cli.read.dialect import Dialect
from smds_cli.read.memo import Memo
from smds_cli.read.scan import scanner
from smds_cli.read.scan.machine import PADDING, padded
from smds_cli.read.scan.scanner import ABSENT_VALUE, SEPARATOR, Scan
from smds_cli.schema import (
    AGENT_NOT_LOGGED,
    AGENT_NOT_SENT,
    EVENT,
    GET,
    HOST_MARK,
    Requests,
    joined,
)

MAX_AGENT = 400
DIRECT, PRIVATE, CLOUDFLARE, IGNORED = range(4)
_WHO = np.dtype([("hash", "<u8"), ("host", "<u4"), ("with_agent", "u1"), ("kind", "u1")])
_AGENT = np.dtype([("hash", "<u8"), ("id", "<u4")])
_pack_who, _pack_agent = struct.Struct("<8sIBB").pack, struct.Struct("<8sI").pack
_pack_id = struct.Struct("<I").pack
_NOTHING = (ABSENT_VALUE, b"-")
_QUARTER_HOUR = 900


class ProxyWatch:
    """Notices when the addresses in a log belong to a proxy rather than to visitors."""

    FEW_CLIENTS, MANY_AGENTS, ENOUGH, LOOKS_AT = 5, 8, 20, 50_000

    def __init__(self) -> None:
        self._clients: list[Array] = []
        self._agents: list[Array] = []
        self._seen = 0

    def add(self, who: Array, rows: Array, agents: Array) -> None:
        if self._seen < self.LOOKS_AT:
            self._clients.append(who[rows[: self.LOOKS_AT]])
            self._agents.append(agents[: self.LOOKS_AT])
            self._seen += len(rows)

    def warning(self) -> str | None:
        if self._seen < self.ENOUGH:
            return None
        clients, agents = np.concatenate(self._clients), np.concatenate(self._agents)
        if np.mean(clients["kind"] == CLOUDFLARE) > 0.5:
            return (
                "Most requests come from Cloudflare's proxies, which hide the visitors. Log "
                "X-Forwarded-For and set `trusted_proxies: [private, cloudflare]`."
            )
        hashes, counts = np.unique(clients["hash"], return_counts=True)
        busiest = np.isin(clients["hash"], hashes[np.argsort(counts)[-self.FEW_CLIENTS :]])
        busiest &= clients["with_agent"] == 1
        pairs = len(distinct(clients["hash"][busiest] ^ agents[busiest]))
        shared = pairs >= max(self.MANY_AGENTS, 3 * min(len(hashes), self.FEW_CLIENTS))
        lopsided = np.mean(clients["kind"][busiest] == PRIVATE) > 0.9 if busiest.any() else False
        if np.mean(busiest) < 0.9 or not (shared or lopsided or len(clients) >= 25 * self.ENOUGH):
            return None
        return (
            "Nearly all requests come from a few addresses, so a proxy or CDN probably hides the "
            "visitors. Log X-Forwarded-For and list the proxy under `trusted_proxies`."
        )


class Resolver:
    def __init__(
        self,
        reading: Reading,
        zone: tzinfo,
        secret: bytes,
        page_id: Callable[[str], int],
        agent_id: Callable[[str], int],
        cache_size: int,
    ) -> None:
        self.used_zone = False
        self.proxies = ProxyWatch()
        self._zone, self._page_id, self._agent_id = zone, page_id, agent_id
        self._hasher = hashlib.blake2s(key=secret, digest_size=8)
        self._by_user = reading.visitor_field is not None
        self._trusted = Networks("trusted_proxies", reading.trusted_proxies)
        self._kinds = [
            (IGNORED, Networks("ignore_clients", reading.ignore_clients)),
            (PRIVATE, Networks("", ["private"])),
            (CLOUDFLARE, Networks("", ["cloudflare"])),
        ]
        self._notable = Networks("", [*reading.ignore_clients, "private", "cloudflare"])
        self._namer = PageNamer(reading.query_keys)
        self._hosts = [""]
        self._host_ids = {"": 0}
        self._cache_size = cache_size
        self._memos: dict[Dialect, tuple[Memo, Memo, Memo]] = {}

    def requests(self, scans: list[Scan], dropped: Counter[str]) -> Requests:
        """The scans' requests in the order of their lines."""
        parts, lines = [], []
        for scan in scans:
            requests, kept = self._resolve(scan)
            parts.append(requests.take(kept))
            lines.append(scan.rows[scanner.LINE][kept])
            dropped["ignored_client"] += len(requests.seconds) - len(lines[-1])
        if len(parts) <= 1:
            return joined(parts)
        return joined(parts).take(np.argsort(np.concatenate(lines), kind="stable"))

    def page_counts(self, scan: Scan) -> Counter[str]:
        counts: Counter[str] = Counter()
        totals = np.bincount(scan.rows[scanner.TARGETS]).tolist()
        for raw, count in zip(_values(scan, scanner.TARGETS), totals, strict=True):
            target = raw.partition(SEPARATOR)[2].partition(b"?")[0]
            counts[self._namer.name(target, b"", scan.layout.dialect)[1]] += count
        return counts

    def _resolve(self, scan: Scan) -> tuple[Requests, Array | slice]:
        dialect, rows = scan.layout.dialect, scan.rows
        if dialect not in self._memos:
            self._memos[dialect] = (
                Memo(partial(self._who, dialect), _WHO, self._cache_size),
                Memo(partial(self._agent, dialect), _AGENT, self._cache_size // 2),
                Memo(partial(self._page, dialect), "<u4", self._cache_size),
            )
        who_memo, agent_memo, page_memo = self._memos[dialect]
        who = who_memo.of(scan.values[scanner.WHO], scan.counts[scanner.WHO])
        agents = agent_memo.of(scan.values[scanner.AGENTS], scan.counts[scanner.AGENTS])
        clients, agent_rows = (
            rows[scanner.WHO].astype(np.intp),
            rows[scanner.AGENTS].astype(np.intp),
        )
        agent_hashes = agents["hash"].take(agent_rows)
        self.proxies.add(who, clients, agent_hashes)
        if not who["with_agent"].all():
            agent_hashes = agent_hashes * who["with_agent"].take(clients)
        seconds = rows[scanner.SECONDS]
        if not dialect.utc and rows[scanner.ZONELESS].any():
            seconds = np.where(rows[scanner.ZONELESS], self._from_local(seconds), seconds)
        methods = rows[scanner.METHODS].astype(np.uint8)
        requests = Requests(
            seconds.astype(np.uint32),
            rows[scanner.MILLISECONDS].astype(np.uint16) * np.uint16(dialect.events),
            who["hash"].take(clients) ^ agent_hashes,
            self._pages(scan, who["host"], clients, page_memo),
            agents["id"].take(agent_rows),
            np.where(methods == GET, np.uint8(EVENT), methods) if dialect.events else methods,
            rows[scanner.STATUSES].astype(np.uint16),
        )
        ignored = who["kind"] == IGNORED
        return requests, ~ignored[clients] if ignored.any() else slice(None)

    def _pages(self, scan: Scan, client_hosts: Array, clients: Array, memo: Memo) -> Array:
        """A page is a host and a target, so each target gets its host's id, if it has one."""
        values, count = scan.values[scanner.TARGETS], scan.counts[scanner.TARGETS]
        rows = scan.rows[scanner.TARGETS].astype(np.intp)
        raw_hosts = _values(scan, scanner.HOSTS)
        named = np.array([self._host_id(_present(raw).decode("latin-1")) for raw in raw_hosts])
        if named.any() or client_hosts.any():
            hosts = np.maximum(named[scan.rows[scanner.HOSTS]], client_hosts[clients])
            if hosts.min() == hosts.max():
                text = values[:-PADDING].tobytes().replace(b"\n", b"\0%d\n" % hosts[0])
            else:
                targets = _values(scan, scanner.TARGETS)
                keys, rows = np.unique(hosts * count + rows, return_inverse=True)
                pairs = ((targets[key % count], key // count) for key in keys.tolist())
                text, count = b"".join(b"%b\0%d\n" % pair for pair in pairs), len(keys)
            values = padded(text)
        return memo.of(values, count).take(rows)

    def _from_local(self, seconds: Array) -> Array:
        self.used_zone = True
        if self._zone is UTC:
            return seconds
        quarters, which = np.unique(seconds // _QUARTER_HOUR, return_inverse=True)
        starts = (quarters * _QUARTER_HOUR).tolist()
        local = (datetime.fromtimestamp(start, UTC).replace(tzinfo=self._zone) for start in starts)
        shifted = np.array([moment.timestamp() for moment in local], np.int64)
        return np.maximum(shifted[which] + seconds % _QUARTER_HOUR, 0)

    def _hash(self, text: str) -> bytes:
        hasher = self._hasher.copy()
        hasher.update(text.encode())
        return hasher.digest()

    def _host_id(self, raw: str) -> int:
        if raw not in self._host_ids:
            self._host_ids[raw] = len(self._hosts)
            self._hosts.append(host_name(raw.encode("latin-1")))
        return self._host_ids[raw]

    def _who(self, dialect: Dialect, raw: bytes) -> bytes:
        chain, forwarded, key = raw.replace(ABSENT_VALUE, b"").decode("latin-1").split("\x1f", 2)
        host = ""
        if dialect.loose_prefix:
            chain, chain_before, host, user = read_prefix(chain)
            forwarded, key = chain_before or forwarded, user if self._by_user else key
        client, kind = client_of(chain, forwarded, self._trusted), DIRECT
        if client in self._notable:
            kind = next(kind for kind, networks in self._kinds if client in networks)
        by_key = key not in ("", "-", '""', "REDACTED")
        digest = self._hash(f"key {key}" if by_key else f"client {client}")
        return _pack_who(digest, self._host_id(host), not by_key, kind)

    def _agent(self, dialect: Dialect, raw: bytes) -> bytes:
        if raw == ABSENT_VALUE:
            return _pack_agent(bytes(8), self._agent_id(AGENT_NOT_LOGGED))
        if raw in (b"", b"-"):
            return _pack_agent(bytes(8), self._agent_id(AGENT_NOT_SENT))
        text = unescaped(raw, dialect.escapes)
        if dialect.escapes in ("w3c", "cloudfront"):
            text = unquote_to_bytes(text.replace(b"+", b" ") if dialect.escapes == "w3c" else text)
        agent = printable(text[:MAX_AGENT])
        stored = masked(agent) if "@" in agent else agent
        return _pack_agent(self._hash(agent), self._agent_id(stored))

    def _page(self, dialect: Dialect, raw: bytes) -> bytes:
        raw, _, number = raw.partition(b"\0")
        query, _, target = raw.partition(SEPARATOR)
        host, page = self._namer.name(target, b"" if query in _NOTHING else query, dialect)
        host = (number and self._hosts[int(number)]) or host
        return _pack_id(self._page_id(host + HOST_MARK + page if host else page))


def _values(scan: Scan, group: int) -> list[bytes]:
    return scan.values[group][:-PADDING].tobytes().split(b"\n")[:-1]


def _present(raw: bytes) -> bytes:
    return b"" if raw in _NOTHING else raw
