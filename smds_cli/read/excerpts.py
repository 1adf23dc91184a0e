"""Shows bad lines without their private parts."""

import re

from smds_cli.pages.masking import masked, printable
from smds_cli.read.reader import BadLine

SHOWN = 150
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
