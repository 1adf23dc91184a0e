"""Folders as hosts hand them out: archives, and files that are no access logs."""

import gzip
import io
import os
import tarfile
import zipfile
from compression import zstd

import pytest

import smds_cli
from smds_cli.exceptions import InputError
from tests.logs import counts, line, pages, visit

GOOD = "".join(text + "\n" for text in visit(["/a", "/b"])).encode()
LATER = (line("/c", 60) + "\n").encode()
NO_LOGS = {
    "info.php": b"<?php phpinfo();",
    "access.html": b"<!DOCTYPE html>\n<pre>\n" + LATER,
    "logo.png": b"\x89PNG\r\n\x1a\n" + bytes(range(32)) * 9,
    "app.js": b"a=1;" * 300_000,
    "notes.txt": b"call the host\nabout the disk\n",
    "stats.csv": b"day,hits,kilobytes\n2025-03-05,200,4000\n",
    "sftp.log": b'2025-03-05T10:00:00 sftp-server[7]: open "/www/a" from 192.0.2.7 200\n' * 3,
    "xferlog": b"Wed Mar  5 10:00:00 2025 1 192.0.2.7 200 /www/a b _ i r ann ftp 0 * c\n" * 3,
    "php.log": b"[05-Mar-2025 10:00:00 UTC] PHP Warning:  x in /www/get.php on line 200\n" * 3,
    "ssl_request_log": b'[05/Mar/2025:09:00:00 +0000] 192.0.2.7 TLSv1.3 X "GET /a" 200\n' * 3,
    "access-problems": b"[Wed Mar 05 10:00:00.1 2025] [error] [client 192.0.2.7] GET /a\n" * 3,
    "goaccess.conf": b"no-color true\ndate-spec hr\n",
    "error.log": b"anything",
    "access.log.0": b"Mar  3 00:00:00 host newsyslog[123]: logfile turned over\n",
}


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(members, mode="w"):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode=mode) as archive:
        for name, content in members.items():
            item = tarfile.TarInfo(name)
            item.size = len(content)
            archive.addfile(item, io.BytesIO(content))
    return packed.getvalue()


@pytest.mark.parametrize("name", NO_LOGS)
def test_a_file_that_is_no_log_is_skipped_beside_logs_and_refused_alone(smds, write, state, name):
    other, log = write(NO_LOGS[name], f"logs/{name}"), write(GOOD, "logs/site.log")
    for named in ([log.parent], [log, other]):
        outcome = smds("sessions", *named)
        assert (outcome.code, f"no access logs: {other}." in outcome.err) == (0, True)
        assert counts(named, state=state) == counts(named) == counts(log)
    assert smds("sessions", other).code == 1


def test_a_run_that_names_no_log_at_all_fails_though_the_store_has_some(smds, write, state):
    counts(write(GOOD), state=state)
    assert smds("mine", write(NO_LOGS["php.log"], "php.log"), "--state", state, "-q").code == 1


def test_a_fresh_log_is_read_once_requests_follow_its_marker(write, state):
    marker = NO_LOGS["access.log.0"]
    for content in (GOOD, marker, marker + LATER):
        counts(write(content), state=state)
    assert pages([], state=state) == [["/a", "/b", "/c"]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("other.log", b"192.0.2.7|2025-03-05 09:00:00|GET|/a|200\n"),
        ("access.log.1", b"one\ntwo\n"),
        ("old.log.gz", bytes(999)),
        ("old.log.lz4", bytes(range(32)) * 9),
        ("old.log", GOOD.decode().encode("utf-16")),
        ("old.json", b'[{\n"ip": "192.0.2.7",\n"at": "09:00:00",\n"url": "/a",\n"code": 200\n}]\n'),
    ],
)
def test_a_log_that_cannot_be_read_is_never_just_skipped(write, name, content):
    with pytest.raises(smds_cli.MissedError, match=name):
        counts([write(GOOD), write(content, name)])


def test_a_pipe_in_a_folder_is_not_waited_for(write):
    folder = write(GOOD, "logs/access.log").parent
    os.mkfifo(folder / "pipe")
    (folder / "link").symlink_to("nowhere")
    assert pages(folder) == [["/a", "/b"]]


@pytest.mark.parametrize("pack", [zipped, tarred, lambda members: tarred(members, "w:gz")])
def test_an_archive_reads_like_its_folder(write, state, pack):
    members = {"logs/a.log": GOOD, "./b.log.gz": gzip.compress(LATER), "copy": GOOD, "empty": b""}
    members |= NO_LOGS | {"__MACOSX/._a.log": b"\0\5\26\7", "t.tar": tarred({"c": LATER})}
    path, expected = write(pack(members), "download"), counts(write(GOOD + LATER))
    assert counts(path) == counts(path, state=state) == counts(path, state=state) == expected


def test_a_backup_or_a_spreadsheet_is_no_log(write):
    backup = write(tarred(NO_LOGS, "w:gz"), "site.tar.gz")
    sheet = write(zipped({"[Content_Types].xml": b"<"}), "t.xlsx")
    assert counts([write(GOOD), backup, sheet]).read == 2
    with pytest.raises(InputError, match="CSV"):
        counts(sheet)


@pytest.mark.parametrize(
    ("pack", "harm", "lines"),
    [
        (zipped, lambda data: data[:9000] + b"??" + data[9002:], 3),
        (zipped, lambda data: data[:9000], 1),
        (tarred, lambda data: data[:9000], 3),
        (tarred, lambda data: data[:1030] + b"??" + data[1032:], 3),
        (lambda members: tarred(members, "w:gz"), lambda data: data[:-8] + bytes(8), 1),
    ],
)
def test_what_is_sound_in_a_damaged_archive_is_read(write, site_log, pack, harm, lines):
    archive = write(harm(pack({"a.log": GOOD, "b.log": site_log})), "download")
    with pytest.raises(smds_cli.MissedError, match="damaged") as raised:
        smds_cli.explain([archive, write(LATER)])
    assert raised.value.result.lines.read == lines


def test_archives_within_archives_have_a_limit(write):
    content = GOOD
    for _ in range(4):
        content = tarred({"inner": content})
    with pytest.raises(InputError, match="too many archives"):
        counts(write(content))


def test_zstd_with_skippable_frames_and_a_long_window(write):
    skippable = b"\x50\x2a\x4d\x18" + (4).to_bytes(4, "little") + b"size"
    # A frame by hand: a window of 2 GiB, and one raw block.
    long = b"\x28\xb5\x2f\xfd\x00\xa8" + (len(LATER) << 3 | 1).to_bytes(3, "little") + LATER
    assert pages(write(skippable + zstd.compress(GOOD) + skippable + long)) == [["/a", "/b", "/c"]]


def test_files_that_are_no_logs_may_start_alike(write):
    others = [write(f"/* banner */\n{rule}\n", f"{rule}.css") for rule in "ab"]
    assert counts([*others, write(GOOD)]).read == 2


def test_a_zip_may_lie_within_an_archive(write):
    inner = {"a.zip": zipped({"a.log": GOOD}), "t.xlsx": zipped({"[Content_Types].xml": b"<"})}
    assert pages(write(tarred(inner))) == [["/a", "/b"]]


def test_the_message_on_a_damaged_zip_quotes_none_of_it(smds, write):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("a.log", GOOD)
    data = bytearray(packed.getvalue())
    data[26] += 64  # the name now seems to run on into the lines
    outcome = smds("mine", write(bytes(data)))
    assert (outcome.code, "192.0.2" in outcome.err) == (1, False)
