"""DynaWeb beside standard clusterers: `python -m benchmarks.profiles [DATA...]`.

DATA are access logs or SPMF files; without any, everything runs on planted sessions.
"""

import sys
import time
import tracemalloc
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from river.cluster import DBSTREAM
from scipy import sparse
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

import smds_cli
from benchmarks import planted_profiles as planted
from benchmarks.paper_dynaweb import paper_settings
from benchmarks.planted_profiles import Site
from smds_cli.answers import trends
from smds_cli.config.dynaweb_settings import DynaWebSettings
from smds_cli.mining.dynaweb.archive import Archive
from smds_cli.mining.dynaweb.centres import MIN_RELEVANCE
from smds_cli.mining.dynaweb.extraction import extract
from smds_cli.mining.dynaweb.membership import assign
from smds_cli.mining.dynaweb.miner import DynaWeb
from smds_cli.mining.dynaweb.pagesets import PageSets
from smds_cli.mining.dynaweb.sample import Sample, evenly_spaced

SEEDS = range(1000, 1010)  # the defaults were chosen on seeds below 100
SITES = ((369, 0.1), (20_000, 0.1), (369, 0.4), (20_000, 0.4))  # URLs and noise
CLUSTERS = 20
BATCH = 1500
SPLITS = 5
NO_CHANGE = ("stable", "too little data")


def matrix_of(sequences):
    """A row of ones for each session, with a column for each page in use, and those pages."""
    local, pages = sequences.renumbered()
    entries = np.ones(len(local.tokens)), local.tokens >> 1, local.offsets.astype(np.int32)
    matrix = sparse.csr_matrix(entries, shape=(len(local), len(pages)), copy=True)
    matrix.sum_duplicates()
    return matrix.sign(), pages


def means(sequences, labels):
    """Clusters as profiles, largest first, with the same relevance floor as DynaWeb's."""
    matrix, pages = matrix_of(sequences)
    sizes = np.bincount(labels[labels >= 0])
    profiles = []
    for label in np.argsort(-sizes)[: np.count_nonzero(sizes)]:
        mean = np.asarray(matrix[labels == label].mean(axis=0)).ravel()
        profiles.append({int(pages[at]): mean[at] for at in np.flatnonzero(mean >= MIN_RELEVANCE)})
    return profiles


def page_count(sequences):
    return int(sequences.tokens.max()) // 2 + 1


def vectors(archive, sequences):
    """The profiles that a report on these sessions goes by, in the order in which it takes them."""
    membership = assign(archive, sequences, page_count(sequences), DynaWebSettings())
    centres = membership.archive.centres.at(membership.ranking)
    return [
        {page: weight for page, weight in zip(*row, strict=True) if weight}
        for row in zip(centres.pages.tolist(), centres.weights.tolist(), strict=True)
    ]


def dynaweb(sequences, seed, settings=None):
    miner = DynaWeb(settings or DynaWebSettings(), seed)
    miner.learn(0, sequences)
    return vectors(miner.archive, sequences)


def no_evolution(sequences, seed):
    """The same extraction, from 250 refined and 250 raw sessions in place of a population."""
    settings, sample = DynaWebSettings(), Sample(sequences, page_count(sequences))
    problem = PageSets(sample, settings)
    rows = sample.rows(sample.draw(500, np.random.default_rng(seed)))
    found = extract(np.vstack([problem.refined(rows[:250]), rows[250:]]), problem)
    return vectors(Archive.empty().updated(*found, settings.archive_size), sequences)


def kmeans(sequences, seed):
    model = KMeans(CLUSTERS, n_init=10, random_state=seed)
    return means(sequences, model.fit_predict(normalize(matrix_of(sequences)[0])))


def hdbscan(sequences, seed):
    rows = normalize(matrix_of(sequences)[0])
    distances = np.sqrt(np.maximum(2 - 2 * (rows @ rows.T).toarray(), 0))
    model = HDBSCAN(min_cluster_size=25, min_samples=5, metric="precomputed", copy=False)
    return means(sequences, model.fit_predict(distances))


