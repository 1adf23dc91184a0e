"""The right visitor, and only people."""

import re

import pytest
from crawleruseragents import CRAWLER_USER_AGENTS_DATA

from smds_cli.config.settings import Bots
from smds_cli.visits import crawlers, slices
from tests.logs import counts, line, pages, records, visit

PERSON = visit(["/", "/shop"], client="198.51.100.9")


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("[2001:db8::7]:443", "2001:DB8:0:0::7", True),
        ("2001:db8::7", "2001:db8::8", False),
        ("Host.Example.com", "host.example.com", True),
        ("192.0.2.7.example.com", "192.0.2.7", False),
        ("k3Zq9A", "k3Zq9A", True),
        ("k3Zq9A", "K3zQ9a", False),
        ("192.0.2.x", "192.0.2.x", True),
        ("unix:", "unix:", True),
    ],
)
def test_clients(write, one, other, same):
    assert (len(pages(write([line("/a", 0, one), line("/b", 9, other)]))) == 1) == same


@pytest.mark.parametrize(
    ("peer", "forwarded", "trusted", "client"),
    [
        ("10.0.0.2", "192.0.2.7", None, "192.0.2.7"),
        ("unix:", "192.0.2.7", None, "192.0.2.7"),
        ("10.0.0.2", "192.0.2.7, 203.0.113.9", None, "203.0.113.9"),
        ("10.0.0.2", "192.0.2.7, 203.0.113.9", ["private", "203.0.113.0/24"], "192.0.2.7"),
        ("10.0.0.2", "unknown", None, "10.0.0.2"),
        ("10.0.0.2", "-", None, "10.0.0.2"),
        ("10.0.0.2", "172.18.0.3:80", None, "10.0.0.2"),
        ("10.0.0.2", "192.0.2.7:50110, 10.0.0.9:50111", None, "192.0.2.7"),
        ("10.0.0.2", "10.0.0.5:80, 10.0.0.6:80", None, "10.0.0.2"),
        ("198.51.100.2", "192.0.2.7", None, "198.51.100.2"),
        ("172.64.0.1", "192.0.2.7", ["cloudflare"], "192.0.2.7"),
    ],
)
def test_forwarded_addresses(write, peer, forwarded, trusted, client):
    path = write([line("/a", 0, peer, tail=f' "{forwarded}"'), line("/b", 9, client)])
    assert pages(path, trusted_proxies=trusted) == [["/a", "/b"]]


@pytest.mark.parametrize(
    ("columns", "forwarded", "client"),
    [
        ("x", "192.0.2.7:50110,+172.16.0.1:50111", "192.0.2.7"),
        ("x", "203.0.113.9,+[2001:db8::7]:50110", "2001:db8::7"),
        ("x", "10.1.1.1:50110", "10.1.1.1"),
        ("x-edge-location", "203.0.113.9,%20192.0.2.7", "192.0.2.7"),
    ],
)
def test_forwarded_lists_in_w3c_logs(write, columns, forwarded, client):
    lines = [f"#Fields: date time {columns} c-ip cs-uri-stem X-Forwarded-For"]
    lines += [f"2025-03-05 09:00:00 - 10.0.0.2 /a {forwarded}"]
    lines += [f"2025-03-05 09:00:09 - {client} /b -"]
    assert pages(write(lines)) == [["/a", "/b"]]


@pytest.mark.parametrize(
    ("peer", "word"), [("198.51.100.2", "trusted_proxies"), ("162.158.0.{}", "Cloudflare")]
)
def test_a_proxy_that_hides_visitors_is_named(smds, write, site_log, peer, word):
    lines = [line(f"/{n}", 60 * n, peer.format(n), agent=f"Demo/{n % 9}") for n in range(60)]
    assert word in smds("sessions", write(lines)).err
    assert smds("sessions", write(site_log)).err == ""


def test_another_field_can_name_the_visitor(write):
    lines = [
        line("/a", tail=" s1"),
        line("/b", 9, "192.0.2.8", tail=" s1"),
        line("/c", 19, tail=" -"),
    ]
    log_format = '%h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i" %{sid}C'
    for field in ("cookie_sid", "%{sid}C"):
        assert pages(write(lines), log_format=log_format, visitor_field=field) == [
            ["/a", "/b"],
            ["/c"],
        ]
    named = write([text.replace("- -", "- ann") for text in lines[:2]])
    assert (pages(named), pages(named, visitor_field="remote_user")) == (
        [["/a"], ["/b"]],
        [["/a", "/b"]],
    )


