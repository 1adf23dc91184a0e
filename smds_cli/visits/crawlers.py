"""Tells from its agent string alone whether a client is a machine."""

import re
from collections import defaultdict
from functools import cache, lru_cache

import msgspec

from smds_cli.config.settings import Bots
from smds_cli.crawler_list import list_path
from smds_cli.schema import NOT_LOGGED, NOT_SENT

PERSON, NAMED, EXEMPT, SILENT, UNKNOWN = range(5)  # the last two: not sent, not logged
MOST_SHAPES = 50_000

# What machines that no list knows say about themselves. Cubot makes phones.
_MACHINE_WORDS = re.compile(
    r"(?<!cu)bot(?![a-z])|crawl|spider|scrap|https?:|www\.|\{email\}|monitor|uptime|health|probe"
    r"|fetch|feed|\brss|scan|headless|phantomjs|preview|validat|checker|archiv|extract|lighthouse"
    r"|^(?:java|php|perl|ruby|python|node|dart|go-http|lwp|wordpress|drupal|prometheus|apache"
    r"|jakarta|guzzle|postman|insomnia|winhttp|microsoft (?:url|office|-webdav))|httpclient"
    r"|^(?:undici|deno/|bun/|k0/|reqwest|faraday|git/|pip/|aria0|debian apt|envoy/)|powershell"
    r"|hc/|preload|_runner|nuclei|fuzz"
    r"|^mozilla/?[\d.]*(?: \(compatible;?\))?$"
)
# The list names some apps whose built-in browsers are used by people.
_IN_APP = re.compile(r"AppleWebKit.*(?:MobileBrowser/|MetaSr|IAB|Viber/|Electron/)")
_SYNTAX = re.compile(r"\[.*?\]|\\[A-Za-z]|(?<!\\)\(.*?\)|.[?*]")
_WORD = re.compile(r"[A-Za-z]+")
_NO_DIGITS = bytes.maketrans(b"123456789", b"000000000")


class _Entry(msgspec.Struct):
    pattern: str
    tags: list[str] = []


class AgentJudge:
    def __init__(self, settings: Bots) -> None:
        self._added = [text.lower() for text in settings.bot_agents]
        self._exempt = [text.lower() for text in settings.human_agents]
        self._named = "named" not in settings.skip_rules
        self._shapes: dict[bytes, list[str]] = {}

    def __call__(self, agent: str) -> int:
        if agent in (NOT_LOGGED, NOT_SENT):
            return UNKNOWN if agent else SILENT
        if self._exempt and any(text in agent.lower() for text in self._exempt):
            return EXEMPT
        if self._added and any(text in agent.lower() for text in self._added):
            return NAMED
        return NAMED if self._named and self._is_crawler(agent) else PERSON

    def _is_crawler(self, agent: str) -> bool:
        # Agents differ mostly in their version numbers, so most of the work is shared.
        shape = agent.encode().translate(_NO_DIGITS)
        suspects = self._shapes.get(shape)
        if suspects is None:
            if len(self._shapes) >= MOST_SHAPES:
                self._shapes.clear()
            suspects = self._shapes[shape] = _suspects(shape.decode())
        return bool(suspects) and any(re.search(pattern, agent) for pattern in suspects)


def _suspects(shape: str) -> list[str]:
    """The patterns that could match an agent of this shape. Trying all 1,500 takes 1 ms."""
    if _MACHINE_WORDS.search(shape.lower()):
        return [""]
    if _IN_APP.search(shape):
        return []
    return _possible_patterns(shape)


def listed_as(agent: str) -> list[tuple[re.Match[str], list[str]]]:
    """Where each entry of the crawler list matches the agent, with the entry's tags."""
    patterns = sorted(set(_possible_patterns(agent.encode().translate(_NO_DIGITS).decode())))
    matches = ((re.search(pattern, agent), _entries()[pattern]) for pattern in patterns)
    return [(match, tags) for match, tags in matches if match]


def _possible_patterns(shape: str) -> list[str]:
    return [
        pattern
        for word in set(_WORD.findall(shape))
        for literals, pattern in _patterns_within(word)
        if all(literal in shape for literal in literals)
        and re.search(pattern.encode().translate(_NO_DIGITS).decode(), shape)
    ]


@lru_cache(MOST_SHAPES)
def _patterns_within(word: str) -> list[tuple[list[str], str]]:
    by_start = _patterns_by_start()
    starts = {word[at : at + size] for size in (1, 2, 3) for at in range(len(word))}
    return [item for start in starts for item in by_start.get(start, ()) if item[0][0] in word]


@cache
def _patterns_by_start() -> dict[str, list[tuple[list[str], str]]]:
    """Each pattern with the words that any match must hold, filed under the longest one's start."""
    by_start = defaultdict(list)
    for pattern in _entries():
        for alternative in _SYNTAX.sub(" ", pattern).split("|"):
            words = sorted(_WORD.findall(alternative), key=len, reverse=True) or ["a"]
            by_start[words[0][:3]].append((words, pattern))
    return by_start


@cache
def _entries() -> dict[str, list[str]]:
    entries = msgspec.json.decode(list_path().read_bytes(), type=list[_Entry])
    # A name such as 008 must not be found inside a phone's model number.
    return {
        r"(?<!\w)" * entry.pattern[0].isdigit() + entry.pattern: entry.tags for entry in entries
    }
