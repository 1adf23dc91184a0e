"""Makes smds_cli/pages/letters.txt from the word lists in Tesseract's language files.

apt-get install tesseract-ocr tesseract-ocr-{deu,nld,...}   # one for each language
pip install anyascii==0.3.3
python -m benchmarks.letter_table /usr/share/tesseract-ocr/5/tessdata
"""

import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from anyascii import anyascii

from smds_cli.pages.letters import SYMBOLS, TABLE

FAMILIES = (
    "eng eng eng eng deu deu nld nld swe dan".split(),
    "pol pol ces ces hrv lit rus rus ukr".split(),
    "fra spa por ita ron fin fin est hun tur cym gle eus ind vie swa ell chi_sim jpn kor".split(),
)
"""One table for all would take too many long words for tokens. What stands twice weighs double."""
OTHER_SCRIPTS = ("rus", "ukr", "ell", "chi_sim", "jpn", "kor")
NAMES_PER_LANGUAGE = 100_000
PAIR_SHARE, UNIFORM_SHARE = 0.05, 0.002
HEADER = """\
# What a letter costs after two others, in half bits, as one digit in base 36. `_` is a word's edge.
# Each row gives the two, then the costs of _ and a to z in Germanic, Slavic and other languages.
# Made by benchmarks/letter_table.py from the word lists of tessdata_fast 4.1.0
# (copyright Google Inc. and Hewlett Packard Company, Apache-2.0).
"""


def word_list(folder: Path, language: str) -> list[str]:
    with tempfile.TemporaryDirectory() as work:
        for command in (
            ["combine_tessdata", "-u", str(folder.resolve() / f"{language}.traineddata"), "x."],
            ["dawg2wordlist", "x.lstm-unicharset", "x.lstm-word-dawg", "words"],
        ):
            subprocess.run(command, cwd=work, check=True, capture_output=True)
        words = set(Path(work, "words").read_text("utf-8").lower().split())
    if language in OTHER_SCRIPTS:  # their lists hold English too
        words = {word for word in words if not word.isascii()}
    spelt = (anyascii(word).lower().replace("'", "") for word in sorted(words))
    return [word for word in spelt if re.fullmatch("[a-z]{2,}", word)]


def names(words: list[str], rng: random.Random) -> list[str]:
    """Words alone and run together, as in URLs. The lists have no counts, so short ones go up."""
    weights = [1 / max(len(word), 4) for word in words]
    drawn = iter(rng.choices(words, weights, k=3 * NAMES_PER_LANGUAGE))
    sizes = rng.choices((1, 2, 3), (2, 1, 2), k=NAMES_PER_LANGUAGE)
    return ["".join(next(drawn) for _ in range(size)) for size in sizes]


def half_bits(all_names: list[str]) -> np.ndarray:
    codes = np.array(list(map(SYMBOLS.index, "__" + "__".join(all_names) + "_")))
    triples = np.zeros((len(SYMBOLS),) * 3)
    np.add.at(triples, (codes[:-2], codes[1:-1], codes[2:]), 1)
    triples[:, 0, 0] = 0  # the gaps between names
    pairs = triples.sum(axis=0)
    after_one = pairs / pairs.sum(axis=1, keepdims=True)
    triples += len(SYMBOLS) * after_one  # where two letters are rare, the last one decides
    after_two = triples / triples.sum(axis=2, keepdims=True)
    chances = (1 - PAIR_SHARE - UNIFORM_SHARE) * after_two + PAIR_SHARE * after_one
    return np.rint(-2 * np.log2(chances + UNIFORM_SHARE / len(SYMBOLS))).astype(int)


def column(folder: Path, family: list[str]) -> list[str]:
    rng = random.Random(0)
    lists = {language: word_list(folder, language) for language in set(family)}
    costs = half_bits([name for language in family for name in names(lists[language], rng)])
    rows = costs.reshape(-1, len(SYMBOLS))
    return ["".join(np.base_repr(cost, 36) for cost in row).lower() for row in rows]


def main(folder: Path) -> None:
    pairs = [first + second for first in SYMBOLS for second in SYMBOLS]
    rows = zip(pairs, *(column(folder, family) for family in FAMILIES), strict=True)
    TABLE.write_text(HEADER + "".join(" ".join(row) + "\n" for row in rows), "ascii")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
