"""However cron cuts a log into runs, the result is that of one run over everything."""

import gzip
import random
import subprocess
import sys

import pytest

import smds_cli
from smds_cli.api import clusters
from smds_cli.config.settings import Reading
from smds_cli.exceptions import StateError
from smds_cli.ingest import appending
from smds_cli.mining.dynaweb.miner import DynaWeb
from smds_cli.store.connecting import open_store
from smds_cli.visits import slices
from tests.logs import counts, line, pages, visit
from tests.state.rotation import cron


def both_results(logs, **settings):
    return [run(logs, batch_size=60, **settings) for run in (smds_cli.mine, smds_cli.dynaweb)]


@pytest.mark.parametrize("seed", [0, 1, 2, 7])
def test_any_cut_into_runs_equals_one_run(tmp_path, write, monkeypatch, site, state, seed):
    rng = random.Random(seed)
    lines = [text.encode() for text in site.lines("docker" if seed == 7 else "combined")]
    halves = [b"".join(text for text in lines if len(text) % 2 == side) for side in (0, 1)]
    expected = both_results([write(half, f"whole{n}") for n, half in enumerate(halves)])
    monkeypatch.setattr(appending, "FIRST_CHUNK_BYTES", 3000)
    monkeypatch.setattr(appending, "CHUNK_BYTES", 40_000)
    monkeypatch.setattr(slices, "ROWS_PER_MB", 1)
    (tmp_path / "logs").mkdir()
    for files in cron(tmp_path / "logs", halves, rng):
        rng.choice((smds_cli.mine, smds_cli.dynaweb))(files, state=state, batch_size=60)
    assert both_results([], state=state) == both_results(tmp_path / "logs") == expected


@pytest.mark.parametrize("name", ["combined", "w3c", "caddy"])
def test_a_file_that_grows_byte_by_byte(write, site, state, name):
    text = "".join(list(site.lines(name))[:5]).replace("\n", "\r\n").encode()
    for size in [*range(1, len(text), 13), len(text)]:
        found = counts(write(text[:size]), state=state)
    assert (found, pages([], state=state)) == (counts(write(text)), pages(write(text)))


def test_repeats_copies_and_rotation_add_nothing(write, state):
    lines = [line("/a"), line("/a"), "junk"]
    first = counts(write(lines), state=state)
    copies = [
        write(lines, "copy"),
        write(lines[:1], "older"),
        write(gzip.compress(write(lines).read_bytes()), "z"),
    ]
    assert first == counts(copies, state=state) == counts(copies)
    assert (first.read, first.dropped) == (3, {"malformed": 1, "reload": 1})


def test_where_two_files_part_the_rest_is_new(write, state):
    shared = visit(["/a", "/b"])
    one, other = write([*shared, line("/c", 60)], "1"), write([*shared, line("/d", 90)], "2")
    for files in ([one], [other], [one, other]):
        found = pages(files, state=state)
    assert found == pages([other, one]) == [["/a", "/b", "/c", "/d"]]


def test_a_last_line_with_no_newline_is_used_kept_and_not_doubled(write, state):
    text = "\n".join(visit(["/a", "/b", "/c"]))
    assert pages(write(text), state=state) == pages([], state=state) == [["/a", "/b", "/c"]]
    assert (
        counts(write(text + "\n"), state=state).read == counts(write(text), state=state).read == 3
    )


def test_piped_logs_of_two_servers_both_count(tmp_path, state):
    for client in ("192.0.2.1", "192.0.2.2", "192.0.2.1"):
        piped = gzip.compress(
            "".join(text + "\n" for text in visit(["/a", "/b"], client=client)).encode()
        )
        command = [sys.executable, "-m", "smds_cli", "mine", "-", "--state", state, "-q"]
        done = subprocess.run(command, input=piped, capture_output=True, cwd=tmp_path, check=True)
        assert done.stdout + done.stderr == b""
    assert pages([], state=state) == [["/a", "/b"]] * 2


def test_junk_in_a_known_log_does_not_stop_cron(write, site_log, state):
    counts(write(site_log), state=state)
    grown = write(site_log + b"junk\n" * 50)
    assert counts(grown, state=state) == counts(grown)
    assert (
        counts(write(["newsyslog[1]: logfile turned over"]), state=state).dropped["malformed"] == 50
    )


def test_a_cut_off_archive_is_finished_later(write, site_log, state):
    whole = gzip.compress(site_log)
    assert 0 < counts(write(whole[:9000]), state=state).read < site_log.count(b"\n")
    assert counts(write(whole), state=state) == counts(write(site_log))