def dbstream(sequences, seed):
    """The micro-clusters that hold 1% of the sessions."""
    rows = normalize(matrix_of(sequences)[0])
    model = DBSTREAM(clustering_threshold=0.85, fading_factor=0.001, cleanup_interval=50)
    for row in rows:
        model.learn_one(dict(zip(row.indices.tolist(), row.data.tolist(), strict=True)))
    centres = np.zeros((len(model.micro_clusters), rows.shape[1]))
    for centre, cluster in zip(centres, model.micro_clusters.values(), strict=True):
        centre[list(cluster.center)] = list(cluster.center.values())
    cosines = rows @ normalize(centres).T
    labels = np.where(cosines.max(axis=1) >= 0.45, cosines.argmax(axis=1), len(centres))
    kept = (np.bincount(labels)[labels] >= len(sequences) / 100) & (labels < len(centres))
    return means(sequences, np.where(kept, labels, -1))


METHODS = {
    "DynaWeb": dynaweb,
    "no evolution": no_evolution,
    "paper config": partial(dynaweb, settings=paper_settings()),
    "KMeans (K=20)": kmeans,
    "HDBSCAN": hdbscan,
    "DBSTREAM": dbstream,
}


def coverage(profiles, sequences):
    """The share of sessions within cosine 0.5 of one of the first 20 profiles."""
    matrix, pages = matrix_of(sequences)
    best = np.zeros(len(sequences))
    for profile in filter(None, profiles[:CLUSTERS]):
        weights = np.array([profile.get(page, 0) for page in pages.tolist()])
        norm = np.linalg.norm(list(profile.values()))
        best = np.maximum(best, normalize(matrix) @ weights / norm)
    return np.mean(best >= 0.5 - 1e-9)


def print_row(label, cells):
    print(f"{label:<28}" + "".join(f"{cell:>14}" for cell in cells), flush=True)


def print_accuracy():
    print(f"\nF1 on 1,703 sessions from 20 planted profiles: mean of {len(SEEDS)} seeds")
    print_row("", METHODS)
    for urls, noise in SITES:
        scores = {name: [] for name in METHODS}
        for seed in SEEDS:
            rng = np.random.default_rng(seed)
            site = Site.random(rng, urls)
            sequences = planted.sequences_of(site.visits(rng, 1703, noise))
            for name, method in METHODS.items():
                scores[name].append(planted.f1(method(sequences, seed), site.trends))
        cells = [f"{np.mean(values):.3f}" for values in scores.values()]
        print_row(f"{urls:,} URLs, {noise:.0%} noise", cells)


def print_siblings():
    print("\nThe same, with all pages in one folder and types learnt")
    for urls, noise in SITES:
        scores = []
        for seed in SEEDS:
            rng = np.random.default_rng(seed)
            site = Site.random(rng, urls)
            found = planted.report_by_type(site.visits(rng, 1703, noise), urls, seed).profiles
            scores.append(planted.f1(list(map(planted.vector, found)), site.trends))
        print_row(f"{urls:,} URLs, {noise:.0%} noise", [f"{np.mean(scores):.3f}"])


