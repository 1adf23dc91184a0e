"""What every result starts with."""

from typing import Literal

import msgspec

Steps = list[list[str]]

REASONS = {
    "asset": "Images, styles, scripts and fonts, which a browser fetches by itself.",
    "background": "Feeds, health checks, calls made by scripts, and a CMS's back office.",
    "blank": "Empty lines.",
    "bot.feed_links": "Followed several feed links in a row, as crawlers do.",
    "bot.fleet": "No proof of a person, from an agent or referrer whose many visits show none.",
    "bot.form_spam": "Sent a form within seconds of opening the page, and loaded no assets.",
    "bot.length": "Over 1,000 page views in six hours.",
    "bot.link_scan": "Opened several links at once and followed none, as mail scanners do.",
    "bot.login_flood": "Login attempts in bulk, or with no other page ever seen.",
    "bot.named": "The agent is a known crawler, library or monitor.",
    "bot.no_agent": "No agent was sent, though other clients send one.",
    "bot.pace": "New pages faster than anyone reads.",
    "bot.poller": "The same page again and again, or at a steady beat for hours.",
    "bot.probe": "Looking for admin pages and secrets, or failing and never succeeding.",
    "bot.robots_txt": "The visitor read robots.txt or a sitemap.",
    "bot.unproven": "Neither loaded assets nor followed a link, where this site's people do.",
    "call": "Fetched by a page's script or frame, as the crowd's timing and referrers show.",
    "continued": "Pieces of a long line, which count with its last piece.",
    "excluded": "Left out by `include` or `exclude`.",
    "failed": "Answered with an error, or not at all.",
    "forgotten": "Erased from the store by `smds forget` or `keep_days`.",
    "header": "Comments and W3C headers.",
    "ignored_client": "Left out by `ignore_clients`.",
    "malformed": "In no known format, or with an impossible time.",
    "method": "POST, HEAD and other methods than GET.",
    "not_a_request": "Timeouts, TLS sent to a plain port, and other lines with no URL.",
    "not_selected": "Views of the sessions left out by `where`.",
    "other_host": "Left out by `host`.",
    "outside_period": "Views of the sessions left out by `since` or `until`.",
    "oversized": "Lines over 1 MiB, and sessions over `max_steps`.",
    "prefetch": "Pages that a browser fetched ahead, with no sign that they were shown.",
    "redirect": "Redirects. The page that they lead to counts.",
    "reload": "The same page twice in a row, or further ranges of one file.",
    "repeat": "Another log holds the same request, as a merge, an extract or a second export does.",
}


class LineCounts(msgspec.Struct):
    """`read` is always `views` plus all of `dropped`."""

    read: int
    views: int
    dropped: dict[str, int]
    bots: dict[str, int]  # `dropped["bot"]`, by rule

    def by_reason(self) -> list[tuple[str, int]]:
        """The keys of REASONS that occur, the commonest first."""
        reasons = {why: count for why, count in self.dropped.items() if why != "bot"}
        reasons |= {f"bot.{rule}": count for rule, count in self.bots.items()}
        return sorted(reasons.items(), key=lambda item: -item[1])


class Timeline(msgspec.Struct):
    unit: Literal["hour", "day", "week", "batch"]
    labels: list[str]
    sessions: list[int]
    complete: list[bool]


class Result(msgspec.Struct, kw_only=True):
    schema: int = 1
    lines: LineCounts
    sessions: int
    start: str | None  # of the first session and the last one, in UTC
    end: str | None
    timezone: str
