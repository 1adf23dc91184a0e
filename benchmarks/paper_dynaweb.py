"""The experiments of the DynaWeb paper: `python -m benchmarks.paper_dynaweb OUT_DIR`.

Section 5 is run as described. The web log of section 6 is not public, so planted trends of the
same size stand in for it.
"""

import sys
from pathlib import Path

import msgspec
import numpy as np
import yaml

from benchmarks.bitstrings import BitStrings
from benchmarks.planted_profiles import FOUND_COSINE, Site, sequences_of
from smds_cli.config.dynaweb_settings import DynaWebSettings
from smds_cli.mining.dynaweb.evolution import Evolution, found_population
from smds_cli.mining.dynaweb.kernels import PAD
from smds_cli.mining.dynaweb.pagesets import PageSets
from smds_cli.mining.dynaweb.s2ga import Population, Rules, next_generation
from smds_cli.mining.dynaweb.sample import Sample

PAPER_CONFIG = Path(__file__).parents[1] / "configs" / "dynaweb-paper.yaml"
SWAP_PERIOD = 15
GOOD = 0.8
URLS, SESSIONS = 369, 1703
SCENARIO_RUNS = 5
STRAIGHT = [(trend,) for trend in range(20)]
MULTI_TREND = [(7, 8), (9, 14), (15, 16)] * 3
EXPRESSION_THRESHOLD = 0.8  # of the mean activation (section 5)


def expressed_slots(population: Population):
    """The slot of each chromosome's phenotype: its fittest active subchromosome."""
    size, parts = population.fitness.shape
    active = population.activations() > EXPRESSION_THRESHOLD / parts
    fittest = np.where(active, population.fitness, -np.inf).argmax(axis=1)
    return parts * np.arange(size) + fittest


def peak(x):
    return (27 * (x**2 - x**3) / 4) ** 10


def decode(bits):
    return bits @ (2 ** np.arange(10)[::-1, None]) / 1023


F1 = BitStrings(lambda x: peak(0.8 - x[:, 0]), decode)
F2 = BitStrings(lambda x: peak(x[:, 0] - 0.2), decode)


def swap_run(seed, parts, crossover, generations=300):
    """By generation: the shares good at F1 and at F2, then the mean and best performance."""
    rng = np.random.default_rng(seed)
    population = Population.founded(rng.random((200, parts, 10)) < 0.5, F1, rng)
    record = []
    for generation in range(generations):
        current = generation // SWAP_PERIOD % 2
        facing = [Population.of(population.genes, population.activation_bits, f) for f in (F1, F2)]
        performance = [each.fitness.flat[expressed_slots(each)] for each in facing]
        now = performance[current]
        record.append([*(np.mean(each > GOOD) for each in performance), now.mean(), now.max()])
        rules = Rules(crossover=crossover)
        population = next_generation(facing[current], (F1, F2)[current], rules, rng)
    return np.array(record)


def recovery(runs):
    """The mean number of generations after a swap until half of the chromosomes are good."""
    periods = runs.reshape(len(runs), -1, SWAP_PERIOD, 4)
    good = [periods[:, period, :, period % 2] for period in range(1, periods.shape[1])]
    return first_reached(np.array(good) >= 0.5).mean()


def first_reached(reached):
    """The first true place along the last axis, or its length if there is none."""
    return np.where(reached.any(axis=-1), reached.argmax(axis=-1), reached.shape[-1])


def paper_settings(**changes):
    block = yaml.safe_load(PAPER_CONFIG.read_text())["dynaweb"]
    return msgspec.convert(block | changes, DynaWebSettings)


def scenario_run(seed, settings, schedule, generations):
    """Similarities to each trend, by environment and generation (0 is before any evolution).

    There are three: the paper's mean over good individuals, the best expressed phenotype, and
    the best of all subchromosomes, which is what profiles are taken from.
    """
    rng = np.random.default_rng(seed)
    site = Site.random(rng, URLS)
    truth = np.zeros((URLS + 1, len(site.trends)))
    for column, trend in zip(truth.T, site.trends, strict=True):
        column[list(trend)] = list(trend.values()) / np.linalg.norm(list(trend.values()))
    population, record = None, []
    for trends in schedule:
        shares = site.shares * np.isin(np.arange(len(site.trends)), trends)
        visits = site.visits(rng, round(SESSIONS * shares.sum()), shares=shares)
        problem = PageSets(Sample(sequences_of(visits), URLS), settings)
        population = population or found_population(problem, rng)
        population = Population.of(population.genes, population.activation_bits, problem)
        evolution = Evolution(population, problem, rng)
        record.append(_similarities(population, truth))
        for _ in range(generations):
            evolution.step()
            record.append(_similarities(evolution.population, truth))
        population = evolution.population
    return np.array(record).reshape(len(schedule), generations + 1, 3, -1).transpose(2, 0, 1, 3)


def _similarities(population, truth):
    rows = population.rows
    cosines = truth[rows.clip(0, URLS)].sum(axis=1) / np.sqrt((rows != PAD).sum(axis=1))[:, None]
    fitness = population.chromosome_fitness("weighted")
    good = fitness >= min(fitness.max(), (fitness.max() + fitness.mean()) / 2)
    expressed = cosines[expressed_slots(population)]
    return expressed[good].mean(axis=0), expressed.max(axis=0), cosines.max(axis=0)


