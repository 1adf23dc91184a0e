"""What kind of thing a stored page is, and the name that it gets in results."""

import re
from collections.abc import Iterable

from smds_cli.config.settings import Pages
from smds_cli.pages.spelling import PageNamer, host_name
from smds_cli.read.dialect import Dialect
from smds_cli.schema import HOST_MARK

FOR_CRAWLERS, FEED, CALL, LOGIN, BACK_DOOR, FORM, BAIT, SECRET = (1 << n for n in range(8))
EXCLUDED, OTHER_HOST = 1 << 8, 1 << 9
BACKGROUND = FOR_CRAWLERS | FEED | CALL
"""What software asks for on its own."""

_LAST = r"(?:/index)?(?:\.\w+)?/?(?:\?|$)"  # the end of a path's last name
_KINDS = {
    FOR_CRAWLERS: r"^/(?:robots\.txt|(?:app-)?ads\.txt|[\w-]*sitemap[\w-]*\.xml(?:\.gz)?)$"
    r"|/(?:wlwmanifest|rsd)\.xml",
    FEED: r"/(?:feed|rss2?|atom|rdf)(?:\.php|/)(?:\?|$)|\.(?:rss|atom|rdf)(?:\?|$)"
    r"|(?:feed|rss|atom|index)\.xml|[?&](?:feed=|format=feed)",
    CALL: r"\.(?:xml|axd|ashx)(?:\?|$)|[?&]format=(?:json|raw|opensearch)|\?\{script\}|/favicon"
    r"|/(?:healthz|livez|readyz|_health|health[-_]?check|heartbeat|server-status|nginx_status)/?$"
    r"|^/(?:\.well-known|_next|_nuxt|cdn-cgi|socket\.io|api/v\d+|api/auth)/|/(?:graphql|wp-json)\b"
    r"|[/_.-](?:ajax|cron|xmlrpc|captcha|beacon)\.php|/(?:ajax|captcha|thumb|thumbnail|avatar)s?/."
    r"|/(?:trackback|o?embed)/?$|/feed$|^/(?:rss2?|atom)$|/load(?:-scripts|-styles)?\.php"
    r"|/(?:wp-includes|wp-content/(?:plugins|themes))/"
    r"|/wp-admin\b|/wp-login\.php|^/administrator/",  # the back offices of the commonest CMSs
    LOGIN: rf"[/_.-](?:log-?[io]n|sign[-_]?in|admin|administrator|xmlrpc){_LAST}",
    BACK_DOOR: rf"(?:^/+(?:admin|administrator)|myadmin|/wp-admin|/wp-login|/xmlrpc){_LAST}",
    FORM: rf"[/_=-](?:comments?(?:-post)?|register|sign[-_]?up|guestbook){_LAST}",
    # Scanners learn what "not found" looks like, and which software a site runs.
    BAIT: r"4o4|404.?test|test.?404|(?:in|non|not)[-_]?exist|_version$|/\.(?!well-known)\w"
    r"|^/(?:changelog|license|readme|release_notes|\w*version)\.(?:txt|html|md)$"
    r"|\.(?:bak|env)$|[/-](?:config|setup|install|phpinfo)\.php$",
    SECRET: r"^/+\.(?!well-known)\w",
}
_KIND_PATTERNS = [(kind, re.compile(pattern)) for kind, pattern in _KINDS.items()]
# Each pattern above needs one of these. Most pages hold none, which is far quicker to find out.
_ANY_KIND = re.compile(
    r"\.(?:txt|xml|a[xst]|r[sd]|bak|env)|/[._]|feed|rss|atom|rdf|format=|\{|favicon|health|[ey]z"
    r"|heartb|status|cgi|socket|/api|graphql|wp-|ajax|cron|xmlrpc|captcha|beacon|thumb|avatar"
    r"|trackback|embed|/load|log|sign|admin|config|setup|install|phpinfo|comment|register"
    r"|guestbook|4[o0]4|exist|license|readme|release|version"
)


def glob_pattern(globs: Iterable[str]) -> re.Pattern[str]:
    """Matches pages as typed or as pasted from a browser. Only `*` is special: URLs hold `?`."""
    namer, spelling = PageNamer(()), Dialect("none", host_in_url=True)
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
            kind = sum(kind for kind, pattern in _KIND_PATTERNS if pattern.search(lowered))
        if self._host is not None and host != self._host:
            kind |= OTHER_HOST
        if self._filters:
            page = self._cased(page)
            spellings = (page, page.partition("?")[0], host + page)
            included, excluded, allowed = (
                any(map(globs.fullmatch, spellings))
                for globs in (self._include, self._exclude, self._allow)
            )
            kind &= OTHER_HOST if allowed else kind
            kind |= EXCLUDED if excluded or (self._settings.include and not included) else 0
        return kind

    def name(self, stored: str, main_host: str) -> str:
        host, _, page = stored.rpartition(HOST_MARK)
        return ("" if host == main_host else host) + self._grouped(self._cased(page))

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
