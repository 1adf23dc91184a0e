"""Writes a run's result files, if it has an output folder."""

from collections.abc import Callable
from pathlib import Path

from smds_cli.api import rerun
from smds_cli.api.run import Run
from smds_cli.render.replacing import replace_files


def write(run: Run, files: Callable[[], dict[str, bytes]]) -> None:
    if run.settings.output is not None:
        record = {}
        if run.named_logs:
            record[rerun.LAST_RUN] = rerun.record_of(run.ingested.files, run.settings)
        replace_files(Path(run.settings.output), files() | record)
