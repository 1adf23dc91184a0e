"""Lines that could pass for something else. Each is read rightly, or not at all."""

import json
import re

import pytest

import smds_cli
from smds_cli.exceptions import InputError
from smds_cli.schema import NOT_LOGGED
from tests.logs import T0, counts, line, pages, records
from tests.stores import stored

STAMP = "[05/Mar/2025:09:00:00 +0000]"
START = f'192.0.2.7 - - {STAMP} "GET /a HTTP/1.1"'


def json_line(time, **more):
    return json.dumps({"ip": "192.0.2.7", "time": time, "uri": "/a"} | more)


def start_of(path, **settings):
    [found] = records(path, **settings)
    return found["start"]


def test_a_lone_quoted_field_is_the_agent_if_it_looks_like_one(write, state):
    agents = ["curl/8.5.0", "Googlebot/2.1 (+http://www.google.com/bot.html)", "Demo Bot", "node"]
    others = ["-", "https://a.test/", "a.test", "192.0.2.9", "HIT", "0.031", "a=b; c", "text/html"]
    counts(write([f'{START} 200 5 "{text}"' for text in agents + others]), state=state)
    found = [agent[:8] for (agent,) in stored(state, "requests", "agent")]
    assert found == [agent[:8] for agent in agents] + [NOT_LOGGED] * len(others)


@pytest.mark.parametrize(
    ("numbers", "status"),
    [
        *(("203 200 512", None), ("200 404 -", None), ("450 200 512", 200), ("700 404 5", 404)),
        *(("200 200 512", 200), ("200 404", 200), ("200 404 0.031", 200), ("200 512 404", 200)),
    ],
)
def test_a_duration_is_never_the_status(write, state, numbers, status):
    counts(write([line(), f'{START} {numbers} "-" "Demo/1.0"']), state=state)
    assert stored(state, "requests", "status")[1:] == [(status,)] * bool(status)


@pytest.mark.parametrize("page", ["/a", "/a b", "/top 100 songs", "/a, b 404"])
@pytest.mark.parametrize(
    ("log_format", "text"),
    [
        ("%h %t %U", "{}"),
        ("%h %t %m %U %H %>s %b", "GET {} HTTP/1.1 200 5"),
        ('%h %t %U%q %>s %D "%{User-Agent}i"', '{}?x=1 200 31 "Demo/1.0 (Test)"'),
        ('$remote_addr [$time_local] "$request_method $uri $protocol" $status', '"GET {} H" 200'),
        ("$remote_addr [$time_local] $uri $upstream_status $status", "{} 502, 200 200"),
    ],
)
def test_a_decoded_path_keeps_its_spaces(write, log_format, text, page):
    path = write([f"192.0.2.7 {STAMP} {text.format(page)}"])
    assert pages(path, log_format=log_format) == [[page]]


@pytest.mark.parametrize(
    "clock", ["10:00:00 CET", "11:00:00 CEST", "05:00:00 EDT", "01:00:00 PST", "18:30:00 ACST"]
)
def test_a_zones_name_is_honoured(write, clock):
    texts = [line().replace("09:00:00 +0000", clock), json_line(f"2025-03-05 {clock}")]
    found = [start_of(write([text])) for text in texts]
    found += [start_of(write([json_line(f"5.3.2025 {clock}")]), time_format="%d.%m.%Y %T")]
    assert found == ["2025-03-05T09:00:00Z"] * 3


@pytest.mark.parametrize("zone", ["IST", "CST", "XYZT"])
def test_an_unclear_zone_is_local_time_only_on_request(write, zone):
    for text in (line().replace("+0000", zone), json_line(f"2025-03-05 14:30:00 {zone}")):
        with pytest.raises(smds_cli.SmdsError, match=f"`{zone}` is ambiguous.*%Z"):
            records(path := write([text]))
    found = start_of(path, time_format="%F %T %Z", timezone="Asia/Kolkata")
    assert found == "2025-03-05T09:00:00Z"


@pytest.mark.parametrize("time_format", ["%m/%d/%Y %H:%M:%S", "%m/%d/%Y %I:%M"])
def test_pm_is_never_left_unread(write, time_format):
    path = write([json_line("03/05/2025 09:00:00 PM")])
    with pytest.raises(smds_cli.SmdsError, match="%p"):
        records(path, time_format=time_format)
    assert start_of(path, time_format="%m/%d/%Y %r") == "2025-03-05T21:00:00Z"


def test_pm_is_never_taken_for_the_next_field(write):
    with pytest.raises(smds_cli.SmdsError):
        records(write(["/a|2025-03-05 09:00:00 PM 192.0.2.7"]), log_format="%U|%{%F %T}t %h")


def test_a_date_and_a_time_under_two_keys(write):
    path = write([json_line("09:00", date="05.03.2025")])
    assert start_of(path, time_format="%d.%m.%Y %H:%M") == "2025-03-05T09:00:00Z"
    assert start_of(write([json_line(T0, date="x")])) == "2025-03-05T09:00:00Z"


@pytest.mark.parametrize(
    ("first", "statuses"), [("200 9000 31", [200, 404, 200]), ("31 200 9000", [200, 200, 404])]
)
def test_a_logs_first_clear_line_shows_where_the_status_stands(write, state, first, statuses):
    lines = [f"{START} {numbers}" for numbers in (first, "404 200 512", "200 404 512")]
    for count in (1, 2, 3):
        counts(write(lines[:count]), state=state)
    assert stored(state, "requests", "status") == [(status,) for status in statuses]


@pytest.mark.parametrize("hops", ["[2001:db8::{}]:5011", "unknown, 192.0.2.{}"])
def test_forwarded_lists_that_start_oddly(write, hops):
    lines = [line(client="10.0.0.1", tail=f' "{hops.format(n)}"') for n in (1, 2)]
    assert pages(write(lines)) == [["/a"]] * 2


@pytest.mark.parametrize("key", ["log", "message"])
def test_a_line_within_a_shippers_record(write, key):
    records = [
        json.dumps({"date": 1.0, key: text, "kubernetes": {"pod_ip": "10.0.0.9"}})
        for text in (line(), "ready", line("/b", 9))
    ]
    assert (pages(write(records)), counts(write(records)).dropped) == (
        [["/a", "/b"]],
        {"malformed": 1},
    )


def test_a_log_with_no_clients_gets_a_note(smds, write):
    assert "name no client" in smds("sessions", write([line(client="0.0.0.0")])).err


def test_messages_on_keys_and_times_quote_nothing_private(smds, write):
    for text in (
        '{"time":1741165200,"users":{"198.51.100.7":1,"ann@example.com":2}}',
        '{"ip":"192.0.2.7","path":"/a","t":"ann 198.51.100.7"}',
    ):
        outcome = smds("sessions", write([text]))
        assert (outcome.code, re.findall("ann[ ,@]|198\\.51", outcome.err)) == (1, [])


def test_a_compact_time_is_not_taken_for_1976(write):
    with pytest.raises(InputError, match="time_format"):
        pages(write(['{"ip":"192.0.2.7","path":"/a","timestamp":"202503131400"}']))
