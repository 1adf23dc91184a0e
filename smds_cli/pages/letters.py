"""How unlike a word a string of letters is, by the letter triples of 30 languages."""

from functools import cache
from operator import itemgetter
from pathlib import Path

TABLE = Path(__file__).with_name("letters.txt")
SYMBOLS = "_abcdefghijklmnopqrstuvwxyz"
_SIZE = len(SYMBOLS)
_PAIRS = _SIZE * _SIZE
_CODES = bytes.maketrans(SYMBOLS.encode(), bytes(range(_SIZE)))
_DIGITS = bytes.maketrans(b"0123456789abcdefghijklmnopqrstuvwxyz", bytes(range(36)))


def word_bits(letters: str) -> float:
    """The bits that it takes to spell and end these ASCII letters, in the family that fits best."""
    triple, codes = 0, f"{letters}_".lower().encode().translate(_CODES)
    costs_in = itemgetter(*[triple := triple % _PAIRS * _SIZE + code for code in codes])
    return min(map(sum, map(costs_in, _half_bits()))) / 2


@cache
def _half_bits() -> list[bytes]:
    """For each family of languages, the cost of every triple's last letter."""
    rows = (row.split()[1:] for row in TABLE.read_bytes().splitlines() if row[:1] != b"#")
    return [b"".join(column).translate(_DIGITS) for column in zip(*rows, strict=True)]
