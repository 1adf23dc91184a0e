"""The command line: the only place with click, rich and tqdm.

This module imports next to nothing, so that Ctrl-C is met from the first moment.
"""

import gc
import os
import signal
import sys
from contextlib import suppress
from typing import Any, NoReturn

lazy from smds_cli.cli.group import run_command

INTERRUPTED = 130


def run(arguments: list[str] | None = None) -> int:
    return run_command(arguments)


def main() -> NoReturn:
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:  # as for a job in the background
        signal.signal(signal.SIGINT, _interrupt)
    # smds does no linear algebra, and starting threads for it takes time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(1_000_000)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    code = run()
    with suppress(OSError, AttributeError):
        sys.stderr.flush()
    os._exit(code)  # All is written and closed; taking the compiler apart would add 0.1 s.


def _interrupt(*_: Any) -> NoReturn:
    """Leaves at once, as a kill would, which the store and the result files are made to survive.

    An exception would not do: the compiler, DuckDB and imports each swallow it or print it.
    """
    try:
        if scratch := sys.modules.get("smds_cli.scratch"):
            scratch.remove_all()
        os.write(2, b"\n" * os.isatty(2) + b"smds: interrupted.\n")
    finally:
        os._exit(INTERRUPTED)
