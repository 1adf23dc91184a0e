"""What the store keeps of a line, in every format that logs it."""

import json
import random
from collections import Counter
from itertools import count

import numpy as np
import pytest

from smds_cli.ingest import appending
from smds_cli.pages.referrers import UNSURE
from smds_cli.read.formats.presets import presets
from smds_cli.schema import CDN, NO_NUMBER, NOT_LOGGED, PRIVATE, PUBLIC
from smds_cli.store.connecting import open_store
from smds_cli.store.packing import PackedColumns, pack_columns
from tests.logs import T0, counts, full_records, line, pages
from tests.stores import all_bytes, stored

STAMP = "[05/Mar/2025:09:00:00 +0000]"
START = f'192.0.2.7 - - {STAMP} "GET /a HTTP/1.1" 200 512'
URL, FROM = "https://example.org/x?id=3&q=z", "example.org\t/x?id=3"
NONE = NO_NUMBER
HEADERS = {"Referer": [URL], "Sec-Purpose": ["prefetch"], "Sec-Fetch-Dest": ["document"]}
CADDY = {
    "ts": T0,
    "request": {"remote_ip": "192.0.2.7", "uri": "/a", "headers": HEADERS},
    "resp_headers": {"Content-Type": ["text/html; charset=utf-8"]},
}
IN_FULL = (FROM, 512, 31, "text/html", "prefetch", "document")


def first_sample(name):
    return presets().text[name].samples[0]


@pytest.mark.parametrize(
    ("text", "log_format", "expected"),
    [
        (START, None, (NOT_LOGGED, 512, NONE)),
        (f'{START} "{URL}" "Demo/1.0"', None, (FROM, 512, NONE)),
        (f'{START} "{URL}" "Demo/1.0"', "combined", (FROM, 512, NONE)),
        (f'{START[:-3]}- "-" "Demo/1.0" 1741165200.123 77', None, ("", NONE, NONE)),
        (f'{START} "{URL}" "Demo/1.0" "-" rt=0.031 urt=0.020', None, (FROM, 512, 31)),
        (f'{START} "example.com" "{URL}" "10.0.0.1" "Mozilla/5.0 (X11)"', None, (FROM, 512, NONE)),
        (f'{START} "Mozilla/5.0 (X11)"', None, (NOT_LOGGED, 512, NONE)),
        *((first_sample("traefik"), name, ("", 512, 12)) for name in (None, "traefik")),
        *((first_sample("ingress-nginx"), name, ("", 512, 31)) for name in (None, "ingress-nginx")),
        (first_sample("s3"), None, ("", 512, 9)),
        (first_sample("alb"), None, (NOT_LOGGED, 512, 10)),
        (first_sample("envoy"), None, (NOT_LOGGED, 512, 11)),
        (first_sample("istio"), None, (NOT_LOGGED, 512, 11)),
        (first_sample("heroku"), None, (NOT_LOGGED, 512, 11)),
        (first_sample("bunny"), None, ("", 512, NONE)),
        (first_sample("nginx-proxy-manager"), None, ("", 512, NONE)),
        *(
            (presets().json[name].samples[0], None, (referrer, 512, duration))
            for name, referrer, duration in [
                ("cloudfront-json", "", 11),
                ("azure-front-door", UNSURE, 11),
                ("azure-gateway", UNSURE, 11),
                ("google-cloud", "", 11),
                ("envoy-json", UNSURE, 11),
                ("vercel", "", NONE),
                ("logstash", "", NONE),
            ]
        ),
        (presets().text["haproxy"].samples[0], None, (NOT_LOGGED, 512, 11)),
        (presets().text["haproxy"].samples[1], None, (NOT_LOGGED, 512, 0)),
        (
            f'{START} 31400 "{URL}" "TEXT/html;q=1" "prefetch" "document"',
            '%h %l %u %t "%r" %>s %O %D "%{Referer}i" "%{Content-Type}o" "%{Sec-Purpose}i" '
            '"%{Sec-Fetch-Dest}i"',
            IN_FULL,
        ),
        (f"{START} 3", '%h %l %u %t "%r" %>s %B %T', (NOT_LOGGED, 512, 3000)),
        (f"{START} 2200000", '%h %l %u %t "%r" %>s %B %T', (NOT_LOGGED, 512, 2_200_000_000)),
        (
            f"192.0.2.7|{T0}|/a|512|0.031|{URL}|text/html|prefetch|document",
            "$remote_addr|$msec|$uri|$bytes_sent|$request_time|$http_referer|"
            "$sent_http_content_type|$http_sec_purpose|$http_sec_fetch_dest",
            IN_FULL,
        ),
        (f"192.0.2.7 {T0} /a 51277", "$remote_addr $msec $uri $bytes_sent$pid", (NOT_LOGGED, NONE)),
        (
            "#Fields: date time c-ip cs-uri-stem cs(Referrer) sc-bytes time-taken\n"
            f"2025-03-05 09:00:00 192.0.2.7 /a {URL} 512 31",
            None,
            (FROM, 512, 31),
        ),
        (
            "#Fields: date time c-ip cs-uri-stem cs(Referer) sc-bytes time-taken\n"
            f"2025-03-05 09:00:00 192.0.2.7 /a {URL}",
            None,
            (FROM, NONE, NONE),
        ),
        (
            "#Fields: date time x-edge-location sc-bytes c-ip cs-uri-stem cs(Referer) time-taken "
            f"sc-content-type\n2025-03-05\t09:00:00\tFRA2\t512\t192.0.2.7\t/a\t{URL}\t0.031\t"
            "text/html;%20charset=utf-8",
            None,
            IN_FULL[:4],
        ),
        (json.dumps(CADDY | {"size": 512, "duration": 0.0312}), None, IN_FULL),
        (json.dumps(CADDY | {"size": 0, "duration": 5.2e-05}), None, (FROM, 0, 0)),
        (
            json.dumps(
                {"ClientHost": "192.0.2.7", "StartUTC": T0, "RequestPath": "/a"}
                | {"DownstreamContentSize": 512, "Duration": 31_000_000}
                | {f"request_{name}": value for name, [value] in HEADERS.items()}
                | {"downstream_Content-Type": "text/html"}
            ),
            None,
            IN_FULL,
        ),
        (
            json.dumps(
                {"ClientIP": "192.0.2.7", "EdgeStartTimestamp": T0, "ClientRequestURI": "/a"}
                | {"ClientRequestReferer": URL, "EdgeResponseBytes": 512}
                | {"EdgeTimeToFirstByteMs": 31, "EdgeResponseContentType": "text/html"}
                | {"RequestHeaders": {"sec-purpose": "prefetch", "sec-fetch-dest": "document"}}
            ),
            None,
            IN_FULL,
        ),
        (
            json.dumps(
                {"ip": "192.0.2.7", "ts": T0, "uri": "/a", "http_referer": URL, "bytes": "512"}
                | {"request_time": "0.031", "sent_http_content_type": "text/html"}
                | {"http_sec_purpose": "prefetch", "sec_fetch_dest": "document"}
            ).replace("/", "\\/"),
            None,
            IN_FULL,
        ),
        (f"user,time,page,referrer,duration_ms\nu,{T0},/a,{URL},31", None, (FROM, NONE, 31)),
    ],
    ids=count(),
)
def test_each_format_gives_the_fields_that_it_logs(write, state, text, log_format, expected):
    assert counts(write([text]), state=state, log_format=log_format, keep_bots=True).views == 1
    fields = ("referrer", "bytes", "duration", "content_type", "purpose", "destination")
    assert stored(state, "requests", *fields[: len(expected)]) == [expected]


