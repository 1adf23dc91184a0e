import pytest

import smds_cli
from benchmarks import incidents, shop
from benchmarks.incidents import GOAL, checkout_fails, date_of, fewer_visitors, new_journeys
from benchmarks.shop import DAY, MONDAY, Request, Visit


def month(seed=0, a_day=90):
    return shop.visits(seed, a_day, 35)


@pytest.fixture
def changes(shop_log):
    return lambda visits, **settings: smds_cli.changes(shop_log(visits, assets=False), **settings)


def rows(result):
    return [(row.what, row.name, row.change, row.began) for row in result.traffic]


def steps(result):
    return sorted([page for [page] in row.steps] for row in result.changes)


TOLD = {
    "a 60% fall": ([("sessions", None, "falling")], lambda visit: True),
    "search lost": ([("channel", "search", "gone")], lambda visit: visit.channel == "search"),
    "checkout gives 500": (
        [("error", "/checkout", "new"), ("goal", GOAL, "gone")],
        lambda visit: visit.requests[-1].status == 500,
    ),
}


@pytest.mark.parametrize("name", TOLD)
def test_an_incident_is_the_first_finding_and_told_once(shop_log, name):
    (plant, start), (expected, counts) = incidents.INCIDENTS[name], TOLD[name]
    visits = plant(month(1, 150), 29) + new_journeys(3)
    report = smds_cli.report(shop_log(visits, assets=False), goal=GOAL)
    assert rows(report.changes) == [(*row, date_of(29)) for row in expected]
    assert steps(report.changes) == sorted(incidents.NEW_JOURNEYS)
    assert {row.began for row in report.changes.changes} == {date_of(28)}
    first, *rest = report.findings
    assert first.text.startswith(start) and f"on {date_of(29)}." in first.text
    assert first.pages == (["/checkout", GOAL] if "500" in name else [])
    assert all(date_of(29) not in finding.text for finding in rest)
    days = [visit.day for visit in visits if counts(visit)]
    row = report.changes.traffic[0]
    assert (row.before, row.after) == (
        sum(day < 28 for day in days),
        sum(day >= 28 for day in days),
    )
    assert row.timeline == [days.count(day) for day in range(35)]
    assert row.since == round(sum(day >= 29 for day in days) / 6, 1)


def test_days_that_swing_are_no_change(changes):
    for seed in range(3):
        result = changes(shop.visits(seed, 60, 35, swing=0.35), goal=GOAL)
        assert (result.traffic, result.changes) == ([], [])


def test_a_weekly_mailing_and_a_gap_are_no_change(changes):
    visits = [visit for visit in month() if visit.day not in (31, 32, 33)]
    visits += [
        Visit(
            10**6 + 100 * day + n,
            MONDAY + day * DAY + 40_000 + 60 * n,
            "social",
            "mobile",
            [Request("/news")],
        )
        for day in range(6, 35, 7)
        for n in range(90)
    ]
    result = changes(visits)
    assert rows(result) == []
    assert f"{date_of(33)} and 2 earlier days" in result.note


def test_the_segment_behind_a_fall_is_named(changes):
    result = changes([visit for visit in month() if visit.day < 28 or visit.device != "mobile"])
    assert [(row.what, row.segment) for row in result.traffic] == [("sessions", "device=mobile")]


def test_a_lost_entry_page_is_no_fall_of_all_traffic(changes):
    result = changes([visit for visit in month(2, 150) if visit.day < 30 or visit.pages[0] != "/"])
    assert (rows(result), steps(result)) == ([("entry", "/", "gone", date_of(30))], [])


@pytest.mark.parametrize("day", [23, 30.65])
def test_the_day_may_lie_in_the_baseline_or_be_half_over(changes, day):
    visits = [v for v in month(3, 200) if v.start < MONDAY + day * DAY or v.visitor % 10 < 3]
    assert rows(changes(visits)) == [("sessions", None, "falling", date_of(int(day)))]


def test_what_began_weeks_ago_is_the_baseline(changes):
    assert rows(changes(fewer_visitors(month(), 3))) == []


@pytest.mark.parametrize(("days", "ended"), [(range(30, 32), date_of(31)), (range(26, 35), None)])
def test_an_outage_is_one_event(changes, days, ended):
    visits = month()
    for visit in visits:
        if visit.day in days:
            visit.requests = [Request(visit.pages[0], 503)]
    error, fall = changes(visits).traffic
    assert (error.name, error.began, error.ended) == (None, date_of(days[0]), ended)
    assert error.before + error.after == sum(visit.day in days for visit in visits)
    assert (fall.what, fall.cause) == ("sessions", 0)


