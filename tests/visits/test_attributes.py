"""What is said of each session, and which hosts are the site's own."""

import csv
import random

import duckdb
import pytest

import smds_cli
from smds_cli.ingest import appending
from smds_cli.store import blocks
from smds_cli.visits import slices
from tests.logs import full_records, line, pages
from tests.visits.crowd import by_start, crowd

DAY = 86400


def arrivals(path, **settings):
    return [(row["channel"], row["source"]) for row in full_records(path, **settings)]


def own_hosts(path, **settings):
    return smds_cli.explain(path, **settings).own_hosts


@pytest.mark.parametrize("host", [None, "www.example.com"])
def test_attributes_equal_the_planted_ones(write, host):
    lines, truth = crowd(0, host=host)
    assert by_start(full_records(write(lines))) == truth
    assert own_hosts(write(lines)) == ["example.com"]


def test_cron_runs_in_any_order_give_the_same(write, state, monkeypatch):
    lines, truth = crowd(1, days=60)
    monkeypatch.setattr(appending, "FIRST_CHUNK_BYTES", 20_000)
    monkeypatch.setattr(appending, "CHUNK_BYTES", 20_000)
    monkeypatch.setattr(slices, "ROWS_PER_MB", 3)
    monkeypatch.setattr(blocks, "REQUESTS_AT_ONCE", 100)
    for first in random.Random(1).sample(range(0, len(lines), 700), -(-len(lines) // 700)):
        found = full_records(
            write(lines[first : first + 700], f"{first}"), state=state, memory_mb=64
        )
    assert by_start(found) == truth


def test_sessions_that_share_times_and_pages_keep_their_order(write):
    lines = [
        line("/a", 0, f"192.0.2.{n}", referrer=f"https://{n % 20}.example/") for n in range(40)
    ]
    lines += [line("/order", 9, f"192.0.2.{n}", method="POST") for n in range(20)]
    lines += [line(page, 0, page) for page in ("/", "/b")]
    found = full_records(write(lines))
    assert [row["entry"] for row in found] == ["/", *["/a"] * 40, "/b"]
    assert full_records(write(lines[39::-1] + lines[40:])) == found


def test_exports_carry_the_attributes(smds, write):
    lines, _ = crowd(2, 60, host="example.com")
    expected = [
        (
            page,
            referring,
            *(row[key] for key in "channel source campaign device host entry".split()),
        )
        for row in full_records(write(lines))
        for page, referring in zip(row["pages"], row["referring_pages"], strict=True)
    ]
    header, *rows = csv.reader(smds("sessions", write(lines), "--format", "csv").out.splitlines())
    assert header[:5] == ["session", "visitor", "step", "time", "page"]
    assert [tuple(cell or None for cell in row[4:]) for row in rows] == expected
    smds("sessions", write(lines), "--export", "views.parquet")
    assert duckdb.sql(f"select {', '.join(header[4:])} from 'views.parquet'").fetchall() == expected


def test_an_export_of_several_hosts_reads_back(smds, write):
    lines = [f"{host} {line('/', 9 * n)}" for n, host in enumerate(["a.test", "b.test", "a.test"])]
    path = write([*lines, f"b.test {line('/', 99, 'x')}", f"a.test {line('/', 109, 'x')}"])
    smds("sessions", path, "--export", "views.csv")
    assert pages("views.csv") == pages(path) == [["/", "b.test/", "/"], ["b.test/", "/"]]


def test_a_log_with_no_referrers_has_no_channel_but_by_its_tags(write):
    lines = [line("/a"), line("/a?utm_medium=email", 9, "192.0.2.8")]
    for ending in ("", ' "-" "-"'):
        path = write([text.partition(' "-"')[0] + ending for text in lines])
        assert arrivals(path) == [("unknown", None), ("email", None)]


def test_a_campaign_outlasts_a_redirect(write):
    lines = [line("/ad?gclid=1", status=301), line("/x", 1, status=302), line("/en/", 2)]
    assert arrivals(write(lines)) == [("paid", None)]
    assert arrivals(write([lines[0], line("/en/", 600)])) == [("direct", None)]


def visitors(count, at, *requests):
    """Each asks for the same targets, given with their referrers and their seconds."""
    return [
        line(target, at + 100 * n + second, f"192.0.2.{n}", referrer=referrer)
        for n in range(count)
        for target, referrer, second in requests
    ]


OURS, THEIRS = "https://ours.example", "https://theirs.example"


@pytest.mark.parametrize(
    ("requests", "expected"),
    [
        ([("/", "-", 0), ("/a", f"{OURS}/", 20)], True),
        ([("/a", f"{THEIRS}/", 0), ("/x.css", f"{OURS}/a", 1)], True),
        ([("/a", f"{THEIRS}/a", 0), ("/b", f"{OURS}/a", 30)], True),
        ([("/a", f"{THEIRS}/", 0), ("/x.css", f"{OURS}/", 1)], True),  # only origins are sent
        ([("/", "-", 0), ("/x.css", f"{OURS}/", 1), ("/a", f"{THEIRS}/", 40)], True),
        ([("/", "-", 0), ("/cart", f"{OURS}/", 9), ("/thanks", f"{THEIRS}/", 90)], True),
        ([("/", "-", 0), ("/a", "https://www.google.com/", 20)], False),
        ([("/", f"{THEIRS}/", 0), ("/", f"{THEIRS}/", 5), ("/a", f"{THEIRS}/", 9)], False),
        ([("/photo.jpg", f"{THEIRS}/blog", 0)], False),
        ([("/widget", f"{THEIRS}/", 0), ("/widget.js", f"{THEIRS}/", 1)], False),
    ],
)
@pytest.mark.parametrize("count", [1, 12])
def test_own_hosts_are_told_from_links_spam_and_embeds(write, requests, expected, count):
    assert own_hosts(write(visitors(count, 0, *requests))) == ["ours.example"] * expected


def test_own_hosts_show_even_where_no_two_requests_share_an_address(write):
    lines = [line(f"/{n}", 30 * n, f"192.0.2.{n}", referrer=f"{OURS}/{n - 1}") for n in range(5)]
    assert own_hosts(write(lines)) == ["ours.example"]


def test_one_coincidence_does_not_make_a_partner_our_own(write):
    lines = visitors(30, 0, ("/b", f"{THEIRS}/a", 0))
    assert own_hosts(write([line("/a", -9, "192.0.2.0"), *lines])) == []


def test_a_partner_that_more_come_from_than_stay_on_is_not_our_own(write):
    lines = visitors(2, 0, ("/", "-", 0), ("/a", f"{THEIRS}/", 20))
    lines += visitors(5, DAY, ("/a", f"{THEIRS}/", 0), ("/b", f"{OURS}/a", 20))
    assert own_hosts(write(lines)) == ["ours.example"]


def test_later_lines_of_a_day_teach_a_stores_site_model(write, state):
    lines = visitors(1, 0, ("/a", "-", 0), ("/b", f"{OURS}/a", 20))
    assert own_hosts(write(lines[:1]), state=state) == []
    assert own_hosts(write(lines), state=state) == ["ours.example"]


def test_a_referring_page_is_one_that_people_viewed(write):
    lines = [line("/a"), line("/gone", 9, status=404), line("/b", 20, referrer=f"{OURS}/gone")]
    [found] = full_records(write(lines), own_hosts="ours.example")
    assert found["referring_pages"] == [None, None]


def test_a_host_is_our_own_only_around_the_days_that_show_it(write):
    lines = visitors(1, 0, ("/", "-", 0), ("/a", f"{OURS}/", 20))
    for day in (-30, 10, 30):
        lines += visitors(1, day * DAY, ("/b", f"{OURS}/x", 0))
    assert [channel for channel, _ in arrivals(write(lines))] == [
        *("referral", "direct", "direct", "referral")
    ]


def test_users_can_name_own_hosts_and_channels(write):
    path = write(visitors(1, 0, ("/a", "https://forum.theirs.example/t", 0)))
    assert arrivals(path, own_hosts="https://forum.theirs.example/") == [("direct", None)]
    found = arrivals(path, channels={"social": "theirs.example"})
    assert found == [("social", "forum.theirs.example")]
    path = write(visitors(1, 0, ("/", "-", 0), ("/a", f"{THEIRS}/", 20)))
    assert own_hosts(path, channels={"referral": ["theirs.example"]}) == []


def test_an_action_belongs_to_no_session_but_its_own(write):
    lines = [line("/a"), *(line(f"/{n % 2}", 5000 + n * 20) for n in range(4))]
    lines += [line("/order", 5070, method="POST"), line("/order", 0, "x", method="POST")]
    assert [row["posts"] for row in full_records(write(lines), max_steps=3)] == [[]]
