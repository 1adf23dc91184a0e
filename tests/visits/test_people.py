"""Whose view it is, and whether a person's."""

import random
import re

import pytest

import smds_cli
from benchmarks.synthetic import Site
from smds_cli.ingest import appending
from smds_cli.store import blocks
from smds_cli.visits import site, slices
from tests.logs import counts, full_records, line, pages, visit
from tests.visits.browsing import CHROME, GOOGLE, SITE, USUAL, Browser, log_of, people

OTHER = CHROME.format(99)
PRODUCTS = [f"/item/{n}" for n in range(40)]


def through_a_cdn(lines):
    rng = random.Random(0)
    return [re.sub(r"^\S+", f"162.158.1.{rng.randrange(200)}", text) for text in lines]


def at_the_office(lines):
    colleagues = [Browser(n, at=n, agent=CHROME.format(n)).open("/") for n in range(5)]
    return [re.sub(r"^\S+", "192.0.2.1", text) for text in [*log_of(*colleagues), *lines]]


def through_an_unlisted_cdn(lines):
    return [text.replace("162.158.", "203.0.", 1) for text in through_a_cdn(lines)]


def with_one_browser_for_all(lines):
    return [re.sub(r"^\S+", "192.0.2.1", text) for text in lines]


@pytest.mark.parametrize(
    "hidden", [through_a_cdn, through_an_unlisted_cdn, at_the_office, with_one_browser_for_all]
)
@pytest.mark.parametrize(("apart", "confused"), [(13, 0), (1, 7)])
def test_people_on_one_address_are_told_apart(write, hidden, apart, confused):
    """The first few of a sudden rush look like one person who clicks again."""
    tours = [[f"/in/{n}", f"/on/{n}", f"/out/{n}"] for n in range(30)]
    browsers = [Browser(n, at=100 + apart * n).tour(tour) for n, tour in enumerate(tours)]
    assert pages(write(hidden(log_of(*browsers))))[confused - 30 :] == tours[confused:]


def test_on_an_ordinary_address_a_typed_url_goes_on_with_the_visit(write):
    browser = Browser().open("/a").open("/b", 600, referrer="-").open("/c", 600, referrer=GOOGLE)
    assert ["/a", "/b", "/c"] in pages(write(log_of(*people(), browser)))


def test_a_visit_follows_its_visitor_to_another_network(write):
    moving = Browser(1, at=0).open("/a").open("/b")
    moving.client = "203.0.113.5"
    staying = Browser(2, at=0).open("/c").open("/d").open("/e", 600)
    old_tab = Browser(3, at=200).show("/d").open("/f")
    other_agent = Browser(4, at=50, agent=OTHER).show("/b").open("/g")
    found = pages(write(log_of(*people(), moving.open("/h"), staying, old_tab, other_agent)))
    assert sorted(some for some in found if some != USUAL) == [
        *(["/a", "/b", "/h"], ["/c", "/d", "/e"], ["/f"], ["/g"])
    ]


@pytest.mark.parametrize("host", ["www.paypal.com", "pay.bank.example"])
def test_behind_a_cdn_a_return_from_paying_keeps_its_visit_and_channel(write, host):
    payer = Browser(1, at=0, referrer=GOOGLE).tour(["/a", "/cart"])
    payer.ask("/pay", 30, method="POST", status=303).open(
        "/thanks", 300, referrer=f"https://{host}/"
    )
    reader = Browser(2, at=200).tour(["/b", "/c"])
    found = full_records(write(through_a_cdn(log_of(*people(agent=OTHER), payer, reader))))
    assert [(row["pages"], row["channel"]) for row in found if row["pages"] != USUAL] == [
        (["/b", "/c"], "direct"),
        (["/a", "/cart", "/thanks"], "search"),
    ]


def test_behind_a_cdn_a_redirect_keeps_its_campaign(write):
    browser = Browser().ask("/go?gclid=1", status=302).open("/a", 1)
    found = full_records(write(through_a_cdn(log_of(*people(agent=OTHER), browser))))
    assert [row["channel"] for row in found if row["pages"] == ["/a"]] == ["paid"]


def test_a_named_visitor_is_never_joined_to_another(write):
    ann, bob = Browser(1, at=0).open("/a"), Browser(2, at=30).show("/a").open("/b")
    lines = [t.replace("- -", f"- {b.client}") for b in (*people(), ann, bob) for t in log_of(b)]
    assert ["/a", "/b"] in pages(write(lines))
    assert ["/b"] in pages(write(lines), visitor_field="remote_user")


def scattered(count, **options):
    return [Browser(n, **options).open(PRODUCTS[n], assets=0) for n in range(count)]


def crawl(pages, gap, **fields):
    browser = Browser(agent=OTHER)
    for page in pages:
        browser.ask(page, gap, **fields)
    return [browser]


