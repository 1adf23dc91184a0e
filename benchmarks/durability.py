"""The cron tests at full size: `python -m benchmarks.durability [LOG]`. It takes some minutes."""

import gzip
import json
import logging
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import smds_cli
from benchmarks.synthetic import Site
from benchmarks.timing import SMDS
from tests.state.rotation import cron

KILLS, CUTS = 200, 5


def results(logs, **settings) -> list:
    return [smds_cli.mine(logs, **settings), smds_cli.dynaweb(logs, **settings)]


def cuts(folder: Path, content: bytes, expected: list) -> str:
    agreed = 0
    for seed in range(CUTS):
        logs, state = folder / f"logs{seed}", folder / f"state{seed}"
        logs.mkdir()
        for files in cron(logs, [content], random.Random(seed)):
            results(files, state=state)
        agreed += results([], state=state) == expected
    return f"{agreed} of {CUTS} random cuts and rotations equal one run"


def kills(folder: Path, content: bytes, expected: list) -> str:
    """The log grows before each start. Now and then two runs start at once."""
    log, rng, codes = folder / "live.log", random.Random(1), []
    command = [SMDS, "report", log, "--state", folder / "state", "-o", folder / "out", "-q"]
    log.write_bytes(content[: len(content) // 2])
    began = time.monotonic()
    subprocess.run(command, check=True)
    usual = time.monotonic() - began
    while codes.count(-9) < KILLS:
        log.write_bytes(content[: len(content) * (KILLS + codes.count(-9)) // (2 * KILLS)])
        runs = [subprocess.Popen(command) for _ in range(rng.choice((1, 1, 1, 2)))]
        time.sleep(usual * rng.uniform(0.3, 1.1))
        runs[0].kill()
        codes += [run.wait() for run in runs]
        for path in (folder / "out").glob("*.json"):
            json.loads(path.read_bytes())
        assert (folder / "out/report.html").read_text().rstrip().endswith("</html>")
    log.write_bytes(content)
    agrees = results(log, state=folder / "state") == expected
    return f"{KILLS} kills, exit codes {sorted(set(codes))}; the next run equals one run: {agrees}"


def main(path: str | None = None) -> None:
    logging.disable()
    content = Path(path).read_bytes() if path else "".join(Site(60, 500).lines()).encode()
    content = gzip.decompress(content) if path and path.endswith(".gz") else content
    with tempfile.TemporaryDirectory() as name:
        (whole := Path(name, "whole.log")).write_bytes(content)
        for check in (cuts, kills):
            print(check(Path(name), content, results(whole)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
