"""Docker's, CRI's and the journal's logs, which wrap lines in records and may cut long ones."""

import re
from collections.abc import Iterator

import msgspec

DOCKER_START = b'{"log":'
JOURNAL_MARK = b'"__REALTIME_TIMESTAMP"'
_CRI = re.compile(rb"\d{4}-\S+ (?P<stream>std(?:out|err)) (?P<tag>[PF])\S*(?: |$)")
_DOCKER = re.compile(rb'\{"log":.*?(?P<newline>\\n)?",\s*"stream":\s*"(?P<stream>\w+)"', re.DOTALL)
_LOOK_BACK = 8


class _DockerRecord(msgspec.Struct, gc=False):
    log: str
    stream: str = ""


class _JournalRecord(msgspec.Struct, gc=False, rename="upper"):
    message: str | list[int]  # its bytes, if any of them is not printable


class _ShippedRecord(msgspec.Struct, gc=False):
    log: str = ""  # Fluent Bit's and Fluentd's
    message: str = ""  # Filebeat's, Logstash's and Vector's


_decode_shipped = msgspec.json.Decoder(_ShippedRecord).decode
_decode_docker = msgspec.json.Decoder(_DockerRecord).decode
_decode_journal = msgspec.json.Decoder(_JournalRecord).decode


def is_cri(line: bytes) -> bool:
    return _CRI.match(line) is not None


def unwrap(records: list[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each whole inner line, with the number of the record that ends it."""
    pieces: dict[str | bytes, list[bytes]] = {}
    for number, record in enumerate(records):
        stream: str | bytes
        if header := _CRI.match(record):
            stream, text, whole = header["stream"], record[header.end() :], header["tag"] == b"F"
        else:
            try:
                stream, text, whole = _opened(record)
            except msgspec.MsgspecError, RecursionError, ValueError:
                stream, text, whole = "", record, True
        if whole:
            text = b"".join([*pieces.pop(stream), text]) if stream in pieces else text
            yield number, text.replace(b"\n", b" ")
        else:
            pieces.setdefault(stream, []).append(text)


def shipped_line(record: bytes) -> bytes:
    """With its newline. It is empty if the record holds none."""
    try:
        shipped = _decode_shipped(record)
        return (shipped.log or shipped.message).encode().replace(b"\n", b" ") + b"\n"
    except msgspec.MsgspecError, RecursionError, ValueError:
        return b"\n"


def _opened(record: bytes) -> tuple[str, bytes, bool]:
    """A JSON record's stream and text, and whether that ends a line."""
    if JOURNAL_MARK in record:
        message = _decode_journal(record).message
        return "", message.encode() if isinstance(message, str) else bytes(message), True
    docker = _decode_docker(record)
    return docker.stream, docker.log.encode(), docker.log[-1:] == "\n"


def whole_records_end(text: bytes) -> int:
    """Where to cut text that ends with a newline so that no line's pieces are parted."""
    cut = end = len(text)
    finished: set[bytes] = set()
    lines_since_piece = 0
    while end > 0 and lines_since_piece < _LOOK_BACK:
        start = text.rfind(b"\n", 0, end - 1) + 1
        if cri := _CRI.match(text, start, end - 1):
            stream, whole = cri["stream"], cri["tag"] == b"F"
        elif docker := _DOCKER.match(text, start, end):
            stream, whole = docker["stream"], bool(docker["newline"])
        else:
            break
        if whole or stream in finished:
            finished.add(stream)
            lines_since_piece += 1
        else:
            cut, lines_since_piece = start, 0
        end = start
    return cut