def print_coverage(datasets):
    print(f"\nShare of the next batch within cosine 0.5 of 20 profiles: up to {SPLITS} splits")
    print_row("", METHODS)
    for name, sessions in datasets.items():
        size = min(BATCH, len(sessions) // 2)
        splits = [
            (sessions.batch(number, size), sessions.batch(number + 1, size))
            for number in evenly_spaced(len(sessions) // size - 1, SPLITS)
        ]
        shares = [
            [coverage(method(seen, SEEDS[0]), unseen) for seen, unseen in splits]
            for method in METHODS.values()
        ]
        print_row(name, [f"{share:.3f}" for share in np.mean(shares, axis=1)])


def cpu_milliseconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return 1000 * (time.process_time() - start)


def print_speed(datasets):
    print("\nOne batch, warm: median CPU milliseconds on one thread (KMeans: one start, fit only)")
    print_row("", ["DynaWeb", "KMeans (K=20)", "generations"])
    for name, sessions in datasets.items():
        miner, measured = DynaWeb(DynaWebSettings(), 0), []
        for number in range(min(30, max(1, len(sessions) // BATCH))):
            batch = sessions.batch(number, BATCH)
            model = KMeans(CLUSTERS, n_init=1, random_state=number)
            rival = cpu_milliseconds(model.fit, normalize(matrix_of(batch)[0]))
            measured.append(
                [cpu_milliseconds(miner.learn, number, batch), rival, miner.generations]
            )
        print_row(name, [f"{value:.1f}" for value in np.median(measured, axis=0)])


def print_memory():
    print("\nLearning three batches of 1,500 planted sessions")
    print_row("", ["peak MB", "state kB"])
    for urls in (369, 20_000, 300_000):
        rng = np.random.default_rng(SEEDS[0])
        visits = Site.random(rng, urls).visits(rng, 3 * BATCH)
        sessions = planted.sessions_of(visits, planted.page_names(urls))
        tracemalloc.start()
        miner = planted.mined(sessions)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        state = miner.export(sessions.pages)
        print_row(f"{urls:,} URLs", [f"{peak / 1e6:.1f}", f"{len(state) / 1e3:.0f}"])


def print_trends():
    print("\nTrend labels on six planted weeks of 300 sessions a day, with a weekly rhythm")
    false = labels = caught = same_id = 0
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        site = Site.random(rng)
        weekend = np.where(np.arange(42)[:, None] % 7 >= 5, rng.lognormal(0, 0.7, 20), 1)
        shares = site.shares * weekend * rng.lognormal(0, 0.2, (42, 20))
        steady = planted.report(planted.daily_sessions(site, rng, shares, 300)).profiles
        labels += len(steady)
        false += sum(profile.trend not in NO_CHANGE for profile in steady)
        shares[:, :2] = shares[:, 2:].sum(axis=1, keepdims=True) / 16  # 5% of all sessions
        shares[35:, 0] *= 2.125
        shares[14:35, 1] = 0
        sessions = planted.daily_sessions(site, rng, shares, 300)
        profiles = planted.report(sessions).profiles
        doubled, back = (planted.profile_of(trend, profiles) for trend in site.trends[:2])
        caught += bool(doubled and doubled.trend == "growing")
        early = replace(sessions, sequences=sessions.batch(0, 2 * BATCH), times=None)
        before = planted.profile_of(site.trends[1], planted.report(early).profiles)
        same_id += bool(back and before and (back.id, back.trend) == (before.id, "returning"))
    print_row("false on steady traffic", [f"{false} of {labels}"])
    print_row("5% profile doubles: growing", [f"{caught} of {len(SEEDS)}"])
    print_row("away 3 weeks: same id", [f"{same_id} of {len(SEEDS)}"])
    rng = np.random.default_rng(SEEDS[0])
    totals = np.full(42, 300)
    days = rng.binomial(totals, 0.05 * rng.lognormal(0, 0.3, (3000, 42)))
    alarms = sum(trends.trend(counts, totals) not in NO_CHANGE for counts in days)
    print_row("false on simulated counts", [f"{alarms} of {len(days)}"])


def main(paths):
    loaded = {Path(path).name: smds_cli.load_sessions([path]) for path in paths}
    datasets = {name: sessions for name, sessions in loaded.items() if len(sessions) >= 200}
    for name in sorted(loaded.keys() - datasets.keys()):
        print(f"{name} is left out: it has under 200 sessions.")
    rng = np.random.default_rng(SEEDS[0])
    visits = Site.random(rng, 20_000).visits(rng, 10 * BATCH)
    datasets["planted"] = planted.sessions_of(visits, planted.page_names(20_000))
    with threadpool_limits(1):
        print_accuracy()
        print_siblings()
        print_coverage(datasets)
        print_speed(datasets)
        print_memory()
        print_trends()


if __name__ == "__main__":
    main(sys.argv[1:])
