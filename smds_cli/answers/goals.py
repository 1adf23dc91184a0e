"""How often people reach a goal, by which routes, and what goes with it."""

from smds_cli.answers import funnel, suggestions
from smds_cli.answers.approach import Approach
from smds_cli.answers.markers import Markers
from smds_cli.answers.scope import NO_SESSIONS, Scope
from smds_cli.config.goal_settings import Goal, goals_of
from smds_cli.config.settings import Settings
from smds_cli.model import Sessions
from smds_cli.results.goals import GoalCount, GoalsResult
from smds_cli.visits.lookup import having_seen, nearest_pages, views_before


def goals(scope: Scope, settings: Settings) -> GoalsResult:
    sessions, given = scope.sessions, goals_of(settings)
    result = GoalsResult(**scope.header, timeline=scope.timeline)
    if given:
        result.goal, result.name = given[0]
    if not len(sessions):
        result.note = NO_SESSIONS
        return result
    if not given:
        likely = suggestions.likely_posts(sessions, settings)
        likely += suggestions.likely_pages(sessions, settings)
        result.suggested = [_counted(sessions, Goal(text), settings) for text in likely]
        return result
    approach = Approach(sessions, views_before(sessions, given[0].text, settings.pages.ignore_case))
    result.converted = int(approach.converted.sum())
    result.rate = round(result.converted / len(sessions), 6)
    result.other_goals = [_counted(sessions, goal, settings) for goal in given[1:]]
    if scope.calendar and sessions.starts is not None:
        result.conversions = scope.calendar.count(sessions.starts[approach.converted]).tolist()
    if not result.converted:
        result.note = unreached(sessions, given[0].text)
        return result
    markers = Markers(approach)
    result.towards, result.away = markers.found()
    result.tested = markers.tested
    result.routes = funnel.converting_routes(approach, settings.top)
    result.funnel, result.required = funnel.stops(approach), funnel.required_steps(approach)
    return result


def unreached(sessions: Sessions, goal: str) -> str:
    return f"No session reached the goal {goal}. {nearest_pages(sessions, goal)}"


def _counted(sessions: Sessions, goal: Goal, settings: Settings) -> GoalCount:
    converted = int(having_seen(sessions, goal.text, settings.pages.ignore_case).sum())
    return GoalCount(goal.text, goal.name, converted, round(converted / len(sessions), 6))
