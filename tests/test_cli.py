import csv
import json
import os
import pty
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import smds_cli
from smds_cli.config.load import combine, read_config
from smds_cli.config.settings import Settings
from tests.logs import line, visit

ROOT = Path(__file__).parent.parent
SMDS = [sys.executable, "-m", "smds_cli"]
MINED = {"journeys.json", "journeys.csv", "routes.csv", "batches.csv"}
MINED |= {"tree.json", "tree.csv", "tree-windows.csv"}


def outputs(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def test_mine_writes_its_files_and_prints_one_of_them(smds, write, site_log, tmp_path):
    outcome = smds("mine", write(site_log), "--json", "--top", 3)
    files = outputs(tmp_path / "smds-out")
    assert (set(files), files["journeys.json"].decode()) == (MINED, outcome.out)
    rows = list(csv.DictReader(files["journeys.csv"].decode().splitlines()))
    assert [int(row["sessions"]) for row in rows[:3]] == [
        j["sessions"] for j in outcome.json()["journeys"]
    ]
    assert {"diameter", "ad", "da"} <= set(files["batches.csv"].decode().splitlines()[0].split(","))


@pytest.mark.parametrize(
    "command",
    [
        *"mine changes report".split(),
        "dynaweb --trends",
        "sessions --explain",
        "paths --page /cart",
        "paths --page / --page /cart",
    ],
)
def test_summaries_fit_80_columns_and_quiet_is_quiet(smds, command):
    outcome = smds(*command.split(), ROOT / "sample_logs")
    assert (outcome.code, outcome.err) == (0, "")
    assert max(map(len, outcome.out.splitlines())) <= 80
    assert smds(*command.split(), ROOT / "sample_logs", "-q") == (0, "", "")


def test_explain_gives_the_format_and_examples(smds, write):
    lines = [
        *visit(["/a", "/a", "/x.png"]),
        line("/gone", 99, status=404),
        line(agent="curl/8"),
        "?",
    ]
    result = smds("sessions", write(lines), "--explain", "--json").json()
    assert result["sources"][0]["formats"] == ["combined"]
    assert {reason: some[0]["text"][:7] for reason, some in result["examples"].items()} == {
        "asset": "/x.png",
        "bot.named": "curl/8",
        "failed": "/gone",
        "malformed": "line 6:",
        "reload": "/a",
    }


def test_trends_of_the_sample(smds, tmp_path):
    smds("mine", ROOT / "sample_logs")
    outcome = smds("dynaweb", "--trends", "--json")
    profiles = outcome.json()["profiles"]
    trends = {profile["entry"]: profile["trend"] for profile in reversed(profiles)}
    assert (trends["/spring-sale"], trends["/gifts"], trends["/account"]) == (
        "emerging",
        "dormant",
        "stable",
    )
    assert "last run" in outcome.err
    assert (
        len((tmp_path / "smds-out/trends.csv").read_text().splitlines()) == 1 + len(profiles) * 35
    )


def test_a_bare_run_takes_the_last_runs_settings_and_notices_a_replaced_log(smds, write):
    assert smds("dynaweb").code == 2
    lines = visit(["/a", "/b"], agent="curl/8")
    smds("mine", write(lines), "--keep-bots")
    write([*lines, line("/c", 90)])
    assert smds("dynaweb", "--json").json()["sessions"] == 2
    write(lines[::-1])
    assert (smds("dynaweb").code, "replaced" in smds("dynaweb").err) == (1, True)


def test_piped_input_is_read_but_cannot_be_read_again(smds, tmp_path):
    subprocess.run([*SMDS, "mine", "-", "-q"], input=line().encode(), check=True)
    assert json.loads((tmp_path / "smds-out/journeys.json").read_text())["sessions"] == 1
    assert (smds("dynaweb").code, "piped" in smds("dynaweb").err) == (1, True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (["[Wed Mar 05 10:00:00 2025] [core:warn] x"], "line 1: this is an error log"),
        (['2025/03/05 10:00:00 [error] 7#7: *1 open() "/x" failed'] * 3, "error log"),
        (bytes(range(256)) * 9, "binary"),
        (b"PK\x03\x04" + bytes(99), "damaged"),
        (line().encode("utf-16"), "UTF-16"),
        (line().encode("utf-16-be"), "UTF-16"),
        ("\r".join([line()] * 3), "carriage return"),
        (b"\x1f\x8b\x08" + bytes(7) + b"\xff" * 50, "damaged"),
        (["[", "  {}", "]"], "one object per line"),
        (["visitor,time", "u,2025-03-05 09:00"], "visitor, time"),
        (["hello"], "--log-format"),
        ("hello", "--log-format"),
        ("x" * 3_000_000, "over 1 MiB"),
        (["2025-03-05 09:00:00 192.0.2.7 /a"], "#Fields"),
    ],
    ids=range(15),
)
def test_bad_input_gets_one_message_and_results_stay(smds, write, tmp_path, content, cause):
    good = write(visit(["/a", "/b"]), "good.log")
    smds("mine", good)
    before = outputs(tmp_path / "smds-out")
    outcome = smds("mine", "bad.log" if content is None else write(content, "bad.log"), "--json")
    assert (outcome.code, outcome.out, outcome.err.count("smds: ")) == (1, "", 1)
    assert "bad.log" in outcome.err and cause in outcome.err
    assert outputs(tmp_path / "smds-out") == before


