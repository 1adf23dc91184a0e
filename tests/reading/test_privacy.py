"""Nothing private reaches the store or a result."""

import pytest

from smds_cli.pages.masking import masked_agent
from tests.logs import counts, full_records, line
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
