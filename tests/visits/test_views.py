"""Page or call, and the pages that never reached the server."""

from collections import Counter

import pytest

import smds_cli
from tests.logs import counts, full_records, line, pages
from tests.visits.browsing import FIREFOX, GOOGLE, SITE, USUAL, Browser, log_of, people


@pytest.fixture
def unusual(write):
    """The sessions of these browsers, among ordinary people."""

    def found(*browsers, policy="default", **settings):
        path = write(log_of(*people(policy=policy), *browsers))
        counts(path, **settings)
        sessions = Counter(" ".join(some) for some in pages(path, **settings))
        assert sessions[" ".join(USUAL)] >= 12
        return dict(sessions - Counter({" ".join(USUAL): 12}))

    return found


def several(script, count=6, **options):
    return [script(Browser(n, **options), n) for n in range(count)]


@pytest.mark.parametrize("policy", ["default", "origin", "no-referrer"])
def test_a_call_is_learnt_by_its_path_or_its_shape(unusual, policy):
    def script(browser, n):
        browser.open("/shop").ask("/stock", 1)
        for item in range(25):
            browser.ask(f"/price/{100 * n + item}")
        return browser.open("/thanks", assets=0)

    assert unusual(*several(script, policy=policy), policy=policy) == {"/shop /thanks": 6}


@pytest.mark.parametrize("policy", ["default", "origin", "no-referrer"])
def test_polling_is_no_step(unusual, policy):
    def script(browser, _):
        browser.open("/shop")
        for _ in range(9):
            browser.ask("/inbox-count", 30)
        return browser.open("/cart", 11)

    assert unusual(*several(script, policy=policy), policy=policy) == {"/shop /cart": 6}


def test_a_call_on_a_click_is_told_from_a_page_that_nothing_follows(unusual):
    def script(browser, _):
        browser.open("/shop").ask("/suggest?q=t", 30).ask("/suggest?q=te", 3)
        return browser.open("/terms", 40, assets=0).show("/shop").open("/thanks", 60, assets=0)

    assert unusual(*several(script, 20)) == {"/shop /terms /thanks": 20}


def test_the_page_after_a_form_is_no_call(unusual):
    def script(browser, _):
        return browser.open("/a").ask("/a", 30, method="POST", status=303).open("/done", 0, 0)

    for policy in ("default", "no-referrer"):
        assert unusual(*several(script, policy=policy), policy=policy) == {"/a /done": 6}


def test_a_frame_is_no_step_and_is_never_inferred(unusual):
    framed = several(lambda b, _: b.open("/contact").ask("/map").ask("/pin.png", 1, on="/map"))
    cached = Browser(9).open("/contact").ask("/pin.png", 8, on="/map")
    assert unusual(*framed, cached) == {"/contact": 7}


def test_users_overrule_what_is_a_call(unusual):
    calling = several(lambda browser, _: browser.open("/a").ask("/b", 2))
    assert unusual(*calling) == {"/a": 6}
    assert unusual(*calling, allow=["/b"]) == {"/a /b": 6}
    assert unusual(Browser().open("/a").open("/b"), calls=["/b"]) == {"/a": 1}


def test_a_redesign_is_followed(write):
    early = several(lambda browser, _: browser.open("/a").ask("/b", 1))
    late = [Browser(n, at=86400 * 40 + n * 4000).tour(["/a", "/b"], assets=n % 2) for n in range(2)]
    assert pages(write(log_of(*early, *late))) == [["/a"]] * 6 + [["/a", "/b"]] * 2


def test_a_prefetch_counts_only_once_it_is_shown(unusual, write):
    unread = Browser(1).open("/a").ask("/b", 1).open("/c")
    read_later = Browser(2).open("/d").ask("/e", 1).open("/f").show("/e", 30).ask("/e.png")
    burst = Browser(3).open("/g").ask("/h", 40).ask("/i").ask("/j", 1)
    tabs = Browser(4).open("/k").ask("/l", 40).ask("/m", 2).ask("/n", 2)
    assert unusual(unread, read_later, burst, tabs) == dict.fromkeys(
        ["/a /c", "/d /f /e", "/g", "/k /l /m /n"], 1
    )
    assert counts(write(log_of(*people(), unread, burst))).dropped["prefetch"] == 4