def test_any_key_can_be_named_for_a_field(write, state):
    path = write([json.dumps({"ip": "192.0.2.7", "ts": T0, "uri": "/a", "came": URL, "took": 1.5})])
    counts(path, state=state, fields={"referrer": "came", "duration": "took"})
    assert stored(state, "requests", "referrer", "duration") == [(FROM, 1500)]


@pytest.mark.parametrize("key", ["referrer", "ref", "HTTP-Referer"])
def test_a_key_that_few_lines_have_is_found(write, key):
    rows = [{"ip": f"192.0.2.{n}", "ts": T0 + n, "uri": "/a"} for n in range(200)]
    assert {row["channel"] for row in full_records(write([*map(json.dumps, rows)]))} == {"unknown"}
    rows[101][key] = "https://www.bing.com/"
    found = full_records(write([*map(json.dumps, rows)]))
    assert Counter(row["channel"] for row in found) == {"direct": 199, "search": 1}


def test_a_query_that_few_lines_have_is_found(write):
    rows = [{"ip": f"192.0.2.{n}", "ts": T0 + n, "uri": "/a"} for n in range(200)]
    rows[101]["args"] = "page=2"
    assert pages(write([*map(json.dumps, rows)]))[100:103] == [["/a"], ["/a?page=2"], ["/a"]]


def test_a_request_with_escaped_slashes_loses_its_protocol(write):
    rows = [
        {"ip": "192.0.2.7", "ts": T0 + n, "request": f"GET /{n}?utm_campaign=May HTTP/{version}"}
        for n, version in enumerate(["1.1", "2"])
    ]
    [found] = full_records(write([json.dumps(row).replace("/", "\\/") for row in rows]))
    assert (found["pages"], found["campaign"]) == (["/0", "/1"], "May")


