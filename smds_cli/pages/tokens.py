"""Tells random tokens from names.

A text is random if spelling it as words, acronyms and numbers takes more bits than drawing each
character by lot would: a likelihood ratio. benchmarks/masking.py measures both kinds of error.
Stores hold the masked names, so a change here needs a migration.
"""

import math
import re
from functools import lru_cache
from itertools import accumulate, groupby

from smds_cli.pages.letters import word_bits

TOKEN = "{token}"
MIN_LENGTH = 20

# Bits for one character that is drawn by lot.
_DIGIT, _LETTER, _LETTER_OR_DIGIT, _EITHER_CASE, _BASE_64 = 3.3, 4.7, 5.1, 5.7, 6.0
# Bits that a name spends on more than its characters.
_NEW_PIECE, _SEPARATOR, _ACRONYM = 2.0, 2.0, 3.0
_NO_SEPARATOR = 2.0  # a name that has separators seldom leaves one out
_LONGEST_ACRONYM = 5
# What a name may spend beyond the lot, so that about one in 3,000 of the shortest tokens passes.
_MARGINS = {_LETTER: 1.0, _LETTER_OR_DIGIT: -3.0, _EITHER_CASE: 3.0, _BASE_64: 0.0}
_MARGIN_PER_CHARACTER = 0.2  # longer tokens are plainer to see
_SPLIT_MARGIN = -2.0
_WORD_MARGIN = 5.0  # a short word must pay for its end with few letters
_MIN_SCRAP = 8

_UUID = re.compile(r"[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}")
_JWT = re.compile(r"(?<![\w-])(?>([\w-]*?)eyJ)[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*")
_LONG_RUN = re.compile(rf"[A-Za-z0-9_+=-]{{{MIN_LENGTH},}}")
_RUN = re.compile(r"(?:[A-Za-z0-9_+=-]|\{token\})+")
_SEPARATORS = re.compile(r"[_+=-]")
_SLUG = re.compile(r"(?:(?:[A-Za-z][a-z]{0,18}+|[A-Z]{2,19}+|\d{1,19}+|)(?:[_+=-]|\Z))++")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_WORD = re.compile(r"[A-Za-z][a-z]{3,}+(?:[A-Z][a-z]{2,}+)*+")
_PLAIN_WORD = re.compile(r"(?:^|[-_])[A-Za-z][a-z]{3,}(?:[-_]|$)")
_HEX = re.compile(r"[0-9a-f]+|[0-9A-F]+")
_JUMP = re.compile(r"[a-z](?=[A-Z0-9])|[0-9](?=[A-Za-z])|[A-Z](?=[0-9])")


def without_tokens(text: str) -> str:
    if _LONG_RUN.search(text):
        text = _JWT.sub(rf"\1{TOKEN}", text) if "eyJ" in text else text
        text = _UUID.sub(TOKEN, text) if text.count("-") >= 4 else text
    elif TOKEN not in text:
        return text
    return (_RUN if TOKEN in text else _LONG_RUN).sub(_masked_run, text)


def _masked_run(found: re.Match[str]) -> str:
    """Words stay. What stands between them goes, if the run holds a token."""
    run = found[0]
    if TOKEN not in run:
        if len(run) < MIN_LENGTH or _SLUG.fullmatch(run):
            return run
        if _is_jumbled(run) and not _PLAIN_WORD.search(run):
            return TOKEN
    parts = _SEPARATORS.split(run)
    keys = set(filter(_is_key, parts))
    if not keys and not _has_split_key(run, parts):
        return run
    shown, start = [], 0
    for are_words, group in groupby(parts, lambda part: part not in keys and _is_word(part)):
        some = list(group)
        end = start + len("-".join(some))
        stays = are_words or (keys.isdisjoint(some) and not _is_scrap(run[start:end]))
        shown += [run[start:end] if stays else TOKEN, run[end : end + 1]]
        start = end + 1
    return "".join(shown)


def _is_jumbled(text: str) -> bool:
    """Words and dates rarely jump between lower case, upper case and digits; keys often do."""
    return _HEX.fullmatch(text) is not None or 4 * len(_JUMP.findall(text)) >= len(text)


def _is_key(part: str) -> bool:
    if TOKEN in part:
        return True
    if len(part) < MIN_LENGTH:
        return False
    if part.islower() or part.isupper():
        lot = _LETTER if part.isalpha() else _LETTER_OR_DIGIT
    else:
        lot = _EITHER_CASE if part.isalpha() else _BASE_64
    margin = _MARGINS[lot] + _MARGIN_PER_CHARACTER * (len(part) - MIN_LENGTH)
    return _is_jumbled(part) or _name_bits(part) - lot * len(part) > margin


def _has_split_key(run: str, parts: list[str]) -> bool:
    """Whether some parts in a row are one key in base64, which has separators among its digits."""
    if len(parts) == 1 or run.islower() or run.isupper():
        return False
    if any(len(rest) >= MIN_LENGTH and _is_jumbled(rest) for rest in _PLAIN_WORD.split(run)):
        return True
    lengths = [0, *accumulate(len(part) + 1 for part in parts)]
    bits = accumulate(map(_separated_bits, parts), initial=0.0)
    excess = [spent - _BASE_64 * length for spent, length in zip(bits, lengths, strict=True)]
    start, least = 0, math.inf
    for end, length in enumerate(lengths):
        while length - lengths[start] > MIN_LENGTH:
            start, least = start + 1, min(least, excess[start])
        if excess[end] - least > _SPLIT_MARGIN:
            return True
    return False


def _separated_bits(part: str) -> float:
    joints = abs(len(_PIECE.findall(part)) - 1)  # a doubled separator is as rare as a missing one
    return _name_bits(part) + _SEPARATOR + _NO_SEPARATOR * joints


def _is_word(part: str) -> bool:
    return bool(_WORD.fullmatch(part)) and _name_bits(part) < _LETTER * len(part) + _WORD_MARGIN


def _is_scrap(text: str) -> bool:
    """Whether it could be a piece of a key, cut off by what is a word by chance."""
    return len(text) >= _MIN_SCRAP and not (text.islower() or _SLUG.fullmatch(text))


@lru_cache(1 << 12)
def _piece_bits(piece: str) -> float:
    if piece.isdigit():
        return _NEW_PIECE + _DIGIT * len(piece)
    bits = word_bits(piece)
    if len(piece) <= _LONGEST_ACRONYM and piece.isupper():
        bits = min(bits, _ACRONYM + _LETTER * len(piece))
    return _NEW_PIECE + bits


def _name_bits(part: str) -> float:
    return sum(map(_piece_bits, _PIECE.findall(part)))
