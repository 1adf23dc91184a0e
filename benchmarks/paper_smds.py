"""Redraws the SMDS paper's experiments: `python -m benchmarks.paper_smds OUT_DIR [DATA]`.

The paper's log is not public. DATA, a log or an SPMF file, stands in for it; by default the
synthetic shop does. Prints a table of the paper's figures beside ours.
"""

import multiprocessing
import random
import resource
import sys
import tempfile
import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import smds_cli
from benchmarks.rival import exact_patterns
from benchmarks.synthetic import Site
from smds_cli.config.settings import Smds
from smds_cli.mining.smds.batch import cluster, tree_threshold
from smds_cli.model import Sequences, Sessions

BATCH, BATCHES, CAP_SECONDS, CAP_BYTES = 1500, 30, 6, 4 << 30


def mined(batch: Sequences):
    """The clustering, and the milliseconds that it took."""
    local, began = batch.renumbered()[0], time.perf_counter()
    return cluster(local, Smds()), 1000 * (time.perf_counter() - began)


def _exact(patterns: list, support: float, answer) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))
    began = time.perf_counter()
    try:
        count = len(exact_patterns(patterns, support, 10 * CAP_SECONDS))
    except MemoryError:
        return
    answer.put((count, 1000 * (time.perf_counter() - began)))


def exact(patterns: list, support: float) -> tuple[int, float] | None:
    """The number of frequent patterns and the milliseconds, or None past the caps."""
    answer = multiprocessing.SimpleQueue()
    miner = multiprocessing.Process(target=_exact, args=(patterns, support, answer))
    miner.start()
    miner.join(CAP_SECONDS)
    miner.kill()
    return None if answer.empty() else answer.get()


def plot(path: Path, title: str, labels: tuple[str, str], lines: dict, log: bool = False) -> None:
    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    for name, (xs, ys) in lines.items():
        axes.plot(xs, ys, marker=".", label=name)
    axes.set(title=title, xlabel=labels[0], ylabel=labels[1], yscale="log" if log else "linear")
    axes.legend()
    figure.savefig(path)
    plt.close(figure)