def test_firefox_fetches_the_next_post_once_the_page_has_loaded(unusual):
    def script(browser):
        return browser.open("/a").ask("/slow.png", 9).ask("/next", 2)

    assert unusual(script(Browser(agent=FIREFOX)), script(Browser(1))) == {"/a": 1, "/a /next": 1}
    assert unusual(Browser(agent=FIREFOX).open("/a").ask("/next", 11)) == {"/a /next": 1}


def test_an_icon_or_a_first_asset_shows_the_page_before_still_loading(unusual):
    firefox = Browser(agent=FIREFOX).open("/a").ask("/next", 30).ask("/favicon.ico", referrer="-")
    cached = Browser(1).open("/b").ask("/c").show("/c", 30).ask("/d").ask("/c.png")
    assert unusual(firefox, cached) == {"/a": 1, "/b /c": 1}


def test_a_router_fetches_both_ahead_and_for_a_move(unusual):
    browser = Browser().open("/a").ask("/x?_rsc=1", 4).ask("/b?_rsc=1&category=tea", 30)
    browser.show("/b?category=tea").ask("/y?_rsc=2", 1).ask("/c?_rsc=2", 25)
    assert unusual(browser) == {"/a /b?category=tea /c": 1}


@pytest.mark.parametrize(
    ("headers", "is_view"),
    [
        ("- document text/html", True),
        ("- - -", True),
        ("- document application/json", True),
        ("prefetch;prerender document text/html", False),
        ("- iframe text/html", False),
        ("- empty -", False),
        ("- - application/json;charset=utf-8", False),
    ],
)
def test_headers_decide_where_they_are_logged(write, headers, is_view):
    log_format = (
        '$remote_addr - - [$time_local] "$request" $status $bytes_sent "$http_referer" '
        '"$http_user_agent" $http_sec_purpose $http_sec_fetch_dest $sent_http_content_type'
    )
    browser = Browser().open("/a", tail=" - document text/html").ask("/b", 30, tail=f" {headers}")
    lines = [text + " - - -" * (".png" in text) for text in log_of(browser.ask("/b.png", 1, "/a"))]
    assert pages(write(lines), log_format=log_format) == [["/a", "/b"][: 1 + is_view]]


def test_an_apps_routes_are_inferred_and_the_lines_add_up(unusual, write):
    def script(browser, _):
        browser.open("/app")
        for route in ("/app/inbox", "/", "/app/sent", "/app/inbox"):
            browser.show(route, 30).ask("/data")
        return browser.show("/app/photos", 30).ask("/photo.png").ask("/other.png")

    assert unusual(*several(script)) == {"/app /app/inbox / /app/sent /app/inbox /app/photos": 6}
    assert unusual(*several(script), infer_views=False) == {"/app": 6}
    path = write([f"www.example.com:443 {text}" for text in log_of(*several(script))])
    assert counts(path).dropped == {"asset": 12}
    assert smds_cli.explain(path).site.inferred_views == 30


def test_a_visit_may_start_from_the_cache_but_a_lone_line_is_none(write):
    cached = Browser(1).show("/a").ask("/a.png").open("/b")
    lone = Browser(2).show("/c").ask("/c.png")
    found = full_records(write([f"example.com:443 {t}" for t in log_of(*people(), cached, lone)]))
    [other] = [row for row in found if row["pages"] != USUAL]
    assert (other["pages"], other["host"], other["channel"]) == (
        ["/a", "/b"],
        "example.com",
        "direct",
    )


