"""What a line's sender and referrer say, in the light of the site model."""

from typing import NamedTuple

import numpy as np

from smds_cli.config.settings import Settings
from smds_cli.model import Array, Columns
from smds_cli.pages import rules
from smds_cli.schema import EVENT
from smds_cli.visits import calls, crawlers, rows
from smds_cli.visits.lines import is_bare
from smds_cli.visits.site import SiteModel
from smds_cli.visits.urls import HANDS_BACK, ROOT, UNLOGGED, Urls
from smds_cli.visits.windows import days_of

NO_VIEWS = rules.BACKGROUND | rules.EXCLUDED | rules.OTHER_HOST


class Context(NamedTuple):
    settings: Settings
    urls: Urls
    site: SiteModel

    @property
    def timeout(self) -> int:
        return round(60 * self.settings.sessions.timeout_minutes)


def bits(*masks: tuple[int, Array]) -> Array:
    """Each mask as its bit."""
    found = np.zeros(len(masks[0][1]), np.uint16)
    for bit, mask in masks:
        if mask.any():
            found |= np.uint16(bit) * mask
    return found


class Told:
    def __init__(self, lines: Columns, context: Context) -> None:
        settings, urls, site = self._context = context
        self.lines, self.days = lines, days_of(lines["time"])
        # Such lines go by their visitor alone, and every page among them is a view.
        self.plain = is_bare(lines) | settings.bots.keep_bots
        self.way = urls.of_referrers("way", lines["referrer"])
        self.named = urls.of_referrers("place", lines["referrer"])
        self.own = site.is_own(lines["referrer"], self.days) & ~self.plain
        self.is_root = self.named == ROOT
        self.vague = self.own & self.is_root & ~site.habits.names_pages(self.days)
        self.blind = ~site.habits.sends_referrers(self.days) | (self.way == UNLOGGED)
        agents = urls.agent_kinds.values[lines["agent"]]
        self.judged = (lines["method"] != EVENT) & (agents != crawlers.EXEMPT)
        self.judged &= not settings.bots.keep_bots
        by_key = settings.reading.visitor_field is not None
        self.alone = self.plain | (agents >= crawlers.SILENT) | by_key
        # With no referrers, nothing could tell apart those who share an address.
        self.shared = site.crowds.is_shared(lines, self.days) & ~self.alone & ~self.blind

    def columns(self, opens: Array | None = None) -> Columns:
        """The lines as rows. `opens` is a mask of the calls that come with each page."""
        lines, tells = self.lines, self._names_a_view()
        opens = np.zeros_like(tells) if opens is None else opens
        flags = bits(
            (rows.OWN, self.own),
            (rows.VAGUE, self.vague),
            (rows.TELLS, tells),
            (rows.ROOTED, self.is_root & ~opens),
            (rows.HANDED_BACK, self.way == HANDS_BACK),
            (rows.BLIND, self.blind),
            (rows.SHARED, self.shared),
            (rows.EDGE, self._context.site.crowds.is_edge(lines, self.days)),
            (rows.ALONE, self.alone),
            (rows.OPENS, opens),
            (rows.BARE, self.plain),
        )
        browsers = self._context.urls.agents.values[lines["agent"]]
        return lines | {
            "named": self.named,
            "browser": browsers,
            "flags": flags,
            "judged": self.judged,
        }

    def _names_a_view(self) -> Array:
        """Style sheets, frames and back offices are referrers too."""
        settings, urls, site = self._context
        kinds = urls.referrer_kinds.values[self.lines["referrer"]]
        verdicts = site.paths.of(self.named, self.days, self.own)
        about_a_script = (kinds & rules.SCRIPT > 0) & (verdicts & calls.READ > 0)
        is_page = (kinds & NO_VIEWS == 0) & ((kinds & rules.ASSET == 0) | about_a_script)
        is_page &= (verdicts & calls.FRAME == 0) | (kinds & rules.ALLOWED > 0)
        is_page &= site.is_surely_own(self.lines["referrer"], self.days)
        return self.own & ~self.vague & is_page & settings.site.infer_views
