"""The settings that speak of time."""

import re
from datetime import UTC, date, datetime, timedelta, tzinfo
lazy from zoneinfo import ZoneInfo

from smds_cli.config.settings import Settings
from smds_cli.exceptions import ConfigError

HOUR, DAY = 3600, 86400
END_OF_TIME = 2**32
_RELATIVE = re.compile(r"(\d{1,5}) ?([hdw])", re.IGNORECASE)

Span = tuple[int, int]
"""A first second, and the first one after."""


def zone_named(name: str) -> tzinfo:
    if name.upper() == "UTC":
        return UTC
    try:
        return ZoneInfo(name)
    except KeyError, ValueError, OSError:
        raise ConfigError(f"unknown timezone `{name}`. Use a name such as Europe/Paris.") from None


def iso(second: int) -> str:
    return datetime.fromtimestamp(second, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def is_relative(text: str | None) -> bool:
    return text is not None and _RELATIVE.fullmatch(text.strip()) is not None


def period(settings: Settings, last_hour: int | None) -> Span:
    """Relative dates count back from the hour that starts at `last_hour`, or are open if None."""
    zone, span = zone_named(settings.timezone), [0, END_OF_TIME]
    for end, (name, text) in enumerate({"since": settings.since, "until": settings.until}.items()):
        if text and (last_hour is not None or not is_relative(text)):
            span[end] = second_of(name, text, zone, last_hour or 0, whole_day=bool(end))
    if span[0] >= span[1]:
        raise ConfigError("`since` must come before `until`.")
    return span[0], span[1]


def second_of(name: str, text: str, zone: tzinfo, last_hour: int, whole_day: bool = False) -> int:
    """`7d` is the start of the last seven days. With `whole_day`, a date stands for its end."""
    text = text.strip()
    try:
        if relative := _RELATIVE.fullmatch(text):
            count, unit = int(relative[1]), relative[2].lower()
            if unit == "h":
                return max(0, last_hour + HOUR * (1 - count))
            day = datetime.fromtimestamp(last_hour, zone).date()
            day += timedelta(days=1 - count * (7 if unit == "w" else 1))
            return max(0, int(datetime.combine(day, datetime.min.time(), zone).timestamp()))
        moment = datetime.fromisoformat(text)
        if whole_day and len(text) <= len(date.min.isoformat()):
            moment += timedelta(days=1)
        return int(moment.replace(tzinfo=moment.tzinfo or zone).timestamp())
    except ValueError, OverflowError:
        raise ConfigError(
            f"bad value for `{name}`: {text}. Write 2025-03-05, 2025-03-05T09:30, or a length "
            "such as 12h, 7d or 4w."
        ) from None
