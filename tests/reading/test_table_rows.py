"""Every row of a table is read, counted or refused by its line."""

import random
import re

import duckdb
import pytest

import smds_cli
from smds_cli.read import event_tables, table_columns
from smds_cli.read.files import opened
from smds_cli.read.formats import presets
from smds_cli.schema import FIELDS, NO_NUMBER
from tests.logs import counts, full_records, pages
from tests.stores import stored

HEADER = "user,time,page,title\n"


def row(number, page=None, title="T"):
    return f"ann,2025-03-25 09:00:{number:02},{page or f'/{number}'},{title}\n"


def rows(start, stop):
    return "".join(map(row, range(start, stop)))


def converted(path):
    with opened(str(path)) as file:
        table = event_tables.find_table(file.peek(4096), {})
        with event_tables.as_text(file, table, {}, [b""], 64) as (text, cells):
            return text.peek(1 << 20), cells


def identity(path):
    return re.sub(rb'\t"".*', b"", converted(path)[0])


@pytest.mark.parametrize(
    "rest",
    [
        row(2, title='"Best of') + rows(3, 50),
        row(2, title='"Best of') + row(3),
        row(2, title='"Best of') + rows(3, 50) + row(50, title='disk 5"') + rows(51, 55),
        row(2, title='"Best of') + row(3, title='"Worst of') + rows(4, 9),
        row(2, '"/a') + row(3, '/b"'),
        '"' + row(2) + row(3, title='x"'),
        row(2, title='"Best of') + row(3, title="x" * 1000) * 2200,
    ],
    ids=range(7),
)
def test_a_stray_quote_is_refused_by_its_line(write, rest):
    path = write("March\n" + HEADER + row(1, title='"two\nlines"') + rest, "t.csv")
    with pytest.raises(smds_cli.SmdsError, match=r"line 5: .*Remove the quote") as error:
        pages(path)
    assert "ann" not in str(error.value).partition("line 5")[2]


def test_a_stray_quote_in_the_header_is_refused(write):
    with pytest.raises(smds_cli.SmdsError, match=r"line 1: .*quote"):
        pages(write('user,time,page,"title\n' + rows(1, 4)))


@pytest.mark.parametrize(
    "text",
    [
        HEADER + row(1, title='"Best\r\nof, 2025, all\n\n""time"""') + row(2),
        HEADER + row(1, title='5" disk') + row(2, title='3" disk'),
        HEADER + row(1, title="x" * 200_000) + row(2),
        '"Clicks\nin March",,,\n' + HEADER + rows(1, 3),
        '"Clicks\n' + HEADER + rows(1, 3),
        'user,time,page,"Page\ntitle"\n' + rows(1, 3),
        '"User\nID",time,page,title\n' + rows(1, 3),
        'title,user,time,page\n"a\nb",u,1742893201,/1\n"c\nd",u,1742893202,/2\n',
        'user,time,title,sent,page\nu,1742893201,"a\nb",1742893201,/1\nu,1742893202,,,/2\n',
        HEADER + row(1, title="T,") + row(2, title="T,"),
    ],
    ids=range(10),
)
def test_quotes_and_line_breaks_that_do_no_harm(write, text):
    assert (pages(write(text)), counts(write(text)).read) == ([["/1", "/2"]], 2)


@pytest.mark.parametrize("title", ["T", ""])
@pytest.mark.parametrize("header", [HEADER, "user,time,page,referrer\n"])
def test_a_row_with_too_many_cells_is_malformed(write, header, title):
    path = write(header + row(1) + "\n" + row(2, "Home, new", title) + row(3))
    assert (pages(path), counts(path).dropped["malformed"]) == ([["/1", "/3"]], 1)


def test_short_rows_are_counted(write):
    path = write(HEADER + row(1) + "ann\nann,2025-03-25 09:00:02\n")
    assert counts(path).dropped == {"malformed": 1, "not_a_request": 1}


def test_blank_rows_go_with_the_next_row(write):
    path = write(HEADER + "\n" + row(1) + ",,,\n \n,,,Total\n" + row(2, "a,b"))
    assert counts(path).dropped == {"blank": 4, "malformed": 1}
    text, cells = converted(path)
    assert (text.count(b"\n"), cells.blank_rows(text)) == (2, 4)


@pytest.mark.parametrize(
    ("text", "known_as"),
    [
        (
            HEADER + "\n" + row(1) + ",,,x\n" + row(2, title="a,b") + ' u, 1742893203, "a ""b"""\n',
            "e\tann\t2025-03-25 09:00:01\t/1\ne\tann\t2025-03-25 09:00:02\t/2\n"
            "e\tu\t1742893203\ta 'b'\n",
        ),
        (
            "url,Date,Time,status,user\n/a,3/25/25,9:05:01 pm,200,u\n\n,,,,\n",
            "e\tu\t2025-03-25 21:05:01\t200\t/a\ne\t\t \t\t\n",
        ),
    ],
    ids=range(2),
)
def test_rows_are_known_as_in_format_1(write, text, known_as):
    assert identity(write(text)) == known_as.encode()


