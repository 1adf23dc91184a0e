"""Turns a scan's raw values into facts, doing all that is subtle once per distinct value."""

import hashlib
import re
import struct
from collections import Counter
from collections.abc import Callable
from datetime import UTC, tzinfo
from functools import lru_cache, partial

import numpy as np

from smds_cli.config.settings import Reading
from smds_cli.facts import TABLES, Facts, joined_facts
from smds_cli.model import Array, Columns, distinct, row_count, take
from smds_cli.pages.campaigns import campaign_word
from smds_cli.pages.masking import masked_agent, masked_value, printable
from smds_cli.pages.referrers import UNSURE, referrer_word
from smds_cli.pages.spelling import MAX_QUERY, PageNamer, Url, host_name, plain_name
from smds_cli.read.clients import Networks, client_of, network_of, read_prefix
from smds_cli.read.dialect import Dialect, header_text, unescaped
from smds_cli.read.local_time import shift_to_utc
from smds_cli.read.memo import Memo
from smds_cli.read.proxies import ProxyWatch
from smds_cli.read.scan.interning import ABSENT_VALUE, SEPARATOR
from smds_cli.read.scan.machine import PADDING, padded
from smds_cli.read.scan.scanner import Scan, Values
from smds_cli.schema import (
    ADDRESS_NOT_LOGGED,
    CDN,
    CUT_SHORT,
    EVENT,
    FIELDS,
    GET,
    HOST_MARK,
    IN_FULL,
    NO_ADDRESS,
    NOT_LOGGED,
    NOT_LOGGED_ID,
    NOT_SENT,
    NOT_SENT_ID,
    OPAQUE,
    PRIVATE,
    PUBLIC,
)

MAX_AGENT = 400
IGNORED = 255
"""As the kind of an address: its lines are not stored."""
_CLIENT = np.dtype(
    [
        *(("hash", "<u8"), ("address", "<u8"), ("network", "<u8")),
        *(("host", "<u4"), ("with_agent", "u1"), ("kind", "u1"), ("form", "u1")),
    ]
)
_AGENT = np.dtype([("hash", "<u8"), ("id", "<u4")])
_PAGE = np.dtype([("page", "<u4"), ("campaign", "<u4"), ("lost_query", "?")])
_pack_client, _pack_agent = struct.Struct("<8s8s8sIBBB").pack, struct.Struct("<8sI").pack
_pack_id = struct.Struct("<I").pack
_NOTHING = (ABSENT_VALUE, b"-", b"")
_NO_HASH = bytes(8)
_CUT_SHORT = re.compile(r"(?:\.0|::|\.[xX*]+)$")


