"""Scores the journey list beside exact mining: `python -m benchmarks.quality [DATA...]`."""

import logging
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

import smds_cli
from smds_cli.mining.journeys import counting
from smds_cli.mining.journeys.candidates import repeated
from smds_cli.mining.journeys.choice import Coverage
from smds_cli.model import Sequences
from tests.naive.smds import holds

TOP, SAMPLE, SUPPORT, MOST_STEPS, MOST_PAGES = 20, 6000, 0.004, 6, 40


def frequent(prefix: tuple, rests: list[tuple], least: int, found: Counter) -> Counter:
    """PrefixSpan."""
    following = defaultdict(list)
    for rest in rests if len(prefix) < MOST_STEPS else ():
        for token in set(rest):
            following[token].append(rest[rest.index(token) + 1 :])
    for token, shorter in sorted(following.items()):
        if len(shorter) >= least:
            found[(*prefix, token)] = len(shorter) if prefix else 0
            frequent((*prefix, token), shorter, least, found)
    return found


def greedy_gains(sessions: Sequences, patterns: list[tuple]) -> dict[tuple, int]:
    """The best TOP of the patterns, each with the page views that it newly explains."""
    bitmaps = counting.matches(sessions, patterns)
    coverage, chosen = Coverage(bitmaps.shape[1]), {}
    for _ in range(min(TOP, len(patterns))):
        gains = [coverage.gain(row, len(one)) for row, one in zip(bitmaps, patterns, strict=True)]
        best = int(np.argmax(gains))
        chosen.setdefault(patterns[best], gains[best])
        coverage.add(bitmaps[best], len(patterns[best]))
    return chosen


def score(path: str) -> str:
    sessions, result = smds_cli.load_sessions(path), smds_cli.mine(path)
    visits = [[[page] for page in record["pages"]] for record in smds_cli.records(sessions)]
    wrong = sum(j.sessions != sum(holds(one, j.steps) for one in visits) for j in result.journeys)
    lengths = sessions.sequences.lengths
    several = sessions.sequences.take(np.flatnonzero(lengths > 1))
    short = np.flatnonzero((lengths > 1) & (lengths <= MOST_PAGES))
    sample = sessions.sequences.take(short[:: len(short) // SAMPLE + 1])
    rows = [sample.pattern(number) for number in range(len(sample))]
    found = +frequent((), rows, max(4, int(SUPPORT * len(rows))), Counter())
    if sessions.times is not None:  # as in smds's lists
        found = Counter({pattern: n for pattern, n in found.items() if not repeated(pattern)})
    lists = (
        [pattern for pattern, _ in found.most_common(TOP)],
        list(greedy_gains(sample, list(found))),
    )
    shares = (sum(greedy_gains(several, some).values()) / len(several.tokens) for some in lists)
    cells = " | ".join(f"{share:.3f}" for share in (result.explained.share_of_views, *shares))
    return f"| {Path(path).name} | {cells} | {wrong} |"


if __name__ == "__main__":
    logging.disable()
    print("| Data | smds | The 20 most frequent | Greedy among all frequent | Wrong counts |")
    print("|---|---|---|---|---|")
    for name in sys.argv[1:] or ["sample_logs"]:
        print(score(name), flush=True)