MACHINES = {
    "fleet: one agent": scattered(30, agent=OTHER),
    "fleet: a made-up search": scattered(30, agent=OTHER, referrer=GOOGLE),
    "fleet: referrer spam": scattered(30, referrer="https://cheap-traffic.example/"),
    "unproven: an agent each": [
        Browser(n, agent=CHROME.format(n)).open("/", assets=0) for n in range(30)
    ],
    "unproven: a slow tour": crawl(PRODUCTS[:4], 60),
    "unproven: spam on every page": crawl(PRODUCTS[:4], 9, referrer="https://spam.example/"),
    "fleet: one page at a time": crawl(PRODUCTS[:7], 2500),
    "fleet: links, and never an asset": [
        Browser(n, agent=OTHER).tour(PRODUCTS[:2], assets=0) for n in range(10)
    ],
    "link_scan: in a browser": [
        Browser().open("/a").open("/b", 0, referrer="-").open("/c", 1, referrer="-")
    ],
    "form_spam: any path": [
        Browser().open("/a", assets=0).ask("/say", 1, method="POST", status=302)
    ],
    "probe: all answered": crawl(["/wp-login.php", "/phpmyadmin/", "/config.php", "/a"], 4),
    "unproven: polite, with referrers": [Browser().tour(PRODUCTS[:12], assets=0)],
    "pace: with assets": [Browser().tour(PRODUCTS, after=0)],
    "robots_txt: with assets": [Browser().ask("/robots.txt").tour(PRODUCTS[:3])],
}


@pytest.mark.parametrize("name", MACHINES)
def test_machines_with_a_browsers_agent(write, name):
    tour = [*USUAL, "/welcome"]
    others = [Browser(100 + n).tour(tour) for n in range(20)]
    rule, path = name.partition(":")[0], write(log_of(*others, *MACHINES[name]))
    assert (list(counts(path).bots), pages(path)) == ([rule], [tour] * 20)
    assert rule not in counts(path, skip_rules=[rule]).bots
    assert not counts(path, keep_bots=True).bots
    assert not counts(path, human_agents=["chrome"]).bots


def tabs(browser):
    browser.open("/list")
    for page in PRODUCTS[:14]:
        browser.ask(page, 2).ask("/a.png", on=page)
    return browser


PEOPLE = {
    "a warm cache": Browser().open("/a", assets=0),
    "back the next day": Browser(agent=OTHER).open("/a").open("/b", 86400, 0, referrer="-"),
    "from a search": Browser(agent=OTHER, referrer=GOOGLE).open("/a", assets=0),
    "a link, and no assets": Browser(agent=OTHER).tour(["/a", "/b"], assets=0),
    "a download": Browser(agent=OTHER).open("/a.pdf", assets=0),
    "no referrers": Browser(agent=OTHER, policy="no-referrer").tour(PRODUCTS[:5], assets=3),
    "a long tour of cached pages": Browser().tour(PRODUCTS[:12], assets=0, status=304),
    "an extension reads robots.txt": (
        Browser().open("/a").ask("/wp-json/x").ask("/robots.txt", 1, referrer="-")
    ),
    "tabs": tabs(Browser()),
    "a script reads the sitemap": Browser().open("/a").ask("/sitemap.xml", 1),
    "a script asks who it is": Browser().open("/a", assets=0).ask("/.auth/me", 1, status=401),
    "a bot wall": Browser().open("/a").ask("/.wall/pass", 2, status=302).open("/a", 0),
    "one dead link": Browser().tour(["/a", "/b"], assets=0).ask("/readme.txt", 30, status=404),
    "a quick form": Browser().open("/a").ask("/cart", 3, method="POST", status=303),
}


@pytest.mark.parametrize("name", PEOPLE)
def test_people_with_little_proof_or_one_odd_request(write, name):
    others = [Browser(100 + n).tour([*USUAL, "/welcome"]) for n in range(12)]
    path = write(log_of(*others, PEOPLE[name]))
    assert counts(path).bots == {}
    assert len(pages(path)) > 12


@pytest.mark.parametrize("hidden", [through_a_cdn, at_the_office])
def test_a_neighbours_crawling_is_not_held_against_people(write, hidden):
    crawler = Browser(at=-500).ask("/robots.txt").ask("/.env", 1, status=404)
    assert pages(write(hidden(log_of(*people(), crawler)))).count(USUAL) == 12


def test_nobody_is_asked_for_proof_that_the_sites_people_do_not_give(write):
    bare = [Browser(100 + n).tour(assets=int(n < 6)) for n in range(30)]
    path = write(log_of(*bare, *MACHINES["unproven: an agent each"]))
    assert counts(path).bots == {}
    assert counts(path, proof=["assets"]).bots == {"unproven": 30}
    assert counts(write(log_of(*people(), *crawl(PRODUCTS[:4], 60))), proof=[]).bots == {}


def test_nor_for_proof_that_the_page_does_not(write):
    bare = [Browser(n).open("/plain", assets=0).open("/") for n in range(4)]
    reader = Browser(9, agent=OTHER).open("/plain", assets=0)
    others = [Browser(200 + n, agent=CHROME.format(n)).open("/", assets=0) for n in range(30)]
    assert ["/plain"] in pages(write(log_of(*people(), *bare, reader, *others)))