def presented(similarities, schedule):
    """By environment and generation, the similarity to the worst-matched trend on show."""
    by_environment = zip(np.moveaxis(similarities, -3, 0), schedule, strict=True)
    return np.stack([each[..., trends].min(axis=-1) for each, trends in by_environment], axis=-2)


def delays(similarities, schedule):
    """The generations that each switch took to reach cosine 0.8."""
    return first_reached(presented(similarities, schedule)[..., 1:, :] >= FOUND_COSINE)


def section_5(folder, plt):
    variants = {"two-point": (2, "two-point"), "specialised": (2, "specialised")}
    variants["simple GA"] = (1, "specialised")
    runs = {
        name: np.array([swap_run(seed, *variant) for seed in range(30)])
        for name, variant in variants.items()
    }
    figure, axes = plt.subplots(3, 2, figsize=(12, 9), layout="constrained")
    for (good, performance), (name, record) in zip(axes, runs.items(), strict=True):
        mean = record.mean(axis=0)
        good.plot(mean[:, :2], label=["F1", "F2"])
        performance.plot(mean[:, 2:], label=["average", "best"])
        for plot, what in ((good, "share of good chromosomes"), (performance, "performance")):
            plot.set(title=f"{name}: {what}", xlabel="generation", ylim=(0, 1.05))
            plot.legend(loc="lower right")
    figure.savefig(folder / "dynaweb-figure-1.png")
    times = {name: recovery(record) for name, record in runs.items()}
    at_swap = {name: run[:, SWAP_PERIOD::SWAP_PERIOD, 3].mean() for name, run in runs.items()}
    yield (
        "Fig. 1: s2GA adapts fast after a swap, above all with the specialised crossover",
        "Generations until half are good: "
        + ", ".join(f"{name} {value:.1f}" for name, value in times.items()),
    )
    yield (
        "Fig. 1: subchromosomes remember the other peak",
        "Best performance at a swap: "
        + ", ".join(f"{name} {value:.2f}" for name, value in at_swap.items()),
    )


def section_6(folder, plt):
    default, paper = DynaWebSettings(), paper_settings()
    simple = paper_settings(subchromosomes=1), DynaWebSettings(subchromosomes=1)
    weighted = paper_settings(aggregation="weighted")
    experiments = [
        (2, "DynaWeb tracks each trend in turn", (paper, default), STRAIGHT, 50),
        (3, "the simple GA is too slow, and worse", simple, STRAIGHT, 50),
        (4, "the order of the trends does not matter", (paper, default), STRAIGHT[::-1], 50),
        (
            5,
            "two trends are tracked at once, and remembered",
            (weighted, default),
            MULTI_TREND,
            200,
        ),
    ]
    for number, claim, variants, schedule, generations in experiments:
        figure, axes = plt.subplots(2, figsize=(12, 7), layout="constrained")
        findings = []
        for plot, name, settings in zip(axes, ("paper", "default"), variants, strict=True):
            runs = [scenario_run(s, settings, schedule, generations) for s in range(SCENARIO_RUNS)]
            similarities = np.stack(runs, axis=1)
            history = np.vstack(similarities[0].mean(axis=0)[:, 1:]).T
            image = plot.imshow(history, aspect="auto", vmin=0, vmax=1, interpolation="nearest")
            plot.set(title=f"{name} settings", xlabel="generation", ylabel="trend")
            plot.set_yticks(range(0, 20, 2))
            findings.append(f"{name} settings: {_finding(similarities, schedule)}")
        figure.colorbar(image, ax=axes, label="mean similarity among good individuals")
        figure.savefig(folder / f"dynaweb-figure-{number}.png")
        yield f"Fig. {number}: {claim}", "<br>".join(findings)


def _finding(similarities, schedule):
    """A mean over individuals cannot be close to two trends at once, but a population can."""
    good, best, held = similarities
    judged = good if len(schedule[0]) == 1 else best
    median = np.median(delays(judged, schedule))
    when = f"at generation {median:g}" if median < judged.shape[2] else "never"
    finding = f"reached {when}, final cosine {presented(judged, schedule)[..., -1].mean():.2f}"
    if len(set(schedule)) < len(schedule):
        returns = delays(held, schedule)[:, len(set(schedule)) - 1 :]
        finding += f" ({presented(held, schedule)[..., -1].mean():.2f} counting inactive parts)"
        finding += f", {np.mean(returns == 0):.0%} of returns remembered"
    return finding


def main(folder):
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    folder.mkdir(parents=True, exist_ok=True)
    print("| DynaWeb paper | Measured |\n|---|---|")
    for section in (section_5, section_6):
        for claim, finding in section(folder, plt):
            print(f"| {claim} | {finding} |", flush=True)
    print(
        f"\nFigure 1 is the paper's own problem, over 30 runs. In Figures 2-5, {SESSIONS:,} "
        f"planted sessions of 20 overlapping trends on {URLS} URLs stand in for its log, over "
        f"{SCENARIO_RUNS} runs. They give the median generations from a switch until cosine 0.8 "
        "with the trend: the mean of the good individuals, or in Figure 5 some individual for each "
        "of the two trends. The archive is not used. The paper's settings are those of "
        "configs/dynaweb-paper.yaml, with our sparse mutation and crossover."
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
