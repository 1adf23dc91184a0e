"""`smds goals`"""

import shlex
from typing import Any

import click

import smds_cli
from smds_cli.cli.messages import safe
from smds_cli.cli.options import call, present, shared_options
lazy from smds_cli.cli import display
lazy from smds_cli.results.goals import GoalCount, GoalsResult, Marker, Stop
lazy from smds_cli.wording import counted, percent, spelled

SPARK_WIDTH, NEXT_SHOWN = 40, 2


@click.command("goals")
@shared_options
def command(**options: Any) -> None:
    """What leads to a sale, and where do people give up?

    Give --goal a page, a pattern, a type or 'POST /order'. With none, suggests likely goals. Writes
    goals.json and four CSV files.
    """
    result = call(smds_cli.goals, options)
    present(
        result, options, lambda: show(result), "goals.csv" if result.goal else "goals-rates.csv"
    )


def show(result: GoalsResult) -> None:
    display.overview(result.lines, result.sessions, result.start, result.end)
    if result.converted:
        _show_goal(result)
    if result.other_goals:
        _show_counts("Other goals", result.other_goals)
    if result.suggested:
        _show_counts("No goal was given. These are likely ones", result.suggested)
        # Never wrapped, so that it can be copied.
        click.echo(
            f"\nTo look at the first, add --goal {safe(shlex.quote(result.suggested[0].goal))}"
        )
    elif result.sessions and not result.goal:
        display.line(
            "\nNo goal was given, and no form or page looks like one. Name one with --goal."
        )
    if result.note:
        display.line(f"\n{result.note}")


def _show_counts(title: str, goals: list[GoalCount]) -> None:
    rows = (
        (
            goal.converted,
            percent(goal.rate),
            f"{goal.name}: {goal.goal}" if goal.name else goal.goal,
        )
        for goal in goals
    )
    display.table(title, (">Sessions", ">Share", "Goal"), rows)


def _show_goal(result: GoalsResult) -> None:
    name = f"{result.name} ({result.goal})" if result.name else result.goal
    display.line(
        f"\n{counted(result.converted, 'session')} ({percent(result.rate)}) reached {name}.", "bold"
    )
    if (timeline := result.timeline) and len(timeline.labels) > 1:
        display.line(
            f"The rate by {timeline.unit}, {timeline.labels[0]} to {timeline.labels[-1]}:", "dim"
        )
        display.line(display.sparkline(result.conversions, timeline.sessions, SPARK_WIDTH))
    if result.routes:
        rows = (
            (
                way.converted,
                way.sessions,
                percent(way.converted / way.sessions),
                display.path(way.steps),
            )
            for way in result.routes
        )
        display.table("Routes to the goal", (">Converted", ">Of", ">Rate", "Steps"), rows)
    if result.funnel:
        columns = (">Sessions", ">Converted", ">Gave up", "Step")
        display.noted_table("Where people give up", columns, map(_stop, result.funnel))
    if result.required:
        steps = ", ".join(spelled(way.steps) for way in result.required)
        display.line(f"\nHardly anyone converts without: {steps}")
    _show_markers("Goes with converting", result.towards)
    _show_markers("Goes with not converting", result.away)
    if result.towards or result.away:
        display.line(
            "\nExpected is what sessions of like length would give, and only steps before the goal "
            "count. This is association, not cause: test a change before you rely on it."
        )
    elif result.tested:
        display.line(
            f"\nOf {result.tested:,} other pages and journeys tested, none clearly goes with "
            "converting or against it."
        )


def _stop(stop: Stop) -> tuple[list[Any], list[str]]:
    parts = [f"{stop.exits:,} left the site"] if stop.exits else []
    parts += [f"{count:,} went to {page}" for page, count in stop.went_to.items()][:NEXT_SHOWN]
    parts += [f"{stop.failed:,} met an error"] if stop.failed else []
    return [stop.sessions, stop.converted, stop.gave_up, stop.page], [
        ", ".join(parts)
    ] if parts else []


def _show_markers(title: str, markers: list[Marker]) -> None:
    rows = (
        (
            row.sessions,
            row.converted,
            f"{row.expected:,.1f}",
            f"{row.lift:.2f}",
            display.path(row.steps),
        )
        for row in markers
    )
    if markers:
        display.table(title, (">Sessions", ">Converted", ">Expected", ">Lift", "Steps"), rows)
