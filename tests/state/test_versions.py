"""Every released store format opens, whole. Never remake the fixtures.

format-1.sqlite.gz holds format-1.log, whose last line has no newline. shop-format-N.sqlite.gz hold
shop.log.gz, after a `report`: format 1 all but its last 200 lines, and format 2 all of it, with
what lay before 2025-03-07 forgotten. table-format-1.sqlite.gz holds table.csv, cut off in a row.
"""

import gzip
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import force_setattr

import smds_cli
from smds_cli.config.load import Layer
from smds_cli.schema import ADDRESS_NOT_LOGGED, NO_NUMBER, NOT_LOGGED
from smds_cli.store import migrations
from smds_cli.store.connecting import open_store
from tests.logs import counts, full_records, line, pages, records
from tests.stores import all_bytes, stored

HERE = Path(__file__).parent


def unzipped(name):
    return gzip.decompress((HERE / name).read_bytes())


@pytest.fixture
def thaw(write):
    return lambda name: write(unzipped(f"{name}.sqlite.gz"), "state/store.sqlite")


@pytest.fixture
def shop(write):
    return write(unzipped("shop.log.gz"), "shop.log")


def asked(path, query):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(query).fetchall()


def test_a_store_of_format_1_opens_and_goes_on(write, thaw, state):
    thaw("format-1")
    assert pages([], state=state) == [["/", "/shop?id=7", "/café"]]
    assert counts([], state=state).dropped == {"asset": 1, "bot": 1, "failed": 1}
    grown = write((HERE / "format-1.log").read_text() + "\n" + line("/thanks", 300) + "\n")
    assert pages(grown, state=state) == [["/", "/shop?id=7", "/café", "/thanks"]]
    assert counts([], state=state).read == 7


def test_its_rows_have_the_new_facts_as_not_logged(thaw, state):
    thaw("shop-format-1")
    rows = stored(state, "requests", "referrer", "campaign", "bytes", "address_kind")
    assert set(rows) == {(NOT_LOGGED, NOT_LOGGED, NO_NUMBER, ADDRESS_NOT_LOGGED)}
    found = full_records([], state=state)
    assert {row["channel"] for row in found} == {"unknown"}
    assert {"mobile", "desktop"} <= {row["device"] for row in found}
    assert b"pingback from {address}" in all_bytes(state)
    assert b"203.0.113.99" not in all_bytes(state)


def test_it_continues_to_the_result_of_one_run(thaw, shop, state):
    thaw("shop-format-1")
    reports = smds_cli.report(shop, state=state), smds_cli.report(shop)
    for profile in (profile for report in reports for profile in report.profiles.profiles):
        for name in ("channel", "channel_share"):  # format 1 kept no referrers
            force_setattr(profile, name, None)
    for report in reports:  # nor failed assets, nor anything that tells whose a failure was
        for page in report.overview.main_pages:
            page.linked_from = None
        report.errors, report.findings, report.more_findings = None, [], 0
    assert reports[0] == reports[1]
    assert smds_cli.status(state=state).last_run.new_lines == 200
    assert full_records([], state=state)[-9:] == full_records(shop)[-9:]


def test_an_event_table_goes_on_though_more_of_its_columns_are_read(thaw, write, state):
    thaw("table-format-1")
    text = (HERE / "table.csv").read_text()
    more = "example.com,Demo/1.0,/d,200,GET,,2025-03-05 09:03:00,-,192.0.2.7,,5\n"
    for rows, read in ((text + "ple", 3), (text + "ple.com/b,5\n" + more, 4)):
        assert counts(write(rows, "table.csv"), state=state).read == read
    assert pages([], state=state) == [["/a?id=1", "/b", "/c", "/d"]]
    assert stored(state, "requests", "bytes") == [(NO_NUMBER,), (NO_NUMBER,), (5,), (5,)]


