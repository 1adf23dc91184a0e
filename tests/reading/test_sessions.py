"""Time, order and sessions."""

import bz2
import gzip
import lzma
import random
import time
from compression import zstd
from datetime import UTC, datetime, timedelta, timezone

import pytest

import smds_cli
from smds_cli.ingest import appending
from smds_cli.visits import slices
from tests.logs import T0, counts, line, pages, records, visit
from tests.naive import logs as naive
from tests.stores import stored


def random_log(rng, count=1500):
    for _ in range(count):
        zone = timezone(timedelta(minutes=rng.choice((0, 60, 330, -210))))
        second = (
            T0
            + rng.choice((0, 86400, 400 * 86400))
            + rng.randrange(40) * rng.choice((1, 900, 9000))
        )
        stamp = (
            datetime.fromtimestamp(second, UTC).astimezone(zone).strftime("%d/%b/%Y:%H:%M:%S %z")
        )
        target = rng.choice(
            ("/", "/a", "/b?x=1", "/a.png", "/s.css?v=2", "/" + "z-" * rng.randrange(40))
        )
        request = f"{rng.choice(('GET', 'GET', 'GET', 'POST'))} {target} HTTP/1.1"
        status, agent = (
            rng.choice((200, 200, 200, 304, 404, 301)),
            "Demo/" + "1" * rng.choice((1, 70)),
        )
        yield f'192.0.2.{rng.randrange(12)} - - [{stamp}] "{request}" {status} 5 "-" "{agent}"'


@pytest.mark.parametrize("seed", range(6))
def test_sessions_equal_the_plain_twin(write, monkeypatch, seed):
    if seed % 2:
        monkeypatch.setattr(appending, "FIRST_CHUNK_BYTES", 500)
        monkeypatch.setattr(appending, "CHUNK_BYTES", 5000)
        monkeypatch.setattr(slices, "ROWS_PER_MB", 1)
    lines = list(random_log(random.Random(seed)))
    lines.sort(key=lambda text: text.split()[3][1:3] if seed > 2 else "")
    assert records(write(lines), keep_bots=True, memory_mb=64) == naive.sessions(lines)


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zstd.compress])
def test_the_result_depends_only_on_the_lines(write, monkeypatch, site_log, compress):
    expected = smds_cli.mine(write(site_log), batch_size=100)
    lines = site_log.splitlines(keepends=True)
    members = compress(b"".join(lines[:900])) + compress(b"".join(lines[900:2000]))
    parts = [
        write(b"".join(lines[2000:]), "a.gz"),
        write(members, "b.log"),
        write(compress(b""), "c"),
    ]
    monkeypatch.setattr(appending, "FIRST_CHUNK_BYTES", 777)
    monkeypatch.setattr(appending, "CHUNK_BYTES", 9000)
    monkeypatch.setattr(slices, "ROWS_PER_MB", 1)
    assert smds_cli.mine(parts, batch_size=100, jobs=3, memory_mb=64) == expected


def test_sessions_spill_to_disk_unchanged(write, site_log, monkeypatch):
    from smds_cli.visits import assembly

    expected, spool = smds_cli.mine(write(site_log)), assembly.Spool
    monkeypatch.setattr(assembly, "Spool", lambda kind, _: spool(kind, 100))
    assert smds_cli.mine(write(site_log)) == expected


def test_the_timeout(write):
    path = write([line("/a"), line("/b", 1800), line("/a", 3601), line("/c", 4 * 3600)])
    assert pages(path) == [["/a", "/b"], ["/a"], ["/c"]]
    assert pages(path, timeout_minutes=240) == [["/a", "/b", "/a", "/c"]]


def test_lines_keep_their_own_stamps_and_within_a_second_their_order(write):
    assert pages(write([line("/b", 60), line("/z"), line("/y"), line("/x")])) == [
        ["/z", "/y", "/x", "/b"]
    ]


def test_within_a_second_the_file_that_starts_earlier_goes_first(write):
    early, late = write([line("/a"), line("/z", 9)], "2.log"), write([line("/m", 9)], "1.log")
    assert pages([early, late]) == pages([late, early]) == [["/a", "/z", "/m"]]


def test_a_change_of_offset_does_not_split_a_visit(write):
    one = line().replace("09:00:00 +0000", "12:00:00 +0300")
    assert records(write([line("/b", 60), one])) == [
        {"start": "2025-03-05T09:00:00Z", "pages": ["/a", "/b"]}
    ]


def test_a_stamp_with_no_zone_takes_the_setting_and_says_so(smds, write):
    path = write([line().replace(" +0000", "")])
    outcome = smds("sessions", path, "--json", "--timezone", "Europe/Paris")
    assert (outcome.json()["start"], "Europe/Paris" in outcome.err) == (
        "2025-03-05T08:00:00Z",
        True,
    )


