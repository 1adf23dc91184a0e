"""Nothing private reaches the store or a result."""

import gzip
import random
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from smds_cli.config.settings import Bots
from smds_cli.crawler_list import list_path
from smds_cli.pages.masking import masked_agent
from smds_cli.read.excerpts import excerpt
from smds_cli.read.reader import BadLine
from smds_cli.store.database import Store
from smds_cli.visits.crawlers import NAMED, AgentJudge
from tests.logs import counts, full_records, line, pages
from tests.stores import all_bytes, stored

CLIENT = "203.0.113.77"
LOW = "24.61.17.203"  # it starts as a version might
SECRETS = [
    CLIENT,
    LOW,
    "-77.",
    "203-0-113-77",
    "2001:db8:7",
    "annlee",
    "ann@",
    "ann%40",
    "hush",
    "9f86d081884c",
]
URLS = [
    "https://example.org/?mail=hush",
    "https://example.org/a#hush",
    "https://annlee:hush@example.org/",
    f"http://{CLIENT}:8080/a",
    "http://[2001:db8:7::1]/a",
    "http://ec2-203-0-113-77.compute.example.org/",
    f"http://{CLIENT}.nip.example.org/",
    f"https://example.org/whois/{CLIENT}",
    f"https://example.org/ip-{CLIENT}.html?id={CLIENT}",
    "https://example.org/u/ann%40example.com/9f86d081884c7d659a2feaa0c55ad015",
    f"https://example.org/ip/{LOW}/",
    f"https://example.org/wiki/User:{LOW}",
    "http://203-0-113-77.example/",
    "https://example.org/go%3Fkey=hush",
    "https://example.org/go%253fkey%253dhush",
    "https://example.org/x&key=hush",
    "https://example.org%2F%3Fkey=hush",
    "https://example.org?key=hush",
    "https://search.yahoo.com/search?p=hush",
    "https://mail.google.com/mail/u/0/hush",
    "file:///home/annlee/links.html",
    "annlee typed this",
]
AGENTS = [
    f"WordPress/6.4; https://example.org; verifying pingback from {CLIENT}",
    f"Demo/1.0 (+http://{CLIENT}/about)",
    f"Demo/{CLIENT}",
    "Demo/1.0 (ip:2001:db8:7::1)",
    "Demo/1.0 [2001:db8:7:0:0:0:0:1]:443",
    "Demo/1.0 (dsl-203-0-113-77.isp.example)",
    "Demo/1.0 (+https://example.org/bot?key=hush&x=1)",
    "Demo/1.0 (ann@example.com)",
    "Demo/1.0 (ann%40example.com)",
    "Demo/1.0 (+https://example.org/bot?hush)",
    f"Demo/1.0 [ip:{LOW}] proxy/{LOW} {CLIENT}.54321",
    "Demo/1.0 (+https://annlee:hush@example.org/)",
    "Demo/1.0 (ftp://annlee:hush/1@files/)",
    "Demo/1.0 (user=annlee; api_key=hush) Bearer hush",
    "Demo/1.0 (username annlee) by /u/annlee, @annlee, User:annlee",
    "Demo/1.0 (annlee@laptop; /home/annlee/demo)",
    "Demo/1.0 (annlee [at] example [dot] com, annlee at example dot com)",
    "Demo/1.0 (9f86d081884c7d659a2feaa0c55ad015)",
]
TARGETS = [
    "/u/ann@example.com?key=hush",
    "/a?gclid=hush&utm_term=hush&utm_content=hush",
    f"/a?utm_source={CLIENT}&utm_campaign=for+ann%40example.com",
    "/a?utm_medium=9f86d081884c7d659a2feaa0c55ad015&utm_source=x%26key%3Dhush",
    "/a?utm_campaign=" + "x+" * 25 + "ann%40example.com",
    f"/a?utm_source=ip:{LOW}&utm_medium=x;sid=hush&utm_campaign=x%2526gclid%253Dhush",
    "/a?utm_source=x%26amp%3Bgclid%3Dhush&utm_medium=/x%3Fkey=hush",
    f"/whois/{LOW}",
    "/gone.png?key=hush",
    "/cb%3Fkey=hush",
    "/gone.png%3Fkey=hush&x=.png",
    f"/client_{CLIENT}/ip-203-0-113-77",
]


def test_nothing_private_reaches_the_store_or_the_results(smds, write, tmp_path, state):
    lines = [
        *(
            line(page, 9, CLIENT, referrer=url)
            for url in URLS
            for page in ("/a", "/a.png", "/a.js")
        ),
        *(line(page, 9, CLIENT, agent=agent) for agent in AGENTS for page in ("/a", "/a.png")),
        *(line(target, 9999 * n, CLIENT) for n, target in enumerate(TARGETS)),
        line("/b", 9, "2001:db8:7::1").replace("- -", "- annlee"),
        f"{CLIENT} hush",
    ]
    printed = [
        smds(*command.split(), write(lines), "--state", state)
        for command in ("report", "sessions --json", "sessions --format csv")
    ]
    assert [outcome.code for outcome in printed] == [0, 0, 0]
    results = [outcome.out.encode() for outcome in printed]
    results += [path.read_bytes() for path in tmp_path.glob("smds-out/*")]
    everything = all_bytes(state) + b"".join(results)
    assert b"example.org\t/u/{email}/{token}" in everything
    assert [secret for secret in SECRETS if secret.encode() in everything] == []


