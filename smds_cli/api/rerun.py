"""Remembers a run's logs and settings in its output folder, for a later run that names none."""

import os
from pathlib import Path
from typing import Any

import msgspec

from smds_cli.config.load import Layer, layer_from
from smds_cli.config.settings import CLEANING, SELECTION, Settings
from smds_cli.exceptions import ConfigError, InputError
from smds_cli.read.files import opened
from smds_cli.store.logs import SeenFile

LAST_RUN = ".last-run.json"


class _NamedLog(msgspec.Struct):
    path: bytes
    size: int
    digest: bytes


class _Rerun(msgspec.Struct):
    logs: list[_NamedLog]
    settings: dict[str, Any]


def record_of(files: dict[str, SeenFile], settings: Settings) -> bytes:
    logs = [
        _NamedLog(os.fsencode(path), file.size, file.digest) for path, file in sorted(files.items())
    ]
    layer = layer_from(settings, (*CLEANING, *SELECTION))
    return msgspec.json.encode(_Rerun(logs, layer))


def last_run(folder: Path) -> tuple[list[str], Layer]:
    """The logs and cleaning settings of the last run into this folder, if they still stand."""
    try:
        last = msgspec.json.decode((folder / LAST_RUN).read_bytes(), type=_Rerun)
    except OSError, msgspec.DecodeError:
        raise ConfigError(
            f"no logs were named, and {folder} holds no earlier run. Name a log, as in "
            "`smds mine access.log`."
        ) from None
    names = [os.fsdecode(log.path) for log in last.logs]
    for name, log in zip(names, last.logs, strict=True):
        if not log.digest:
            raise InputError(
                f"the last run in {folder} read piped input or a cut-off archive, which cannot be "
                "read again. Name the logs, or keep them with --state."
            )
        if not _starts_as_before(name, log):
            raise InputError(
                f"{name}: it has been replaced or removed since the last run in {folder}. "
                "Name the logs, or keep them with --state."
            )
    return names, last.settings


def _starts_as_before(name: str, log: _NamedLog) -> bool:
    if not os.path.isfile(name):  # noqa: PTH113 (never raises)
        return False
    with opened(name) as file:
        return (file.size or 0) >= log.size and file.fingerprint(log.size) == log.digest
