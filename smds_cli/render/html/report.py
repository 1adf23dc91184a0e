"""Renders report.html. Every value is escaped, and the page may run only its own script."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from smds_cli import telling, wording
from smds_cli.config.clock import zone_named
from smds_cli.render.html import charts, flow
from smds_cli.render.html.branches import strongest_branches
from smds_cli.results.changes import ChangesResult
from smds_cli.results.common import REASONS, LineCounts
from smds_cli.results.report import ReportResult

MOST_BYTES = 6_000_000
TEMPLATES = Path(__file__).with_name("templates")


class Limits(NamedTuple):
    rows: int  # in a list
    inner_rows: int  # in a list within a row
    tree_nodes: int
    name_length: int


LIMITS = (
    Limits(200, 10, 1500, 2000),
    Limits(50, 10, 500, 2000),
    Limits(20, 5, 200, 300),
    Limits(5, 3, 50, 100),
)
"""The first that fits is used. The last fits whatever the log holds."""


def render(result: ReportResult, where: Sequence[str] = ()) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": "{:,}".format,
        "percent": wording.percent,
        "counted": wording.counted,
        "name": _name,
    }
    environment.globals |= {"charts": charts, "flow": flow, "zip": zip}
    environment.globals |= {"telling": telling, "wording": wording}
    template, facts = environment.get_template("report.html"), _facts(result) | {"where": where}
    for limits in LIMITS:
        branches, patterns_left_out = strongest_branches(result.mine.tree, limits.tree_nodes)
        parts = template.generate(
            **facts, limits=limits, branches=branches, patterns_left_out=patterns_left_out
        )
        if page := _joined(parts):
            return page
    raise AssertionError("the smallest report is too large")


def _joined(parts: Iterator[str]) -> bytes | None:
    page = bytearray()
    for part in parts:
        page += part.encode(errors="replace")
        if len(page) > MOST_BYTES:
            return None
    return bytes(page)


@jinja2.pass_context
def _name(context: jinja2.runtime.Context, name: str) -> Markup:
    """A page's name, free to break between its parts."""
    most = context["limits"].name_length
    shown = name if len(name) <= most else name[:most] + "…"
    return Markup("<wbr>").join(flow.pieces(shown))


def _facts(result: ReportResult) -> dict[str, Any]:
    style, script = ((TEMPLATES / name).read_text("utf-8") for name in ("style.css", "script.js"))
    zone = zone_named(result.timezone)
    ends = (
        datetime.fromisoformat(end).astimezone(zone) for end in (result.start, result.end) if end
    )
    return {
        "report": result,
        "style": Markup(style),
        "script": Markup(script),
        "policy": (
            f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
            "img-src data:; base-uri 'none'; form-action 'none'"
        ),
        "dates": " to ".join(dict.fromkeys(f"{end.day} {end:%B %Y}" for end in ends)),
        "reasons": _reasons(result.lines),
        "in_latest": _in_latest(result.changes),
    }


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _reasons(lines: LineCounts) -> list[tuple[str, int, str]]:
    return [
        (why.replace(".", ": ").replace("_", " "), count, REASONS.get(why, ""))
        for why, count in lines.by_reason()
    ]


def _in_latest(result: ChangesResult) -> list[bool]:
    """For each bucket of the timeline, whether it overlaps the latest period."""
    if not result.timeline or not result.latest:
        return []
    zone = zone_named(result.timezone)
    start, end = map(datetime.fromisoformat, (result.latest.start, result.latest.end))
    edges = [datetime.fromisoformat(label).replace(tzinfo=zone) for label in result.timeline.labels]
    return [
        first < end and stop > start for first, stop in zip(edges, [*edges[1:], end], strict=True)
    ]
