"""What the papers' algorithms add: `python -m benchmarks.ablation [DATA...]`.

DATA are access logs or SPMF files. Rare journeys are planted in those with 60,000 sessions.
"""

import logging
import sys
import tempfile
from contextlib import contextmanager, nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np

import smds_cli
from benchmarks import planted_profiles as planted
from benchmarks import sites, walks
from smds_cli.mining.dynaweb.evolution import Evolution, found_population
from smds_cli.mining.dynaweb.miner import DynaWeb
from smds_cli.mining.journeys import candidates

SEEDS = range(1000, 1010)
LONGEST_CHAIN, BACKGROUND = 10, 60_000


@contextmanager
def without_smds():
    """Only frequent pairs and their chains propose. To be fair, those may grow twice as long."""
    frequent = candidates._frequent
    with (
        patch.object(candidates, "_consensus", lambda *_: {}),
        patch.object(candidates, "_frequent", lambda sample, _: frequent(sample, LONGEST_CHAIN)),
    ):
        yield


def frozen():
    """The first batch's population stays, but for what the archive recalls."""
    return patch.object(Evolution, "run", lambda _: 0)


def resampled():
    """No population lives on: each batch draws as many of its own sessions, and refines half."""

    def drawn(miner, memory, problem, rng):
        population = found_population(problem, rng)
        half = np.arange(0, len(population.rows), 2)
        return population.with_rows(half, problem.refined(population.rows[half]), problem)

    return patch.object(DynaWeb, "_evolve", drawn)


def both_ways(path):
    with without_smds():
        bare = smds_cli.mine(path)
    return smds_cli.mine(path), bare


def flat(journeys):
    return [[page for [page] in journey.steps] for journey in journeys]


def print_lists(paths):
    print("| Data | Routes explain | Same routes | Journeys explain | Same journeys | Long |")
    for path in paths:
        full, bare = both_ways(path)
        cells = []
        for rows, explained in (("routes", "explained_by_routes"), ("journeys", "explained")):
            cells += [
                ", ".join(f"{getattr(r, explained).share_of_views:.3f}" for r in (full, bare))
            ]
            own, other = ({row.id for row in getattr(result, rows)} for result in (full, bare))
            cells += [f"{len(own & other)} of {len(own)}"]
        cells += [f"{len(full.long_journeys)}, {len(bare.long_journeys)}"]
        print(f"| {Path(path).name} | {' | '.join(cells)} |", flush=True)


def print_planted_routes(folder):
    found = np.zeros(2, np.int64)
    for scheme in sites.SCHEMES.values():
        traffic = sites.traffic(scheme, 5000, SEEDS[0])
        (path := folder / "access.log").write_text("".join(traffic.lines()))
        route = traffic.route(smds_cli.records(smds_cli.load_sessions(path)))
        found += [route in flat(result.routes[:5]) for result in both_ways(path)]
    print(f"Planted routes in the top five, of {len(sites.SCHEMES)}: {found[0]}, {found[1]}")


def print_rare_journeys(paths, folder):
    for path in paths:
        sessions = [row["pages"] for row in smds_cli.records(smds_cli.load_sessions(path))]
        if len(sessions) >= BACKGROUND:
            numbers = {page: str(n) for n, page in enumerate(sorted(set().union(*sessions)))}
            sessions = [[numbers[page] for page in one] for one in sessions[:BACKGROUND]]
            found = np.zeros(2, np.int64)
            for seed in SEEDS:
                mixed, journeys = walks.with_rare_journeys(sessions, seed)
                found += [
                    sum(one in flat(result.journeys + result.long_journeys) for one in journeys)
                    for result in both_ways(walks.write_spmf(mixed, folder / "planted.spmf"))
                ]
            print(
                f"Rare journeys in {Path(path).name}, of {10 * len(SEEDS)}: {found[0]}, {found[1]}"
            )
    listed = [
        len(smds_cli.mine(walks.write_spmf(walk, folder / "walk.spmf")).long_journeys)
        for walk in (walks.random_walk(20_000, seed) for seed in SEEDS)
    ]
    print(f"Long journeys in {len(SEEDS)} random walks: {sum(listed)}")


def f1_after_drift(seed, batch_size, batches):
    """All 20 profiles give way to 20 others. The score is for those, so many batches later."""
    rng = np.random.default_rng(seed)
    old, new = (planted.Site.random(rng, 2000) for _ in range(2))
    names = planted.page_names(2000)
    visits = old.visits(rng, 3000) + new.visits(rng, batch_size * batches)
    miner = planted.mined(planted.sessions_of(visits, names), seed=seed, batch_size=batch_size)
    unseen = planted.sessions_of(new.visits(rng, 1703), names)
    profiles = planted.describe(miner, unseen, None, 1000).profiles
    return planted.f1(list(map(planted.vector, profiles)), new.trends)


def print_drift():
    print("| Batch size | Batches since | DynaWeb | Frozen | Resampled |")
    for size, batches in ((100, 2), (100, 5), (100, 15), (300, 1), (300, 5), (1500, 1)):
        cells = []
        for variant in (nullcontext, frozen, resampled):
            with variant():
                cells.append(np.mean([f1_after_drift(seed, size, batches) for seed in SEEDS]))
        print(f"| {size} | {batches} | {' | '.join(f'{cell:.2f}' for cell in cells)} |", flush=True)


if __name__ == "__main__":
    logging.disable()
    print("Each pair of figures is with SMDS, then without.")
    data = sys.argv[1:] or ["sample_logs"]
    with tempfile.TemporaryDirectory() as scratch:
        print_lists(data)
        print_planted_routes(Path(scratch))
        print_rare_journeys(data, Path(scratch))
    print_drift()