def test_it_gets_the_tables_of_a_new_store(thaw, write, state, tmp_path):
    query = (
        'select m.name, c.name, c.type, c."notnull", c.pk from sqlite_master m '
        "left join pragma_table_info(m.name) c order by m.name, c.cid"
    )
    path = thaw("format-1")
    assert smds_cli.status(state=state).format_version == 2
    counts(write([line()]), state=tmp_path / "new")
    assert asked(path, query) == asked(tmp_path / "new/store.sqlite", query)


KILLED = """
import os, sqlite3, sys
import smds_cli

def connect(*arguments, **options):
    connection = usual(*arguments, **options)
    connection.execute("pragma cache_size = 1")  # so that changes reach the file at once
    connection.set_trace_callback(lambda sql: sql.startswith(fatal) and os.kill(os.getpid(), 9))
    return connection

usual, sqlite3.connect, fatal = sqlite3.connect, connect, sys.argv[2]
smds_cli.status(state=sys.argv[1])
"""


@pytest.mark.parametrize(
    ("statement", "version"),
    [("insert into blocks", 1), ("drop table", 1), ("commit", 1), ("vacuum", 2)],
)
def test_a_kill_during_migration_loses_nothing(thaw, shop, state, statement, version):
    path = thaw("shop-format-1")
    before = path.read_bytes()
    done = subprocess.run([sys.executable, "-c", KILLED, state, statement])
    assert (done.returncode, path.read_bytes() != before) == (-signal.SIGKILL, True)
    assert asked(path, "pragma user_version") == [(version,)]
    assert records(shop, state=state) == records(shop)
    assert b"203.0.113.99" not in all_bytes(state)


def test_migrations_run_in_order_and_fail_as_one(thaw, state, monkeypatch):
    path = thaw("format-1")
    before = path.read_bytes()

    def to_format_3(store):
        assert store.sql.execute("select count(*) from logs").fetchone() == (2,)
        raise KeyboardInterrupt

    monkeypatch.setattr(migrations, "MIGRATIONS", (*migrations.MIGRATIONS, to_format_3))
    with pytest.raises(KeyboardInterrupt):
        smds_cli.status(state=state)
    assert path.read_bytes() == before


def test_a_store_of_format_2_opens_and_goes_on(thaw, shop, write, state):
    thaw("shop-format-2")
    lines = shop.read_text().splitlines()
    kept = write(
        [text for text in lines if "[05/Mar" not in text and "[06/Mar" not in text], "kept"
    )
    assert full_records([], state=state) == full_records(kept) == full_records(shop, state=state)
    assert counts([], state=state).read == len(lines)
    assert sum(loads for (loads,) in stored(state, "marks", "loads")) == kept.read_text().count(
        "logo"
    )
    profiles = smds_cli.dynaweb(state=state).profiles
    assert {profile.id: next(iter(profile.pages)) for profile in profiles} == {
        "p1": "/cart",
        "p2": "/",
        "p3": "/d?page=2",
    }


def test_a_setting_that_a_later_version_drops_does_no_harm(smds, write, state, tmp_path):
    """The same as a store that holds settings which this version has never had."""
    path = write([line("/a"), line("/b", 9), line("/c", 19)])
    smds("mine", path, "--state", state, "--exclude", "/b")
    with open_store(state, 64) as store:
        for name in ("reading", "defaults"):
            store.set_meta(name, store.meta(name, Layer) | {"gone": 1, "fields": {"gone": "x"}})
        cleaning = store.meta("cleaning", Layer) | {"gone": {"too": 1}}
        cleaning["bots"] |= {"gone": True, "skip_rules": ["gone", "pace"]}
        store.set_meta("cleaning", cleaning)
        store.commit()
    rerun = tmp_path / "smds-out/.last-run.json"
    rerun.write_text(rerun.read_text().replace('"keep_bots"', '"gone"'))
    assert pages([], state=state) == [smds("sessions", "--json").json()["pages"]] == [["/a", "/c"]]
    assert pages(write([line("/d", 29)], "new.log"), state=state) == [["/a", "/b", "/c", "/d"]]
