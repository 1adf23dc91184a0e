"""How many random tokens survive masking, and how many of real logs' pages are masked.

python -m benchmarks.masking [LOG...]
"""

import random
import sys
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits
from unittest.mock import patch

import smds_cli
from smds_cli.pages.spelling import PageNamer
from smds_cli.pages.tokens import without_tokens

ALPHABETS = {
    "hex": digits + "abcdef",
    "BASE32": ascii_uppercase + "234567",
    "base32": ascii_lowercase + "234567",
    "base64url": ascii_letters + digits + "-_",
    "lower": ascii_lowercase,
    "UPPER": ascii_uppercase,
    "Mixed": ascii_letters,
    "lower+digits": ascii_lowercase + digits,
    "UPPER+digits": ascii_uppercase + digits,
    "Mixed+digits": ascii_letters + digits,
}
LENGTHS = (20, 22, 24, 32, 43, 64)
PLACES = ("/a/{}", "/a/{}.pdf", "/reset-{}", "/tok_{}", "/?id={}")
TRIES = 10_000


def survivors(alphabet: str, length: int, place: str, tries: int) -> int:
    """A token survives if half of it in a row, or 16 characters, are still in the page's name."""
    rng, namer = random.Random(f"{alphabet} {length} {place}"), PageNamer(("id",))
    size, count = min(length // 2, 16), 0
    for _ in range(tries):
        token = "".join(rng.choices(alphabet, k=length))
        page = namer.name(place.format(token).encode()).page
        count += any(page[at : at + size] in token for at in range(len(page) - size + 1))
    return count


def pages_with_tokens(log: str) -> list[str]:
    """The pages that people or machines viewed, named as if no token were masked."""
    with patch("smds_cli.pages.masking.without_tokens", str):
        return list(smds_cli.load_sessions(log, keep_bots=True, jobs=1).pages)


def main(logs: list[str]) -> None:
    for log in logs:
        pages = pages_with_tokens(log)
        hidden = [page for page in pages if without_tokens(page) != page]
        print(f"{log}: {len(hidden)} of {len(pages):,} pages masked", *hidden[:20], sep="\n  ")
    print(f"Survivors of {TRIES:,}, in percent: the mean and the worst of {', '.join(PLACES)}")
    print(" " * 12, *(f"{length:>12}" for length in LENGTHS))
    for name, alphabet in ALPHABETS.items():
        rows = ([survivors(alphabet, size, place, TRIES) for place in PLACES] for size in LENGTHS)
        cells = ((100 * sum(row) / len(row) / TRIES, 100 * max(row) / TRIES) for row in rows)
        print(f"{name:12}", *(f" {mean:.3f} {worst:.3f}" for mean, worst in cells), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