class Resolver:
    def __init__(
        self,
        reading: Reading,
        zone: tzinfo,
        secret: bytes,
        id_of: Callable[[str, str], int],
        cache_size: int,
    ) -> None:
        """`id_of` gives a word's id in a field's vocabulary."""
        self.used_zone = False
        self.proxies = ProxyWatch()
        self._zone, self._id_of, self._cache_size = zone, id_of, cache_size
        self._hasher = hashlib.blake2s(key=secret, digest_size=8)
        self._network_hash = lru_cache(1 << 14)(self._hash)
        self._by_user = reading.visitor_field is not None
        self._trusted = Networks("trusted_proxies", reading.trusted_proxies)
        self._ignored = Networks("ignore_clients", reading.ignore_clients)
        self._kinds = [
            (IGNORED, self._ignored),
            (PRIVATE, Networks("", ["private"])),
            (CDN, Networks("", ["cloudflare"])),
        ]
        self._notable = Networks("", [*reading.ignore_clients, "private", "cloudflare"])
        self._namer = PageNamer(reading.query_keys)
        self._hosts = {NOT_LOGGED_ID: ""}
        self._memos: dict[tuple[Dialect, str], Memo] = {}

    def facts(self, scans: list[Scan], recent: list[int]) -> tuple[Facts, int, list[int]]:
        """The facts in the order of their lines, and the requests that `ignore_clients` cost.

        `recent` goes from each chunk of a log to the next, for `shift_to_utc`.
        """
        parts = [self._resolve(scan) for scan in scans]
        facts = parts[0] if len(parts) == 1 else joined_facts(parts)
        tables, requests = facts.tables, row_count(facts.tables["requests"])
        for table in TABLES if len(parts) > 1 else ():
            tables[table] = take(tables[table], np.argsort(tables[table]["line"], kind="stable"))
        if any(rows["zoneless"].any() for rows in tables.values()):
            self.used_zone = True
            recent = recent if self._zone is UTC else shift_to_utc(tables, self._zone, recent)
        for rows in tables.values():
            del rows["line"], rows["zoneless"]
        if not (wanted := facts.senders["address_kind"] != IGNORED).all():
            facts = facts.part({table: wanted[facts.tables[table]["sender"]] for table in TABLES})
        return facts, requests - row_count(facts.tables["requests"]), recent

    def page_counts(self, scan: Scan) -> Counter[str]:
        counts: Counter[str] = Counter()
        totals = np.bincount(scan.tables["requests"]["page"]).tolist()
        for raw, count in zip(scan.values["page"].listed(), totals, strict=True):
            target = raw.partition(SEPARATOR)[2].partition(b"?")[0]
            counts[self._url(scan.layout.dialect, target, b"").page] += count
        return counts

    def _resolve(self, scan: Scan) -> Facts:
        dialect = scan.layout.dialect
        clients = self._results(dialect, "visitor", scan.values["visitor"])
        clients = clients.take(scan.senders["visitor"])
        if not (wanted := clients["kind"] != IGNORED).all():
            scan = scan.with_texts_of(wanted)
        senders, has_agent = self._senders(scan, clients)
        tables = {table: dict(rows) for table, rows in scan.tables.items()}
        with_rows = [tables["requests"], tables["asset_requests"]]
        referrers = self._results(dialect, "referrer", scan.values["referrer"])
        for rows in tables.values():
            if dialect.utc:
                rows["zoneless"] = np.zeros_like(rows["zoneless"])
            rows["referrer"] = referrers.take(rows["referrer"])
            if not has_agent.all():  # some proxies write a dash for every header
                silent = (rows["referrer"] == NOT_SENT_ID) & ~has_agent.take(rows["sender"])
                rows["referrer"][silent] = self._id_of("referrer", UNSURE)
        pages = self._pages(scan, senders["host"], with_rows)
        words = {
            field: self._results(dialect, field, scan.values[field]) for field in scan.layout.words
        }
        for rows in with_rows:
            of_page = {field: pages[field].take(rows["page"]) for field in ("page", "campaign")}
            failed = rows["status"] >= 400
            rows["lost_query"] = (pages["lost_query"].take(rows["page"]) & failed).view(np.uint8)
            rows |= of_page | {field: ids.take(rows[field]) for field, ids in words.items()}
            if dialect.events:
                rows["method"] = np.where(rows["method"] == GET, EVENT, rows["method"])
                rows["status"] = np.where(rows["status"] == 0, 200, rows["status"])  # a blank cell
            else:
                del rows["millis"]
        return Facts(senders, tables)

    def _senders(self, scan: Scan, clients: Array) -> tuple[Columns, Array]:
        """The senders, and a mask of those whose agent is not an empty header."""
        agents, hosts = (
            self._results(scan.layout.dialect, field, scan.values[field]).take(scan.senders[field])
            for field in ("agent", "host")
        )
        self.proxies.add(clients, agents["hash"], scan.tables["requests"]["sender"])
        senders = {
            "visitor": clients["hash"] ^ agents["hash"] * clients["with_agent"],
            "client": clients["address"],
            "network": clients["network"],
            "address_kind": clients["kind"],
            "address_form": clients["form"],
            "agent": agents["id"],
            "host": np.where(hosts != NOT_LOGGED_ID, hosts, clients["host"]),
        }
        return senders, agents["id"] != NOT_SENT_ID

    def _pages(self, scan: Scan, sender_hosts: Array, tables: list[Columns]) -> Array:
        """What each number in the tables' `page` stands for. Hosts may make it renumber them."""
        values = scan.values["page"]
        if values.size and sender_hosts.any():
            count = values.size
            if sender_hosts.min() == sender_hosts.max():
                text = values.text[:-PADDING].tobytes().replace(b"\n", b"\0%d\n" % sender_hosts[0])
            else:
                keys = [
                    sender_hosts[rows["sender"]] * np.int64(count) + rows["page"] for rows in tables
                ]
                found, targets = distinct(np.concatenate(keys)), values.listed()
                for rows, some in zip(tables, keys, strict=True):
                    rows["page"] = found.searchsorted(some)
                pairs = ((targets[key % count], key // count) for key in found.tolist())
                text, count = b"".join(b"%b\0%d\n" % pair for pair in pairs), len(found)
            values = Values(padded(text), count)
        return self._results(scan.layout.dialect, "page", values)

    def _results(self, dialect: Dialect, field: str, values: Values) -> Array:
        if (dialect, field) not in self._memos:
            own = {
                "visitor": (self._client, _CLIENT),
                "agent": (self._agent, _AGENT),
                "host": (self._host, "<u4"),
                "referrer": (self._referrer, "<u4"),
                "page": (self._page, _PAGE),
                "campaign": (self._campaign, "<u4"),
            }
            function, kind = own.get(field, (partial(self._word, field), "<u4"))
            most = self._cache_size if field in ("visitor", "page") else self._cache_size // 2
            self._memos[dialect, field] = Memo(partial(function, dialect), kind, most)
        return self._memos[dialect, field].of(values.text, values.size)

    def _hash(self, text: str) -> bytes:
        hasher = self._hasher.copy()
        hasher.update(text.encode())
        return hasher.digest()

    def _host_id(self, raw: bytes) -> int:
        if raw in _NOTHING or not (name := host_name(raw)):
            return NOT_LOGGED_ID
        self._hosts[number := self._id_of("host", name)] = name
        return number

    def _host(self, _: Dialect, raw: bytes) -> bytes:
        return _pack_id(self._host_id(raw))

    def _client(self, dialect: Dialect, raw: bytes) -> bytes:
        chain, forwarded, key = raw.replace(ABSENT_VALUE, b"").decode("latin-1").split("\x1f", 2)
        host = ""
        if dialect.loose_prefix:
            chain, chain_before, host, user = read_prefix(chain)
            forwarded, key = chain_before or forwarded, user if self._by_user else key
        elif len(forwarded) > 1:
            forwarded = header_text(forwarded.encode("latin-1"), dialect).decode("latin-1")
        client, kind = client_of(chain, forwarded, self._trusted, dialect.loose_prefix), PUBLIC
        if client in self._notable:
            kind = next(kind for kind, networks in self._kinds if client in networks)
        by_key = key not in ("", "-", '""', "REDACTED")
        address = self._hash(f"client {client}")
        digest = self._hash(f"key {key}") if by_key else address
        network = self._network_hash(f"network {(start := network_of(client))}")
        form = CUT_SHORT if _CUT_SHORT.search(client) else OPAQUE if start == client else IN_FULL
        form = NO_ADDRESS if client in ("-", "0.0.0.0", "::") and not by_key else form
        if not client:
            # A table with no agents has its visitors, which may be addresses, as keys.
            kind = IGNORED if key in self._ignored else ADDRESS_NOT_LOGGED
            address = network = _NO_HASH
        host_id = self._host_id(host.encode("latin-1")) if host else 0
        return _pack_client(digest, address, network, host_id, not by_key, kind, form)

    def _agent(self, dialect: Dialect, raw: bytes) -> bytes:
        raw = _without_quotes(raw, dialect)
        if raw in _NOTHING:
            return _pack_agent(_NO_HASH, NOT_LOGGED_ID if raw == ABSENT_VALUE else NOT_SENT_ID)
        agent = printable(header_text(raw, dialect)[:MAX_AGENT])
        return _pack_agent(self._hash(agent), self._id_of("agent", masked_agent(agent)))

    def _referrer(self, dialect: Dialect, raw: bytes) -> bytes:
        if raw == ABSENT_VALUE:  # a JSON line may leave out a header that was not sent
            word = UNSURE if dialect.is_json else NOT_LOGGED
        else:
            text = unescaped(_without_quotes(raw, dialect), dialect.escapes)
            word = referrer_word(text.strip(), self._namer)
        return _pack_id(self._id_of("referrer", word))

    def _campaign(self, _: Dialect, query: bytes) -> bytes:
        return _pack_id(self._id_of("campaign", campaign_word(query)))

    def _word(self, field: str, dialect: Dialect, raw: bytes) -> bytes:
        normaliser, word = FIELDS[field].normaliser, NOT_LOGGED if raw == ABSENT_VALUE else NOT_SENT
        if normaliser and raw not in _NOTHING:
            text = printable(unescaped(raw[:MAX_QUERY], dialect.escapes))
            word = masked_value(normaliser(text))
        return _pack_id(self._id_of(field, word))

    def _page(self, dialect: Dialect, raw: bytes) -> bytes:
        raw, _, host_id = raw.partition(b"\0")
        query, _, target = raw.partition(SEPARATOR)
        url = self._url(dialect, target, b"" if query in _NOTHING else query)
        host = (host_id and self._hosts[int(host_id)]) or url.host
        page = self._id_of("page", host + HOST_MARK + url.page if host else url.page)
        return _pack_id(page) + self._campaign(dialect, url.query) + bytes([url.lost_query])

    def _url(self, dialect: Dialect, target: bytes, query: bytes) -> Url:
        if dialect.final_names:
            return Url("", plain_name(target))
        return self._namer.name(
            unescaped(target, dialect.escapes),
            query and unescaped(query, dialect.escapes),
            decoded=dialect.decoded_path,
            is_event=dialect.events,
            is_name=dialect.event_names,
        )


def _without_quotes(raw: bytes, dialect: Dialect) -> bytes:
    return raw.removeprefix(b'\\"').removesuffix(b'\\"') if dialect.quoted_headers else raw
