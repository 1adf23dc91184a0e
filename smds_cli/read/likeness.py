"""Tells what a file or a line is, where no format reads it."""

import re
from typing import NamedTuple

from smds_cli.errors import InputError
from smds_cli.read.scan.lines import Lines
from smds_cli.read.spmf import is_spmf

ERROR_LOG = re.compile(
    rb"^(?:\[\w{3} \w{3} [ \d]\d [\d:.]+ \d{4}\] \[|\d{4}/\d\d/\d\d [\d:]{8} \[[a-z]+\] )", re.M
)
_CONTROLS = bytes([*range(1, 9), *range(14, 27), *range(28, 32)])


def refuse_non_text(name: str, head: bytes) -> None:
    text = head.lstrip(b"\0")[:4096]
    if text.startswith((b"\xff\xfe", b"\xfe\xff")) or re.match(rb"(?:[\t-~]\0){8}", text):
        cause = "wrong encoding: it is UTF-16. Convert it: iconv -f UTF-16 -t UTF-8."
    elif text.startswith(b"PK\x03\x04") or head[257:262] == b"ustar":
        cause = "a zip or tar archive, or a spreadsheet. Unpack it, or save it as CSV."
    elif 20 * (len(text) - len(text.translate(None, _CONTROLS))) > len(text):
        cause = "a binary file, not a log. Name an access log: plain, gzip, bzip2, xz or zstd."
    elif b"\r" in text.strip() and b"\n" not in text.strip() and not is_spmf(head):
        cause = "lines end with a bare carriage return. Convert them: tr '\\r' '\\n'."
    else:
        return
    raise InputError(f"{name}, line 1: {cause}")


class Unread(NamedTuple):
    """The lines of a chunk that no format read."""

    examples: list[int]


def unread_in(lines: Lines, in_table: bool) -> Unread:
    return Unread(lines.unread()[:3].tolist())