def figure_1(out: Path) -> str:
    found = {}
    for length in range(22, 42, 2):
        if (result := exact([[0, 2] * (length // 2)] * 2, 0.99)) is None:
            break
        found[length] = result[0]
    lines = {"exact miner": (list(found), list(found.values()))}
    plot(out / "smds-1.png", "Figure 1: two equal sequences", ("length", "patterns"), lines, True)
    slowest = mined(Sequences.of([[0, 2] * 20] * 2))[1]
    return (
        f"| 1 | PSP runs out of memory at 28 | effspm finds {found[28]:,} patterns at 28, and "
        f"passes a cap after {max(found)}; SMDS gives one, in {slowest:.1f} ms at 40 |"
    )


def figure_5(out: Path, sessions: Sessions) -> str:
    ours, theirs, loop = [], [], [2 * len(sessions.pages), 2 * len(sessions.pages) + 2]
    for number in range(BATCHES):
        batch = sessions.batch(number % (len(sessions) // BATCH), BATCH)
        patterns = [batch.pattern(at) for at in range(len(batch))] + [loop * (number + 1)] * 10 * (
            number > 0
        )
        ours.append(mined(Sequences.of(patterns))[1])
        if len(theirs) == number and (
            result := exact([p[:64] for p in patterns], 9.5 / len(patterns))
        ):
            theirs.append(result[1])
    lines = {name: (range(1, len(ys) + 1), ys) for name, ys in (("SMDS", ours), ("exact", theirs))}
    plot(out / "smds-5-web.png", "Figure 5: injected repetitions", ("batch", "ms"), lines, True)
    return (
        f"| 5, web | SMDS takes 1,200-2,000 ms a batch; PSP blocks at batch 19 | {min(ours):.1f}-"
        f"{max(ours):.1f} ms; effspm passes {CAP_SECONDS} s or 4 GiB at batch {len(theirs) + 1} |"
    )


def figure_5_itemsets(out: Path) -> str:
    """Like IBM Quest's data: 10,000 itemsets a batch, in sequences built from shared patterns."""
    rng = random.Random(1)

    def itemset() -> set[int]:
        return set(rng.sample(range(200_000), rng.randint(1, 4)))

    models, times = [[itemset() for _ in range(rng.randint(15, 27))] for _ in range(100)], []
    for _ in range(BATCHES):
        noisy = (
            [s if rng.random() > 0.1 else itemset() for s in rng.choice(models)] for _ in range(470)
        )
        tokens = [
            [2 * x + (at > 0) for s in one for at, x in enumerate(sorted(s))] for one in noisy
        ]
        times.append(mined(Sequences.of(tokens))[1])
    lines = {"SMDS": (range(1, BATCHES + 1), times)}
    plot(out / "smds-5-synthetic.png", "Figure 5: synthetic itemsets", ("batch", "ms"), lines)
    return f"| 5, synthetic | 1,500 ms for 470 sequences | {np.mean(times):.1f} ms |"


def figure_6(out: Path, sessions: Sessions) -> str:
    sizes, lines = (
        range(100, 4800, 200),
        {"ms": [], "clusters over 0.3%": [], "clusters over 1%": []},
    )
    for size in sizes:
        runs = [mined(sessions.batch(0, size)) for _ in range(5)]
        members = np.bincount(runs[0][0].labels + 1)[1:]
        lines["ms"].append(min(ms for _, ms in runs))
        for name, share in (("clusters over 0.3%", 0.003), ("clusters over 1%", 0.01)):
            lines[name].append(int((members >= tree_threshold(Smds(min_size=share), size)).sum()))
    plotted = {name: (sizes, ys) for name, ys in lines.items()}
    plot(out / "smds-6.png", "Figure 6: batch size", ("sessions", ""), plotted)
    slope = np.polyfit(np.log(sizes[4:]), np.log(lines["ms"][4:]), 1)[0]
    counts = lines["clusters over 0.3%"][7:]
    return (
        f"| 6 | Time is nearly linear; the number of large clusters levels off | Time grows "
        f"with size to the power {slope:.2f}; from 1,500 sessions on, "
        f"{min(counts)}-{max(counts)} clusters |"
    )


def figures_7_to_9(out: Path, sessions: Sessions) -> str:
    batch = sessions.batch(1, BATCH)
    steps = [mined(batch.between(0, count))[0] for count in range(10, BATCH + 1, 10)]
    worst, lines = np.argsort(-steps[-1].quality[:, 1])[:4], {}
    for number in worst:
        history = {
            int((s.labels == number).sum()): s.quality[number, 1]
            for s in steps
            if number < len(s.quality)
        }
        lines[f"cluster {number}"] = (list(history), list(history.values()))
    plot(out / "smds-7.png", "Figure 7: the worst clusters", ("members", "AD"), lines)
    lines = {"batch 2": (range(10, BATCH + 1, 10), [step.mined.da for step in steps])}
    plot(out / "smds-8.png", "Figure 8: DA within a batch", ("sessions", "DA"), lines)
    ends = [
        mined(sessions.batch(n, BATCH))[0].mined
        for n in range(min(BATCHES, len(sessions) // BATCH))
    ]
    das, diameters = [end.da for end in ends], [end.diameter for end in ends]
    plot(
        out / "smds-9.png",
        "Figure 9: DA by batch",
        ("batch", "DA"),
        {"DA": (range(1, len(das) + 1), das)},
    )
    return (
        f"| 7 | The worst clusters' AD is 20-33% | {steps[-1].quality[worst[-1], 1]:.0%}-"
        f"{steps[-1].mined.worst_ad:.0%} |\n"
        f"| 8 | DA ends batch 2 at 2.2% | {steps[-1].mined.da:.1%} |\n"
        f"| 9 | DA is 5-19% by batch; the mean diameter 2-3% | DA {min(das):.1%}-{max(das):.1%}; "
        f"diameter {min(diameters):.1%}-{max(diameters):.1%} |"
    )


def main(out: Path, data: str | None = None) -> None:
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w") as log:
        log.writelines([] if data else Site(days=30, visits_per_day=1700, articles=3000).lines())
        log.flush()
        sessions = smds_cli.load_sessions(data or log.name)
    mined(sessions.batch(0, BATCH))
    print(f"SMDS, with {Path(data).name if data else 'the synthetic shop'} for the paper's log:\n")
    print("| Figure | The paper | Here |\n|---|---|---|")
    print(figure_1(out), figure_5(out, sessions), figure_5_itemsets(out), sep="\n")
    print(figure_6(out, sessions), figures_7_to_9(out, sessions), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
