"""Says why a file is not a log that smds can read, and shows bad lines without private parts."""

import re

from smds_cli.config.settings import Reading
from smds_cli.errors import InputError
from smds_cli.pages.masking import masked, printable
from smds_cli.read.event_tables import columns_advice, header_rows
from smds_cli.read.formats.json_lines import keys_in
from smds_cli.read.reader import BadLine
from smds_cli.read.spmf import is_spmf

SHOWN = 150
_ERROR_LOG = re.compile(
    rb"^(?:\[\w{3} \w{3} [ \d]\d [\d:.]+ \d{4}\] \[|\d{4}/\d\d/\d\d [\d:]{8} \[[a-z]+\] )", re.M
)
_CONTROLS = bytes([*range(1, 9), *range(14, 27), *range(28, 32)])
_PRIVATE_PARTS = (
    (r"^[^\[{]+(?= \0?\[)", "{client}"),
    (
        r'(?<=":) ?"(?!\0?[/\d]|[A-Z]{3,7}[ "])(?:[^"\\]|\\.)+"',
        '"…"',
    ),  # JSON, but for URLs and times
    (r"(?<![\w/])\d{1,3}(?:\.\d{1,3}){3}\b|(?<![\w/:])[0-9a-fA-F:]*::[0-9a-fA-F:]+", "{address}"),
    (r"(?<![\w/:])(?:[0-9a-fA-F]{1,4}:){7}[0-9a-fA-F]{1,4}", "{address}"),
    (r'(?<=://)[^\s"]+', "…"),  # a referrer
    (r"(?<=\w=)[^\s&;\"]+", "…"),
)
_HAS_DATA = re.compile(r"\d[.:]\d|^/|@")
_FORMAT_ADVICE = "Give --log-format the server's LogFormat or log_format, or a preset's name."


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


def unrecognised(
    name: str, head: bytes, bad: BadLine, read: int, failed: int, reading: Reading
) -> InputError:
    share = (
        f"only {read:,} of {read + failed:,} lines could be read"
        if read
        else "no line could be read"
    )
    if bad.in_table:
        return InputError(f"{name}: {share}: {excerpt(bad)}. Check `fields` and `time_format`.")
    if _ERROR_LOG.search(head):
        cause = "this is an error log. Name the server's access log instead."
    elif re.match(rb"\s*(?:\[\s*\{|\{\s*\n)", head):
        cause = "JSON logs need one object per line. Convert it, such as with: jq -c '.[]?'."
    elif reading.log_format:
        cause = f"{share} in the format given. Check --log-format, or leave it out."
    elif keys := keys_in([bad.text]):
        cause = columns_advice(list(keys), ["readable visitor, time and page"])
    elif names := next(
        (row for _, row, _ in header_rows(head) if not any(map(_HAS_DATA.search, row))), None
    ):
        cause = columns_advice(names, ["readable visitor, time and page"])
    elif reading.visitor_field:
        cause = f"{share}: `visitor_field` needs a format that has this field. {_FORMAT_ADVICE}"
    elif re.match(rb"\d{4}-\d\d-\d\d[ \t]\d\d:", bad.text):
        cause = f"{share}. For a W3C log, give --log-format its '#Fields: date time ...' line."
    else:
        cause = f"not a known access log format: {share}. {_FORMAT_ADVICE}"
    return InputError(f"{name}, line {bad.number + 1}: {cause}\n  {excerpt(bad)}")


def excerpt(bad: BadLine) -> str:
    if bad.in_table:
        return f"row {bad.number + 1} below the header has no visitor or no readable time"
    text = printable(bad.text[: bad.stopped_at]) + "\0" + printable(bad.text[bad.stopped_at :])
    for pattern, mask in _PRIVATE_PARTS:
        text = re.sub(pattern, lambda part: mask + "\0" * ("\0" in part[0]), text)  # noqa: B023
    before, _, after = masked(text).partition("\0")
    return f"{before[-SHOWN // 2 :]}<parsing stopped here>{after[: SHOWN // 2]}"


def located(bad: BadLine) -> str:
    return excerpt(bad) if bad.in_table else f"line {bad.number + 1}: {excerpt(bad)}"
