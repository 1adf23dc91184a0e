import numpy as np
import pytest

from smds_cli.answers.trends import TOO_SHORT, TOO_SPARSE, obstacle, trend


def labels(shares, totals, runs, spread=0.0):
    rng = np.random.default_rng(0)
    chances = shares * rng.lognormal(0, spread, (runs, len(totals)))
    return [trend(counts, totals) for counts in rng.binomial(totals, chances.clip(0, 1))]


def weekend(days):
    return np.arange(days) % 7 >= 5


@pytest.mark.parametrize("days", [10, 17, 42, 200])
@pytest.mark.parametrize(
    ("per_day", "share", "spread"), [(20, 0.03, 0), (1500, 0.02, 0), (5000, 0.05, 0.3)]
)
def test_under_one_label_in_a_hundred_is_false_on_steady_traffic(days, per_day, share, spread):
    totals = np.where(weekend(days), per_day // 3, per_day)
    found = labels(np.where(weekend(days), 3 * share, share), totals, 600, spread)
    assert found.count("stable") + found.count("too little data") > 0.99 * len(found)
    if days > 17 or per_day == 20:
        assert found.count("too little data" if per_day == 20 else "stable") > 0.99 * len(found)


def test_a_gap_over_the_weekend_does_not_end_a_weekend_profile():
    totals = np.full(35, 1000)
    totals[10:22] = totals[-2:] = 0
    assert labels(np.where(weekend(35), 0.3, 0.001), totals, 200).count("stable") >= 198


def test_a_share_that_always_wanders_by_the_week_is_seldom_a_trend():
    rng, totals = np.random.default_rng(0), np.full(140, 2000)
    shares = 0.05 * rng.lognormal(0, 0.25, (300, 20)).repeat(7, axis=1)
    assert [trend(counts, totals) for counts in rng.binomial(totals, shares)].count("stable") > 285


def test_one_busy_day_is_not_a_trend():
    counts = np.full(35, 50)
    counts[-3] = 400
    assert trend(counts, 950 + counts) == "stable"


def test_a_surge_of_other_visitors_is_not_fading():
    assert trend(np.full(35, 100), np.repeat([1000, 3000], [28, 7])) == "stable"


def test_a_flood_of_other_visitors_does_not_make_a_profile_dormant():
    assert trend(np.repeat([30, 20], [28, 42]), np.repeat([100, 9000], [28, 42])) == "stable"


@pytest.mark.parametrize("days_ago", [7, 10, 14])
def test_a_doubling_of_a_5_percent_profile_is_caught(days_ago):
    shares = np.repeat([0.05, 0.1], [42 - days_ago, days_ago])
    assert labels(shares, np.full(42, 500), 200, 0.1).count("growing") >= 190


@pytest.mark.parametrize(
    ("weeks", "expected"),
    [
        ([50, 50, 50, 50], "stable"),
        ([500, 500, 500, 550], "stable"),
        ([20, 30, 45, 70], "growing"),
        ([50, 50, 50, 20], "fading"),
        ([0, 0, 0, 50], "emerging"),
        ([1, 0, 50, 50], "emerging"),
        ([0, 0, 200, 40], "fading"),
        ([0, 50, 50, 50, 50, 50], "stable"),
        ([50, 50, 1], "dormant"),
        ([0, 50] + [0] * 50, "dormant"),
        ([50, 0, 0, 50], "returning"),
        ([500, 50, 50, 50, 50, 50], "stable"),
        ([0, 0, 0], "too little data"),
        ([1, 1, 1, 2], "too little data"),
        (np.linspace(8, 64, 16), "growing"),
        (np.geomspace(8, 64, 16), "growing"),
        (np.linspace(64, 16, 40), "fading"),
        ([20] * 7 + [60] * 9, "stable"),
        ([1000, 1000], "stable"),
    ],
)
def test_labels(weeks, expected):
    assert trend(np.repeat(weeks, 7), np.full(7 * len(weeks), 1000)) == expected


def test_slow_growth_shows_through_daily_scatter():
    shares = np.linspace(8, 64, 112) / 1000
    assert labels(shares, np.full(112, 1000), 100, 0.2).count("growing") >= 95


@pytest.mark.parametrize(("days", "expected"), [(7, "fading"), (4, "too little data")])
def test_a_profile_with_no_session_for_three_days_is_not_emerging(days, expected):
    assert trend(np.repeat([0, 50, 0], [32 - days, days, 3]), np.full(35, 150)) == expected


@pytest.mark.parametrize(
    ("weeks", "expected"), [([40, 40, 40, 100], "growing"), ([0, 0, 60, 60], "emerging")]
)
def test_a_profile_that_never_comes_on_the_last_weekdays_can_still_rise(weeks, expected):
    counts = np.repeat(weeks, 7) * np.tile([1, 1, 1, 1, 0, 0, 0], 4)
    assert trend(counts, np.full(28, 1000)) == expected


def test_too_little_history():
    assert obstacle(np.full(9, 100)) == TOO_SHORT
    assert obstacle(np.full(10, 100)) is None
    assert obstacle(np.repeat([100, 0, 100], [14, 20, 1])) == TOO_SPARSE
