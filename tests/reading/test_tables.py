"""Event tables, and the exports that make them."""

import gzip

import duckdb
import pytest

import smds_cli
from smds_cli.exceptions import InputError
from tests.logs import counts, pages, records, spmf

ROWS = [
    ("u1", "2025-03-25 09:00:00", "/a"),
    ("u2", "2025-03-25 09:00:05", "Home, new"),
    ("u1", "2025-03-25 09:01:00", "/b"),
]
CLEAN = [
    {"start": "2025-03-25T09:00:05Z", "pages": ["Home, new"]},
    {"start": "2025-03-25T09:00:00Z", "pages": ["/a", "/b"]},
]


def table(mark=",", end="\n", header=("visitor", "time", "page"), day="2025-03-25 "):
    rows = [header, *((who, at.replace("2025-03-25 ", day), f'"{page}"') for who, at, page in ROWS)]
    return "".join(mark.join(row) + end for row in rows)


@pytest.mark.parametrize(
    "content",
    [
        table(),
        table("\t"),
        table(";", "\r\n"),
        table(end="\r"),
        table()[:-1],
        "\ufeff" + table(header=("User ID", " Timestamp", "URL")),
        "Clicks in March\n\n" + table().replace("\nu2", "\n\n,,\nu2"),
        table(day="25/03/2025 "),
        table(day="3/25/2025 "),
        table(day="25.03.2025 "),
        table(day="25 Mar 2025 "),
        table(day="2025-03-25T"),
        table(header=("visitor", "date", "time", "page"), day="2025-03-25,"),
        gzip.compress(table().encode()),
        table(end=",\n"),
        table(end=",,\r\n"),
        "".join(f"{n or ''},{row}" for n, row in enumerate(table().splitlines(True))),
    ],
    ids=range(17),
)
def test_tables_as_people_save_them(write, content):
    assert records(write(content, "events.csv")) == CLEAN


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (table(day="05/03/2025 "), "day first or month first"),
        (table(header=("who", "when", "where")), "who, when, where.*fields"),
        (table().replace("/b", "/é").encode("cp1252"), "encoding"),
        (table().encode("utf-16"), "UTF-16"),
        (b"PAR1 not really", "cannot read the table"),
    ],
    ids=range(5),
)
def test_ambiguous_tables_name_the_cause(write, content, cause):
    with pytest.raises(smds_cli.SmdsError, match=cause):
        records(write(content, "events.csv"))


def test_columns_and_time_format_can_be_named(write):
    path = write(table(header=("who", "when", "where"), day="25|03|2025 "), "events.csv")
    fields = {"visitor": "who", "time": "when", "page": "where"}
    assert records(path, fields=fields, time_format="%d|%m|%Y %T") == CLEAN


def test_bad_rows_are_counted_and_events_go_by_their_milliseconds(write):
    rows = [
        "user,ts,event",
        "#1,1741165200900,feed",
        "#1,1741165200100,login",
        ",1741165200100,x",
        "u,soon,x",
    ]
    assert (pages(write(rows)), counts(write(rows)).dropped) == (
        [["login", "feed"]],
        {"malformed": 2},
    )


@pytest.mark.parametrize("form", ["csv", "parquet", "spmf"])
def test_an_export_reads_back_as_the_same_sessions(smds, write, site_log, form):
    path = write(site_log)
    assert smds("sessions", path, "--export", f"out.{form}") == (0, "", "")
    assert pages(path.with_name(f"out.{form}")) == pages(path)
    assert smds("sessions", f"out.{form}").err == ""


def test_events_are_names_and_a_missing_visitor_is_nobody(smds, write):
    rows = [
        "user,ts,event",
        *(f"u,174116520{n},{name}" for n, name in enumerate(["Step #1", "Step #2", "Search.Map"])),
    ]
    outcome = smds("sessions", write([*rows, "NULL,1741165200,x"]), "--json")
    assert outcome.json()["pages"] == ["Step #1", "Step #2", "Search.Map"]
    assert "row 4 below the header has no visitor" in outcome.err


def test_parquet_has_typed_columns(smds, write, site_log):
    smds("sessions", write(site_log), "--export", "views.parquet")
    [(sessions, first)] = duckdb.sql(
        "select max(session), year(min(time)) from 'views.parquet'"
    ).fetchall()
    assert (sessions, first) == (len(pages(write(site_log))), 2025)


