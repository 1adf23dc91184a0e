"""`where`, `since` and `until` take whole sessions, and disturb nothing else."""

import pytest

import smds_cli
from smds_cli.api import clusters, stages
from smds_cli.mining.dynaweb.miner import DynaWeb
from tests.logs import counts, full_records, line, pages, spmf, visit
from tests.visits.crowd import by_start, crowd

DAY = 86400
LINES, TRUTH = crowd(3, host="www.example.com")


@pytest.mark.parametrize(
    ("where", "wanted"),
    [
        (
            ["channel=paid", "device=mobile"],
            lambda s: (s["channel"], s["device"]) == ("paid", "mobile"),
        ),
        ("channel!=direct, Search", lambda s: s["channel"] not in ("direct", "search")),
        ({"device": ["mobile", "tablet"]}, lambda s: s["device"] in ("mobile", "tablet")),
        ("source=google.co*", lambda s: s["source"] in ("google.com", "google.co.uk")),
        ("source=www.google.com", lambda s: s["source"] == "google.com"),
        ("campaign=*", lambda s: s["campaign"]),
        ("campaign=", lambda s: not s["campaign"]),
        ("campaign!=may sale", lambda s: s["campaign"] != "May sale"),
        ("host=example.com", lambda s: True),
        ("entry=/a,/d", lambda s: s["entry"] in ("/a", "/d?page=2")),
        ("saw!=/cart", lambda s: "/cart" not in s["pages"]),
        ("saw=POST /order", lambda s: any(post["status"] == 303 for post in s["posts"])),
    ],
)
def test_where_equals_a_plain_filter(write, where, wanted):
    path, expected = write(LINES), list(filter(wanted, TRUTH))
    assert by_start(full_records(path, where=where)) == expected != []
    left_out = sum(len(row["pages"]) for row in TRUTH if not wanted(row))
    assert counts(path, where=where).dropped.get("not_selected", 0) == left_out


@pytest.mark.parametrize(
    "command", ["mine", "dynaweb", "changes", "report", "paths --page /cart", "sessions --explain"]
)
def test_every_command_selects(smds, write, command):
    flags = ["--where", "device=mobile", "--since", "7d", "--json"]
    wanted = [row for row in TRUTH if row["device"] == "mobile" and row["start"] > "2025-03-09"]
    assert smds(*command.split(), write(LINES), *flags).json()["sessions"] == len(wanted)


def test_failures_go_with_their_sessions(write):
    path = write([*LINES, "www.example.com " + line("/gone", 50, status=404)])
    wanted = [row for row in TRUTH if row["channel"] == "search"]
    failed = sum(item["page"] == "/gone" for row in wanted for item in row["failures"])
    totals = [
        smds_cli.paths(path, pages="/gone", **selection).page.failed_for.total
        for selection in ({"where": "channel=search"}, {}, {"until": "2026-01-01"})
    ]
    assert totals[0] == failed < totals[1] == totals[2]


def test_the_report_says_what_it_is_about(smds, write, tmp_path):
    smds("report", write(LINES), "--where", "source!=<b>")
    assert "source!=&lt;b&gt;" in (tmp_path / "smds-out/report.html").read_text()


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("chanel=paid", "mean `channel`"),
        ("device=phone", "tablet, mobile"),
        ("paid", "KEY=VALUE"),
        ("source=t.co,device=mobile", "its own --where"),
    ],
)
def test_a_slip_is_named_before_any_log_is_read(smds, where, cause):
    outcome = smds("mine", "missing.log", "--where", where)
    assert (outcome.code, cause in outcome.err) == (2, True)


@pytest.mark.parametrize("command", ["report", "sessions --format parquet --export out"])
def test_an_empty_selection_says_what_there_is(smds, write, command):
    outcome = smds(*command.split(), write(LINES), "--where", "campaign=june")
    assert (outcome.code, "The commonest: " in outcome.err, "thé" in outcome.err) == (0, True, True)


def test_an_empty_selection_is_not_blamed_on_the_log(write):
    [finding] = smds_cli.report(write(visit(["/a", "/b"])), where="channel=paid").findings
    assert finding.text == "The selection leaves out all 2 page views."


def test_a_selection_that_was_not_typed_is_named(smds, write):
    assert smds("mine", write(LINES), "--where", "channel=paid", "--since", "7d").err == ""
    assert "Only the sessions with: channel=paid; since 7d" in smds("mine").err


def test_an_unknown_channel_names_its_setting(write):
    with pytest.raises(
        smds_cli.SmdsError, match=r"`site\.channels`: Invalid enum value 'socail'\.$"
    ):
        smds_cli.mine(write(LINES), channels={"socail": "a.example"})