def test_new_names_of_fields_leave_a_row_known(write, monkeypatch):
    path = write("user,time,page,verdict,place\nu,1742893201,/a,404,/b\n")
    before = identity(path)
    for field, name in (("status", "verdict"), ("page", "place")):
        monkeypatch.setitem(FIELDS, field, FIELDS[field]._replace(names={"json": name}))
    monkeypatch.setattr(presets, "usual_names", presets.usual_names.__wrapped__)
    assert table_columns.columns_among(["place"], {}).fields == {"page": "place"}
    assert (identity(path), counts(path).dropped) == (before, {"failed": 1})


@pytest.mark.parametrize(
    ("time", "settings"),
    [
        ("2025-03-25 09:0{}:00", {}),
        ("25/03/2025 09:0{}", {}),
        ("20250325090{}00", {}),
        ("3/4/2025 9:0{}:00 PM", {"time_format": "%m/%d/%Y %I:%M:%S %p"}),
    ],
)
def test_a_table_cut_anywhere_grows_to_the_result_of_one_run(write, state, time, settings):
    ends = ['"Café\nbar",T\n', "/b,T\n\n,,,\n", "Home, new,T\n", '/é,"a ""b"""\r\n', "/e,T\n"]
    text = (HEADER + "".join(f"u,{time.format(n)},{end}" for n, end in enumerate(ends))).encode()
    cuts = random.Random(time).sample(range(len(HEADER), len(text)), 6)
    cuts += [text.index(b"\xc3") + 1, text.index(b"bar"), len(HEADER) + 9, len(text)]
    for cut in sorted(cuts):
        grown = counts(write(text[:cut]), state=state, **settings)
    assert grown == counts(write(text), **settings)
    assert pages([], state=state, **settings) == [["Café bar", "/b", "/é", "/e"]]


def test_only_cells_that_are_read_must_be_utf_8(write):
    assert pages(write((HEADER + row(1, title="é")).encode("cp1252"))) == [["/1"]]
    with pytest.raises(smds_cli.SmdsError, match="line 3: wrong encoding"):
        pages(write((HEADER + row(1) + row(2, "/é")).encode("cp1252")))


def test_numbers_as_spreadsheets_show_them(write, state):
    numbers = ["1.512;0,25", "2,048,000;1.5", "512.0;1,250"]
    text = ["user;time;page;bytes;request_time", *(f"u;1742893201;/a;{two}" for two in numbers)]
    counts(write(text), state=state)
    found = stored(state, "requests", "bytes", "duration")
    assert found == [(1512, 250), (2_048_000, 1500), (512, NO_NUMBER)]


def test_event_names_stay_whole(write):
    names = ["Add to cart", "N/A #2", "N/A #3", "Did it work?", "report.pdf opened", "Node.js"]
    names += ["a/b test", '5" disk']
    text = HEADER + "".join(row(number, name) for number, name in enumerate(names))
    assert pages(write(text)) == [[name.replace('"', "'") for name in names]]


def test_cloudfront_parquet_reads_as_its_w3c_form(write, tmp_path):
    names = "date time x-edge-location c-ip cs-method cs(Host) cs-uri-stem sc-status cs(Referer) "
    names += "cs(User-Agent) cs-uri-query x-host-header time-taken sc-bytes"
    requests = [
        ("/caf%25C3%25A9", "200", "https://www.google.com/", "id=1"),
        ("/logo.png", "200", "https://example.com/caf%25C3%25A9?id=1", "-"),
        ("/gone", "404", "-", "-"),
        ("/b", "200", "https://example.com/caf%25C3%25A9?id=1", "-"),
    ]
    agent = "Mozilla/5.0%20(iPhone;%20CPU%20iPhone%20OS%2017_0)%20Mobile/15E148%20Safari/604.1"
    lines = [
        f"2025-03-05 09:00:{n}0 FRA2 192.0.2.7 GET d1.cloudfront.net {page} {status} {referrer} "
        f"{agent} {query} example.com 0.250 512".split()
        for n, (page, status, referrer, query) in enumerate(requests)
    ]
    log = write([f"#Fields: {names}", *map("\t".join, lines)])
    columns = ", ".join(re.sub(r"\W", "_", name.rstrip(")")) for name in names.split())
    values = ", ".join(str(tuple(line)) for line in lines)
    table = tmp_path / "log.parquet"
    duckdb.sql(f"from (values {values}) t({columns})").write_parquet(str(table))
    found = []
    for path in (table, log):
        settings = {"timezone": "Asia/Tokyo", "state": tmp_path / path.suffix[1:]}
        [record] = full_records(path, **settings)
        facts = stored(settings["state"], "requests", "method", "status", "duration", "bytes")
        found.append((record | {"visitor": ""}, facts, counts(path, **settings).views))
    assert found[0] == found[1]
    assert found[0][0]["pages"] == ["/café?id=1", "/b"]
