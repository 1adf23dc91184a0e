"""Trouble in one file holds back no other, is told once, and can be made good."""

import gzip
import io
import os
import zipfile

import pytest

import smds_cli
from smds_cli.api import commands
from smds_cli.exceptions import InputError
from smds_cli.ingest import appending, passage
from smds_cli.read import files
from tests.logs import T0, counts, line, pages, visit

PIPED = "$remote_addr|$msec|$request_method|$request_uri|$status"
GOOD = visit(["/a", "/b"])


def piped(paths, at=0):
    return [f"192.0.2.9|{T0 + at + 20 * n}|GET|{path}|200" for n, path in enumerate(paths)]


def damaged(text, at=0.5):
    packed = bytearray(gzip.compress(text))
    packed[int(len(packed) * at)] ^= 0x10
    return bytes(packed)


def missed(state):
    return [item.what for item in smds_cli.status(state=state).missed]


def test_a_damaged_archive_is_told_once_and_read_when_restored(smds, write, site_log, state):
    folder = write(GOOD, "logs/access.log").parent
    bad = write(damaged(site_log), "logs/access.log.2.gz")
    first = smds("mine", folder, "--state", state, "-q")
    assert (first.code, first.out, "access.log.2.gz: the archive is damaged" in first.err) == (
        1,
        "",
        True,
    )
    assert (folder.parent / "smds-out/journeys.json").exists()
    bad = bad.rename(bad.with_name("access.log.3.gz"))
    assert smds("mine", folder, "--state", state, "-q") == (0, "", "")
    away = bad.rename(folder.parent / "away")
    write(GOOD, "logs/access.log.3.gz")  # a known log moves up to its name
    assert (smds("mine", folder, "--state", state).code, len(missed(state))) == (0, 1)
    away.replace(bad)
    assert pages([], state=state) == [["/a", "/b"]]  # none of its lines can be trusted
    assert "is damaged" in smds("status", "--state", state).out
    bad.write_bytes(gzip.compress(site_log))
    assert (counts(folder, state=state), missed(state)) == (counts(folder), [])


def test_a_damaged_copy_takes_nothing_from_the_log_and_adds_nothing(
    write, site_log, state, monkeypatch
):
    monkeypatch.setattr(appending, "CHUNK_BYTES", 40_000)
    start = site_log[: site_log.index(b"\n", 300_000) + 1]
    before = counts(write(start), state=state)
    with pytest.raises(smds_cli.MissedError):
        counts(write(damaged(site_log, 0.9), "copy.gz"), state=state)
    assert counts([], state=state) == before
    assert counts(write(gzip.compress(site_log)), state=state) == counts(write(site_log))


def test_the_sound_members_of_a_damaged_archive_are_read(write, site_log):
    path = write(gzip.compress(write(GOOD).read_bytes()) + damaged(site_log), "access.log.gz")
    with pytest.raises(smds_cli.MissedError) as raised:
        smds_cli.explain(path)
    assert (raised.value.result.lines.read, raised.value.result.sessions) == (2, 1)


@pytest.mark.parametrize("per_run", [1, 3, 50])
def test_a_new_format_is_told_and_its_lines_are_read_once_it_is_given(smds, write, state, per_run):
    new, codes = piped([f"/n{n}" for n in range(3 * per_run)], 100), []
    for count in (0, per_run, 2 * per_run, 3 * per_run, 3 * per_run):
        path = write([*GOOD, *new[:count]])
        codes.append(smds("mine", path, "--state", state, "-q").code)
    assert codes == [0, per_run > 2, per_run > 2, 1, 0]
    assert len(missed(state)) == 1
    path = path.rename(path.with_name("access.log.1"))
    assert counts(path, state=state, log_format=PIPED) == counts(path, log_format=PIPED)
    assert (counts([], state=state).views, missed(state)) == (2 + len(new), [])


def test_a_store_goes_on_with_every_format_that_it_was_given(write, state):
    other = PIPED.replace("|", ";")
    counts(write(piped(["/a"]), "1"), state=state, log_format=PIPED)
    counts(write([piped(["/b"], 20)[0].replace("|", ";")], "2"), state=state, log_format=other)
    late = [write(piped(["/a", "/c"]), "1"), write([piped(["/d"], 60)[0].replace("|", ";")], "3")]
    assert pages(late, state=state) == [["/a", "/c", "/b", "/d"]]


