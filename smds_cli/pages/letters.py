"""How unlike a word a string of letters is, by a table of letter triples from 30 languages."""

from functools import cache
from pathlib import Path

TABLE = Path(__file__).with_name("letters.txt")
SYMBOLS = "_abcdefghijklmnopqrstuvwxyz"
_SIZE = len(SYMBOLS)
_PAIRS = _SIZE * _SIZE
_CODES = bytes.maketrans(SYMBOLS.encode(), bytes(range(_SIZE)))
_DIGITS = bytes.maketrans(b"0123456789abcdefghijklmnopqrstuvwxyz", bytes(range(36)))


def word_bits(letters: str) -> float:
    """The bits that it takes to spell these ASCII letters as a word, and to end it."""
    half_bits, triple, total = _half_bits(), 0, 0
    for code in f"{letters}_".lower().encode().translate(_CODES):
        triple = triple % _PAIRS * _SIZE + code
        total += half_bits[triple]
    return total / 2


@cache
def _half_bits() -> bytes:
    rows = (row for row in TABLE.read_bytes().splitlines() if not row.startswith(b"#"))
    return b"".join(row.split()[1] for row in rows).translate(_DIGITS)
