"""A table's times are read rightly, or refused with the cause."""

import duckdb
import pytest

import smds_cli
from tests.logs import counts, records


def table(*times, header="time"):
    return f"user;{header};page\n" + "".join(f"u{n};{time};/a\n" for n, time in enumerate(times))


def starts(path, **settings):
    return [record["start"] for record in records(path, **settings)]


@pytest.mark.parametrize(
    "time",
    [
        *("202503132101", "20250313210100", "20250313T2101", "20250313 2101", "20250313 21:01"),
        *("20250313210100250", "20250313T220100+0100", "202503132101.0"),
        *("45729.87569", "45729,87569", "45729.8756944444"),
        *("1741899660", "1741899660000", "1741899660000000"),
        *("3/13/2025, 9:01:00\u202fPM", "3/13/25 9:01pm", "2025-03-13 9:01 p.m."),
        *("13.03.2025 22:01 +01:00", "Thu, 13 Mar 2025 21:01:00 GMT"),
        *("Mar 13, 2025 @ 21:01:00.000", "13/03/2025 21:01:00.1234567"),
    ],
)
def test_spellings_of_one_time(write, time):
    assert starts(write(table(time))) == ["2025-03-13T21:01:00Z"]


def test_milliseconds_of_the_last_century_are_no_compact_time(write):
    assert starts(write(table("893000000000"))) == ["1998-04-19T15:33:20Z"]


def test_a_compact_time_cut_short_is_no_epoch_time(write):
    assert counts(write(table("202503130900", "2025031309"))).dropped == {"malformed": 1}


@pytest.mark.parametrize(
    ("time", "cause"),
    [
        ("2025031309", "could be a date or count from 1970.*%Y%m%d%H"),
        ("250313090000", "could be a date or count from 1970.*%y%m%d%H%M%S"),
        ("45729", "no time of day"),
        ("20250313", "no time of day"),
        ("2025-03-13", "no time of day"),
        ("09:00", "no day"),
        ("1.74117E+12", "scientific"),
        ("ann@192.0.2.7", r"`xxx@999\.9\.9\.9` is not a date"),
    ],
)
def test_unclear_times_name_the_cause(write, time, cause):
    with pytest.raises(smds_cli.SmdsError, match=cause):
        starts(write(table(time)))


@pytest.mark.parametrize(
    ("times", "given", "advised"),
    [
        (["3/4/2025 9:01:30 PM"], "%m/%d/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p"),
        (["3/4/2025 9:01:30.5pm"], "%m/%d/%Y %I:%M", "%m/%d/%Y %I:%M:%S.%f%p"),
        (["2025-03-04T21:01:30"], "%FT%R", "%Y-%m-%dT%H:%M:%S"),
        (["3/4/25 1:00:00", "3/4/25 9:01:30 PM"], "%D %T", "%m/%d/%y %I:%M:%S %p"),
    ],
)
def test_a_format_that_leaves_a_part_unread_is_refused_with_advice(write, times, given, advised):
    path = write(table(*times))
    with pytest.raises(smds_cli.SmdsError, match=f"unread. Use `time_format: '{advised}'`"):
        starts(path, time_format=given)
    assert starts(path, time_format=advised)[-1] == "2025-03-04T21:01:30Z"


def test_a_later_time_with_a_part_unread_is_malformed(write):
    path = write(table("3/4/25 1:00", "3/4/25 1:00 nachm."))
    assert counts(path, time_format="%D %R").dropped == {"malformed": 1}


@pytest.mark.parametrize("time", ["3/4/25 22:01:30.25+01:00", "[3/4/25 21:01:30]"])
def test_a_format_need_not_name_fraction_zone_or_brackets(write, time):
    assert starts(write(table(time)), time_format="%D %T") == ["2025-03-04T21:01:30Z"]


def test_a_format_reads_a_time_in_the_last_cell(write):
    path = write("who,what,time\nu,GET /a HTTP/1.1,3/4/25 21:01\n")
    fields = {"visitor": "who", "request": "what"}
    assert starts(path, time_format="%D %R", fields=fields) == ["2025-03-04T21:01:00Z"]


@pytest.mark.parametrize(
    ("header", "cells", "settings"),
    [
        ("Date;Time", "13/03/2025;9:00 PM", {}),
        ("Date;Time", "13|03|2025;21:00", {"time_format": "%d|%m|%Y %H:%M"}),
        ("signup_date;event_date;event_time", "2020-01-01;20250313;210000", {}),
        ("Visit time (UTC);Visit date", "21:00;2025-03-13 00:00:00", {}),
        ("date;time_of_day", "2025-03-13;21:00", {}),
        ("day;time", "45729;21:00", {}),
        ("date;time", "45729;0,875", {}),
        ("date;timestamp", "2020-01-01;2025-03-13 21:00", {}),
        ("Datum;Uhrzeit", "13.03.2025;21:00", {"fields": {"time": "Datum + Uhrzeit"}}),
    ],
)
def test_day_and_time_in_two_columns(write, header, cells, settings):
    assert starts(write(table(cells, header=header)), **settings) == ["2025-03-13T21:00:00Z"]


def test_the_day_of_something_else_is_not_taken(write):
    with pytest.raises(smds_cli.SmdsError, match="no day"):
        starts(write(table("2020-01-01;21:00", header="signup_date;time")))


def test_parquet_has_day_and_time_as_types(tmp_path):
    cells = "7 as user, date '2025-03-13' as event_date, time '21:00' as event_time, '/a' as page"
    duckdb.sql(f"select {cells}").write_parquet(str(path := tmp_path / "t.parquet"))
    assert starts(path) == ["2025-03-13T21:00:00Z"]
