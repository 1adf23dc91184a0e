"""Kills, full disks, two runs at once, damage and versions."""

import json
import random
import resource
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

import smds_cli
from smds_cli.store import connecting, database
from tests.logs import counts, line


def start(folder, *arguments, **options):
    command = [sys.executable, "-m", "smds_cli", "mine", *arguments, "--state", "state", "-q"]
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, **options)


def test_killed_runs_leave_a_store_that_the_next_run_completes(tmp_path, write, site_log):
    rng, began = random.Random(1), time.monotonic()
    start(tmp_path, write(site_log[:5000])).communicate()
    usual = time.monotonic() - began
    for step in range(1, 9):
        run = start(tmp_path, write(site_log[: len(site_log) * step // 8]))
        time.sleep(usual * rng.uniform(0.5, 1.1))
        run.kill()
        run.communicate()
        assert json.loads((tmp_path / "smds-out/journeys.json").read_text())["schema"] == 1
    path = write(site_log)
    assert smds_cli.mine(path, state=tmp_path / "state") == smds_cli.mine(path)


def test_a_full_disk_loses_nothing(tmp_path, write, site_log):
    smds_cli.mine(write(site_log[:5000]), state=tmp_path / "state")
    room = (tmp_path / "state" / database.FILE_NAME).stat().st_size
    path = write(site_log)
    run = start(
        tmp_path, path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    assert (b"disk space" in run.communicate()[1], run.returncode) == (True, 1)
    assert smds_cli.mine(path, state=tmp_path / "state") == smds_cli.mine(path)


def test_a_second_run_exits_with_75(smds, write, tmp_path, monkeypatch):
    monkeypatch.setattr(connecting, "LOCK_WAIT_SECONDS", 0.05)
    with connecting.open_store(tmp_path / "state", 64) as store:
        store.commit()
        outcome = smds("mine", write([line()]), "--state", "state")
    assert (outcome.code, "lock" in outcome.err) == (75, True)
    assert smds("mine", write([line()]), "--state", "state").code == 0


def test_only_the_owner_can_read_the_store(write, tmp_path):
    counts(write([line()]), state=tmp_path / "state")
    paths = [tmp_path / "state", *(tmp_path / "state").iterdir()]
    assert [path.stat().st_mode & 0o777 for path in paths] == [0o700, 0o600]


def newer(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("pragma user_version = 99")


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (newer, "newer"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_bytes(b"junk" * 5000), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:50_000]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-30_000] + bytes(30_000)), "damaged"),
    ],
)
def test_a_newer_or_damaged_store_is_refused_and_left_untouched(
    smds, write, site_log, tmp_path, harm, cause
):
    smds("mine", write(site_log), "--state", "state")
    harm(path := tmp_path / "state" / database.FILE_NAME)
    before = path.read_bytes()
    outcome = smds("mine", write([line()], "new.log"), "--state", "state")
    assert (outcome.code, cause in outcome.err, path.read_bytes() == before) == (1, True, True)