def test_the_message_shows_where_parsing_stopped(smds, write):
    outcome = smds(
        "mine", write([line()]), "--log-format", '%h %l %u %t "%r" %>s %b "%{Referer}i" [%D]'
    )
    assert '200 N "<parsing stopped here>-" "x/N.N"' in outcome.err


def test_an_export_goes_through_a_link(smds, write, tmp_path):
    (tmp_path / "latest.jsonl").symlink_to(write("", "real.jsonl"))
    assert smds("sessions", write([line()]), "--export", "latest.jsonl").code == 0
    assert json.loads((tmp_path / "real.jsonl").read_text())["pages"] == ["/a"]
    assert "Results: elsewhere/journeys.csv" in smds("mine", "access.log", "-o", "elsewhere").out


def test_an_unwritable_output_folder(smds, write):
    outcome = smds("mine", write([line()]), "-o", write("", "file") / "out")
    assert (outcome.code, "cannot write" in outcome.err) == (1, True)


def test_log_text_stays_text(smds, write, tmp_path):
    hostile = ["/[bold]x[/bold]", "/%1b[2J", "=1+1", "/:smile:"]
    outcome = smds("mine", write([*visit(hostile[2:]), *visit(hostile[:2], client="b")]))
    assert all(text in outcome.out for text in ("/[bold]x[/bold]", "/%1B[2J", "/:smile:"))
    assert ",'=1+1 > " in (tmp_path / "smds-out/journeys.csv").read_text()
    assert "\x1b" not in smds("mine", "\x1b[2J.log").err


def test_defaults_then_yaml_then_flags(smds, write, site_log):
    write(site_log, "conf/a.log")
    config = write(
        "\ufeffTop: 2\r\nlogs: a.log\r\nsince: 2025-03-04\r\njourneys:\r\n  min-length: 3\r\n",
        "conf/c.yaml",
    )
    journeys = smds("mine", "--config", config, "--top", 4, "--json").json()["journeys"]
    assert (len(journeys), min(len(journey["steps"]) for journey in journeys)) == (4, 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("batch_sise: 9", "Did you mean `batch_size`"),
        ("smds: {min_sim: 1}", "Did you mean `smds.min_si"),
        ("top: many", "`top`"),
        ("smds: {k: 0}", "`smds.k`"),
        ("smds: 3", "must hold settings"),
        ("- a", "must hold settings"),
        ("a: [", "line 1"),
        ("timezone: Mars/Base", "Mars/Base"),
        ("since: 03/05/2025", "2025-03-05"),
        ("fields: {referer: x}", "referrer"),
        ("trusted_proxies: [nope]", "trusted_proxies"),
    ],
)
def test_a_bad_config_exits_with_2(smds, write, text, cause):
    outcome = smds("mine", write([line()]), "--config", write(text, "c.yaml"))
    assert (outcome.code, cause in outcome.err) == (2, True), outcome.err


@pytest.mark.parametrize(
    "path", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda path: path.name
)
def test_example_configs_load(path):
    assert isinstance(combine([read_config(path)]), Settings)


def test_the_api_writes_nothing_unasked(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert smds_cli.mine(write([line()])).sessions == 1
    assert [path.name for path in tmp_path.iterdir()] == ["access.log"]


def test_help_loads_nothing_heavy():
    script = "import sys; from smds_cli.cli import run; run(['mine', '-h']); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, check=True, text=True
    )
    assert "--min-length" in loaded.stdout
    assert not {"numpy", "numba", "duckdb", "rich"} & set(loaded.stdout.split())


def test_an_ascii_locale(write):
    environment = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    command = [*SMDS, "sessions", "--json", write([line("/caf%C3%A9")])]
    assert "/café".encode() in subprocess.run(command, env=environment, capture_output=True).stdout


@pytest.mark.parametrize("flag", ["--json", "--explain"])
def test_a_closed_pipe_is_no_failure(flag):
    command = [*SMDS, "sessions", flag, ROOT / "sample_logs"]
    run = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    run.stdout.close()
    assert (run.stderr.read(), run.wait()) == (b"", 0)


