"""Which key of a JSON line holds which field, and what happens when that is in doubt."""

import json
import random

import pytest

import smds_cli
from smds_cli.config.settings import Reading
from smds_cli.exceptions import InputError
from smds_cli.read.chunks import Chunk
from smds_cli.read.formats.likely_keys import likely_keys
from smds_cli.read.formats.presets import presets
from smds_cli.read.reader import read_chunk
from smds_cli.read.scan.json_shapes import shapes_of
from smds_cli.read.scan.lines import Lines
from smds_cli.read.scan.machine import padded
from smds_cli.read.scan.value_kinds import kind_of_text
from tests.logs import T0, counts, line, pages
from tests.naive.logs import json_shape

BASE = {"ip": "192.0.2.7", "ts": T0, "uri": "/a"}


def read(lines, **reading):
    text = "\n".join(item if isinstance(item, str) else json.dumps(item) for item in lines)
    return read_chunk(Chunk(padded(text.encode())), [Reading(**reading)])


def sample(name):
    return json.loads(presets().json[name].samples[0])


@pytest.mark.parametrize(
    ("extra", "field", "key"),
    [
        ({"rc": 404}, "status", "rc"),
        ({"edge": {"finalStatus": "404"}}, "status", "edge.finalStatus"),
        ({"how": "POST"}, "method", "how"),
        ({"the_verb": "post"}, "method", "the_verb"),
        ({"software": "Mozilla/5.0 (compatible; Googlebot/2.1)"}, "agent", "software"),
        ({"browser": "curl/8.5"}, "agent", "browser"),
        ({"visitorUA": "Googlebot"}, "agent", "visitorUA"),
    ],
)
def test_a_likely_key_is_named_and_can_be_read_or_denied(write, extra, field, key):
    path = write(["starting up", *[json.dumps(BASE | extra)] * 30])
    with pytest.raises(smds_cli.SmdsError, match=f"{{{field}: {key}}}.*`{field}: none`"):
        pages(path)
    assert counts(path, fields={field: key}).dropped["malformed"] == 1
    assert pages(path, fields={field: key}) == []
    assert pages(path, fields={field: "none"}) == [["/a"]]


@pytest.mark.parametrize(
    "extra",
    [
        {"size_out": 404, "zip_code": 404, "response_ms": 404},
        {"cache_status": "HIT", "payment_method": "card", "type": "post", "action": "DELETE"},
        {"browser": "Firefox", "protocol": "HTTP/1.1", "code": "SUMMER", "response": ""},
        {"status": 200, "upstream_status": 502},
        {"status": "info", "http": {"status_code": 200}},
    ],
)
def test_keys_that_only_resemble_one_stop_nothing(write, extra):
    assert pages(write([json.dumps(BASE | extra)])) == [["/a"]]


def test_columns_are_judged_by_most_of_their_values():
    samples = {"rc": ["", "-", "200"], "act": ["GET", "view", "view"], "b": ["Mozilla/5.0"]}
    assert likely_keys(samples, {}, {}) == {"status": "rc", "agent": "b"}
    assert likely_keys(samples, {"agent": "ua"}, {"status": "none"}) == {}


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (
            json.dumps({"ip": "192.0.2.7", "uri": "/a", "at": T0}),
            r"no time among.*\{time: \.\.\.\}",
        ),
        (json.dumps({"peer": "192.0.2.7", "uri": "/a", "ts": T0}), r"\{visitor: peer\}"),
        (json.dumps(BASE | {"status": "ok"}), "`status` holds no status"),
        ("user,time,where\nu,2025-03-05 09:00,/a", r"no page among.*\{page: \.\.\.\}"),
        (json.dumps({"records": [sample("azure-front-door")]}), r"\.records\[\]"),
    ],
)
def test_advice_names_only_what_is_wrong(write, text, advice):
    with pytest.raises(smds_cli.SmdsError, match=advice):
        pages(write([text]))


def test_named_keys_leave_the_usual_ones_in_use(write):
    row = {"who": "u", "when": T0, "where": "/a", "method": "POST"}
    fields = {"visitor": "who", "time": "when", "page": "where"}
    assert pages(write([json.dumps(row)]), fields=fields) == []


def test_a_named_key_may_be_missing_from_a_line():
    result = read([BASE, BASE | {"came": "/"}], fields={"referrer": "came"}, visitor_field="sid")
    assert (result.reasons, result.names_seen) == ({"request": 2}, {"came": True, "sid": False})


def test_an_applications_message_is_no_answered_request():
    started = BASE | {"level": "info", "method": "GET"}
    assert read([started, started | {"status": 404}]).reasons == {"malformed": 1, "request": 1}
    assert read([started], fields={"status": "none"}).reasons == {"request": 1}


def test_spaces_around_a_method_do_not_count(write):
    assert pages(write([json.dumps(BASE | {"method": " GET "})])) == [["/a"]]


