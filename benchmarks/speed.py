"""Times smds beside its rivals, and on awkward shapes: `python -m benchmarks.speed --help`."""

import argparse
import itertools
import logging
import os
import platform
import shlex
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import smds_cli
from benchmarks.inputs import SITES, Inputs
from benchmarks.log_lines import FORMATS, JSON_FORMATS
from benchmarks.timing import SMDS, once, side_by_side
from smds_cli.config.settings import Smds
from smds_cli.mining.smds.batch import mine_batch

SAMPLE = Path(__file__).parent.parent / "sample_logs"
FORMAT_LINES = 1_500_000


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.inputs = Inputs(options.folder, options.make_log)

    def smds(self, command: str, *arguments) -> list:
        return [SMDS, command, *arguments, "--json", "-q", "-o", self.scratch / "out"]

    def main_log(self, scale: int = 1) -> Path:
        return self.inputs.log(self.options.kinds[0], scale)

    def rivals(self) -> None:
        for kind in self.options.kinds:
            for scale in (1, 3):
                log = self.inputs.log(kind, scale)
                ours, rival = side_by_side(
                    self.smds("mine", log), [*shlex.split(self.options.rival), log], rounds=5
                )
                show(f"{kind} x{scale}, smds", ours)
                show(f"{kind} x{scale}, rival", rival, f"{rival.seconds / ours.seconds:.1f}x ours")
                if scale == 1 and shutil.which("goaccess"):
                    other = once(
                        ["goaccess", log, "--log-format=COMBINED", "-o", self.scratch / "x.json"]
                    )
                    show(f"{kind} x1, GoAccess", other, f"{other.seconds / ours.seconds:.0f}x ours")

    def scale(self) -> None:
        small, large = side_by_side(*(self.smds("mine", self.main_log(n)) for n in (1, 10)))
        show("x1", small)
        show("x10", large, f"{large.seconds / small.seconds:.1f}x")

    def start(self) -> None:
        mine = self.smds("mine", self.options.small)
        show("first run", once(mine, os.environ | {"XDG_CACHE_HOME": str(self.scratch)}))
        for name, timing in zip(
            ("--help", "small log"), side_by_side([SMDS, "--help"], mine), strict=True
        ):
            show(name, timing)
        ordinary = "".join(f"{n % 50} -1 {n % 7} -1 {n % 11} -1 -2\n" for n in range(3000))
        files = {"ordinary": ordinary, "identical": "1 -1 2 -1 3 -1 -2\n" * 3000}
        files["looping"] = "".join("1 -1 2 -1 " * (100 - n % 9) + "-2\n" for n in range(3000))
        paths = [self.inputs.lines(name, [text]) for name, text in files.items()]
        for name, timing in zip(
            files, side_by_side(*(self.smds("mine", p) for p in paths)), strict=True
        ):
            show(f"3,000 {name} sessions", timing)

    def batch(self) -> None:
        sessions = smds_cli.load_sessions(self.options.sequences or self.main_log())
        batches = [sessions.batch(n, 1500) for n in range(len(sessions) // 1500)]
        mine_batch(batches[0].renumbered()[0], Smds())
        began = time.perf_counter()
        for batch in batches:
            mine_batch(batch.renumbered()[0], Smds())
        show(
            "one batch, one thread",
            f"{1000 * (time.perf_counter() - began) / len(batches):6.1f} ms",
        )

    def formats(self) -> None:
        """Reading alone, through the Python API: from the call until sessions are cut."""
        usual = None
        for name in FORMATS:
            log = self.inputs.in_format(self.main_log(), name, FORMAT_LINES)
            seconds = min(_reading_seconds(log) for _ in range(4))
            rate = log.stat().st_size / seconds
            usual = usual or rate
            lines = f"{FORMAT_LINES / seconds:,.0f} lines/s" if name in JSON_FORMATS else ""
            show(name, f"{rate / 1e6:6.0f} MB/s, {rate / usual:4.0%} of combined", lines)

    def commands(self) -> None:
        log, state = self.main_log(), ["--state", self.scratch / "answers"]
        names = ("mine", "dynaweb", "changes", "report", "sessions")
        timings = side_by_side(*(self.smds(name, log) for name in names))
        for name, timing in zip(names, timings, strict=True):
            show(name, timing, f"{timing.seconds / timings[0].seconds:.1f}x mine")
        further = {
            "mine --where": self.smds("mine", log, "--where", "device=mobile"),
            "export to Parquet": [SMDS, "sessions", log, "--export", self.scratch / "x.parquet"],
        }
        for name, timing in zip(further, side_by_side(*further.values()), strict=True):
            show(name, timing)
        [page], *_ = smds_cli.mine(log, state=state[1]).journeys[0].steps
        seeds = itertools.count(1)  # with another seed, no earlier result is reused
        for name, *options in (
            ("goals",),
            ("goals", "--goal", page),
            ("segments", "--goal", page),
            ("segments", "--by", "entry"),
            ("changes",),
            ("changes", "--vs", f"entry={page}"),
            ("errors",),
            ("bots",),
            ("paths", "--page", page),
        ):
            asks = [
                once(self.smds(name, *state, *options, "--seed", next(seeds))) for _ in range(5)
            ]
            show(f"{name} {' '.join(options[:1])}, on a store", sorted(asks)[2])
        for call in (
            smds_cli.goals,
            smds_cli.segments,
            smds_cli.changes,
            smds_cli.errors,
            smds_cli.bots,
        ):
            ask = partial(call, state=state[1], goal=page)
            seconds = sorted(_seconds(partial(ask, seed=next(seeds)), ()) for _ in range(3))
            show(f"API {call.__name__}, on a store", f"{seconds[1]:6.2f} s")
        for call in (smds_cli.mine, smds_cli.dynaweb, smds_cli.changes, smds_cli.report):
            seconds = [_seconds(call, logs) for logs in (SAMPLE, SAMPLE, log)]
            show(
                f"API {call.__name__}, warm",
                f"{seconds[2]:6.2f} s",
                f"{seconds[1]:.2f} s on the sample",
            )

    def state(self) -> None:
        year = self.inputs.log(self.options.kinds[0], 10)
        size, store, saved = year.stat().st_size, self.scratch / "state", self.scratch / "saved"
        with year.open("rb") as file:
            file.seek(size * 364 // 365)
            cut = file.tell() + len(file.readline())
            last_day = file.read()
        live = shutil.copy(year, self.scratch / "live.log")
        for name in ("mine", "dynaweb", "report"):
            command = self.smds(name, live, "--state", store)
            os.truncate(live, cut)
            [whole] = side_by_side(command, rounds=1, before=lambda: shutil.rmtree(store, True))
            shutil.copytree(store, saved, dirs_exist_ok=True)
            with Path(live).open("ab") as file:
                file.write(last_day)
            [day] = side_by_side(
                command, before=lambda: shutil.copytree(saved, store, dirs_exist_ok=True)
            )
            show(f"{name}, all history", whole)
            show(f"{name}, 1/365 more", day, f"{day.seconds / whole.seconds:.0%} of all")
            show(f"{name}, nothing new", *side_by_side(command))
        status = smds_cli.status(state=store)
        show("store", f"{status.bytes / status.requests:6.1f} bytes a request, vocabulary included")
        show("forget all but 30 days", once([SMDS, "forget", "--before", "30d", "--state", store]))

    def shapes(self) -> None:
        inputs, log = self.inputs, self.main_log()
        changes = {
            "1M URLs": lambda n, r: r._replace(target=f"/p/{n % 1_000_003}") if n % 3 == 0 else r,
            "agent per line": lambda n, r: r._replace(agent=f"{r.agent} Build/{n}"),
            "one visitor": lambda n, r: r._replace(client="192.0.2.1", agent="Demo/1.0"),
        }
        shapes = {
            "plain": [log],
            "gzip": [inputs.gzipped(log)],
            "JSON": [inputs.in_format(log, "nginx-json")],
            "5,000 files": [inputs.small_files(log)],
            "beside a masked copy": [log, inputs.changed(log, "masked", _masked)],
            **{name: [inputs.changed(log, name, change)] for name, change in changes.items()},
            "one visitor, kept": [inputs.changed(log, "one visitor", bool), "--keep-bots"],
            "batches of 100": [log, "--batch-size", 100],
            "batches of 100,000": [log, "--batch-size", 100_000],
            "five years": [inputs.over_years(log, 5)],
        }
        usual = None
        for name, (path, *flags) in shapes.items():
            [timing] = side_by_side(self.smds("mine", path, *flags))
            size = (log if name in ("gzip", "5,000 files") else path).stat().st_size
            usual = usual or timing.seconds / size
            show(name, timing, f"{timing.seconds / size / usual:.1f}x per byte")


def _masked(_: int, request):
    return request._replace(client=request.client.rpartition(".")[0] + ".0")


def _seconds(call, logs: Path) -> float:
    began = time.perf_counter()
    call(logs)
    return time.perf_counter() - began


def _reading_seconds(log: Path) -> float:
    began, stages = time.perf_counter(), {}
    smds_cli.load_sessions(
        log, progress=lambda stage, *_: stages.setdefault(stage, time.perf_counter())
    )
    return stages["Finding sessions"] - began


def show(name: str, figure: object, remark: str = "") -> None:
    print(f"  {name:26}{figure}  {remark}".rstrip(), flush=True)


def main() -> None:
    sections = ("rivals", "scale", "start", "batch", "formats", "commands", "state", "shapes")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    parser.add_argument(
        "--folder", type=Path, default=Path("build/bench"), help="for 30 GB of logs"
    )
    parser.add_argument("--make-log", help="a command that prints a log, with {kind} and {scale}")
    parser.add_argument("--kinds", nargs="+", default=list(SITES), help="the first is the main log")
    parser.add_argument(
        "--rival", default=f"{sys.executable} -m benchmarks.rival", help="takes a log"
    )
    parser.add_argument("--small", default=SAMPLE, help="a small log, for start-up times")
    parser.add_argument("--sequences", help="sessions for the time per batch")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    print(
        f"Python {platform.python_version()}, {os.cpu_count()} cores. Median, peak memory, digest."
    )
    with tempfile.TemporaryDirectory(dir=Inputs(options.folder, None).folder) as scratch:
        bench = Bench(options, Path(scratch))
        for section in options.only:
            print(section, flush=True)
            getattr(bench, section)()


if __name__ == "__main__":
    main()
