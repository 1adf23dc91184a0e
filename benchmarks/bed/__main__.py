"""Scores smds against a tracking script: `python -m benchmarks.bed [FOLDER]`.

A FOLDER keeps the logs. If it holds some already, they are scored again with no new traffic.
"""

import argparse
import tempfile
from itertools import product
from pathlib import Path

from benchmarks.bed.scoring import Score, score
from benchmarks.bed.server import POLICIES
from benchmarks.bed.traffic import FULL, QUICK, record

ROW = "{:<12} {:<9} {:>5} {:>6} {:>8} {:>5}  {:<14} {}"


def _print_faults(result: Score) -> None:
    for address in sorted({move[0] for move in result.missed + result.invented}):
        print(f"  {address} saw", *result.seen[address][0])
        for pages in result.found.get(address, []):
            print(f"  {'smds':>{len(address) + 4}}", *pages)


def _print_table(folder: Path, faults: bool) -> None:
    titles = ("policy", "log", "moves", "missed", "invented", "F1", "people dropped")
    print(ROW.format(*titles, "crawlers kept"))
    for log, policy in product(("combined", "headers"), POLICIES):
        result = score(folder, policy, log == "headers")
        moves = (result.moves, result.missed.total(), result.invented.total(), f"{result.f1:.3f}")
        dropped = f"{len(result.people_dropped)} of {len(result.seen)}"
        print(ROW.format(policy, log, *moves, dropped, "; ".join(result.crawlers_kept) or "none"))
        if faults:
            _print_faults(result)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--quick", action="store_true", help="the size that the tests use")
    parser.add_argument("--faults", action="store_true", help="list the visits that differ")
    parser.add_argument(
        "--silent-back", action="store_true", help="a page that Back restores makes no call"
    )
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as spare:
        folder = (options.folder or Path(spare)).resolve()
        if not (folder / "seen.txt").exists():
            record(folder, QUICK if options.quick else FULL, options.seed, options.silent_back)
        _print_table(folder, options.faults)


if __name__ == "__main__":
    main()
