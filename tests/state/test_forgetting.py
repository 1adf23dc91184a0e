"""`smds forget` and `keep_days`."""

import time

import pytest

import smds_cli
from benchmarks.synthetic import Site
from smds_cli.exceptions import ConfigError
from tests.logs import T0, counts, full_records, line, pages, visit
from tests.stores import all_bytes, stored

DAY = 86400


def day(number, visitors=20, word=""):
    extras = {"agent": f"Demo/{word}", "referrer": f"https://{word}x.example/{word}"}
    targets = [f"/{number}{word}?utm_campaign={word}", f"/{word}.png", "/b", f"/{word}.js"]
    return [
        text
        for n in range(visitors)
        for text in visit(
            targets, number * DAY + 100 * n, client=f"192.0.{number % 99}.{n}", **extras
        )
    ]


OLD, NEW = day(0, word="bygone") + day(1), day(2) + day(3)


def test_the_old_data_leaves_the_file_and_stays_away(smds, write, state):
    path = write([*OLD, "junk", *NEW])
    smds("report", path, "--state", state)
    smds("report", path, "--state", state, "--where", "channel=referral")
    [(visitor,), *_] = stored(state, "requests", "visitor")
    assert b"bygone" in all_bytes(state)
    result = smds("forget", "--before", "2025-03-07", "--state", state, "--json").json()
    assert (result["before"], result["lines"]) == ("2025-03-07T00:00:00Z", len(OLD))
    late = write(day(-1, word="bygone"), "late.log")
    expected = full_records(write(NEW, "new.log"))
    for logs, forgotten in (([], len(OLD)), (path, len(OLD)), ([path, late], len(OLD) * 3 // 2)):
        assert b"bygone" not in all_bytes(state)
        assert full_records(logs, state=state) == expected
        lines = counts([], state=state)
        assert lines.dropped == {"asset": len(NEW) // 2, "forgotten": forgotten, "malformed": 1}
    assert b"bygone" not in all_bytes(state)
    for table in ("requests", "asset_requests", "marks"):
        times, visitors = zip(*stored(state, table, "time", "visitor"), strict=True)
        assert min(times) >= T0 + 2 * DAY and visitor not in visitors
    assert "2025-03-07" in smds("status", "--state", state).out


def test_the_file_shrinks(write, site_log, state):
    smds_cli.mine(write(site_log), state=state)
    before = smds_cli.status(state=state).bytes
    assert smds_cli.forget(before="1d", state=state).bytes == smds_cli.status(state=state).bytes
    assert smds_cli.status(state=state).bytes < 0.8 * before


def test_the_cut_off_never_moves_back_and_follows_the_zone(write, state):
    counts(write(OLD + NEW), state=state, timezone="Asia/Tokyo")
    assert smds_cli.forget(before="2025-03-07", state=state).before == "2025-03-06T15:00:00Z"
    again = smds_cli.forget(before="2025-01-01", state=state)
    assert (again.before, again.lines) == ("2025-03-06T15:00:00Z", 0)


def test_all_can_be_forgotten_and_the_store_goes_on(write, state):
    smds_cli.report(write(OLD), state=state)
    smds_cli.forget(before="2025-03-07", state=state)
    assert smds_cli.report(state=state).lines.dropped == {"forgotten": len(OLD)}
    assert smds_cli.report(write(OLD + NEW), state=state).sessions == 40


@pytest.mark.parametrize(("date", "cause"), [("2105-01-01", "future"), ("soon", "2025-03-05")])
def test_a_bad_date_erases_nothing(write, state, date, cause):
    before = counts(write(OLD), state=state)
    with pytest.raises(ConfigError, match=cause):
        smds_cli.forget(before=date, state=state)
    assert counts([], state=state) == before


def test_forget_needs_a_store(smds):
    assert smds("forget", "--before", "7d").code == 2
    assert "holds no store" in smds("forget", "--before", "7d", "--state", "typo").err


def three_days(first, visitors):
    return [text for number in range(first, first + 3) for text in day(number, visitors)]


@pytest.mark.parametrize(
    "strays",
    [[], day(9, 1), day(30, 1), day(4000, 90), three_days(90, 1), three_days(20_000, 90)],
    ids=range(6),
)
def test_keep_days_under_cron_equals_one_run_whatever_the_strays(write, state, strays):
    lines = []
    for number in range(6):
        lines += day(number) + (strays if number == 3 else [])
        found = smds_cli.mine(write(lines), state=state, keep_days=2)
    assert found == smds_cli.mine(write(lines), keep_days=2)
    assert smds_cli.status(state=state).forgotten_before == "2025-03-09T00:00:00Z"
    assert found.lines.dropped["forgotten"] == 4 * len(day(0))


@pytest.mark.parametrize("later", [(4, 5, 6), (90, 94, 99)])
def test_strays_on_several_days_do_not_outweigh_a_young_store(write, later):
    strays = [line("/x", number * DAY) for number in later]
    assert "forgotten" not in counts(write(day(0, 200) + strays), keep_days=2).dropped


@pytest.mark.parametrize("early", [0, 1])
def test_strays_in_the_first_run_bar_no_later_line(write, state, early):
    first = [line("/a", -99)] * early + [line("/x", 90 * DAY + n) for n in range(12)]
    counts(write(first), state=state, keep_days=30)
    assert (
        counts(write(first + OLD), state=state, keep_days=30).dropped.get("forgotten", 0) == early
    )


def test_stamps_a_few_hours_ahead_move_no_cut_off(write, state):
    now = int(time.time()) - T0
    hours = [*range(-72, 0), *[23] * 30]
    lines = [line("/a", now + 3600 * hour, f"192.0.2.{n}") for n, hour in enumerate(hours)]
    counts(write(lines), state=state)
    assert smds_cli.forget(before="12h", state=state).lines < 72 - 10


def test_a_log_stays_readable_when_its_good_lines_are_forgotten(write, state):
    lines = OLD + ["junk"] * 25
    counts(write(lines), state=state)
    smds_cli.forget(before="2025-03-07", state=state)
    assert pages(write([*lines, *day(2, 1), "junk"]), state=state) == [["/2", "/b"]]


def test_keep_days_applies_when_it_is_set_and_only_then(write, state):
    path = write(OLD + NEW)
    assert [len(pages(path, state=state, keep_days=n)) for n in (None, 3, 2, 9)] == [80, 60, 40, 40]
    assert len(pages(write(day(4), "more.log"), state=state)) == 60


def test_a_run_that_is_refused_forgets_nothing(smds, write, state):
    before = counts(path := write(OLD + NEW), state=state)
    config = write("query_keys: [q]", "other.yaml")
    assert smds("mine", path, "--state", state, "--keep-days", 1, "--config", config).code == 1
    assert counts([], state=state) == before


def test_page_names_outlast_the_days_that_chose_the_main_host(write, state):
    counts(write([f"a.test {text}" for text in day(0) + day(3)]), state=state)
    later = pages(write([f"b.test {text}" for text in day(2, 40)], "b.log"), state=state)[20:]
    smds_cli.forget(before="2025-03-07", state=state)
    assert pages([], state=state) == later
    assert later[-1] == ["/3", "/b"]


def kinds(result):
    """The larger profiles' ids, by the pages that most of their sessions visit."""
    large = (profile for profile in result.profiles if profile.share > 0.04)
    return {frozenset(page for page, w in p.pages.items() if w > 0.6): p.id for p in large}


@pytest.mark.parametrize("batch_size", [200, 1500])
def test_profile_ids_last(write, state, batch_size):
    lines = list(Site(days=16, visits_per_day=150, seed=3).lines())
    settings = {"state": state, "batch_size": batch_size}
    first = kinds(smds_cli.dynaweb(write("".join(lines[: len(lines) // 2])), **settings))
    smds_cli.forget(before="5d", state=state)
    for eighths in range(4, 9):
        path = write("".join(lines[: len(lines) * eighths // 8]))
        found = kinds(smds_cli.dynaweb(path, keep_days=5, **settings))
        lasting = first.keys() & found.keys()
        assert len(lasting) >= 5
        assert {kind: found[kind] for kind in lasting} == {kind: first[kind] for kind in lasting}
    [campaign] = [name for kind, name in found.items() if "/spring-sale" in kind]
    assert campaign not in first.values()


@pytest.mark.parametrize("named", [False, True])
def test_a_question_with_other_settings_changes_no_id(write, site_log, tmp_path, named):
    path, found = write(site_log), []
    for asked in (False, True):
        job = {"state": tmp_path / f"{asked}", "batch_size": 200}
        smds_cli.dynaweb(path, **job)
        if asked:
            smds_cli.dynaweb([path] * named, depth=1, **job)
        if not named:
            smds_cli.forget(before="4d", state=job["state"])
        found.append(kinds(smds_cli.dynaweb(path, keep_days=4, **job)))
    assert found[0] == found[1] != {}


def test_other_settings_learn_afresh_after_forgetting(write, site_log, state):
    smds_cli.dynaweb(write(site_log), state=state)
    smds_cli.forget(before="4d", state=state)
    grouped = smds_cli.dynaweb(state=state, groups=["/blog/*"])
    assert grouped.profiles[0].name == "/blog/*"
