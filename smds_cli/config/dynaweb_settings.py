"""The `dynaweb:` block of the config."""

from typing import Annotated, Literal

from smds_cli.config.section import Section, about


class DynaWebSettings(Section, frozen=True):
    """How profiles are found. docs/dynaweb.md explains each mechanism."""

    min_sessions: Annotated[
        int, about("Fewest sessions of a batch that make a profile; fewer in a tiny log.", ge=2)
    ] = 10
    min_share: Annotated[
        float, about("Smallest share of a batch that makes a profile.", ge=0, le=1)
    ] = 0.008
    min_similarity: Annotated[
        float, about("Cosine at which a session fits a profile.", ge=0.3, le=0.95)
    ] = 0.45
    archive_size: Annotated[
        int, about("Most profiles remembered, dormant ones included.", ge=1, le=1000)
    ] = 200
    population: Annotated[
        int, about("Chromosomes in the population.", ge=2, le=500, multiple_of=2)
    ] = 50
    subchromosomes: Annotated[
        int, about("Candidate profiles per chromosome; 1 is the simple GA.", ge=1, le=10)
    ] = 5
    generations: Annotated[int, about("Most generations per batch.", ge=1)] = 50
    stop_early: Annotated[bool, about("Stop a batch once the population has adapted.")] = True
    selection: Annotated[
        Literal["crowding", "roulette"], about("How the next generation is chosen.")
    ] = "crowding"
    aggregation: Annotated[
        Literal["weighted", "maximum"],
        about("A chromosome's fitness: weighted by activation, or that of its most active part."),
    ] = "weighted"
    crossover: Annotated[
        Literal["specialised", "two-point"], about("Which of the paper's crossovers to use.")
    ] = "specialised"
    crossover_rate: Annotated[float, about("Chance of a crossover.", ge=0, le=1)] = 0.9
    mutation_rate: Annotated[
        float, about("Chance that a candidate gains or loses a page.", ge=0, le=1)
    ] = 0.3
    activation_mutation_rate: Annotated[
        float, about("Chance that an activation bit flips.", ge=0, le=1)
    ] = 0.05
    min_scale: Annotated[
        float, about("Floor and start of the scale (sigma squared).", ge=0.001, le=1)
    ] = 0.1
    max_scale: Annotated[
        float, about("Ceiling of the scale, which adapts if this is above the floor.", gt=0, le=1)
    ] = 0.1
    injection_rate: Annotated[
        float, about("Chance of a viral injection in each generation.", ge=0, le=1)
    ] = 0.0
    covering_rate: Annotated[
        float,
        about("Share of candidates that unexplained sessions replace per generation.", ge=0, le=1),
    ] = 0.1
    refinement_rate: Annotated[
        float, about("Chance that a candidate moves to the centre of its sessions.", ge=0, le=1)
    ] = 0.2
    recall: Annotated[
        bool, about("Put archived profiles that fit a batch back into the population.")
    ] = True

    def __post_init__(self) -> None:
        if self.min_scale > self.max_scale:
            raise ValueError("min_scale must not exceed max_scale")
