"""Every format, and the forms that its lines take."""

import json
from dataclasses import replace

import pytest

import smds_cli
from benchmarks.log_lines import FORMATS
from smds_cli.exceptions import ConfigError
from smds_cli.read.formats.presets import presets
from tests.logs import counts, line, pages, records

AT = "2025-03-05T09:00:00Z"
STAMP = "[05/Mar/2025:09:00:00 +0000]"
SAMPLES = [
    (name, sample)
    for name, preset in {**presets().text, **presets().json, "w3c": presets().w3c}.items()
    for sample in preset.samples
]


def joins_the_usual_visitor(write, text, agent="Demo/1.0", client="192.0.2.7", **settings):
    """Client, agent and time are right if a plain line continues the same session."""
    follower = line("/next", 60, client, agent=agent)
    follower = follower if agent else follower.partition(' "-"')[0]
    found = records([write(text + "\n"), write([follower], "next.log")], **settings)
    return [(record["start"], record["pages"][1:]) for record in found] == [(AT, ["/next"])]


@pytest.mark.parametrize(("name", "sample"), SAMPLES)
def test_each_sample_is_detected_and_read(write, name, sample):
    path = write(sample + "\n")
    expected = [{"start": AT, "pages": ["/a?id=1"]}]
    assert records(path) == records(path, log_format=name) == expected
    [source] = smds_cli.explain(path).sources
    assert source.formats in ([name], ["cloudfront"]) or '"-"' in sample[-3:]
    assert joins_the_usual_visitor(write, sample, "Demo/1.0 (Test)" if "Test" in sample else "")


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_the_planted_visits(write, site, name):
    logs_agents = name not in ("common", "haproxy")
    logs_referrers = logs_agents and name != "alb"
    requests = replace(site, machines_per_visit=float(logs_agents), scripted=logs_referrers)
    found = pages(write("".join(requests.lines(name))))
    assert sorted(found) == sorted(visit.pages for visit in requests.visits())


@pytest.mark.parametrize(
    "text",
    [
        f'192.0.2.7 - ann [b] lee {STAMP} "GET /a HTTP/1.1" 200 5 "-" "Demo/1.0"',
        f'192.0.2.7 - "" {STAMP} "GET /a HTTP/1.1" 200 5 "-" "Demo/1.0"',
        f'192.0.2.7 - 203.0.113.5 {STAMP} "GET /a HTTP/1.1" 200 5 "-" "Demo/1.0"',
        f'192.0.2.7:50110 - - {STAMP} "GET /a" 200 - "-" "Demo/1.0"',
        f'::ffff:192.0.2.7 - - {STAMP} "GET /a HTTP/1.1" 304 0 "-" "Demo/1.0" 12 "x" y',
        f'192.0.2.7 example.com - {STAMP} "GET /a HTTP/1.1" 200 5 "-" "Demo/1.0"',
        f'web-1  | 192.0.2.7 - - {STAMP} (0 s) "GET /a HTTP/1.1" 200 5 x.com "-" "Demo/1.0"',
        f'10.0.0.1:80 192.0.2.7 - - {STAMP} "x.com" "GET /a HTTP/1.1" 0.01 200 5 "-" "Demo/1.0"',
        f'192.0.2.7, 10.0.0.2 - - {STAMP} "GET /a HTTP/1.1" 200 5 "-" "Demo/1.0"',
        f'"192.0.2.7, 10.0.0.3" 10.0.0.2 - - {STAMP} "GET /a HTTP/1.1" 200 5 "-" "Demo/1.0"',
        f'192.0.2.7 - [192.0.2.7] - - {STAMP} "GET /a HTTP/1.1" 200 5 "-" "Demo/1.0" 88 0.1 [x]',
        '192.0.2.7 - - [2025-03-05T10:00:00+01:00] "GET /a HTTP/1.1" 200 5 "-" "Demo/1.0"',
        f'192.0.2.7 - - {STAMP} GET "/a" HTTP/1.1 200 "-" "Demo/1.0"',
        f'192.0.2.7 - - {STAMP} "GET /a HTTP/1.1" 120 200 5 "-" "Demo/1.0"',
        line(client="10.1.1.1", tail=' 0.1 "0.003" "http://10.0.0.5" "192.0.2.7, 10.0.0.2"'),
        "\x1b[36mweb-1  | \x1b[0m" + line(),
        "\ufeff" + line() + "\r",
        "\0" * 3_000_000 + line(),
        line()[:30] + "\0\0" + line(),
    ],
    ids=lambda text: ascii(text[-130:][:40]),
)
def test_extra_fields_and_odd_prefixes(write, text):
    assert joins_the_usual_visitor(write, text)