@pytest.mark.parametrize("buy_again", [True, False])
def test_a_fix_on_the_unfinished_day(changes, buy_again):
    visits = [visit for visit in shop.visits(7, 250, 29) if visit.start < MONDAY + 28.7 * DAY]
    checkout_fails([visit for visit in visits if visit.day < 28], 23)
    for visit in visits:
        if visit.day == 28 and GOAL in visit.pages and not buy_again:
            visit.requests.pop()
    found = {row.what: row for row in changes(visits, goal=GOAL).traffic}
    assert found["error"].ended == date_of(27)
    assert (found["goal"].ended, found["goal"].cause is None) == (
        date_of(27) if buy_again else None,
        not buy_again,
    )


def test_sales_that_stop_in_silence_are_not_blamed_on_another_error(changes):
    visits = month(8, 150)
    for visit in visits:
        if visit.day >= 29:
            visit.requests = [
                Request("/faq", 404) if r.page == "/faq" else r
                for r in visit.requests
                if r.page != GOAL
            ]
    found = [(row.what, row.name, row.cause) for row in changes(visits).traffic]
    assert found[:2] == [("goal", GOAL, None), ("error", "/faq", None)]


def test_a_fixed_error_is_not_told_as_current(shop_log):
    visits = month(4, 150)
    checkout_fails([visit for visit in visits if visit.day < 32], 29)
    report = smds_cli.report(shop_log(visits, assets=False), goal=GOAL)
    assert [row.current for row in report.errors.errors] == [False]
    [told] = [finding for finding in report.findings if "500" in finding.text]
    assert "for a while" in told.headline and f"up to {date_of(31)}" in told.text
    assert told is not report.findings[0]


def test_a_form_that_stops_is_found_with_no_goal(changes):
    visits = month(5, 150)
    for visit in visits:
        if visit.day < 28 and GOAL in visit.pages:
            visit.requests.insert(-1, Request("/order", 302, "POST"))
    assert rows(changes(visits)) == [("goal", "POST /order", "gone", date_of(28))]


def test_a_release(changes):
    visits = fewer_visitors(month(), 10)
    result = changes(visits, at=date_of(10), period="1w")
    assert rows(result) == [("sessions", None, "falling", date_of(10))]
    assert (result.baseline.sessions, result.latest.sessions) == (
        sum(visit.day < 10 for visit in visits),
        sum(10 <= visit.day < 17 for visit in visits),
    )
    assert "either side" in changes(visits[:200], at="2030-01-01").note


def test_two_segments(changes):
    visits = shop.visits(6, 600, 5)
    checkout_fails([visit for visit in visits if visit.channel == "social"], 0)
    for visit in visits:
        if visit.channel == "social" and visit.visitor % 5 == 0:
            visit.requests[1:1] = [Request("/video"), Request("/club")]
    result = changes(visits, vs="channel=social", where="channel=search", goal=GOAL)
    sides = [[visit for visit in visits if visit.channel == name] for name in ("search", "social")]
    assert [result.baseline.sessions, result.latest.sessions] == list(map(len, sides))
    assert [(row.what, row.before, row.after) for row in result.traffic] == [
        ("goal", sum(GOAL in visit.pages for visit in sides[0]), 0),
        ("error", 0, sum(any(r.status == 500 for r in visit.requests) for visit in sides[1])),
    ]
    assert result.changes[0].steps == [["/video"], ["/club"]]
    assert changes(visits, vs="device=mobile").traffic == []


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"at": "soon"}, "`at`"),
        ({"vs": "mobile"}, "`vs`"),
        ({"at": "7d", "vs": "device=mobile"}, "cannot go"),
    ],
)
def test_a_bad_question_is_refused_before_the_logs_are_read(question, message):
    with pytest.raises(smds_cli.SmdsError, match=message):
        smds_cli.changes("missing.log", **question)


def test_a_site_of_office_hours_has_no_gaps(changes):
    visits = [v for v in month(9, 400) if v.day % 7 < 5 and 10 <= v.start % DAY // 3600 < 14]
    result = changes(fewer_visitors(visits, 28))
    assert (rows(result), result.note) == ([("sessions", None, "falling", date_of(28))], None)
