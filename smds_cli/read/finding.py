"""Finds the files that the user named."""

import glob
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from smds_cli.exceptions import InputError
from smds_cli.read.files import STDIN, full_name, unreadable

_ERROR_LOG_NAME = re.compile(r"^(?!.*access).*(?<![a-z])errors?[._-]?(?:log|\d|$)", re.I)
_ACCESS_LOG_NAME = re.compile(r"access[._-]?log(?:[._-]?\d[\d._-]*)?(?:\.[a-z]z\d?|\.zst)?$", re.I)


@dataclass
class Named:
    files: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)  # in folders, for their names
    failures: dict[str, InputError] = field(default_factory=dict)


def expand(names: Sequence[str], own_folders: Sequence[Path] = ()) -> Named:
    """Files, folders and globs as a list of files, each named once."""
    skipped, named = [folder.resolve() for folder in own_folders], Named()
    for name in names:
        path, before = os.path.expanduser(name), len(named.files)  # noqa: PTH111 (keeps it as typed)
        literal = name == STDIN or os.path.lexists(path)
        matches = [path] if literal else sorted(glob.glob(path, recursive=True))  # noqa: PTH207
        for match in matches:
            if match == STDIN or not os.path.isdir(match):  # noqa: PTH112 (never raises)
                named.files.append(match)
            else:
                _walk(match, skipped, named)
        if len(named.files) == before:
            what = "holds no log files" if matches else "no such file"
            advice = "Check the name, or the folder that smds runs in."
            named.failures.setdefault(path, InputError(f"{name}: {what}. {advice}"))
    if named.failures and not named.files:
        raise next(iter(named.failures.values()))
    first_names = {full_name(file): file for file in reversed(named.files)}
    named.files = [first_names[path] for path in dict.fromkeys(map(full_name, named.files))]
    return named


def is_ignored(name: str) -> bool:
    """Skipped without a note."""
    return name.lower().startswith((".", "readme")) and name not in (".", "..")


def is_access_log(path: str) -> bool:
    return _ACCESS_LOG_NAME.search(path) is not None


def is_error_log(name: str) -> bool:
    """By the last name of its path. Such a file need not even be readable."""
    return _ERROR_LOG_NAME.search(name) is not None


def _walk(top: str, skipped: list[Path], named: Named) -> None:
    def fail(error: OSError) -> None:
        named.failures[error.filename] = unreadable(error.filename, error)

    for folder, inner, files in os.walk(top, onerror=fail):
        inner[:] = sorted(
            item
            for item in inner
            if not is_ignored(item) and Path(folder, item).resolve() not in skipped
        )
        for file in sorted(file for file in files if not is_ignored(file)):
            path = Path(folder, file)
            # A link may lead nowhere, and opening a pipe that nobody writes to waits for ever.
            special = os.path.lexists(path) and not os.path.isfile(path)  # noqa: PTH113
            (named.passed_over if special or is_error_log(file) else named.files).append(str(path))