def test_a_broken_cache_or_no_home_cannot_stop_a_run(tmp_path):
    script = (
        "import logging, numpy; logging.basicConfig(level='INFO');"
        "from smds_cli.visits.grouping import grouped; print(grouped(numpy.array([7, 8, 7])))"
    )
    environment = {"HOME": "/dev/null/home", "TMPDIR": str(tmp_path), "PYTHONPATH": str(ROOT)}

    def compiles():
        done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
        assert done.stdout == b"[0 2 1]\n"
        return b"happens once" in done.stderr

    assert (compiles(), compiles()) == (True, False)
    for path in tmp_path.rglob("*.nbi"):
        path.write_bytes(b"")
    assert (compiles(), compiles()) == (True, False)


def test_progress_shows_on_a_terminal(tmp_path):
    reader, terminal = pty.openpty()
    command = [*SMDS, "mine", ROOT / "sample_logs", "--json"]
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=terminal, cwd=tmp_path, check=True
    )
    os.close(terminal)
    assert b"Clustering" in os.read(reader, 1 << 16)
    assert json.loads(done.stdout)["sessions"] > 0


def test_shell_completion():
    environment = os.environ | {
        "_SMDS_COMPLETE": "bash_complete",
        "COMP_WORDS": "smds dy",
        "COMP_CWORD": "1",
    }
    assert b"dynaweb" in subprocess.run(SMDS, env=environment, capture_output=True).stdout


def test_a_kernel_is_compiled_anew_when_a_constant_of_another_module_changes(tmp_path):
    shutil.copytree(ROOT / "smds_cli", tmp_path / "smds_cli")
    package = tmp_path / "smds_cli"
    (package / "middle.py").write_text("from smds_cli import schema\nVALUE = schema.POST\n")
    (package / "read/probe.py").write_text(
        "from smds_cli.jit import kernel\nfrom smds_cli.middle import (\n    VALUE,\n)\n"
        "print(kernel(lambda: VALUE)())\n"
    )
    command = [sys.executable, "-B", "-m", "smds_cli.read.probe"]
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    assert subprocess.check_output(command, cwd=tmp_path, env=environment) == b"1\n"
    with (package / "schema.py").open("a") as file:
        file.write("POST = 7\n")
    assert subprocess.check_output(command, cwd=tmp_path, env=environment) == b"7\n"


def test_dynaweb_takes_its_own_min_similarity(write, site_log):
    path = write(site_log)
    strict = smds_cli.dynaweb(path, min_similarity=0.9)
    assert (
        strict == smds_cli.dynaweb(path, dynaweb={"min_similarity": 0.9}) != smds_cli.dynaweb(path)
    )
    assert smds_cli.mine(path, min_similarity=0.1) == smds_cli.mine(
        path, smds={"min_similarity": 0.1}
    )


@pytest.mark.parametrize(
    "options",
    [
        ["--min-size", "1e30"],
        ["-o", "~no-such-user/x"],
        ["--state", "~no-such-user/x"],
        *([option, "caf\udce9"] for option in ("--host", "--log-format", "--exclude", "--through")),
    ],
)
def test_an_odd_option_is_refused_in_one_line(smds, write, options):
    outcome = smds("mine", write([line()]), *options)
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)


def test_paths_may_hold_bytes_that_are_no_utf_8(smds, write):
    logs = [
        write([line()], "a\udce9.log"),
        write(b"\x1f\x8b\x08" + bytes(7) + b"\xff" * 50, "b\udce9.gz"),
    ]
    options = ["--state", "s\udce9", "--json"]
    assert smds("report", *logs, "-o", "o\udce9", *options).code == 1
    assert len(smds("status", *options).json()["missed"]) == 1


def test_ctrl_c_at_any_moment_leaves_one_line_and_no_litter(tmp_path, write):
    rows = (f"u{n % 999},{1_741_165_200 + n},/p{n % 7}" for n in range(50_000))
    table, scratch = write(["user,time,page", *rows], "t.csv"), tmp_path / "scratch"
    scratch.mkdir()
    command = [*SMDS, "report", table, "-q"]
    options = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(scratch)}}
    began = time.monotonic()
    subprocess.run(command, check=True, **options)
    whole, codes = min(time.monotonic() - began, 3), set()
    for step in (3, 5, 7, 9):
        run = subprocess.Popen(command, stderr=subprocess.PIPE, **options)
        time.sleep(whole * step / 10)
        run.send_signal(signal.SIGINT)
        assert (run.communicate()[1], run.returncode) in ((b"smds: interrupted.\n", 130), (b"", 0))
        codes.add(run.returncode)
    assert 130 in codes and not list(scratch.iterdir())
