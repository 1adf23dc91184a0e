"""Builds small logs, and reads back what smds made of them."""

import json
import time
from typing import NamedTuple

import smds_cli

T0 = 1_741_165_200  # 2025-03-05 09:00:00 UTC
AGENT = "Demo/1.0"


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


def line(
    target="/a",
    at=0,
    client="192.0.2.7",
    status=200,
    agent=AGENT,
    method="GET",
    tail="",
    referrer="-",
):
    stamp = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(T0 + at))
    request = f"{method} {target} HTTP/1.1"
    return f'{client} - - [{stamp}] "{request}" {status} 5 "{referrer}" "{agent}"{tail}'


def visit(pages, at=0, gap=20, **fields):
    return [line(page, at + gap * step, **fields) for step, page in enumerate(pages)]


def full_records(logs, **settings):
    return list(smds_cli.records(smds_cli.load_sessions(logs, **settings)))


def records(logs, **settings):
    return [
        {"start": row["start"], "pages": row["pages"]} for row in full_records(logs, **settings)
    ]


def pages(logs, **settings):
    return [record["pages"] for record in records(logs, **settings)]


def counts(logs, **settings):
    lines = smds_cli.explain(logs, examples=False, **settings).lines
    assert lines.read == lines.views + sum(lines.dropped.values())
    assert sum(lines.bots.values()) == lines.dropped.get("bot", 0)
    return lines


def spmf(sequences):
    """Each step is an item or a collection of items."""
    steps = lambda step: " ".join(map(str, [step] if isinstance(step, int) else step))  # noqa: E731
    return [" -1 ".join(map(steps, sequence)) + " -1 -2" for sequence in sequences]
