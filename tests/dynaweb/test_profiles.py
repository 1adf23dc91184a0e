import statistics
from collections import Counter
from dataclasses import replace
from datetime import UTC

import msgspec
import numpy as np
import pytest

from benchmarks import planted_profiles as planted
from benchmarks.planted_profiles import MONDAY, Site, page_names, profile_of, sessions_of
from smds_cli.answers import trends
from smds_cli.answers.profiles import describe
from smds_cli.mining.dynaweb.membership import assign
from smds_cli.mining.dynaweb.naming import name_profiles
from smds_cli.results.profiles import ProfileSet
from smds_cli.visits.calendar import DAY, HOUR, Calendar
from tests.dynaweb.helpers import dicts_of
from tests.naive import dynaweb as naive

STORY = ["growing", "fading", "emerging", "dormant", "returning"]


def story(days, per_day):
    """Eight separate kinds of visitors, of which five change in the last weeks."""
    rng = np.random.default_rng(0)
    trends = [{4 * kind: 1, 4 * kind + 1: 0.9, 4 * kind + 2: 0.7} for kind in range(8)]
    site = replace(Site.random(rng), trends=trends)
    shares = np.ones((days, 8))
    shares[-7:, 0] = 2.5
    shares[:-7, 1] = 3
    shares[:-10, 2] = 0
    shares[-14:, 3] = 0
    shares[-21:-7, 4] = 0
    return site, planted.daily_sessions(site, rng, shares, per_day)


@pytest.mark.parametrize(
    ("days", "per_day", "batch_size", "unit"),
    [(35, 300, 1500, "day"), (35, 60, 5000, "day"), (150, 100, 1500, "week")],
)
def test_every_label_from_sessions(days, per_day, batch_size, unit):
    site, sessions = story(days, per_day)
    result = planted.report(sessions, batch_size=batch_size)
    labels = [profile_of(trend, result.profiles).trend for trend in site.trends]
    assert (labels, result.unit, result.note) == ([*STORY, *["stable"] * 3], unit, None)


def test_a_profile_that_leaves_and_returns_keeps_its_id():
    site, sessions = story(35, 600)
    early = replace(sessions, sequences=sessions.batch(0, 3000), times=None)
    before, after = (
        profile_of(site.trends[4], planted.report(s).profiles) for s in (early, sessions)
    )
    assert (after.id, after.trend) == (before.id, "returning")


def test_every_figure_equals_a_recount():
    rng = np.random.default_rng(1)
    site = Site.random(rng)
    sessions = planted.daily_sessions(site, rng, [site.shares] * 12, 300)
    visits = [[token >> 1 for token in sessions.sequences.pattern(i)] for i in range(len(sessions))]
    miner = planted.mined(sessions)
    archive = assign(miner.archive, sessions.sequences, len(sessions.pages), miner.settings).archive
    centres = dict(zip(archive.ids.tolist(), dicts_of(archive.centres), strict=True))
    members = {}
    for index, visit in enumerate(visits):
        best = max(centres, key=lambda id: naive.cosine(visit, centres[id]))
        fits = naive.cosine(visit, centres[best]) >= 0.45
        members.setdefault(f"p{best}" if fits else None, []).append(index)
    result = describe(miner, sessions, Calendar.of(sessions.starts, UTC), 8)
    assert (len(result.profiles), result.found) == (8, len(centres))
    assert (result.unmatched, result.totals) == (len(members[None]), [300] * 12)
    assert sum(p.sessions for p in result.profiles) + result.unlisted + result.unmatched == 3600
    for profile in result.profiles:
        own = [visits[index] for index in members[profile.id]]
        weights = naive.relevance(own, [1] * len(own), 0.1, 32)
        entries = Counter(sessions.pages[visit[0]] for visit in own)
        days = Counter(index // 300 for index in members[profile.id])
        assert (profile.sessions, profile.share) == (len(own), round(len(own) / 3600, 4))
        assert planted.vector(profile) == {page: round(w, 2) for page, w in weights.items()}
        assert entries[profile.entry] == max(entries.values())
        assert profile.depth == statistics.median_low(map(len, own))
        assert profile.timeline == [days[day] for day in range(12)]
    assert msgspec.json.decode(msgspec.json.encode(result), type=ProfileSet) == result


def test_top_changes_only_which_are_listed_and_keeps_a_place_for_a_riser():
    _, sessions = story(35, 300)
    few, every = (planted.report(sessions, top).profiles for top in (4, 100))
    assert len(few) == 4 and all(profile in every for profile in few)
    assert [p.sessions for p in every] == sorted((p.sessions for p in every), reverse=True)
    assert {p.trend for p in few} & {"emerging", "growing", "returning"}


def test_a_tiny_log():
    visits = [[0, 1]] * 14 + [[2, 3, 3]] * 9 + [[4]] * 4 + [[5], [6], [7]]
    result = planted.report(sessions_of(visits, list("abcdefgh"), MONDAY + HOUR * np.arange(30)))
    found = [(p.id, p.name, p.sessions, p.entry, p.depth, p.trend) for p in result.profiles]
    assert found == [
        ("p1", "a + b", 14, "a", 2, None),
        ("p2", "c + d", 9, "c", 3, None),
        ("p3", "e", 4, "e", 1, None),
    ]
    assert (result.unmatched_share, result.unit, result.note) == (0.1, "hour", trends.TOO_SHORT)


@pytest.mark.parametrize("count", [0, 1, 50])
@pytest.mark.parametrize("step", [None, 1, 5 * DAY])
def test_sessions_with_nothing_in_common_have_no_profiles(count, step):
    starts = MONDAY + step * np.arange(count) if step and count else None
    result = planted.report(sessions_of([[p] for p in range(count)], page_names(count), starts))
    assert (result.profiles, result.unmatched) == ([], count)
    assert result.note


def test_a_half_finished_day_is_not_a_trend():
    """Page 0 is for the night and page 1 for the day, and the log ends at dawn."""
    starts = MONDAY + np.arange(0, 14 * DAY + 6 * HOUR, 60)
    visits = [[int(start % DAY >= 6 * HOUR)] for start in starts]
    result = planted.report(sessions_of(visits, ["night", "day"], starts))
    assert [profile.trend for profile in result.profiles] == ["stable", "stable"]
    assert result.complete == [True] * 14 + [False]


def test_names_put_telling_pages_first_and_differ():
    profiles = [
        {"/": 1.0, "/docs": 0.9, "/faq": 0.2},
        {"/": 1.0},
        {"/": 1.0, "/shop": 0.9, "/cart": 0.8},
        {"/": 1.0, "/about": 0.3},
        {"/": 1.0},
        {},
    ]
    assert name_profiles(profiles, [50, 400, 40, 30, 20, 10]) == [
        "/docs + /",
        "/",
        "/shop + /cart",
        "/ + /about",
        "/ (5)",
        "(no common page)",
    ]