def test_clients_can_be_ignored(write):
    assert counts(write([line(), *PERSON]), ignore_clients=["192.0.2.0/24"]).dropped == {
        "ignored_client": 1
    }


@pytest.mark.parametrize(
    "prefix",
    [
        "192.0.2.{0}:50111 10.0.0.5",
        "192.0.2.{0} ann{0}.lee",
        "192.0.2.{0} ann{0}.de",
        "dsl-192-0-2-{0}.isp.test 192.0.2.{0}",
    ],
)
def test_a_client_is_never_taken_for_a_host(write, prefix):
    assert pages(write([line(client=prefix.format(n)) for n in (7, 8)])) == [["/a"], ["/a"]]


def test_virtual_hosts_never_merge(write):
    lines = [
        f"{host} {line('/', 9 * n)}"
        for n, host in enumerate(["a.test:80", "A.test:443", "b.test:80"])
    ]
    after = [line("/", 9 * n, f"192.0.2.7 {host}") for n, host in enumerate(["a.test", "b.test"])]
    assert pages(write(lines)) == pages(write(after)) == [["/", "b.test/"]]
    mostly_one = [f"a.test {line(f'/{n % 2}', n - 99)}" for n in range(40)] + lines[2:]
    assert pages(write(mostly_one))[0][-2:] == ["/1", "b.test/"]
    assert pages(write(lines[:2])) == pages(write(lines), host="b.test") == [["/"]]


def test_a_host_in_the_url_counts(write):
    path = write(visit(["http://a.test/", "http://b.test:80/x"]))
    assert (pages(path), pages(path, host="b.test")) == ([["/", "b.test/x"]], [["/x"]])


def test_a_search_for_proxies_renames_no_page(write):
    probes = [line(f"http://{name}.test/", -99, f"203.0.113.{len(name)}") for name in ("a", "bb")]
    assert pages(write([*probes, *PERSON]))[-1] == ["/", "/shop"]


def test_a_second_host_never_renames_the_pages_of_the_first(write):
    def visits(host, count, at):
        return [f"{host} {line('/', at + n, f'192.0.{at % 251}.{n}')}" for n in range(count)]

    early = [*visits("stray.test", 2, 0), *visits("z.test", 25, 9)]
    for later in (0, 5, 200):
        found = pages(write([*early, *visits("b.test", later, 9000)]))
        assert found == [["stray.test/"]] * 2 + [["/"]] * 25 + [["b.test/"]] * later


MACHINES = {
    "named": visit(["/a", "/b"], agent="Mozilla/5.0 (compatible; Googlebot/2.1)"),
    "no_agent": visit(["/a", "/b"], agent="-"),
    "robots_txt": [line("/robots.txt", -9 * 3600 - 60), *visit(["/a", "/b"], -9 * 3600 + 60)],
    "feed_links": visit(["/a", "/feed/", "/b"], gap=3),
    "form_spam": [*visit(["/a", "/b"], gap=4), line("/any-form", 6, method="POST", status=302)],
    "login_flood": [line("/"), *(line("/login", 5 * n, method="POST") for n in range(30))],
    "probe": [
        line("/phpmyadmin/", status=404),
        *visit(["/", "/.env", "/.git/config"], client="y"),
        *(line("/", client="x"), line("/404testpage17", 9, "x", 404)),
    ],
    "pace": visit([f"/{n}" for n in range(30)], gap=2),
    "length": visit([f"/{n % 7}" for n in range(5000)], gap=15),
    "poller": [line(page, 300 * n) for n in range(100) for page in ("/", "/shop")],
}


@pytest.mark.parametrize("rule", MACHINES)
def test_each_rule_and_each_way_out(write, rule):
    path = write([*MACHINES[rule], *PERSON])
    assert (counts(path).bots, pages(path)) == ({rule: len(MACHINES[rule])}, [["/", "/shop"]])
    assert rule not in counts(path, skip_rules=[rule]).bots
    assert counts(path, keep_bots=True).bots == {}
    if rule != "no_agent":
        assert counts(path, human_agents=["demo", "googlebot"]).bots == {}


