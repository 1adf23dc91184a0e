"""What kind of thing a stored page is, and the name that it gets in results."""

import re
from collections.abc import Iterable
from functools import cache

from smds_cli.config.settings import Pages
from smds_cli.pages.patterns import PagePattern
from smds_cli.pages.software import software
from smds_cli.pages.spelling import ROUTE_MARK, host_name, without_route_mark
from smds_cli.schema import HOST_MARK

KINDS = "for_crawlers feed call back_office login back_door bait secret api".split()
FOR_CRAWLERS, FEED, CALL, BACK_OFFICE, LOGIN, BACK_DOOR, BAIT, SECRET, API = (
    1 << n for n in range(9)
)
EXCLUDED, OTHER_HOST, ALLOWED, ROUTE, DOCUMENT, ASSET, SCRIPT = (1 << n for n in range(9, 16))
BACKGROUND = FOR_CRAWLERS | FEED | CALL | BACK_OFFICE | SECRET
"""What software asks for on its own."""


@cache
def _compiled_kinds() -> tuple[re.Pattern[str], list[re.Pattern[str]]]:
    facts = software()
    texts = ("|".join(facts.kinds[name].patterns) for name in KINDS)
    kinds = [re.compile(text.replace("<end>", facts.name_end)) for text in texts]
    return re.compile("|".join(facts.hints)), kinds


class PageRules:
    def __init__(self, settings: Pages, asset_extensions: Iterable[str] = ()) -> None:
        self._settings = settings
        self._endings = dict.fromkeys(software().document_extensions, DOCUMENT) | {
            end: ASSET | SCRIPT * (end in software().script_extensions)
            for end in (text.lstrip(".").lower() for text in asset_extensions)
        }
        self.host = host_name(settings.host.encode(errors="replace")) if settings.host else None
        self._include, self._exclude, self._allow = (
            [PagePattern(text, settings.ignore_case) for text in texts]
            for texts in (settings.include, settings.exclude, settings.allow)
        )
        self._groups = [
            (PagePattern(text, settings.ignore_case, literals=()), text) for text in settings.groups
        ]
        self._group_names = set(settings.groups)
        self.filters = bool(settings.include or settings.exclude or settings.allow)
        self.has_groups = bool(settings.groups or settings.depth)
        self.renames = self.has_groups or settings.ignore_case

    def kind(self, stored: str) -> int:
        host, _, page = without_route_mark(stored).rpartition(HOST_MARK)
        kind, lowered, (hint, kinds) = 0, page.lower(), _compiled_kinds()
        if hint.search(lowered):
            kind = sum(1 << bit for bit, pattern in enumerate(kinds) if pattern.search(lowered))
        if stored.endswith(ROUTE_MARK):
            kind |= ROUTE
        if "." in page:
            kind |= self._endings.get(lowered.partition("?")[0].rpartition(".")[2], 0)
        if self.host is not None and host != self.host:
            kind |= OTHER_HOST
        if self.filters:
            included, excluded, allowed = (
                any(pattern.matches(host, page) for pattern in patterns)
                for patterns in (self._include, self._exclude, self._allow)
            )
            kind = kind & (OTHER_HOST | ROUTE | DOCUMENT) | ALLOWED if allowed else kind
            kind |= EXCLUDED if excluded or (self._include and not included) else 0
        return kind

    def name(self, stored: str, main_host: str, grouped: bool = True) -> str:
        host, _, page = without_route_mark(stored).rpartition(HOST_MARK)
        shown_host = "" if host == main_host else host
        for pattern, group in self._groups if grouped else ():
            if pattern.matches(host, page):
                return group if pattern.has_host else shown_host + group
        page = page.lower() if self._settings.ignore_case else page
        if grouped and (depth := self._settings.depth):
            root, *folders = page.partition("?")[0].split("/")
            if len(folders) > depth:
                page = "/".join([root, *folders[:depth], "*"])
        return shown_host + page

    def is_group(self, name: str) -> bool:
        if self._settings.depth and name.endswith("/*"):
            return True
        return name in self._group_names or "/" + name.partition("/")[2] in self._group_names