def test_a_table_is_replaced_when_its_time_format_is_corrected(write, state):
    path = write(["user,time,page", "u1,03/04/2025 09:00,/a"], "t.csv")
    counts(path, state=state, time_format="%m/%d/%Y %H:%M")
    result = smds_cli.explain(path, state=state, time_format="%d/%m/%Y %H:%M")
    assert (result.sessions, result.start) == (1, "2025-04-03T09:00:00Z")


def test_other_output_in_a_log_is_no_trouble(write, state):
    noise = [
        '2025/03/05 09:00:00 [error] 7#7: *1 open() "/x" failed 404, client: 192.0.2.7, '
        'request: "GET /x HTTP/1.1"',
        '10.0.0.3 -  05/Mar/2025:09:00:00 +0000 "GET /index.php" 200',
        "    at handle (/app/server.js:200:15)",
    ]
    assert counts(write([*GOOD, *noise * 30]), state=state).dropped == {"malformed": 90}


def test_a_second_format_between_read_lines_is_told_once(smds, write, state):
    mixed = [text for n in range(60) for text in (piped(["/x"], n)[0], line(f"/{n}", 60 * n))]
    runs = [smds("mine", write(mixed[:stop]), "--state", state, "-q") for stop in (60, 120)]
    assert ([run.code for run in runs], len(missed(state))) == ([1, 0], 1)


def test_a_missing_or_unreadable_file_holds_back_no_other(smds, write, state, monkeypatch):
    good, locked = write(GOOD), write([line("/c", 40)], "locked.log")
    for _ in range(2):  # a slip in a name stays one
        outcome = smds("sessions", good, "gone.log", "--state", state, "--json")
        assert (outcome.code, "gone.log: no such" in outcome.err, "/b" in outcome.out) == (
            1,
            True,
            True,
        )

    def fail(file, buffer):
        if "locked" in file.name:
            raise PermissionError(13, os.strerror(13))
        return read_into(file, buffer)

    read_into = files.OpenFile.read_into
    with monkeypatch.context() as patch:
        patch.setattr(files.OpenFile, "read_into", fail)
        assert [smds("mine", good, locked, "--state", state).code for _ in range(2)] == [1, 0]
        assert ["Permission denied" in what for what in missed(state)] == [True]
    assert (pages([good, locked], state=state), missed(state)) == ([["/a", "/b", "/c"]], [])


def test_the_next_run_speaks_for_one_that_died(write, site_log, state, monkeypatch):
    logs = [write(GOOD), write(damaged(site_log), "old.gz")]
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(commands, "write", lambda *_: 1 / 0)
        smds_cli.mine(logs, state=state)
    with pytest.raises(smds_cli.MissedError, match=r"old\.gz"):
        smds_cli.mine(logs, state=state)
    assert smds_cli.mine(logs, state=state).sessions == 1


def test_a_large_file_in_no_known_format_is_given_up_early(write, state, monkeypatch):
    monkeypatch.setattr(passage, "HOPELESS", 100)
    monkeypatch.setattr(appending, "CHUNK_BYTES", 10_000)
    logs = [write(GOOD), write(piped(["/x"] * 20_000), "other.log")]
    with pytest.raises(InputError, match=r"other\.log, line 1"):
        counts(logs, state=state)
    assert counts([], state=state).read == 2
    assert counts(logs, state=state, log_format=PIPED).read == 20_002


def test_junk_after_missed_lines_erases_neither_them_nor_the_trouble(smds, write, state):
    good = write(GOOD, "good.log")
    for junk, code in (([], 1), (["worker restarted"], 0)):
        path = write([*piped(["/x"] * 9), *junk])
        assert smds("mine", good, path, "--state", state).code == code
    assert (counts([], state=state).read, len(missed(state))) == (12, 1)


def test_a_damaged_copy_does_not_take_an_unfinished_line(write, site_log, state):
    before = counts(write(site_log[: site_log.index(b"\n", 3000)]), state=state)
    with pytest.raises(smds_cli.MissedError):
        counts(write(gzip.compress(site_log)[:-8] + bytes(8), "copy.gz"), state=state)
    assert counts([], state=state) == before