@pytest.mark.parametrize(
    "lines",
    [
        visit(["/", "/a", "/b", "/c", "/d", "/e"], gap=1),
        visit(["/a"] * 15, gap=2),
        visit(["/a", "/b"] * 100, gap=3),
        visit(["/a", "/b"] * 100, gap=30),
        visit([f"/{n}" for n in range(120)], gap=10),
        visit(["/", "/feed/", "/a"]),
        [line("/"), line("/missing", 9, status=404)],
        [line("/old-link", status=404)],
        [line("/docs/install"), line("/docs/admin/", 9, status=404)],
        [
            line("/login"),
            line("/login", 9, method="POST"),
            line("/login", 19, status=302, method="POST"),
            line("/me", 20),
        ],
        [line("/a"), line("/comments", 90, method="POST", status=302)],
        [line("/signup"), line("/signup", 90, method="POST", status=302), line("/welcome", 90)],
        [line("/a"), line("/comments/5/like", 2, method="POST")],
        [line("/"), *(line(f"/p{n}?_rsc=abc", 1) for n in range(40))],
        [line("/"), *(line(f"/media/{n}", 1) for n in range(16))],
        [line("/admin", status=302), line("/admin/dashboard")],
        [line("/manual/en/install.php")],
        [line("/"), *(line("/broadcasting/auth", 9 * n, method="POST") for n in range(30))],
        visit(["/wiki/RSS", "/wiki/Atom", "/feed", "/u/bob"], gap=6),
        [line(f"/search?q={n}", 140 * n + 40 * (n % 2)) for n in range(15)],
        visit(["/a", "/b"], agent="Mozilla/5.0 AppleWebKit/537.36 Chrome/120.0 Mobile Viber/22.1"),
        [line("/robots.txt", -7 * 3600, agent="Other/1"), line("/a")],
        visit(["/a", "/b"], agent="Mozilla/5.0 (Linux; Android 11; CUBOT X30) Chrome/120.0"),
    ],
    ids=range(23),
)
def test_people_are_kept(write, lines):
    assert set(counts(write([*lines, *PERSON])).bots) <= (
        {"robots_txt"} if "Other" in lines[0] else set()
    )


def test_evidence_reaches_only_so_far(write):
    for wait, kept in ((6 * 3600, []), (6 * 3600 + 1, [["/a"]])):
        assert pages(write([line("/robots.txt"), line("/a", wait)])) == kept


def test_verdicts_do_not_depend_on_slices(write, monkeypatch):
    from smds_cli.ingest import appending

    lines = [
        re.sub(r"\[05/Mar", f"[{day:02}/Mar", text).replace("192.0.2.7", f"192.0.2.{number}")
        for day in range(5, 15)
        for number, some in enumerate([*MACHINES.values(), PERSON])
        for text in some[:1200]
    ]
    expected = counts(write(lines)), records(write(lines))
    monkeypatch.setattr(appending, "CHUNK_BYTES", 9000)
    monkeypatch.setattr(slices, "ROWS_PER_MB", 3)
    assert (counts(write(lines), memory_mb=64), records(write(lines), memory_mb=64)) == expected


def test_added_agents(write):
    assert counts(write([line(agent="Kiosk/2"), *PERSON]), bot_agents=["kiosk"]).bots == {
        "named": 1
    }


@pytest.mark.parametrize("ending", [' "-" "-"', ""])
def test_a_log_with_no_agents_keeps_its_people(smds, write, ending):
    outcome = smds(
        "sessions", write([text.partition(' "-"')[0] + ending for text in PERSON]), "--json"
    )
    assert (outcome.json()["pages"], "no user agents" in outcome.err) == (["/", "/shop"], True)


def test_the_quick_crawler_check_misses_nothing_on_the_list():
    judge = crawlers.AgentJudge(Bots())
    agents = [
        agent
        for entry in CRAWLER_USER_AGENTS_DATA
        for agent in entry["instances"]
        if re.search(entry["pattern"], agent)
        and not re.search("IAB|Viber/|Electron/|MetaSr", agent)
    ]
    assert len(agents) > 1000
    assert [agent for agent in agents if judge(agent) != crawlers.NAMED] == []


def test_a_few_absolute_urls_rename_no_page(write):
    lines = [
        line(f"http://{host}/a", 9, f"192.0.2.{n}") for n, host in enumerate(["x.test", "y.test"])
    ]
    assert pages(write([*visit(["/a", "/b", "/c"]), *lines])) == [
        ["/a"],
        ["/a"],
        ["/a", "/b", "/c"],
    ]
