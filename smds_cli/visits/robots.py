"""What a machine is called, what kind it is, and what it asked for."""

import re
from typing import NamedTuple

from smds_cli.model import Array
from smds_cli.pages.software import software
from smds_cli.results.bots import AI, CMS, UNLISTED
from smds_cli.visits.crawlers import listed_as

LONGEST_NAME = 40
TOOLS = {"http-library", "browser-automation"}
"""A crawler often names the tool that it is built on, too."""
_CONTACT = re.compile(r"\+?(?:https?:|www\.)[^\s;)]*|\{\w+\}")
_NAME = re.compile(r"\b\d*[^\W\d_][\w.!-]*")
_SAYS_SO = re.compile(r"bot|crawl|spider|scrap|fetch|scan|monitor|check|preview|headless", re.I)
_OF_BROWSERS = re.compile(
    r"\(.*?(?:\)|$)|\b(?:Mozilla|AppleWebKit|Gecko|Chrome|Safari|Firefox|Version|Mobile)\b\S*"
)
_COMPATIBLE = re.compile(r"compatible;\s*(?!MSIE)([^\W\d_][\w.! -]*)")
_VERSION = re.compile(r"/.*|[-_ ]?v?\d+\.\d.*", re.DOTALL)


class Robot(NamedTuple):
    name: str
    kind: str
    assets: int
    bytes: int | None
    pages: dict[str, int]
    first: int
    last: int
    times: Array  # the starts of the quarter hours in which it was seen
    requests: Array  # in each


def name_and_kind(agent: str) -> tuple[str, str]:
    """By the agent's own word: anyone can call itself Googlebot."""
    plain = _CONTACT.sub(lambda contact: " " * len(contact[0]), agent)
    entries = sorted(
        listed_as(agent), key=lambda item: (set(item[1]) <= TOOLS, item[0].start(), -item[0].end())
    )
    own_names = [name for name in _NAME.findall(plain) if _SAYS_SO.search(name)]
    name, kind = "", UNLISTED
    if entries and not (
        set(entries[0][1]) <= TOOLS and own_names and not _SAYS_SO.search(entries[0][0][0])
    ):
        match, tags = entries[0]
        kind = AI if AI in tags else tags[0] if tags else UNLISTED
        words = [
            word
            for word in _NAME.finditer(plain)
            if word.start() < match.end() and word.end() > match.start()
        ]
        name = plain[words[0].start() : words[-1].end()] if words else ""
    others = [*_COMPATIBLE.findall(plain), *_NAME.findall(_OF_BROWSERS.sub(" ", plain))]
    name = next(filter(None, [name, *own_names, *others, *_CONTACT.findall(agent)]), "")
    name = _VERSION.sub("", name.rpartition("//")[2]).strip(" .-") or agent
    return name[:LONGEST_NAME], CMS if name in software().cms_agents else kind
