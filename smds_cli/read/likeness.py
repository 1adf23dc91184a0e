"""Tells what a file or a line is, where no format reads it."""

import re
from typing import NamedTuple

import numpy as np

from smds_cli.exceptions import InputError, NoLogError
from smds_cli.read.scan.lines import NOT_A_REQUEST, Lines
from smds_cli.read.spmf import is_spmf

SAMPLE, LAST_LINES, LOOKED_AT = 100, 20, 4096
ERROR_LOG = re.compile(
    rb"^(?:\[\w{3} \w{3} [ \d]\d [\d:.]+ \d{4}\] \[|\d{4}/\d\d/\d\d [\d:]{8} \[[a-z]+\] )", re.M
)
_OTHER_LOGS = re.compile(
    b"|".join(
        [
            ERROR_LOG.pattern.removeprefix(b"^"),
            rb'"level": ?"(?:debug|warn|warning|error|fatal)"(?!.*"(?:status|DownstreamStatus)")',
            rb"\bPHP [A-Z][\w ]{1,20}:  ?\w|^\[\d\d-\w{3}-\d{4} [\d:]{8}[^]]{0,40}\] ",
            rb'\d\d:\d\d [+-]\d{4} "[A-Z]+ [^ "]*" \d{3}$',  # PHP-FPM's, behind the web server
            rb'^\[[^]]{20,30}\] \S+ (?:(?:TLS|SSL)v[\d.]+|-) [\w-]+ "',  # ssl_request_log
            rb"ftp[\w-]{0,20}(?:\[\d+\])?: |\[pid \d+\] |\] \"(?:RETR|STOR|USER|PASS|LIST) ",
            rb" [ab] [_CUT]+ [oid] [agr] ",  # xferlog
            rb"newsyslog\[\d+\]: ",
        ]
    )
)
_PAGE_OR_PROGRAM = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<[?!]|<html|<head|<body|#!)", re.I)
_CONTROLS = bytes([*range(1, 9), *range(14, 27), *range(28, 32)])
_PACKED = re.compile(r"\.(?:gz|tgz|bz2|xz|zst|zip|tar|Z|lz4?|lzo|lzma|br|7z|rar)$")
_TIME = re.compile(rb"\d:\d\d|(?<!\d)[12]\d{9}")
_PATH = re.compile(rb"(?<![\w/<])/|https?:\\?/")
_SIGNS = [
    re.compile(rb"\b(?:GET|POST|HEAD|get|post)\b"),
    re.compile(rb"(?<![\w./-])(?<!\w:)(?:20[046]|30[12478]|40[0-59]|50[0-4])(?![\w.:/-])"),
    re.compile(
        rb"\d\.\d{1,3}\.\d{1,3}\.\d|[\da-f]:[\da-f]{0,4}:[\da-f]{0,4}:[\da-f]{0,4}:|[\da-f]::"
    ),
]


class Unread(NamedTuple):
    """The lines of a chunk that no format read. The counts come from a sample."""

    examples: list[int]
    requests: int  # that look like requests
    requests_at_end: int  # after the last line that was read
    of_other_logs: int


def refuse_non_text(name: str, head: bytes, should_be_log: bool) -> None:
    text, kind = head.lstrip(b"\0")[:LOOKED_AT], InputError
    if text.startswith((b"\xff\xfe", b"\xfe\xff")) or re.match(rb"(?:[\t-~]\0){8}", text):
        cause = "wrong encoding: it is UTF-16. Convert it: iconv -f UTF-16 -t UTF-8."
    elif 20 * (len(text) - len(text.translate(None, _CONTROLS))) > len(text):
        cause = "a binary file, not a log. smds unpacks gzip, bzip2, xz, zstd, zip and tar."
        kind = InputError if should_be_log or _PACKED.search(name) else NoLogError
    elif head and not text and _PACKED.search(name):
        cause = "the archive is damaged: it starts with zeros, as after a crash. Restore it."
    elif _PAGE_OR_PROGRAM.match(text):
        cause, kind = "a web page or a program, not a log. Name an access log.", NoLogError
    elif b"\r" in text.strip() and b"\n" not in text.strip() and not is_spmf(head):
        cause = "lines end with a bare carriage return. Convert them: tr '\\r' '\\n'."
    else:
        return
    raise kind(f"{name}, line 1: {cause}")


def is_like_request(text: bytes) -> bool:
    """It has a time and a path, and two of a method, a status and an address."""
    text = text[:LOOKED_AT]
    if not _TIME.search(text) or not _PATH.search(text) or _OTHER_LOGS.search(text):
        return False
    return sum(sign.search(text) is not None for sign in _SIGNS) >= 2


def unread_in(lines: Lines, in_table: bool) -> Unread:
    if not len(unread := lines.unread()):
        return Unread([], 0, 0, 0)
    last_read = np.flatnonzero(lines.reasons <= NOT_A_REQUEST).max(initial=-1)
    sample = unread[:: -(-len(unread) // SAMPLE)].tolist()

    def like_requests(some: list[int]) -> list[int]:
        return [line for line in some if in_table or is_like_request(lines.text(line))]

    likely = like_requests(sample)
    others = sum(_OTHER_LOGS.search(lines.text(line)[:LOOKED_AT]) is not None for line in sample)
    at_end = len(like_requests(unread[unread > last_read][-LAST_LINES:].tolist()))
    return Unread(
        like_requests(unread[:LAST_LINES].tolist()) or likely or unread[:LAST_LINES].tolist(),
        max(at_end, len(unread) * len(likely) // len(sample)),
        at_end,
        len(unread) * others // len(sample),
    )