def test_spmf_as_people_save_it(write):
    text = (
        "\ufeff# clicks\r\n@ITEM=2=/b\r\n<0> 1 -1 <1> 2 -1 -2\r\n\r\n3\t-1  -2\r\noops\r\n1 -1 1 -1"
    )
    assert (pages(write(text)), counts(write(text)).dropped) == (
        [["1", "/b"], ["3"], ["1", "1"]],
        {"malformed": 1},
    )


def test_spmf_files_may_come_in_any_order_but_not_with_logs(write, site_log):
    one, other = write(spmf([[1, 2]]), "a"), write(spmf([[3]]), "b")
    assert pages([one, other]) == pages([other, one])
    with pytest.raises(smds_cli.SmdsError, match="together"):
        pages([one, write(site_log)])


def test_a_row_cut_off_in_any_cell_counts_once(write, tmp_path):
    text = "page,time,status,visitor\n" + "".join(
        f"/{n},2025-03-25 09:0{n}:00,200,ann\n" for n in range(3)
    )
    for cut in (3, 7, 20):
        for content in (text[:-cut], text):
            found = counts(write(content, "events.csv"), state=tmp_path / f"{cut}")
        assert (found.read, found.views) == (3, 3)


def test_a_cut_off_archive_gives_its_whole_rows(write):
    text = table() + "u3,2025-03-25 09:05:00,/half"
    assert records(write(gzip.compress(text.encode())[:-8], "events.csv.gz")) == CLEAN


def test_clients_are_ignored_in_a_table_with_no_agents(write):
    path = write(table().replace("u1", "192.0.2.7"), "events.csv")
    assert records(path, ignore_clients="192.0.2.0/24") == CLEAN[:1]


def test_a_column_of_event_names_holds_no_urls(write):
    names = ["Yes/No?", "I/O#1", "Node.js/Express", "UI/Node.js", "a/b test.png", "Filter: a=1&b=2"]
    rows = [f"u,2025-03-05 09:0{n},{name}" for n, name in enumerate([*names, "/a?utm_source=x"])]
    assert pages(write(["user,time,event", *rows], "t.csv")) == [[*names, "/a"]]


def test_a_likely_column_is_not_left_unread(write):
    path = write(["user,time,page,rc", "u,2025-03-05 09:00,/a,200", "u,2025-03-05 09:01,/b,404"])
    with pytest.raises(InputError, match="status: rc"):
        pages(path)
    assert pages(path, fields={"status": "rc"}) == [["/a"]]
    assert pages(path, fields={"status": "none"}) == [["/a", "/b"]]


@pytest.mark.parametrize(
    ("column", "cells", "kept"),
    [
        ("method", ["", "Google"], ["/0", "/1"]),
        ("status", ["active", "closed"], ["/0", "/1"]),
        ("status", ["", "404"], ["/0"]),
        ("campaign_code", ["301", "404"], ["/0", "/1"]),
    ],
)
def test_an_applications_own_columns_drop_no_event(write, column, cells, kept):
    rows = [f"u,2025-03-05 09:0{n},/{n},{cell}" for n, cell in enumerate(cells)]
    assert pages(write([f"user,time,page,{column}", *rows])) == [kept]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",2025-03-05 09:00,/a,200,", "no visitor in `user`"),
        ("u,2025-03-05 29:00,/a,200,", "no readable time in `time`"),
        ("u,2025-03-05 09:00 BST,/a,200,", "`BST` is ambiguous"),
        ("u,2025-03-05 09:00,/a,200 OK,", "no status in `status`"),
        ("u,2025-03-05 09:00,/a,200,PM", "`half` holds AM and PM"),
    ],
)
def test_the_message_names_the_column(write, row, cause):
    with pytest.raises(InputError, match=cause):
        pages(write(["user,time,page,status,half", row]))


def test_a_table_that_runs_backwards_keeps_to_one_repeated_hour(write):
    rows = [
        f"u,2025-10-26 {clock},/{n}" for n, clock in enumerate(["02:20", "02:10", "02:00", "01:50"])
    ]
    assert pages(write(["user,time,page", *rows]), timezone="Europe/Berlin") == [
        ["/3", "/2", "/1", "/0"]
    ]
