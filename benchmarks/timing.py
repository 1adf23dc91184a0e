"""Times whole commands, side by side."""

import hashlib
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

SMDS = str(Path(sys.executable).with_name("smds"))
# A child's peak memory starts from its parent's, so a small process stands in between.
_LAUNCHER = """import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", status, time.perf_counter() - began, usage.ru_maxrss, file=sys.stderr)"""


class Timing(NamedTuple):
    seconds: float  # the median
    spread: float
    peak_mib: float
    digest: str

    def __str__(self) -> str:
        return (
            f"{self.seconds:6.2f} s ±{self.spread / 2:.2f} {self.peak_mib:6.0f} MiB  {self.digest}"
        )


def once(command: list, environment: dict | None = None) -> Timing:
    with tempfile.TemporaryFile() as out:
        launcher = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
        done = subprocess.run(
            launcher, stdout=out, stderr=subprocess.PIPE, env=environment, text=True
        )
        status, seconds, peak_kib = map(float, done.stderr.split()[-3:])
        if status:
            sys.exit(f"{command} failed: {done.stderr[-2000:]}")
        out.seek(0)
        return Timing(
            seconds, 0, peak_kib / 1024, hashlib.file_digest(out, "sha256").hexdigest()[:8]
        )


def side_by_side(*commands: list, rounds: int = 3, before: Callable = bool) -> list[Timing]:
    """The first round only warms the caches. The commands take turns, so drift hits all alike."""
    runs: list[list[Timing]] = [[] for _ in commands]
    for _ in range(rounds + 1):
        for command, timings in zip(commands, runs, strict=True):
            before()
            timings.append(once(command))
    return [_summary(timings[1:]) for timings in runs]


def _summary(timings: list[Timing]) -> Timing:
    seconds = [timing.seconds for timing in timings]
    digests = {timing.digest for timing in timings}
    digest = digests.pop() if len(digests) == 1 else "varies"
    peak = max(timing.peak_mib for timing in timings)
    return Timing(statistics.median(seconds), max(seconds) - min(seconds), peak, digest)