@pytest.mark.parametrize(
    "setting",
    [{"time_format": "%d/%m/%Y %H:%M"}, {"log_format": PIPED}, {"fields": {"status": "rc"}}],
)
def test_a_stored_table_goes_on_under_a_format_meant_for_other_files(write, state, setting):
    rows = ["user,time,page", "u1,2025-03-05 09:00,/a", "u1,2025-03-05 09:01,/b"]
    counts(write(rows[:2], "t.csv"), state=state)
    assert counts(write(rows, "t.csv"), state=state, **setting) == counts(write(rows, "t.csv"))


def test_any_number_of_troubles_is_told_once(smds, write, state):
    logs = [write(GOOD), *(write(line(f"/{n}").encode("utf-16"), f"{n}.log") for n in range(120))]
    assert [smds("mine", *logs, "--state", state).code for _ in range(2)] == [1, 0]


def test_a_growing_file_that_never_was_read_is_told_once(smds, write, state):
    good, codes = write(GOOD), []
    for lines in (piped(["/x"] * 5), piped(["/x"] * 50), piped(["/y"] * 5)):
        codes.append(smds("mine", good, write(lines, "app.log"), "--state", state).code)
    assert (codes, len(missed(state))) == ([1, 0, 0], 1)


def test_a_log_that_stopped_being_read_is_told_of_after_rotation_too(smds, write, state):
    contents = (GOOD, piped(["/x"] * 5), piped(["/y"] * 5), piped(["/y"] * 9))
    assert [smds("mine", write(some), "--state", state).code for some in contents] == [0, 1, 1, 1]


def test_a_cut_off_archive_is_trouble_once_nobody_writes_to_it(smds, write, site_log, state):
    path = write(gzip.compress(site_log)[:9000], "access.log.gz")
    assert smds("mine", path, "--state", state).code == 0
    os.utime(path, (T0, T0))
    assert [smds("mine", path, "--state", state).code for _ in range(2)] == [1, 0]
    write(gzip.compress(site_log), "access.log.gz")
    assert (counts(path, state=state), missed(state)) == (counts(path), [])


def test_a_log_that_is_masked_as_it_rotates_has_not_vanished(write, state):
    counts(write(GOOD), state=state)
    rotated = write([text.replace("192.0.2.7", "192.0.2.0") for text in GOOD], "access.log.1")
    counts([write([line("/c", 99)]), rotated], state=state)
    assert smds_cli.status(state=state).vanished == []


def test_a_lone_line_with_no_newline_is_judged_once_nobody_writes_to_it(smds, write, state):
    logs = [write(GOOD), write('[{"ip":"192.0.2.7","at":"09:00","url":"/a","code":200}]', "a.json")]
    assert smds("mine", *logs, "--state", state).code == 0
    os.utime(logs[1], (T0, T0))
    assert [smds("mine", *logs, "--state", state).code for _ in range(2)] == [1, 0]


def test_a_format_that_is_refused_is_not_remembered(smds, write, state):
    counts(write(GOOD), state=state)
    assert smds("mine", write(""), "--state", state, "--log-format", "$status").code == 2
    assert counts(write([line("/c", 60)]), state=state).read == 3


def test_a_new_format_replaces_no_log_by_a_part_of_it(write, state):
    counts(write(GOOD), state=state)
    assert pages(write(GOOD[:1], "part"), state=state, log_format=PIPED) == [["/a", "/b"]]


@pytest.mark.parametrize("name", ["old.gz", "old.zip"])
def test_a_restored_archive_is_read_though_one_byte_is_all_that_differs(
    write, site_log, state, name
):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("a.log", site_log)
    sound = packed.getvalue() if name.endswith("zip") else gzip.compress(site_log, 0)
    harmed = bytearray(sound)
    harmed[len(sound) // 4] ^= 1
    logs = [write(GOOD), write(bytes(harmed), name)]
    with pytest.raises(smds_cli.MissedError):
        counts(logs, state=state)
    write(sound, name)
    assert (counts(logs, state=state), missed(state)) == (counts(logs), [])
