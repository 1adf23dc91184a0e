"""Says why a file is not a log that smds can read."""

import re

from smds_cli.config.settings import Reading
from smds_cli.errors import InputError
from smds_cli.read.event_tables import columns_advice, header_rows
from smds_cli.read.excerpts import excerpt
from smds_cli.read.formats.json_lines import keys_in
from smds_cli.read.likeness import ERROR_LOG
from smds_cli.read.reader import BadLine

_HAS_DATA = re.compile(r"\d[.:]\d|^/|@")
_FORMAT_ADVICE = "Give --log-format the server's LogFormat or log_format, or a preset's name."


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
    if ERROR_LOG.search(head):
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
