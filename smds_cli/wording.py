"""Numbers and changes in words."""

from datetime import datetime

from smds_cli.config.clock import zone_named
from smds_cli.results.changes import ChangesResult
from smds_cli.results.common import Result, Steps
from smds_cli.results.profiles import Profile

CHANNELS = {"ai": "AI"}
UNITS = {"h": "hour", "d": "day"}


def percent(share: float) -> str:
    return f"{share:.2%}" if 0 < share < 0.00995 else f"{share:.1%}"


def counted(count: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("ch") else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"


def spelled(steps: Steps) -> str:
    return " > ".join(step[0] if len(step) == 1 else f"({' '.join(step)})" for step in steps)


def local_day(stamp: str, timezone: str) -> str:
    return f"{datetime.fromisoformat(stamp).astimezone(zone_named(timezone)):%Y-%m-%d}"


def dates(first: str, last: str, timezone: str) -> str:
    days = local_day(first, timezone), local_day(last, timezone)
    return f"on {days[0]}" if days[0] == days[1] else f"between {days[0]} and {days[1]}"


def whole_log(result: Result) -> str:
    """Its dates after a space, if it has any."""
    return (
        f" {dates(result.start, result.end, result.timezone)}"
        if result.start and result.end
        else ""
    )


def size(count: int | None) -> str:
    if count is None:
        return ""
    power = min(4, (len(str(count)) - 1) // 3)
    return f"{count / 1000**power:,.{min(power, 1)}f} {('B', 'kB', 'MB', 'GB', 'TB')[power]}"


def more_findings(count: int) -> str:
    return (
        f"{counted(count, 'lesser finding')} {'is' if count == 1 else 'are'} left out. "
        "`smds changes`, `errors` and `goals` list all that they found."
    )


def habits(profile: Profile) -> list[str]:
    """What a kind of visitor does, besides where it starts."""
    parts = ["one page" if profile.depth == 1 else f"{profile.depth:,} pages"]
    if profile.channel != "unknown":
        parts.append(
            f"{profile.channel_share:.0%} {CHANNELS.get(profile.channel, profile.channel)} traffic"
        )
    if profile.device != "unknown":
        parts.append(f"{profile.device_share:.0%} on {profile.device}")
    if profile.conversion is not None:
        parts.append(f"{percent(profile.conversion)} convert")
    return parts


def latest_period(result: ChangesResult) -> str:
    """Such as "the latest week"."""
    assert result.period
    count, unit = int(result.period[:-1]), UNITS[result.period[-1]]
    if unit == "day" and count % 7 == 0:
        count, unit = count // 7, "week"
    return f"the latest {unit if count == 1 else counted(count, unit)}"


def comparison(result: ChangesResult) -> str:
    assert result.latest and result.baseline
    latest, baseline = (
        f"{period.label} ({counted(period.sessions, 'session')})"
        for period in (result.latest, result.baseline)
    )
    if result.vs or result.at:
        return f"{latest} is compared with {baseline}."
    return f"{latest_period(result).capitalize()}, {latest}, is compared with {baseline}."


def no_change(result: ChangesResult) -> str:
    if not result.tested:
        return (
            "Nothing in the traffic moved clearly, and too few sessions have several pages to test."
        )
    verb = "differs" if result.vs else "moved"
    return (
        f"Nothing {verb} clearly: not the traffic, nor any of "
        f"{counted(result.tested, 'journey')} tested."
    )
