import pytest

import smds_cli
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
    assert sum(not changes(steady(seed, 1500, 35)).changes for seed in range(100)) >= 95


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


def test_too_little_history_is_a_note(changes):
    assert "Too little history" in changes(steady(4, 300, 3), period="1w").note