@pytest.mark.parametrize(
    ("log_format", "text"),
    [
        (
            r'LogFormat "%{X-Forwarded-For}i %l %u %t \"%r\" %>s %b \"%{User-Agent}i\"" proxied',
            f'192.0.2.7, 10.0.0.2 - - {STAMP} "GET /a HTTP/1.1" 200 5 "Demo/1.0"',
        ),
        (
            r"%{%d/%m/%Y %T}t.%{msec_frac}t %{%z}t|%a|%m|%U%q|%s|%400,501{X}i|%{User-agent}i",
            "05/03/2025 10:00:00.123 +0100|192.0.2.7|GET|/a?x=1|200|-|Demo/1.0",
        ),
        (r'"%h\t%{begin:msec}t\t%r\t%>s"', "192.0.2.7\t1741165200123\tGET /a HTTP/1.1\t200"),
        (
            '%h - - [%{%B - %d, %Y:%H:%M:%S}t] "%r" %>s',
            '192.0.2.7 - - [March - 05, 2025:09:00:00] "GET /a HTTP/1.0" 200 1',
        ),
        (
            "log_format  odd  '$remote_addr - $remote_user [$time_local] $request '\n"
            "                 '\"$status\" $body_bytes_sent';",
            f'192.0.2.7 - - {STAMP} GET /a HTTP/1.1 "200" 5',
        ),
        (
            "$msec ${remote_addr} $request_method $scheme://$host$request_uri $status",
            "1741165200.123 192.0.2.7 GET https://example.com/a?x=1 200",
        ),
        (
            """log_format j escape=json
            '{"w":"$time_iso8601","c":"$remote_addr","r":"$request"}';""",
            '{"w":"2025-03-05T09:00:00+00:00","c":"192.0.2.7","r":"GET /a HTTP/1.1"}',
        ),
        (
            "# the site's log\nlog_format own  # it's \"ours\"\n  '$remote_addr#$msec '  # a; b\n"
            "  # '$status '\n  '$request';  # what\n# end",
            "192.0.2.7#1741165200.123 GET /a HTTP/1.1",
        ),
        ("$remote_addr $time_iso8601 $region $uri", "192.0.2.7 2025-03-05 09:00:00 west /a"),
        ("%{sec}t.%{msec_frac}t %h %r", "1741165200.123 192.0.2.7 GET /a HTTP/1.1"),
        ("%h %{sec}t%{msec_frac}t %U", "192.0.2.7 1741165200123 /a"),
        ("%h %{end:sec}t.%{end:usec_frac}t %U", "192.0.2.7 1741165200.123456 /a"),
        ("%h %{%F %I:%M:%S}t %{%p %Z}t %U", "192.0.2.7 2025-03-05 06:00:00 PM JST /a"),
        ("#Fields: date time c-ip cs-uri-stem", "2025-03-05 09:00:00 192.0.2.7 /a"),
    ],
)
def test_formats_pasted_from_a_server_config(write, log_format, text):
    assert records(write([text]), log_format=log_format) == [{"start": AT, "pages": ["/a"]}]


@pytest.mark.parametrize(
    ("log_format", "cause"),
    [
        ("combind", "combined"),
        ("%h %r", "no time"),
        ("%h%r %t", "no text between"),
        ("%h %{%j}t %r", "%j"),
        ("%h %{%F %I:%M}t %r", "%p"),
    ],
)
def test_a_format_that_cannot_work_is_refused(write, log_format, cause):
    with pytest.raises(ConfigError, match=cause):
        records(write([line()]), log_format=log_format)


def test_nginx_writes_a_dash_for_no_query(write):
    path = write([f"192.0.2.7 {STAMP} {target}" for target in ("/a-", "/b.png-", "/c?id=x-")])
    log_format = "$remote_addr [$time_local] $uri$is_args$args"
    assert pages(path, log_format=log_format) == [["/a", "/c?id=x-"]]


def test_a_decoded_path_is_not_decoded_again(write):
    path = write([f"192.0.2.7 {STAMP} /a b%20c?d|200"])
    assert pages(path, log_format="%h %t %U|%>s") == [["/a b%2520c"]]


@pytest.mark.parametrize("request_line", ["-", "", r"\x16\x03\x01", "PRI * HTTP/2.0", "- - - "])
def test_a_line_with_no_url_is_valid_but_no_view(write, request_line):
    path = write([f'192.0.2.7 - - {STAMP} "{request_line}" 400 0 "-" "-"'] * 30)
    assert counts(path).dropped == {"not_a_request": 30}


@pytest.mark.parametrize("agent", [r"Demo \"x\" 1", r"Demo \x22x\x22 1", "Demo\\\\", 'Demo "x"/1'])
def test_escaped_agents(write, agent):
    assert pages(write([line("/a", agent=agent), line("/b", 9, agent=agent)])) == [["/a", "/b"]]


def test_apache_and_nginx_escapes_name_one_visitor(write):
    assert joins_the_usual_visitor(write, line(agent=r"Demo \"x\""), agent=r"Demo \x22x\x22")


