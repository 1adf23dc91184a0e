"""Changes and failures as headlines and sentences, for the terminal and the findings alike."""

from smds_cli.results.changes import Change, ChangesResult, TrafficChange
from smds_cli.results.common import Steps
from smds_cli.results.errors import Failure
from smds_cli.wording import CHANNELS, counted, latest_period, local_day, percent, spelled

MOVES = {"new": "appeared", "rising": "rose", "falling": "fell", "gone": "stopped"}
STEPS_IN_A_SENTENCE = 2


def way(steps: Steps) -> str:
    """A long one is shown beside its sentence."""
    if len(steps) <= STEPS_IN_A_SENTENCE:
        return spelled(steps)
    return f"from {spelled(steps[:1])} to {spelled(steps[-1:])}"


def subject(row: TrafficChange) -> str:
    """What was counted, as the start of a sentence."""
    if row.what == "error":
        pages = row.name or f"several pages, such as {row.pages[0]},"
        return f"Visits with error {row.status} on {pages}"
    return {
        "sessions": "Sessions",
        "channel": f"Sessions from the {CHANNELS.get(str(row.name), row.name)} channel",
        "entry": f"Sessions that start at {row.name}",
        "goal": f"Conversions at {row.name}",
    }[row.what]


def traffic_headline(row: TrafficChange) -> str:
    rose = row.change in ("new", "rising")
    if row.what == "error":
        noun = "file" if row.is_asset else "page" if row.name else "part of the site"
        if rose:
            return f"A {noun} failed for a while" if row.ended else f"A {noun} has started to fail"
        return (
            f"A {noun} {'failed' if row.ended else 'fails'} less often"
            if row.ended or row.change != "gone"
            else "An error has stopped"
        )
    noun = {
        "sessions": "Traffic",
        "channel": f"Traffic from {CHANNELS.get(str(row.name), row.name)}",
        "entry": "Traffic to an entry page",
        "goal": "Conversions",
    }[row.what]
    if row.name in ("direct", "paid", "referral", "social", "unknown") and row.what == "channel":
        noun = f"{row.name.capitalize()} traffic"
    return f"{noun} {MOVES[row.change]}" + (" for a while" if row.ended else "")


def traffic_sentence(row: TrafficChange, result: ChangesResult) -> str:
    """With the falls that it caused."""
    number = result.traffic.index(row)
    effects = (_moved(other, result) for other in result.traffic if other.cause == number)
    return " ".join([_moved(row, result), *effects])


def _moved(row: TrafficChange, result: ChangesResult) -> str:
    assert result.period and row.began and row.usual is not None and row.since is not None
    each = "an hour" if result.period.endswith("h") else "a day"
    on = "at" if ":" in row.began else "on"
    verb = "rose" if row.change in ("new", "rising") else "fell"
    text = (
        f"{subject(row)} {verb} from {_about(row.usual)} to {_about(row.since)} {each} {on} "
        f"{row.began}"
    )
    if row.ended:
        text += (
            ", for that " + each.split()[1] + " alone"
            if row.ended == row.began
            else f", up to {row.ended}"
        )
    return text + (f", mostly among the sessions with {row.segment}." if row.segment else ".")


def _about(rate: float) -> str:
    return f"{rate:,.0f}" if rate >= 10 else f"{rate:g}"


def journey_sentence(item: Change, result: ChangesResult) -> str:
    after = f"{counted(item.after, 'session')} ({percent(item.share_after)})"
    before = f"{percent(item.share_before)} of sessions" if item.before else "none"
    began = (
        f" The change began {'at' if ':' in item.began else 'on'} {item.began}."
        if item.began
        else ""
    )
    return (
        f"{after if item.after else 'No session'} went {way(item.steps)} in "
        f"{latest_period(result)}, "
        f"against {before} before.{began}"
    )


def seen(failure: Failure, timezone: str) -> str:
    first, last = (local_day(stamp, timezone) for stamp in (failure.first, failure.last))
    return f"on {first}" if first == last else f"from {first} to {last}"


def failure_sentence(failure: Failure, timezone: str) -> str:
    request = f"POST {failure.page}" if failure.kind == "post" else failure.page
    answer = f"error {failure.status}" if failure.status >= 400 else "no answer"
    text = (
        f"{request} gave {answer} to {counted(failure.visitors, 'visitor')} "
        f"{seen(failure, timezone)}"
    )
    if failure.kind != "asset" and failure.left:
        text += f", and {failure.left:,} of them left"
    source = main_link(failure)
    text += f". Most came from {source}." if source else "."
    return text if failure.current else text + " It has not happened since."


def main_link(failure: Failure) -> str | None:
    link, count = next(iter(failure.linked_from.items()), (None, 0))
    return link if 2 * count > failure.requests and link != failure.page else None
