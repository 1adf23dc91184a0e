"""Says why a file is not a log that smds can read."""

import re

from smds_cli.config.settings import Reading
from smds_cli.exceptions import InputError
from smds_cli.read.excerpts import excerpt
from smds_cli.read.formats.likely_keys import fields_advice
from smds_cli.read.formats.presets import fields_among, not_found
from smds_cli.read.formats.time_advice import unclear_zone, zone_advice
from smds_cli.read.likeness import ERROR_LOG
from smds_cli.read.reader import BadLine
from smds_cli.read.scan.layout import missing_fields
from smds_cli.read.table_rows import header_rows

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
        return InputError(f"{name}: {share}: {excerpt(bad)}.")
    if ERROR_LOG.search(head):
        cause = "this is an error log. Name the server's access log instead."
    elif re.match(rb'\s*\{\s*"records"\s*:\s*\[', head):
        cause = "JSON logs need one request per line. Convert it with: jq -c '.records[]'."
    elif re.match(rb"\s*(?:\[\s*\{|\{\s*\n)", head):
        cause = "JSON logs need one object per line. Convert it, such as with: jq -c '.[]?'."
    elif bad.advice:
        cause = bad.advice
    elif zone := unclear_zone(bad.text.decode(errors="replace")):
        cause = zone_advice(zone, "--log-format a `%{...}t`")
    elif reading.log_format:
        cause = f"{share} in the format given. Check --log-format, or leave it out."
    elif advice := _header_advice(head, reading):
        cause = advice
    elif reading.visitor_field:
        cause = f"{share}: `visitor_field` needs a format that has this field. {_FORMAT_ADVICE}"
    elif re.match(rb"\d{4}-\d\d-\d\d[ \t]\d\d:", bad.text):
        cause = f"{share}. For a W3C log, give --log-format its '#Fields: date time ...' line."
    else:
        cause = f"not a known access log format: {share}. {_FORMAT_ADVICE}"
    return InputError(f"{name}, line {bad.number + 1}: {cause}\n  {excerpt(bad)}")


def _header_advice(head: bytes, reading: Reading) -> str:
    """For a table whose header lacks a field."""
    for _, names, _ in header_rows(head):
        if not any(map(_HAS_DATA.search, names)):
            found = fields_among(names, "json", reading.fields)
            missing = dict.fromkeys([*missing_fields(found), *not_found(reading.fields, found)])
            return fields_advice(names, list(missing), {}) if missing else ""
    return ""