def test_w3c_fields_change_mid_file(write):
    path = write(
        [
            "#Software: Microsoft Internet Information Services 10.0",
            "#Fields: date time c-ip cs-uri-stem",
            "2025-03-05 09:00:00 2001:db8::7 /a",
            "#Fields: c-ip cs-method sc-status cs-uri-stem time date",
            '"2001:DB8:0::7" GET 200 "/b c" 09:00:30.250 2025-03-05',
        ]
    )
    assert (pages(path), counts(path).dropped) == ([["/a", "/b c"]], {"header": 3})


def test_the_format_changes_mid_file(write, site):
    requests = list(replace(site, scripted=False).requests())[:900]
    names = ["combined", "caddy", "alb", "nginx-json", "vhost_combined", "syslog"]
    mixed = [FORMATS[names[n // 150]](request) for n, request in enumerate(requests)]
    assert records(write(mixed)) == records(write([*map(FORMATS["combined"], requests)], "b.log"))


def test_junk_is_counted_and_shown_without_private_parts(smds, write):
    junk = ["starting up", "2025/03/05 09:00:00 [error] 7#7: client: 192.0.2.9, /x?key=hush"]
    junk.append('{"time":"soon","ip":"192.0.2.9","path":"/a","cookie":"hush"}')
    outcome = smds("mine", write([*junk, line(), "", line("/b", 9)]), "--json")
    assert outcome.json()["lines"]["dropped"] == {"blank": 1, "malformed": 3}
    assert "line 1: " in outcome.err and "line 2: " in outcome.err
    assert "192.0.2.9" not in outcome.err and "hush" not in outcome.err


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (line("/" + "x" * (1 << 20)), "oversized"),
        (line("/" + "x" * (5 << 20)), "oversized"),
        (line(status="2" * 5000), "malformed"),
        (line().replace("05/Mar", "31/Feb"), "malformed"),
        (line().replace("Mar", "Foo"), "malformed"),
        (line().replace(":09:", ":25:"), "malformed"),
        (line()[:-4], "malformed"),
    ],
    ids=range(7),
)
def test_impossible_lines_are_set_aside(write, bad, reason):
    path = write([line("/a"), bad, line("/b", 9)])
    assert (pages(path), counts(path).dropped) == ([["/a", "/b"]], {reason: 1})


def test_only_a_newline_ends_a_line(write):
    path = write(
        line(agent="Demo\x0b\x1c\u2028/1").encode()
        + b"\n"
        + line("/caf\udce9", 0, "x").encode(errors="surrogateescape")
    )
    assert pages(path) == [["/a"], ["/caf%E9"]]


def test_a_line_wrapped_in_quotes(write):
    assert pages(write([f'"{line()}"', f'"{line("/b", 9)}"'])) == [["/a", "/b"]]


def test_long_container_lines_are_joined(write):
    text = line("/a?x=" + "y" * 20_000)
    halves = [("stdout", text[:16384], "P"), ("stderr", "oops", "F"), ("stdout", text[16384:], "F")]
    docker = [json.dumps({"log": t + "\n" * (tag == "F"), "stream": s}) for s, t, tag in halves]
    cri = [f"2025-03-05T09:00:00.1Z {s} {tag} {t}" for s, t, tag in halves]
    for lines in (docker, cri):
        path = write(lines)
        assert (pages(path), counts(path).dropped) == ([["/a"]], {"continued": 1, "malformed": 1})


def test_json_inside_wrappers(write, site):
    inner = [FORMATS["caddy"](request) for request in list(site.requests())[:200]]
    docker = [json.dumps({"log": text + "\n", "stream": "stdout"}) for text in inner]
    cri = [f"2025-03-05T09:00:00.1Z stdout F {text}" for text in inner]
    assert records(write(docker)) == records(write(cri)) == records(write(inner)) != []


def test_json_rows_that_are_not_clicks(write):
    [caddy, _], [cloudflare] = presets().json["caddy"].samples, presets().json["cloudflare"].samples
    for sample, other in (
        (caddy, caddy.replace("log.access", "log.error")),
        (cloudflare, cloudflare.replace("false", "true")),
    ):
        lines = counts(write([sample, other]))
        assert (lines.views, lines.dropped) == (1, {"not_a_request": 1})


def test_any_json_with_a_field_mapping(write):
    path = write(b'{"who":{"id":7},"when":"05.03.2025 09:00","where":"/caf\xe9"}\n')
    with pytest.raises(smds_cli.SmdsError, match=r"who\.id, when, where.*fields"):
        records(path)
    fields = {"visitor": "who.id", "time": "when", "page": "where"}
    found = records(path, fields=fields, time_format="%d.%m.%Y %H:%M")
    assert found == [{"start": AT, "pages": ["/caf%E9"]}]