def test_days_follow_the_zone(write):
    rows = [f"2025-03-0{day} 20:00:00 192.0.2.{day} /a" for day in range(1, 6)]
    result = smds_cli.mine(
        write(["#Fields: date time c-ip cs-uri-stem", *rows]), timezone="Pacific/Auckland"
    )
    assert (result.timeline.labels[-1], result.timezone) == ("2025-03-06", "Pacific/Auckland")
    assert result.end == "2025-03-05T20:00:00Z"


def test_a_stray_stamp_is_flagged_and_closes_no_session(smds, write):
    lines = [
        line("/a"),
        line("/x", 9 * 365 * 86400, "192.0.2.8"),
        line("/b", 9),
        line("/c", 5, "192.0.2.9"),
    ]
    outcome = smds("mine", write(lines), "--json")
    assert "2034-" in outcome.err
    assert (outcome.json()["sessions"], outcome.json()["timeline"]["sessions"]) == (3, [2])


def test_since_and_until(write):
    path = write([line("/a", day * 86400) for day in range(5)])
    lines = counts(path, since="2025-03-06", until="2025-03-07")
    assert (lines.views, lines.dropped) == (2, {"outside_period": 3})
    assert counts(path, until="2025-03-06T10:00+01:00").views == 1


def test_what_is_and_is_not_a_view(write):
    path = write(
        [
            *(
                line("/old", 0, status=301),
                line("/a", 1),
                line("/a", 1),
                line("/b", 20, status=304),
            ),
            *(line("/d.pdf", 30), line("/d.pdf", 31, status=206), line("/c", 40)),
            *(line("/d.pdf", 50, status=206), line("/e.pdf", 60, status=206)),
            *(line("/f", 70, method="HEAD"), line("/gone", 80, status=404), line("/healthz", 90)),
            *(line("/app.js?v=3", 91), line("/LOGO.PNG", 92), line("/f.woff2#x", 93, status=404)),
        ]
    )
    assert pages(path) == [["/a", "/b", "/d.pdf", "/c", "/e.pdf"]]
    assert counts(path).dropped == {
        "asset": 3,
        "background": 1,
        "failed": 1,
        "method": 1,
        "redirect": 1,
        "reload": 3,
    }


def test_long_sessions_are_set_aside(write):
    path = write([*visit(["/a", "/b"] * 250), *visit(["/a", "/b"] * 251, client="192.0.2.8")])
    assert (counts(path).views, counts(path).dropped) == (500, {"oversized": 502})


def test_a_cut_off_archive_keeps_every_whole_line(smds, write, site_log):
    import zlib

    half = gzip.compress(site_log)[:20_000]
    outcome = smds("mine", write(half), "--json")
    assert outcome.json()["lines"]["read"] == zlib.decompressobj(31).decompress(half).count(b"\n")
    assert "cut off" in outcome.err


def test_a_folder_is_read_without_its_error_logs(write):
    write(["[Wed Mar 05 10:00:00 2025] [core:warn] x"], "logs/error.log")
    write([line("/a")], "logs/trial_and_error.test.access.log")
    folder = write([line("/b", 9)], "logs/access.log").parent
    assert pages(folder) == pages(f"{folder}/*access*") == [["/a", "/b"]]


def local_line(clock, target, client="192.0.2.7"):
    """On the night when Berlin's clocks go from 03:00 back to 02:00."""
    return f'{client} - - [26/Oct/2025:{clock}:00] "GET {target} HTTP/1.1" 200 5'


@pytest.mark.parametrize(
    ("clocks", "in_utc"),
    [
        ("02:57 02:59 02:01 02:03 03:01", "00:57 00:59 01:01 01:03 02:01"),
        ("01:00 02:58 02:02 02:40", "23:00 00:58 01:02 01:40"),
        ("02:59 02:00 02:58 02:01", "00:59 01:00 00:58 01:01"),  # a slow request ends after it
        ("02:29 02:30 02:28 02:31", "00:29 00:30 00:28 00:31"),
        ("02:30 02:05 02:31 02:32", "00:30 01:05 00:31 00:32"),  # a very slow one moves no other
        ("09:00 02:57 02:01", "08:00 00:57 01:01"),
    ],
)
def test_the_order_of_lines_tells_the_repeated_hour(write, state, clocks, in_utc):
    lines = []
    for number, clock in enumerate(clocks.split()):
        lines += [local_line(clock, f"/{number}"), local_line(clock, "/a.css")]
        counts(write(lines), state=state, timezone="Europe/Berlin")
    counts(write(lines), state=state / "at-once", timezone="Europe/Berlin")
    for folder in (state, state / "at-once"):
        times = [second for (second,) in stored(folder, "requests", "time")]
        assert [time.strftime("%H:%M", time.gmtime(at)) for at in times] == in_utc.split()
        assert [second for (second,) in stored(folder, "marks", "time")] == times