def test_a_tables_columns_of_tags_make_its_campaign(write):
    rows = ["user,time,page,referrer,UTM Source,utm_medium,utm_campaign"]
    rows += [f"a,{T0},/,,list,email,Tea & cake+1", f"b,{T0 + 1},/,NULL,NULL,,"]
    rows += [f"c,{T0 + 2},/?utm_source=flyer,,list,,", f"d,{T0 + 3},/?gclid=1,,ads,,May"]
    found = [(row["channel"], row["source"], row["campaign"]) for row in full_records(write(rows))]
    assert found == [
        ("email", "list", "Tea & cake+1"),
        ("direct", None, None),
        ("referral", "flyer", None),
        ("paid", "ads", "May"),
    ]


def test_clients_networks_and_kinds(write, state):
    clients = ["192.0.2.7", "192.0.2.8", "192.0.3.7", "2001:db8::1", "2001:db8::2:1"]
    clients += ["2001:db8:0:1::1", "10.0.0.1", "172.64.0.1"]
    lines = [line(client=client) for client in clients] + [line(agent="Other/1")]
    counts(write(lines), state=state)
    columns = zip(*stored(state, "requests", "visitor", "client", "network"), strict=True)
    assert [[column.index(value) for value in column] for column in columns] == [
        [0, 1, 2, 3, 4, 5, 6, 7, 8],
        [0, 1, 2, 3, 4, 5, 6, 7, 0],
        [0, 0, 2, 3, 3, 5, 6, 7, 0],
    ]
    assert stored(state, "requests", "address_kind")[5:8] == [(PUBLIC,), (PRIVATE,), (CDN,)]


def test_which_assets_keep_a_row(write, state):
    page = "https://example.com/docs/"
    lines = [
        line("/a.png", referrer=page),
        line("/app.js", referrer=page),
        line("/gone.css", status=404, referrer=page),
        line("/cart.json", method="POST", referrer=page),
        line("/docs/next.js", referrer="https://www.google.com/"),
        line("/docs/vue.js"),
    ]
    assert counts(write(lines), state=state).dropped == {"asset": 6}
    assert stored(state, "marks", "referrer", "loads", "bytes") == [("example.com\t/docs/", 2, 10)]
    assert stored(state, "asset_requests", "page", "status", "referrer") == [
        ("/gone.css", 404, "example.com\t/docs/"),
        ("/cart.json", 200, "example.com\t/docs/"),
        ("/docs/next.js", 200, "www.google.com\t/"),
        ("/docs/vue.js", 200, ""),
    ]


def test_ignored_clients_leave_no_marks_and_no_words(write, state):
    own = {"agent": "Inside/1", "referrer": "https://inside.example/"}
    lines = [line("/a.png", **own), line("/inside", **own), line("/b", client="198.51.100.9")]
    assert pages(write(lines), state=state, ignore_clients="192.0.2.7") == [["/b"]]
    assert stored(state, "marks", "loads") == []
    assert b"inside" not in all_bytes(state).lower()


@pytest.mark.parametrize("seed", range(3))
def test_marks_add_up_to_a_plain_count_however_the_log_is_cut(write, state, monkeypatch, seed):
    rng, lines, loads, sizes = random.Random(seed), [], Counter(), Counter()
    for number in range(600):
        at, agent, page = number // 40, f"Demo/{rng.randrange(3)}", rng.choice("abc")
        size = rng.choice((0, 5, 70_000, 3_000_000_000))
        text = line(f"/{number}.png", at, agent=agent, referrer=f"https://example.com/{page}")
        lines.append(text.replace(" 5 ", f" {size} "))
        key = (T0 + at, agent, f"example.com\t/{page}")
        loads[key] += 1
        sizes[key] += size
    monkeypatch.setattr(appending, "FIRST_CHUNK_BYTES", 3000 * (seed + 1))
    text = "".join(item + "\n" for item in lines)
    for size in [*sorted(rng.sample(range(len(text)), 2 * seed)), len(text)]:
        counts(write(text[:size]), state=state)
    marks = stored(state, "marks", "time", "agent", "referrer", "loads", "bytes")
    for *key, number, size in marks:
        loads[tuple(key)] -= number
        sizes[tuple(key)] -= size
    assert (set(loads.values()), set(sizes.values())) == ({0}, {0})
    assert len(marks) < len(lines) / 2


@pytest.mark.parametrize("lasting", [False, True])
def test_packed_columns_come_back_as_they_were(state, lasting):
    rng = np.random.default_rng(0)
    bounds = [(0, 1), (7, 8), (-1, 255), (-1, 2**40), (200, 456), (T0, T0 + 70_000), (0, 65_537)]
    columns = {f"{low} {high}": rng.integers(low, high, 999) for low, high in bounds}
    columns["hashes"] = rng.integers(2**62, 2**64, 999, np.uint64)
    columns["one hash"] = np.full(999, 2**64 - 5, np.uint64)
    with open_store(state if lasting else None, 64) as store:
        packed = PackedColumns(store, pack_columns(store, columns))
    for name, values in columns.items():
        assert packed.column(name, values.dtype.str).tolist() == values.tolist()
    assert packed.column("new", "<i4", NO_NUMBER).tolist() == [NO_NUMBER] * 999