def test_an_outside_referrers_path_reaches_no_result(smds, write, tmp_path):
    """Not even where a look-alike host passes for the site's own."""
    lines = [
        line("/", referrer="https://partner.example/private-board"),
        line("/a", 20, referrer="https://mirror.example/"),
        line("/gone", 30, status=404, referrer="https://mirror.example/private-board"),
        line("/b", 40, referrer="https://mirror.example/private-board"),
        line("/c", 50, referrer="https://partner.example/private-board").replace("Mar", "Mrz"),
    ]
    commands = ["report --json", "sessions --json", "sessions --format csv", "paths --page /a"]
    shown = [smds(*text.split(), write(lines)).out for text in [*commands, "sessions --explain"]]
    shown += [path.read_text() for path in tmp_path.glob("smds-out/*")]
    assert "own hosts: mirror.example" in shown[4] and "partner.example" in shown[1]
    assert "private-" not in "".join(shown)


@pytest.mark.parametrize(
    "agent",
    [
        "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/131.0.0.0 Edg/131.0.2903.86",
        "Mozilla/5.0 (Windows; U; rv:1.9.0.1) Gecko/2008070208 Firefox/3.0.1.2 built 10:30:00",
    ],
)
def test_versions_are_no_addresses(agent):
    assert masked_agent(agent) == agent


@pytest.mark.parametrize(
    "name", ["/Brand::Exact::2024", "/Face::Add", "/2024-01-02-03-04.html", "/faq/what%3F"]
)
def test_ordinary_names_stay(write, name):
    lines = [line(f"{name}?utm_campaign={name[1:9]}"), line("/b", 9, referrer=name)]
    [found] = full_records(write(lines))
    assert (found["referring_pages"], found["campaign"]) == ([None, name], name[1:9])


def test_agents_that_differ_only_in_a_masked_part_are_two_visitors(write, state):
    counts(write([line(agent=f"Demo (192.0.2.{n})") for n in (1, 2)]), state=state)
    rows = stored(state, "requests", "visitor", "agent")
    assert (len(set(rows)), {agent for _, agent in rows}) == (2, {"Demo ({address})"})


def test_masked_crawlers_are_still_known():
    judge, entries = AgentJudge(Bots()), msgspec.json.decode(list_path().read_bytes())
    agents = [agent for entry in entries for agent in entry["instances"]]
    agents += ["Demo (User:TidyBot)", "bot-9f86d081884c7d659a2feaa0c55ad015"]
    known = [agent for agent in agents if judge(agent) == NAMED]
    assert [agent for agent in known if judge(masked_agent(agent)) != NAMED] == []


def shape(text, stop=0):
    return excerpt(BadLine(0, text.encode(), stop, False)).replace("<parsing stopped here>", "^")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (
            '203.0.113.7 - ann [03/Mrz/2025:10:00:00 +0000] "GET /a?b=1 HTTP/1.1" 200 5 "-"',
            'N.N.N.N - x [03/Mrz/2025:10:00:00 +0000] "GET /x?x=N HTTP/1.1" 200 N "-"',
        ),
        ("cpe-203-0-113-5.isp.example ann.lee 2025/03/03 GET", "x-N-N-N-N.x.x x.x 2025/03/03 GET"),
        ("Mar  3 10:00:00 web|Žofie|404\t\x1b", r"Mar  3 10:00:00 x|x|404\t%1B"),
        ("2001:db8::10:20:30 10:20:30::1 /born/1990-01-02", "N:x::N:N:N N:N:N::N /x/N-N-N"),
        (
            '{"ts":"2025-03-03T10:00:00.5Z","user":"ann","id":4711,"status":200,"10.0.0.1":1}',
            '{"ts":"2025-03-03T10:00:00.5Z","user":"x","id":N,"status":200,"N.N.N.N":N}',
        ),
    ],
)
def test_a_bad_line_shows_its_shape(text, shown):
    assert shape(text) == "^" + shown


def test_nothing_private_shows_in_any_layout_wherever_parsing_stops():
    rng = random.Random(1)
    private = [CLIENT, LOW, "2001:db8:10:20:30:40:7:1", "annlee", "Ωmega", "4711", "a@b.example"]
    for _ in range(2000):
        text = "".join(rng.choice(private) + rng.choice(" \t|,;:/=\"'[]_-") for _ in range(6))
        shown = shape(text, rng.randrange(len(text)))
        assert shown.count("^") == 1 and not re.search(r"[^\WxN_]", shown.replace(r"\t", "")), text


@pytest.mark.parametrize("last", ["/cb%3Fkey=hush?id=7", "checkout?key=hush&id=7"])
def test_pages_of_format_1_get_the_names_of_new_rows(write, state, last):
    """The fixture's first pages are swapped for names that 0.1.0 left unmasked."""
    token = "qzkvhwjxpfgtmdbrlcnw"
    old = [f"/reset-{token}", f"/ip-203-0-113-77?page=2&id={token}", last]
    swaps = dict(zip(["/", "/shop?id=7", "/café"], old, strict=True))
    fixture = Path(__file__).parents[1] / "state/format-1.sqlite.gz"
    path = write(gzip.decompress(fixture.read_bytes()), "state/store.sqlite")
    with closing(sqlite3.connect(path)) as sql, sql:
        store = Store(sql, state)
        for row, data in sql.execute("select rowid, data from words").fetchall():
            names = [swaps.get(name, name) for name in store.unpack(data, list[str])]
            sql.execute("update words set data = ? where rowid = ?", [store.pack(names), row])
    rows = [f"ann,2025-03-05 09:0{minute}:00,{name}" for minute, name in enumerate(old)]
    assert pages([], state=state) == pages(write(["user,time,page", *rows], "events.csv"))
    assert not re.search(f"{token}|hush|113-77".encode(), all_bytes(state))