def test_a_request_may_be_a_line_or_a_path(write):
    targets = ["GET /a HTTP/1.1", "/b c", "\x16\x03", "-", "/d"]
    rows = [{"ip": "192.0.2.7", "ts": T0 + 9 * n, "request": to} for n, to in enumerate(targets)]
    assert pages(write([*map(json.dumps, rows)])) == [["/a", "/b c", "/d"]]


def test_apaches_escapes_in_json(write):
    path = write([json.dumps(BASE).replace("/a", r"/caf\xc3\xa9\x22\\x41")])
    given = '{"ip": "%a", "ts": %{sec}t, "uri": "%U"}'
    assert pages(path) == pages(path, log_format=given) == [['/café"\\x41']]


def test_other_records_of_a_service_are_no_requests():
    door, vercel = sample("azure-front-door"), sample("vercel")
    others = [
        door | {"category": "FrontDoorWebApplicationFirewallLog"},
        door | {"properties": door["properties"] | {"isReceivedFromClient": False}},
        {"time": door["time"], "category": "ApplicationGatewayPerformanceLog"},
        vercel | {"type": "stdout", "message": "hello"},
        {"deploymentId": "dpl_1", "source": "build", "timestamp": T0},
        {"logName": "stdout", "textPayload": "hello"},
        {"level": "info", "ts": T0, "logger": "tls", "msg": "renewed"},
        "2025-03-05T09:00:00.1+00:00 app[web.1]: Completed 200 OK",
        "83 <40>1 2025-03-05T09:00:00+00:00 host app web.3 - State changed",
    ]
    assert read(others).reasons == {"not_a_request": len(others)}


def test_the_journal_may_hold_bytes_or_json(write):
    messages = [list(line("/a").encode()), None, json.dumps(BASE | {"ts": T0 + 9, "uri": "/b"})]
    path = write([json.dumps({"MESSAGE": text, "__REALTIME_TIMESTAMP": "1"}) for text in messages])
    assert (pages(path), counts(path).dropped) == ([["/a"], ["/b"]], {"malformed": 1})


def test_a_rare_key_is_found_beside_a_nested_namesake(write):
    rows = [BASE | {"ts": T0 + 9 * n, "other": {"args": "x"}} for n in range(200)]
    rows[101]["args"] = "page=2"
    assert pages(write([*map(json.dumps, rows)]), keep_bots=True) == [["/a", "/a?page=2", "/a"]]


def test_a_line_reads_the_same_alone_and_among_others():
    rng = random.Random(0)
    rows = [text for preset in presets().json.values() for text in preset.samples]
    rows += [text[:-1] for text in rows]
    extras = [{"status": 404}, {"rc": 404}, {"rc": 4}, {"method": "POST"}, {"code": 500}, {}]
    rows += [BASE | rng.choice(extras) | rng.choice(extras) for _ in range(40)]
    rng.shuffle(rows)

    def outcomes(lines):
        found = [None] * len(lines)
        for scan in read(lines).scans:
            table = scan.tables["requests"]
            for at, *values in zip(table["line"], table["method"], table["status"], strict=True):
                found[at] = (scan.layout.name, *values)
        return found

    alone = []
    for number, row in enumerate(rows):  # other settings each time, so that nothing is remembered
        result = read([row], ignore_clients=(f"10.0.0.{number}",))
        tables = [(scan.layout.name, scan.tables["requests"]) for scan in result.scans]
        alone += [(name, *it["method"], *it["status"]) for name, it in tables] or [None]
    assert outcomes(rows) == alone


@pytest.mark.parametrize("key", ['"status"', "sta\\tus", "status\n", "", "."])
def test_a_key_of_odd_letters_stops_nothing(key):
    assert read([BASE | {key: 404}, BASE]).reasons["request"] >= 1


def test_shapes_equal_a_plain_walk():
    rng = random.Random(1)
    values = ['a": "b', "\\", "", "{", "}", 404, 0, None, "GET", [], [404, [1]], ["GET", {"a": 1}]]

    def record(depth):
        keys = rng.sample(["a", 'b":'], rng.randrange(1, 3))
        deeper = depth < 6 and rng.random() < 0.5
        return {
            key: record(depth + 1) if deeper and key == "a" else rng.choice(values) for key in keys
        }

    rows = [record(0) for _ in range(1500)]
    texts = [json.dumps(row, separators=rng.choice([",:", (" , ", " : ")])) for row in rows]
    lines = Lines.of(padded("\n".join(texts).encode()))
    found = shapes_of(lines, lines.unread(), 0x9E3779B97F4A7C15).tolist()
    expected = [json_shape(row, kind_of_text) for row in rows]
    assert len(set(found)) == len(set(expected)) == len(set(zip(found, expected, strict=True)))


def test_a_mark_knows_its_first_line():
    rows = ["junk", BASE, BASE | {"uri": "/a.png"}, BASE | {"uri": "/b.png"}]
    assert read(rows).scans[0].tables["marks"]["line"].tolist() == [2]


def test_a_named_key_that_no_line_has_is_refused(write):
    path = write(['{"ip":"192.0.2.7","time":1741165200,"path":"/a"}'])
    with pytest.raises(InputError, match="`browsr`"):
        pages(path, fields={"agent": "browsr"})