def test_spmf_is_selected_by_its_items(write):
    path = write(spmf([[1, 2], [2, 3], [3]]))
    assert pages(path, where=["saw=2", "entry!=1", "channel=unknown"]) == [["2", "3"]]


def test_a_period_takes_whole_sessions_by_their_start(write):
    path = write(visit(["/landing", "/cart", "/thanks"], 15 * 3600 - 30))  # over midnight
    assert counts(path, since="2025-03-06").dropped == {"outside_period": 3}
    assert pages(path, until="2025-03-05") == [["/landing", "/cart", "/thanks"]]


def days(numbers, each=20):
    return [
        line(f"/{day}", day * DAY + 60 * n, f"192.0.2.{n}") for day in numbers for n in range(each)
    ]


@pytest.mark.parametrize(
    "strays",
    [
        [],
        days([10], 1),
        days([12], 5),
        days([40], 200),
        days([400, 401], 30),
        days([-9000], 1),
        days([400, 401, 402], 1),
        days(range(100, 120), 1),
        days(range(100, 200, 7), 1),
        days([11, 13, 15], 1),
    ],
    ids=range(10),
)
def test_relative_dates_count_from_the_last_day_of_sustained_traffic(write, strays):
    path = write([*days(range(10)), *strays])

    def seen(**period):
        return sorted({int(page[1:]) for [page] in pages(path, **period)} & set(range(10)))

    assert seen(since="1w") == seen(since="7d") == [3, 4, 5, 6, 7, 8, 9]
    assert (seen(since="4d", until="2d"), seen(since="12h")) == ([6, 7], [9])


def test_traffic_that_resumes_counts_from_its_third_day(write):
    assert pages(write(days([0, 1, 2, 50, 51, 52])), since="1d") == [["/52"]] * 20


@pytest.mark.parametrize(
    "lines",
    [
        days(range(0, 200, 14)),
        days(range(0, 99, 8)),
        days([0, 1, 2], 200) + days(range(3, 7), 8),
        days([0, 1, 2], 100) + days(range(50, 70), 10),
        days([0], 240) + days([1, 2, 3], 10),
    ],
    ids=["fortnightly", "every eighth day", "a fall", "a pause and a fall", "a flood at first"],
)
def test_thin_traffic_that_lasts_is_sustained(write, lines):
    path = write(lines)
    assert {page for [page] in pages(path, since="1d")} == set(pages(path)[-1])


def test_a_few_early_strays_do_not_outlast_one_day_of_traffic(write):
    assert pages(write(days([-900, -899, -898], 1) + days([0], 50)), since="1d") == [["/0"]] * 50


def test_relative_days_follow_the_zone(write):
    path = write(days(range(3), 240))  # from 09:00 to 13:00 UTC
    assert len(pages(path, since="1d", timezone="Etc/GMT-13", keep_bots=True)) == 120


@pytest.mark.parametrize("selection", [{"since": "2d"}, {"where": "device=mobile"}])
def test_a_selection_keeps_each_profiles_id(write, site_log, selection):
    path = write(site_log)
    whole = {p.id: p for p in smds_cli.dynaweb(path, batch_size=100, top=200).profiles}
    part = smds_cli.dynaweb(path, batch_size=100, top=200, **selection)
    assert len(part.profiles) > 6
    for profile in part.profiles:
        assert profile.name == whole[profile.id].name
        assert 0 < profile.sessions <= whole[profile.id].sessions
    assert sum(profile.sessions for profile in part.profiles) + part.unmatched == part.sessions


def test_a_segment_that_died_out_does_not_move_the_latest_period(write):
    gone = [line("/a?gclid=1", n * 3600, f"198.51.100.{n}") for n in range(200)]
    result = smds_cli.changes(write([*gone, *days(range(30), 200)]), where="channel=paid")
    assert (result.latest.label, result.latest.sessions) == ("2025-03-27 to 2025-04-02", 0)
    assert result.note is None


def test_selections_evict_none_of_the_whole_historys_work(write, site_log, state, monkeypatch):
    whole = smds_cli.report(write(site_log), state=state, batch_size=100)
    for number in range(1, 5):
        smds_cli.report(state=state, batch_size=100, since=f"{number}d", where="device!=mobile")
    monkeypatch.setattr(clusters, "mine_batch", None)
    monkeypatch.setattr(DynaWeb, "learn", None)
    assert smds_cli.report(state=state, batch_size=100, top=19).sessions == whole.sessions
    monkeypatch.setattr(stages.Stages, "history", None)
    assert smds_cli.report(state=state, batch_size=100) == whole
