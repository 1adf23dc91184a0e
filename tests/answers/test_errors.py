import csv
import random
from collections import Counter, defaultdict
from statistics import median

import pytest

import smds_cli
from benchmarks import shop
from benchmarks.incidents import date_of
from benchmarks.shop import PAUSE, SITE, Request
from smds_cli.config.clock import iso
from tests.logs import line

BROWSER = shop.AGENTS["desktop"] + " Edg/133.0"
FAILURES = [
    ("asset", Request("/missing.js", 404)),
    ("page", Request("/old", 404)),
    ("page", Request("/item/1", 500)),
    ("post", Request("/order", 503, "POST")),
]


def test_error_counts_equal_a_recount(shop_log, tmp_path):
    chance, visits, met = random.Random(0), shop.visits(0, 100, 6), defaultdict(list)
    for visit in visits:
        visit.visitor %= 10**9 if visit.day else 1  # one person's many visits, if hours apart
    visits = [v for v in visits if v.day or v.start // 3600 % 3 == 0]
    visits = list({(v.visitor, v.start // 3600): v for v in visits}.values())
    for visit in chance.sample(visits, 200):
        (kind, request), at = chance.choice(FAILURES), chance.randint(1, len(visit.requests))
        visit.requests.insert(at, request)
        record = (
            (visit.visitor, visit.device),
            visit.start + PAUSE * at,
            visit.requests[at - 1].page,
        )
        met[request.page, request.status, kind].append((*record, at + 1 == len(visit.requests)))
    result = smds_cli.errors(shop_log(visits), output=tmp_path)
    assert {(row.page, row.status, row.kind) for row in result.errors} == met.keys()
    for row in result.errors:
        who, times, sources, _ = zip(*(some := met[row.page, row.status, row.kind]), strict=True)
        assert (row.requests, row.sessions, row.visitors) == (len(who), len(who), len(set(who)))
        assert row.left == len({visitor for visitor, *_, left in some if left})
        assert (row.first, row.last, row.current) == (iso(min(times)), iso(max(times)), True)
        assert (
            list(row.linked_from.items())
            == sorted(Counter(sources).items(), key=lambda item: (-item[1], item[0]))[:20]
        )
    assert result.errors[0].page == "/order"
    with (tmp_path / "errors.csv").open() as file:
        assert [row["page"] for row in csv.DictReader(file)] == [row.page for row in result.errors]


def stray(target, at, client, status=404, **fields):
    return line(target, at, f"203.0.113.{client}", status, BROWSER, **fields) + "\n"


@pytest.fixture
def errors_with(write):
    """Further lines, on a site whose people load assets."""
    usual = shop.lines(shop.visits(1, 40, 5))
    return lambda lines, **settings: smds_cli.errors(write("".join(usual + lines)), **settings)


def test_scanners_guesses_are_only_counted(errors_with):
    result = errors_with(
        [
            stray("/backup.zip", 0, 1),
            stray("/shell.php", 0, 2, referrer=SITE + "/"),
            stray("/th1s_1s_a_4o4.html", 0, 3, 500, referrer="https://www.google.com/"),
            stray("/", 0, 4, 403, referrer="https://spam.example/"),
            stray("/?author=9", 0, 5),
            stray("/moved", 0, 6, referrer="https://partner.example/private/ann?x=1"),
            stray("/moved", 9000, 10, referrer="https://partner.example/"),
            stray("/once.php", 0, 11, referrer="https://www.google.com/"),
            stray("/self", 0, 12, referrer="https://alias.example/self"),
            stray("/self", 0, 13, referrer="https://alias.example/self"),
            stray("/?author=1", 0, 14, 500),
            stray("/about", 0, 7, 502),
            stray("/about", 0, 8, 499),
            stray("/typo", 0, 9),
            stray("/site.css", 0, 9, 200, referrer=SITE + "/typo"),
        ]
    )
    assert sorted((row.page, row.linked_from, row.sessions, row.left) for row in result.errors) == [
        ("/about", {}, 0, 1),
        ("/moved", {"partner.example": 2}, 0, 2),
        ("/typo", {}, 0, 1),
    ]
    assert result.abandoned == 1
    assert result.unproven + result.lines.bots.get("probe", 0) == 9


def test_a_page_is_not_missing_because_a_query_was(errors_with):
    link = {"referrer": SITE + "/about"}
    result = errors_with(
        [
            stray("/?author=9", 0, 1, **link),
            stray("/old?utm_source=a", 0, 2, **link),
            stray("/faq", 0, 3, **link),
        ]
    )
    assert sorted(row.page for row in result.errors) == ["/?…", "/faq", "/old"]


def test_an_image_is_linked_from_its_style_sheet(errors_with):
    first = shop.visits(1, 40, 5)[0]
    [page, *_] = shop.lines([first])
    image = page.replace(f'GET {first.pages[0]} HTTP/1.1" 200', 'GET /a.png HTTP/1.1" 404')
    image = image.replace(f'"{shop.SOURCES[first.channel]}"', f'"{SITE}/site.css"')
    assert [(row.page, row.linked_from) for row in errors_with([image]).errors] == [
        ("/a.png", {"/site.css": 1})
    ]


@pytest.mark.parametrize(
    ("page", "days", "current"),
    [
        ("/broken", range(14), True),
        ("/broken", range(10), False),  # it would have struck again
        ("/broken", range(13, 14), True),
        ("/about", range(11, 13), False),  # it works again
    ],
)
def test_whether_it_still_happens(shop_log, page, days, current):
    visits = shop.visits(2, 60, 14)
    for visit in visits:
        if visit.day in days and (page in visit.pages or visit.visitor % 10 == 0):
            visit.requests = [Request("/"), Request(page, 500)]
    assert [row.current for row in smds_cli.errors(shop_log(visits, assets=False)).errors] == [
        current
    ]


def test_a_busy_error_is_not_over_after_some_quiet_hours(shop_log):
    visits = shop.visits(2, 200, 6)
    for visit in visits:
        if visit.start < shop.MONDAY + 5.6 * shop.DAY and visit.visitor % 3 == 0:
            visit.requests.append(Request("/broken", 500))
    assert smds_cli.errors(shop_log(visits, assets=False)).errors[0].current


def test_slow_pages_and_who_leaves(shop_log):
    chance, visits = random.Random(3), shop.visits(3, 300, 5)
    for visit in visits:
        for at, request in enumerate(visit.requests):
            if request.page in ("/offers", "/faq") and chance.random() < 0.4:
                request.ms = chance.randrange(1100, 9000)
                if request.page == "/offers":
                    del visit.requests[at + 1 :]
    log = shop_log(visits, assets=False)
    report = smds_cli.report(log)
    assert [(row.page, row.drives_away) for row in report.errors.slow] == [
        ("/offers", True),
        ("/faq", False),
    ]
    for row in report.errors.slow:
        views = [
            (r.ms, r is v.requests[-1]) for v in visits for r in v.requests if r.page == row.page
        ]
        assert (row.views, row.median_ms) == (len(views), median(ms for ms, _ in views))
        assert row.slow == sum(ms > 1000 for ms, _ in views)
        assert (row.left_after_slow, row.left_after_fast) == tuple(
            sum(last and (ms > 1000) == slow for ms, last in views) for slow in (True, False)
        )
    assert report.findings[0].pages == ["/offers"]


def test_findings_go_by_what_is_at_stake_and_count_the_rest(shop_log):
    visits = shop.visits(4, 100, 14)
    for visit in visits:
        if visit.visitor % 4 == 0:
            visit.requests.append(Request(f"/old/{'abcde'[visit.visitor % 5]}", 404))
        elif visit.visitor % 50 == 1:
            visit.requests.append(Request("/pay", 500, "POST"))
        elif visit.visitor in (1202, 1203):
            visit.requests.append(Request("/rare", 500))
    report = smds_cli.report(shop_log(visits, assets=False))
    assert [finding.pages[0][:4] for finding in report.findings[:4]] == [
        "/pay",
        "/old",
        "/old",
        "/old",
    ]
    assert report.findings[0].text.startswith(
        f"POST /pay gave error 500 to {sum(v.visitor % 50 == 1 for v in visits)} visitors "
        f"between {date_of(0)}"
    )
    assert report.more_findings >= 2
    assert all("/rare" not in finding.text for finding in report.findings)


@pytest.mark.parametrize("status", [500, 404, 403])
def test_an_old_blip_hides_no_breakdown_on_the_unfinished_day(shop_log, status):
    visits = [
        visit for visit in shop.visits(5, 200, 15) if visit.start < shop.MONDAY + 14.6 * shop.DAY
    ]
    reaching = [visit for visit in visits if "/checkout" in visit.pages]
    today = [visit for visit in reaching if visit.day == 14]
    for visit in (reaching[0], *today):
        visit.requests[visit.pages.index("/checkout") :] = [Request("/checkout", status)]
    first = smds_cli.report(shop_log(visits, assets=False), goal="/thanks").findings[0]
    assert first.headline == "A page is failing"
    assert first.text.startswith(
        f"/checkout gave error {status} to {len(today)} visitors on {date_of(14)}"
    )


def test_slowness_that_is_long_over_is_no_finding(shop_log):
    visits = shop.visits(3, 100, 14)
    for visit in visits:
        if visit.day < 4 and visit.pages[0] == "/":
            visit.requests = [Request("/", ms=5000)]
    report = smds_cli.report(shop_log(visits, assets=False))
    assert [(row.drives_away, row.current) for row in report.errors.slow] == [(True, False)]
    assert all(finding.topic != "errors" for finding in report.findings)


def test_an_excluded_page_is_not_named_as_a_link(errors_with):
    lines = [stray("/about", 0, 1, 200), stray("/old", 20, 1, referrer=SITE + "/staff/ann")]
    lines.append(stray("/site.css", 0, 1, 200, referrer=SITE + "/about"))
    assert errors_with(lines).errors[0].linked_from == {"/staff/ann": 1}
    assert errors_with(lines, exclude="/staff/*").errors[0].linked_from == {}
