import math

import pytest

import smds_cli
from smds_cli.answers.statistics import deviance, p_value
from tests.answers.traffic import DAY, MONDAY, WEEK, planted, steady, write_log
from tests.naive import answers as naive

JOURNEY = ["/shop/h", "/docs/g", "/shop/e", "/docs/h", "/shop/f", "/shop/g"]


@pytest.fixture
def changes(tmp_path):
    def run(visits, **settings):
        write_log(tmp_path / "access.log", visits)
        return smds_cli.changes(tmp_path / "access.log", **settings)

    return run


def rows(result):
    return [(item.change, [page for [page] in item.steps]) for item in result.changes]


def test_steady_traffic_is_quiet(changes):
    """benchmarks/incidents.py tries a hundred seeds."""
    results = (changes(steady(seed, 1500, 35)) for seed in range(15))
    assert not any(result.changes or result.traffic for result in results)


def test_a_change_spread_over_a_types_pages_is_one_route(changes):
    pages = [["/offers", f"/item/{number}", "/basket"] for number in range(80)]
    spread = [(10**6 + n, *planted(one, 80, 28, 7)[n][1:]) for n, one in enumerate(pages)]
    result = changes(steady(2, 3000, 35) + spread)
    assert rows(result) == [("new", ["/offers", "/item/{id}", "/basket"])]
    assert result.changes[0].after == 80


def test_a_new_journey_in_one_percent_is_one_row(changes):
    result = changes(steady(1, 29_700, 21) + planted(JOURNEY, 100, 14, 7))
    assert abs(result.latest.sessions - 10_000) < 5
    assert rows(result) == [("new", JOURNEY)]


@pytest.mark.parametrize(
    ("kind", "before", "after"), [("gone", 200, 0), ("falling", 400, 20), ("rising", 40, 70)]
)
def test_kinds_and_counts(changes, kind, before, after):
    pages = ["/x", "/y", "/z"]
    visits = steady(2, 1000, 35) + planted(pages, before, 0, 28)
    visits += planted(pages, after, 28, 7) if after else []
    result = changes(visits)
    assert rows(result) == [(kind, pages)]
    [item], middle = result.changes, MONDAY + 4 * WEEK
    old, new = naive.holders(visits, pages, end=middle), naive.holders(visits, pages, middle)
    assert (item.before, item.after) == (len(old), len(new))
    assert item.visitors_before == len({visit[0] for visit in old})
    assert result.latest.sessions == len(naive.holders(visits, [], middle))
    assert item.share_before == round(len(old) / len(naive.holders(visits, [], end=middle)), 6)
    days = range(MONDAY, MONDAY + 5 * WEEK, DAY)
    assert item.timeline == [len(naive.holders(old + new, pages, day, day + DAY)) for day in days]


BASE = steady(3, 8000, 35)
NO_CHANGES = {
    "half a day": ([v for v in BASE if v[1] < MONDAY + 33.5 * DAY], {}),
    "a gap": ([v for v in BASE if not 29 * DAY < v[1] - MONDAY < 33 * DAY], {}),
    "a weekend": (BASE, {"period": "2d"}),
    "one visitor": (BASE + planted(["/x", "/y"], 40, 28, 7, visitor=10**7), {}),
    "a flood of others": (BASE + planted(["/viral"], 5000, 28, 7), {}),
    "a stray stamp": (BASE + planted(["/"], 1, 400, 1), {}),
}


@pytest.mark.parametrize("case", NO_CHANGES)
def test_what_is_no_change(changes, case):
    visits, settings = NO_CHANGES[case]
    result = changes(visits, **settings)
    assert result.tested
    assert rows(result) == []
    assert [row.name for row in result.traffic] == (["/viral"] if "flood" in case else [])


@pytest.mark.parametrize("day", [-30, 38, 65])
def test_a_stray_stamp_blanks_neither_changes_nor_trends(tmp_path, day):
    visits, results = steady(2, 1000, 35) + planted(["/x", "/y"], 60, 28, 7), []
    for stray in ([], planted(["/"], 1, day, 1)):
        write_log(tmp_path / "access.log", visits + stray)
        results.append(smds_cli.report(tmp_path / "access.log"))
    clean, strayed = results
    assert rows(strayed.changes) == rows(clean.changes) == [("new", ["/x", "/y"])]
    assert strayed.changes.timeline == clean.changes.timeline
    assert "emerging" in [profile.trend for profile in strayed.profiles.profiles]


def test_a_day_of_traffic_after_an_outage_is_no_stray(changes):
    result = changes(steady(2, 3000, 150) + planted(["/"], 20, 160, 1))
    assert sum(result.timeline.sessions) == result.sessions


def test_too_little_history_is_a_note(changes):
    assert "Too little history" in changes(steady(4, 300, 3), period="1w").note


def test_a_short_log_is_compared_with_a_caution(changes):
    friday_and_saturday = [
        visit for visit in steady(5, 7000, 7) if 4 <= (visit[1] - MONDAY) / DAY < 6
    ]
    result = changes(friday_and_saturday)
    assert (rows(result), result.period) == ([("new", ["/weekend", "/weekend/walks"])], "1d")
    assert "weekly rhythm" in result.note


def test_hours_and_zones(changes):
    visits = steady(6, 9000, 3) + planted(["/x", "/y"], 400, 2, 1)[300:]
    result = changes(visits, period="6h", timezone="Asia/Kolkata")
    start, end = MONDAY + 3 * DAY - 23_400, MONDAY + 3 * DAY - 1800  # whole hours at +05:30
    assert (result.latest.start, result.latest.end) == (
        "2025-03-05T17:30:00Z",
        "2025-03-05T23:30:00Z",
    )
    assert result.latest.sessions == len(naive.holders(visits, [], start, end))
    assert result.changes[0].after == len(naive.holders(visits, ["/x", "/y"], start, end))


@pytest.mark.parametrize(
    ("latest", "total", "chance"), [(30, 60, 0.2), (2, 80, 0.2), (70, 100, 0.5)]
)
def test_p_values_are_close_to_the_exact_binomial(latest, total, chance):
    tail = range(latest, total + 1) if latest > total * chance else range(latest + 1)
    exact = 2 * sum(math.comb(total, n) * chance**n * (1 - chance) ** (total - n) for n in tail)
    assert p_value(float(deviance(latest, total, chance))) == pytest.approx(exact, rel=0.25)