@pytest.mark.parametrize(
    "script",
    [
        lambda b: b.ask("/font.woff2", 9, on="/site.css"),
        lambda b: b.ask("/chunk.png", 9, on="/main.js"),
        lambda b: b.open("/gone", status=404).ask("/late.png", 60),
        lambda b: b.ask("/early.png", 30, on="/slow").ask("/slow", 2, status=500),
        lambda b: b.open("/pay", method="POST", status=500),
        lambda b: b.open("/wp-admin/edit.php"),
        lambda b: b.ask("/late.png", 30, on="/a"),
        lambda b: b.ask("/logo.png", 1, on="/").ask("/lazy.png", 30, on="/"),
        lambda b: b.ask("/logo.png", 30, referrer="https://other.example/private/page"),
    ],
    ids=range(9),
)
def test_what_is_never_inferred(unusual, script):
    assert unusual(script(Browser().open("/a").open("/b"))) == {"/a /b": 1}


def test_a_page_logged_under_another_path_is_one_view(unusual):
    browser = Browser().ask("/docs/index.html").show("/docs/").ask("/lazy.png", 30)
    browser.ask("/inner/a", 30).show("/outer/a").ask("/a.png").ask("/lazy.png", 30)
    assert unusual(browser) == {"/docs/index.html /inner/a": 1}


def test_an_old_tabs_polling_is_no_return_and_no_visit(unusual):
    def script(browser, _):
        browser.open("/a").ask("/poll").open("/b", 9)
        for minute in range(100):
            browser.ask("/poll", 60, on="/a")
            if minute == 80:
                browser.open("/c", 0, referrer="-")
        return browser

    assert unusual(*several(script)) == {"/a /b": 6, "/c": 6}


def test_a_call_that_opens_with_its_page_shows_a_return(unusual):
    def script(browser, _):
        browser.open("/a").ask("/who").open("/b").ask("/who").ask("/who", 1, on="/a")
        return browser.show("/a", 30).ask("/who").open("/c").ask("/who")

    assert unusual(*several(script)) == {"/a /b /a /c": 6}


def test_a_page_about_a_script_is_told_from_a_script(unusual):
    found = Browser(1, referrer=GOOGLE).open("/docs/next.js").open("/docs/b")
    linked = Browser(2).open("/docs/a").open("/docs/next.js", 40)
    worker = [
        Browser(n).open("/x").ask("/sw.js").ask(f"/kept-{n}", 9, on="/sw.js") for n in (3, 4, 5)
    ]
    hotlinked = (
        Browser(6, referrer="https://other.example/").ask("/lib.js").ask("/b.js", on="/lib.js")
    )
    sessions = unusual(found, linked, *worker, hotlinked)
    assert [some for some in sessions if ".js" in some] == [
        "/docs/next.js /docs/b",
        "/docs/a /docs/next.js",
    ]


@pytest.mark.parametrize(
    "page",
    "/blog/graphql-intro /films/avatar/cast /services/health-check/ /tag/atom/ /tags/ajax/2 /feed "
    "/blog/favicon-guide /video/embed /blog/wp-admin-tips".split(),
)
def test_a_word_in_a_name_makes_no_call(write, page):
    assert pages(write([line(page)])) == [[page]]


def test_routing_values_and_events_keep_their_words(write):
    lines = [line("/?category=Home+Garden"), line("/?title=Rock_%26_Roll's", 30)]
    assert pages(write(lines)) == [["/?category=Home Garden", "/?title=Rock_%26_Roll's"]]
    names = ["Yes/No? clicked", "N/A #2", "Open docs/a.json", "shop/a b?key=hush"]
    rows = [f"u,2025-03-05 09:0{n},{name}" for n, name in enumerate(names)]
    assert pages(write(["user,time,event", *rows], "t.csv")) == [[*names[:3], "shop/a b"]]


def test_explain_shows_what_was_learnt(smds, write):
    calling = several(lambda browser, _: browser.open("/a").ask("/stock", 1))
    path = write(log_of(*people(), *calling))
    assert smds("sessions", path, "--explain", "--json").json()["site"] == {
        "referrers": "pages",
        "proof": ["assets", "links"],
        "calls": [{"text": "/stock", "lines": 6}],
        "shared_addresses": 0,
        "inferred_views": 0,
    }
    shown = smds("sessions", path, "--explain").out
    assert all(text in shown for text in (SITE[8:], "/stock", "following a link"))