def test_only_the_new_part_is_scanned_clustered_and_evolved(write, site_log, state, monkeypatch):
    cut = site_log.index(b"\n", len(site_log) * 9 // 10) + 1
    both_results(write(site_log[:cut]), state=state)
    scanned, mined, learnt = [], [], []
    read_chunk, mine_batch, learn = appending.read_chunk, clusters.mine_batch, DynaWeb.learn
    monkeypatch.setattr(
        appending, "read_chunk", lambda c, *a: scanned.append(c.size) or read_chunk(c, *a)
    )
    monkeypatch.setattr(clusters, "mine_batch", lambda *a: mined.append(1) or mine_batch(*a))
    monkeypatch.setattr(DynaWeb, "learn", lambda *a: learnt.append(1) or learn(*a))
    journeys, _ = both_results(write(site_log), state=state)
    assert sum(scanned) == len(site_log) - cut
    assert len(journeys.batches) > 10 and len(mined) <= 2 * 3 and len(learnt) <= 4


def test_with_nothing_new_the_compiler_is_never_loaded(tmp_path, write, site_log, state):
    script = (
        "import smds_cli, sys; smds_cli.report(sys.argv[1], state='state'); print(*sys.modules)"
    )
    path = write(site_log)
    smds_cli.report(path, state=state)
    done = subprocess.run(
        [sys.executable, "-c", script, path], capture_output=True, cwd=tmp_path, check=True
    )
    assert b"smds_cli.store" in done.stdout and b"numba" not in done.stdout


@pytest.mark.parametrize(
    "change",
    [
        {"batch_size": 50},
        {"k": 0.6},
        {"keep_bots": True},
        {"timeout_minutes": 1},
        {"depth": 1},
        {"since": "2025-03-05"},
    ],
)
def test_changed_settings_apply_to_stored_rows_when_the_logs_are_gone(
    write, site_log, state, change
):
    path = write(site_log)
    expected, usual = smds_cli.mine(path, **change), smds_cli.mine(path, state=state)
    path.unlink()
    assert smds_cli.mine(state=state, **change) == expected != usual
    assert smds_cli.mine(state=state) == usual


@pytest.mark.parametrize(
    "change", [{"query_keys": ["q"]}, {"trusted_proxies": []}, {"timezone": "Asia/Tokyo"}]
)
def test_a_setting_that_shaped_the_rows_cannot_change(write, state, change):
    path = write([line().replace(" +0000", "")])
    before = counts(path, state=state)
    with pytest.raises(StateError, match=f"`{next(iter(change))}`.*Set it back.*new --state"):
        counts(path, state=state, **change)
    assert counts(path, state=state) == before


def test_a_store_keeps_the_reading_defaults_that_it_began_with(write, state):
    counts(write([line("/?old=1")]), state=state, query_keys=["old"])
    with open_store(state, 64) as store:  # as if an earlier release had made it
        store.set_meta("defaults", Reading(query_keys=("old",)))
        store.commit()
    assert pages(write([line("/?old=2", 9)], "new.log"), state=state) == [["/?old=1", "/?old=2"]]


def test_status_shows_a_source_that_vanished(smds, write, state):
    assert smds("mine", write(visit(["/a", "/b"])), "--state", state, "-q") == (0, "", "")
    assert "rotated away" in smds("mine", write([line("/c", 99)]), "--state", state).err
    status = smds("status", "--state", state, "--json").json()
    assert (status["lines"], status["last_run"]["new_lines"], len(status["vanished"])) == (3, 1, 1)
    assert "Vanished" in smds("status", "--state", state).out
    smds("mine", write(visit(["/a", "/b"]), "access.log.1"), "--state", state)
    assert smds_cli.status(state=state).vanished == []


@pytest.mark.parametrize("command", ["mine", "dynaweb", "changes", "paths --page /a", "report"])
def test_a_cached_run_keeps_its_notes(smds, write, state, command):
    path = write([text.partition(' "-"')[0].replace(" +0000", "") for text in visit(["/a", "/b"])])
    smds("report", path, "--state", state)
    notes = smds(*command.split(), path, "--state", state).err
    assert notes == smds(*command.split(), path).err
    assert notes.count("no user agents") == notes.count("name no zone") == 1
    assert smds_cli.status(state=state).last_run.notes == notes.splitlines()
