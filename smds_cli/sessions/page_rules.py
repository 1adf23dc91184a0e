"""What kind of thing a stored page is, and the name that it gets in results."""

import re
from collections.abc import Iterable

from smds_cli.config.settings import Pages
from smds_cli.logs.layout import Spelling
from smds_cli.logs.page_names import PageNamer, host_name
from smds_cli.logs.requests import HOST_MARK

FOR_CRAWLERS, BACKGROUND, DOOR, SECRET, EXCLUDED, OTHER_HOST = (1 << bit for bit in range(6))

_FOR_CRAWLERS = re.compile(r"/(?:robots\.txt|(?:app-)?ads\.txt|[\w-]*sitemap[\w-]*\.xml(?:\.gz)?)")
# Things that software asks for on its own: feeds, health checks, and calls made by scripts.
_BACKGROUND = re.compile(
    r"/(?:feed|rss2?|atom|rdf)(?:\.php)?/?(?:\?|$)|\.(?:xml|rss|atom|rdf)(?:\?|$)"
    r"|[?&](?:feed=|format=(?:feed|json|raw|opensearch))"
    r"|/(?:healthz|livez|readyz|_health|health[-_]?check|heartbeat|server-status|nginx_status)\b"
    r"|^/(?:\.well-known|_next|_nuxt|cdn-cgi|socket\.io|api/v\d+)/|/(?:graphql|wp-json)(?:/|$)"
    r"|/(?:[\w-]*[-_.])?(?:ajax|cron|xmlrpc|captcha|beacon)(?:\.\w+$|\.\w+\?|/|$)|/favicon"
    r"|/(?:trackback|o?embed)/?$|\.(?:axd|ashx)\b|/load(?:-scripts|-styles)?\.php"
    r"|/(?:wp-includes|wp-content/(?:plugins|themes))/"
)
_DOOR = re.compile(r"log-?[io]n\b|sign[-_]?in\b|admin(?:istrator)?\b|xmlrpc|/auth\b|/sessions?/?$")
_SECRET = re.compile(r"/\.(?!well-known)\w|/cgi-bin/.*sh\b|\.(?:bak|sql|ini|env)$|config\b|setup\b")
_ANY_KIND = re.compile(
    r"xml|rss|atom|rdf|feed|format=|txt|health|z\b|heartb|status|/[._]|cgi|socket|api|graphql|wp-"
    r"|ajax|cron|captcha|beacon|favicon|trackback|embed|\.a[xs]|/load|log|sign|admin|auth|session"
    r"|\.[bsie]|config|setup"
)


def glob_pattern(globs: Iterable[str]) -> re.Pattern[str]:
    """Matches pages as typed or as pasted from a browser. Only `*` is special: URLs hold `?`."""
    namer, spelling = PageNamer(()), Spelling("none", host_in_url=True)
    alternatives = []
    for text in globs:
        path, mark, query = text.partition("?")
        spellings = {
            text,
            namer.name(path.encode(errors="replace"), b"", spelling)[1] + mark + query,
        }
        for spelled in spellings if "://" in path or "%" in path else [text]:
            first, *rest = (re.escape(part) for part in spelled.split("*"))
            # Taking each middle part at its first place keeps matching linear.
            middle = "".join(f"(?>.*?{part})" for part in rest[:-1])
            alternatives.append(first + middle + (f".*{rest[-1]}" if rest else ""))
    return re.compile("|".join(alternatives) or "(?!)", re.DOTALL)


class PageRules:
    def __init__(self, settings: Pages) -> None:
        self._settings = settings
        self._host = host_name(settings.host.encode(errors="replace")) if settings.host else None
        self._include, self._exclude, self._allow = (
            glob_pattern(map(self._cased, globs))
            for globs in (settings.include, settings.exclude, settings.allow)
        )
        self._groups = [(_template(self._cased(text)), text) for text in settings.groups]
        self._filters = bool(settings.include or settings.exclude or settings.allow)

    def kind(self, stored: str) -> int:
        host, _, page = stored.rpartition(HOST_MARK)
        kind, lowered = 0, page.lower()
        if _ANY_KIND.search(lowered):
            kind = (
                (FOR_CRAWLERS | BACKGROUND if _FOR_CRAWLERS.fullmatch(lowered) else 0)
                | (BACKGROUND if _BACKGROUND.search(lowered) else 0)
                | (DOOR if _DOOR.search(lowered) else 0)
                | (SECRET if _SECRET.search(lowered) else 0)
            )
        if self._host is not None and host != self._host:
            kind |= OTHER_HOST
        if self._filters:
            page = self._cased(page)
            spellings = (page, page.partition("?")[0], host + page)
            included, excluded, allowed = (
                any(map(globs.fullmatch, spellings))
                for globs in (self._include, self._exclude, self._allow)
            )
            kind &= ~(BACKGROUND | FOR_CRAWLERS) if allowed else kind
            kind |= EXCLUDED if excluded or (self._settings.include and not included) else 0
        return kind

    def name(self, stored: str, with_host: bool) -> str:
        host, _, page = stored.rpartition(HOST_MARK)
        return (host if with_host else "") + self._grouped(self._cased(page))

    def _cased(self, text: str) -> str:
        return text.lower() if self._settings.ignore_case else text

    def _grouped(self, page: str) -> str:
        for pattern, template in self._groups:
            if pattern.fullmatch(page) or pattern.fullmatch(page.partition("?")[0]):
                return template
        if depth := self._settings.depth:
            root, *folders = page.partition("?")[0].split("/")
            if len(folders) > depth:
                return "/".join([root, *folders[:depth], "*"])
        return page


def _template(text: str) -> re.Pattern[str]:
    """`{name}` stands for one path segment or query value, and `*` for any text."""
    pattern = glob_pattern([re.sub(r"\{\w*\}", "\0", text)]).pattern
    return re.compile(pattern.replace("\0", "[^/?&]+"), re.DOTALL)
