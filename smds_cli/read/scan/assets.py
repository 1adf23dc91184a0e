"""Tells inside the scanner whether a URL is an asset, by its ending."""

from collections.abc import Iterable

import numpy as np

from smds_cli.jit import helper
from smds_cli.model import Array
from smds_cli.pages.software import software
from smds_cli.read.scan.machine import byte_at, find, short_word

NO_ASSET, PLAIN, SCRIPT = range(3)
_PLACES, _SPARE = 251, 5
_ARTICLES, _ARTICLES_SIZE = -2, -1  # the table's last places hold the folder of articles
_DOT, _SLASH, _QUESTION, _HASH, _SEMICOLON, _SPACE = b"./?#; "


def asset_table(extensions: Iterable[str]) -> Array:
    """An open hash table. Its first row has each extension's last eight letters."""
    kinds = {_key(name): PLAIN for name in extensions}
    kinds |= {key: SCRIPT for key in map(_key, software().script_extensions) if key in kinds}
    table = np.zeros((2, _PLACES + len(kinds) + _SPARE), np.int64)
    for key in sorted(kinds.keys() - {0}):
        place = key % _PLACES
        while table[0, place]:
            place += 1
        table[:, place] = key, kinds[key]
    folder = software().article_folder.encode()
    table[1, _ARTICLES], table[1, _ARTICLES_SIZE] = int.from_bytes(folder, "little"), len(folder)
    return table


def _key(extension: str) -> int:
    letters = extension.lstrip(".").encode()[-8:]
    return int.from_bytes(bytes((letter | 0x20) & 0x7F for letter in letters), "big")


@helper
def asset_kind(data: Array, start: int, end: int, table: Array) -> int:
    end = find(data, start, find(data, start, end, _QUESTION, _HASH), _SEMICOLON, _SEMICOLON)
    first = find(data, start, end, _SLASH, _SPACE)
    if first == end or byte_at(data, first) == _SPACE:  # an event's name
        return NO_ASSET
    size = table[1, _ARTICLES_SIZE]
    in_articles = short_word(data, start, size) == table[1, _ARTICLES]
    if in_articles and find(data, start + size, end, _SLASH, _SLASH) == end:
        return NO_ASSET
    key = 0
    for count in range(min(12, end - start)):
        letter = byte_at(data, end - 1 - count)
        if letter == _DOT:
            place = key % _PLACES
            while table[0, place] != 0 and table[0, place] != key:
                place += 1
            return int(table[1, place])
        if letter == _SLASH:
            break
        if count < 8:
            key |= ((letter | 0x20) & 0x7F) << (8 * count)
    return NO_ASSET


@helper
def names_inner_page(data: Array, start: int, end: int) -> bool:
    """Whether a referrer goes beyond a site's root, as one from another site seldom may."""
    scheme = find(data, start, end, _SLASH, _SLASH)
    return find(data, min(scheme + 3, end), end, _SLASH, _SLASH) < end - 1