@pytest.mark.parametrize(
    "referrers",
    [
        ["https://wiki.corp.example/", "https://wiki.corp.example/private"],
        ["http://10.0.0.1/", "http://10.0.0.2/private"],
        ["/", "/home/ann/private.html"],
    ],
)
def test_a_doubtful_hosts_path_never_names_a_page(unusual, referrers):
    browser = Browser().ask("/").ask("/a", 60, referrer=referrers[0])
    assert unusual(browser.ask("/a.png", 60, referrer=referrers[1])) == {"/ /a": 1}


def test_a_host_that_is_not_in_the_log_has_no_sessions(write):
    assert pages(write(log_of(*people())), host="example.com") == []


def test_a_cached_home_page_is_inferred(unusual):
    assert unusual(Browser().open("/a").show("/", 30).ask("/hero.png")) == {"/a /": 1}


GOALS = {
    "after a cached page": lambda b: b.open("/a").show("/form", 30).open("/thanks", 30, 0),
    "after a form": lambda b: (
        b.open("/a")
        .show("/form", 30)
        .ask("/form", 30, method="POST", status=303)
        .open("/thanks", 0, 0)
    ),
    "after a script's form": lambda b: (
        b.open("/a").show("/form", 30).ask("/lead", 30, method="POST").open("/thanks", 1, 0)
    ),
    "after paying": lambda b: (
        b.open("/a").open("/back", 90, 0, referrer="https://www.paypal.com/").open("/thanks", 1, 0)
    ),
    "after a wait": lambda b: (
        b.open("/a").ask("/a", 30, method="POST", status=303).open("/wait", 0, 0).open("/thanks", 1)
    ),
}


@pytest.mark.parametrize("name", GOALS)
def test_a_goal_that_nothing_follows_is_no_call(unusual, name):
    [(session, count)] = unusual(*several(lambda browser, _: GOALS[name](browser))).items()
    assert (session.split()[-1], count) == ("/thanks", 6)


def test_a_row_of_tabs_is_no_row_of_calls(unusual):
    def script(browser, _):
        return browser.open("/list").ask("/item/a", 30).ask("/item/b", 4).ask("/item/c", 4)

    assert unusual(*several(script, 20)) == {"/list /item/a /item/b /item/c": 20}


def test_a_call_that_mostly_opens_pages_shows_no_return_when_it_polls(unusual):
    def script(browser, _):
        return browser.open("/a").ask("/who").open("/b").ask("/who")

    idle = script(Browser(9), 0)
    for _ in range(4):
        idle.ask("/who", 60, on="/a")
    assert unusual(*several(script), idle) == {"/a /b": 7}


def test_a_call_that_often_polls_shows_no_return_even_once(unusual):
    def script(browser, _):
        browser.open("/a").ask("/who").open("/b").ask("/who")
        for _ in range(4):
            browser.ask("/who", 60)
        return browser.ask("/who", 7, on="/a")

    assert unusual(*several(script)) == {"/a /b": 6}


def test_a_page_that_people_arrive_on_is_no_call(unusual):
    manual = several(
        lambda b, _: b.ask("/api/users").ask("/favicon.ico", on="/").open("/b", 30, referrer="-"),
        policy="origin",
    )
    assert unusual(*manual, policy="origin") == {"/api/users /b": 6}
    linked = several(lambda browser, _: browser.open("/a").ask("/b", 2))
    found = [Browser(n, referrer=GOOGLE).ask("/b") for n in (8, 9)]
    assert unusual(*linked, *found) == {"/a /b": 6, "/b": 2}


def test_a_page_that_is_often_reloaded_is_no_call(unusual):
    def script(browser, _):
        browser.open("/a").ask("/tool.html", 30)
        return browser.ask("/tool.html", 7, status=304).ask("/tool.html", 50, status=304)

    assert unusual(*several(script)) == {"/a /tool.html": 6}


def test_with_no_referrers_a_manual_under_api_is_known_by_its_arrivals(unusual):
    readers = several(lambda browser, _: browser.tour(["/api/users", "/b"]), policy="no-referrer")
    assert unusual(*readers, policy="no-referrer") == {"/api/users /b": 6}
