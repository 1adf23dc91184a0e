"""Which goals the settings name."""

from typing import NamedTuple

from smds_cli.config.settings import Settings


class Goal(NamedTuple):
    text: str  # a page, a pattern, a type, or POST and one of those
    name: str | None = None


def goals_of(settings: Settings) -> list[Goal]:
    """The main one first."""
    named = [Goal(text.strip(), name) for name, text in settings.goals.items()]
    if not (asked := (settings.goal or "").strip()):
        return named
    main = next((goal for goal in named if asked in goal), Goal(asked))
    return [main, *(goal for goal in named if goal != main)]


def main_goal(settings: Settings) -> str | None:
    return next((goal.text for goal in goals_of(settings)), None)