def test_with_no_referrers_it_takes_two_signs(write):
    lines = log_of(*people())
    lines += visit(PRODUCTS[:6], client="fast", gap=2) + visit(PRODUCTS[:6], client="slow")
    path = write([text.partition(' 5 "')[0] + " 5" for text in lines])
    assert (counts(path).bots, pages(path).count(PRODUCTS[:6])) == ({"unproven": 6}, 1)


def test_a_rule_that_takes_most_views_is_named(smds, write):
    assert smds("sessions", write(log_of(*people(), *scattered(30, agent=OTHER)))).err == ""
    told = smds("sessions", write(log_of(*people(), *scattered(40, agent=OTHER)))).err
    assert "`fleet` left out 53%" in told


@pytest.mark.parametrize("hidden", [list, through_a_cdn])
def test_no_history_of_runs_or_lack_of_memory_changes_a_visit(write, state, monkeypatch, hidden):
    lines = "".join(Site(days=18, visits_per_day=25, seed=3).lines()).splitlines()
    endless = [line(f"/p/{n}", 1500 * n, referrer=f"{SITE}/p/{n - 1}") for n in range(130)]
    lines = hidden([*lines, *endless])
    expected = counts(write(lines)), full_records(write(lines))
    monkeypatch.setattr(appending, "FIRST_CHUNK_BYTES", 9000)
    monkeypatch.setattr(appending, "CHUNK_BYTES", 9000)
    monkeypatch.setattr(slices, "ROWS_PER_MB", 1)
    monkeypatch.setattr(blocks, "REQUESTS_AT_ONCE", 100)
    for first in (1000, 1500, 0, 500, *range(2000, len(lines), 500)):
        path = write(lines[first : first + 500], f"{first}")
        found = (
            counts(path, state=state, memory_mb=64),
            full_records(path, state=state, memory_mb=64),
        )
    assert found == expected


def test_a_crawler_that_ignores_the_referrer_policy_does_not_change_it(write):
    for policy, learnt in (("origin", "origin"), ("no-referrer", "none")):
        path = write(log_of(*people(policy=policy), Browser().tour(PRODUCTS * 3, after=3)))
        assert smds_cli.explain(path).site.referrers == learnt


def test_a_big_day_is_learnt_from_its_start_however_it_is_read(write, state, monkeypatch):
    monkeypatch.setattr(site, "REQUESTS_A_DAY", 150)
    planted = Site(days=3, visits_per_day=120, machines_per_visit=0)
    lines = "".join(planted.lines()).splitlines()
    for first in range(0, len(lines), 700):
        found = full_records(write(lines[first : first + 700], f"{first}"), state=state)
    assert found == full_records(write(lines))
    assert len(found) == len(list(planted.visits()))


def test_with_no_assets_only_a_fleet_that_comes_by_no_link_is_dropped(write):
    bare = [Browser(100 + n).tour(assets=0) for n in range(12)]
    for referrer, bots in (("-", {"fleet": 60}), ("https://news.example/", {})):
        crowd = [Browser(n, referrer=referrer, agent=OTHER).ask("/tool") for n in range(60)]
        assert counts(write(log_of(*bare, *crowd))).bots == bots


def test_fetching_a_frame_is_no_proof(write):
    framed = [
        Browser(100 + n).tour([*USUAL, "/shops"]).ask("/map").ask("/pin.png", on="/map")
        for n in range(12)
    ]
    crawler = Browser().tour([*PRODUCTS[:12], "/shops"], assets=0).ask("/map")
    assert counts(write(log_of(*framed, crawler))).bots == {"unproven": 13}


def test_a_slice_in_shares_keeps_the_order_within_each_second(write, monkeypatch):
    rush = [Browser(n, at=n // 9).tour(["/", f"/{n % 7}", "/cart"], after=9) for n in range(200)]
    path = write(through_a_cdn(log_of(*rush)))
    expected = full_records(path)
    monkeypatch.setattr(slices, "ROWS_PER_MB", 1)
    assert full_records(path, memory_mb=64) == expected


def test_neighbours_who_arrive_from_the_root_are_no_cdn(write):
    browsers = [Browser(at=600 * n).show("/").tour(["/", "/a"]) for n in range(20)]
    lines = [t.replace(b.client, f"192.0.2.{n}") for n, b in enumerate(browsers) for t in log_of(b)]
    assert pages(write(lines)) == [["/", "/a"]] * 20


def test_with_no_referrers_a_long_slow_tour_with_no_assets_is_a_persons(write):
    others = [Browser(100 + n).tour([*USUAL, "/welcome"]) for n in range(20)]
    lines = log_of(*others, Browser().tour(PRODUCTS[:15], assets=0))
    assert counts(write([text.partition(' 5 "')[0] + " 5" for text in lines])).bots == {}
