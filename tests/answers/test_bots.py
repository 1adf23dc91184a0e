import random
from collections import Counter

import pytest

import smds_cli
from benchmarks import shop
from benchmarks.shop import DAY, MONDAY
from smds_cli.config.clock import iso
from smds_cli.visits.robots import name_and_kind
from tests.logs import T0, line, pages

AGENTS = {
    "GPTBot": "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.2)",
    "ChatGPT-User": "Mozilla/5.0 (compatible; ChatGPT-User/1.0; +https://openai.com/bot)",
    "ClaudeBot": "Mozilla/5.0 (compatible; ClaudeBot/1.0)",
    "bingbot": "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)",
    "robots_txt": shop.AGENTS["desktop"],
    "no_agent": "-",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    chance, made, visits = random.Random(0), [], shop.visits(0, 60, 5)
    for number, name in enumerate(AGENTS):
        for start in range(MONDAY + 99 * number, MONDAY + 5 * DAY - 999, DAY // (2 + number)):
            made += [(name, number, start + 1, "/robots.txt")]
            made += [(name, number, start + 5, chance.choice(shop.PAGES[:4]))]
            made += [
                (name, number, start + 6, asset)
                for asset in chance.choices(["/a.png", "/b.js"], k=3)
            ]
    text = [
        line(page, at - T0, f"203.0.113.{client}", agent=AGENTS[name]) + "\n"
        for name, client, at, page in made
    ]
    (log := tmp_path_factory.mktemp("bots") / "access.log").write_text(
        "".join(shop.lines(visits) + text)
    )
    return log, made, visits


@pytest.mark.parametrize("first_day", [0, 3])
def test_bot_counts_equal_a_recount(site, first_day):
    log, made, _ = site
    result = smds_cli.bots(log, since=iso(MONDAY + first_day * DAY))
    assert {bot.name for bot in result.bots} == AGENTS.keys()
    for bot in result.bots:
        own = [row[2:] for row in made if row[0] == bot.name and row[2] >= MONDAY + first_day * DAY]
        asked = Counter(page for _, page in own if not page.endswith((".png", ".js")))
        assert (bot.requests, bot.bytes, bot.assets) == (
            len(own),
            5 * len(own),
            len(own) - asked.total(),
        )
        assert (bot.pages, bot.first, bot.last) == (asked, iso(own[0][0]), iso(own[-1][0]))
        assert sum(bot.timeline) == len(own)
        assert first_day or bot.timeline == [
            sum((at - MONDAY) // DAY == day for at, _ in own) for day in range(5)
        ]
    assert (
        first_day
        or sum(bot.requests - bot.assets for bot in result.bots) == result.lines.dropped["bot"]
    )
    assert {kind.kind: kind.bots for kind in result.kinds} == {
        "ai-crawler": 3,
        "search-engine": 1,
        "unnamed": 2,
    }


def test_people_sent_stand_beside_what_was_taken(site):
    log, made, visits = site
    sent = [visit for visit in visits if visit.channel == "ai"]
    taken = Counter(name for name, *_ in made)
    rows = smds_cli.bots(log, goal="/item/*").assistants
    assert [(row.name, row.requests, row.sessions, row.converted) for row in rows] == [
        (
            "OpenAI",
            taken["GPTBot"] + taken["ChatGPT-User"],
            len(sent),
            sum("/item/" in "".join(v.pages) for v in sent),
        ),
        ("Anthropic", taken["ClaudeBot"], 0, 0),
    ]


def test_a_repeated_log_and_a_kept_history_change_no_answer(site, write, state):
    log = site[0]
    text = log.read_text().splitlines(keepends=True)
    part = write("".join(line for line in text if "04/Mar" in line or "05/Mar" in line), "part.log")
    assert smds_cli.bots([log, part]).bots == smds_cli.bots(log).bots
    write("".join(text[: len(text) // 2]))
    smds_cli.bots(path := part.with_name("access.log"), state=state)
    write("".join(text))
    smds_cli.types(path, state=state)
    for answer in (smds_cli.bots, smds_cli.errors, smds_cli.segments, smds_cli.goals):
        assert answer(state=state, goal="/cart") == answer(log, goal="/cart")
    assert smds_cli.segments(state=state, exclude="/") == smds_cli.segments(log, exclude="/")


@pytest.mark.parametrize(
    ("agent", "name", "kind"),
    [
        (
            "Mozilla/5.0 (compatible; YandexBot/3.0; +http://yandex.com/bots)",
            "YandexBot",
            "search-engine",
        ),
        ("Googlebot-Image/1.0", "Googlebot-Image", "search-engine"),
        ("Mozilla/5.0 (compatible; OAI-SearchBot/1.0)", "OAI-SearchBot", "ai-crawler"),
        ("Mozilla/5.0 (compatible; AhrefsBot/7.0; +http://ahrefs.com/robot/)", "AhrefsBot", "seo"),
        ("WordPress/6.7; https://tea.example", "WordPress", "cms"),
        ("python-requests/2.31.0", "python-requests", "http-library"),
        ("TeaCrawler/0.3 python-requests/2.31.0", "TeaCrawler", "other"),
        ("Mozilla/5.0 (compatible; Teapot 2.1; +https://tea.example/about)", "Teapot", "other"),
    ],
)
def test_names_and_kinds(agent, name, kind):
    assert name_and_kind(agent) == (name, kind)


def test_a_crawlers_number_within_a_phones_model_is_no_crawler(write):
    agents = ["C07008/V1 Linux/3.4.67 Android/4.4.2 Mobile", "Mozilla/5.0 (compatible; 008/0.83)"]
    assert pages(
        write([line(f"/{n}", client=f"192.0.2.{n}", agent=agent) for n, agent in enumerate(agents)])
    ) == [["/0"]]


def test_bots_keep_to_the_host_and_name_no_excluded_page(write):
    asked = [
        ("a.example", "/"),
        ("a.example", "/x.png"),
        ("a.example", "/staff/ann"),
        ("b.example", "/"),
        ("b.example", "/x.png"),
    ]
    log = write([f"{host}:443 " + line(page, agent=AGENTS["GPTBot"]) for host, page in asked])
    [bot] = smds_cli.bots(log, host="a.example", exclude="/staff/*").bots
    assert (bot.requests, bot.assets, list(bot.pages.values())) == (3, 1, [1])
